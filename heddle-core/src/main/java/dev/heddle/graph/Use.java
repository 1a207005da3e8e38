package dev.heddle.graph;

import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.Start;
import dev.heddle.graph.internal.Declaration;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.BinaryOperator;

/**
 * What a task does with a piece of data, from which its dependencies follow. Import these factories
 * statically and give the result to {@link Task#use} or {@link Task#run}. Immutable.
 *
 * <p>A task may read a parcel more than once. It may also read a box or some fields while it writes
 * or updates a parcel that they cover, and then sees the old values. Any other pair of uses of one
 * parcel is an error.
 *
 * @param <T> what the body receives
 */
public sealed interface Use<T> permits Declaration {
  /** Reads a parcel, beside any other readers. The body must not change an object it reads. */
  static <T> Use<T> read(Parcel<T> parcel) {
    return Declaration.read(parcel);
  }

  /** Reads some fields of a parcel. Only those are copied, into the {@link Access#layout}. */
  static Use<MemorySegment> read(Parcel<MemorySegment> parcel, Fields fields) {
    return Declaration.gather(parcel, Objects.requireNonNull(fields, "fields"));
  }

  /**
   * Reads the part of a box that lies inside a tiled array, such as a tile with its halo. The task
   * depends on the tiles that the box overlaps, and gets the points densely packed.
   */
  static Use<MemorySegment> read(TiledArray array, Box box) {
    return Declaration.gather(array, box, null);
  }

  /** Reads some fields of a box of a tiled array. */
  static Use<MemorySegment> read(TiledArray array, Box box, Fields fields) {
    return Declaration.gather(array, box, Objects.requireNonNull(fields, "fields"));
  }

  /**
   * Replaces a parcel's contents, and so clears an earlier failure. A segment starts as zeros, like
   * a new Java array. An object is given with {@link Access#set}.
   */
  static <T> Use<T> write(Parcel<T> parcel) {
    return Declaration.write(Objects.requireNonNull(parcel, "parcel"), Start.ZEROS);
  }

  /**
   * Like {@link #write}, for a body that sets every value before it reads it, which saves clearing
   * the segment. A body that trims its output need only fill the part that it keeps. Checking mode
   * fails a task that leaves a value unwritten. Otherwise that is unchecked, and the value is left
   * over from the parcel's old contents or the graph's other data, never from another graph's.
   */
  static Use<MemorySegment> overwrite(Parcel<MemorySegment> parcel) {
    return Declaration.write(Objects.requireNonNull(parcel, "parcel"), Start.ANYTHING);
  }

  /** Reads and changes a parcel, in program order. */
  static <T> Use<T> update(Parcel<T> parcel) {
    return Declaration.update(Objects.requireNonNull(parcel, "parcel"));
  }

  /**
   * Like {@link #update}, but consecutive tasks that commute on a parcel run one at a time in any
   * order. Floating-point results may then differ from run to run; {@link #reduce}'s don't.
   */
  static <T> Use<T> commute(Parcel<T> parcel) {
    return Declaration.commute(Objects.requireNonNull(parcel, "parcel"));
  }

  /**
   * Contributes to a parcel, in parallel with other contributors. The body fills a segment of
   * zeros, or gives an object with {@link Access#set}.
   *
   * <p>Consecutive contributions with the same {@code merge} object are merged by a tree that only
   * their submission order decides, so the bits don't depend on the workers. That total is merged
   * into the parcel's old contents, or becomes its contents if it was never written or has been
   * freed.
   *
   * <p>A lambda that captures something, or a bound method reference, is a new object each time it
   * is evaluated. Such contributions are merged one by one in submission order, which gives the
   * same bits everywhere too, but is slower.
   *
   * @param merge an associative function of an earlier and a later value. It may change its first
   *     argument and return it, which is what a merge of segments usually does.
   */
  static <T> Use<T> reduce(Parcel<T> parcel, BinaryOperator<T> merge) {
    return Declaration.reduce(Objects.requireNonNull(parcel, "parcel"), merge);
  }

  /**
   * Like {@link #reduce(Parcel, BinaryOperator)}, with a merge that combines segments value by
   * value. Each value of a contribution starts as the operator's identity, so the body may
   * accumulate into it or leave it alone: zero for a sum ({@code -0.0} in floating point), one for
   * a product, and the type's largest or smallest value, or an infinity, for a minimum or maximum.
   *
   * @throws IllegalArgumentException unless each field is an {@code int}, {@code long}, {@code
   *     float} or {@code double} in native byte order
   */
  static Use<MemorySegment> reduce(Parcel<MemorySegment> parcel, Reduction operator) {
    return Declaration.reduceValues(parcel, operator);
  }

  /**
   * Updates one {@code once} parcel in place and makes the result another. The task counts as a
   * reader of {@code from} and runs after all its other readers. Native parcels must have the same
   * size.
   */
  static <T> Use<T> take(Parcel<T> from, Parcel<T> to) {
    return Declaration.take(Objects.requireNonNull(from, "from"), Objects.requireNonNull(to, "to"));
  }

  /** Borrows working memory that starts as zeros, and is reserved with the task's other data. */
  static Use<MemorySegment> scratch(Layout layout) {
    return Declaration.scratch(layout);
  }

  /**
   * Returns this use for a body that receives the {@link Access} rather than the data, so that it
   * can set an object, trim an output or ask for the layout.
   */
  Use<Access<T>> access();
}
