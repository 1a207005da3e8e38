package dev.heddle.graph.internal;

import dev.heddle.data.Parcel;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.SlotSpace;
import dev.heddle.data.internal.Start;
import dev.heddle.data.internal.Tombstone;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Frees parcels: the contents by a task in program order, and then what the graph and the parcel's
 * space keep of it on the heap. That state goes at once unless a task space could see the parcel,
 * and otherwise at the next wait for everything. It belongs to the submitter.
 */
final class Frees {
  /** The free of a shared parcel, which has run. */
  private record Done(Chain<?> chain, Version version) {}

  private final OpenGraph graph;
  private final Parcels parcels;

  /** Any thread adds to it. */
  private final Queue<Done> done = new ConcurrentLinkedQueue<>();

  /** Those that a task space could see. They are the same on every rank. */
  private final Set<Chain<?>> visible = new LinkedHashSet<>();

  /** Forgotten, but still claimed because a later task may refer to the chain. */
  private final Set<Chain<?>> stillClaimed = new HashSet<>();

  Frees(OpenGraph graph, Parcels parcels) {
    this.graph = graph;
    this.parcels = parcels;
  }

  <T> void free(Parcel<T> parcel) {
    Slot<T> slot = Slot.of(parcel);
    if (slot.isOnce() || slot.isWrapped()) {
      String reason = slot.isOnce() ? "its last reader frees it" : "its memory is the caller's";
      throw new IllegalArgumentException("Cannot free " + slot + ": " + reason);
    }
    // A task that is being described may have one of those chains.
    if (!graph.submitter.isDescribing()) {
      endClaims();
    }
    Chain<T> chain = parcels.chainToWrite(slot, "free");
    graph.submitter.takeRoom();
    chain.endUnwritten();
    Tombstone mark = chain.tombstone();
    Exchange exchange = graph.exchange;
    boolean hidden = exchange == null ? chain.isHiddenFromSpaces() : exchange.router.free(chain);
    boolean forgets = hidden && !slot.isPinned();
    if (forgets) {
      forget(chain);
    } else if (!slot.isPinned()) {
      visible.add(chain);
    }
    TaskNode task = TaskNode.chore(graph, "free", slot);
    task.add(
        new Output.Barrier<>(task, chain, Start.ANYTHING) {
          @Override
          void commit(Runner runner) {
            target.free(mark, runner.workerId);
            if (forgets && target.scope().isShared()) {
              done.add(new Done(chain, produces()));
            }
          }
        });
    task.submitChore();
    chain.freed = true;
    if (exchange != null) {
      exchange.router.callEnds();
    }
  }

  /** Takes a parcel out of its space and of the ranks' lists, alike on every rank. */
  private void forget(Chain<?> chain) {
    Slot<?> slot = chain.slot;
    if (graph.exchange != null) {
      graph.exchange.router.forget(chain);
    }
    SlotSpace<?, ?> space = slot.space();
    if (space != null && !slot.isForgotten()) {
      space.rememberFree(Objects.requireNonNull(slot.key()), chain.tombstone());
      var _ = slot.forget();
    }
  }

  /** Lets go of the shared parcels whose free was the graph's last use of them. */
  @SuppressWarnings("ReferenceEquality")
  private void endClaims() {
    for (Done free = done.poll(); free != null; free = done.poll()) {
      Chain<?> chain = free.chain;
      if (chain.current == free.version && chain.isFreed()) {
        if (chain.isUnused() && free.version.epoch == parcels.epoch) {
          parcels.endClaim(chain);
        } else {
          stillClaimed.add(chain);
        }
      }
    }
  }

  /** Lets go of the rest, now that no task of the graph exists on any rank. */
  void awaited() {
    endClaims();
    for (Chain<?> chain : visible) {
      if (chain.isFreed() && !chain.slot.isPinned()) {
        forget(chain);
        // The scope tracks a parcel from when its space lets go of it until it is discarded.
        chain.slot.discard(Places.ANY);
        parcels.endClaim(chain);
      }
    }
    stillClaimed.stream().filter(Chain::isFreed).forEach(parcels::endClaim);
    visible.clear();
    stillClaimed.clear();
  }
}
