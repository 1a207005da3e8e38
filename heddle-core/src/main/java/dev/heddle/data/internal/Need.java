package dev.heddle.data.internal;

import dev.heddle.device.internal.DeviceBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One buffer that a task needs on a device. */
public final class Need {
  /**
   * What the buffer must hold at the start. Unless it is read, a parcel's is its contents at the
   * end.
   */
  public enum Kind {
    READ,
    UPDATE,
    /** It is cleared as the task's work begins, which is after the gathers have read it. */
    ZEROS,
    /** Any bytes will do that are not another graph's. */
    ANYTHING,
    /** The task copies into all of it before its work begins. */
    PACKED,
    /** Likewise, but into a part, and the rest is zeros. */
    PARTLY_PACKED
  }

  final Kind kind;
  final long bytes;
  final @Nullable NativeSlot slot;

  // Set under the DeviceData's monitor, before the reservation is granted.
  Copies.@Nullable Replica replica;
  @Nullable DeviceBuffer buffer;

  /** Whether all that the buffer holds is data of its parcel's own scope. */
  boolean recycled;

  private boolean written;

  /** Asks for a replica of a parcel, which must not be blank by the time it is reserved. */
  public Need(Kind kind, NativeSlot slot) {
    this.kind = kind;
    this.slot = slot;
    this.bytes = slot.layout().byteSize();
  }

  /** Asks for memory that lives only as long as the task. */
  public Need(Kind kind, long bytes) {
    this.kind = kind;
    this.slot = null;
    this.bytes = bytes;
  }

  public DeviceBuffer buffer() {
    return Objects.requireNonNull(buffer);
  }

  /** Makes the buffer the parcel's contents at the end, although it was reserved for reading. */
  public void willBeWritten() {
    written = true;
  }

  /** Returns whether the granted buffer must be cleared before the task's work. */
  public boolean isToBeCleared() {
    return kind == Kind.ZEROS || (kind == Kind.ANYTHING && !recycled);
  }

  boolean writes() {
    return slot != null && (written || kind != Kind.READ);
  }
}
