package dev.heddle.data.internal;

import dev.heddle.device.internal.DeviceBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One buffer that a task needs on a device. */
public final class Need {
  /** What the buffer must hold at the start, and whether it is the parcel's contents at the end. */
  public enum Kind {
    READ,
    WRITE,
    UPDATE,
    /** An update of a parcel that has never been written. */
    UPDATE_ZEROS,
    SCRATCH,
    ZEROS
  }

  final Kind kind;
  final long bytes;
  final @Nullable NativeSlot slot;

  // Set under the DeviceData's monitor, before the reservation is granted.
  Copies.@Nullable Replica replica;
  @Nullable DeviceBuffer buffer;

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

  boolean writes() {
    return slot != null && (written || kind != Kind.READ);
  }
}
