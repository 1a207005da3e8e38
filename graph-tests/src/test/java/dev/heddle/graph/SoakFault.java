package dev.heddle.graph;

import dev.heddle.device.DeviceException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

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
  MEMORY_LIMIT,
  /** See {@link FullHeap}. */
  FULL_HEAP,
  /** The trial, or some of its steps, run with little stack left. */
  STACK_END;

  /** Those that can strike any trial of any runtime. */
  static final List<SoakFault> GENERAL = List.of(CANCEL, DEADLINE, INTERRUPT, STACK_END, FULL_HEAP);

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
      case FULL_HEAP -> mentions(cause, "OutOfMemoryError: Java heap space");
      case STACK_END -> mentions(cause, "StackOverflowError");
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
      // A rank whose own code is struck closes its graph early, and the others hear only that.
      case FULL_HEAP, STACK_END ->
          explainsFailure(thrown)
              || (ranks > 1
                  && (thrown instanceof GraphCancelledException
                      || thrown instanceof GraphMismatchException));
    };
  }

  private static boolean mentions(@Nullable Throwable thrown, String error) {
    return thrown != null
        && (thrown.toString().contains(error) || mentions(thrown.getCause(), error));
  }

  /** Returns whether it makes tasks fail that the model does not. */
  boolean failsTasks() {
    return this == HOST_MEMORY || this == DEVICE_MEMORY || isExhaustion();
  }

  boolean isExhaustion() {
    return this == FULL_HEAP || this == STACK_END;
  }

  static SoakFault parse(String text) {
    return GENERAL.stream()
        .filter(fault -> fault.toString().equals(text))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("\"" + text + "\" is none of " + GENERAL));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
