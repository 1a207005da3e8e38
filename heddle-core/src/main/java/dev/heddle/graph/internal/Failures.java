package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.TaskFailedException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The failures that a graph's next wait will report: the first few in submission order. */
final class Failures {
  static final int KEPT = 8;

  /** This rank, if the graph has several; otherwise {@link Places#ANY}. */
  private final int rank;

  /** Guarded by this monitor. */
  private final List<Failure> earliest = new ArrayList<>();

  private volatile boolean tainted;

  Failures(int rank) {
    this.rank = rank;
  }

  /** Notes that some version has failed, before any task can see it produced. */
  void taint() {
    tainted = true;
  }

  /** Takes that back between replays, for a caller that clears or taints every version anew. */
  void untaint() {
    if (tainted) {
      tainted = false;
    }
  }

  boolean isTainted() {
    return tainted;
  }

  synchronized void add(Failure failure) {
    if (earliest.stream().noneMatch(known -> isSame(known, failure))) {
      earliest.add(failure);
      earliest.sort(Comparator.comparingLong(Failure::sequence).thenComparingInt(this::rankOf));
      if (earliest.size() > KEPT) {
        earliest.removeLast();
      }
    }
  }

  private int rankOf(Failure failure) {
    return failure.rank() == Places.ANY ? rank : failure.rank();
  }

  /** A failure may come back from another rank, with a stand-in for its cause. */
  private boolean isSame(Failure one, Failure other) {
    if (one.rank() == Places.ANY && other.rank() == Places.ANY) {
      return one.equals(other);
    }
    return one.sequence() == other.sequence()
        && RemoteFailure.identity(one, rank).equals(RemoteFailure.identity(other, rank));
  }

  synchronized List<Failure> list() {
    return List.copyOf(earliest);
  }

  /** Returns the failures so far as one exception, or null if there are none. */
  synchronized @Nullable TaskFailedException peek() {
    if (earliest.isEmpty()) {
      return null;
    }
    TaskFailedException first = exception(earliest.getFirst());
    earliest.stream().skip(1).map(this::exception).forEach(first::addSuppressed);
    return first;
  }

  /** Throws the failures so far, if there are any. */
  synchronized void report(boolean forget) {
    TaskFailedException failed = peek();
    if (failed != null) {
      if (forget) {
        earliest.clear();
      }
      throw failed;
    }
  }

  TaskFailedException exception(Failure failure) {
    return rankOf(failure) == Places.ANY
        ? new TaskFailedException(failure.taskName(), failure.taskKey(), failure.cause())
        : new TaskFailedException(
            failure.taskName(), failure.taskKey(), rankOf(failure), failure.cause());
  }
}
