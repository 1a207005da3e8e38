package dev.heddle.copy.internal;

import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One range of a loop, moved by several runners. A runner claims the next step, moves it, and
 * queues itself again, so it holds a worker for one step at a time. The last runner to retire ends
 * the value, also after a failure: until then a step may still be writing.
 */
final class Steps implements Runnable {
  private final Loop loop;
  private final MemorySegment source;
  private final long sourceAt;
  private final MemorySegment target;
  private final long targetAt;
  private final long end;
  private final Executor executor;
  private final AsyncValue<@Nullable Void> done = AsyncValue.<@Nullable Void>pending();

  /** The start of the first step that nobody has claimed. */
  private final AtomicLong next;

  /** Its decrements order every runner's stores before the end of {@link #done}. */
  private final AtomicInteger runners = new AtomicInteger();

  private volatile @Nullable Throwable failure;

  Steps(
      Loop loop,
      MemorySegment source,
      long sourceAt,
      MemorySegment target,
      long targetAt,
      long from,
      long to,
      Executor executor) {
    this.loop = loop;
    this.source = source;
    this.sourceAt = sourceAt;
    this.target = target;
    this.targetAt = targetAt;
    this.next = new AtomicLong(from);
    this.end = to;
    this.executor = executor;
  }

  /** Starts a runner for each worker, or for each step if those are fewer. Call it once. */
  AsyncValue<@Nullable Void> spread(int workers) {
    int count = Math.clamp(Math.ceilDiv(end - next.get(), Loop.STEP_BYTES), 1, workers);
    runners.set(count);
    for (int i = 0; i < count; i++) {
      try {
        executor.execute(this);
      } catch (RejectedExecutionException | OutOfMemoryError refused) {
        abandon(refused);
      }
    }
    return done;
  }

  @Override
  public void run() {
    boolean wasInterrupted = Thread.currentThread().isInterrupted();
    try {
      if (step()) {
        executor.execute(this);
        return;
      }
    } catch (Throwable thrown) {
      if (!wasInterrupted && !(source.scope().isAlive() && target.scope().isAlive())) {
        // The JVM also interrupts a thread whose access it breaks off to close an arena, and this
        // one may be a caller that only helps while it waits.
        var _ = Thread.interrupted();
      }
      abandon(thrown);
      return;
    }
    retire();
  }

  /** Moves a step if one is left, and tells whether another is. */
  private boolean step() {
    for (long from = next.get(); from < end; from = next.get()) {
      long to = loop.stepEnd(from, Math.min(Loop.STEP_BYTES, end - from));
      if (next.compareAndSet(from, to)) {
        loop.move(source, sourceAt, target, targetAt, from, to);
        return next.get() < end;
      }
    }
    return false;
  }

  private void abandon(Throwable cause) {
    failure = cause;
    next.set(end);
    retire();
  }

  private void retire() {
    if (runners.decrementAndGet() == 0) {
      Throwable cause = failure;
      if (cause == null) {
        done.complete(null);
      } else {
        done.fail(cause);
      }
    }
  }
}
