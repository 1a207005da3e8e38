package dev.heddle.copy;

import dev.heddle.copy.internal.Converter;
import dev.heddle.copy.internal.Copier;
import dev.heddle.copy.internal.ElementType;
import dev.heddle.copy.internal.FieldTypes;
import dev.heddle.copy.internal.HostChannel;
import dev.heddle.copy.internal.Kernel;
import dev.heddle.copy.internal.Lane;
import dev.heddle.copy.internal.Patch;
import dev.heddle.copy.internal.Reducer;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A copy of some fields of a box between two layouts, planned once and run on any number of
 * segments. A point keeps its coordinates; {@link Layout#shift} moves them. Of a list of boxes, the
 * points that both layouts have are copied. No other byte of the target is written. Immutable, and
 * any number of threads may run it at once.
 *
 * {@snippet :
 * CopyPlan toRows = CopyPlan.of(columns, rows);
 * CopyPlan swap = CopyPlan.builder(a, b).box(tile).fields(List.of("u", "v"), List.of("v", "u")).build();
 * toRows.run(columnBytes, rowBytes);
 * }
 *
 * <p>Paired fields have one type, and a copy converts their byte order. A field of bytes, opaque
 * ones too, pairs with any of its size. For other pairs, ask the builder to {@link Builder#convert}
 * or to {@link Builder#copyBits}.
 *
 * <p>Whatever is refused gives an {@link IllegalArgumentException} before a byte is written.
 * Planning refuses an unknown field, a repeated target field, paired fields that do not match and a
 * box out of bounds. Running refuses a segment that is smaller than its layout, one over a Java
 * array of another type or byte order than a copied field, a read-only target, and a byte that
 * would be both read and written.
 */
public final class CopyPlan {
  static {
    Transfer.openPlans(plan -> plan.transfer);
  }

  private final Transfer transfer;

  private CopyPlan(Transfer transfer) {
    this.transfer = transfer;
  }

  /** Plans to fill all of {@code target}, each field from the source's field of the same name. */
  public static CopyPlan of(Layout source, Layout target) {
    return builder(source, target).build();
  }

  /** Plans as {@link #of(Layout, Layout)} does, but only for the points in {@code box}. */
  public static CopyPlan of(Layout source, Layout target, Box box) {
    return builder(source, target).box(box).build();
  }

  /** Starts a plan that chooses its fields, converts or reduces. */
  public static Builder builder(Layout source, Layout target) {
    return new Builder(source, target);
  }

  /** Returns the number of bytes that one run writes. */
  public long byteCount() {
    return transfer.loop().bytes();
  }

  /** Returns the planner's choice and its reasons, in a few lines for people. */
  public String explain() {
    return transfer.explain();
  }

  /** Copies on the calling thread. */
  public void run(MemorySegment source, MemorySegment target) {
    transfer.run(source, target);
  }

  /**
   * Copies on a queue's workers, in steps of at most 256 KiB between which they run other tasks. A
   * large copy is spread over all of them, or over those of the target's NUMA node. The value ends,
   * well or not, only once neither segment is in use.
   *
   * @throws IllegalArgumentException also if a segment is confined to one thread
   * @throws java.util.concurrent.RejectedExecutionException if the queue is closed
   */
  public AsyncValue<@Nullable Void> runAsync(
      WorkQueue queue, MemorySegment source, MemorySegment target) {
    return HostChannel.run(queue, transfer, source, target);
  }

  /** Returns a cursor that copies in bounded steps. It has not moved anything yet. */
  public CopyCursor cursor(MemorySegment source, MemorySegment target) {
    transfer.check(source, target);
    return new CopyCursor(transfer.loop(), source, target);
  }

  @Override
  public String toString() {
    return explain().lines().findFirst().orElseThrow();
  }

  /**
   * Describes a copy. Unless changed, it covers the target's bounds and fills each of the target's
   * fields from the source's field of the same name. For one thread.
   */
  public static final class Builder {
    /** What becomes of paired fields of different types. */
    private enum UnlikeTypes {
      REFUSE,
      CONVERT,
      COPY_BITS
    }

    private final Layout source;
    private final Layout target;
    private Box box;
    private @Nullable Reduction reduction;
    private UnlikeTypes unlikeTypes = UnlikeTypes.REFUSE;

    // Indices into each layout's fields; both null, or both of one length.
    private int @Nullable [] sourceFields;
    private int @Nullable [] targetFields;

    private Builder(Layout source, Layout target) {
      this.source = Objects.requireNonNull(source, "source");
      this.target = target;
      this.box = target.bounds();
    }

    /** Copies only the points in a box, which must be within both layouts' bounds. */
    public Builder box(Box box) {
      this.box = Objects.requireNonNull(box, "box");
      return this;
    }

    /** Copies only the fields that have the names of {@code selection} in both layouts. */
    public Builder fields(Fields selection) {
      return pair(source.fields().indicesOf(selection), target.fields().indicesOf(selection));
    }

    /** Pairs fields by their position in two lists of ids. A source field may be repeated. */
    public Builder fields(int[] sourceIds, int[] targetIds) {
      return pair(indices(source, sourceIds), indices(target, targetIds));
    }

    /** Pairs fields by their position in two lists of names. A source field may be repeated. */
    public Builder fields(List<String> sourceNames, List<String> targetNames) {
      return pair(
          sourceNames.stream().mapToInt(source.fields()::indexOf).toArray(),
          targetNames.stream().mapToInt(target.fields()::indexOf).toArray());
    }

    /**
     * Lets paired fields be numbers of different types, {@code byte} and {@code char} included.
     * Each value is converted as by Java's cast. Replaces {@link #copyBits}.
     */
    public Builder convert() {
      unlikeTypes = UnlikeTypes.CONVERT;
      return this;
    }

    /**
     * Lets paired fields have different types of one size. Each value keeps its bits, as with
     * {@link Float#intBitsToFloat}, and takes the target's byte order. Replaces {@link #convert}.
     */
    public Builder copyBits() {
      unlikeTypes = UnlikeTypes.COPY_BITS;
      return this;
    }

    /**
     * Combines each value into the target rather than replacing it. Paired fields must have one
     * type: {@code int}, {@code long}, {@code float} or {@code double}, in native byte order.
     */
    public Builder reduce(Reduction reduction) {
      this.reduction = Objects.requireNonNull(reduction, "reduction");
      return this;
    }

    /** Checks the description and plans the copy. */
    public CopyPlan build() {
      source.checkContains("source", box);
      target.checkContains("target", box);
      Geometry from = source.geometry();
      Geometry to = target.geometry();
      int[] reads =
          sourceFields != null ? sourceFields : source.fields().indicesOf(target.fields());
      List<Lane> lanes = new ArrayList<>(reads.length);
      List<Field> fieldsRead = new ArrayList<>(reads.length);
      List<Field> fieldsWritten = new ArrayList<>(reads.length);
      for (int i = 0; i < reads.length; i++) {
        int read = reads[i];
        int written = targetFields != null ? targetFields[i] : i;
        Field field = target.fields().get(written);
        fieldsRead.add(source.fields().get(read));
        fieldsWritten.add(field);
        Kernel kernel = kernel(fieldsRead.getLast(), field);
        lanes.add(
            new Lane(
                from.offsets[read],
                from.strides[read],
                to.offsets[written],
                to.strides[written],
                field.byteSize(),
                kernel));
      }
      List<Patch> patches = new ArrayList<>(1);
      Piece.forEachOverlap(
          from.piecesIn(box), to.piecesIn(box), (one, other) -> patches.add(one.patchTo(other)));
      var sourceEnd = new Transfer.End(source.byteSize(), FieldTypes.of(fieldsRead));
      var targetEnd = new Transfer.End(target.byteSize(), FieldTypes.of(fieldsWritten));
      return new CopyPlan(new Transfer(lanes, patches, sourceEnd, targetEnd, true));
    }

    private Builder pair(int[] reads, int[] writes) {
      if (reads.length != writes.length) {
        throw new IllegalArgumentException(
            "Cannot pair "
                + reads.length
                + " source fields with "
                + writes.length
                + " target fields");
      }
      var seen = new BitSet();
      for (int written : writes) {
        if (seen.get(written)) {
          throw new IllegalArgumentException(
              "Target field " + target.fields().get(written) + " is repeated");
        }
        seen.set(written);
      }
      sourceFields = reads;
      targetFields = writes;
      return this;
    }

    private static int[] indices(Layout layout, int[] ids) {
      int[] indices = new int[ids.length];
      for (int i = 0; i < ids.length; i++) {
        indices[i] = layout.fields().indexOf(ids[i]);
      }
      return indices;
    }

    private Kernel kernel(Field read, Field written) {
      if (reduction != null) {
        return reducer(reduction, read, written);
      }
      ElementType from = ElementType.of(read.type());
      ElementType to = ElementType.of(written.type());
      if (from != to && unlikeTypes == UnlikeTypes.CONVERT && from.isNumber() && to.isNumber()) {
        return Converter.casting(read.type(), written.type());
      }
      if (!from.matches(to) && unlikeTypes != UnlikeTypes.COPY_BITS) {
        throw new IllegalArgumentException(
            "Source field %s has type %s but target field %s has type %s. Ask the builder to convert(), which casts numbers, or to copyBits()"
                .formatted(read, from, written, to));
      }
      if (read.byteSize() != written.byteSize()) {
        throw new IllegalArgumentException(
            "Source field %s has %d bytes but target field %s has %d"
                .formatted(read, read.byteSize(), written, written.byteSize()));
      }
      return from.isBytes() || to.isBytes()
          ? Copier.KERNEL
          : Converter.keepingBits(read.type(), written.type());
    }

    private static Kernel reducer(Reduction reduction, Field read, Field written) {
      Class<?> carrier = read.nativeCarrier();
      Kernel kernel = carrier == written.nativeCarrier() ? Reducer.of(reduction, carrier) : null;
      if (kernel == null) {
        throw new IllegalArgumentException(
            "Cannot reduce field "
                + read
                + " into "
                + written
                + ": they need one type: int, long, float or double, in native byte order");
      }
      return kernel;
    }
  }
}
