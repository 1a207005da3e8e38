package dev.heddle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.graph.Use;
import dev.heddle.queue.Threads;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(100)
class LoopTest {
  @AfterEach
  void clearInterrupt() {
    Thread.interrupted();
  }

  private static Heddle start(int workers) {
    return Heddle.builder().threads(workers).start();
  }

  /** Covers the indices with a random tree of loops and joins, some of whose leaves dawdle. */
  private static void cover(Heddle heddle, long seed, int from, int to, AtomicIntegerArray hits) {
    var random = new SplittableRandom(seed);
    int middle = random.nextInt(from, to + 1);
    if (to - from < 2) {
      IntStream.range(from, to).forEach(hits::incrementAndGet);
      LockSupport.parkNanos(random.nextInt(200) == 0 ? 300_000 : 0);
    } else if (random.nextBoolean()) {
      long left = random.nextLong();
      long right = random.nextLong();
      heddle.join(
          () -> cover(heddle, left, from, middle, hits),
          () -> cover(heddle, right, middle, to, hits));
    } else if (random.nextBoolean()) {
      heddle.parallelFor(from, to, i -> cover(heddle, seed + i, i, i + 1, hits));
    } else {
      heddle.parallelFor(
          from,
          to,
          random.nextInt(1, to - from),
          (a, b) -> cover(heddle, seed * 31 + a + 1, (int) a, (int) b, hits));
    }
    for (int i = from; i < to; i++) {
      if (hits.get(i) != 1) {
        throw new AssertionError("Index " + i + " ran " + hits.get(i) + " times");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1, true", "1, false", "2, true", "2, false", "3, true", "8, true", "8, false"})
  void everyIndexRunsOnceBeforeItsLoopReturns(int workers, boolean donate) throws Exception {
    var random = Seeds.random("trees of loops");
    try (Heddle heddle = Heddle.builder().threads(workers).donate(donate).start()) {
      List<Future<Integer>> callers = new ArrayList<>();
      for (int caller = 0; caller < 3; caller++) {
        SplittableRandom own = random.split();
        boolean inTask = caller == 0;
        callers.add(
            Threads.onAnotherThread(
                () -> {
                  int covered = 0;
                  for (int round = 0; round < 60; round++) {
                    var hits = new AtomicIntegerArray(500);
                    long seed = own.nextLong();
                    if (inTask) {
                      heddle.run(g -> g.task("outer").run(() -> cover(heddle, seed, 0, 500, hits)));
                    } else {
                      cover(heddle, seed, 0, 500, hits);
                    }
                    covered += IntStream.range(0, 500).map(hits::get).sum();
                  }
                  return covered;
                }));
      }
      for (Future<Integer> caller : callers) {
        assertThat(caller.get()).isEqualTo(60 * 500);
      }
    }
  }

  @Test
  void theEndsOfTheIndicesAreCoveredExactly() {
    try (Heddle heddle = start(2)) {
      assertThat(
              heddle.parallelReduce(
                  Integer.MAX_VALUE - 100, Integer.MAX_VALUE, 0L, i -> i, Math::max))
          .isEqualTo(Integer.MAX_VALUE - 1);
      assertThat(
              heddle.parallelReduce(
                  Integer.MIN_VALUE, Integer.MIN_VALUE + 100, 0L, _ -> 1, Long::sum))
          .isEqualTo(100);
      assertThat(heddle.parallelReduce(5, 3, 1.0, _ -> 2, (a, b) -> a * b)).isEqualTo(1);
      Set<List<Long>> ranges = ConcurrentHashMap.newKeySet();
      heddle.parallelFor(
          Long.MIN_VALUE, Long.MAX_VALUE, Long.MAX_VALUE, (a, b) -> ranges.add(List.of(a, b)));
      assertThat(ranges)
          .containsExactlyInAnyOrder(
              List.of(Long.MIN_VALUE, -1L),
              List.of(-1L, Long.MAX_VALUE - 1),
              List.of(Long.MAX_VALUE - 1, Long.MAX_VALUE));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"loop", "join", "task", "blocking"})
  void aNestedLoopUsesEveryWorker(String inside) {
    var everyone = new CountDownLatch(4);
    try (Heddle heddle = start(4)) {
      Runnable inner =
          () -> heddle.parallelFor(0, 4, _ -> assertThat(Threads.meet(everyone)).isTrue());
      switch (inside) {
        case "loop" -> heddle.parallelFor(0, 1, _ -> inner.run());
        case "join" -> heddle.join(() -> {}, inner::run);
        case "task" -> heddle.run(g -> g.task("outer").run(inner::run));
        default -> heddle.run(g -> g.task("outer").blocking().run(inner::run));
      }
    }
    assertThat(everyone.getCount()).isZero();
  }

  @Test
  void aLoopInATaskMayCreateTasksOnAnyWorker() {
    var everyone = new CountDownLatch(3);
    var ran = new AtomicInteger();
    try (Heddle heddle = start(3)) {
      heddle.run(
          graph -> {
            var child =
                graph
                    .taskSpace("child", Integer.class)
                    .define((_, task) -> task.run(ran::incrementAndGet));
            graph
                .task("parent")
                .run(
                    () ->
                        heddle.parallelFor(
                            0,
                            3,
                            i -> {
                              assertThat(Threads.meet(everyone)).isTrue();
                              child.create(i);
                            }));
          });
    }
    assertThat(ran).hasValue(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 63, 1000, 300_000})
  void aReductionHasTheSameBitsOnAnyNumberOfWorkers(int n) {
    double[] terms = Seeds.random("terms").doubles(n).map(x -> Math.tan(x * Math.PI)).toArray();
    Set<Double> sums = new HashSet<>();
    for (int workers : new int[] {1, 2, 7}) {
      try (Heddle heddle = Heddle.builder().threads(workers).checking(workers == 1).start()) {
        sums.add(heddle.parallelReduce(0, n, 0.0, i -> terms[i], Double::sum));
        assertThat(heddle.parallelReduce(0, n, 0L, i -> i, Long::sum)).isEqualTo(n * (n - 1L) / 2);
        List<Integer> order =
            heddle.parallelReduce(
                0,
                n,
                ArrayList::new,
                (list, i) -> {
                  list.add(i);
                  return list;
                },
                (a, b) -> {
                  a.addAll(b);
                  return a;
                });
        assertThat(order).isEqualTo(IntStream.range(0, n).boxed().toList());
      }
    }
    double scale = IntStream.range(0, n).mapToDouble(i -> Math.abs(terms[i])).sum();
    assertThat(sums)
        .singleElement()
        .satisfies(
            sum ->
                assertThat(Math.abs(sum - Arrays.stream(terms).sum()))
                    .isLessThanOrEqualTo(scale * 1e-12));
  }

  private static long fibonacci(Heddle heddle, int n, int failingAt) {
    if (n == failingAt) {
      throw new ArithmeticException("at " + n);
    } else if (n < 2) {
      return n;
    }
    var both =
        heddle.join(
            () -> fibonacci(heddle, n - 1, failingAt), () -> fibonacci(heddle, n - 2, failingAt));
    return both.first() + both.second();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 5})
  void aJoinGivesBothResultsOrTheCauseFromAnyDepth(int workers) {
    try (Heddle heddle = start(workers)) {
      assertThatThrownBy(() -> fibonacci(heddle, 24, 3))
          .isInstanceOf(TaskFailedException.class)
          .cause()
          .isInstanceOf(ArithmeticException.class);
      assertThat(fibonacci(heddle, 24, -1)).isEqualTo(46_368);
      var both = heddle.join(() -> "a", () -> null);
      assertThat(both.first()).isEqualTo("a");
      assertThat(both.second()).isNull();
    }
  }

  private static int runAway(Heddle heddle) {
    return heddle.join(() -> runAway(heddle), () -> 1).first();
  }

  @Test
  void aRunawayRecursionFailsAndLeavesTheRuntimeWhole() {
    try (Heddle heddle = start(2)) {
      assertThatThrownBy(() -> runAway(heddle)).hasRootCauseInstanceOf(StackOverflowError.class);
      assertThat(fibonacci(heddle, 20, -1)).isEqualTo(6765);
    }
  }

  /** Overflows the stack in a JVM that has yet to initialise what a failure or long loop needs. */
  public static final class FirstOverflow {
    private FirstOverflow() {}

    @SuppressWarnings("InfiniteRecursion")
    private static void onTheWayBack(Runnable action) {
      try {
        onTheWayBack(action);
      } catch (StackOverflowError _) {
        action.run();
      }
    }

    public static void main(String[] arguments) {
      try (Heddle heddle = Heddle.builder().threads(1).start()) {
        try {
          runAway(heddle);
        } catch (TaskFailedException e) {
          System.out.println(e.getCause());
        }
        Heddle.IndexBody body = _ -> {};
        heddle.parallelFor(0, 1, body);
        onTheWayBack(() -> heddle.parallelFor(0, 200_000, body));
        System.out.println(heddle.parallelReduce(0, 200_000, 0L, _ -> 1, Long::sum));
      }
    }
  }

  @Test
  void theFirstOverflowOfAJvmBreaksNoClass() throws Exception {
    ChildJvm run = ChildJvm.run(Duration.ofMinutes(1), List.of(), FirstOverflow.class);
    assertThat(run.status()).as(run.output()).isZero();
    assertThat(run.output()).contains("java.lang.StackOverflowError", "200000");
  }

  @Test
  void aFailureNamesTheLowestIndexAndEndsTheLoop() {
    var both = new CountDownLatch(2);
    var ran = new AtomicLong();
    try (Heddle heddle = start(2)) {
      assertThatThrownBy(
              () ->
                  heddle.parallelFor(
                      0L,
                      Long.MAX_VALUE,
                      1,
                      (from, _) -> {
                        ran.incrementAndGet();
                        assertThat(Threads.meet(both)).isTrue();
                        throw new IOException("at " + from);
                      }))
          .isInstanceOfSatisfying(
              TaskFailedException.class, e -> assertThat(e.getSuppressed()).hasSize(1))
          .hasRootCauseMessage("at 0");
      assertThat(ran).hasValue(2);
      assertThatThrownBy(() -> heddle.parallelReduce(0, 1000, 0L, i -> 1 / (i - 777), Long::sum))
          .hasMessageContaining("parallelReduce[777]");
    }
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void anInterruptOrTheRuntimesCloseEndsAnEndlessLoop(boolean donate, boolean interrupts)
      throws Exception {
    Thread caller = Thread.currentThread();
    var running = new CountDownLatch(1);
    try (Heddle heddle = Heddle.builder().threads(2).donate(donate).start()) {
      Future<Boolean> striker =
          Threads.onAnotherThread(
              () -> {
                running.await();
                (interrupts ? (Runnable) caller::interrupt : (Runnable) heddle::close).run();
                return true;
              });
      assertThatThrownBy(
              () ->
                  heddle.parallelFor(
                      0,
                      Integer.MAX_VALUE,
                      _ ->
                          heddle.parallelFor(0L, Long.MAX_VALUE, 1, (_, _) -> running.countDown())))
          .isInstanceOf(GraphCancelledException.class);
      assertThat(Thread.interrupted()).isEqualTo(interrupts);
      assertThat(striker.get()).isTrue();
    }
  }

  /** Calls a leaf 2 to the power of the depth times, in a tree of joins. */
  private static void descend(Heddle heddle, int depth, Task.Body leaf) throws Exception {
    if (depth == 0) {
      leaf.run();
    } else {
      heddle.join(() -> descend(heddle, depth - 1, leaf), () -> descend(heddle, depth - 1, leaf));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anInterruptOrTheRuntimesCloseEndsADeepRecursion(boolean interrupts) {
    var ran = new AtomicInteger();
    try (Heddle heddle = start(1)) {
      Task.Body leaf =
          () -> {
            if (ran.incrementAndGet() > 1) {
              return;
            } else if (interrupts) {
              Thread.currentThread().interrupt();
            } else {
              Threads.onAnotherThread(Executors.callable(heddle::close)).get();
            }
          };
      assertThatThrownBy(() -> descend(heddle, 16, leaf))
          .isInstanceOf(GraphCancelledException.class);
      assertThat(Thread.interrupted()).isEqualTo(interrupts);
    }
    assertThat(ran).hasValue(1);
  }

  @Test
  void anInterruptThatOneSideOfAJoinLeavesOnAWorkerDoesNotReachTheOther() throws Exception {
    var crossed = new AtomicInteger();
    try (Heddle heddle = Heddle.builder().threads(1).donate(false).start()) {
      descend(
          heddle,
          6,
          () -> {
            crossed.addAndGet(Thread.currentThread().isInterrupted() ? 1 : 0);
            Thread.currentThread().interrupt();
          });
    }
    assertThat(crossed).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aHelpersInterruptDoesNotReachTheCallerOfANestedLoop(boolean joins) {
    Thread caller = Thread.currentThread();
    var both = new CountDownLatch(2);
    Task.Body body =
        () -> {
          assertThat(Threads.meet(both)).isTrue();
          if (!Thread.currentThread().equals(caller)) {
            throw new InterruptedException();
          }
        };
    try (Heddle heddle = start(2)) {
      Runnable inner =
          joins ? () -> heddle.join(body, body) : () -> heddle.parallelFor(0, 2, _ -> body.run());
      assertThatThrownBy(() -> heddle.parallelFor(0, 1, _ -> inner.run()))
          .isInstanceOf(TaskFailedException.class)
          .hasRootCauseInstanceOf(InterruptedException.class);
      assertThat(Thread.interrupted()).isFalse();
    }
  }

  @Test
  void aWorkerRunsItsOwnLoopInsideAnotherRuntimes() throws Exception {
    try (Heddle one = Heddle.builder().threads(1).donate(false).start();
        Heddle other = start(1)) {
      Callable<Long> inner = () -> one.parallelReduce(0, 100, 0L, i -> i, Long::sum);
      Callable<Long> middle = () -> other.join(inner, () -> 0).first();
      Future<Long> outer = Threads.onAnotherThread(() -> one.join(middle, () -> 0).first());
      assertThat(outer.get(20, TimeUnit.SECONDS)).isEqualTo(4950);
    }
  }

  @Test
  void aLongLoopOnEveryWorkerStarvesNoGraph() throws Exception {
    Set<Thread> inLoop = ConcurrentHashMap.newKeySet();
    var stop = new AtomicBoolean();
    try (Heddle heddle = Heddle.builder().threads(2).donate(false).start()) {
      Future<Thread> loop =
          Threads.onAnotherThread(
              () -> {
                assertThatThrownBy(
                        () ->
                            heddle.parallelFor(
                                0L,
                                1L << 30,
                                1,
                                (_, _) -> {
                                  inLoop.add(Thread.currentThread());
                                  LockSupport.parkNanos(100_000);
                                  if (stop.get()) {
                                    throw new IOException("enough");
                                  }
                                }))
                    .hasRootCauseMessage("enough");
                return Thread.currentThread();
              });
      Threads.eventually("both workers are in the loop", () -> inLoop.size() == 2);
      for (int i = 0; i < 20; i++) {
        try (Graph graph = heddle.graph()) {
          var count = graph.value(new int[1]);
          graph.task("add").run(Use.update(count), n -> n[0]++);
          assertThat(graph.get(count)).containsExactly(1);
        }
      }
      stop.set(true);
      assertThat(inLoop).doesNotContain(loop.get());
    }
  }

  @Test
  void aBodyHasItsCallersLoaderAndCannotWaitOrClose() {
    var everyone = new CountDownLatch(2);
    ClassLoader own = Thread.currentThread().getContextClassLoader();
    ClassLoader loader = new ClassLoader(own) {};
    try (Heddle heddle = start(2)) {
      Thread.currentThread().setContextClassLoader(loader);
      heddle.parallelFor(
          0,
          2,
          _ -> {
            assertThat(Threads.meet(everyone)).isTrue();
            assertThat(Thread.currentThread().getContextClassLoader()).isSameAs(loader);
            assertThatThrownBy(heddle::graph).hasMessageContaining("cannot open a graph");
            assertThatThrownBy(heddle::close).hasMessageContaining("cannot close");
          });
    } finally {
      Thread.currentThread().setContextClassLoader(own);
    }
  }

  @Test
  void checkingModeRunsALoopInTheOrderOfItsSeed() {
    List<List<Integer>> orders = new ArrayList<>();
    for (int seed : new int[] {1, 1, 2, 3, 4, 5}) {
      try (Heddle heddle = Heddle.builder().threads(2).checkingSeed(seed).start()) {
        List<Integer> order = new ArrayList<>();
        heddle.parallelFor(0, 10, order::add);
        assertThat(order).hasSize(10).doesNotHaveDuplicates();
        orders.add(order);
      }
    }
    assertThat(orders.get(0)).isEqualTo(orders.get(1));
    assertThat(Set.copyOf(orders)).hasSizeGreaterThan(2);
  }

  @Test
  void aTraceShowsEachThreadsShare() {
    var everyone = new CountDownLatch(2);
    try (Heddle heddle = start(2)) {
      heddle.startTrace();
      heddle.parallelFor(0, 2, _ -> assertThat(Threads.meet(everyone)).isTrue());
      var trace = heddle.stopTrace();
      assertThat(trace.tasks()).isEqualTo(2);
      assertThat(trace.verdict()).isNotNull();
    }
  }
}
