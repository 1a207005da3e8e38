package dev.heddle.data.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Field;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.memory.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A parcel of native memory. */
public abstract sealed class NativeSlot extends Slot<MemorySegment> permits DenseSlot, StridedSlot {
  final Layout layout;

  /** Null until a device uses the parcel; the host then no longer has the contents for certain. */
  volatile @Nullable Copies copies;

  NativeSlot(Family<MemorySegment> family, @Nullable Object key, Layout layout) {
    super(family, key);
    this.layout = Objects.requireNonNull(layout, "layout");
  }

  /** Returns the first {@code bytes} of a buffer that the task has reserved. */
  public static MemorySegment slice(@Nullable Buffer buffer, long bytes) {
    return Objects.requireNonNull(buffer).prefix(bytes);
  }

  /** Returns the live native slot behind a handle, or refuses an object parcel. */
  public static NativeSlot of(Slot<MemorySegment> slot) {
    if (slot instanceof NativeSlot nativeSlot) {
      return nativeSlot;
    }
    throw new IllegalArgumentException(slot + " is an object parcel, not a native one");
  }

  /** Returns whether some of a layout's bytes belong to no point. */
  public static boolean hasGaps(Layout layout) {
    long pointBytes = 0;
    for (Field field : layout.fields()) {
      pointBytes += field.byteSize();
    }
    long points = 0;
    for (Box box : layout.boxes()) {
      points += box.volume();
    }
    return points * pointBytes != layout.byteSize();
  }

  /** Plans a copy of the target's fields of the points in {@code box}, for {@link #copyTo}. */
  public final CopyPlan planTo(Box box, Layout targetLayout) {
    return CopyPlan.of(hostLayout(), targetLayout, box);
  }

  /** Runs a plan from {@link #planTo}. The slot must not be blank. */
  public abstract void copyTo(CopyPlan plan, MemorySegment target);

  /** Copies the contents, which must not be blank, and returns their size after any trimming. */
  public abstract long copyAllTo(MemorySegment target);

  public final boolean hasBeenOnDevice() {
    return copies != null;
  }

  /** Returns the user's segment that the points of a wrapped parcel lie in. */
  public final MemorySegment wrappedMemory() {
    return hostRegion().segment();
  }

  /** Returns addresses that cover the points of a wrapped parcel. */
  public final List<Extent> extents() {
    return Extent.of(hostLayout().view(layout.bounds()), wrappedMemory().address());
  }

  /** Returns whether some byte belongs to a point of this wrapped parcel and of another. */
  public final boolean sharesMemoryWith(NativeSlot other) {
    long distance = other.wrappedMemory().address() - wrappedMemory().address();
    return Transfer.of(planToHost()).sharesTarget(Transfer.of(other.planToHost()), distance);
  }

  /** Returns the host's memory of a slot that is not blank. */
  abstract HostRegion hostRegion();

  /** Returns how the parcel's points lie in {@link #hostRegion}. */
  abstract Layout hostLayout();

  abstract CopyPlan planToDevice();

  abstract CopyPlan planToHost();

  static CopyPlan planBytes(long count) {
    return CopyPlan.of(Layout.bytes(count), Layout.bytes(count));
  }

  /** Readies the host's side for a writer on a device, and keeps the buffer if there is one. */
  public abstract void openForDevice(@Nullable Buffer buffer, boolean keepContents);

  /** Drops the replicas of wrapped memory, whose contents are lost. */
  final void discardReplicas() {
    Copies known = copies;
    if (known != null) {
      var _ = scope().memory().places().deviceData().discard(known);
    }
  }

  @Override
  public final Layout layout() {
    return layout;
  }

  @Override
  public final Slot<MemorySegment> twinIn(Store scope) {
    return twinIn(scope, layout);
  }

  /** Returns a twin with another layout. */
  public final DenseSlot twinIn(Store scope, Layout other) {
    return new DenseSlot(twinFamily(scope), key, other, null);
  }

  /**
   * Copies contents into what {@link #openWrite} gave, and returns what is then to be committed.
   */
  public final MemorySegment fill(MemorySegment opened, MemorySegment contents) {
    if (isWrapped() && contents.byteSize() == layout.byteSize()) {
      // The bytes between the points of a view or a padded layout are the user's other data.
      CopyPlan.of(layout, layout).run(contents, opened);
      return opened;
    }
    return opened.asSlice(0, contents.byteSize()).copyFrom(contents);
  }

  final void checkWritable(MemorySegment wrapped) {
    if (wrapped.isReadOnly()) {
      throw new IllegalArgumentException(
          this + " wraps a read-only segment, so no task can write it");
    }
  }
}
