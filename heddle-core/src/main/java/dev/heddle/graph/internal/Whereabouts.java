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

  /** Whether this graph has had a write of it. */
  boolean written;

  /** What {@link Signatures} calls it, or 0 until that is asked. */
  long signature;

  /** The ranks with a replica. */
  private final Tree readers = new Tree();

  @Nullable Replica<T> replica;

  /** The ranks whose own contents are compared with the home's; null until the first is. */
  @Nullable Tree compared;

  /** This rank's part in that. */
  @Nullable Digest digest;

  /** Ranks in the order in which they got something, each from an earlier one or from the root. */
  static final class Tree {
    private final List<Integer> ranks = new ArrayList<>(0);
    private @Nullable BitSet members;

    boolean contains(int rank) {
      return members != null && members.get(rank);
    }

    /** Adds a rank, and returns its parent. */
    int add(int rank, int root) {
      if (members == null) {
        members = new BitSet();
      }
      members.set(rank);
      ranks.add(rank);
      int parent = (ranks.size() - 1) / FAN_OUT - 1;
      return parent < 0 ? root : ranks.get(parent);
    }

    private int removeLast() {
      int rank = ranks.removeLast();
      Objects.requireNonNull(members).clear(rank);
      return rank;
    }
  }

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
    forgetComparisons();
  }

  void forgetComparisons() {
    compared = null;
    digest = null;
  }

  /** Makes a freed parcel's whereabouts those of one that no rank has ever held. */
  void reset() {
    stay = new Stay(0, EVERY_RANK, null);
    id = null;
    listed = false;
    signature = 0;
    blankUntil = Integer.MAX_VALUE;
  }

  boolean hasReplicaOn(int rank) {
    return readers.contains(rank);
  }

  int replicaCount() {
    return readers.ranks.size();
  }

  /** Notes a new replica, and returns the rank that is to send it. */
  int addReplica(int rank) {
    return readers.add(rank, holder());
  }

  /** Gives up all but the first {@code kept} replicas; each goes when its readers are done. */
  void dropReplicas(int kept, int thisRank, Runner runner) {
    while (replicaCount() > kept) {
      if (readers.removeLast() == thisRank) {
        Objects.requireNonNull(replica).release(runner);
        replica = null;
      }
    }
  }
}
