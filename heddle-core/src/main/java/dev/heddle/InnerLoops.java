package dev.heddle;

import dev.heddle.queue.internal.StackRoom;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The loops over one leaf's indices. Each tells its {@link ParallelLoop} the index of a failure.
 *
 * <p>The JIT inlines a body, and so can vectorise it, only where a call has seen no more than two
 * classes. So each class of body that has had much work gets a hidden copy of {@link Code}, with a
 * profile of its own, and a loop is as fast in an application as in a benchmark.
 */
interface InnerLoops {
  void each(ParallelLoop loop, int leaf, int from, Heddle.IndexBody body);

  double doubles(
      ParallelLoop loop,
      int leaf,
      int from,
      double identity,
      IntToDoubleFunction term,
      DoubleBinaryOperator merge);

  long longs(
      ParallelLoop loop,
      int leaf,
      int from,
      long identity,
      IntToLongFunction term,
      LongBinaryOperator merge);

  <T> @Nullable T objects(
      ParallelLoop loop, int leaf, int from, Supplier<T> empty, Heddle.Accumulator<T> add);

  /** Returns the loops for a body that is about to run for so many indices. */
  static InnerLoops of(Object body, long count) {
    return Choice.BY_BODY.get(body.getClass()).forMore(count);
  }

  /** One class of body's loops. A race only makes a copy twice, or a little later. */
  final class Choice {
    /** Fewer indices save less than a copy costs to make and compile. */
    private static final long INDICES_BEFORE_COPY = 100_000;

    private static final InnerLoops SHARED = new Code();

    private static final ClassValue<Choice> BY_BODY =
        new ClassValue<>() {
          @Override
          protected Choice computeValue(Class<?> type) {
            return new Choice();
          }
        };

    private volatile @Nullable InnerLoops own;
    private long indices;

    private InnerLoops forMore(long count) {
      InnerLoops known = own;
      if (known == null) {
        indices += count;
        if (indices < INDICES_BEFORE_COPY) {
          return SHARED;
        }
        known = copy();
        own = known;
      }
      return known;
    }

    private static InnerLoops copy() {
      // It initialises classes of the JDK, which a full stack would break for good.
      StackRoom.checkToOpen();
      try (InputStream file = Code.class.getResourceAsStream("InnerLoops$Code.class")) {
        if (file == null) {
          return SHARED;
        }
        Class<?> copy =
            MethodHandles.lookup().defineHiddenClass(file.readAllBytes(), true).lookupClass();
        return copy.asSubclass(InnerLoops.class).getDeclaredConstructor().newInstance();
      } catch (IOException | ReflectiveOperationException | UnsupportedOperationException _) {
        // Where classes cannot be copied, the loops are only slower.
        return SHARED;
      }
    }
  }

  /** It is copied, so it can have no lambda, nested class or state. */
  final class Code implements InnerLoops {
    @Override
    public void each(ParallelLoop loop, int leaf, int from, Heddle.IndexBody body) {
      int index = loop.startOf(leaf, from);
      try {
        for (int end = loop.startOf(leaf + 1, from); index < end; index++) {
          body.run(index);
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
    }

    @Override
    public double doubles(
        ParallelLoop loop,
        int leaf,
        int from,
        double identity,
        IntToDoubleFunction term,
        DoubleBinaryOperator merge) {
      int index = loop.startOf(leaf, from);
      double part = identity;
      try {
        for (int end = loop.startOf(leaf + 1, from); index < end; index++) {
          part = merge.applyAsDouble(part, term.applyAsDouble(index));
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
      return part;
    }

    @Override
    public long longs(
        ParallelLoop loop,
        int leaf,
        int from,
        long identity,
        IntToLongFunction term,
        LongBinaryOperator merge) {
      int index = loop.startOf(leaf, from);
      long part = identity;
      try {
        for (int end = loop.startOf(leaf + 1, from); index < end; index++) {
          part = merge.applyAsLong(part, term.applyAsLong(index));
        }
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
      }
      return part;
    }

    @Override
    public <T> @Nullable T objects(
        ParallelLoop loop, int leaf, int from, Supplier<T> empty, Heddle.Accumulator<T> add) {
      int index = loop.startOf(leaf, from);
      try {
        T part = empty.get();
        for (int end = loop.startOf(leaf + 1, from); index < end; index++) {
          part = add.add(part, index);
        }
        return part;
      } catch (Throwable thrown) {
        loop.fail(index, thrown);
        return null;
      }
    }
  }
}
