package dev.heddle.graph;

import static dev.heddle.graph.RandomProgram.PARCELS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.data.Scope;
import dev.heddle.graph.RandomProgram.Affine;
import dev.heddle.graph.RandomProgram.Step;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Seeds;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Replays random recordings, while parcels are set and read in between, failures come and go, and
 * ordinary graphs change and move the shared parcels.
 */
class RandomReplayTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 9);
  private static final int REPLAYS = 6;
  private static final long TINY_MEMORY = 12 * 256;

  /** What each task saw in each replay: on this rank, and in the model. */
  private record Seen(List<long[]> actual, List<long[]> expected) {}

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
        assertAgree(List.of(check(heddle, random.nextLong(), round % 3 == 2, null)));
        assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
      }
    }
  }

  @Test
  void soItDoesWithMixedKindsOnTwoDevicesWithTinyMemories() {
    SplittableRandom random = Seeds.random("random replays on devices");
    try (Heddle heddle = Pocl.twoDevices().threads(2).deviceMemory(TINY_MEMORY).start()) {
      for (int round = 0; round < ROUNDS / 2; round++) {
        assertAgree(List.of(check(heddle, random.nextLong(), round % 2 == 1, null)));
      }
      Statistics counts = heddle.statistics();
      assertThat(counts.launchTasks()).as("launches").isGreaterThan(REPLAYS);
      assertThat(counts.residentTasks()).as("resident tasks").isGreaterThan(REPLAYS);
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

  /** Runs one rank of an MPI job, which compares what each wait gave. */
  public static void main(String[] arguments) {
    try (Heddle heddle = Heddle.builder().device("none").start()) {
      for (int round = 0; round < 4; round++) {
        check(heddle, Long.parseLong(arguments[0]) + round, round % 2 == 1, null);
      }
      System.out.println("replayed on " + heddle.ranks() + " ranks");
    }
  }

  private static void checkOnRanks(
      Heddle.Builder options, int ranks, long seed, boolean withFailures) {
    assertAgree(
        options.runOnRanks(
            ranks,
            heddle -> {
              Seen seen = check(heddle, seed, withFailures, null);
              if (heddle.devices().isEmpty()) {
                assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
              }
              return seen;
            }));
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
                try {
                  check(
                      heddle,
                      seed,
                      seed % 2 == 0,
                      recording -> {
                        if (heddle.rank() == canceller) {
                          cancelAfter(recording, delayNanos);
                        }
                      });
                } catch (GraphCancelledException expected) {
                  assertThat(expected).hasMessageStartingWith("The graph was c");
                }
                assertThat(heddle.statistics().usedBytes()).isZero();
                return 0;
              });
    }
  }

  private static void cancelAfter(Recording recording, long nanos) {
    Thread.startVirtualThread(
        () -> {
          LockSupport.parkNanos(nanos);
          recording.cancel();
        });
  }

  private static void assertAgree(List<Seen> ranks) {
    for (int replay = 0; replay < REPLAYS; replay++) {
      long[] merged = new long[ranks.getFirst().expected.get(replay).length];
      for (Seen rank : ranks) {
        long[] own = rank.actual.get(replay);
        Arrays.setAll(merged, task -> own[task] != 0 ? own[task] : merged[task]);
      }
      assertThat(merged)
          .as("what each task read in replay %d", replay)
          .isEqualTo(ranks.getFirst().expected.get(replay));
    }
  }

  private static Seen check(
      Heddle heddle, long seed, boolean withFailures, @Nullable Consumer<Recording> canceller) {
    SplittableRandom random = new SplittableRandom(seed);
    RandomProgram program = new RandomProgram(random, withFailures);
    // A short recording leaves more to the state in which it finds the parcels.
    List<Step> recorded = program.recordable(random.nextBoolean() ? 120 : random.nextInt(1, 20));
    int recordedTasks = program.tasks;
    List<Step> interlude = program.recordable(5);
    boolean sharing = random.nextBoolean();
    // A cancellation reaches the ranks at different calls, and those on other graphs must match.
    boolean withInterludes = sharing && canceller == null;
    SequentialModel model = new SequentialModel(program);
    Seen seen = new Seen(new ArrayList<>(), new ArrayList<>());
    AtomicReference<RandomProgramRun> made = new AtomicReference<>();
    try (Scope shared = heddle.scope();
        Recording recording =
            heddle.record(
                graph -> {
                  Scope scope = sharing ? shared : graph;
                  made.set(
                      new RandomProgramRun(
                          program, graph, scope, heddle.devices(), heddle.ranks()));
                  made.get().submitAll(graph, recorded);
                })) {
      RandomProgramRun run = made.get();
      assertThat(run.bodies).as("bodies run while recording").hasValue(0);
      if (canceller != null) {
        canceller.accept(recording);
      }
      for (int replay = 0; replay < REPLAYS; replay++) {
        run.plannedFailures = random.nextBoolean();
        model.plannedFailures = run.plannedFailures;
        if (withInterludes && random.nextBoolean()) {
          try (Graph graph = heddle.graph()) {
            run.submitAll(graph, interlude);
            run.await(graph::await);
          }
          model.runAll(interlude);
          model.runAll(List.of(new RandomProgram.Await()));
        }
        for (int parcel : someParcels(random)) {
          var put = new RandomProgram.Put(parcel, Affine.of(random.nextLong()));
          run.set(recording::set, put);
          model.runAll(List.of(put));
        }
        Arrays.fill(run.seen, 0);
        run.await(recording::replay);
        run.fetchHashes(recording::get);
        model.runAll(recorded);
        model.runAll(List.of(new RandomProgram.Await()));
        seen.actual.add(Arrays.copyOf(run.seen, recordedTasks));
        seen.expected.add(Arrays.copyOf(model.seen, recordedTasks));
        for (int parcel : someParcels(random)) {
          run.get(recording::get, parcel);
          model.runAll(List.of(new RandomProgram.Get(parcel)));
        }
        assertThat(run.answers).as("what each wait gave").isEqualTo(model.answers);
      }
    }
    return seen;
  }

  /** Returns no parcels, a few, or all. */
  private static int[] someParcels(SplittableRandom random) {
    int tenths = List.of(0, 2, 2, 10).get(random.nextInt(4));
    return IntStream.range(0, PARCELS).filter(_ -> random.nextInt(10) < tenths).toArray();
  }
}
