package dev.heddle.copy;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Places the fields and points of a layout. */
final class LayoutBuilder implements Layout.Builder {
  private final Fields fields;
  private final List<Box> boxes;
  private boolean interleaved;
  private long alignment = 1;
  private long rowPadding;

  /** Zero until given. */
  private long recordBytes;

  private long @Nullable [] givenOffsets;

  LayoutBuilder(Fields fields, List<Box> boxes) {
    this.fields = Objects.requireNonNull(fields, "fields");
    if (boxes.isEmpty()) {
      throw new IllegalArgumentException("A layout needs at least one box");
    }
    this.boxes = boxes;
  }

  @Override
  public LayoutBuilder arrayOfStructs() {
    interleaved = true;
    recordBytes = 0;
    return this;
  }

  @Override
  public LayoutBuilder arrayOfStructs(long recordBytes) {
    if (recordBytes <= 0) {
      throw new IllegalArgumentException("A record's size must be positive: " + recordBytes);
    }
    interleaved = true;
    this.recordBytes = recordBytes;
    return this;
  }

  @Override
  public LayoutBuilder alignment(long bytes) {
    if (bytes <= 0 || Long.bitCount(bytes) != 1) {
      throw new IllegalArgumentException("An alignment must be a power of two: " + bytes);
    }
    alignment = bytes;
    return this;
  }

  @Override
  public LayoutBuilder rowPadding(long points) {
    if (points < 0) {
      throw new IllegalArgumentException("Row padding cannot be negative: " + points);
    }
    rowPadding = points;
    return this;
  }

  @Override
  public LayoutBuilder offsets(long... byteOffsets) {
    if (byteOffsets.length != fields.size()) {
      throw new IllegalArgumentException(
          "Got " + byteOffsets.length + " offsets for " + fields.size() + " fields");
    }
    givenOffsets = byteOffsets.clone();
    return this;
  }

  @Override
  public Layout build() {
    List<Piece> pieces = new ArrayList<>(boxes.size());
    long slots = 0;
    for (Box box : boxes) {
      boxes.getFirst().checkDimensions(box.dimensions());
      if (!box.isEmpty()) {
        long rowPitch = Sizes.add(box.extentFromLast(0), rowPadding);
        long planePitch = Sizes.multiply(rowPitch, box.extentFromLast(1));
        pieces.add(new Piece(box, slots, planePitch, rowPitch));
        slots = Sizes.add(slots, Sizes.multiply(planePitch, box.extentFromLast(2)));
      }
    }
    Box bounds = pieces.isEmpty() ? boxes.getFirst() : disjointHull(pieces);

    long[] strides = new long[fields.size()];
    long[] lengths = new long[fields.size()];
    for (int f = 0; f < strides.length; f++) {
      Field field = fields.get(f);
      strides[f] = Sizes.alignUp(field.byteSize(), field.type().byteAlignment());
      lengths[f] = interleaved ? field.byteSize() : Sizes.multiply(slots, strides[f]);
    }
    long[] offsets = givenOffsets == null ? pack(lengths) : checked(givenOffsets, lengths);
    long bytes = 0;
    for (int f = 0; f < offsets.length; f++) {
      bytes = Math.max(bytes, Sizes.add(offsets[f], lengths[f]));
    }
    if (interleaved) {
      Arrays.fill(strides, recordSize(bytes));
      bytes = Sizes.multiply(slots, strides[0]);
    }
    return Layout.of(fields, bytes, new Geometry(bounds, pieces, offsets, strides, interleaved));
  }

  private static Box disjointHull(List<Piece> pieces) {
    Piece.forEachOverlap(
        pieces,
        pieces,
        (one, other) -> {
          if (one.firstSlot() != other.firstSlot()) {
            throw new IllegalArgumentException(
                "The boxes " + one.box() + " and " + other.box() + " overlap");
          }
        });
    Box hull = pieces.getFirst().box();
    for (Piece piece : pieces.subList(1, pieces.size())) {
      hull = hull.hull(piece.box());
    }
    return hull;
  }

  private long[] pack(long[] lengths) {
    long[] offsets = new long[lengths.length];
    long end = 0;
    for (int f = 0; f < offsets.length; f++) {
      long natural = fields.get(f).type().byteAlignment();
      offsets[f] = Sizes.alignUp(end, interleaved ? natural : Math.max(natural, alignment));
      end = Sizes.add(offsets[f], lengths[f]);
    }
    return offsets;
  }

  private long[] checked(long[] offsets, long[] lengths) {
    List<Integer> order =
        IntStream.range(0, offsets.length)
            .boxed()
            .sorted(Comparator.comparingLong(f -> offsets[f]))
            .toList();
    int previous = order.getFirst();
    if (offsets[previous] < 0) {
      throw new IllegalArgumentException(
          "Field " + fields.get(previous) + " has the negative offset " + offsets[previous]);
    }
    for (int f : order.subList(1, order.size())) {
      if (offsets[f] - offsets[previous] < lengths[previous]) {
        throw new IllegalArgumentException(
            "Fields " + fields.get(previous) + " and " + fields.get(f) + " overlap");
      }
      previous = f;
    }
    return offsets;
  }

  private long recordSize(long usedBytes) {
    if (recordBytes == 0) {
      long strictest = alignment;
      for (Field field : fields) {
        strictest = Math.max(strictest, field.type().byteAlignment());
      }
      return Sizes.alignUp(usedBytes, strictest);
    }
    if (recordBytes < usedBytes) {
      throw new IllegalArgumentException(
          "The fields need " + usedBytes + " bytes but a record has " + recordBytes);
    }
    return recordBytes;
  }
}
