package dev.heddle.copy.internal;

import dev.heddle.copy.internal.Patch.Axis;
import java.util.BitSet;
import java.util.List;

/** The bytes that a transfer touches on one side. Immutable. */
final class Footprint {
  /** The exact test looks at this many bytes at a time, with one bit for each. */
  private static final long WINDOW_BYTES = 1 << 26;

  @FunctionalInterface
  private interface RunTest {
    /** Is given a run as offsets into the window. */
    boolean test(int from, int to);
  }

  private final List<Lane> lanes;
  private final List<Patch> patches;
  private final Side side;

  Footprint(List<Lane> lanes, List<Patch> patches, Side side) {
    this.lanes = lanes;
    this.patches = patches;
    this.side = side;
  }

  /**
   * Returns whether a byte is in both footprints. The answer is exact, so one segment can be both
   * ends of a copy between its own fields or boxes.
   *
   * @param distance how far the other's segment starts after this one's
   */
  boolean overlaps(Footprint other, long distance) {
    if (isEmpty() || other.isEmpty() || usesOtherBytesOfEachRecord(other, distance)) {
      return false;
    }
    long end = Math.min(end(), other.end() + distance);
    var touched = new BitSet();
    for (long at = Math.max(start(), other.start() + distance); at < end; at += WINDOW_BYTES) {
      long length = Math.min(WINDOW_BYTES, end - at);
      touched.clear();
      anyRun(
          at,
          length,
          (from, to) -> {
            touched.set(from, to);
            return false;
          });
      if (other.anyRun(at - distance, length, (from, to) -> anySet(touched, from, to))) {
        return true;
      }
    }
    return false;
  }

  private boolean isEmpty() {
    return patches.isEmpty() || lanes.isEmpty();
  }

  private boolean hasStride(long bytes) {
    return lanes.stream().allMatch(lane -> stride(lane) == bytes);
  }

  /** Settles a copy between the fields of one array of structs without visiting its points. */
  private boolean usesOtherBytesOfEachRecord(Footprint other, long distance) {
    long recordBytes = stride(lanes.getFirst());
    if (recordBytes == 0
        || recordBytes > WINDOW_BYTES
        || !hasStride(recordBytes)
        || !other.hasStride(recordBytes)) {
      return false;
    }
    return !inRecord(0, (int) recordBytes).intersects(other.inRecord(distance, (int) recordBytes));
  }

  /** Returns the touched offsets modulo a record's size. */
  private BitSet inRecord(long shift, int recordBytes) {
    var touched = new BitSet();
    for (Lane lane : lanes) {
      int from = Math.floorMod(offset(lane, 0) + shift, recordBytes);
      int to = from + (int) bytes(lane);
      touched.set(from, Math.min(to, recordBytes));
      touched.set(0, Math.max(0, to - recordBytes));
    }
    return touched;
  }

  /** {@code nextSetBit} alone would scan far past each short run. */
  private static boolean anySet(BitSet bits, int from, int to) {
    return to - from == 1 ? bits.get(from) : !bits.get(from, to).isEmpty();
  }

  private long start() {
    long slot = Long.MAX_VALUE;
    for (Patch patch : patches) {
      slot = Math.min(slot, firstSlot(patch));
    }
    long start = Long.MAX_VALUE;
    for (Lane lane : lanes) {
      start = Math.min(start, offset(lane, slot));
    }
    return start;
  }

  private long end() {
    long slot = 0;
    for (Patch patch : patches) {
      slot = Math.max(slot, firstSlot(patch) + reach(patch.axes()));
    }
    long end = 0;
    for (Lane lane : lanes) {
      end = Math.max(end, offset(lane, slot) + bytes(lane));
    }
    return end;
  }

  private boolean anyRun(long windowStart, long length, RunTest test) {
    for (Lane lane : lanes) {
      for (Patch patch : patches) {
        if (anyRun(
            lane, patch.axes(), offset(lane, firstSlot(patch)) - windowStart, length, test)) {
          return true;
        }
      }
    }
    return false;
  }

  private boolean anyRun(Lane lane, List<Axis> axes, long at, long length, RunTest test) {
    long stride = stride(lane);
    long end = at + reach(axes) * stride + bytes(lane);
    if (end <= 0 || at >= length) {
      return false;
    }
    long step = axes.isEmpty() ? 0 : pitch(axes.getFirst()) * stride;
    if (step == 0 || (axes.size() == 1 && step == bytes(lane))) {
      return test.test((int) Math.max(at, 0), (int) Math.min(end, length));
    }
    List<Axis> inner = axes.size() == 1 ? List.of() : axes.subList(1, axes.size());
    long count = Math.min(axes.getFirst().count(), Math.ceilDiv(length - at, step));
    for (long i = Math.max(0, -at / step); i < count; i++) {
      if (anyRun(lane, inner, at + i * step, length, test)) {
        return true;
      }
    }
    return false;
  }

  /** Returns the slots from the first point of some axes to the last. */
  private long reach(List<Axis> axes) {
    long slots = 0;
    for (Axis axis : axes) {
      slots += (axis.count() - 1) * pitch(axis);
    }
    return slots;
  }

  private long firstSlot(Patch patch) {
    return side.of(patch.sourceSlot(), patch.targetSlot());
  }

  private long pitch(Axis axis) {
    return side.of(axis.sourcePitch(), axis.targetPitch());
  }

  private long bytes(Lane lane) {
    return side.of(lane.sourceBytes(), lane.bytes());
  }

  private long stride(Lane lane) {
    return side.of(lane.sourceStride(), lane.targetStride());
  }

  private long offset(Lane lane, long slot) {
    return side.of(lane.sourceOffset(), lane.targetOffset()) + slot * stride(lane);
  }
}
