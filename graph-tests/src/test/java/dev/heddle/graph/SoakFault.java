package dev.heddle.graph;

import dev.heddle.device.DeviceException;
import java.util.List;
import java.util.Locale;

/** What the soak does to a running trial, and the only exceptions that may come of it. */
enum SoakFault {
  NONE,
  CANCEL,
  DEADLINE,
  INTERRUPT,
  /** Another thread closes the runtime. */
  CLOSE,
  /** The pool is full and the kernel refuses it more. */
  HOST_MEMORY,
  /** A call of the CUDA driver finds no memory. */
  DEVICE_MEMORY,
  MEMORY_LIMIT;

  static final int CUDA_OUT_OF_MEMORY = 2;

  /** The driver's calls that allocate. The first few are made only when a device is first used. */
  static final List<String> CUDA_CALLS =
      List.of(
          "cuMemAlloc_v2",
          "cuMemHostAlloc",
          "cuStreamCreate",
          "cuModuleLoadDataEx",
          "cuEventCreate",
          "cuLaunchKernel",
          "cuMemcpyAsync");

  /** Returns whether this fault explains a task's failure. Its cause may be another rank's. */
  boolean explainsFailure(Throwable cause) {
    return switch (this) {
      case HOST_MEMORY -> cause.toString().contains("OutOfMemoryError: Cannot map");
      case DEVICE_MEMORY ->
          cause instanceof DeviceException && cause.toString().contains("OUT_OF_MEMORY");
      default -> false;
    };
  }

  /** Returns whether this fault explains what ended a trial early. */
  boolean explainsEnd(Throwable thrown, int ranks) {
    return switch (this) {
      case NONE -> false;
      case CANCEL, INTERRUPT -> thrown instanceof GraphCancelledException;
      case DEADLINE -> thrown instanceof GraphTimeoutException;
      case CLOSE ->
          thrown instanceof GraphCancelledException
              || (thrown instanceof IllegalStateException
                  && thrown.toString().contains("is closed"))
              || (ranks > 1 && thrown instanceof GraphMismatchException);
      case HOST_MEMORY, DEVICE_MEMORY ->
          explainsFailure(thrown instanceof TaskFailedException ? thrown.getCause() : thrown);
      case MEMORY_LIMIT -> thrown instanceof MemoryLimitException;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
