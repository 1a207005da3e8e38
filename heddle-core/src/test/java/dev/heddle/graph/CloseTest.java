package dev.heddle.graph;

import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.data.Parcel;
import dev.heddle.queue.Threads;
import dev.heddle.queue.WorkQueue;
import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No close drops a task or a failure without a word. */
@Timeout(60)
class CloseTest {
  @AutoClose private final Heddle heddle = Heddle.builder().threads(2).start();

  private static void fail() throws IOException {
    throw new IOException("disk");
  }

  private static Parcel<Integer> computed(Graph graph, Task.Body first) {
    Parcel<Integer> parcel = graph.value(0);
    graph
        .task("compute")
        .run(
            write(parcel).access(),
            out -> {
              first.run();
              out.set(1);
            });
    return parcel;
  }

  private static Task neverReady(Graph graph) {
    return graph.task("save").after(new CompletableFuture<>()).run(() -> {});
  }

  /** Returns a stage that completes once the calling thread waits. */
  private static CompletableFuture<Boolean> whenCallerWaits(CountDownLatch armed) {
    Thread caller = Thread.currentThread();
    var stage = new CompletableFuture<Boolean>();
    var _ =
        Threads.onAnotherThread(
            () -> {
              armed.await();
              Threads.eventually("it waits", () -> caller.getState() != Thread.State.RUNNABLE);
              return stage.complete(true);
            });
    return stage;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void afterAGetCloseFinishesTheRestAndReportsTheirFailures(int ranks) {
    var saved = new AtomicInteger();
    var _ =
        Heddle.builder()
            .runOnRanks(
                ranks,
                rank -> {
                  var got = new CountDownLatch(1);
                  var later = whenCallerWaits(got);
                  Graph graph = rank.graph();
                  var count = computed(graph, () -> {});
                  for (int i = 0; i < 8; i++) {
                    graph.task("save", i).after(later).run(saved::incrementAndGet);
                  }
                  graph.task("late").after(later).run(CloseTest::fail);
                  assertThat(graph.get(count)).isEqualTo(1);
                  got.countDown();
                  assertThatThrownBy(graph::close)
                      .isInstanceOf(TaskFailedException.class)
                      .hasMessageContaining("late");
                  return true;
                });
    assertThat(saved).hasValue(8);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aGetAndACloseThatOvertakeTheFutureDropNothing(int ranks) {
    var saved = new AtomicInteger();
    var _ =
        Heddle.builder()
            .runOnRanks(
                ranks,
                rank -> {
                  for (int i = 0; i < 200; i++) {
                    CompletableFuture<Void> finished;
                    try (Graph graph = rank.graph()) {
                      var count = graph.value(1);
                      graph.task("save").blocking().run(saved::incrementAndGet);
                      finished = graph.future();
                      assertThat(graph.get(count)).isEqualTo(1);
                    }
                    finished.join();
                  }
                  return true;
                });
    assertThat(saved).hasValue(200);
  }

  @Test
  void theDeadlineStillBoundsThatWait() {
    Graph graph = heddle.graph(Duration.ofSeconds(1));
    neverReady(graph);
    assertThat(graph.get(graph.value(3))).isEqualTo(3);
    assertThatThrownBy(graph::close).isInstanceOf(GraphTimeoutException.class);
  }

  @Test
  void cancelDropsTasksAndFailuresInSilence() {
    Graph graph = heddle.graph();
    graph.task("failing").run(CloseTest::fail);
    Task dropped = neverReady(graph);
    assertThat(graph.get(computed(graph, () -> {}))).isEqualTo(1);
    graph.cancel();
    graph.close();
    assertThat(dropped.cancelled()).isTrue();
  }

  @Test
  void aCaughtFailureExcusesNoLaterTask() {
    Graph graph = heddle.graph();
    graph.task("optional").run(CloseTest::fail);
    assertThatThrownBy(graph::await).isInstanceOf(TaskFailedException.class);
    neverReady(graph);
    assertThatThrownBy(graph::close)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("without waiting");
  }

  @Test
  void aFailedGetExcusesItsOwnFailureAlone() {
    try (Graph graph = heddle.graph()) {
      var failed = computed(graph, CloseTest::fail);
      assertThatThrownBy(() -> graph.get(failed)).isInstanceOf(TaskFailedException.class);
      assertThat(graph.get(graph.value(3))).isEqualTo(3);
    }
    Graph unfinished = heddle.graph();
    neverReady(unfinished);
    var failed = computed(unfinished, CloseTest::fail);
    assertThatThrownBy(() -> unfinished.get(failed)).isInstanceOf(TaskFailedException.class);
    assertThatThrownBy(unfinished::close).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void theDependantsOfAFailureThatAGetHasThrownAreNoLoss() {
    var ran = new AtomicInteger();
    for (int round = 0; round < 200; round++) {
      try (Graph graph = heddle.graph()) {
        var failed = computed(graph, CloseTest::fail);
        var later = graph.value(0);
        for (int i = 0; i < 20; i++) {
          graph
              .task("dependant", i)
              .run(Use.read(failed), Use.update(later), (_, _) -> ran.incrementAndGet());
        }
        assertThatThrownBy(() -> graph.get(failed)).isInstanceOf(TaskFailedException.class);
      }
    }
    assertThat(ran).hasValue(0);
  }

  @Test
  void oneUnseenFailureAmongManySeenIsReported() {
    Graph graph = heddle.graph();
    for (int i = 0; i < 40; i++) {
      var failed = computed(graph, CloseTest::fail);
      assertThatThrownBy(() -> graph.get(failed)).isInstanceOf(TaskFailedException.class);
    }
    graph.task("unseen").run(CloseTest::fail);
    assertThat(graph.get(graph.value(3))).isEqualTo(3);
    assertThatThrownBy(graph::close).hasMessageContaining("unseen").hasNoSuppressedExceptions();
  }

  @Test
  void aDeadlineThatNoWaitMetIsThrownByClose() {
    Graph graph = heddle.graph(Duration.ofSeconds(1));
    Task dropped = neverReady(graph);
    Threads.eventually("the deadline passes", dropped::cancelled);
    assertThatThrownBy(graph::close).isInstanceOf(GraphTimeoutException.class);
  }

  @Test
  void anEarlyEndCarriesTheFailureThatCameBefore() {
    try (Graph graph = heddle.graph(Duration.ofSeconds(1))) {
      graph.task("failing").run(CloseTest::fail);
      neverReady(graph);
      assertThatThrownBy(graph::await)
          .isInstanceOfSatisfying(
              GraphTimeoutException.class,
              e ->
                  assertThat(e.getSuppressed())
                      .singleElement()
                      .isInstanceOf(TaskFailedException.class));
    }
  }

  @Test
  void theRuntimesCloseReportsWhatItDropsAndClosesAllTheSame() {
    neverReady(heddle.graph());
    Graph failing = heddle.graph();
    var ran = new CompletableFuture<Boolean>();
    failing
        .task("check")
        .then(
            () -> {
              ran.complete(true);
              fail();
            })
        .run(() -> {});
    ran.join();
    Threads.eventually("the failure is recorded", () -> heddle.statistics().tasks() == 1);
    heddle.graph().await();
    assertThatThrownBy(heddle::close)
        .satisfies(
            thrown ->
                assertThat(List.of(thrown.getClass(), thrown.getSuppressed()[0].getClass()))
                    .containsExactlyInAnyOrder(
                        IllegalStateException.class, TaskFailedException.class));
    assertThatThrownBy(heddle::graph).hasMessageContaining("closed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"worker", "donor", "blocking", "nested", "queue"})
  void aBodyMayExitThoughAHookCloses(String where) throws Exception {
    ChildJvm child = ChildJvm.run(Duration.ofSeconds(50), List.of(), Exits.class, where);
    assertThat(child.status()).as(child.output()).isEqualTo(7);
  }

  static final class Exits {
    public static void main(String[] arguments) throws Exception {
      String where = arguments[0];
      Task.Body exit = () -> System.exit(7);
      if (where.equals("queue")) {
        WorkQueue queue = WorkQueue.start();
        Runtime.getRuntime().addShutdownHook(new Thread(queue::close));
        queue.execute(() -> System.exit(7));
        TimeUnit.HOURS.sleep(1);
      }
      Heddle heddle = Heddle.builder().threads(1).donate(where.equals("donor")).start();
      Runtime.getRuntime().addShutdownHook(new Thread(heddle::close));
      heddle.run(
          graph -> {
            Task task = graph.task("fatal");
            switch (where) {
              case "blocking" -> task.blocking().run(exit);
              case "nested" ->
                  task.blocking().run(() -> heddle.run(g -> g.task("inner").run(exit)));
              default -> task.run(exit);
            }
          });
    }
  }
}
