package dev.heddle.cli;

import dev.heddle.cluster.ClusterException;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphMismatchException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;

/** Puts what was thrown into words for a user. */
final class Failures {
  private Failures() {}

  /** Returns whether this may be no more than the echo of what went wrong on another rank. */
  static boolean isKnockOn(Throwable failure) {
    return failure instanceof ClusterException
        || failure instanceof GraphCancelledException
        || failure instanceof GraphMismatchException
        || failure.getCause() instanceof ClusterException;
  }

  static String describe(Throwable failure) {
    String message = failure.getMessage();
    return switch (failure) {
      case UncheckedIOException wrapper when wrapper.getCause() != null ->
          describe(wrapper.getCause());
      case NoSuchFileException e when e.getReason() == null -> message + ": no such file";
      case AccessDeniedException e when e.getReason() == null -> message + ": permission denied";
      case OutOfMemoryError _ ->
          "out of memory (%s). The Java heap is limited to %s; to raise that, set JDK_JAVA_OPTIONS=-Xmx<size>"
              .formatted(message, Units.bytes(Runtime.getRuntime().maxMemory()));
      case NullPointerException _,
          IndexOutOfBoundsException _,
          ClassCastException _,
          LinkageError _ ->
          "internal error: " + failure + " (--stack-trace shows where)";
      default -> message == null ? failure.toString() : message;
    };
  }
}
