package dev.heddle.queue.internal;

import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * A task that runs on a spare thread in place of the task that waits for it, and so has none of
 * that one's thread-locals or interrupts. The waiter keeps its worker and blocks, so no other task
 * can take the worker and keep it. Only if the delegate itself waits for the pool's work is the
 * waiter told to lend it.
 */
public final class Delegate {
  private final Worker worker;
  private final CountDownLatch overOrWaiting = new CountDownLatch(1);

  private Delegate(Worker worker) {
    this.worker = worker;
  }

  /** Returns the worker that the caller acts as, or that is held while the caller stands in. */
  public static @Nullable Worker workerOfCaller(Pool pool) {
    return Thread.currentThread() instanceof PoolThread own && own.delegate != null
        ? (own.pool == pool ? own.delegate.worker : null)
        : pool.currentWorker();
  }

  /** Starts a task for one that holds up {@code worker}, or returns null if no thread is left. */
  public static @Nullable Delegate tryStart(Worker worker, Runnable task) {
    Pool pool = worker.pool();
    Delegate delegate = new Delegate(worker);
    if (!pool.suspensions.takeSpare()) {
      return null;
    }
    try {
      pool.crew.runOffWorkers(() -> delegate.run(task));
      return delegate;
    } catch (OutOfMemoryError noThread) {
      pool.suspensions.giveBackSpare();
      return null;
    }
  }

  private void run(Runnable task) {
    PoolThread self = (PoolThread) Thread.currentThread();
    self.delegate = this;
    try {
      task.run();
    } catch (Throwable failure) {
      self.pool.report(failure);
    } finally {
      self.delegate = null;
      self.pool.suspensions.giveBackSpare();
      release();
    }
  }

  /** Tells the waiter, if the calling thread is a delegate, that it is about to wait. */
  static void noteWait() {
    if (Thread.currentThread() instanceof PoolThread own && own.delegate != null) {
      own.delegate.release();
    }
  }

  /** Ends {@link #await}. */
  public void release() {
    overOrWaiting.countDown();
  }

  /** Blocks until the task has ended, or needs its waiter to lend the worker. */
  public void await() throws InterruptedException {
    overOrWaiting.await();
  }
}
