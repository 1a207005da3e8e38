package dev.heddle.queue;

import dev.heddle.queue.internal.Waiting;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** What both kinds of queue share: the outer shell of waiting, and argument checks. */
abstract sealed class AbstractWorkQueue implements WorkQueue
    permits PooledQueue, SingleThreadQueue {
  /** Waits until the value is done, and tells whether that was before the deadline. */
  abstract boolean waitFor(AsyncValue<?> value, long deadlineNanos) throws InterruptedException;

  @Override
  public final <T extends @Nullable Object> T await(AsyncValue<T> value)
      throws InterruptedException {
    if (value.home == this) {
      return value.await();
    }
    if (!value.isDone()) {
      waitFor(value, Waiting.FOREVER);
    }
    return value.resultNow();
  }

  @Override
  public final <T extends @Nullable Object> T await(AsyncValue<T> value, Duration timeout)
      throws InterruptedException, TimeoutException {
    return value.resultIf(value.isDone() || waitFor(value, deadlineAfter(timeout)), timeout);
  }

  @Override
  public final boolean isCurrentWorker(int worker) {
    return worker >= 0 && currentWorker().orElse(-1) == worker;
  }

  static long deadlineAfter(Duration timeout) {
    return Waiting.deadlineAfter(TimeUnit.NANOSECONDS.convert(timeout));
  }

  final void checkWorker(int worker) {
    if (worker < 0 || worker >= workers()) {
      throw new IllegalArgumentException(
          "There is no worker " + worker + ": ids run from 0 to " + (workers() - 1));
    }
  }

  static IllegalStateException closedFromInside() {
    return new IllegalStateException(
        "A task cannot close its own work queue, since closing waits for that task");
  }
}
