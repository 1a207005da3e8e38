package dev.heddle.graph.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.internal.Start;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Merges two segments of one layout, value by value. Merges with the same operator are equal, so
 * that the contributions to a parcel form one tree however often the use is made.
 */
final class ValueMerge implements BinaryOperator<MemorySegment> {
  final Reduction operator;
  private final Layout layout;
  private final CopyPlan plan;

  /** Made at first use, by whichever threads come first. */
  private volatile @Nullable FillPlan identity;

  ValueMerge(Layout layout, Reduction operator) {
    this.operator = operator;
    this.layout = layout;
    this.plan = CopyPlan.builder(layout, layout).reduce(operator).build();
  }

  /** Returns what a share starts as. Heddle knows no identity of a merge that is the user's. */
  static Start startOfShare(BinaryOperator<?> merge) {
    return merge instanceof ValueMerge values && !values.sumsIntegers()
        ? Start.IDENTITY
        : Start.ZEROS;
  }

  /** Returns whether a parcel that was never written takes part in the merge, as zeros. */
  static boolean isSum(BinaryOperator<?> merge) {
    return merge instanceof ValueMerge values && values.operator == Reduction.SUM;
  }

  private boolean sumsIntegers() {
    boolean integers = operator == Reduction.SUM;
    for (Field field : layout.fields()) {
      integers &= !isFloating(field);
    }
    return integers;
  }

  private static boolean isFloating(Field field) {
    return field.type() instanceof ValueLayout.OfDouble
        || field.type() instanceof ValueLayout.OfFloat;
  }

  void fillIdentity(MemorySegment share) {
    FillPlan known = identity;
    if (known == null) {
      known = planIdentity();
      identity = known;
    }
    if (known.byteCount() != share.byteSize()) {
      share.fill((byte) 0);
    }
    known.run(share);
  }

  private FillPlan planIdentity() {
    FillPlan.Builder fill = FillPlan.builder(layout);
    for (Field field : layout.fields()) {
      Fields one = layout.fields().select(field.id());
      if (isFloating(field)) {
        fill.set(one, floatingIdentity());
      } else {
        fill.set(one, integerIdentity(field.byteSize() == Long.BYTES));
      }
    }
    return fill.build();
  }

  private double floatingIdentity() {
    return switch (operator) {
      case SUM -> -0.0; // adding 0.0 would change -0.0
      case PRODUCT -> 1;
      case MIN -> Double.POSITIVE_INFINITY;
      case MAX -> Double.NEGATIVE_INFINITY;
    };
  }

  private long integerIdentity(boolean isLong) {
    return switch (operator) {
      case SUM -> 0;
      case PRODUCT -> 1;
      case MIN -> isLong ? Long.MAX_VALUE : Integer.MAX_VALUE;
      case MAX -> isLong ? Long.MIN_VALUE : Integer.MIN_VALUE;
    };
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
