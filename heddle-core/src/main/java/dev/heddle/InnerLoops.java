package dev.heddle;

import java.lang.invoke.MethodHandles;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The loops that call a body, of which a {@link BodyProfile} makes copies. Those over indices tell
 * their {@link ParallelLoop} the index of a failure.
 */
interface InnerLoops {
  void each(ParallelLoop loop, int leaf, Heddle.IndexBody body);

  /** Folds each of a leaf's runs of indices into its element of {@code parts}. */
  void foldDoubles(
      ReduceLoop loop,
      int leaf,
      double identity,
      IntToDoubleFunction term,
      DoubleBinaryOperator merge,
      double[] parts);

  void foldLongs(
      ReduceLoop loop,
      int leaf,
      long identity,
      IntToLongFunction term,
      LongBinaryOperator merge,
      long[] parts);

  <T> void foldObjects(
      ReduceLoop loop,
      int leaf,
      Supplier<T> empty,
      Heddle.Accumulator<T> add,
      @Nullable Object[] parts);

  double mergeDoubles(double[] parts, DoubleBinaryOperator merge);

  long mergeLongs(long[] parts, LongBinaryOperator merge);

  /** It is copied, so it can have no lambda or nested class. */
  final class Code implements InnerLoops {
    /** The class of all bodies, which a copy knows. The JIT then inlines them without a profile. */
    private static final Class<?> BODY = BodyProfile.bodyOf(MethodHandles.lookup());

    @Override
    public void each(ParallelLoop loop, int leaf, Heddle.IndexBody body) {
      var exact = (Heddle.IndexBody) BODY.cast(body);
      int index = loop.steps.index(leaf);
      try {
        for (int end = loop.steps.index(leaf + 1); index < end; index++) {
          exact.run(index);
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
    }

    @Override
    public void foldDoubles(
        ReduceLoop loop,
        int leaf,
        double identity,
        IntToDoubleFunction term,
        DoubleBinaryOperator merge,
        double[] parts) {
      var exact = (IntToDoubleFunction) BODY.cast(term);
      int index = loop.firstIndex(leaf);
      try {
        for (int run = loop.steps.index(leaf); run < loop.steps.index(leaf + 1); run++) {
          double part = identity;
          for (int end = loop.runs.index(run + 1); index < end; index++) {
            part = merge.applyAsDouble(part, exact.applyAsDouble(index));
          }
          parts[run] = part;
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
    }

    @Override
    public void foldLongs(
        ReduceLoop loop,
        int leaf,
        long identity,
        IntToLongFunction term,
        LongBinaryOperator merge,
        long[] parts) {
      var exact = (IntToLongFunction) BODY.cast(term);
      int index = loop.firstIndex(leaf);
      try {
        for (int run = loop.steps.index(leaf); run < loop.steps.index(leaf + 1); run++) {
          long part = identity;
          for (int end = loop.runs.index(run + 1); index < end; index++) {
            part = merge.applyAsLong(part, exact.applyAsLong(index));
          }
          parts[run] = part;
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
    }

    @Override
    public <T> void foldObjects(
        ReduceLoop loop,
        int leaf,
        Supplier<T> empty,
        Heddle.Accumulator<T> add,
        @Nullable Object[] parts) {
      @SuppressWarnings("unchecked") // the same object
      var exact = (Heddle.Accumulator<T>) BODY.cast(add);
      int index = loop.firstIndex(leaf);
      try {
        for (int run = loop.steps.index(leaf); run < loop.steps.index(leaf + 1); run++) {
          T part = empty.get();
          for (int end = loop.runs.index(run + 1); index < end; index++) {
            part = exact.add(part, index);
          }
          parts[run] = part;
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
    }

    @Override
    public double mergeDoubles(double[] parts, DoubleBinaryOperator merge) {
      double total = parts[0];
      for (int run = 1; run < parts.length; run++) {
        total = merge.applyAsDouble(total, parts[run]);
      }
      return total;
    }

    @Override
    public long mergeLongs(long[] parts, LongBinaryOperator merge) {
      long total = parts[0];
      for (int run = 1; run < parts.length; run++) {
        total = merge.applyAsLong(total, parts[run]);
      }
      return total;
    }
  }
}
