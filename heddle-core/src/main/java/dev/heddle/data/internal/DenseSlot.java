package dev.heddle.data.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.memory.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A native parcel that bodies use in place: a pooled buffer, or the user's own segment. */
public final class DenseSlot extends NativeSlot {
  private final boolean wrapped;

  /** The bytes between the points of a wrapped view or padded layout are the user's other data. */
  private final boolean wrappedWithGaps;

  private @Nullable Buffer buffer;

  /** The memory at the layout's size; null while blank. */
  private @Nullable MemorySegment capacity;

  /** What readers get: the prefix of the capacity that the last writer kept. */
  private @Nullable MemorySegment readOnly;

  DenseSlot(
      Family<MemorySegment> family,
      @Nullable Object key,
      Layout layout,
      @Nullable MemorySegment wrapped) {
    super(family, key, layout);
    this.wrapped = wrapped != null;
    this.wrappedWithGaps = wrapped != null && hasGaps(layout);
    if (wrapped != null) {
      capacity = wrapped;
      readOnly = wrapped.asReadOnly();
    }
  }

  /** Moves the contents of a once parcel, which has had its last reader, into this blank one. */
  public void takeOver(DenseSlot from) {
    buffer = from.buffer;
    capacity = from.capacity;
    readOnly = from.readOnly;
    copies = from.copies;
    from.copies = null;
    from.buffer = null;
    from.capacity = null;
    from.readOnly = null;
    if (isUnlisted()) {
      scope().track(this);
    }
  }

  /** Keeps the memory from ever being recycled. Its readers are not affected. */
  public void abandon() {
    buffer = null;
  }

  @Override
  public boolean forget() {
    // First, so that the scope's close finds its memory even if the heap is full here.
    if (space() != null) {
      scope().track(this);
    }
    return super.forget();
  }

  @Override
  public void checkWritable() {
    if (wrapped) {
      checkWritable(Objects.requireNonNull(capacity));
    }
  }

  @Override
  public boolean isWrapped() {
    return wrapped;
  }

  @Override
  public boolean isBlank() {
    return capacity == null;
  }

  @Override
  public boolean isAtHand() {
    return readOnly != null && copies == null;
  }

  @Override
  public long bytesToRead() {
    return capacity == null ? layout.byteSize() : NO_BUFFER;
  }

  @Override
  public long bytesToWrite() {
    return bytesToRead();
  }

  @Override
  public long largestBuffer() {
    return wrapped ? 0 : layout.byteSize();
  }

  @Override
  public boolean keepsBuffer() {
    return true;
  }

  @Override
  public MemorySegment openRead(@Nullable Buffer zeros) {
    MemorySegment contents = readOnly;
    return contents != null ? contents : readZeros(Objects.requireNonNull(zeros));
  }

  private MemorySegment readZeros(Buffer zeros) {
    return zeros.readOnlyPrefix(zeros.prefix(layout.byteSize()).fill((byte) 0).byteSize());
  }

  @Override
  public MemorySegment openWrite(@Nullable Buffer fresh, Start start) {
    MemorySegment whole = capacity;
    if (whole == null) {
      whole = slice(fresh, layout.byteSize());
      if (isUnlisted()) {
        scope().track(this);
      }
      buffer = fresh;
      capacity = whole;
      boolean dirty = !Objects.requireNonNull(fresh).isPristine();
      // A shared scope's buffer may have been that of a parcel which another graph has freed.
      boolean clears = start != Start.ANYTHING || scope().isShared();
      return clears && dirty ? whole.fill((byte) 0) : whole;
    }
    if (start == Start.ZEROS) {
      clear(whole);
    }
    MemorySegment kept = readOnly;
    boolean trimmed =
        start == Start.CONTENTS && kept != null && kept.byteSize() != whole.byteSize();
    return trimmed ? whole.asSlice(0, Objects.requireNonNull(kept).byteSize()) : whole;
  }

  private void clear(MemorySegment whole) {
    if (wrappedWithGaps) {
      FillPlan.builder(layout).zero(layout.fields()).build().run(whole);
    } else {
      whole.fill((byte) 0);
    }
  }

  @Override
  public void checkReplacement(@Nullable MemorySegment opened, MemorySegment value) {
    if (!value.isNative()
        || value.address() != Objects.requireNonNull(opened).address()
        || value.byteSize() > layout.byteSize()) {
      throw new IllegalArgumentException(
          this + " can only be set to a prefix of its own segment, such as get().asSlice(0, size)");
    }
  }

  @Override
  public void commit(@Nullable MemorySegment value) {
    long bytes = Objects.requireNonNull(value).byteSize();
    if (readOnly == null || readOnly.byteSize() != bytes) {
      readOnly =
          buffer != null
              ? buffer.readOnlyPrefix(bytes)
              : Objects.requireNonNull(capacity).asSlice(0, bytes).asReadOnly();
    }
  }

  @Override
  public void discard(int worker) {
    Buffer held = buffer;
    if (held != null) {
      buffer = null;
      capacity = null;
      readOnly = null;
      release(held, worker);
    } else {
      discardReplicas();
    }
    if (isUnlisted()) {
      scope().untrack(this);
    }
  }

  private void release(Buffer held, int worker) {
    HostMemory memory = scope().memory();
    Copies known = copies;
    if (known == null) {
      memory.release(held, worker);
    } else {
      copies = null;
      // An eviction may still be writing into the buffer.
      memory.releaseAfter(memory.places().deviceData().discard(known), held);
    }
  }

  @Override
  HostRegion hostRegion() {
    return new HostRegion(Objects.requireNonNull(capacity), wrapped ? Places.ANY : node(), wrapped);
  }

  @Override
  Layout hostLayout() {
    return layout;
  }

  @Override
  CopyPlan planToDevice() {
    return planBytes(layout.byteSize());
  }

  @Override
  CopyPlan planToHost() {
    return wrappedWithGaps ? CopyPlan.of(layout, layout) : planToDevice();
  }

  @Override
  public void openForDevice(@Nullable Buffer fresh, boolean keepContents) {
    commit(openWrite(fresh, keepContents && !isBlank() ? Start.CONTENTS : Start.ANYTHING));
  }

  /** Says whether the scope must track this slot itself, because no space would free it. */
  private boolean isUnlisted() {
    return forgotten || family.space() == null;
  }

  @Override
  public long heldBytes() {
    return buffer == null ? 0 : layout.byteSize();
  }

  @Override
  public void copyTo(CopyPlan plan, MemorySegment target) {
    plan.run(Objects.requireNonNull(capacity), target);
  }

  @Override
  public long copyAllTo(MemorySegment target) {
    MemorySegment contents = Objects.requireNonNull(readOnly);
    target.copyFrom(contents);
    return contents.byteSize();
  }
}
