package dev.heddle.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heddle.loop.internal.Loop;
import dev.heddle.loop.internal.Range;
import org.jspecify.annotations.Nullable;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/**
 * Every leaf leaves a range exactly once. Outcomes have a digit for each leaf that a thread got.
 */
public final class RangeRaces {
  private static final Loop LOOP =
      new Loop("race", 5) {
        @Override
        protected void runLeaf(int leaf) {
          throw new AssertionError("The races only claim leaves");
        }
      };

  private RangeRaces() {}

  private static int claimAll(@Nullable Range range) {
    int digits = 0;
    if (range != null) {
      for (int leaf = range.claim(); leaf != Range.NONE; leaf = range.claim()) {
        digits = 10 * digits + leaf;
      }
    }
    return digits;
  }

  /** The owner claims leaves 1 to 4 while a thief takes the upper half of what is left. */
  @JCStressTest
  @Outcome(
      id = {"12, 34", "123, 4", "1234, 0"},
      expect = ACCEPTABLE,
      desc = "One of them has each leaf")
  @State
  public static class SplitWhileClaiming {
    private final Range range = new Range(LOOP, 1, 5);

    @Actor
    public void owner(II_Result result) {
      result.r1 = claimAll(range);
    }

    @Actor
    public void thief(II_Result result) {
      result.r2 = claimAll(range.split());
    }
  }
}
