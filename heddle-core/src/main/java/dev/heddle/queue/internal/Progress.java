package dev.heddle.queue.internal;

import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Polls a pool's {@link ProgressSource}s.
 *
 * <p>One thread at a time is the poller. A spinning worker that is the poller polls without pause.
 * Any other worker, spinning or between two jobs, takes over once nobody has polled for a while; so
 * a chain of short operations stays on one core, and the other workers fall asleep.
 *
 * <p>A fallback thread takes over likewise, and backs off while there is no news. It parks for good
 * once no source has been busy for some ticks: it sets {@code dormant} and then asks the sources,
 * while {@link #wake} follows making a source busy and reads {@code dormant}, so one of the two
 * sees the other.
 */
public final class Progress {
  private static final long TAKE_OVER_NANOS = 20_000;
  private static final long SHORTEST_NAP_NANOS = 10_000;
  private static final long LONGEST_NAP_NANOS = 1_000_000;

  /** Ticks before going dormant, which save a system call when more work follows soon. */
  private static final int LINGER_TICKS = 4;

  private final Pool pool;

  // Replaced under this object's lock.
  private volatile ProgressSource[] sources = {};
  private volatile @Nullable Thread fallback;

  // Written by whoever polls. Only hints: a race makes two threads poll at once.
  private volatile @Nullable Thread poller;
  private volatile long polledNanos = System.nanoTime() - TAKE_OVER_NANOS;

  // Set by the fallback thread; cleared by whoever unparks it.
  private volatile boolean dormant;

  // Set by whoever wants the fallback thread's attention; cleared by that thread.
  private volatile boolean called;

  Progress(Pool pool) {
    this.pool = pool;
  }

  /** Starts polling a source. */
  public synchronized void add(ProgressSource source) {
    ProgressSource[] more = Arrays.copyOf(sources, sources.length + 1);
    more[more.length - 1] = source;
    if (fallback == null) {
      Thread thread = pool.crew.newThread("progress", this::standBy);
      thread.start();
      fallback = thread;
    }
    sources = more;
    call();
  }

  /** Stops polling a source, though a poll that has begun may still reach it. */
  public synchronized void remove(ProgressSource source) {
    sources =
        Arrays.stream(sources).filter(kept -> !kept.equals(source)).toArray(ProgressSource[]::new);
  }

  /** Makes sure that a source which has just become busy is polled. Any thread. */
  public void wake() {
    long now = System.nanoTime();
    boolean onWorker = pool.currentWorker() != null;
    if (onWorker && (poller != Thread.currentThread() || isDue(now))) {
      // What follows this work is likely to start on the same worker.
      poller = Thread.currentThread();
      polledNanos = now;
    }
    if (dormant || (!onWorker && isDue(now))) {
      call();
    }
  }

  /** Tells whether any source has work outstanding. */
  boolean isBusy() {
    for (ProgressSource source : sources) {
      if (source.isBusy()) {
        return true;
      }
    }
    return false;
  }

  /** Tells whether outstanding work may be waiting for the caller's CPU. */
  boolean mayNeedThisCpu() {
    for (ProgressSource source : sources) {
      if (source.mayNeedThisCpu() && source.isBusy()) {
        return true;
      }
    }
    return false;
  }

  /** Tells whether work is outstanding that nobody has looked after for a while. */
  boolean isOverdue() {
    return isBusy() && isDue(System.nanoTime());
  }

  /** Polls for a worker if it is that worker's turn, and returns what follows as a job. */
  @Nullable Job poll(boolean spinning) {
    try {
      Runnable news = isBusy() ? pollInTurn(spinning) : null;
      return news == null ? null : join(news, null);
    } catch (OutOfMemoryError full) {
      // The worker may be in the middle of a protocol.
      pool.report(full);
      return null;
    }
  }

  /** Leaves the polling to the fallback thread, for a worker that is about to sleep. */
  void handOver() {
    if (isBusy() && (poller == Thread.currentThread() || isDue(System.nanoTime()))) {
      poller = fallback;
      call();
    }
  }

  /** A throw, if only for lack of heap, would otherwise end the polling thread for good. */
  private @Nullable Runnable pollSafely(ProgressSource source) {
    try {
      return source.isBusy() ? source.poll() : null;
    } catch (RuntimeException | Error thrown) {
      pool.report(thrown);
      return null;
    }
  }

  private void call() {
    dormant = false;
    called = true;
    LockSupport.unpark(fallback);
  }

  private boolean isDue(long now) {
    return now - polledNanos >= TAKE_OVER_NANOS;
  }

  private @Nullable Runnable pollInTurn(boolean eager) {
    Thread self = Thread.currentThread();
    Thread last = poller;
    long now = System.nanoTime();
    if (!(eager && (last == self || last == fallback)) && !isDue(now)) {
      return null;
    }
    if (last != self) {
      poller = self;
    }
    // Spinning workers read this, so it is written no more often than they need.
    if (now - polledNanos >= TAKE_OVER_NANOS / 4) {
      polledNanos = now;
    }
    Runnable news = null;
    for (ProgressSource source : sources) {
      Runnable more = pollSafely(source);
      if (more != null) {
        news = news == null ? more : join(news, more);
      }
    }
    return news;
  }

  /** A source tells its news only once, so a full heap must not lose it. */
  private News join(Runnable first, @Nullable Runnable second) {
    for (long start = polledNanos; ; ) {
      try {
        return new News(first, second);
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  private record News(Runnable first, @Nullable Runnable second) implements Job, Runnable {
    @Override
    public void run(Worker worker) {
      run();
    }

    @Override
    public void run() {
      try {
        first.run();
      } finally {
        if (second != null) {
          second.run();
        }
      }
    }
  }

  private void standBy() {
    long nap = SHORTEST_NAP_NANOS;
    int idleTicks = 0;
    while (!pool.lifecycle.isStopped()) {
      Thread.interrupted();
      boolean busy = isBusy();
      if (busy && pollAsFallback()) {
        called = true;
        continue;
      }
      if (called) {
        called = false;
        nap = SHORTEST_NAP_NANOS;
        idleTicks = 0;
      } else {
        boolean relieved = poller != Thread.currentThread() && !isDue(System.nanoTime());
        nap = relieved ? LONGEST_NAP_NANOS : Math.min(nap + nap / 2, LONGEST_NAP_NANOS);
      }
      idleTicks = busy ? 0 : idleTicks + 1;
      if (idleTicks <= LINGER_TICKS) {
        LockSupport.parkNanos(this, nap);
        continue;
      }
      dormant = true;
      if (!isBusy() && !pool.lifecycle.isStopped()) {
        LockSupport.park(this);
      }
      dormant = false;
    }
  }

  /** Polls, a little longer if news has just come, and tells whether there was any. */
  private boolean pollAsFallback() {
    long start = System.nanoTime();
    try {
      do {
        Runnable news = pollInTurn(true);
        if (news != null) {
          news.run();
          return true;
        }
        Thread.onSpinWait();
      } while (called
          && poller == Thread.currentThread()
          && System.nanoTime() - start < SHORTEST_NAP_NANOS);
    } catch (Throwable failure) {
      pool.report(failure);
    }
    return false;
  }
}
