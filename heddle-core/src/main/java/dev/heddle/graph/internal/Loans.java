package dev.heddle.graph.internal;

import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Collectors;

/**
 * Remembers which task had the segments of each closed scope. The JDK's exception doesn't say which
 * segment was used too late; but the garbage collector knows which are still referred to.
 */
final class Loans {
  /** A segment that a body was given. */
  record Lent(WeakReference<MemorySegment> segment, String parcel) {}

  private record Loan(long number, String task, List<Lent> segments) {}

  private static final int MAX_NAMED = 3;

  /** Every slice of a segment refers to its scope. Guarded by this monitor. */
  private final Map<MemorySegment.Scope, Loan> ended = new WeakHashMap<>();

  private long count;

  synchronized void ended(MemorySegment.Scope scope, String task, List<Lent> segments) {
    ended.put(scope, new Loan(count++, task, segments));
  }

  /** Returns whether a throw is, or was caused by, the use of a segment whose arena is closed. */
  static boolean isLateUse(Throwable thrown) {
    Throwable cause = thrown;
    // The depth ends a circle of causes.
    for (int depth = 0; cause != null && depth < 16; depth++, cause = cause.getCause()) {
      if (cause instanceof IllegalStateException && "Already closed".equals(cause.getMessage())) {
        return true;
      }
    }
    return false;
  }

  /** Collects the garbage, and names the newest segments that have been kept. */
  List<String> kept() {
    System.gc();
    synchronized (this) {
      List<String> all =
          ended.values().stream()
              .sorted(Comparator.comparingLong(Loan::number).reversed())
              .map(Loans::describe)
              .toList();
      return Diagnosis.first(all, MAX_NAMED, "");
    }
  }

  private static String describe(Loan loan) {
    List<Lent> whole = loan.segments.stream().filter(one -> !one.segment.refersTo(null)).toList();
    return (whole.isEmpty() ? loan.segments : whole)
            .stream()
                .map(Lent::parcel)
                .collect(Collectors.joining(whole.isEmpty() ? " or " : " and "))
        + " from "
        + loan.task;
  }
}
