package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Finds dead ranks and dead links. Guarded by the messenger's lock, except for its dependences.
 *
 * <p>A rank times the silence of those ranks that it needs:
 *
 * <ul>
 *   <li>the one before it in a ring, so that every rank is watched;
 *   <li>any that has not confirmed all the frames sent to it, or from which a piece is due;
 *   <li>those of a collective that stands still, since MPI does not tell which links it uses.
 * </ul>
 *
 * <p>Any frame or piece ends a silence. Early in one, the silent rank is probed, and its answer
 * confirms the frames that it has. So ranks that talk exchange no heartbeats, and an idle rank's
 * cost is the same in a job of any size. {@link Pace} keeps heartbeats from queuing behind data.
 *
 * <p>Silence is counted in this rank's own ticks and not by the clock, so a rank that was itself
 * paused blames nobody. Once all ranks are closing, the waves of {@link Farewell} are the signs of
 * life, and rank 0 sees to it that they do not go round for ever with nothing ending.
 */
final class Watch {
  private static final long LONGEST_TICK_NANOS = 100_000_000;
  private static final int FEWEST_TICKS = 20;

  /** A silent rank is probed after this fraction of the patience, and has the rest to answer. */
  private static final int PROBE_FRACTION = 8;

  /** An operation that needs links among some ranks, and does not go through the messenger. */
  static final class Dependence {
    private final List<Integer> ranks;

    /** Set by the operation, and cleared at each tick. */
    private volatile boolean advanced = true;

    Dependence(List<Integer> ranks) {
      this.ranks = ranks;
    }

    /** Says that the operation has taken a step. Any thread. */
    void advanced() {
      advanced = true;
    }
  }

  final long tickNanos;
  final Duration patience;
  private final Link link;
  private final Farewell farewell;
  private final long patientTicks;
  private final int rank;
  private final int previous;
  private final Set<Dependence> dependences = ConcurrentHashMap.newKeySet();
  private final BitSet stalled = new BitSet();
  private final long[] silentTicks;

  // While closing.
  private long waveSilentTicks;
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
    patientTicks = patience.toNanos() / tickNanos;
    silentTicks = new long[link.transport.size()];
    rank = link.transport.rank();
    previous = Math.floorMod(rank - 1, silentTicks.length);
  }

  /** Watches an operation's ranks whenever it stands still. Any thread. */
  void add(Dependence dependence) {
    dependences.add(dependence);
  }

  /** Undoes {@link #add}. Any thread. */
  void remove(Dependence dependence) {
    dependences.remove(dependence);
  }

  void heard(int source) {
    silentTicks[source] = 0;
    waveSilentTicks = 0;
  }

  void accept(int source, Frame.Heartbeat beat) {
    Peer peer = link.peer(source);
    switch (beat) {
      case Frame.Probe _ -> link.post(source, new Frame.Answer(peer.framesReceived));
      case Frame.Answer(long frames) -> {
        if (frames < 0 || frames > peer.framesSent) {
          throw new ClusterException(
              "it confirms " + frames + " of " + peer.framesSent + " frames");
        }
        peer.framesConfirmed = Math.max(peer.framesConfirmed, frames);
      }
    }
  }

  /** Returns whom to pass a report on to, so that it reaches a rank that its author cannot. */
  int[] ringBut(int source) {
    IntStream neighbours = IntStream.of(previous, (rank + 1) % silentTicks.length);
    return neighbours.distinct().filter(other -> other != source).toArray();
  }

  /** Probes, or throws if a silence has lasted too long. */
  void tick() {
    if (silentTicks.length == 1) {
      return;
    }
    if (!farewell.isUnanimous()) {
      timeSilences();
    } else if (++waveSilentTicks > patientTicks) {
      throw silenceOf("a closing rank");
    }
    if (farewell.isEarly()) {
      noteWaiting();
    } else if (farewell.steps() >= 0) {
      requireSteps();
    }
  }

  private void timeSilences() {
    stalled.clear();
    for (Dependence dependence : dependences) {
      if (!dependence.advanced) {
        dependence.ranks.forEach(stalled::set);
      }
      dependence.advanced = false;
    }
    for (int other = 0; other < silentTicks.length; other++) {
      if (other == rank || !(other == previous || link.awaits(other) || stalled.get(other))) {
        silentTicks[other] = 0;
      } else if (++silentTicks[other] == patientTicks / PROBE_FRACTION) {
        link.post(other, new Frame.Probe());
      } else if (silentTicks[other] >= patientTicks) {
        throw silenceOf("rank " + other);
      }
    }
  }

  private ClusterException silenceOf(String who) {
    return new ClusterException(who + " has been silent for " + patience.toMillis() + " ms");
  }

  /** A rank that answers is only slow to close, which is no error. */
  private void noteWaiting() {
    earlyNanos += tickNanos;
    if (earlyNanos >= Math.max(patience.toNanos(), 2 * reportedNanos)) {
      reportedNanos = earlyNanos;
      String report =
          "Rank %d has waited %d ms for the other ranks to close"
              .formatted(rank, earlyNanos / 1_000_000);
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
