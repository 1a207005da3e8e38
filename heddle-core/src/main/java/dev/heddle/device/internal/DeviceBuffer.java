package dev.heddle.device.internal;

import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.Memory;
import dev.heddle.copy.internal.Region;
import dev.heddle.device.DeviceMemory;
import dev.heddle.device.spi.Pointer;
import org.jspecify.annotations.Nullable;

/** A part of a device's memory pool. Its contents start undefined. Immutable. */
public final class DeviceBuffer implements Region, DeviceMemory {
  private final Memory memory;
  private final Pointer pointer;
  private final @Nullable Layout layout;

  DeviceBuffer(Memory memory, Pointer pointer) {
    this(memory, pointer, null);
  }

  private DeviceBuffer(Memory memory, Pointer pointer, @Nullable Layout layout) {
    this.memory = memory;
    this.pointer = pointer;
    this.layout = layout;
  }

  /** Returns the same bytes as a kernel's argument, whose element type is checked. */
  public DeviceMemory holding(Layout contents) {
    return new DeviceBuffer(memory, pointer, contents);
  }

  @Nullable Layout layout() {
    return layout;
  }

  @Override
  public Memory memory() {
    return memory;
  }

  @Override
  public long address() {
    return pointer.allocation().address() + pointer.offset();
  }

  @Override
  public long byteSize() {
    return pointer.byteSize();
  }

  /** Returns where it starts in its device's pool. */
  public long offset() {
    return pointer.offset();
  }

  Pointer pointer() {
    return pointer;
  }

  @Override
  public String toString() {
    return byteSize() + " bytes on " + memory;
  }
}
