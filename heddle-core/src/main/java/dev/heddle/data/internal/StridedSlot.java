package dev.heddle.data.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.memory.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A tile that is scattered over the user's segment, and so is packed for each task. */
final class StridedSlot extends NativeSlot {
  private final Box box;
  private final Layout arrayLayout;
  private final MemorySegment array;

  // Made at first use, by whichever threads come first.
  private volatile @Nullable CopyPlan packing;
  private volatile @Nullable CopyPlan unpacking;

  StridedSlot(Family<MemorySegment> family, Box box, Layout arrayLayout, MemorySegment array) {
    super(family, box, arrayLayout.dense(box));
    this.box = box;
    this.arrayLayout = arrayLayout;
    this.array = array;
  }

  @Override
  public void checkWritable() {
    checkWritable(array);
  }

  @Override
  public boolean isWrapped() {
    return true;
  }

  @Override
  public boolean isBlank() {
    return false;
  }

  @Override
  public long bytesToRead() {
    return layout.byteSize();
  }

  @Override
  public long largestBuffer() {
    return layout.byteSize();
  }

  @Override
  public long bytesToWrite() {
    return layout.byteSize();
  }

  @Override
  public MemorySegment openRead(@Nullable Buffer buffer) {
    return Objects.requireNonNull(buffer)
        .readOnlyPrefix(openWrite(buffer, Start.CONTENTS).byteSize());
  }

  @Override
  public MemorySegment openWrite(@Nullable Buffer buffer, Start start) {
    MemorySegment packed = slice(buffer, layout.byteSize());
    if (start == Start.CONTENTS) {
      planToDevice().run(array, packed);
    } else if (start == Start.ZEROS) {
      packed.fill((byte) 0);
    }
    return packed;
  }

  @Override
  public void checkReplacement(@Nullable MemorySegment opened, MemorySegment value) {
    if (!value.equals(opened) || value.byteSize() != layout.byteSize()) {
      throw new IllegalArgumentException(
          this + " is a tile of wrapped memory and cannot be trimmed");
    }
  }

  @Override
  public void commit(@Nullable MemorySegment packed) {
    planToHost().run(Objects.requireNonNull(packed), array);
  }

  @Override
  public void discard(int worker) {
    discardReplicas();
  }

  @Override
  HostRegion hostRegion() {
    return new HostRegion(array, Places.ANY, /* wrapped= */ true);
  }

  @Override
  Layout hostLayout() {
    return arrayLayout;
  }

  @Override
  CopyPlan planToDevice() {
    CopyPlan known = packing;
    if (known == null) {
      known = planTo(box, layout);
      packing = known;
    }
    return known;
  }

  @Override
  CopyPlan planToHost() {
    CopyPlan known = unpacking;
    if (known == null) {
      known = CopyPlan.of(layout, arrayLayout, box);
      unpacking = known;
    }
    return known;
  }

  @Override
  public void openForDevice(@Nullable Buffer buffer, boolean keepContents) {}

  @Override
  public void copyTo(CopyPlan plan, MemorySegment target) {
    plan.run(array, target);
  }

  @Override
  public long copyAllTo(MemorySegment target) {
    planToDevice().run(array, target);
    return layout.byteSize();
  }
}
