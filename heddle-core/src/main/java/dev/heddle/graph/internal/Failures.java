package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.TaskFailedException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The failures that a graph's next wait will report: the first few in submission order. */
final class Failures {
  static final int KEPT = 8;

  /** This rank, if the graph has several; otherwise {@link Places#ANY}. */
  private final int rank;

  private final BooleanSupplier graphHasEnded;

  // Guarded by this monitor.
  private final List<Failure> earliest = new ArrayList<>();

  /** The latest failures that a wait has thrown without forgetting them, as a {@code get} does. */
  private final List<Failure> seen = new ArrayList<>();

  /** One that was not seen and had no room among the earliest. */
  private @Nullable Failure crowdedOut;

  private boolean cutShort;

  private volatile boolean tainted;

  Failures(int rank, BooleanSupplier graphHasEnded) {
    this.rank = rank;
    this.graphHasEnded = graphHasEnded;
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

  /** Adds a failure. After the graph's end, which is its likely cause, it only counts as a loss. */
  synchronized void add(Failure failure) {
    if (graphHasEnded.getAsBoolean()) {
      cutShort = true;
    } else if (!isIn(earliest, failure)) {
      earliest.add(failure);
      earliest.sort(Comparator.comparingLong(Failure::sequence).thenComparingInt(this::rankOf));
      if (earliest.size() > KEPT) {
        Failure last = earliest.removeLast();
        crowdedOut = isIn(seen, last) ? crowdedOut : last;
      }
    }
  }

  private boolean isIn(List<Failure> failures, Failure failure) {
    return failures.stream().anyMatch(known -> isSame(known, failure));
  }

  synchronized boolean wasAnyCutShort() {
    return cutShort;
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
    return asOne(earliest);
  }

  /** Like {@link #peek}, for the failures that no wait has thrown. */
  synchronized @Nullable TaskFailedException unseen() {
    if (earliest.isEmpty()) {
      return null;
    }
    return asOne(
        Stream.concat(earliest.stream(), Stream.ofNullable(crowdedOut))
            .filter(failure -> !isIn(seen, failure))
            .toList());
  }

  private @Nullable TaskFailedException asOne(List<Failure> failures) {
    if (failures.isEmpty()) {
      return null;
    }
    TaskFailedException first = describe(failures.getFirst());
    failures.stream().skip(1).map(this::describe).forEach(first::addSuppressed);
    return first;
  }

  /** Throws the failures so far, if there are any. */
  synchronized void report(boolean forget) {
    TaskFailedException failed = peek();
    if (failed != null) {
      seen.clear();
      crowdedOut = null;
      if (forget) {
        earliest.clear();
      } else {
        seen.addAll(earliest);
      }
      throw failed;
    }
  }

  /** Returns the exception of one failure, which the caller throws to the user. */
  synchronized TaskFailedException exception(Failure failure) {
    if (!isIn(seen, failure)) {
      if (seen.size() > 2 * KEPT) {
        seen.removeIf(
            old -> !isIn(earliest, old) && (crowdedOut == null || !isSame(old, crowdedOut)));
      }
      seen.add(failure);
    }
    return describe(failure);
  }

  private TaskFailedException describe(Failure failure) {
    return rankOf(failure) == Places.ANY
        ? new TaskFailedException(failure.taskName(), failure.taskKey(), failure.cause())
        : new TaskFailedException(
            failure.taskName(), failure.taskKey(), rankOf(failure), failure.cause());
  }
}
