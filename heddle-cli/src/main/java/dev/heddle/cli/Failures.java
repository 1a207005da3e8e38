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

  /** Also names the files that could not be written while the failure was on its way out. */
  static String describe(Throwable failure) {
    var text = new StringBuilder(inWords(failure));
    for (Throwable later : failure.getSuppressed()) {
      if (later instanceof UncheckedIOException) {
        text.append("; ").append(inWords(later));
      }
    }
    return text.toString();
  }

  private static String inWords(Throwable failure) {
    String message = failure.getMessage();
    return switch (failure) {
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
