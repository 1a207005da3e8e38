package dev.heddle.device.spi;

import dev.heddle.device.DeviceException;
import java.lang.foreign.MemorySegment;

/** One open device. */
public interface Driver extends Resource {
  DeviceInfo info();

  /** Returns the device memory that is free now, or all of it if the driver cannot tell. */
  long freeBytes();

  /** Allocates device memory. Core makes one large allocation and divides it itself. */
  Allocation allocate(long bytes);

  /**
   * Allocates memory that the host and a running kernel both read and write: mapped pinned memory
   * on CUDA, fine-grained shared virtual memory with atomics on OpenCL. The kernels of a device
   * that {@linkplain #reaches reaches} this one may use it too.
   */
  Allocation.Shared allocateShared(long bytes);

  /** Pins page-aligned host memory for copies by any of the back end's devices, until closed. */
  Resource pin(MemorySegment host);

  /**
   * Returns all that a binary depends on besides its source and language: the device's model, the
   * compiler's version and its options.
   *
   * @throws DeviceException if there is no compiler for the language
   */
  String compilerIdentity(Language language);

  /**
   * Compiles a complete source into something that {@link #load} takes, also in another process. It
   * may take seconds, and must not wait for running kernels. On a device with shared memory, OpenCL
   * C is of version 2.0 or later. Entry points are {@code extern "C"}.
   *
   * @throws DeviceException whose message ends with the compiler's log
   */
  byte[] compile(Language language, String source);

  /**
   * Loads one kernel of a binary, completely: launching it loads nothing more.
   *
   * @throws DeviceException if the binary is damaged or lacks the kernel
   */
  Function load(byte[] binary, String name);

  /** Creates an in-order queue that runs independently of all others. */
  Queue newQueue();

  /** Returns whether this device's queues copy to and from the memory of another device. */
  boolean reaches(Driver peer);

  /** Returns the {@code CUcontext} or {@code cl_context}. */
  long contextHandle();

  /** Makes the context current on this thread, for native libraries that a launch task calls. */
  void makeCurrent();
}
