package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.time.Duration;

/**
 * Heartbeats round a ring: each rank beats to the next and listens to the one before, so the cost
 * per rank is the same in a job of any size. Guarded by the messenger's lock.
 *
 * <p>Silence is counted in this rank's own ticks and not by the clock, so a rank that was itself
 * paused blames nobody. Once all ranks are closing, the waves of {@link Farewell} are the signs of
 * life.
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
  }
}
