package dev.heddle.copy;

import dev.heddle.copy.internal.Loop;
import java.lang.foreign.MemorySegment;

/**
 * A copy in progress, which its caller moves on in bounded steps between other work. A step may end
 * anywhere: inside a rectangle, a row or a field. For one thread at a time. It owns nothing and may
 * be dropped unfinished; both segments must stay open while it steps.
 *
 * {@snippet :
 * CopyCursor cursor = plan.cursor(source, target);
 * while (!cursor.isDone()) {
 *   cursor.step();
 *   pollNetwork();
 * }
 * }
 */
public final class CopyCursor {
  private final Loop loop;
  private final MemorySegment source;
  private final MemorySegment target;
  private long position;

  CopyCursor(Loop loop, MemorySegment source, MemorySegment target) {
    this.loop = loop;
    this.source = source;
    this.target = target;
  }

  /** Moves up to 256 KiB more and returns how many bytes that was: 0 once done. */
  public long step() {
    return step(Loop.STEP_BYTES);
  }

  /**
   * Moves up to {@code budgetBytes} more, and never over 256 KiB, and returns how many bytes that
   * was: 0 once done. A reduction or conversion moves whole values, and at least one.
   *
   * @throws IllegalArgumentException if the budget is not positive
   */
  public long step(long budgetBytes) {
    if (budgetBytes <= 0) {
      throw new IllegalArgumentException("A step's budget must be positive: " + budgetBytes);
    }
    if (isDone()) {
      return 0;
    }
    long start = position;
    long end = loop.stepEnd(start, Math.min(budgetBytes, Loop.STEP_BYTES));
    loop.move(source, 0, target, 0, start, end);
    position = end;
    return end - start;
  }

  /** Returns the number of bytes that are still to be moved. */
  public long remainingBytes() {
    return loop.bytes() - position;
  }

  /** Returns whether every byte has been moved. */
  public boolean isDone() {
    return position == loop.bytes();
  }
}
