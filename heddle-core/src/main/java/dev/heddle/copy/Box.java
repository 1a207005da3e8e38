package dev.heddle.copy;

import java.util.Arrays;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * A rectangle of integer points in one, two or three dimensions. Each axis is a half-open range;
 * axis 0 varies slowest in memory. Immutable.
 *
 * {@snippet :
 * Box image = Box.of(1080, 1920);
 * Box tile = Box.range(0, 64).by(128, 192);
 * Box halo = tile.grow(2).intersect(image);
 * }
 *
 * <p>An axis that the box lacks gives an {@link IndexOutOfBoundsException}. Every method throws
 * {@link IllegalArgumentException} for a reversed range, a coordinate or volume that overflows a
 * {@code long}, or an argument with another number of dimensions.
 */
public final class Box {
  private static final int MAX_DIMENSIONS = 3;

  /** The lower and then the upper end of each axis. */
  private final long[] ends;

  private final long volume;

  private Box(long... ends) {
    this.ends = ends;
    if (ends.length == 0 || ends.length > 2 * MAX_DIMENSIONS) {
      throw new IllegalArgumentException("A box has 1 to 3 axes, not " + ends.length / 2);
    }
    long points = 1;
    for (int axis = 0; axis < dimensions(); axis++) {
      if (upper(axis) < lower(axis)) {
        throw new IllegalArgumentException("Axis " + axis + " of " + this + " is reversed");
      }
      points = Sizes.multiply(points, Sizes.subtract(upper(axis), lower(axis)));
    }
    this.volume = points;
  }

  /** Returns the box that starts at the origin and has these one to three extents. */
  public static Box of(long... extents) {
    long[] ends = new long[2 * extents.length];
    for (int axis = 0; axis < extents.length; axis++) {
      ends[2 * axis + 1] = extents[axis];
    }
    return new Box(ends);
  }

  /** Returns the one-dimensional box from {@code lower} up to but excluding {@code upper}. */
  public static Box range(long lower, long upper) {
    return new Box(lower, upper);
  }

  /** Returns this box with one more axis, which becomes the last. */
  public Box by(long lower, long upper) {
    long[] more = Arrays.copyOf(ends, ends.length + 2);
    more[ends.length] = lower;
    more[ends.length + 1] = upper;
    return new Box(more);
  }

  /** Returns the number of axes, from 1 to 3. */
  public int dimensions() {
    return ends.length / 2;
  }

  /** Returns the first coordinate on an axis. */
  public long lower(int axis) {
    return ends[2 * Objects.checkIndex(axis, dimensions())];
  }

  /** Returns the coordinate just past the last one on an axis. */
  public long upper(int axis) {
    return ends[2 * Objects.checkIndex(axis, dimensions()) + 1];
  }

  /** Returns the number of coordinates on an axis. */
  public long extent(int axis) {
    return upper(axis) - lower(axis);
  }

  /** Returns the number of points. */
  public long volume() {
    return volume;
  }

  /** Returns whether there are no points. */
  public boolean isEmpty() {
    return volume == 0;
  }

  /** Returns this box with {@code margin} more points at both ends of every axis, or fewer. */
  public Box grow(long margin) {
    long[] grown = new long[ends.length];
    for (int i = 0; i < ends.length; i += 2) {
      grown[i] = Sizes.subtract(ends[i], margin);
      grown[i + 1] = Math.max(grown[i], Sizes.add(ends[i + 1], margin));
    }
    return new Box(grown);
  }

  /**
   * Like {@link #grow}, on one axis only.
   *
   * @throws IndexOutOfBoundsException if there is no such axis
   */
  public Box growAlong(int axis, long margin) {
    long[] grown = ends.clone();
    long lower = Sizes.subtract(lower(axis), margin);
    grown[2 * axis] = lower;
    grown[2 * axis + 1] = Math.max(lower, Sizes.add(upper(axis), margin));
    return new Box(grown);
  }

  /** Returns this box moved by one distance for each axis. */
  public Box shift(long... distances) {
    checkDimensions(distances.length);
    long[] moved = new long[ends.length];
    for (int i = 0; i < ends.length; i++) {
      moved[i] = Sizes.add(ends[i], distances[i / 2]);
    }
    return new Box(moved);
  }

  /** Returns the points in both boxes, which may be none. */
  public Box intersect(Box other) {
    checkDimensions(other.dimensions());
    long[] common = new long[ends.length];
    for (int i = 0; i < ends.length; i += 2) {
      common[i] = Math.max(ends[i], other.ends[i]);
      common[i + 1] = Math.max(common[i], Math.min(ends[i + 1], other.ends[i + 1]));
    }
    return new Box(common);
  }

  /** Returns whether some point is in both boxes. */
  public boolean overlaps(Box other) {
    checkDimensions(other.dimensions());
    for (int i = 0; i < ends.length; i += 2) {
      if (Math.max(ends[i], other.ends[i]) >= Math.min(ends[i + 1], other.ends[i + 1])) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether every point of {@code other} is in this box; true if it has none. */
  public boolean contains(Box other) {
    checkDimensions(other.dimensions());
    for (int i = 0; i < ends.length; i += 2) {
      if (other.ends[i] < ends[i] || other.ends[i + 1] > ends[i + 1]) {
        return other.isEmpty();
      }
    }
    return true;
  }

  /** Returns the smallest box that contains both. */
  Box hull(Box other) {
    checkDimensions(other.dimensions());
    long[] hull = new long[ends.length];
    for (int i = 0; i < ends.length; i += 2) {
      hull[i] = Math.min(ends[i], other.ends[i]);
      hull[i + 1] = Math.max(ends[i + 1], other.ends[i + 1]);
    }
    return new Box(hull);
  }

  /** Returns the lower end of the axis {@code back} before the last, or 0 if there is none. */
  long lowerFromLast(int back) {
    return back < dimensions() ? lower(dimensions() - 1 - back) : 0;
  }

  /** Returns the extent of the axis {@code back} before the last, or 1 if there is none. */
  long extentFromLast(int back) {
    return back < dimensions() ? extent(dimensions() - 1 - back) : 1;
  }

  void checkDimensions(int count) {
    if (count != dimensions()) {
      throw new IllegalArgumentException(
          "Expected the " + dimensions() + " dimension(s) of " + this + " but got " + count);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Box box && Arrays.equals(ends, box.ends);
  }

  @Override
  public int hashCode() {
    // With a small multiplier, the tiles of a large array would share few values.
    long hash = 0;
    for (long end : ends) {
      hash = (hash + end + 1) * 0x9E3779B97F4A7C15L;
      hash ^= hash >>> 32;
    }
    return (int) hash;
  }

  @Override
  public String toString() {
    var text = new StringJoiner(" x ");
    for (int i = 0; i < ends.length; i += 2) {
      text.add("[" + ends[i] + ", " + ends[i + 1] + ")");
    }
    return text.toString();
  }
}
