package dev.heddle.device;

import dev.heddle.device.internal.BodyStream;

/**
 * The in-order stream on which a launch task enqueues its work. The task ends once its body has
 * returned and all of that work is done. Only the body's thread may use it, until the body returns;
 * otherwise {@link #handle} and {@link #launch} throw {@link IllegalStateException}.
 */
public sealed interface DeviceStream permits BodyStream {
  /** Returns the device that runs the work. */
  Device device();

  /** Returns the {@code CUstream} or {@code cl_command_queue}. */
  long handle();

  /** Returns the {@code CUcontext}, which is current in the body, or the {@code cl_context}. */
  long contextHandle();

  /**
   * Enqueues a kernel, and returns without waiting for it.
   *
   * @param arguments a {@link DeviceMemory} for each pointer, and a boxed number for each value
   * @throws IllegalArgumentException if the arguments do not match the kernel's parameters
   * @throws DeviceException if the kernel does not compile or the driver refuses it
   */
  void launch(Kernel kernel, Grid grid, Object... arguments);
}
