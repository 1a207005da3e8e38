package dev.heddle.cluster.internal;

import dev.heddle.cluster.spi.Transport;
import dev.heddle.queue.internal.Pool;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Knows when a messenger needs polling, and tells the pool: while something is under way or
 * expected, or, with a transport that has a bell, only once that has rung.
 */
final class PollDemand {
  final boolean hasBell;
  private final Pool pool;
  private final AtomicInteger expectations = new AtomicInteger();

  /** Written under the messenger's lock. */
  private volatile boolean underWay;

  /** Set by the bell, and cleared before each poll. */
  private volatile boolean rung = true;

  PollDemand(Pool pool, Transport transport) {
    this.pool = pool;
    hasBell = transport.ringAtNews(this::ring);
  }

  boolean isBusy() {
    return underWay || (hasBell ? rung : expectations.get() > 0);
  }

  Messenger.Expectation expect() {
    expectations.incrementAndGet();
    pool.progress().wake();
    AtomicBoolean open = new AtomicBoolean(true);
    return () -> expectations.addAndGet(open.getAndSet(false) ? -1 : 0);
  }

  private void ring() {
    if (!rung) {
      rung = true;
      pool.progress().wake();
    }
  }

  /**
   * Tells whether the caller's next poll may be far off. A worker polls whenever it has no task.
   */
  boolean pollerNaps() {
    return !hasBell && pool.currentWorker() == null;
  }

  void pollBegins() {
    if (rung) {
      rung = false;
    }
  }

  /** Notes whether something is under way, and tells whether that is new. */
  boolean note(boolean now) {
    if (now == underWay) {
      return false;
    }
    underWay = now;
    return now;
  }

  /**
   * Follows {@link #note}, outside the lock. A worker polls by itself, and its wake would put the
   * next poll off, for good if it sends all the time; any other thread's shortens the poller's
   * naps.
   */
  void keepPolling(boolean isNew) {
    if (isNew || (underWay && pool.currentWorker() == null)) {
      pool.progress().wake();
    }
  }
}
