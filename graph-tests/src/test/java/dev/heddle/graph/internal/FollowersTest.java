package dev.heddle.graph.internal;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static dev.heddle.testkit.device.Pocl.devices;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Recording;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class FollowersTest {
  private static final Kernel MIX =
      Kernel.of(
          "mix",
          """
          KERNEL void mix(GLOBAL const long* in, GLOBAL long* out, long kept) {
            *out = (kept == 0 ? 0 : *out * 31 % 1000003) + *in % 1000003 + 1;
          }
          """);
  private static final Layout WORD = Layout.longs(1);
  private static final int PARCELS = 4;

  private static Heddle heddle;

  @BeforeAll
  static void start() {
    assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "host and device need a core each");
    heddle = Heddle.builder().settings(devices(1)).threads(2).start();
  }

  @AfterAll
  static void stop() {
    if (heddle != null) {
      heddle.close();
    }
  }

  private record Step(int in, int out, boolean kept, boolean onHost) {
    long apply(long input, long old) {
      return (kept ? old * 31 % 1000003 : 0) + input % 1000003 + 1;
    }

    Task describe(Graph graph, List<Parcel<MemorySegment>> parcels) {
      var target = kept ? update(parcels.get(out)) : write(parcels.get(out));
      return graph
          .task("mix")
          .at(Place.device(0))
          .kernel(MIX, Grid.of(1, 1), read(parcels.get(in)), target, kept ? 1L : 0L)
          .resident();
    }

    void submit(Graph graph, List<Parcel<MemorySegment>> parcels) {
      if (onHost) {
        graph
            .task("mix on the host")
            .run(
                read(parcels.get(in)),
                update(parcels.get(out)),
                (from, to) -> to.set(JAVA_LONG, 0, apply(valueOf(from), valueOf(to))));
      } else {
        describe(graph, parcels).run();
      }
    }
  }

  private static long valueOf(MemorySegment word) {
    return word.get(JAVA_LONG, 0);
  }

  /** Mostly each step reads what the one before wrote. */
  private static List<Step> steps(SplittableRandom random, int count) {
    List<Step> steps = new ArrayList<>();
    for (int last = 0; steps.size() < count; last = steps.getLast().out) {
      int in = random.nextInt(20) == 0 ? random.nextInt(PARCELS) : last;
      int out = (in + 1 + random.nextInt(PARCELS - 1)) % PARCELS;
      steps.add(new Step(in, out, random.nextInt(4) > 0, random.nextInt(40) == 0));
    }
    return steps;
  }

  private static void model(List<Step> steps, long[] values) {
    steps.forEach(step -> values[step.out] = step.apply(values[step.in], values[step.out]));
  }

  private static List<Parcel<MemorySegment>> wrap(Graph graph, MemorySegment words) {
    return IntStream.range(0, PARCELS)
        .mapToObj(i -> graph.wrap(words.asSlice(8L * i, 8), WORD))
        .toList();
  }

  /** Keeps everything waiting until the result is completed. */
  private static CompletableFuture<Void> hold(Graph graph, List<Parcel<MemorySegment>> parcels) {
    var gate = new CompletableFuture<Void>();
    Task task = graph.task("gate").after(gate);
    parcels.forEach(parcel -> task.use(update(parcel)));
    task.run(() -> {});
    return gate;
  }

  /** Whether tasks go together depends on how fast they were, so this goes on until some have. */
  private static void untilTasksHaveFollowed(BiConsumer<Graph, MemorySegment> trial) {
    for (int together = 0; together < 4; ) {
      try (Graph graph = heddle.graph()) {
        trial.accept(graph, Arena.ofAuto().allocate(JAVA_LONG, PARCELS));
        together += ((OpenGraph) graph).parcels.streak.reach > Followers.LEAST_REACH ? 1 : 0;
      }
    }
  }

  private static long[] model(List<Step> steps) {
    long[] values = new long[PARCELS];
    model(steps, values);
    return values;
  }

  @Test
  void chainsGoToTheDeviceTogetherAndGiveWhatTheirTasksGiveOneByOne() {
    SplittableRandom random = Seeds.random("chains of resident tasks");
    untilTasksHaveFollowed(
        (graph, words) -> {
          List<Step> steps = steps(random, 100);
          var parcels = wrap(graph, words);
          var gate = hold(graph, parcels);
          steps.forEach(step -> step.submit(graph, parcels));
          gate.complete(null);
          graph.await();
          assertThat(words.toArray(JAVA_LONG)).isEqualTo(model(steps));
        });
  }

  @Test
  void everyReplayRunsEachTaskOfAChainOnce() {
    List<Step> steps = steps(Seeds.random("replayed chains"), 60);
    MemorySegment words = Arena.ofAuto().allocate(JAVA_LONG, PARCELS);
    long[] expected = new long[PARCELS];
    try (Recording recording =
        heddle.record(
            graph -> {
              var parcels = wrap(graph, words);
              steps.forEach(step -> step.submit(graph, parcels));
            })) {
      for (int replay = 0; replay < 4; replay++) {
        recording.replay();
        model(steps, expected);
        assertThat(words.toArray(JAVA_LONG)).isEqualTo(expected);
      }
    }
  }

  @Test
  void aTaskDoesNotOvertakeAReaderFromBeforeItsStreak() {
    Step forth = new Step(0, 1, true, false);
    Step back = new Step(1, 0, true, false);
    untilTasksHaveFollowed(
        (graph, words) -> {
          var parcels = wrap(graph, words);
          var gate = hold(graph, parcels);
          var leaderEnded = new CompletableFuture<Void>();
          var seen = new AtomicLong(-1);
          back.submit(graph, parcels);
          graph
              .task("late reader")
              .after(leaderEnded)
              .run(read(parcels.getFirst()), word -> seen.set(valueOf(word)));
          Collections.nCopies(20, forth).forEach(step -> step.submit(graph, parcels));
          Task leader = forth.describe(graph, parcels).run();
          back.submit(graph, parcels);
          forth.submit(graph, parcels);
          graph.task("release").after(leader).run(() -> leaderEnded.complete(null));
          gate.complete(null);
          graph.await();
          assertThat(seen).hasValue(model(List.of(back))[0]);
        });
  }

  @Test
  void nothingRunsBeyondATaskWhoseActionFails() {
    List<Step> steps = new ArrayList<>();
    for (int i = 0; i < 21; i++) {
      steps.add(new Step(i % 2, 1 - i % 2, true, false));
    }
    untilTasksHaveFollowed(
        (graph, words) -> {
          var parcels = wrap(graph, words);
          var gate = hold(graph, parcels);
          steps.forEach(step -> step.submit(graph, parcels));
          new Step(1, 0, true, false)
              .describe(graph, parcels)
              .then(
                  () -> {
                    throw new ArithmeticException("refused");
                  })
              .run();
          steps.forEach(step -> step.submit(graph, parcels));
          gate.complete(null);
          assertThatThrownBy(graph::await)
              .isInstanceOf(TaskFailedException.class)
              .hasRootCauseMessage("refused");
          assertThat(words.getAtIndex(JAVA_LONG, 1)).isEqualTo(model(steps)[1]);
        });
  }
}
