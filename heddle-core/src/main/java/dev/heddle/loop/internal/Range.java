package dev.heddle.loop.internal;

import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive leaves that nobody has claimed. Its owner claims them one by one from the start, and
 * any other thread takes the upper half. Both ends are in one word, which only ever narrows, so
 * each leaf goes to exactly one thread.
 */
public final class Range {
  /** Stands for no leaf. */
  public static final int NONE = -1;

  private static final AtomicLongFieldUpdater<Range> ENDS =
      AtomicLongFieldUpdater.newUpdater(Range.class, "ends");

  final Loop loop;

  /** The range that its strand offered before this one. Set before this is offered. */
  @Nullable Range outer;

  /** The first leaf in the high half, and the one after the last in the low half. */
  private volatile long ends;

  public Range(Loop loop, int from, int to) {
    this.loop = loop;
    ENDS.lazySet(this, pack(from, to));
  }

  private static long pack(int from, int to) {
    return (long) from << 32 | to;
  }

  private static int from(long ends) {
    return (int) (ends >>> 32);
  }

  private static int to(long ends) {
    return (int) ends;
  }

  boolean isEmpty() {
    long seen = ends;
    return from(seen) == to(seen);
  }

  /** Removes and returns the first leaf, or returns {@link #NONE}. */
  public int claim() {
    for (long seen = ends; from(seen) < to(seen); seen = ends) {
      if (ENDS.compareAndSet(this, seen, pack(from(seen) + 1, to(seen)))) {
        return from(seen);
      }
    }
    return NONE;
  }

  /** Removes all leaves, and returns how many there were. */
  int clear() {
    long seen = ENDS.getAndSet(this, 0);
    return to(seen) - from(seen);
  }

  /** Removes the upper half, or the only leaf, and returns it. Returns null if there is none. */
  public @Nullable Range split() {
    for (long seen = ends; from(seen) < to(seen); seen = ends) {
      int middle = (from(seen) + to(seen)) >>> 1;
      // Made first, so that a full heap loses no leaf.
      Range upper = new Range(loop, middle, to(seen));
      if (ENDS.compareAndSet(this, seen, pack(from(seen), middle))) {
        return upper;
      }
    }
    return null;
  }
}
