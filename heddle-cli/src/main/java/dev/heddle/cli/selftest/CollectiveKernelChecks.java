package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.device.Device;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.machine.Settings;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Kernels that wait for each other: on a job's ranks, or else on this process's devices. */
final class CollectiveKernelChecks {
  private static final int THREADS = 64;
  private static final int ROUNDS = 3;

  /** More than the proxy carries in one piece. */
  private static final int WORDS = 1100;

  /**
   * In each round a block puts the words that another block wrote to the next member, and later
   * gets them back. The results are how many arrived right, how many came back right, and a sum
   * whose bits depend on its order. The block {@code deserter} of the last member does nothing.
   */
  private static final Kernel SURVEY =
      Kernel.of(
          "survey",
          """
          #define EACH(i) for (int i = THREAD_X; i < n; i += THREADS_X)
          #define WORD(member, block, i) ((((long) round * MEMBERS + (member)) * BLOCKS_X + (block)) * n + (i))

          KERNEL void survey(GLOBAL double* results, GLOBAL long* words, SYMMETRIC long* inbox,
                             SYMMETRIC int* flags, int n, int rounds, int deserter) {
            if (MEMBER == MEMBERS - 1 && BLOCK_X == deserter) return;
            const int next = (MEMBER + 1) % MEMBERS, previous = (MEMBER + MEMBERS - 1) % MEMBERS;
            const int other = (BLOCK_X + 1) % BLOCKS_X;
            GLOBAL long* mine = words + (long) BLOCK_X * n;
            SYMMETRIC long* box = inbox + (long) BLOCK_X * n;
            double arrived = 0, returned = 0, sum = 1.0 / (1 + MEMBER * GLOBAL_THREADS_X + GLOBAL_X);
            for (int round = 1; round <= rounds; round++) {
              EACH(i) mine[i] = WORD(MEMBER, BLOCK_X, i);
              GRID_BARRIER();
              PUT_TO(next, box, words + (long) other * n, n);
              SIGNAL_TO(next, flags + BLOCK_X, round);
              WAIT_FOR(previous, flags + BLOCK_X, round);
              EACH(i) arrived += box[i] == WORD(previous, other, i);
              TEAM_BARRIER();
              GET_FROM(next, mine, box, n);
              EACH(i) returned += mine[i] == WORD(MEMBER, other, i);
            }
            ALL_REDUCE(SUM, arrived);
            ALL_REDUCE(SUM, returned);
            ALL_REDUCE(SUM, sum);
            if (GLOBAL_X == GLOBAL_THREADS_X - 1) {
              results[0] = arrived;
              results[1] = returned;
              results[2] = sum;
            }
          }
          """);

  private interface Work {
    void run(Heddle heddle, Team team, Grid largest) throws Exception;
  }

  private final Settings settings;
  private final boolean inJob;

  CollectiveKernelChecks(Settings deviceSettings, boolean inJob) {
    this.settings = deviceSettings.with("device-memory", Long.toString(DeviceChecks.MEMORY_BYTES));
    this.inJob = inJob;
  }

  List<Check> all() {
    return List.of(
        check("collective.kernel-exchange", CollectiveKernelChecks::exchange),
        check("collective.kernel-deserter", CollectiveKernelChecks::deserter),
        check("collective.kernel-oversized", CollectiveKernelChecks::oversized));
  }

  /** Starts no ranks of its own: they would share a device's blocks, and a CPU has few. */
  private Check check(String name, Work work) {
    return new Check(name, inJob, () -> run(work));
  }

  private void run(Work work) throws Exception {
    try (Heddle heddle =
        Heddle.builder().settings(settings).cluster(inJob ? "mpi" : "none").start()) {
      List<Device> devices = heddle.devices();
      if (devices.isEmpty()) {
        throw DeviceChecks.noDevice(settings);
      }
      if (!devices.stream().allMatch(Device::hasResidentWorkers)) {
        throw new Check.Skipped("a device cannot share memory with a running kernel");
      }
      Team team =
          inJob ? heddle.world() : heddle.team(devices.stream().map(Device::place).toList());
      work.run(heddle, team, team.largestGrid(SURVEY, THREADS).await());
    }
  }

  private static void exchange(Heddle heddle, Team team, Grid grid) {
    List<double[]> results = survey(heddle, team, grid, -1);
    double[] first = results.getFirst();
    long blocks = (long) team.size() * grid.blockCount();
    long words = blocks * WORDS * ROUNDS;
    double sum = 0;
    for (long thread = 1; thread <= blocks * THREADS; thread++) {
      sum += 1.0 / thread;
    }
    require(
        first[0] == words,
        "%.0f of %d words were put before their signal".formatted(first[0], words));
    require(first[1] == words, "%.0f of %d words were got back".formatted(first[1], words));
    require(Math.abs(first[2] - sum) < 1e-9, "a reduction gave " + first[2] + " for " + sum);
    require(
        results.stream().allMatch(each -> Arrays.equals(each, first)), "the members' bits differ");
  }

  private static void deserter(Heddle heddle, Team team, Grid grid) throws Check.Skipped {
    int last = grid.blockCount() - 1;
    if (last == 0 && team.size() == 1) {
      throw new Check.Skipped("the device runs one block at a time");
    }
    String missing = last > 0 ? "block " + last : "member " + (team.size() - 1);
    requireFailure(() -> survey(heddle, team, grid, last), missing);
  }

  private static void oversized(Heddle heddle, Team team, Grid grid) {
    // Members may differ, and this is too many for the smallest.
    Grid larger = Grid.of(grid.blockCount() + 1, THREADS);
    requireFailure(
        () -> survey(heddle, team, larger, -1), "fits every member is " + grid.blockCount());
  }

  private static void requireFailure(Runnable launch, String words) {
    try {
      launch.run();
    } catch (TaskFailedException e) {
      String message = String.valueOf(e.getMessage());
      require(message.contains(words), "the error does not say '" + words + "': " + message);
      return;
    }
    throw new AssertionError("the launch did not fail");
  }

  /** Returns each member's results. */
  private static List<double[]> survey(Heddle heddle, Team team, Grid grid, int deserter) {
    Layout words = Layout.longs(grid.blockCount(), WORDS);
    Layout flags = Layout.ints(grid.blockCount());
    try (Graph graph = heddle.graph()) {
      var results =
          graph
              .dataSpace("results", Integer.class, _ -> Layout.doubles(3))
              .owner(team.members()::get);
      graph.collective(
          "survey",
          team,
          (member, task) ->
              task.kernel(
                      SURVEY,
                      grid,
                      write(results.at(member)),
                      scratch(words),
                      words,
                      flags,
                      WORDS,
                      ROUNDS,
                      deserter)
                  .run());
      graph.await();
      return IntStream.range(0, team.size())
          .mapToObj(member -> graph.get(results.at(member)).toArray(JAVA_DOUBLE))
          .toList();
    }
  }
}
