package dev.heddle.graph.internal;

import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphMismatchException;
import dev.heddle.graph.GraphStalledException;
import dev.heddle.graph.GraphTimeoutException;
import dev.heddle.graph.MemoryLimitException;
import dev.heddle.graph.TaskFailedException;
import java.util.function.Supplier;

/** Carries the reason why a graph ended early to the other ranks. */
final class Ending {
  private Ending() {}

  /** The class of the exception. */
  enum Kind {
    CANCELLED,
    TIMED_OUT,
    STALLED,
    OUT_OF_MEMORY,
    MISMATCHED,
    BROKEN
  }

  static Kind kindOf(GraphException reason) {
    return switch (reason) {
      case GraphCancelledException _ -> Kind.CANCELLED;
      case GraphTimeoutException _ -> Kind.TIMED_OUT;
      case GraphStalledException _ -> Kind.STALLED;
      case MemoryLimitException _ -> Kind.OUT_OF_MEMORY;
      case GraphMismatchException _ -> Kind.MISMATCHED;
      default -> Kind.BROKEN;
    };
  }

  /** Returns what makes the exception; failed tasks, the likely cause of a stall, come first. */
  static Supplier<GraphException> reason(Notes.End end, Failures failures) {
    end.failures().forEach(failure -> failures.add(failure.toFailure()));
    return () -> {
      GraphException reason =
          switch (end.kind()) {
            case CANCELLED -> new GraphCancelledException(end.message());
            case TIMED_OUT -> new GraphTimeoutException(end.message());
            case STALLED -> new GraphStalledException(end.message());
            case OUT_OF_MEMORY -> new MemoryLimitException(end.message());
            case MISMATCHED -> new GraphMismatchException(end.message());
            case BROKEN -> new GraphException(end.message());
          };
      TaskFailedException cause = end.failures().isEmpty() ? null : failures.peek();
      if (cause == null) {
        return reason;
      }
      cause.addSuppressed(reason);
      return cause;
    };
  }
}
