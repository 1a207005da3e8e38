package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RecordingTest {
  @SuppressWarnings("UnnecessaryLambda") // one object, so that contributions share a tree
  private static final BinaryOperator<MemorySegment> SUM =
      (left, right) -> {
        left.set(JAVA_DOUBLE, 0, left.get(JAVA_DOUBLE, 0) + right.get(JAVA_DOUBLE, 0));
        return left;
      };

  private static Heddle.Builder options() {
    return Heddle.builder().device("none").threads(2);
  }

  private static Consumer<Graph> increment(Parcel<MemorySegment> counter) {
    return graph -> graph.task("increment").run(update(counter), c -> store(c, load(c) + 1));
  }

  /** Submits a task that runs until its graph ends. */
  private static void spin(Graph graph, Parcel<MemorySegment> output, CountDownLatch started) {
    Task task = graph.task("spin");
    task.run(
        write(output),
        _ -> {
          started.countDown();
          while (!task.cancelled()) {
            Thread.onSpinWait();
          }
        });
  }

  private static Thread after(CountDownLatch latch, Runnable action) {
    return Thread.startVirtualThread(
        () -> {
          try {
            latch.await();
          } catch (InterruptedException e) {
            throw new AssertionError(e);
          }
          action.run();
        });
  }

  @Test
  void warmReplaysAllocateNothingForTheirTasks() {
    int rounds = 1000;
    try (Heddle heddle = options().start();
        Recording recording = heddle.record(graph -> everyAccessMode(heddle, graph, rounds))) {
      long least = Long.MAX_VALUE;
      // Pools and queues grow to their working size first, and the compiler has its effects.
      for (int replay = 0; replay < 300 && least >= rounds; replay++) {
        long[] threads = runtimeThreads();
        var bean = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = LongStream.of(bean.getThreadAllocatedBytes(threads)).sum();
        long own = bean.getCurrentThreadAllocatedBytes();
        recording.replay();
        own = bean.getCurrentThreadAllocatedBytes() - own;
        long others = LongStream.of(bean.getThreadAllocatedBytes(threads)).sum() - before;
        least = Math.min(least, own + others);
      }
      // The smallest object has 16 bytes, so no kind of task makes one.
      assertThat(least).as("bytes for %d tasks of each kind", rounds).isLessThan(rounds);
    }
  }

  private static long[] runtimeThreads() {
    long[] threads =
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().startsWith("heddle"))
            .mapToLong(Thread::threadId)
            .toArray();
    assertThat(threads).isNotEmpty();
    return threads;
  }

  private static void everyAccessMode(Heddle heddle, Graph graph, int rounds) {
    Parcel<Long> parameter = heddle.value(1L);
    Parcel<Long> object = graph.value(0L);
    Parcel<MemorySegment> total = graph.parcel("total", ONE_LONG);
    Parcel<MemorySegment> first = graph.parcel("first", ONE_LONG);
    Parcel<MemorySegment> second = heddle.parcel("second", ONE_LONG);
    Layout table = Layout.longs(4, 4);
    TiledArray strided = graph.tiles("strided", table.allocate(Arena.ofAuto()), table, 2, 2);
    CopyPlan plan = CopyPlan.of(ONE_LONG, ONE_LONG);
    for (int round = 0; round < rounds; round++) {
      Parcel<MemorySegment> brief = graph.parcel("brief", ONE_LONG);
      Task made = graph.task("write").run(read(parameter), write(brief), (p, b) -> store(b, p));
      graph.task("object").run(read(parameter), write(object).access(), (p, out) -> out.set(p));
      graph.task("scratch").after(made).run(scratch(ONE_LONG), s -> store(s, 1));
      graph.task("reduce").priority(Priority.LOW).run(reduce(total, SUM), s -> store(s, 0));
      graph.task("commute").run(commute(first), commute(second), (a, b) -> store(a, load(b)));
      graph.task("tile").run(update(strided.tile(0, 1)), t -> store(t, load(t) + 1));
      graph.task("box").run(read(strided, Box.range(1, 3).by(1, 3)), Fixture::load);
      graph.copy(brief, second, plan);
      graph.set(brief, MemorySegment.ofArray(new long[1]));
      graph.free(brief);
    }
  }

  @Test
  void aReductionHasTheBitsOfAnOrdinaryGraph() {
    try (Heddle heddle = options().start()) {
      Parcel<Integer> scale = heddle.value(1);
      Parcel<MemorySegment> total = heddle.parcel("total", ONE_LONG);
      Consumer<Graph> sum =
          graph -> {
            graph.free(total);
            for (int i = 1; i <= 3001; i++) {
              double term = Math.pow(-1.01, i % 1500) / i;
              graph
                  .task("term", i)
                  .run(read(scale), reduce(total, SUM), (s, c) -> c.set(JAVA_DOUBLE, 0, term / s));
            }
          };
      try (Recording recording = heddle.record(sum)) {
        for (int divisor : new int[] {3, 7, 11}) {
          recording.set(scale, divisor);
          heddle.run(sum);
          long submitted = load(recording.get(total));
          recording.set(total, MemorySegment.ofArray(new long[] {1}));
          recording.replay();
          assertThat(load(recording.get(total))).isEqualTo(submitted).isNotZero();
        }
      }
    }
  }

  @Test
  void aRecordedSetKeepsTheValueThatItWasGivenAndTrimsFollowEachReplay() {
    try (Heddle heddle = options().start()) {
      Parcel<MemorySegment> data = heddle.parcel("data", Layout.longs(4));
      Parcel<Integer> length = heddle.value(0);
      Parcel<long[]> seen = heddle.value(new long[0]);
      long[] source = {1, 2, 3, 4};
      try (Recording recording =
          heddle.record(
              graph -> {
                graph.set(data, MemorySegment.ofArray(source));
                graph
                    .task("trim")
                    .run(
                        read(length),
                        update(data).access(),
                        (n, d) -> d.set(d.get().asSlice(0, 8L * n)));
                graph
                    .task("look")
                    .run(read(data), write(seen).access(), (d, s) -> s.set(d.toArray(JAVA_LONG)));
              })) {
        Arrays.fill(source, 0);
        for (int count : new int[] {2, 4, 1}) {
          recording.set(length, count);
          recording.replay();
          assertThat(recording.get(seen)).isEqualTo(LongStream.rangeClosed(1, count).toArray());
        }
      }
    }
  }

  @Test
  void refusesWhatCannotBeRepeatedAndLeavesTheDataAsItWas() {
    try (Heddle heddle = options().start();
        Scope scope = heddle.scope()) {
      Parcel<MemorySegment> counter = scope.parcel("counter", ONE_LONG);
      heddle.run(increment(counter));
      Map<String, Consumer<Graph>> refused =
          Map.of(
              "get or await", graph -> graph.get(counter),
              "no task runs while recording", Graph::await,
              "future", graph -> graph.future().join(),
              "closing the recording", Graph::close,
              "the task space cells", graph -> graph.taskSpace("cells", Integer.class),
              "CompletionStage", graph -> graph.task("t").after(new CompletableFuture<>()),
              "the once parcel u[1]",
                  graph ->
                      graph
                          .task("t")
                          .use(write(graph.signalSpace("u", Integer.class).once().at(1))),
              "a collective", graph -> graph.barrier(heddle.world(), _ -> counter),
              "never submitted", graph -> graph.task("forgotten"));
      refused.forEach(
          (message, call) ->
              assertThatIllegalStateException()
                  .isThrownBy(() -> heddle.record(increment(counter).andThen(call)))
                  .withMessageContaining(message));
      heddle.run(graph -> assertThat(load(graph.get(counter))).isEqualTo(1));
    }
  }

  @Test
  void onlyItsOwnThreadUsesItAndOnlyUntilItCloses() {
    try (Heddle heddle = options().start()) {
      AtomicReference<Graph> leaked = new AtomicReference<>();
      Recording recording = heddle.record(leaked::set);
      recording.replay();
      assertThatIllegalStateException()
          .isThrownBy(() -> leaked.get().task("late"))
          .withMessageContaining("takes no more calls");
      assertThatThrownBy(CompletableFuture.runAsync(recording::replay)::join)
          .hasCauseInstanceOf(WrongThreadException.class);
      recording.close();
      recording.close();
      assertThatIllegalStateException()
          .isThrownBy(recording::replay)
          .withMessageContaining("closed");
    }
  }

  @Test
  void aFailureIsReportedAndLastsUntilItsParcelIsSet() {
    try (Heddle heddle = options().start()) {
      Parcel<Integer> divisor = heddle.value(0);
      Parcel<Integer> quotient = heddle.value(100);
      try (Recording recording =
          heddle.record(
              graph ->
                  graph
                      .task("divide", 7)
                      .run(
                          read(divisor),
                          update(quotient).access(),
                          (d, q) -> q.set(q.get() / d)))) {
        assertThatThrownBy(recording::replay)
            .isInstanceOf(TaskFailedException.class)
            .hasMessageContaining("divide[7]")
            .hasCauseInstanceOf(ArithmeticException.class);
        recording.set(divisor, 5);
        assertThatThrownBy(recording::replay).hasMessageContaining("divide[7]");
        assertThatThrownBy(() -> heddle.run(graph -> graph.get(quotient)))
            .hasMessageContaining("divide[7]");
        recording.set(quotient, 50);
        recording.replay();
        assertThat(recording.get(quotient)).isEqualTo(10);
      }
    }
  }

  @Test
  void sharedParcelsAreClaimedOnlyDuringACall() {
    try (Heddle heddle = options().start();
        Scope scope = heddle.scope()) {
      var counters = scope.dataSpace("counter", Integer.class, _ -> ONE_LONG);
      try (Recording one = heddle.record(increment(counters.at(0)));
          Recording other = heddle.record(increment(counters.at(0)))) {
        one.replay();
        other.replay();
        try (Graph reader = heddle.graph()) {
          assertThat(load(reader.get(counters.at(0)))).isEqualTo(2);
          assertThatIllegalStateException()
              .isThrownBy(one::replay)
              .withMessageContaining("Another open graph uses counter[0]");
        }
        heddle.run(
            graph -> {
              graph.free(counters.at(0));
              graph.task("restart").run(write(counters.at(0)), _ -> {});
            });
        one.replay();
        heddle.run(graph -> assertThat(load(graph.get(counters.at(0)))).isEqualTo(1));
        assertThatIllegalStateException().isThrownBy(scope::close);
      }
    }
  }

  @Test
  void aDeadlineEndsTheRecordingAndFailsWhatItWrites() {
    try (Heddle heddle = options().start()) {
      Parcel<MemorySegment> output = heddle.parcel("output", ONE_LONG);
      try (Recording quick = heddle.record(increment(output))) {
        quick.replay(Duration.ofMinutes(1));
        try (Recording slow = heddle.record(graph -> spin(graph, output, new CountDownLatch(1)))) {
          assertThatThrownBy(() -> slow.replay(Duration.ofMillis(20)))
              .isInstanceOf(GraphTimeoutException.class);
          assertThatThrownBy(slow::replay).isInstanceOf(GraphTimeoutException.class);
          assertThatIllegalStateException().isThrownBy(quick::replay);
        }
        assertThatThrownBy(quick::replay).hasCauseInstanceOf(GraphTimeoutException.class);
      }
    }
  }

  @Test
  void cancellingOrClosingTheRuntimeEndsAReplay() throws InterruptedException {
    for (boolean closeRuntime : new boolean[] {false, true}) {
      CountDownLatch started = new CountDownLatch(1);
      try (Heddle heddle = options().start();
          Recording recording =
              heddle.record(graph -> spin(graph, heddle.parcel("output", ONE_LONG), started))) {
        Thread ender = after(started, closeRuntime ? heddle::close : recording::cancel);
        assertThatThrownBy(recording::replay).isInstanceOf(GraphCancelledException.class);
        ender.join();
      }
    }
  }

  @Test
  void staysUnderTheMemoryLimitOrSaysWhatDoesNotFit() {
    Layout block = Layout.bytes(1 << 16);
    try (Heddle heddle = options().memoryLimit(1 << 20).start()) {
      AtomicInteger consumed = new AtomicInteger();
      try (Recording recording =
          heddle.record(
              graph -> {
                Parcel<MemorySegment> sum = graph.parcel("sum", ONE_LONG);
                for (int i = 0; i < 100; i++) {
                  Parcel<MemorySegment> part = graph.parcel("part", block);
                  graph.task("make").run(write(part), p -> store(p, 1));
                  graph.task("use").run(read(part), update(sum), (_, _) -> consumed.addAndGet(1));
                  graph.free(part);
                }
              })) {
        for (int replay = 0; replay < 50; replay++) {
          recording.replay();
        }
        assertThat(consumed).hasValue(5000);
      }
      try (Recording recording =
          heddle.record(graph -> graph.task("huge").run(scratch(Layout.bytes(2 << 20)), _ -> {}))) {
        assertThatThrownBy(recording::replay)
            .isInstanceOf(MemoryLimitException.class)
            .hasMessageContaining("huge needs");
      }
      assertThat(heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void anotherGraphGetsItsTurnDuringAReplay() throws InterruptedException {
    try (Heddle heddle = options().threads(1).start()) {
      CountDownLatch started = new CountDownLatch(1);
      AtomicBoolean otherRan = new AtomicBoolean();
      AtomicInteger ranBefore = new AtomicInteger();
      int chain = 5000;
      try (Recording recording =
          heddle.record(
              graph -> {
                Parcel<MemorySegment> link = graph.parcel("link", ONE_LONG);
                for (int i = 0; i < chain; i++) {
                  graph
                      .task("link")
                      .run(
                          update(link),
                          _ -> {
                            started.countDown();
                            if (!otherRan.get()) {
                              ranBefore.incrementAndGet();
                              Thread.sleep(1);
                            }
                          });
                }
              })) {
        Thread other =
            after(started, () -> heddle.run(g -> g.task("other").run(() -> otherRan.set(true))));
        recording.replay();
        other.join();
        assertThat(ranBefore).hasValueLessThan(chain);
      }
    }
  }

  @Test
  void aTraceSeesTheReplaysThatItSpans() {
    try (Heddle heddle = options().start()) {
      Consumer<Graph> once = increment(heddle.parcel("counter", ONE_LONG));
      try (Recording recording = heddle.record(once.andThen(once))) {
        recording.replay();
        for (int replays = 3; replays > 1; replays--) {
          heddle.startTrace();
          for (int replay = 0; replay < replays; replay++) {
            recording.replay();
          }
          assertThat(heddle.stopTrace().tasks()).isEqualTo(2L * replays);
          recording.replay();
        }
      }
    }
  }

  @Test
  void onRanksOnlyTheFirstReplayMovesAParcelThatStartedElsewhere() {
    int bytes = 1 << 16;
    List<Long> counts =
        InProcess.options()
            .runOnRanks(
                2,
                heddle -> {
                  var blocks = heddle.dataSpace("block", Integer.class, _ -> Layout.bytes(bytes));
                  Parcel<MemorySegment> block = blocks.owner(_ -> Place.rank(1)).at(0);
                  heddle.run(
                      g -> g.task("fill").at(Place.rank(0)).run(write(block), b -> store(b, 5)));
                  try (Recording recording = heddle.record(increment(block))) {
                    for (int replay = 0; replay < 4; replay++) {
                      recording.replay();
                    }
                    assertThat(heddle.statistics().sentBytes() / bytes)
                        .isEqualTo(1 - heddle.rank());
                    assertThat(load(recording.get(block))).isEqualTo(9);
                  }
                  return heddle.statistics().tasks();
                });
    assertThat(counts).containsExactly(1L, 4L);
  }

  @Test
  void ranksThatReplayDifferentlyOftenAreToldSo() {
    InProcess.options()
        .runOnRanks(
            2,
            heddle -> {
              Parcel<MemorySegment> counter = InProcess.longs(heddle, heddle, "counter").at(1);
              return assertThatThrownBy(
                      () -> {
                        try (Recording recording = heddle.record(increment(counter))) {
                          for (int replay = 0; replay <= heddle.rank(); replay++) {
                            recording.replay();
                          }
                        }
                      })
                  .isInstanceOf(GraphMismatchException.class);
            });
  }

  @Test
  void aFailedSetOfAParcelThatNoRecordedTaskUsesOutlastsAReplay() {
    MemorySegment gone;
    try (Arena arena = Arena.ofConfined()) {
      gone = Fixture.ONE_LONG.allocate(arena);
    }
    List<Parcel<MemorySegment>> unused = new ArrayList<>();
    try (Heddle own = Heddle.builder().threads(1).start();
        Recording recording =
            own.record(graph -> unused.add(graph.parcel("unused", Fixture.ONE_LONG)))) {
      assertThatThrownBy(() -> recording.set(unused.getFirst(), gone))
          .isInstanceOf(IllegalStateException.class);
      recording.replay();
      assertThatThrownBy(() -> recording.get(unused.getFirst()))
          .isInstanceOf(TaskFailedException.class);
    }
  }
}
