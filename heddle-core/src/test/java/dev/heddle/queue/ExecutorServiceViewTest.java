package dev.heddle.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExecutorServiceViewTest {
  private static ExecutorService executor(int threads) {
    return WorkQueue.builder().threads(threads).start().asExecutorService();
  }

  private static boolean blockUntilInterrupted(CountDownLatch started) {
    started.countDown();
    Threads.eventually("an interrupt", Thread.currentThread()::isInterrupted);
    return true;
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "SINGLE_THREAD")
  void submitsAndInvokes(QueueKind kind) throws Exception {
    Callable<Integer> failing =
        () -> {
          throw new IOException("lost");
        };
    try (ExecutorService executor = kind.start().asExecutorService()) {
      assertThat(executor.submit(() -> {}, "done").get()).isEqualTo("done");
      assertThatThrownBy(executor.submit(failing)::get)
          .isInstanceOf(ExecutionException.class)
          .hasCauseInstanceOf(IOException.class);
      assertThat(executor.invokeAll(List.of(() -> 1, failing)))
          .extracting(Future::state)
          .containsExactly(Future.State.SUCCESS, Future.State.FAILED);
      assertThat(executor.invokeAny(List.of(failing, () -> 2))).isEqualTo(2);
      assertThat(CompletableFuture.supplyAsync(() -> 3, executor).join()).isEqualTo(3);
      assertThat(executor.submit(() -> executor.submit(() -> 4).get()).get()).isEqualTo(4);
      assertThatThrownBy(() -> executor.execute(null)).isInstanceOf(NullPointerException.class);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tasksThatBlockOnEachOtherFinishAsInAFixedThreadPool(boolean donate) throws Exception {
    CountDownLatch slowStarted = new CountDownLatch(1);
    CountDownLatch slowMayEnd = new CountDownLatch(1);
    CountDownLatch waiterDone = new CountDownLatch(1);
    try (ExecutorService executor =
        WorkQueue.builder().threads(2).donate(donate).start().asExecutorService()) {
      Future<?> slow =
          executor.submit(
              () -> {
                slowStarted.countDown();
                Threads.block(slowMayEnd);
              });
      slowStarted.await();
      Future<Boolean> waiter =
          executor.submit(() -> slow.get() == null && Threads.meet(waiterDone));
      Future<Boolean> blocker = executor.submit(() -> waiterDone.await(30, TimeUnit.SECONDS));
      assertThatThrownBy(() -> waiter.get(20, TimeUnit.MILLISECONDS))
          .isInstanceOf(TimeoutException.class);
      slowMayEnd.countDown();
      assertThat(blocker.get()).isTrue();
    }
  }

  @Test
  void shutdownFinishesAcceptedTasksAndRefusesAllOthers() throws Exception {
    CountDownLatch open = new CountDownLatch(1);
    ExecutorService executor = executor(1);
    Future<?> parent =
        executor.submit(
            () -> {
              Threads.block(open);
              executor.execute(() -> {});
            });
    Future<Integer> queued = executor.submit(() -> 1);
    executor.shutdown();
    assertThat(executor.isShutdown()).isTrue();
    assertThat(executor.awaitTermination(1, TimeUnit.MILLISECONDS)).isFalse();
    assertThat(executor.isTerminated()).isFalse();
    assertThatThrownBy(() -> executor.execute(() -> {}))
        .isInstanceOf(RejectedExecutionException.class);
    open.countDown();
    assertThat(executor.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
    assertThat(executor.isTerminated()).isTrue();
    assertThat(queued.resultNow()).isEqualTo(1);
    assertThat(parent.exceptionNow()).isInstanceOf(RejectedExecutionException.class);
  }

  @Test
  void shutdownNowInterruptsRunningTasksAndReturnsTheOthers() throws Exception {
    CountDownLatch started = new CountDownLatch(1);
    AtomicInteger ran = new AtomicInteger();
    Runnable unstarted = ran::incrementAndGet;
    ExecutorService executor = executor(1);
    Future<Boolean> running = executor.submit(() -> blockUntilInterrupted(started));
    executor.execute(unstarted);
    started.await();
    assertThat(executor.shutdownNow()).containsExactly(unstarted);
    assertThat(executor.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
    assertThat(running.resultNow()).isTrue();
    assertThat(ran).hasValue(0);
  }

  @Test
  void cancellingInterruptsOnlyThatTask() throws Exception {
    CountDownLatch started = new CountDownLatch(1);
    try (ExecutorService executor = executor(1)) {
      Future<Boolean> running = executor.submit(() -> blockUntilInterrupted(started));
      Future<Boolean> next = executor.submit(Thread::interrupted);
      started.await();
      assertThatThrownBy(() -> running.get(1, TimeUnit.MILLISECONDS))
          .isInstanceOf(TimeoutException.class);
      assertThat(running.cancel(true)).isTrue();
      assertThatThrownBy(running::get).isInstanceOf(CancellationException.class);
      assertThat(next.get()).isFalse();
    }
  }

  @Test
  void aTimedInvokeAllCancelsWhatIsLate() throws Exception {
    try (ExecutorService executor = executor(1)) {
      Callable<Boolean> endless = () -> blockUntilInterrupted(new CountDownLatch(1));
      assertThat(executor.invokeAll(List.of(endless, endless), 5, TimeUnit.MILLISECONDS))
          .allMatch(Future::isCancelled);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 512})
  void anAwaitedTaskSharesItsWaitersThreadOnlyWhenThereIsNoSpare(int spares) throws Exception {
    try (ExecutorService executor =
        WorkQueue.builder().threads(1).maxSpareThreads(spares).start().asExecutorService()) {
      Future<Boolean> shared =
          executor.submit(
              () -> executor.submit(Thread::currentThread).get().equals(Thread.currentThread()));
      assertThat(shared.get()).isEqualTo(spares == 0);
    }
  }

  @Test
  void tasksMayWaitInsideEachOtherBeyondTheSpareThreads() throws Exception {
    try (ExecutorService executor =
        WorkQueue.builder().threads(2).maxSpareThreads(8).start().asExecutorService()) {
      assertThat(executor.submit(() -> fibonacci(executor, 14)).get()).isEqualTo(377);
    }
  }

  private static int fibonacci(ExecutorService executor, int n) throws Exception {
    if (n < 2) {
      return n;
    }
    Future<Integer> first = executor.submit(() -> fibonacci(executor, n - 1));
    return executor.submit(() -> fibonacci(executor, n - 2)).get() + first.get();
  }

  @Test
  void cancellingAWaiterLeavesTheTaskThatItWaitsFor() throws Exception {
    CountDownLatch started = new CountDownLatch(1);
    CountDownLatch waiterLeft = new CountDownLatch(1);
    AsyncValue<Future<Boolean>> child = AsyncValue.pending();
    try (ExecutorService executor = executor(1)) {
      Future<Boolean> waiter =
          executor.submit(
              () -> {
                child.complete(
                    executor.submit(
                        () -> {
                          started.countDown();
                          return waiterLeft.await(30, TimeUnit.SECONDS);
                        }));
                try {
                  return child.resultNow().get();
                } finally {
                  waiterLeft.countDown();
                }
              });
      started.await();
      waiter.cancel(true);
      assertThat(child.resultNow().get()).isTrue();
    }
  }

  @Test
  void anAwaitedTaskMayWaitForTheQueueOnItsWaitersOnlyWorker() throws Exception {
    try (WorkQueue queue = WorkQueue.builder().threads(1).start()) {
      ExecutorService executor = queue.asExecutorService();
      Callable<Integer> inner = () -> queue.submit(() -> 7).await();
      Callable<Integer> middle = () -> executor.submit(inner).get();
      assertThat(executor.submit(() -> executor.submit(middle).get()).get()).isEqualTo(7);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shutdown", "nothing"})
  void acceptedTasksFinishThoughMainReturns(String ending) throws Exception {
    ChildJvm child = ChildJvm.run(Duration.ofSeconds(60), List.of(), ReturnsFromMain.class, ending);
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(child.output().lines().filter("saved"::equals)).hasSize(4);
  }

  static final class ReturnsFromMain {
    public static void main(String[] arguments) {
      Thread main = Thread.currentThread();
      ExecutorService executor =
          WorkQueue.builder().threads(2).donate(true).start().asExecutorService();
      for (int i = 0; i < 4; i++) {
        var _ =
            executor.submit(
                () -> {
                  main.join();
                  LockSupport.parkNanos(100_000_000);
                  IO.println("saved");
                  return true;
                });
      }
      if (arguments[0].equals("shutdown")) {
        executor.shutdown();
      }
    }
  }

  @Test
  void shutdownNowInterruptsATaskThatIsRunningTheOneItWaitsFor() throws Exception {
    CountDownLatch started = new CountDownLatch(1);
    try (ExecutorService executor = executor(1)) {
      Callable<Boolean> outer =
          () -> {
            try {
              executor.submit(() -> blockUntilInterrupted(started)).get();
              return Thread.interrupted();
            } catch (InterruptedException _) {
              return true;
            }
          };
      Future<Boolean> interrupted = executor.submit(outer);
      started.await();
      executor.shutdownNow();
      assertThat(interrupted.get()).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void getGivesTheWorkerBackToTheAwaitedTaskThatLentIt(boolean timed) throws Exception {
    ExecutorService executor = executor(1);
    AsyncValue<Integer> gate = AsyncValue.pending();
    CountDownLatch started = new CountDownLatch(1);
    Future<Integer> lender = executor.submit(() -> gate.await());
    Future<Integer> borrower =
        executor.submit(
            () -> {
              started.countDown();
              return timed ? lender.get(1, TimeUnit.HOURS) : lender.get();
            });
    started.await();
    gate.complete(7);
    assertThat(borrower.get(10, TimeUnit.SECONDS)).isEqualTo(7);
    executor.close();
  }
}
