package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.data.Parcel;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Replays that follow a timetable. */
class FixedOrderTest {
  private static final int PARCELS = 24;

  /** Stands in the model for a parcel that has failed. */
  private static final long FAILED = Long.MIN_VALUE;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Step(int[] inputs, int output, boolean updates, long napNanos) {
    static Step random(SplittableRandom random) {
      int output = random.nextInt(PARCELS);
      int[] inputs = random.ints(random.nextInt(4), 0, PARCELS).filter(p -> p != output).toArray();
      // A nap outlasts the other tracks' spinning, so that they have to be woken.
      return new Step(inputs, output, random.nextBoolean(), random.nextInt(60) == 0 ? 50_000 : 0);
    }

    long apply(int index, long old, LongStream seen) {
      return seen.reduce(31 * (updates ? old : 0) + index, (hash, in) -> hash * 31 + in) >>> 1;
    }
  }

  private static Heddle start(String order, int workers) {
    Settings settings = Settings.empty().with("replay-order", order);
    return Heddle.builder().settings(settings).device("none").threads(workers).start();
  }

  private static boolean isOnTrack() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> frame.getClassName().endsWith(".Track")));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 8})
  void givesWhatRunningTheTasksOneByOneGivesAlsoAfterFailures(int workers) {
    SplittableRandom random = Seeds.random("fixed order on " + workers + " workers");
    try (Heddle heddle = start("fixed", workers)) {
      for (int round = 0; round < Integer.getInteger("heddle.test.rounds", 6); round++) {
        checkRandomProgram(heddle, random);
      }
    }
  }

  private static void checkRandomProgram(Heddle heddle, SplittableRandom random) {
    List<Step> steps = Stream.generate(() -> Step.random(random)).limit(400).toList();
    AtomicInteger failing = new AtomicInteger();
    AtomicBoolean onTrack = new AtomicBoolean();
    long[] seen = new long[steps.size()];
    List<Parcel<MemorySegment>> parcels = new ArrayList<>();
    try (Recording recording =
        heddle.record(
            graph -> {
              IntStream.range(0, PARCELS).forEach(_ -> parcels.add(graph.parcel("p", ONE_LONG)));
              graph.task("probe").run(() -> onTrack.set(isOnTrack()));
              for (int i = 0; i < steps.size(); i++) {
                submit(graph.task("step", i), i, steps.get(i), parcels, failing, seen);
              }
            })) {
      long[] model = new long[PARCELS];
      Arrays.fill(model, FAILED);
      int replaysOnTracks = 0;
      for (int replay = 0; replay < 12; replay++) {
        for (int p = 0; p < PARCELS; p++) {
          if (model[p] == FAILED) {
            model[p] = random.nextInt(1000);
            recording.set(parcels.get(p), MemorySegment.ofArray(new long[] {model[p]}));
          }
        }
        failing.set(replay % 3 == 1 ? random.nextInt(steps.size()) : -1);
        Arrays.fill(seen, FAILED);
        onTrack.set(false);
        Throwable thrown = catchThrowable(recording::replay);
        assertThat(seen).isEqualTo(runModel(steps, model, failing.get()));
        assertThat(thrown == null ? -1 : ((TaskFailedException) thrown).taskKey())
            .isEqualTo(failing.get());
        replaysOnTracks += onTrack.get() ? 1 : 0;
      }
      assertThat(replaysOnTracks).isEqualTo(12);
    }
  }

  private static void submit(
      Task task,
      int index,
      Step step,
      List<Parcel<MemorySegment>> parcels,
      AtomicInteger failing,
      long[] seen) {
    var inputs = Arrays.stream(step.inputs).mapToObj(p -> task.use(read(parcels.get(p)))).toList();
    Parcel<MemorySegment> output = parcels.get(step.output);
    task.run(
        step.updates ? update(output) : write(output),
        out -> {
          if (failing.get() == index) {
            throw new ArithmeticException("planned");
          }
          LockSupport.parkNanos(step.napNanos);
          seen[index] = step.apply(index, load(out), inputs.stream().mapToLong(i -> load(i.get())));
          store(out, seen[index]);
        });
  }

  private static long[] runModel(List<Step> steps, long[] model, int failing) {
    long[] results = new long[steps.size()];
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      long[] inputs = Arrays.stream(step.inputs).mapToLong(p -> model[p]).toArray();
      boolean fails =
          i == failing
              || (step.updates && model[step.output] == FAILED)
              || Arrays.stream(inputs).anyMatch(in -> in == FAILED);
      results[i] = fails ? FAILED : step.apply(i, model[step.output], Arrays.stream(inputs));
      model[step.output] = results[i];
    }
    return results;
  }

  @Test
  void longTasksAreScheduledDynamically() {
    AtomicBoolean onTrack = new AtomicBoolean();
    Task.Body slow =
        () -> {
          Thread.sleep(1);
          onTrack.compareAndSet(false, isOnTrack());
        };
    try (Heddle heddle = start("auto", 2);
        Recording recording = heddle.record(graph -> graph.task("slow").run(slow))) {
      IntStream.range(0, 10).forEach(_ -> recording.replay());
    }
    assertThat(onTrack).isFalse();
  }

  @Test
  void aTaskOnATrackIsNamedAndCanBeCancelled() {
    AtomicReference<Recording> self = new AtomicReference<>();
    AtomicReference<Throwable> refusal = new AtomicReference<>();
    AtomicBoolean wentOn = new AtomicBoolean();
    try (Heddle heddle = start("fixed", 2);
        Recording recording =
            heddle.record(
                graph -> {
                  Task first = graph.task("first").run(() -> {});
                  Task.Body cancel =
                      () -> {
                        refusal.set(catchThrowable(heddle::graph));
                        self.get().cancel();
                      };
                  Task second = graph.task("second").after(first).run(cancel);
                  graph.task("third").after(second).run(() -> wentOn.set(true));
                })) {
      self.set(recording);
      assertThatThrownBy(recording::replay).isInstanceOf(GraphCancelledException.class);
    }
    assertThat(refusal.get()).hasMessageStartingWith("Task second cannot open a graph");
    assertThat(wentOn).isFalse();
  }
}
