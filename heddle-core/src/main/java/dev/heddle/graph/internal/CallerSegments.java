package dev.heddle.graph.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.FieldTypes;
import dev.heddle.copy.internal.HeapSegments;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** Fits the segments that {@code get} and {@code set} are given to the layout of their data. */
final class CallerSegments {
  private CallerSegments() {}

  /** Returns room on the Java heap for a copy of {@code data}. */
  static MemorySegment onHeap(long bytes, Object data) {
    if (bytes > HeapSegments.MAX_BYTES) {
      throw new IllegalArgumentException(data + " is too large for the heap: give get a target");
    }
    return HeapSegments.allocate(bytes);
  }

  static void checkSize(String role, MemorySegment segment, Object data, Layout layout) {
    if (segment.byteSize() < layout.byteSize()) {
      throw new IllegalArgumentException(
          "The %s has %d bytes, and %s has %d"
              .formatted(role, segment.byteSize(), data, layout.byteSize()));
    }
  }

  /**
   * Returns how data lies in a segment: in its own layout, except that a Java array of numbers has
   * the native byte order.
   *
   * @throws IllegalArgumentException if the array has another type than some field
   */
  static Layout layoutIn(String role, MemorySegment segment, Object data, Layout layout) {
    if (HeapSegments.typeOf(segment).isBytes()) {
      return layout;
    }
    FieldTypes types = FieldTypes.of(layout.fields());
    if (types.anySwapped()) {
      return layoutIn(role, segment, data, layout.withOrder(ByteOrder.nativeOrder()));
    }
    types.checkArray(role, segment, data);
    return layout;
  }

  /**
   * Returns bytes in another layout that differs at most in byte order. They may end early, as a
   * trimmed parcel does.
   */
  static MemorySegment reordered(MemorySegment bytes, Layout from, Layout to) {
    if (from.equals(to)) {
      return bytes;
    }
    MemorySegment whole = onHeap(from.byteSize(), from).copyFrom(bytes);
    MemorySegment result = onHeap(to.byteSize(), to).copyFrom(bytes);
    CopyPlan.of(from, to).run(whole, result);
    return result.asSlice(0, bytes.byteSize());
  }
}
