package dev.heddle.device;

import dev.heddle.device.internal.DeviceBuffer;

/**
 * A parcel's bytes on a device. Any thread may use it, until the work that the task enqueues has
 * ended.
 */
public sealed interface DeviceMemory permits DeviceBuffer {
  /**
   * Returns the device pointer, for a native library such as cuBLAS.
   *
   * @throws DeviceException on an OpenCL device without shared virtual memory, which has no
   *     pointers
   */
  long address();

  /** Returns the number of bytes. */
  long byteSize();
}
