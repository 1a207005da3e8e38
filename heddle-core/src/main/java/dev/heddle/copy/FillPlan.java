package dev.heddle.copy;

import dev.heddle.copy.internal.Copier;
import dev.heddle.copy.internal.FieldTypes;
import dev.heddle.copy.internal.HostChannel;
import dev.heddle.copy.internal.Lane;
import dev.heddle.copy.internal.Patch;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sets some fields of a box to constants: a copy whose source is one point. It is planned, batched
 * and refused as a {@link CopyPlan} is, and writes no other byte. Immutable, and any number of
 * threads may run it at once.
 *
 * {@snippet :
 * FillPlan wall = FillPlan.builder(grid)
 *     .box(edge)
 *     .set(fields.select("heat"), 273.15)
 *     .zero(fields.select("u", "v"))
 *     .build();
 * wall.run(segment);
 * }
 */
public final class FillPlan {
  private final MemorySegment values;
  private final Transfer transfer;

  private FillPlan(MemorySegment values, Transfer transfer) {
    this.values = values;
    this.transfer = transfer;
  }

  /** Starts a plan that covers the layout's bounds and sets no field yet. */
  public static Builder builder(Layout target) {
    return new Builder(target);
  }

  /** Returns the number of bytes that one run writes. */
  public long byteCount() {
    return transfer.loop().bytes();
  }

  /** Fills on the calling thread. */
  public void run(MemorySegment target) {
    transfer.run(values, target);
  }

  /** Fills on a queue's workers, as {@link CopyPlan#runAsync} copies. */
  public AsyncValue<@Nullable Void> runAsync(WorkQueue queue, MemorySegment target) {
    return HostChannel.run(queue, transfer, values, target);
  }

  /** Returns a cursor that fills in bounded steps. It has not written anything yet. */
  public CopyCursor cursor(MemorySegment target) {
    transfer.check(values, target);
    return new CopyCursor(transfer.loop(), values, target);
  }

  /** Describes a fill. Fields are found by name, and each may be set once. For one thread. */
  public static final class Builder {
    private final Layout target;
    private final Map<Integer, byte[]> valueByIndex = new TreeMap<>();
    private Box box;

    private Builder(Layout target) {
      this.target = target;
      this.box = target.bounds();
    }

    /** Fills only the points in a box, which must be within the layout's bounds. */
    public Builder box(Box box) {
      this.box = Objects.requireNonNull(box, "box");
      return this;
    }

    /** Sets every byte of some fields to zero. */
    public Builder zero(Fields fields) {
      return put(fields, field -> new byte[Math.toIntExact(field.byteSize())]);
    }

    /** Sets numeric fields to a whole number, which must be in the range of each integer type. */
    public Builder set(Fields fields, long value) {
      return put(fields, field -> encode(field, value));
    }

    /** Sets {@code float} and {@code double} fields to the nearest value that they can hold. */
    public Builder set(Fields fields, double value) {
      return put(fields, field -> encode(field, value));
    }

    /** Sets fields of any type to these bytes, which must be of their size. */
    public Builder set(Fields fields, byte[] value) {
      byte[] bytes = value.clone();
      return put(
          fields,
          field -> {
            if (field.byteSize() != bytes.length) {
              throw cannotHold(field, bytes.length + " bytes");
            }
            return bytes;
          });
    }

    /** Checks the description and plans the fill. */
    public FillPlan build() {
      target.checkContains("target", box);
      Geometry to = target.geometry();
      var values = new ByteArrayOutputStream();
      List<Lane> lanes = new ArrayList<>(valueByIndex.size());
      valueByIndex.forEach(
          (f, value) -> {
            lanes.add(
                new Lane(
                    values.size(), 0, to.offsets[f], to.strides[f], value.length, Copier.KERNEL));
            values.writeBytes(value);
          });
      List<Patch> patches = to.piecesIn(box).stream().map(piece -> piece.patchTo(piece)).toList();
      List<Field> written = valueByIndex.keySet().stream().map(target.fields()::get).toList();
      var transfer =
          new Transfer(
              lanes,
              patches,
              new Transfer.End(values.size(), FieldTypes.of(List.of())),
              new Transfer.End(target.byteSize(), FieldTypes.of(written)),
              true);
      return new FillPlan(MemorySegment.ofArray(values.toByteArray()), transfer);
    }

    private Builder put(Fields fields, Function<Field, byte[]> value) {
      Map<Integer, byte[]> added = new TreeMap<>();
      for (int index : target.fields().indicesOf(fields)) {
        Field field = target.fields().get(index);
        if (valueByIndex.containsKey(index)) {
          throw new IllegalArgumentException("Target field " + field + " is repeated");
        }
        added.put(index, value.apply(field));
      }
      valueByIndex.putAll(added);
      return this;
    }

    private static byte[] encode(Field field, Number value) {
      byte[] bytes = new byte[Long.BYTES];
      MemorySegment place = MemorySegment.ofArray(bytes);
      long whole = value.longValue();
      boolean isWhole = value instanceof Long;
      switch (field.type() instanceof ValueLayout one ? one.withByteAlignment(1) : field.type()) {
        case ValueLayout.OfDouble type -> place.set(type, 0, value.doubleValue());
        case ValueLayout.OfFloat type -> place.set(type, 0, value.floatValue());
        case ValueLayout.OfLong type when isWhole -> place.set(type, 0, whole);
        case ValueLayout.OfInt type when isWhole && whole == (int) whole ->
            place.set(type, 0, (int) whole);
        case ValueLayout.OfShort type when isWhole && whole == (short) whole ->
            place.set(type, 0, (short) whole);
        case ValueLayout.OfByte type when isWhole && whole == (byte) whole ->
            place.set(type, 0, (byte) whole);
        default -> throw cannotHold(field, value.toString());
      }
      return Arrays.copyOf(bytes, (int) field.byteSize());
    }

    private static IllegalArgumentException cannotHold(Field field, String value) {
      return new IllegalArgumentException(
          "Field " + field + " of type " + field.type() + " cannot hold " + value);
    }
  }
}
