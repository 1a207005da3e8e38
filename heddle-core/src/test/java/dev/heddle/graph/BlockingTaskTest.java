package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class BlockingTaskTest {
  private static final int THREADS = 256;

  private final Semaphore started = new Semaphore(0);
  private final Semaphore gate = new Semaphore(0);

  private void hold() throws InterruptedException {
    started.release();
    gate.acquire();
  }

  private void takeEveryThread(Graph graph, int tasks) throws InterruptedException {
    for (int i = 0; i < tasks; i++) {
      graph.task("hold", i).blocking().run(this::hold);
    }
    started.acquire(THREADS);
  }

  @Test
  void aGraphThatHoldsEveryThreadStarvesNoOther() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph greedy = heddle.graph()) {
      takeEveryThread(greedy, 2 * THREADS);
      var ran = new AtomicInteger();
      heddle.run(
          other -> {
            for (int i = 0; i < 10; i++) {
              other.task("small", i).blocking().run(ran::incrementAndGet);
            }
          });
      assertThat(ran).hasValue(10);
      assertThat(started.availablePermits()).isZero();
      gate.release(2 * THREADS);
      greedy.await();
    }
  }

  @Test
  void graphsTakeTurnsOnTheThreadsThatComeFree() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph early = heddle.graph();
        Graph late = heddle.graph()) {
      takeEveryThread(early, 4 * THREADS);
      List<Integer> lateStarts = new CopyOnWriteArrayList<>();
      for (int i = 0; i < 10; i++) {
        late.task("late", i)
            .blocking()
            .run(
                () -> {
                  lateStarts.add(0);
                  hold();
                });
      }
      started.acquire();
      // The first thread that comes free only brings the count back to the limit.
      gate.release();
      for (int i = 0; i < 20; i++) {
        gate.release();
        started.acquire();
      }
      assertThat(lateStarts).hasSize(10);
      gate.release(5 * THREADS);
      early.await();
      late.await();
    }
  }

  @Test
  void aLargeCopyNeverQueuesBehindBlockingTasks() throws Exception {
    Layout layout = Layout.longs(1 << 18);
    try (Heddle heddle = Heddle.builder().threads(2).start();
        Graph graph = heddle.graph()) {
      takeEveryThread(graph, 2 * THREADS);
      var from = graph.parcel("from", layout);
      var to = graph.parcel("to", layout);
      graph.task("fill").run(Use.write(from), out -> Fixture.store(out, 7));
      graph.copy(from, to, CopyPlan.of(layout, layout));
      assertThat(Fixture.load(graph.get(to))).isEqualTo(7);
      gate.release(2 * THREADS);
    }
  }

  @Test
  void nestedGraphsHaveThreadsOfTheirOwn() {
    var allInside = new CountDownLatch(THREADS);
    var done = new AtomicInteger();
    try (Heddle heddle = Heddle.builder().threads(2).start()) {
      Task.Body innermost =
          () -> heddle.run(g -> g.task("leaf").blocking().run(done::incrementAndGet));
      Task.Body job =
          () -> {
            allInside.countDown();
            allInside.await();
            heddle.run(g -> g.task("middle").blocking().run(innermost));
          };
      heddle.run(
          graph -> {
            for (int i = 0; i < 2 * THREADS; i++) {
              graph.task("job", i).blocking().run(job);
            }
          });
    }
    assertThat(done).hasValue(2 * THREADS);
  }

  @Test
  void aFullWindowOfBlockingTasksGrows() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(2).window(16).start();
        Graph graph = heddle.graph()) {
      var results = new ArrayBlockingQueue<Integer>(1);
      for (int i = 0; i < 24; i++) {
        graph.task("make", i).blocking().run(() -> results.put(1));
      }
      int sum = 0;
      for (int i = 0; i < 24; i++) {
        sum += results.take();
      }
      graph.await();
      assertThat(sum).isEqualTo(24);
    }
  }
}
