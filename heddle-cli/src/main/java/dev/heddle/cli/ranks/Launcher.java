package dev.heddle.cli.ranks;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.Host;
import dev.heddle.mpi.Flavour;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An {@code mpiexec} that starts ranks on this host.
 *
 * @param flavour the MPI that it belongs to
 */
public record Launcher(Flavour flavour, Path program) {
  /**
   * The plain names come first, because a site or an environment module has chosen what they are.
   */
  private static final List<String> NAMES =
      List.of("mpiexec", "mpirun", "mpiexec.openmpi", "mpiexec.mpich", "mpiexec.hydra");

  /** With these, a launcher would spread over a batch job's hosts. */
  private static final List<String> BATCH_PREFIXES =
      List.of("PBS_", "LSB_", "PE_HOSTFILE", "HYDRA_HOST_FILE");

  private static final Duration VERSION_LIMIT = Duration.ofSeconds(10);

  /**
   * Returns the first launcher on the path whose library loads, of the MPI that the setting {@code
   * mpi} names if it does.
   *
   * @throws ClusterException that says what is missing
   */
  public static Launcher find(Settings settings) {
    Optional<Flavour> chosen = Flavour.chosenBy(settings);
    List<String> refusals = new ArrayList<>();
    return onPath()
        .filter(launcher -> chosen.orElse(launcher.flavour) == launcher.flavour)
        .filter(launcher -> launcher.hasLibrary(refusals))
        .findFirst()
        .orElseThrow(
            () ->
                new ClusterException(
                    refusals.isEmpty()
                        ? "starting ranks needs the mpiexec of %s on the PATH; see 'heddle doctor'"
                            .formatted(chosen.map(Flavour::title).orElse("Open MPI or MPICH"))
                        : refusals.getFirst()));
  }

  /** Returns the launchers on the path, best first. Each is asked what it is when it is reached. */
  public static Stream<Launcher> onPath() {
    List<String> folders =
        List.of(Objects.requireNonNullElse(System.getenv("PATH"), "").split(File.pathSeparator));
    return NAMES.stream()
        .flatMap(name -> folders.stream().map(folder -> Path.of(folder, name)))
        .filter(file -> file.isAbsolute() && Files.isRegularFile(file) && Files.isExecutable(file))
        .flatMap(file -> identify(file).stream());
  }

  private static Optional<Launcher> identify(Path program) {
    try {
      Process asked =
          new ProcessBuilder(program.toString(), "--version").redirectErrorStream(true).start();
      if (!asked.waitFor(VERSION_LIMIT)) {
        asked.destroyForcibly();
        return Optional.empty();
      }
      String answer = asked.inputReader().readAllAsString();
      if (answer.contains("open-mpi.org") || answer.contains("(Open MPI)")) {
        return Optional.of(new Launcher(Flavour.OPENMPI, program));
      }
      if (answer.contains("HYDRA") || answer.contains("Intel(R) MPI")) {
        return Optional.of(new Launcher(Flavour.MPICH, program));
      }
    } catch (IOException cannotRun) {
      // Then it is no launcher for us.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return Optional.empty();
  }

  private boolean hasLibrary(List<String> refusals) {
    try {
      flavour.load();
      return true;
    } catch (ClusterException e) {
      refusals.add(program + " belongs to " + flavour.title() + ". " + e.getMessage());
      return false;
    }
  }

  /**
   * Describes a job of a main class, on this JVM's runtime, flags and class path. Its runtimes join
   * the job, and it calls {@link VectorModule#load} if it factors. The arguments are as for {@link
   * #ranksOf(int, List)}.
   */
  public ProcessBuilder ranksOf(int ranks, Class<?> main, String... arguments) {
    List<String> java = new ArrayList<>();
    java.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        // One debugger's port does not serve several ranks.
        .filter(flag -> !flag.startsWith("-agentlib:jdwp"))
        .forEach(java::add);
    java.add("-Dheddle.cluster=mpi");
    java.add("-Dheddle." + Flavour.SETTING + "=" + flavour.name().toLowerCase(Locale.ROOT));
    java.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    java.addAll(List.of(arguments));
    ProcessBuilder job = ranksOf(ranks, java);
    // The flags already hold what these gave.
    job.environment()
        .keySet()
        .removeAll(List.of("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"));
    return job;
  }

  /**
   * Describes a job of any program, over shared memory and with no rank bound to a core. No shell
   * sees the command, but the launcher takes words such as {@code :} and {@code --mca} for its own,
   * so a user's text must travel another way.
   */
  public ProcessBuilder ranksOf(int ranks, List<String> command) {
    List<String> words = new ArrayList<>(List.of(program.toString()));
    var job = new ProcessBuilder(words);
    Map<String, String> environment = job.environment();
    environment.keySet().removeIf(Launch::isLaunchersVariable);
    environment.keySet().removeIf(name -> BATCH_PREFIXES.stream().anyMatch(name::startsWith));
    switch (flavour) {
      case OPENMPI -> {
        if (isRoot()) {
          words.add("--allow-run-as-root");
        }
        // With more ranks than slots, of which a bare name has one, every poll yields its CPU.
        String slots = "localhost:" + Host.topology().allowedCpus().size();
        words.addAll(List.of("--oversubscribe", "--bind-to", "none", "--host", slots));
        // In the environment, so that a user's own choice stands.
        Map.of(
                "OMPI_MCA_pml", "ob1",
                "OMPI_MCA_btl", "self,vader",
                "OMPI_MCA_btl_tcp_if_include", "lo",
                "OMPI_MCA_oob_tcp_if_include", "lo",
                "OMPI_MCA_odls_base_sigkill_timeout", "0")
            .forEach(environment::putIfAbsent);
      }
      case MPICH -> {
        words.addAll(List.of("-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"));
        environment.putIfAbsent("UCX_TLS", "self,sm");
      }
    }
    words.addAll(List.of("-n", Integer.toString(ranks)));
    words.addAll(command);
    return job.command(words);
  }

  private static boolean isRoot() {
    try {
      return Files.getAttribute(Path.of("/proc/self"), "unix:uid").equals(0);
    } catch (IOException noProcFileSystem) {
      return System.getProperty("user.name").equals("root");
    }
  }
}
