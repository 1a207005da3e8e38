package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;

/**
 * Finds the moment at which all ranks are closing and nothing is under way, so that no message is
 * left in the transport. Guarded by the messenger's lock.
 *
 * <p>This is the four-counter method of Mattern, "Algorithms for distributed termination detection"
 * (1987). A wave sums {@link Link#started} and {@link Link#finished} up a binary tree of ranks. If
 * what has started by one wave equals what had finished by the one before, nothing was under way
 * between them. The first wave is also a barrier, after which heartbeats stop.
 */
final class Farewell {
  private final Link link;
  private final int rank;
  private final int children;
  private boolean begun;
  private boolean unanimous;
  private boolean quiet;

  // The sums of the last wave, at rank 0.
  private long startedBefore = -1;
  private long finishedBefore = -1;

  // The current wave.
  private int reportedChildren;
  private long started;
  private long finished;
  private boolean reported;

  Farewell(Link link) {
    this.link = link;
    rank = link.transport.rank();
    children = Math.clamp(link.transport.size() - (2L * rank + 1), 0, 2);
  }

  void begin() {
    begun = true;
  }

  /** Tells whether every rank is known to be closing. */
  boolean isUnanimous() {
    return unanimous;
  }

  boolean isQuiet() {
    return quiet;
  }

  /** Tells whether this rank is closing, and does not know that of all. */
  boolean isEarly() {
    return begun && !unanimous;
  }

  /**
   * Returns how many operations have begun and ended in all, as far as rank 0 knows. Elsewhere, and
   * before the first wave, it is negative.
   */
  long steps() {
    return startedBefore + finishedBefore;
  }

  /** Passes the wave up, if this rank's subtree has reported. */
  void advance() {
    if (!begun || quiet || reported || reportedChildren != (1 << children) - 1) {
      return;
    }
    Frame.Tally tally = new Frame.Tally(started + link.started, finished + link.finished);
    reportedChildren = 0;
    started = 0;
    finished = 0;
    if (rank == 0) {
      conclude(tally.started() == finishedBefore);
      startedBefore = tally.started();
      finishedBefore = tally.finished();
    } else {
      reported = true;
      link.post((rank - 1) / 2, tally);
    }
  }

  void accept(int source, Frame.Tally tally) {
    int child = source - (2 * rank + 1);
    if (child < 0 || child >= children || (reportedChildren & (1 << child)) != 0) {
      throw new ClusterException("no tally is due from it");
    }
    reportedChildren |= 1 << child;
    started += tally.started();
    finished += tally.finished();
  }

  void accept(int source, Frame.Verdict verdict) {
    if (!reported || source != (rank - 1) / 2) {
      throw new ClusterException("no verdict is due from it");
    }
    reported = false;
    conclude(verdict.quiet());
  }

  private void conclude(boolean allQuiet) {
    unanimous = true;
    quiet = allQuiet;
    for (int child = 0; child < children; child++) {
      link.post(2 * rank + 1 + child, new Frame.Verdict(allQuiet));
    }
  }
}
