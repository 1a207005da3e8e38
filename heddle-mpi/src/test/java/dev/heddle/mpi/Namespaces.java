package dev.heddle.mpi;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A job whose ranks each have a network namespace, joined by a bridge. The namespaces have names
 * only among the job's processes, so they end with those.
 */
final class Namespaces {
  private static final String WIRING =
      """
      set -e
      mount -t tmpfs none /run
      ip netns add hub
      ip -n hub link set lo up
      ip -n hub link add name bridge0 up type bridge
      ip -n hub address add 10.77.0.254/24 dev bridge0
      for rank in $(seq 0 $(($0 - 1))); do
        ip netns add rank$rank
        ip -n hub link add port$rank type veth peer name eth0 netns rank$rank
        ip -n hub link set port$rank master bridge0 up
        ip -n rank$rank address add 10.77.0.$((rank + 1))/24 dev eth0
        ip -n rank$rank link set eth0 up
        ip -n rank$rank link set lo up
        tc -n rank$rank qdisc add dev eth0 root tbf rate $1 burst 64k latency 50ms
      done
      shift
      exec ip netns exec hub "$@"
      """;

  private static final String ENTERING =
      """
      export OMPI_MCA_btl_tcp_if_include=eth0 UCX_NET_DEVICES=eth0
      exec ip netns exec rank${PMI_RANK:-$OMPI_COMM_WORLD_RANK} "$@"
      """;

  /** Open MPI's ranks reach their launcher by TCP. */
  private static final List<String> LAUNCHER_ON_BRIDGE =
      List.of(
          "env", "PMIX_MCA_ptl_tcp_remote_connections=1", "PMIX_MCA_ptl_tcp_if_include=bridge0");

  private Namespaces() {}

  /**
   * Runs a job, or skips the test where the system allows no namespaces.
   *
   * @param rate how fast each rank can send, as {@code tc} writes it
   */
  static ChildJvm run(
      MpiLauncher mpi, int ranks, String rate, List<String> flags, Class<?> main, String argument)
      throws IOException, InterruptedException {
    Requires.fullCheck();
    List<String> command = new ArrayList<>();
    String programs = Requires.program("ip", "ip and tc (Debian: iproute2)").getParent().toString();
    command.addAll(List.of("env", "PATH=" + System.getenv("PATH") + ":/usr/sbin:" + programs));
    command.addAll(List.of("unshare", "--map-root-user", "--net", "--mount"));
    command.addAll(List.of("sh", "-c", WIRING, Integer.toString(ranks), rate));
    String refusal = complaintOf(command);
    assumeTrue(refusal.isEmpty(), "needs the right to make network namespaces: " + refusal);
    command.addAll(LAUNCHER_ON_BRIDGE);
    command.addAll(mpi.prefix(ranks, MpiLauncher.Network.LOOPBACK));
    command.addAll(List.of("sh", "-c", ENTERING, "rank"));
    List<String> allFlags = new ArrayList<>(MpiLauncher.JVM_FLAGS);
    allFlags.addAll(flags);
    return ChildJvm.runUnder(command, Duration.ofSeconds(90), allFlags, main, argument);
  }

  private static String complaintOf(List<String> wrapper) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(wrapper);
    command.add("true");
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = process.inputReader().readAllAsString();
    return process.waitFor() == 0 ? "" : "status " + process.exitValue() + ", " + output;
  }

  /** Drops all packets between two ranks from here on. For a rank of the job. */
  static void cut(int one, int other) throws IOException, InterruptedException {
    for (int rank : new int[] {one, other}) {
      String command = "ip -n hub link set port" + rank + " type bridge_slave isolated on";
      if (new ProcessBuilder(command.split(" ")).inheritIO().start().waitFor() != 0) {
        throw new IOException(command + " failed");
      }
    }
  }
}
