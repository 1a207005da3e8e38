package dev.heddle.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Pool;
import dev.heddle.testkit.Seeds;
import java.time.Duration;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DonationTest {
  @Test
  void theDonorIsOneOfTheWorkersWhileItWaits() throws Exception {
    try (WorkQueue queue = QueueKind.THREE_WORKERS_ONE_DONATED.start()) {
      Thread donor = Thread.currentThread();
      // A stand-in takes worker 0 if this thread is descheduled between submitting and waiting.
      Set<Thread> threads = ConcurrentHashMap.newKeySet();
      for (int round = 0; round < 100 && !threads.contains(donor); round++) {
        threads.clear();
        CountDownLatch together = new CountDownLatch(3);
        Callable<Boolean> meet =
            () -> threads.add(Thread.currentThread()) && Threads.meet(together);
        var tasks = IntStream.range(0, 3).mapToObj(_ -> queue.submit(meet)).toList();
        assertThat(AsyncValue.allOf(tasks).await()).containsOnly(true);
      }
      assertThat(threads).hasSize(3).contains(donor);
    }
  }

  @Test
  void theDonorRunsNothingInATimedWait() throws Exception {
    try (WorkQueue queue = QueueKind.ONE_DONATED_WORKER.start()) {
      for (int i = 0; i < 100; i++) {
        assertThat(queue.submit(Thread::currentThread).await(Duration.ofMinutes(1)))
            .isNotSameAs(Thread.currentThread());
        queue.submit(() -> 1).await();
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ONE_DONATED_WORKER", "THREE_WORKERS_ONE_DONATED"})
  void everyWorkerRunsWhileTheDonorIsAway(QueueKind kind) {
    try (WorkQueue queue = kind.start()) {
      CountDownLatch together = new CountDownLatch(queue.workers());
      for (int i = 0; i < queue.workers(); i++) {
        queue.submit(() -> Threads.meet(together));
      }
      Threads.block(together);
      assertThat(together.getCount()).isZero();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ONE_DONATED_WORKER", "THREE_WORKERS_ONE_DONATED"})
  void tasksRunEvenIfTheDonorKeepsSubmittingAndNeverWaits(QueueKind kind) {
    try (WorkQueue queue = kind.start()) {
      AsyncValue<Integer> any = queue.submit(() -> 1);
      Threads.eventually("a task for any worker runs", () -> keepBusy(queue, any));
      AsyncValue<Integer> tied = queue.submitOn(0, () -> 2);
      Threads.eventually("a task for worker 0 runs", () -> keepBusy(queue, tied));
      assertThat(any.resultNow() + tied.resultNow()).isEqualTo(3);
    }
  }

  @Test
  void anIdlePoolCallsNoStandInAndStillServesWorkerZero() throws Exception {
    try (WorkQueue queue = WorkQueue.builder().name("dormant").threads(1).donate(true).start()) {
      Thread watcher = Threads.named("dormant-watcher").getFirst();
      // Between its ticks it waits with a time limit.
      Threads.eventually("the watcher rests", () -> watcher.getState() == Thread.State.WAITING);
      assertThat(Threads.named("dormant-worker")).isEmpty();

      Thread.ofVirtual().start(() -> queue.execute(() -> {})).join();
      Threads.eventually("a stand-in comes", () -> !Threads.named("dormant-worker").isEmpty());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ONE_DONATED_WORKER", "THREE_WORKERS_ONE_DONATED"})
  void noTaskIsLostWhileWorkerZeroFallsDormant(QueueKind kind) throws Exception {
    SplittableRandom random = Seeds.random("dormant worker of " + kind);
    try (WorkQueue queue = kind.start()) {
      for (int round = 0; round < 120; round++) {
        queue.submit(() -> 0).await();
        // The watcher's verdict comes after one or two ticks of 2 ms.
        LockSupport.parkNanos(random.nextLong(1_500_000, 4_500_000));
        Callable<AsyncValue<Integer>> submit =
            random.nextBoolean() ? () -> queue.submit(() -> 1) : () -> queue.submitOn(0, () -> 1);
        FutureTask<AsyncValue<Integer>> submitted = new FutureTask<>(submit);
        if (random.nextBoolean()) {
          submitted.run();
        } else {
          Thread.ofVirtual().start(submitted);
        }
        AsyncValue<Integer> task = submitted.get();
        switch (random.nextInt(3)) {
          case 0 -> task.await();
          case 1 -> task.await(Duration.ofMinutes(1));
          default -> Threads.eventually("the task runs", task::isDone);
        }
        assertThat(task.resultNow()).isEqualTo(1);
      }
    }
  }

  @Test
  void aDonorThatOnlyHelpsTakesTheJobsItWantsAndNeverWaits() throws Exception {
    Thread donor = Thread.currentThread();
    boolean helped = false;
    // A stand-in takes worker 0 if this thread is descheduled between submitting and helping.
    for (int round = 0; round < 100 && !helped; round++) {
      try (WorkQueue queue = QueueKind.ONE_DONATED_WORKER.start()) {
        Pool pool = Pool.of(queue);
        pool.helpWith(_ -> true, () -> false);
        CompletableFuture<Thread> ranWanted = new CompletableFuture<>();
        CompletableFuture<Thread> ranOther = new CompletableFuture<>();
        Job wanted = _ -> ranWanted.complete(Thread.currentThread());
        pool.submit(wanted, Pool.NORMAL);
        pool.submit(_ -> ranOther.complete(Thread.currentThread()), Pool.NORMAL);
        pool.helpWith(wanted::equals, () -> false);
        assertThat(ranOther.get()).isNotSameAs(donor);
        helped = ranWanted.get() == donor;
      }
    }
    assertThat(helped).isTrue();
  }

  private static boolean keepBusy(WorkQueue queue, AsyncValue<?> until) {
    queue.execute(() -> {});
    return until.isDone();
  }

  @Test
  void aStandInStepsAsideWhileTheDonorSubmits() throws Exception {
    CountDownLatch release = new CountDownLatch(1);
    try (WorkQueue queue = WorkQueue.builder().threads(2).donate(true).start()) {
      queue.executeOn(1, () -> Threads.block(release));
      Threads.eventually("a stand-in runs a task", queue.submitOn(0, () -> 1)::isDone);
      Threads.eventually("a task is left for a busy worker", () -> staysQueued(queue));
      release.countDown();
    }
  }

  private static boolean staysQueued(WorkQueue queue) {
    AsyncValue<Integer> task = queue.submit(() -> 1);
    long start = System.nanoTime();
    while (!task.isDone() && System.nanoTime() - start < 10_000_000) {
      Pool.of(queue).donorActive();
    }
    return !task.isDone();
  }

  @Test
  void thePoolOutlivesItsDonor() throws Exception {
    try (WorkQueue queue = Threads.onAnotherThread(QueueKind.ONE_DONATED_WORKER::start).get()) {
      assertThat(queue.submit(() -> 1).await()).isEqualTo(1);
    }
  }

  @Test
  void aVirtualThreadDoesNotDonate() throws Exception {
    FutureTask<Boolean> ranOnVirtualThread =
        new FutureTask<>(
            () -> {
              try (WorkQueue queue = QueueKind.ONE_DONATED_WORKER.start()) {
                return queue.submit(Thread::currentThread).await().isVirtual();
              }
            });
    Thread.startVirtualThread(ranOnVirtualThread);
    assertThat(ranOnVirtualThread.get()).isFalse();
  }
}
