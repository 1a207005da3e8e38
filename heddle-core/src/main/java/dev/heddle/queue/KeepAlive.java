package dev.heddle.queue;

import dev.heddle.queue.internal.Pool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps the JVM from exiting while an executor has unfinished tasks, as the threads of the JDK's
 * pools do. A pool's own threads are daemons, so this has one that is not, for as long as needed.
 */
final class KeepAlive {
  /** By how much an exit may be late. A busy executor starts a thread no more often than this. */
  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Pool pool;
  private final AtomicLong unfinished = new AtomicLong();

  /** Guarded by this monitor. */
  private boolean hasThread;

  KeepAlive(Pool pool) {
    this.pool = pool;
  }

  /** Counts a task, before it is accepted. */
  synchronized void begin() {
    if (!hasThread) {
      Thread thread = pool.newThread("keep-alive", this::linger);
      thread.setDaemon(false);
      thread.start();
      hasThread = true;
    }
    unfinished.incrementAndGet();
  }

  void end() {
    unfinished.decrementAndGet();
  }

  /** Keeps the JVM until the pool stops, for the tasks that it has accepted in any other way. */
  void untilStopped() {
    if (!pool.isStopped()) {
      begin();
    }
  }

  private void linger() {
    while (!pool.isStopped()) {
      var _ = Thread.interrupted();
      LockSupport.parkNanos(this, TICK_NANOS);
      synchronized (this) {
        if (unfinished.get() == 0) {
          hasThread = false;
          return;
        }
      }
    }
  }
}
