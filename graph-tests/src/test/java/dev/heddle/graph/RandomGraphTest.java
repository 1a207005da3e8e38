package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.testkit.Seeds;
import dev.heddle.testkit.device.CudaStandIn;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RandomGraphTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 12);

  /** Room for 12 parcels, of which one task may need 10. */
  private static final long TINY_MEMORY = 12 * 256;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void givesWhatRunningTheTasksOneByOneGives(int workers) {
    SplittableRandom random = Seeds.random("random graphs on " + workers + " workers");
    int overlaps = 0;
    for (int round = 0; round < ROUNDS; round++) {
      int window = random.nextBoolean() ? 4096 : random.nextInt(1, 40);
      try (Heddle heddle =
          Heddle.builder()
              .device("none")
              .threads(workers)
              .donate(random.nextBoolean())
              .window(window)
              .start()) {
        overlaps += check(heddle, random, round % 3 == 2);
        assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
      }
    }
    if (workers > 1) {
      assertThat(overlaps).as("bodies that overlapped another").isGreaterThan(10 * ROUNDS);
    }
  }

  @Test
  void manyGraphsAtOnceEachGiveTheirOwnAnswer() throws Exception {
    SplittableRandom random = Seeds.random("concurrent random graphs");
    try (Heddle heddle = Heddle.builder().device("none").threads(3).window(50).start();
        var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<Integer>> runs = new ArrayList<>();
      for (int i = 0; i < ROUNDS; i++) {
        SplittableRandom own = random.split();
        runs.add(threads.submit(() -> check(heddle, own, own.nextBoolean())));
      }
      check(heddle, random, false);
      for (Future<Integer> run : runs) {
        run.get();
      }
      assertThat(heddle.statistics().usedBytes()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void soItDoesWithMixedKindsOnTwoDevicesWithTinyMemories(int workers) {
    checkOnDevices(Pocl.twoDevices().threads(workers), ROUNDS / 2);
  }

  @Test
  void soItDoesOnTheCudaStandIn() {
    try (var cuda = new CudaStandIn()) {
      checkOnDevices(
          Heddle.builder().settings(cuda.set("devices", 2).settings()).device("cuda"), ROUNDS / 4);
    }
  }

  @Test
  void soItDoesInCheckingMode() {
    SplittableRandom random = Seeds.random("random graphs in checking mode");
    for (int round = 0; round < ROUNDS / 2; round++) {
      try (Heddle heddle =
          Heddle.builder()
              .checkingSeed(random.nextInt(1 << 30))
              .device("none")
              .threads(random.nextInt(1, 4))
              .donate(random.nextBoolean())
              .window(random.nextBoolean() ? 4096 : random.nextInt(1, 40))
              .start()) {
        check(heddle, random, round % 3 == 2);
        assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
      }
    }
  }

  @Test
  void soItDoesInCheckingModeOnDevices() {
    checkOnDevices(Pocl.twoDevices().checking(true), ROUNDS / 4);
  }

  @Test
  void soItDoesWhileSnapshotsAreTaken() throws Exception {
    SplittableRandom random = Seeds.random("random graphs with snapshots");
    try (Heddle heddle = Heddle.builder().device("none").threads(3).start();
        var observer = new Observer(heddle)) {
      for (int round = 0; round < ROUNDS || !observer.hasSeenTasksWait(); round++) {
        check(heddle, random, round % 3 == 2);
      }
    }
  }

  private static void checkOnDevices(Heddle.Builder options, int rounds) {
    SplittableRandom random = Seeds.random("random graphs on devices");
    try (Heddle heddle = options.deviceMemory(TINY_MEMORY).start()) {
      assertThat(heddle.devices()).hasSize(2);
      for (int round = 0; round < rounds; round++) {
        check(heddle, random, round % 3 == 2);
      }
      Statistics counts = heddle.statistics();
      assertThat(counts.launchTasks()).as("launches").isGreaterThan(20L * rounds);
      assertThat(counts.residentTasks()).as("resident tasks").isGreaterThan(20L * rounds);
      assertThat(counts.evictions()).as("evictions").isGreaterThan(20L * rounds);
    }
  }

  private static int check(Heddle heddle, SplittableRandom random, boolean withFailures) {
    return new RandomTrial(heddle, random.nextLong(), withFailures).runGraph(400).overlaps();
  }

  @Test
  void cancellingOrClosingAtAnyMomentLeaksNothingAndNeverHangs() throws Exception {
    cancelAtRandom(Heddle.builder().device("none"), 40, 3_000_000);
  }

  @Test
  void soItIsInCheckingMode() throws Exception {
    cancelAtRandom(Heddle.builder().device("none").checking(true), 12, 50_000_000);
  }

  @Test
  void soItIsWithTasksOnDevices() throws Exception {
    cancelAtRandom(Pocl.twoDevices().deviceMemory(TINY_MEMORY), 12, 150_000_000);
  }

  static Thread after(long nanos, Runnable action) {
    return Thread.startVirtualThread(
        () -> {
          LockSupport.parkNanos(nanos);
          action.run();
        });
  }

  private static void cancelAtRandom(Heddle.Builder options, int rounds, long longestDelayNanos)
      throws Exception {
    SplittableRandom random = Seeds.random("cancellation at random moments");
    for (int round = 0; round < rounds; round++) {
      long delayNanos = random.nextLong(longestDelayNanos);
      boolean closeRuntime = round % 4 == 3;
      try (Heddle heddle = options.threads(3).window(30).start()) {
        var trial = new RandomTrial(heddle, random.nextLong(), round % 2 == 0);
        List<Thread> cancellers = new ArrayList<>();
        trial.onOpen =
            cancel -> cancellers.add(after(delayNanos, closeRuntime ? heddle::close : cancel));
        try {
          trial.runGraph(300);
        } catch (GraphCancelledException expected) {
          assertThat(expected).hasMessageMatching("The graph.* (cancelled|closed)");
        } catch (IllegalStateException e) {
          assertThat(closeRuntime).as("%s", e).isTrue();
          assertThat(e).hasMessageContaining("is closed");
        }
        cancellers.getFirst().join();
        // An eviction that outlives the graph keeps its buffer for a moment.
        while (!closeRuntime && !trial.devices.isEmpty() && heddle.statistics().usedBytes() > 0) {
          Thread.sleep(1);
        }
        if (!closeRuntime) {
          assertThat(heddle.statistics().usedBytes()).isZero();
        }
      }
    }
  }
}
