package dev.heddle.queue.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A pool's threads. Any of them can act as any worker; one that has given its worker away stays a
 * spare for a while, and then ends.
 */
final class Crew {
  private static final long KEEP_SPARE_NANOS = TimeUnit.SECONDS.toNanos(30);

  private final Pool pool;

  /** Platform threads, because a native call would pin a virtual thread's carrier. */
  private final ThreadPoolExecutor offWorkers;

  // Guarded by this.
  private final List<Thread> threads = new ArrayList<>();
  private final List<PoolThread> spares = new ArrayList<>();

  Crew(Pool pool) {
    this.pool = pool;
    AtomicInteger started = new AtomicInteger();
    this.offWorkers =
        new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            KEEP_SPARE_NANOS,
            TimeUnit.NANOSECONDS,
            new SynchronousQueue<>(),
            body -> newThread("blocking-" + started.getAndIncrement(), body));
  }

  /** Runs a task at once on a thread that is no worker. The caller limits how many it starts. */
  void runOffWorkers(Runnable task) {
    offWorkers.execute(task);
  }

  /** Makes a thread that {@link #join} waits for. The caller starts it. */
  synchronized PoolThread newThread(String role, Runnable body) {
    threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    PoolThread thread =
        new PoolThread(
            pool,
            role,
            () -> {
              try {
                pool.placement.unbind();
              } catch (OutOfMemoryError _) {
                // It keeps the CPUs that it inherited, which is better than not running.
              }
              body.run();
            });
    threads.add(thread);
    return thread;
  }

  /** Passes a worker that the caller holds to a spare thread, or keeps it if this throws. */
  void staff(Worker worker) {
    PoolThread spare;
    synchronized (this) {
      spare = spares.isEmpty() ? null : spares.removeLast();
    }
    if (spare != null) {
      assign(spare, worker);
      LockSupport.unpark(spare);
      return;
    }
    Thread previous = worker.holder;
    PoolThread fresh = newThread("worker-" + worker.id(), () -> work(worker));
    assign(fresh, worker);
    try {
      fresh.start();
    } catch (OutOfMemoryError noThread) {
      worker.holder = previous;
      throw noThread;
    }
  }

  private static void assign(PoolThread thread, Worker worker) {
    worker.holder = thread;
    thread.assignment = worker;
  }

  private void work(Worker first) {
    PoolThread self = (PoolThread) Thread.currentThread();
    int boundTo = -1;
    for (Worker worker = first; worker != null; worker = awaitAssignment(self)) {
      self.assignment = null;
      if (worker.id() != boundTo) {
        boundTo = worker.id();
        bind(self, boundTo);
      }
      self.worker = worker;
      pool.serve(worker);
      self.worker = null;
    }
  }

  private void bind(PoolThread self, int worker) {
    try {
      self.setName(pool.options.name() + "-worker-" + worker);
      pool.placement.bind(worker);
    } catch (OutOfMemoryError _) {
      // The worker must be served all the same.
    }
  }

  private @Nullable Worker awaitAssignment(PoolThread self) {
    synchronized (this) {
      try {
        spares.add(self);
      } catch (OutOfMemoryError _) {
        return null;
      }
    }
    long deadline = System.nanoTime() + KEEP_SPARE_NANOS;
    while (self.assignment == null) {
      long left = deadline - System.nanoTime();
      if (left <= 0 || pool.lifecycle.isStopped()) {
        synchronized (this) {
          if (spares.remove(self)) {
            return null;
          }
        }
        // Somebody has picked this thread, and is about to assign and unpark it.
        while (self.assignment == null) {
          var _ = Thread.interrupted();
          LockSupport.park(this);
        }
      } else {
        Thread.interrupted();
        LockSupport.parkNanos(this, left);
      }
    }
    return self.assignment;
  }

  synchronized List<Thread> threads() {
    return new ArrayList<>(threads);
  }

  /** Wakes every thread of a pool that has stopped. */
  void stop() {
    offWorkers.shutdown();
    synchronized (this) {
      threads.forEach(LockSupport::unpark);
    }
  }

  /** Waits for every thread to end. The pool has stopped. */
  void join() throws InterruptedException {
    for (Thread thread = anyAlive(); thread != null; thread = anyAlive()) {
      thread.join();
    }
  }

  private synchronized @Nullable Thread anyAlive() {
    threads.removeIf(thread -> !thread.isAlive());
    return threads.isEmpty() ? null : threads.getLast();
  }
}
