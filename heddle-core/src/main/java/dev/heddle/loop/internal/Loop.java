package dev.heddle.loop.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A row of leaves, each of which runs once on some thread unless another has failed. */
public abstract class Loop {
  private static final AtomicIntegerFieldUpdater<Loop> UNFINISHED =
      AtomicIntegerFieldUpdater.newUpdater(Loop.class, "unfinished");

  /** What a body threw at an index. */
  public record Failure(long index, Throwable cause) {}

  /** What traces and exceptions call it. */
  protected final String name;

  protected final int leaves;

  // Set by the caller before it offers the leaves.
  @Nullable Loop parent;
  @Nullable Thread caller;

  /** The leaves that no thread has reported. A report releases their results to the caller. */
  private volatile int unfinished;

  private volatile boolean failed;

  // Guarded by this monitor. The first failure takes no heap, since it may be the lack of that.
  private long firstIndex;
  private @Nullable Throwable firstCause;
  private @Nullable List<Failure> later;

  protected Loop(String name, int leaves) {
    this.name = name;
    this.leaves = leaves;
    UNFINISHED.lazySet(this, leaves);
  }

  /** Returns whether a long leaf should give up. */
  protected final boolean mustStop() {
    return failed || Objects.requireNonNull(Strand.CURRENT.get()).isCancelled();
  }

  /** Runs one leaf, and passes whatever the body throws to {@link #fail}. */
  protected abstract void runLeaf(int leaf);

  public synchronized void fail(long index, Throwable cause) {
    failed = true;
    if (firstCause == null) {
      firstIndex = index;
      firstCause = cause;
      return;
    }
    try {
      later = later == null ? new ArrayList<>() : later;
      later.add(new Failure(index, cause));
    } catch (OutOfMemoryError _) {
      // The loop fails all the same.
    }
  }

  public final boolean hasFailed() {
    return failed;
  }

  /** Returns the failures of a loop that has ended, in no order. */
  public final synchronized List<Failure> failures() {
    List<Failure> all = new ArrayList<>(later == null ? List.of() : later);
    if (firstCause != null) {
      all.add(new Failure(firstIndex, firstCause));
    }
    return all;
  }

  /** Counts leaves that have run or been skipped, and wakes the caller after the last. */
  final void report(int count) {
    if (UNFINISHED.addAndGet(this, -count) == 0 && caller != Thread.currentThread()) {
      LockSupport.unpark(caller);
    }
  }

  final boolean isFinished() {
    return unfinished == 0;
  }

  @SuppressWarnings("ReferenceEquality")
  final boolean isWithin(Loop outer) {
    Loop loop = this;
    while (loop != null && loop != outer) {
      loop = loop.parent;
    }
    return loop != null;
  }
}
