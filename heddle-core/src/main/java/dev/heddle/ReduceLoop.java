package dev.heddle;

import dev.heddle.graph.TaskFailedException;
import dev.heddle.loop.internal.Loops;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The forms of {@code parallelReduce}. Its steps are runs of indices, each folded in order, and the
 * caller then folds the runs in order. The runs depend on the number of indices alone, and so do
 * the bits.
 */
abstract class ReduceLoop extends ParallelLoop {
  private static final String NAME = "parallelReduce";
  private static final int LEAST_RUNS = 64;
  private static final int MOST_RUNS = 1024;

  /** Fewer, since all their objects are alive at once, and one thread merges them. */
  private static final int MOST_RUNS_OF_OBJECTS = 128;

  final Partition runs;
  final InnerLoops inner;
  private final BodyProfile profile;

  private ReduceLoop(Loops loops, Partition runs, BodyProfile profile) {
    super(NAME, Partition.of(0, runs.parts(), profile.leavesFor(runs.count(), loops.workers())));
    this.runs = runs;
    this.profile = profile;
    this.inner = profile.innerLoops(runs.count());
  }

  private static Partition runsOf(int from, int to, int most) {
    long count = count(from, to);
    return Partition.of(
        from, count, Math.clamp((long) Math.sqrt((double) count) / 4, LEAST_RUNS, most));
  }

  final int firstIndex(int leaf) {
    return runs.index(steps.index(leaf));
  }

  /** Folds the runs, and returns whether there was any. */
  final boolean foldOn(Loops loops) {
    runOn(loops, profile, runs.count());
    return leaves > 0;
  }

  private static TaskFailedException failedMerge(RuntimeException thrown) {
    return new TaskFailedException(NAME, null, thrown);
  }

  static double ofDoubles(
      Loops loops,
      int from,
      int to,
      double identity,
      IntToDoubleFunction term,
      DoubleBinaryOperator merge) {
    Objects.requireNonNull(term, "term");
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(loops, runsOf(from, to, MOST_RUNS), BodyProfile.of(term)) {
          final double[] parts = new double[runs.parts()];

          @Override
          protected void runLeaf(int leaf) {
            inner.foldDoubles(this, leaf, identity, term, merge, parts);
          }
        };
    if (!loop.foldOn(loops)) {
      return identity;
    }
    try {
      return loop.inner.mergeDoubles(loop.parts, merge);
    } catch (RuntimeException thrown) {
      throw failedMerge(thrown);
    }
  }

  static long ofLongs(
      Loops loops,
      int from,
      int to,
      long identity,
      IntToLongFunction term,
      LongBinaryOperator merge) {
    Objects.requireNonNull(term, "term");
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(loops, runsOf(from, to, MOST_RUNS), BodyProfile.of(term)) {
          final long[] parts = new long[runs.parts()];

          @Override
          protected void runLeaf(int leaf) {
            inner.foldLongs(this, leaf, identity, term, merge, parts);
          }
        };
    if (!loop.foldOn(loops)) {
      return identity;
    }
    try {
      return loop.inner.mergeLongs(loop.parts, merge);
    } catch (RuntimeException thrown) {
      throw failedMerge(thrown);
    }
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // every part is a T once the loop has succeeded
  static <T> T ofObjects(
      Loops loops,
      int from,
      int to,
      Supplier<T> empty,
      Heddle.Accumulator<T> add,
      BinaryOperator<T> merge) {
    Objects.requireNonNull(empty, "empty");
    Objects.requireNonNull(add, "add");
    Objects.requireNonNull(merge, "merge");
    var loop =
        new ReduceLoop(loops, runsOf(from, to, MOST_RUNS_OF_OBJECTS), BodyProfile.of(add)) {
          final @Nullable Object[] parts = new Object[runs.parts()];

          @Override
          protected void runLeaf(int leaf) {
            inner.foldObjects(this, leaf, empty, add, parts);
          }
        };
    if (!loop.foldOn(loops)) {
      return empty.get();
    }
    try {
      T total = (T) loop.parts[0];
      for (int run = 1; run < loop.parts.length; run++) {
        total = merge.apply(total, (T) loop.parts[run]);
        loop.parts[run] = null;
      }
      return total;
    } catch (RuntimeException thrown) {
      throw failedMerge(thrown);
    }
  }
}
