package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Which ranks have a rewritable parcel's newest version. Every rank works this out from the same
 * calls, so all agree without a message. Only the holder has the contents in the parcel's own slot;
 * any other rank has at most a {@link Replica}. It belongs to the submitter, but any thread may ask
 * where the parcel was at a {@code define}.
 */
final class Whereabouts<T> {
  /**
   * The holder of contents that all ranks have of their own: initial, set, freed or handed back.
   */
  static final int EVERY_RANK = -2;

  /** How many ranks get a version from one rank; further readers get it from those. */
  static final int FAN_OUT = 3;

  /** Names a parcel between ranks: the graph that first gave it a holder, and a number in that. */
  record Id(long graph, long number) {}

  /** The holder from a write in {@code epoch} on. */
  private record Stay(int epoch, int holder, @Nullable Stay earlier) {}

  private volatile Stay stay;

  /** Set before the first stay with one holder, unless no task space can name the parcel. */
  volatile @Nullable Id id;

  /** Whether no rank has contents. */
  boolean blank;

  /** The latest epoch up to whose start it had been blank throughout. */
  int blankUntil;

  /** Whether this rank can find the parcel by its id. */
  boolean listed;

  /** Whether a shared parcel has moved since the ranks last agreed on how far they had come. */
  boolean unconfirmed;

  /** The ranks with a replica, in the order in which they got it. */
  private final List<Integer> readers = new ArrayList<>(0);

  private @Nullable BitSet readerSet;
  @Nullable Replica<T> replica;

  Whereabouts(int holder, @Nullable Id id, boolean blank) {
    this.stay = new Stay(0, holder, null);
    this.id = id;
    this.blank = blank;
    this.blankUntil = blank ? Integer.MAX_VALUE : -1;
  }

  int holder() {
    return stay.holder;
  }

  /** Returns the holder at the {@code define} that ended {@code epoch}. */
  int holderAsOf(int epoch) {
    Stay then = stay;
    while (then.epoch > epoch) {
      then = Objects.requireNonNull(then.earlier);
    }
    return then.holder;
  }

  boolean isHeldBy(int rank) {
    return stay.holder == rank || stay.holder == EVERY_RANK;
  }

  void moveTo(int holder, int epoch) {
    Stay latest = stay;
    if (holder != latest.holder) {
      stay = new Stay(epoch, holder, latest.epoch == epoch ? latest.earlier : latest);
    }
    blank = false;
    blankUntil = Math.min(blankUntil, epoch);
  }

  boolean hasReplicaOn(int rank) {
    return readerSet != null && readerSet.get(rank);
  }

  int replicaCount() {
    return readers.size();
  }

  /** Notes a new replica, and returns the rank that is to send it. */
  int addReplica(int rank) {
    if (readerSet == null) {
      readerSet = new BitSet();
    }
    readerSet.set(rank);
    readers.add(rank);
    int parent = (readers.size() - 1) / FAN_OUT - 1;
    return parent < 0 ? holder() : readers.get(parent);
  }

  /** Gives up all but the first {@code kept} replicas; each goes when its readers are done. */
  void dropReplicas(int kept, int thisRank, Runner runner) {
    while (readers.size() > kept) {
      int rank = readers.removeLast();
      Objects.requireNonNull(readerSet).clear(rank);
      if (rank == thisRank) {
        Objects.requireNonNull(replica).release(runner);
        replica = null;
      }
    }
  }
}
