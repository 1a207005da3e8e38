package dev.heddle.graph.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import java.lang.foreign.MemorySegment;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Merges two segments of one layout, value by value. Merges with the same operator are equal, so
 * that the contributions to a parcel form one tree however often the use is made.
 */
final class ValueMerge implements BinaryOperator<MemorySegment> {
  private final Reduction operator;
  private final CopyPlan plan;

  ValueMerge(Layout layout, Reduction operator) {
    this.operator = operator;
    this.plan = CopyPlan.builder(layout, layout).reduce(operator).build();
  }

  @Override
  public MemorySegment apply(MemorySegment earlier, MemorySegment later) {
    plan.run(later, earlier);
    return earlier;
  }

  /** Leaves the layout out, since only the merges of one parcel are ever compared. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ValueMerge merge && merge.operator == operator;
  }

  @Override
  public int hashCode() {
    return operator.hashCode();
  }
}
