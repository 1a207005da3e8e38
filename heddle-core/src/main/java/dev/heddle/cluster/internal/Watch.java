package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.time.Duration;

/**
 * Heartbeats round a ring: each rank beats to the next and listens to the one before, so the cost
 * per rank is the same in a job of any size. Guarded by the messenger's lock.
 *
 * <p>Silence is counted in this rank's own ticks and not by the clock, so a rank that was itself
 * paused blames nobody. Once all ranks are closing, the waves of {@link Farewell} are the signs of
 * life, and rank 0 sees to it that they do not go round for ever with nothing ending.
 */
final class Watch {
  private static final long LONGEST_TICK_NANOS = 100_000_000;
  private static final int FEWEST_TICKS = 10;

  final long tickNanos;
  private final Link link;
  private final Farewell farewell;
  private final Duration patience;
  private final int next;
  private final int previous;
  private long silentNanos;

  // While closing.
  private long earlyNanos;
  private long reportedNanos;
  private long steps = -1;
  private long stillNanos;

  Watch(Link link, Farewell farewell, Duration patience) {
    if (patience.toMillis() < 1) {
      throw new IllegalArgumentException("A rank may be silent for at least 1 ms, not " + patience);
    }
    this.link = link;
    this.farewell = farewell;
    this.patience = patience;
    tickNanos = Math.min(patience.toNanos() / FEWEST_TICKS, LONGEST_TICK_NANOS);
    int size = link.transport.size();
    next = (link.transport.rank() + 1) % size;
    previous = (link.transport.rank() + size - 1) % size;
  }

  void heard(int source) {
    if (source == previous || farewell.isUnanimous()) {
      silentNanos = 0;
    }
  }

  /** Beats, or throws if the silence has lasted too long. */
  void tick() {
    if (link.transport.size() == 1) {
      return;
    }
    silentNanos += tickNanos;
    if (silentNanos > patience.toNanos()) {
      String who = farewell.isUnanimous() ? "a closing rank" : "rank " + previous;
      throw new ClusterException(who + " has been silent for " + patience.toMillis() + " ms");
    }
    if (!farewell.isUnanimous()) {
      link.post(next, new Frame.Beat());
    }
    if (farewell.isEarly()) {
      noteWaiting();
    } else if (farewell.steps() >= 0) {
      requireSteps();
    }
  }

  /** A rank that beats is only slow to close, which is no error. */
  private void noteWaiting() {
    earlyNanos += tickNanos;
    if (earlyNanos >= Math.max(patience.toNanos(), 2 * reportedNanos)) {
      reportedNanos = earlyNanos;
      String report =
          "Rank %d has waited %d ms for the other ranks to close"
              .formatted(link.transport.rank(), earlyNanos / 1_000_000);
      link.later(
          () -> System.getLogger("dev.heddle.cluster").log(System.Logger.Level.WARNING, report));
    }
  }

  private void requireSteps() {
    stillNanos = farewell.steps() == steps ? stillNanos + tickNanos : 0;
    steps = farewell.steps();
    if (stillNanos > patience.toNanos()) {
      throw new ClusterException(
          "all ranks are closing, but a message or its handler has not ended in %d ms"
              .formatted(patience.toMillis()));
    }
  }
}
