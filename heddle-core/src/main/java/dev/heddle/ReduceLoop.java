package dev.heddle;

import dev.heddle.loop.internal.Loops;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The forms of {@code parallelReduce}. Each leaf folds its indices in order, and the caller then
 * folds the leaves in order. The leaves depend on the number of indices alone, and so do the bits.
 */
abstract class ReduceLoop extends ParallelLoop {
  private static final int LEAST_LEAVES = 64;
  private static final int MOST_LEAVES = 1024;

  /** Fewer, since all their objects are alive at once, and one thread merges them. */
  private static final int MOST_LEAVES_OF_OBJECTS = 128;

  final int from;
  final InnerLoops inner;

  private ReduceLoop(int from, int to, int mostLeaves, Object body) {
    super(
        "parallelReduce",
        count(from, to),
        Math.clamp(usualLeaves(count(from, to)), LEAST_LEAVES, mostLeaves));
    this.from = from;
    this.inner = InnerLoops.of(body, count(from, to));
  }

  /** Merges a leaf's result into that of leaf 0. */
  abstract void merge(int leaf);

  /** Returns whether there was any index. */
  final boolean reduceOn(Loops loops) {
    runOn(loops);
    int leaf = 1;
    try {
      for (; leaf < leaves; leaf++) {
        merge(leaf);
      }
    } catch (RuntimeException thrown) {
      throw exception(startOf(leaf, from), thrown);
    }
    return leaves > 0;
  }

  static double ofDoubles(
      Loops loops,
      int from,
      int to,
      double identity,
      IntToDoubleFunction term,
      DoubleBinaryOperator merge) {
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(from, to, MOST_LEAVES, Objects.requireNonNull(term, "term")) {
          final double[] parts = new double[leaves];

          @Override
          protected void runLeaf(int leaf) {
            parts[leaf] = inner.doubles(this, leaf, from, identity, term, merge);
          }

          @Override
          void merge(int leaf) {
            parts[0] = merge.applyAsDouble(parts[0], parts[leaf]);
          }
        };
    return loop.reduceOn(loops) ? loop.parts[0] : identity;
  }

  static long ofLongs(
      Loops loops,
      int from,
      int to,
      long identity,
      IntToLongFunction term,
      LongBinaryOperator merge) {
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(from, to, MOST_LEAVES, Objects.requireNonNull(term, "term")) {
          final long[] parts = new long[leaves];

          @Override
          protected void runLeaf(int leaf) {
            parts[leaf] = inner.longs(this, leaf, from, identity, term, merge);
          }

          @Override
          void merge(int leaf) {
            parts[0] = merge.applyAsLong(parts[0], parts[leaf]);
          }
        };
    return loop.reduceOn(loops) ? loop.parts[0] : identity;
  }

  @SuppressWarnings("NullAway") // a part is null only until its leaf has succeeded
  static <T> T ofObjects(
      Loops loops,
      int from,
      int to,
      Supplier<T> empty,
      Heddle.Accumulator<T> add,
      BinaryOperator<T> merge) {
    Objects.requireNonNull(empty, "empty");
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(from, to, MOST_LEAVES_OF_OBJECTS, Objects.requireNonNull(add, "add")) {
          final List<@Nullable T> parts = new ArrayList<>(Collections.nCopies(leaves, null));

          @Override
          protected void runLeaf(int leaf) {
            parts.set(leaf, inner.objects(this, leaf, from, empty, add));
          }

          @Override
          void merge(int leaf) {
            parts.set(0, merge.apply(parts.getFirst(), parts.set(leaf, null)));
          }
        };
    return loop.reduceOn(loops) ? loop.parts.getFirst() : empty.get();
  }
}
