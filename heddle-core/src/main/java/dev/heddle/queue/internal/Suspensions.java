package dev.heddle.queue.internal;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Lets a job wait without holding up its worker.
 *
 * <p>Running other jobs on top of the waiting one could bury it under a job that waits for it. So
 * the waiting thread (1) passes its worker to a spare thread, (2) parks, and (3) when the wait is
 * over queues an affinity job which passes the same worker back. A job thus has one worker from
 * start to end, and no more threads run jobs than there are workers.
 */
final class Suspensions {
  /** About what passing a worker on and getting it back costs. */
  private static final long HANDOVER_NANOS = 50_000;

  private final Pool pool;
  private final long spinNanos;
  private final Semaphore spares;

  Suspensions(Pool pool) {
    this.pool = pool;
    this.spinNanos =
        pool.workers() == 1 ? 0 : Math.min(HANDOVER_NANOS, pool.options.busyWaitNanos());
    this.spares = new Semaphore(pool.options.maxSpareThreads());
  }

  boolean await(Worker worker, BooleanSupplier condition, long deadlineNanos)
      throws InterruptedException {
    if (Waiting.spin(() -> condition.getAsBoolean() || worker.hasOwnWork(), spinNanos)
        && condition.getAsBoolean()) {
      return true;
    }
    if (Waiting.hasPassed(deadlineNanos)) {
      return false;
    }
    if (!takeSpare()) {
      throw new RejectedExecutionException(
          "Work queue '%s' has no spare thread for a waiting task: %d already wait. Raise maxSpareThreads, or continue with AsyncValue.whenDone instead of waiting"
              .formatted(pool.options.name(), pool.options.maxSpareThreads()));
    }

    long nesting = worker.exchangeNesting(0);
    try {
      pool.crew.staff(worker);
      try {
        return Waiting.park(condition, deadlineNanos);
      } finally {
        reclaim(worker);
      }
    } finally {
      worker.exchangeNesting(nesting);
      giveBackSpare();
    }
  }

  /** Counts a task that needs a thread beside the workers', unless there are too many. */
  boolean takeSpare() {
    if (!spares.tryAcquire()) {
      return false;
    }
    pool.lifecycle.hold();
    return true;
  }

  void giveBackSpare() {
    pool.lifecycle.release();
    spares.release();
  }

  private void reclaim(Worker worker) {
    Thread self = Thread.currentThread();
    pool.addToWorker(
        worker,
        held -> {
          held.holder = self;
          LockSupport.unpark(self);
        });
    BooleanSupplier returned = () -> worker.holder == self;
    if (!Waiting.spin(returned)) {
      Waiting.parkUninterruptibly(returned);
    }
  }
}
