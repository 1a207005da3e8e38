package dev.heddle.queue.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.queue.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulingOrderTest {
  /** Workers on the given nodes, which lie on a line. Nothing is bound. */
  private record Line(List<Integer> nodes) implements Placement {
    @Override
    public int workers() {
      return nodes.size();
    }

    @Override
    public int node(int worker) {
      return nodes.get(worker);
    }

    @Override
    public int distance(int fromNode, int toNode) {
      return 10 + Math.abs(fromNode - toNode);
    }

    @Override
    public void bind(int worker) {}

    @Override
    public void unbind() {}
  }

  private final List<Object> order = new CopyOnWriteArrayList<>();
  private final CountDownLatch release = new CountDownLatch(1);
  private Pool pool;

  private void start(Integer... nodes) {
    PoolOptions options = new PoolOptions("order", false, 0, 8, 8, (_, e) -> order.add(e));
    pool = Pool.start(options, new Line(List.of(nodes)));
  }

  private void finish() throws InterruptedException {
    release.countDown();
    pool.shutdown();
    pool.awaitStopped(Waiting.FOREVER);
  }

  private Job note(Object what) {
    return _ -> order.add(what);
  }

  @Test
  void aHandedJobRunsOnItsWorkerAndASecondOneIsNotLost() throws Exception {
    start(0, 0);
    CountDownLatch handed = new CountDownLatch(1);
    CountDownLatch ran = new CountDownLatch(1);
    occupy(1, handed, _ -> {});
    occupy(
        0,
        release,
        worker -> {
          worker.handTo(1, taker -> order.add("handed to " + taker.id()));
          worker.handTo(1, _ -> ran.countDown());
        });
    handed.countDown();
    ran.await();
    finish();
    assertThat(order).containsExactly("handed to 1");
  }

  @Test
  void aJobHandedToABusyWorkerIsStolen() throws Exception {
    start(0, 0);
    CountDownLatch ran = new CountDownLatch(1);
    occupy(1, release, _ -> {});
    pool.submitToWorker(worker -> worker.handTo(1, _ -> ran.countDown()), 0);
    assertThat(ran.await(60, TimeUnit.SECONDS)).isTrue();
    finish();
  }

  /** Runs a job on a worker, which then stays busy until the latch opens. */
  private void occupy(int worker, CountDownLatch until, Job job) throws InterruptedException {
    CountDownLatch done = new CountDownLatch(1);
    pool.submitToWorker(
        self -> {
          job.run(self);
          done.countDown();
          Threads.block(until);
        },
        worker);
    done.await();
  }

  private void awaitNotes(int count) {
    Threads.eventually(count + " jobs have run", () -> order.size() >= count);
  }

  @Test
  void aThiefTakesTheMostUrgentBandFirstWhereverItIs() throws Exception {
    start(0, 0);
    CountDownLatch thiefFree = new CountDownLatch(1);
    occupy(1, thiefFree, _ -> {});
    occupy(0, release, self -> List.of(3, 2, 0).forEach(band -> self.push(note(band), band)));
    pool.submit(note(1), 1);
    thiefFree.countDown();
    awaitNotes(4);
    finish();
    assertThat(order).containsExactly(0, 1, 2, 3);
  }

  @Test
  void aThiefStealsFromTheNearestNodeFirst() throws Exception {
    start(0, 4, 5, 5, 8);
    CountDownLatch thiefFree = new CountDownLatch(1);
    CountDownLatch allBusy = new CountDownLatch(4);
    occupy(3, thiefFree, _ -> {});
    CountDownLatch pushed = new CountDownLatch(4);
    for (int worker : new int[] {0, 1, 2, 4}) {
      pool.submitToWorker(
          self -> {
            allBusy.countDown();
            Threads.block(allBusy);
            self.push(note(self.node()), Pool.NORMAL);
            pushed.countDown();
            Threads.block(release);
          },
          worker);
    }
    pushed.await();
    thiefFree.countDown();
    awaitNotes(4);
    finish();
    assertThat(order).containsExactly(5, 4, 8, 0);
  }

  @Test
  void aNodeIsAPreferenceAndNotAFence() throws Exception {
    start(0, 1);
    CountDownLatch firstFree = new CountDownLatch(1);
    occupy(0, firstFree, _ -> {});
    occupy(1, release, _ -> {});
    pool.submitToNode(note("other node"), Pool.NORMAL, 1);
    pool.submitToNode(note("unknown node"), Pool.NORMAL, 7);
    pool.submitToNode(note("own node"), Pool.NORMAL, 0);
    firstFree.countDown();
    awaitNotes(3);
    finish();
    assertThat(order).hasSize(3).endsWith("other node");
    assertThat(pool.nodes()).containsExactly(0, 1);
  }

  @Test
  void precedingWorkIsAMoreUrgentBandOrWorkForThisWorker() throws Exception {
    start(0);
    occupy(
        0,
        release,
        self -> {
          pool.submit(_ -> {}, 2);
          order.add(List.of(self.hasPrecedingWork(2), self.hasPrecedingWork(3)));
          self.push(_ -> {}, 1);
          order.add(List.of(self.hasPrecedingWork(1), self.hasPrecedingWork(2)));
          self.pop(1);
          order.add(self.hasPrecedingWork(2));
          pool.submitToWorker(_ -> {}, 0);
          order.add(self.hasPrecedingWork(0));
        });
    finish();
    assertThat(order).containsExactly(List.of(false, true), List.of(false, true), false, true);
  }

  @Test
  void anUrgentBandIsStillSeenAfterItHasLongBeenEmpty() throws Exception {
    start(0);
    for (int round = 0; round < 3; round++) {
      CountDownLatch free = new CountDownLatch(1);
      occupy(0, free, _ -> {});
      for (int i = 0; i < 1000; i++) {
        pool.submit(i % 999 == 0 ? note("normal") : _ -> {}, Pool.NORMAL);
      }
      pool.submit(note("urgent"), 0);
      free.countDown();
      awaitNotes(3);
      assertThat(order).containsExactly("urgent", "normal", "normal");
      order.clear();
    }
    finish();
  }

  @Test
  void overflowedJobsKeepTheirTurnWhileNewOnesKeepComing() throws Exception {
    start(0);
    int first = 20_000;
    List<Integer> ran = new ArrayList<>();
    occupy(0, release, _ -> {});
    for (int i = 0; i < first; i++) {
      int index = i;
      pool.submit(
          _ -> {
            ran.add(index);
            pool.submit(_ -> ran.add(first + index), Pool.NORMAL);
          },
          Pool.NORMAL);
    }
    finish();
    assertThat(ran).isEqualTo(IntStream.range(0, 2 * first).boxed().toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"local", "affinity", "own", "node", "shared"})
  void aTierThatNeverEmptiesStarvesNoOther(String tier) throws Exception {
    start(0, 1);
    occupy(1, release, _ -> {});
    Job endless =
        new Job() {
          @Override
          public void run(Worker self) {
            if (order.size() < 5 && release.getCount() > 0) {
              add(tier, self, this);
            }
          }
        };
    pool.submitToWorker(
        self -> {
          List<String> tiers = List.of("local", "affinity", "own", "node", "shared");
          tiers.forEach(other -> add(other, self, note(other)));
          add(tier, self, endless);
        },
        0);
    awaitNotes(5);
    finish();
    assertThat(order).containsExactlyInAnyOrder("local", "affinity", "own", "node", "shared");
  }

  private void add(String tier, Worker self, Job job) {
    switch (tier) {
      case "local" -> self.pushLocal(job);
      case "affinity" -> pool.submitToWorker(job, self.id());
      case "own" -> self.push(job, Pool.NORMAL);
      case "node" -> pool.submitToNode(job, Pool.NORMAL, self.node());
      default -> pool.submit(job, Pool.NORMAL);
    }
  }
}
