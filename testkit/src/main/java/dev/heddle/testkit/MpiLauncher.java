package dev.heddle.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Debian's launcher of each MPI, used as a user would, but kept on this host. A test is skipped
 * where its launcher is not installed. For {@code @EnumSource}.
 */
public enum MpiLauncher {
  OPENMPI("--oversubscribe --bind-to none --mca odls_base_sigkill_timeout 0"),
  MPICH("-launcher fork -hosts 127.0.0.1 -iface lo");

  /** What carries the messages. The variables cover both MPIs, whichever a rank loads. */
  public enum Network {
    SHARED_MEMORY("OMPI_MCA_btl=self,vader UCX_TLS=self,sm"),
    LOOPBACK("OMPI_MCA_btl=self,tcp MPIR_CVAR_NOLOCAL=1 UCX_TLS=self,tcp UCX_NET_DEVICES=lo");

    private final String variables;

    Network(String variables) {
      this.variables = variables;
    }
  }

  /** Flags with which a rank's JVM reaches MPI and starts quickly. */
  public static final List<String> JVM_FLAGS =
      List.of("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  private static final String LOCAL =
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1"
          + " OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo"
          + " OMPI_MCA_ess_singleton_isolated=1";
  private static final Duration LIMIT = Duration.ofSeconds(100);

  private final String options;

  MpiLauncher(String options) {
    this.options = options;
  }

  /** Returns this MPI's value for the setting {@code mpi}. */
  public String setting() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** Goes on only if this MPI is installed. */
  public void require() {
    String program = "mpiexec." + setting();
    Requires.component(Files.isExecutable(Path.of("/usr/bin", program)), "Debian's " + program);
  }

  /** Runs a main class of the test's class path on ranks that talk through shared memory. */
  public ChildJvm run(int ranks, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    return run(ranks, Network.SHARED_MEMORY, List.of(), main, arguments);
  }

  /** Like {@link #run(int, Class, String...)}, on a chosen network and with more JVM flags. */
  public ChildJvm run(
      int ranks, Network network, List<String> flags, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    List<String> allFlags = new ArrayList<>(JVM_FLAGS);
    allFlags.addAll(flags);
    // The job's own limit comes later, so as to leave its stacks to be taken.
    List<String> prefix = prefix(ranks, network, LIMIT.multipliedBy(2));
    return ChildJvm.runUnder(prefix, LIMIT, allFlags, main, arguments);
  }

  /** Returns the words that start the command after them as ranks, under a time limit. */
  public List<String> prefix(int ranks, Network network) {
    return prefix(ranks, network, LIMIT);
  }

  private List<String> prefix(int ranks, Network network, Duration limit) {
    require();
    // Unlike a kill, the signal of timeout lets the launcher end its ranks.
    return List.of(
        "env %s %s timeout %d mpiexec.%s %s -n %d"
            .formatted(LOCAL, network.variables, limit.toSeconds(), setting(), options, ranks)
            .split(" "));
  }
}
