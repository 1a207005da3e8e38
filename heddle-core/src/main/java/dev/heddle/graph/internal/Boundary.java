package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import java.util.BitSet;

/**
 * Joins one parcel's present state to a recording's fixed versions of it, before and after each
 * replay. It belongs to the submitter.
 *
 * <p>On several ranks, the tasks were routed from an assumed start: the parcel's owner; without
 * one, the rank that had it then, or else every rank. {@link #supply} makes good whatever the tasks
 * need of that assumption, so it costs nothing while each replay leaves the parcel where the next
 * one starts.
 */
final class Boundary<T> {
  final Chain<T> chain;
  private final OpenGraph graph;
  private final Slot<T> slot;

  /** The version that the first tasks read. */
  private final Version entry;

  /** The version that the last writer on this rank makes, or else the entry. */
  private Version exit;

  private boolean writes;

  /** Whether the graph has the claim on a shared parcel. */
  private boolean claimed;

  // On several ranks, where all of them have the same values here.
  private int holderWhenRecorded;
  private int firstHolder;
  private int lastHolder;
  private boolean rewritten;

  /** The ranks whose tasks expect the contents in the parcel's own slot at the start. */
  private final BitSet expectedOn = new BitSet(0);

  /** Takes a chain that has just been made, and with it its claim. */
  Boundary(OpenGraph graph, Chain<T> chain) {
    this.graph = graph;
    this.chain = chain;
    this.slot = chain.slot;
    this.entry = chain.current;
    this.exit = entry;
    this.claimed = slot.scope().isShared();
    slot.scope().pin(slot);
  }

  /** Puts the parcel where the recorded tasks are to assume it, before the first is routed. */
  void assumeStart() {
    Whereabouts<T> where = chain.whereabouts();
    holderWhenRecorded = where.holder();
    boolean owned = slot.ownerRank() != Places.ANY && !slot.isWrapped();
    firstHolder = owned ? slot.ownerRank() : holderWhenRecorded;
    where.moveTo(firstHolder, 0);
  }

  /** Notes that a recorded task on a rank depends on the parcel's newest version. */
  void noteRead(int rank) {
    if (!rewritten && firstHolder == Whereabouts.EVERY_RANK) {
      expectedOn.set(rank);
      // The reader's contents are compared with those.
      expectedOn.set(OnceTraffic.homeOf(slot));
    } else if (!rewritten) {
      expectedOn.set(firstHolder);
    }
  }

  void noteWrite() {
    rewritten = true;
  }

  /** Keeps where the recorded calls leave the parcel, and puts it back as it really is. */
  void endRecording() {
    writes = chain.claimedForWriting;
    exit = chain.current;
    entry.reset(true);
    chain.group = null;
    chain.advance(entry);
    if (graph.exchange != null) {
      Whereabouts<T> where = chain.whereabouts();
      lastHolder = where.holder();
      where.dropReplicas(0, graph.exchange.rank, graph.submitter.runner);
      where.moveTo(holderWhenRecorded, 0);
    }
  }

  /** Claims a shared parcel, and wrapped memory, for a replay. */
  void claim() {
    chain.renewMemory(writes);
    claimToRead();
    if (writes) {
      claimToWrite();
    }
  }

  /** Claims a shared parcel as a graph does at its first use, and learns what became of it. */
  void claimToRead() {
    if (!claimed && slot.scope().isShared()) {
      chain.current.failure = slot.scope().claimToRead(slot);
      claimed = true;
      if (graph.exchange != null) {
        graph.exchange.cluster.directory.refresh(slot, chain.whereabouts());
      }
    }
    // Also for the graph's own: a replay forgets the taint of a parcel that it does not use.
    if (chain.current.failure != null) {
      graph.failures.taint();
    }
  }

  private void claimToWrite() {
    if (claimed && !chain.claimedForWriting) {
      slot.scope().claimToWrite(slot);
      chain.claimedForWriting = true;
    }
  }

  /** Lets other graphs have a shared parcel. No task that uses it may be unfinished. */
  void release() {
    if (claimed) {
      claimed = false;
      chain.claimedForWriting = false;
      // Another graph may give this rank's slot new contents.
      chain.freed = false;
      slot.scope().endClaim(slot, chain.current.failure);
    }
  }

  /** Submits the transfers that bring the parcel to where the recorded tasks expect it. */
  void supply(Router router) {
    Whereabouts<T> where = chain.whereabouts();
    for (int rank = expectedOn.nextSetBit(0); rank >= 0; rank = expectedOn.nextSetBit(rank + 1)) {
      if (!where.isHeldBy(rank)) {
        claimToWrite();
        if (rank == firstHolder) {
          router.relocate(chain, rank);
        } else {
          router.lend(chain, rank);
        }
      } else if (rank == firstHolder) {
        // The recorded tasks take this rank's contents on trust.
        router.compare(chain, rank);
      }
    }
    where.dropReplicas(0, graph.exchange().rank, graph.submitter.runner);
  }

  /** Hands the parcel's failure, if any, to the first tasks, and makes the last version current. */
  void enter() {
    Failure inherited = chain.current.failure;
    if (inherited != null) {
      graph.failures.taint();
    }
    entry.failure = inherited;
    // A parcel that was only lent to other ranks must not fail with the replay.
    chain.claimedForWriting &= writes;
    // A get between replays has released this version, and the chain now forgets that reader.
    exit.presetHolds(0);
    chain.advance(exit);
    if (rewritten) {
      chain.whereabouts().forgetComparisons();
      slot.scope().registry().forgetDigest(slot);
      if (chain.whereabouts().holder() != lastHolder) {
        graph.exchange().router.noteHolder(chain, lastHolder);
      }
    }
  }

  /** Leaves the claim to the graph's close, which fails the parcel if it was claimed to write. */
  void cutShort() {
    if (claimed && chain.claimedForWriting) {
      chain.advance(new Version(0));
    }
  }

  /** Prepares for the graph's close, which ends every claim that it knows of. */
  void close() {
    if (!claimed) {
      graph.parcels.dropClaim(slot);
    }
    slot.scope().unpin(slot);
  }
}
