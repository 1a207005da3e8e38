package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Seeds;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Replays recordings of the random programs of {@link RandomGraphTest}. */
class RandomReplayTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 9);
  private static final long TINY_MEMORY = 12 * 256;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 8})
  void eachReplayGivesWhatRunningTheTasksOneByOneGives(int workers) {
    SplittableRandom random = Seeds.random("random replays on " + workers + " workers");
    try (Heddle heddle =
        Heddle.builder()
            .device("none")
            .threads(workers)
            .donate(random.nextBoolean())
            .window(8)
            .start()) {
      for (int round = 0; round < ROUNDS; round++) {
        check(heddle, random.nextLong(), round % 3 == 2);
        assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
      }
    }
  }

  @Test
  void soItDoesWithMixedKindsOnTwoDevicesWithTinyMemories() {
    SplittableRandom random = Seeds.random("random replays on devices");
    try (Heddle heddle = Pocl.twoDevices().threads(2).deviceMemory(TINY_MEMORY).start()) {
      for (int round = 0; round < ROUNDS / 2; round++) {
        check(heddle, random.nextLong(), round % 2 == 1);
      }
      Statistics counts = heddle.statistics();
      assertThat(counts.launchTasks()).as("launches").isGreaterThan(RandomTrial.REPLAYS);
      assertThat(counts.residentTasks()).as("resident tasks").isGreaterThan(RandomTrial.REPLAYS);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 5})
  void soItDoesOnRanks(int ranks) {
    SplittableRandom random = Seeds.random("random replays on " + ranks + " ranks");
    for (int round = 0; round < ROUNDS / 2; round++) {
      checkOnRanks(
          RandomRanksTest.options(random).device("none"), ranks, random.nextLong(), round % 2 == 1);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void soItDoesInCheckingMode(int ranks) {
    SplittableRandom random = Seeds.random("random replays in checking mode");
    Heddle.Builder options = RandomRanksTest.options(random).checkingSeed(random.nextInt(1 << 30));
    checkOnRanks(options.device("none"), ranks, random.nextLong(), true);
  }

  @Test
  void soItDoesWithDevicesOnEveryRank() {
    long seed = Seeds.seed("random replays on ranks with devices");
    checkOnRanks(Pocl.twoDevices().threads(1).deviceMemory(TINY_MEMORY), 2, seed, true);
  }

  @ParameterizedTest
  @EnumSource
  void soItDoesOnMpi(MpiLauncher mpi) throws Exception {
    String seed = String.valueOf(Seeds.seed("random replays on MPI"));
    ChildJvm job = mpi.run(2, RandomReplayTest.class, seed);
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output()).contains("replayed on 2 ranks");
  }

  /** Runs one rank of an MPI job. */
  public static void main(String[] arguments) {
    try (Heddle heddle = Heddle.builder().device("none").start()) {
      for (int round = 0; round < 4; round++) {
        check(heddle, Long.parseLong(arguments[0]) + round, round % 2 == 1);
      }
      System.out.println("replayed on " + heddle.ranks() + " ranks");
    }
  }

  private static void checkOnRanks(
      Heddle.Builder options, int ranks, long seed, boolean withFailures) {
    options.runOnRanks(
        ranks,
        heddle -> {
          check(heddle, seed, withFailures);
          if (heddle.devices().isEmpty()) {
            assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
          }
          return 0;
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void cancellingAtAnyMomentLeaksNothingAndNeverHangs(int ranks) {
    SplittableRandom random = Seeds.random("cancelled replays on " + ranks + " rank(s)");
    for (int round = 0; round < ROUNDS; round++) {
      long seed = random.nextLong();
      long delayNanos = random.nextLong(ranks * 5_000_000L);
      int canceller = random.nextInt(ranks);
      RandomRanksTest.options(random)
          .device("none")
          .runOnRanks(
              ranks,
              heddle -> {
                var trial = new RandomTrial(heddle, seed, seed % 2 == 0);
                trial.disturbed = true;
                if (heddle.rank() == canceller) {
                  trial.onOpen = cancel -> RandomGraphTest.after(delayNanos, cancel);
                }
                try {
                  trial.runReplays();
                } catch (GraphCancelledException expected) {
                  assertThat(expected).hasMessageStartingWith("The graph was c");
                }
                assertThat(heddle.statistics().usedBytes()).isZero();
                return 0;
              });
    }
  }

  private static void check(Heddle heddle, long seed, boolean withFailures) {
    new RandomTrial(heddle, seed, withFailures).runReplays();
  }
}
