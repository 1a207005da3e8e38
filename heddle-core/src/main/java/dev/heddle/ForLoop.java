package dev.heddle;

import dev.heddle.loop.internal.Loops;
import java.util.Objects;

/** The two forms of {@code parallelFor}. */
final class ForLoop {
  private static final String NAME = "parallelFor";

  /** Enough to even out unequal iterations, and few enough to cost a short loop next to nothing. */
  private static final int LEAVES_PER_WORKER = 8;

  private static final int MOST_LEAVES = 1 << 30;

  private ForLoop() {}

  static void overIndices(Loops loops, int from, int to, Heddle.IndexBody body) {
    Objects.requireNonNull(body, "body");
    long count = ParallelLoop.count(from, to);
    int most = Math.max(LEAVES_PER_WORKER * loops.workers(), ParallelLoop.usualLeaves(count));
    InnerLoops inner = InnerLoops.of(body, count);
    new ParallelLoop(NAME, count, most) {
      @Override
      protected void runLeaf(int leaf) {
        inner.each(this, leaf, from, body);
      }
    }.runOn(loops);
  }

  static void overRanges(Loops loops, long from, long to, long grain, Heddle.RangeBody body) {
    Objects.requireNonNull(body, "body");
    if (grain < 1) {
      throw new IllegalArgumentException("The grain must be positive, but is " + grain);
    }
    long ranges = from < to ? Long.divideUnsigned(to - from - 1, grain) + 1 : 0;
    new ParallelLoop(NAME, ranges, MOST_LEAVES) {
      @Override
      protected void runLeaf(int leaf) {
        long first = from + stepsBefore(leaf) * grain;
        try {
          for (long left = stepsBefore(leaf + 1) - stepsBefore(leaf); left > 0; left--) {
            long end = Long.compareUnsigned(to - first, grain) <= 0 ? to : first + grain;
            body.run(first, end);
            first = end;
            if (left > 1 && mustStop()) {
              return;
            }
          }
        } catch (Throwable thrown) {
          fail(first, thrown);
        }
      }
    }.runOn(loops);
  }
}
