package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;
import java.util.function.UnaryOperator;

/**
 * A loop nest that orders the bytes of a copy into a stream and can move any range of it.
 * Immutable, so threads may move disjoint ranges at once.
 *
 * <p>Every path from the root passes one {@link FieldBlock} and ends in {@link Runs}. Positions
 * handed down are slots above the field block, which turns them into bytes.
 */
public abstract sealed class Loop permits Series, UniformLoop {
  /** The most that one step moves, so that a large copy never holds up a worker. */
  public static final long STEP_BYTES = 256 * 1024;

  final long bytes;

  Loop(long bytes) {
    this.bytes = bytes;
  }

  /** Returns the length of the stream. */
  public final long bytes() {
    return bytes;
  }

  /** Returns the end of a step of at most {@code budget} bytes, though of one value at least. */
  public final long stepEnd(long position, long budget) {
    if (budget >= bytes - position) {
      return bytes;
    }
    long end = boundary(position + budget, false);
    return end > position ? end : boundary(position + 1, true);
  }

  /** Moves the whole stream; in steps, since the JVM reaches no safepoint inside a bulk copy. */
  final void moveAll(MemorySegment source, MemorySegment target) {
    for (long at = 0; at < bytes; ) {
      long end = stepEnd(at, STEP_BYTES);
      move(source, 0, target, 0, at, end);
      at = end;
    }
  }

  /** Moves the stream's bytes from {@code from} up to {@code to}, a range that is not empty. */
  public abstract void move(
      MemorySegment source, long sourceAt, MemorySegment target, long targetAt, long from, long to);

  /**
   * Returns this loop with one side replaced by the stream itself: byte {@code p} lies at {@code p}
   * plus that side's position. Packing converts, and unpacking reduces.
   */
  public abstract Loop packed(Side side);

  /**
   * Rounds a position inside the stream to one that splits no value of a reduction or conversion.
   */
  abstract long boundary(long position, boolean up);

  /** Returns the same walk with other innermost loops. */
  abstract Loop withKernels(UnaryOperator<Kernel> replacement);
}
