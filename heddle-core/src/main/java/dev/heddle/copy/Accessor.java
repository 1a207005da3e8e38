package dev.heddle.copy;

import static dev.heddle.copy.internal.ElementType.DOUBLE;
import static dev.heddle.copy.internal.ElementType.FLOAT;
import static dev.heddle.copy.internal.ElementType.INT;
import static dev.heddle.copy.internal.ElementType.LONG;
import static dev.heddle.copy.internal.ElementType.SHORT;
import static dev.heddle.copy.internal.HeapSegments.forAccess;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;

/**
 * Finds one field of a layout's points; its typed forms read and write them. Immutable.
 *
 * {@snippet :
 * Accessor.OfDouble heat = layout.field("heat").asDouble();
 * heat.set(segment, row, column, 0.5 * heat.get(segment, row, column - 1));
 * }
 *
 * <p>Make accessors outside a loop. Over one box, an access then compiles to a bounds check and a
 * plain load or store; over a list of boxes it first searches for the point's box. A point that the
 * layout lacks gives an {@link IndexOutOfBoundsException}, and the wrong number of coordinates, or
 * a segment over a Java array of another type, an {@link IllegalArgumentException}.
 */
public sealed class Accessor {
  private final Layout layout;
  private final int index;
  private final long fieldOffset;
  private final long stride;
  private final int dimensions;
  private final boolean oneBox;

  // The only box, right-aligned to three axes and held flat so that a loop keeps it in registers.
  private final long firstOffset;
  private final long firstPlane;
  private final long firstRow;
  private final long firstColumn;
  private final long planes;
  private final long rows;
  private final long columns;
  private final long planeBytes;
  private final long rowBytes;

  Accessor(Layout layout, int index) {
    Geometry geometry = layout.geometry();
    List<Piece> pieces = geometry.pieces;
    this.layout = layout;
    this.index = index;
    this.fieldOffset = geometry.offsets[index];
    this.stride = geometry.strides[index];
    this.dimensions = geometry.bounds.dimensions();
    this.oneBox = pieces.size() == 1;
    Piece piece = oneBox ? pieces.getFirst() : new Piece(geometry.bounds, 0, 0, 0);
    this.firstOffset = fieldOffset + piece.firstSlot() * stride;
    this.firstPlane = piece.box().lowerFromLast(2);
    this.firstRow = piece.box().lowerFromLast(1);
    this.firstColumn = piece.box().lowerFromLast(0);
    this.planes = piece.box().extentFromLast(2);
    this.rows = piece.box().extentFromLast(1);
    this.columns = piece.box().extentFromLast(0);
    this.planeBytes = piece.planePitch() * stride;
    this.rowBytes = piece.rowPitch() * stride;
  }

  /** Returns the field's byte offset at a point of a one-dimensional layout. */
  public final long offset(long i) {
    return locate(1, i);
  }

  /** Returns the field's byte offset at a point of a two-dimensional layout. */
  public final long offset(long i, long j) {
    return locate(1, i, j);
  }

  /** Returns the field's byte offset at a point of a three-dimensional layout. */
  public final long offset(long i, long j, long k) {
    return locate(1, i, j, k);
  }

  final long locate(int valueBytes, long i) {
    if (dimensions != 1 || !oneBox) {
      return search(1, 0, 0, i);
    }
    return firstOffset + columnOffset(valueBytes, i);
  }

  final long locate(int valueBytes, long i, long j) {
    if (dimensions != 2 || !oneBox) {
      return search(2, 0, i, j);
    }
    return firstOffset
        + Objects.checkIndex(i - firstRow, rows) * rowBytes
        + columnOffset(valueBytes, j);
  }

  final long locate(int valueBytes, long i, long j, long k) {
    if (dimensions != 3 || !oneBox) {
      return search(3, i, j, k);
    }
    return firstOffset
        + Objects.checkIndex(i - firstPlane, planes) * planeBytes
        + Objects.checkIndex(j - firstRow, rows) * rowBytes
        + columnOffset(valueBytes, k);
  }

  /** Callers pass a constant, and with a constant stride the JIT drops a loop's bounds checks. */
  private long columnOffset(int valueBytes, long column) {
    long point = Objects.checkIndex(column - firstColumn, columns);
    return stride == valueBytes ? point * valueBytes : point * stride;
  }

  private long search(int coordinates, long plane, long row, long column) {
    layout.bounds().checkDimensions(coordinates);
    for (Piece piece : layout.geometry().pieces) {
      Box box = piece.box();
      long p = plane - box.lowerFromLast(2);
      long r = row - box.lowerFromLast(1);
      long c = column - box.lowerFromLast(0);
      if (Long.compareUnsigned(p, box.extentFromLast(2)) < 0
          && Long.compareUnsigned(r, box.extentFromLast(1)) < 0
          && Long.compareUnsigned(c, box.extentFromLast(0)) < 0) {
        long slot = piece.firstSlot() + p * piece.planePitch() + r * piece.rowPitch() + c;
        return fieldOffset + slot * stride;
      }
    }
    List<Long> point = List.of(plane, row, column).subList(3 - coordinates, 3);
    throw new IndexOutOfBoundsException("The point " + point + " is not in " + layout);
  }

  /**
   * Returns access as {@code byte}, or throws {@link IllegalArgumentException} if it is not one.
   */
  public final OfByte asByte() {
    checkType(byte.class);
    return new OfByte(layout, index);
  }

  /**
   * Returns access as {@code short}, or throws {@link IllegalArgumentException} if it is not one.
   */
  public final OfShort asShort() {
    checkType(short.class);
    return new OfShort(layout, index);
  }

  /** Returns access as {@code int}, or throws {@link IllegalArgumentException} if it is not one. */
  public final OfInt asInt() {
    checkType(int.class);
    return new OfInt(layout, index);
  }

  /**
   * Returns access as {@code long}, or throws {@link IllegalArgumentException} if it is not one.
   */
  public final OfLong asLong() {
    checkType(long.class);
    return new OfLong(layout, index);
  }

  /**
   * Returns access as {@code float}, or throws {@link IllegalArgumentException} if it is not one.
   */
  public final OfFloat asFloat() {
    checkType(float.class);
    return new OfFloat(layout, index);
  }

  /**
   * Returns access as {@code double}, or throws {@link IllegalArgumentException} if it is not one.
   */
  public final OfDouble asDouble() {
    checkType(double.class);
    return new OfDouble(layout, index);
  }

  private void checkType(Class<?> carrier) {
    Field field = layout.fields().get(index);
    if (field.nativeCarrier() != carrier) {
      throw new IllegalArgumentException(
          "Field " + field + " has type " + field.type() + ", not a native-order " + carrier);
    }
  }

  /** Reads and writes a field of type {@code byte}. */
  public static final class OfByte extends Accessor {
    private OfByte(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public byte get(MemorySegment segment, long i) {
      return segment.get(JAVA_BYTE, locate(Byte.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, byte value) {
      segment.set(JAVA_BYTE, locate(Byte.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public byte get(MemorySegment segment, long i, long j) {
      return segment.get(JAVA_BYTE, locate(Byte.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, byte value) {
      segment.set(JAVA_BYTE, locate(Byte.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public byte get(MemorySegment segment, long i, long j, long k) {
      return segment.get(JAVA_BYTE, locate(Byte.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, byte value) {
      segment.set(JAVA_BYTE, locate(Byte.BYTES, i, j, k), value);
    }
  }

  /** Reads and writes a field of type {@code short}. */
  public static final class OfShort extends Accessor {
    private OfShort(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public short get(MemorySegment segment, long i) {
      return forAccess(SHORT, segment).get(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, short value) {
      forAccess(SHORT, segment).set(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public short get(MemorySegment segment, long i, long j) {
      return forAccess(SHORT, segment).get(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, short value) {
      forAccess(SHORT, segment).set(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public short get(MemorySegment segment, long i, long j, long k) {
      return forAccess(SHORT, segment).get(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, short value) {
      forAccess(SHORT, segment).set(JAVA_SHORT_UNALIGNED, locate(Short.BYTES, i, j, k), value);
    }
  }

  /** Reads and writes a field of type {@code int}. */
  public static final class OfInt extends Accessor {
    private OfInt(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public int get(MemorySegment segment, long i) {
      return forAccess(INT, segment).get(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, int value) {
      forAccess(INT, segment).set(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public int get(MemorySegment segment, long i, long j) {
      return forAccess(INT, segment).get(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, int value) {
      forAccess(INT, segment).set(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public int get(MemorySegment segment, long i, long j, long k) {
      return forAccess(INT, segment).get(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, int value) {
      forAccess(INT, segment).set(JAVA_INT_UNALIGNED, locate(Integer.BYTES, i, j, k), value);
    }
  }

  /** Reads and writes a field of type {@code long}. */
  public static final class OfLong extends Accessor {
    private OfLong(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public long get(MemorySegment segment, long i) {
      return forAccess(LONG, segment).get(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, long value) {
      forAccess(LONG, segment).set(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public long get(MemorySegment segment, long i, long j) {
      return forAccess(LONG, segment).get(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, long value) {
      forAccess(LONG, segment).set(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public long get(MemorySegment segment, long i, long j, long k) {
      return forAccess(LONG, segment).get(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, long value) {
      forAccess(LONG, segment).set(JAVA_LONG_UNALIGNED, locate(Long.BYTES, i, j, k), value);
    }
  }

  /** Reads and writes a field of type {@code float}. */
  public static final class OfFloat extends Accessor {
    private OfFloat(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public float get(MemorySegment segment, long i) {
      return forAccess(FLOAT, segment).get(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, float value) {
      forAccess(FLOAT, segment).set(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public float get(MemorySegment segment, long i, long j) {
      return forAccess(FLOAT, segment).get(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, float value) {
      forAccess(FLOAT, segment).set(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public float get(MemorySegment segment, long i, long j, long k) {
      return forAccess(FLOAT, segment).get(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, float value) {
      forAccess(FLOAT, segment).set(JAVA_FLOAT_UNALIGNED, locate(Float.BYTES, i, j, k), value);
    }
  }

  /** Reads and writes a field of type {@code double}. */
  public static final class OfDouble extends Accessor {
    private OfDouble(Layout layout, int index) {
      super(layout, index);
    }

    /** Returns the value at a 1-D point. */
    public double get(MemorySegment segment, long i) {
      return forAccess(DOUBLE, segment).get(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i));
    }

    /** Sets the value at a 1-D point. */
    public void set(MemorySegment segment, long i, double value) {
      forAccess(DOUBLE, segment).set(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i), value);
    }

    /** Returns the value at a 2-D point. */
    public double get(MemorySegment segment, long i, long j) {
      return forAccess(DOUBLE, segment).get(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i, j));
    }

    /** Sets the value at a 2-D point. */
    public void set(MemorySegment segment, long i, long j, double value) {
      forAccess(DOUBLE, segment).set(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i, j), value);
    }

    /** Returns the value at a 3-D point. */
    public double get(MemorySegment segment, long i, long j, long k) {
      return forAccess(DOUBLE, segment).get(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i, j, k));
    }

    /** Sets the value at a 3-D point. */
    public void set(MemorySegment segment, long i, long j, long k, double value) {
      forAccess(DOUBLE, segment).set(JAVA_DOUBLE_UNALIGNED, locate(Double.BYTES, i, j, k), value);
    }
  }
}
