package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.util.SplittableRandom;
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
    new RandomTrial(heddle, seed, withFailures).runGraph(300);
  }

  @Test
  void oneRankCancellingAtAnyMomentLeaksNothingAndNeverHangs() {
    SplittableRandom random = Seeds.random("cancellation on one rank");
    for (int round = 0; round < 3 * ROUNDS; round++) {
      long seed = random.nextLong();
      long delayNanos = random.nextLong(30_000_000);
      int canceller = random.nextInt(3);
      options(random)
          .device("none")
          .runOnRanks(
              3,
              heddle -> {
                var trial = new RandomTrial(heddle, seed, seed % 2 == 0);
                trial.disturbed = true;
                if (heddle.rank() == canceller) {
                  trial.onOpen = cancel -> RandomGraphTest.after(delayNanos, cancel);
                }
                try {
                  trial.runGraph(200);
                } catch (GraphCancelledException expected) {
                  assertThat(expected).hasMessageStartingWith("The graph was cancelled");
                }
                assertThat(heddle.statistics().usedBytes()).isZero();
                return 0;
              });
    }
  }
}
