package dev.heddle.copy;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Says where each field of each point lies in a memory segment. The points are a {@link Box} or a
 * list of boxes, stored with the last axis varying fastest. Immutable, and holds no memory.
 *
 * {@snippet :
 * Layout matrix = Layout.doubles(rows, columns);
 * Layout table = Layout.structOfArrays(fields, Box.of(1_000_000));
 * Layout padded = Layout.builder(fields, Box.of(512, 512)).arrayOfStructs().alignment(64).build();
 * }
 *
 * <p>A negative extent, a size that overflows a {@code long}, an unknown field or a box out of
 * bounds gives an {@link IllegalArgumentException}.
 */
public final class Layout {
  private static final Fields BYTES = Fields.of(ValueLayout.JAVA_BYTE);
  private static final Fields INTS = Fields.of(ValueLayout.JAVA_INT);
  private static final Fields LONGS = Fields.of(ValueLayout.JAVA_LONG);
  private static final Fields FLOATS = Fields.of(ValueLayout.JAVA_FLOAT);
  private static final Fields DOUBLES = Fields.of(ValueLayout.JAVA_DOUBLE);
  private static final long ABSENT = -1;
  private static final long CACHE_LINE_BYTES = 64;

  private final Fields fields;
  private final long byteSize;

  // Graphs make a plain array's layout for every parcel and seldom ask more than its size, so it
  // keeps only its extents until its geometry is needed. That race is harmless: all are equal.
  private final long extent0;
  private final long extent1;
  private @Nullable Geometry geometry;

  private Layout(Fields fields, long byteSize, long extent0, long extent1) {
    this.fields = fields;
    this.byteSize = byteSize;
    this.extent0 = extent0;
    this.extent1 = extent1;
  }

  /** Makes a layout that is complete even when it reaches another thread through a race. */
  private Layout(Fields fields, long byteSize, Geometry placed) {
    this(fields, byteSize, ABSENT, ABSENT);
    this.geometry = placed;
    VarHandle.storeStoreFence();
  }

  static Layout of(Fields fields, long byteSize, Geometry geometry) {
    return new Layout(fields, byteSize, geometry);
  }

  /** Returns an array of bytes. */
  public static Layout bytes(long count) {
    return array(BYTES, Byte.BYTES, count);
  }

  /** Returns a row-major matrix of bytes. */
  public static Layout bytes(long rows, long columns) {
    return matrix(BYTES, Byte.BYTES, rows, columns);
  }

  /** Returns a row-major volume of bytes. */
  public static Layout bytes(long planes, long rows, long columns) {
    return structOfArrays(BYTES, Box.of(planes, rows, columns));
  }

  /** Returns an array of ints. */
  public static Layout ints(long count) {
    return array(INTS, Integer.BYTES, count);
  }

  /** Returns a row-major matrix of ints. */
  public static Layout ints(long rows, long columns) {
    return matrix(INTS, Integer.BYTES, rows, columns);
  }

  /** Returns a row-major volume of ints. */
  public static Layout ints(long planes, long rows, long columns) {
    return structOfArrays(INTS, Box.of(planes, rows, columns));
  }

  /** Returns an array of longs. */
  public static Layout longs(long count) {
    return array(LONGS, Long.BYTES, count);
  }

  /** Returns a row-major matrix of longs. */
  public static Layout longs(long rows, long columns) {
    return matrix(LONGS, Long.BYTES, rows, columns);
  }

  /** Returns a row-major volume of longs. */
  public static Layout longs(long planes, long rows, long columns) {
    return structOfArrays(LONGS, Box.of(planes, rows, columns));
  }

  /** Returns an array of floats. */
  public static Layout floats(long count) {
    return array(FLOATS, Float.BYTES, count);
  }

  /** Returns a row-major matrix of floats. */
  public static Layout floats(long rows, long columns) {
    return matrix(FLOATS, Float.BYTES, rows, columns);
  }

  /** Returns a row-major volume of floats. */
  public static Layout floats(long planes, long rows, long columns) {
    return structOfArrays(FLOATS, Box.of(planes, rows, columns));
  }

  /** Returns an array of doubles. */
  public static Layout doubles(long count) {
    return array(DOUBLES, Double.BYTES, count);
  }

  /** Returns a row-major matrix of doubles. */
  public static Layout doubles(long rows, long columns) {
    return matrix(DOUBLES, Double.BYTES, rows, columns);
  }

  /** Returns a row-major volume of doubles. */
  public static Layout doubles(long planes, long rows, long columns) {
    return structOfArrays(DOUBLES, Box.of(planes, rows, columns));
  }

  /** Returns one array for each field, in order, padded only as their types require. */
  public static Layout structOfArrays(Fields fields, Box box) {
    if (fields.size() == 1) {
      Field only = fields.get(0);
      if (only.byteSize() % only.type().byteAlignment() == 0) {
        long bytes = Sizes.multiply(box.volume(), only.byteSize());
        return of(fields, bytes, Geometry.dense(box, only.byteSize()));
      }
    }
    return builder(fields, box).build();
  }

  /** Returns one record for each point, padded as a C struct of these fields is. */
  public static Layout arrayOfStructs(Fields fields, Box box) {
    return builder(fields, box).arrayOfStructs().build();
  }

  /** Starts a layout with padding, or with fields at given offsets. */
  public static Builder builder(Fields fields, Box box) {
    return new LayoutBuilder(fields, List.of(box));
  }

  /** Starts a layout over disjoint boxes of equal dimensions, stored box after box. */
  public static Builder builder(Fields fields, List<Box> boxes) {
    return new LayoutBuilder(fields, List.copyOf(boxes));
  }

  private static Layout array(Fields fields, int valueBytes, long count) {
    return new Layout(fields, Sizes.multiply(checkExtent(count), valueBytes), count, ABSENT);
  }

  private static Layout matrix(Fields fields, int valueBytes, long rows, long columns) {
    long count = Sizes.multiply(checkExtent(rows), checkExtent(columns));
    return new Layout(fields, Sizes.multiply(count, valueBytes), rows, columns);
  }

  private static long checkExtent(long extent) {
    if (extent < 0) {
      throw new IllegalArgumentException("An extent cannot be negative: " + extent);
    }
    return extent;
  }

  /** Returns the size that a segment needs to hold this layout. */
  public long byteSize() {
    return byteSize;
  }

  /** Returns the fields that every point has. */
  public Fields fields() {
    return fields;
  }

  /** Returns the smallest box around the points; for a view, the box that it was given. */
  public Box bounds() {
    return geometry().bounds;
  }

  /** Returns the points, as disjoint non-empty boxes in storage order. */
  public List<Box> boxes() {
    return geometry().pieces.stream().map(Piece::box).toList();
  }

  /** Allocates a segment for this layout, aligned to a cache line at least. */
  public MemorySegment allocate(SegmentAllocator allocator) {
    long alignment = CACHE_LINE_BYTES;
    for (Field field : fields) {
      alignment = Math.max(alignment, field.type().byteAlignment());
    }
    return allocator.allocate(byteSize, alignment);
  }

  /** Returns the accessor of the field with an id. A plain array's only field has id 0. */
  public Accessor field(int id) {
    return new Accessor(this, fields.indexOf(id));
  }

  /** Returns the accessor of the field with a name. */
  public Accessor field(String name) {
    return new Accessor(this, fields.indexOf(name));
  }

  /**
   * Returns the points in {@code box} where they lie now: a strided view of the same segment, with
   * the same size and coordinates.
   */
  public Layout view(Box box) {
    checkContains("layout", box);
    return of(fields, byteSize, geometry().view(box));
  }

  /** Returns the same bytes with every point's coordinates moved by one distance for each axis. */
  public Layout shift(long... distances) {
    return of(fields, byteSize, geometry().shift(distances));
  }

  /** Returns this layout with every field in one byte order. Opaque fields stay as they are. */
  public Layout withOrder(ByteOrder order) {
    return of(fields.withOrder(Objects.requireNonNull(order, "order")), byteSize, geometry());
  }

  /**
   * Returns a new layout of these fields over any box, in this one's arrangement (struct of arrays
   * or array of structs) and padded only as the types require.
   */
  public Layout dense(Box box) {
    return geometry().interleaved ? arrayOfStructs(fields, box) : structOfArrays(fields, box);
  }

  /** Returns {@link #dense(Box)} for only the fields that have the names of {@code selection}. */
  public Layout dense(Box box, Fields selection) {
    int[] ids = fields.indicesOf(selection);
    for (int i = 0; i < ids.length; i++) {
      ids[i] = fields.get(ids[i]).id();
    }
    Fields some = fields.select(ids);
    return geometry().interleaved ? arrayOfStructs(some, box) : structOfArrays(some, box);
  }

  /**
   * Returns the offset at which {@code box} already lies exactly as {@link #dense(Box)} would store
   * it, so that a slice can stand in for a copy; or nothing if it lies otherwise.
   */
  public OptionalLong contiguousOffset(Box box) {
    checkContains("layout", box);
    if (box.isEmpty()) {
      return OptionalLong.of(0);
    }
    Geometry here = geometry();
    List<Piece> pieces = here.piecesIn(box);
    if (pieces.size() != 1
        || !pieces.getFirst().box().equals(box)
        || !pieces.getFirst().hasConsecutiveSlots()) {
      return OptionalLong.empty();
    }
    Layout dense = dense(box);
    Geometry packed = dense.geometry();
    long slot = pieces.getFirst().firstSlot();
    long start = here.offsets[0] + slot * here.strides[0];
    for (int f = 0; f < fields.size(); f++) {
      if (here.strides[f] != packed.strides[f]
          || here.offsets[f] + slot * here.strides[f] != start + packed.offsets[f]) {
        return OptionalLong.empty();
      }
    }
    return start + dense.byteSize <= byteSize ? OptionalLong.of(start) : OptionalLong.empty();
  }

  Geometry geometry() {
    Geometry known = geometry;
    if (known == null) {
      Box box = extent1 == ABSENT ? Box.of(extent0) : Box.of(extent0, extent1);
      known = Geometry.dense(box, fields.get(0).byteSize());
      geometry = known;
    }
    return known;
  }

  void checkContains(String role, Box box) {
    if (!bounds().contains(box)) {
      throw new IllegalArgumentException(
          "The box " + box + " is outside the " + role + "'s bounds " + bounds());
    }
  }

  /** Returns whether the other layout has the same fields and points at the same offsets. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other == this
        || (other instanceof Layout that
            && byteSize == that.byteSize
            && fields.equals(that.fields)
            && geometry().equals(that.geometry()));
  }

  @Override
  public int hashCode() {
    return 31 * Long.hashCode(byteSize) + fields.hashCode();
  }

  @Override
  public String toString() {
    Geometry here = geometry();
    String arrangement = here.interleaved ? "array of structs " : "struct of arrays ";
    String what =
        fields.size() == 1 && fields.get(0).type() instanceof ValueLayout value
            ? value.carrier().getSimpleName() + "s"
            : arrangement + fields;
    String where = here.pieces.size() > 1 ? here.pieces.size() + " boxes in " : "";
    return what + " over " + where + here.bounds + ", " + byteSize + " bytes";
  }

  /**
   * Builds a layout with padding, or one that describes memory laid out by someone else. The
   * arrangement is a struct of arrays unless changed. For one thread. A method throws {@link
   * IllegalArgumentException} at a value that no layout can have.
   */
  public sealed interface Builder permits LayoutBuilder {
    /** Stores the fields of each point together, in a record padded as a C struct is. */
    Builder arrayOfStructs();

    /** Stores the fields of each point together, in a record of exactly this size. */
    Builder arrayOfStructs(long recordBytes);

    /**
     * Pads so that each array, or each record, starts at a multiple of a power of two. Offsets and
     * a record size that are given stay as they are.
     */
    Builder alignment(long bytes);

    /** Leaves room for this many unused points after each run along the last axis. */
    Builder rowPadding(long points);

    /** Gives each field's offset: that of its array in the segment, or its own in a record. */
    Builder offsets(long... byteOffsets);

    /**
     * Returns the layout.
     *
     * @throws IllegalArgumentException if boxes or fields overlap, an offset is negative, the
     *     fields do not fit the record, or the size overflows
     */
    Layout build();
  }
}
