package dev.heddle.trace;

import dev.heddle.trace.internal.Judgement;
import java.time.Duration;

/**
 * What held a run back. Its shares are of the time that all workers had, or all devices if those
 * did most of the work. Immutable.
 */
public sealed interface Verdict permits Judgement {
  /** Returns the cause that lost the most time, unless even that lost little. */
  Bottleneck bottleneck();

  /** Returns the share of the time, from 0 to 1, that was spent in tasks. */
  double utilization();

  /**
   * Returns the share of the time, from 0 to 1, that a cause lost; for {@link Bottleneck#NONE},
   * what was lost to none of the others. These shares and the {@link #utilization} add up to 1.
   */
  double lostTo(Bottleneck cause);

  /** Returns the time from the first submission to the end of the last task. */
  Duration elapsed();

  /** Returns the length of the longest chain of dependent tasks and transfers between ranks. */
  Duration criticalPath();

  /** Returns the verdict for people: the cause, its numbers, and what to try. */
  @Override
  String toString();
}
