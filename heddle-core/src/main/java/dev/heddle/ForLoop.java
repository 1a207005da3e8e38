package dev.heddle;

import dev.heddle.loop.internal.Loops;
import java.util.Objects;

/** The two forms of {@code parallelFor}. */
final class ForLoop {
  private static final String NAME = "parallelFor";

  private static final int MOST_LEAVES = 1 << 30;

  private ForLoop() {}

  static void overIndices(Loops loops, int from, int to, Heddle.IndexBody body) {
    Objects.requireNonNull(body, "body");
    long count = ParallelLoop.count(from, to);
    BodyProfile profile = BodyProfile.of(body);
    InnerLoops inner = profile.innerLoops(count);
    new ParallelLoop(NAME, Partition.of(from, count, profile.leavesFor(count, loops.workers()))) {
      @Override
      protected void runLeaf(int leaf) {
        inner.each(this, leaf, body);
      }
    }.runOn(loops, profile, count);
  }

  static void overRanges(Loops loops, long from, long to, long grain, Heddle.RangeBody body) {
    Objects.requireNonNull(body, "body");
    if (grain < 1) {
      throw new IllegalArgumentException("The grain must be positive, but is " + grain);
    }
    long ranges = from < to ? Long.divideUnsigned(to - from - 1, grain) + 1 : 0;
    new ParallelLoop(NAME, Partition.of(0, ranges, MOST_LEAVES)) {
      @Override
      protected void runLeaf(int leaf) {
        long first = from + steps.start(leaf) * grain;
        try {
          for (long left = steps.start(leaf + 1) - steps.start(leaf); left > 0; left--) {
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
