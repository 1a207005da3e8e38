package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class CancellationTest {
  /** The long tasks end only after every request has timed out, so no deadline waited for them. */
  @Test
  void deadlinesFireWhileEveryWorkerIsBusyAndHarmNoOtherGraph() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph big = heddle.graph();
        var requests = Executors.newVirtualThreadPerTaskExecutor()) {
      var release = new CountDownLatch(1);
      var results = big.dataSpace("results", Integer.class, _ -> ONE_LONG);
      for (int i = 0; i < 6; i++) {
        big.task("long", i).run(write(results.at(i)), out -> hold(release, out));
      }
      occupied.acquire(2);
      Runnable request =
          () -> {
            try (Graph small = heddle.graph(Duration.ofMillis(50))) {
              small.task("small").run(write(small.parcel("out", ONE_LONG)), out -> store(out, -1));
              small.await();
            }
          };
      List<Future<?>> all = new ArrayList<>();
      for (int i = 0; i < 100; i++) {
        all.add(requests.submit(request));
      }
      assertThatThrownBy(request::run).isInstanceOf(GraphTimeoutException.class);
      for (Future<?> one : all) {
        assertThatThrownBy(one::get).hasCauseInstanceOf(GraphTimeoutException.class);
      }
      release.countDown();
      for (int i = 0; i < 6; i++) {
        assertThat(load(big.get(results.at(i)))).isEqualTo(9);
      }
      big.await();
    }
  }

  private final Semaphore occupied = new Semaphore(0);

  private void hold(CountDownLatch release, MemorySegment out) throws InterruptedException {
    occupied.release();
    release.await();
    store(out, 9);
  }

  @Test
  void aDeadlineEndsAGraphThatNobodyWaitsFor() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph graph = heddle.graph(Duration.ofMillis(20))) {
      Task probe;
      try {
        probe = graph.task("probe");
      } catch (GraphTimeoutException alreadyOver) {
        assertThat(alreadyOver).hasMessageContaining("PT0.02S");
        return;
      }
      while (!probe.cancelled()) {
        Thread.sleep(1);
      }
      assertThatThrownBy(graph::await).isInstanceOf(GraphTimeoutException.class);
    }
  }

  @Test
  void closingWaitsForRunningBodiesAndStartsNoOthers() throws Exception {
    try (var f = new Fixture()) {
      var shared = f.heddle.parcel("shared", ONE_LONG);
      var started = new CountDownLatch(1);
      var log = new ConcurrentLinkedQueue<String>();
      Task first = f.graph.task("first");
      first.run(
          write(shared),
          out -> {
            started.countDown();
            while (!first.cancelled()) {
              Thread.onSpinWait();
            }
            Thread.sleep(50);
            store(out, 1);
            log.add("first");
          });
      f.graph.task("second").run(update(shared), _ -> log.add("second"));
      started.await();
      CompletableFuture.runAsync(f.graph::cancel).join();
      assertThatThrownBy(f.graph::await).isInstanceOf(GraphCancelledException.class);
      f.graph.close();
      assertThat(log).containsExactly("first");
      assertThatThrownBy(() -> f.heddle.run(next -> next.get(shared)))
          .hasCauseInstanceOf(GraphCancelledException.class);
    }
  }

  @Test
  void cancellingInterruptsBlockingBodies() throws Exception {
    try (var f = new Fixture()) {
      var started = new CountDownLatch(1);
      var interrupted = new AtomicBoolean();
      f.graph
          .task("sleeper")
          .blocking()
          .run(
              () -> {
                started.countDown();
                try {
                  new CountDownLatch(1).await();
                } catch (InterruptedException e) {
                  interrupted.set(true);
                }
              });
      started.await();
      f.graph.cancel();
      f.graph.close();
      assertThat(interrupted).isTrue();
    }
  }

  @Test
  void interruptingTheWaiterCancelsTheGraphAndKeepsTheInterrupt() {
    try (var f = new Fixture()) {
      f.graph.task("never").after(new CompletableFuture<>()).run(() -> {});
      Thread.currentThread().interrupt();
      assertThatThrownBy(f.graph::await).isInstanceOf(GraphCancelledException.class);
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  @Test
  void aFutureCompletesAndHandsTheGraphToAnyThread() throws Exception {
    try (var f = new Fixture()) {
      var input = new CompletableFuture<Long>();
      var x = f.longs("x").at(0);
      f.graph.task("load").after(input).run(write(x), out -> store(out, input.resultNow()));
      var result = f.graph.future().thenApply(_ -> load(f.graph.get(x)));
      assertThatThrownBy(() -> f.graph.task("late")).hasMessageContaining("future()");
      assertThat(result).isNotDone();
      input.complete(6L);
      assertThat(result.get()).isEqualTo(6);
    }
  }

  @Test
  void aFailedStageFailsItsTaskAndTheFuture() {
    try (var f = new Fixture()) {
      var cause = new IOException("no route");
      f.graph.task("fetch").after(CompletableFuture.failedStage(cause)).run(() -> {});
      assertThatThrownBy(f.graph.future()::get)
          .cause()
          .hasMessageContaining("fetch")
          .hasCause(cause);
    }
  }

  @Test
  void cancellingTheFutureCancelsTheGraphAndClosingEndsTheFuture() {
    try (var f = new Fixture()) {
      Task task = f.graph.task("never").after(new CompletableFuture<>()).run(() -> {});
      f.graph.future().cancel(true);
      assertThat(task.cancelled()).isTrue();

      Graph second = f.heddle.graph();
      second.task("never").after(new CompletableFuture<>()).run(() -> {});
      CompletableFuture<Void> future = second.future();
      assertThatThrownBy(second::close).isInstanceOf(IllegalStateException.class);
      assertThatThrownBy(future::get).hasCauseInstanceOf(GraphCancelledException.class);
    }
  }

  @Test
  void aLocalGraphsDeadlineEndsItOnItsRankAlone() {
    InProcess.onRanks(
        InProcess.options(),
        2,
        (heddle, _) -> {
          if (heddle.rank() == 1) {
            try (Graph local = heddle.localGraph(Duration.ofMillis(20))) {
              assertThatThrownBy(
                      () -> {
                        local.task("never").after(new CompletableFuture<>()).run(() -> {});
                        local.await();
                      })
                  .isInstanceOf(GraphTimeoutException.class);
            }
          }
        });
  }
}
