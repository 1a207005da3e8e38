package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.data.Scope;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The random programs of {@link RandomGraphTest}, with their tasks and data spread over ranks. */
class RandomRanksTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 4);

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 6})
  void givesWhatRunningTheTasksOneByOneGives(int ranks) {
    SplittableRandom random = Seeds.random("random graphs on " + ranks + " ranks");
    for (int round = 0; round < ROUNDS; round++) {
      long seed = random.nextLong();
      boolean withFailures = round % 2 == 1;
      options(random)
          .device("none")
          .runOnRanks(
              ranks,
              heddle -> {
                check(heddle, seed, withFailures);
                assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
                assertThat(heddle.statistics().sentBytes()).isPositive();
                return 0;
              });
    }
  }

  @Test
  void soItDoesInCheckingMode() {
    SplittableRandom random = Seeds.random("random graphs on ranks in checking mode");
    for (int round = 0; round < ROUNDS / 2; round++) {
      long seed = random.nextLong();
      boolean withFailures = round % 2 == 1;
      options(random)
          .device("none")
          .checkingSeed(random.nextInt(1 << 30))
          .runOnRanks(
              3,
              heddle -> {
                check(heddle, seed, withFailures);
                return 0;
              });
    }
  }

  @Test
  void soItDoesWhileEveryRankTakesSnapshots() {
    SplittableRandom random = Seeds.random("random graphs on ranks with snapshots");
    long seed = random.nextLong();
    options(random)
        .device("none")
        .runOnRanks(
            3,
            heddle -> {
              try (var _ = new Observer(heddle)) {
                check(heddle, seed, true);
              }
              return 0;
            });
  }

  static Heddle.Builder options(SplittableRandom random) {
    return Heddle.builder()
        .settings(
            Settings.load()
                .with("message-seed", String.valueOf(random.nextInt(1 << 30)))
                .with("message-delay", random.nextBoolean() ? "0us" : "300us"))
        .threads(random.nextInt(1, 4))
        .donate(random.nextBoolean())
        .window(random.nextBoolean() ? 4096 : random.nextInt(1, 40));
  }

  @Test
  void soItDoesWithDevicesOnEveryRank() {
    long seed = Seeds.seed("random graphs on ranks with devices");
    Pocl.twoDevices()
        .threads(1)
        .deviceMemory(12 * 256)
        .runOnRanks(
            2,
            heddle -> {
              check(heddle, seed, true);
              assertThat(heddle.statistics().launchTasks()).isPositive();
              return 0;
            });
  }

  @ParameterizedTest
  @EnumSource
  void soItDoesOnMpi(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    String seed = String.valueOf(Seeds.seed("random graphs on MPI"));
    ChildJvm job = mpi.run(3, RandomRanksTest.class, seed);
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output()).contains("checked on 3 ranks");
  }

  /** Runs one rank of an MPI job. */
  public static void main(String[] arguments) {
    try (Heddle heddle = Heddle.builder().device("none").window(100).start()) {
      check(heddle, Long.parseLong(arguments[0]), false);
      check(heddle, Long.parseLong(arguments[0]) + 1, true);
      System.out.println("checked on " + heddle.ranks() + " ranks");
    }
  }

  private static void check(Heddle heddle, long seed, boolean withFailures) {
    SplittableRandom random = new SplittableRandom(seed);
    RandomProgram program = new RandomProgram(random, 300, withFailures);
    SequentialModel expected = new SequentialModel(program);
    RandomProgramRun run;
    try (Scope shared = heddle.scope();
        Graph graph = heddle.graph()) {
      Scope scope = random.nextBoolean() ? shared : graph;
      run = new RandomProgramRun(program, graph, scope, heddle.devices(), heddle.ranks());
    }
    assertThat(run.answers).as("what each wait gave").isEqualTo(expected.answers);
    long[] seen = new long[program.tasks];
    long bodies = 0;
    try (Graph graph = heddle.graph()) {
      var reports = graph.objectSpace("report", Integer.class, Report.class);
      reports.owner(Owners.cyclic(heddle.ranks()));
      for (int rank = 0; rank < heddle.ranks(); rank++) {
        graph.set(reports.at(rank), new Report(run.seen, run.bodies.get()));
        Report report = graph.get(reports.at(rank));
        Arrays.setAll(seen, task -> report.seen[task] != 0 ? report.seen[task] : seen[task]);
        bodies += report.bodies;
      }
    }
    assertThat(seen).as("what each task read").isEqualTo(expected.seen);
    if (heddle.devices().isEmpty()) {
      assertThat(bodies).as("bodies run").isEqualTo(expected.bodies);
    }
  }

  @SuppressWarnings("ArrayRecordComponent")
  record Report(long[] seen, int bodies) {}

  @Test
  void oneRankCancellingAtAnyMomentLeaksNothingAndNeverHangs() {
    SplittableRandom random = Seeds.random("cancellation on one rank");
    for (int round = 0; round < 3 * ROUNDS; round++) {
      var program = new RandomProgram(random, 200, round % 2 == 0);
      long delayNanos = random.nextLong(30_000_000);
      int canceller = random.nextInt(3);
      options(random)
          .device("none")
          .runOnRanks(
              3,
              heddle -> {
                try (Scope scope = heddle.scope();
                    Graph graph = heddle.graph()) {
                  if (heddle.rank() == canceller) {
                    Thread.startVirtualThread(
                        () -> {
                          LockSupport.parkNanos(delayNanos);
                          graph.cancel();
                        });
                  }
                  var run = new RandomProgramRun(program, graph, scope, List.of(), 3);
                  assertThat(run.answers).isEqualTo(new SequentialModel(program).answers);
                } catch (GraphCancelledException expected) {
                  assertThat(expected).hasMessageStartingWith("The graph was cancelled");
                }
                assertThat(heddle.statistics().usedBytes()).isZero();
                return 0;
              });
    }
  }
}
