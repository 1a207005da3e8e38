package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Store;
import dev.heddle.data.internal.Tombstone;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/**
 * One graph's ordering state for every parcel that it uses. The state of its own parcels hangs on
 * them; that of shared ones is kept here, with a claim that lasts until the graph frees the parcel
 * or closes. Any thread may look state up; everything else belongs to the submitter.
 */
final class Parcels {
  final OpenGraph graph;

  /** The number of task spaces defined so far. */
  int epoch;

  /** Whether tasks of a space may exist: from a define or create until the next await. */
  boolean spacesActive;

  /** The reductions that may hold contributions. */
  final Set<Reduction<?>> reductions = ConcurrentHashMap.newKeySet();

  final Streak streak = new Streak();
  final Frees frees;
  final WrappedUses.OfGraph wrapped;

  /** Stands for the graph where that must not be kept alive. */
  final Object identity = new Object();

  private final Set<Group> openGroups = new LinkedHashSet<>();
  private final Queue<Chain<?>> snapshotted = new ConcurrentLinkedQueue<>();
  private final Map<Slot<?>, Chain<?>> borrowed = new ConcurrentHashMap<>();
  private final Map<Store, Store> lenders = new ConcurrentHashMap<>();

  Parcels(OpenGraph graph) {
    this.graph = graph;
    this.frees = new Frees(graph, this);
    this.wrapped = graph.engine.wrapped.new OfGraph();
  }

  @SuppressWarnings("unchecked") // a slot's chain has the slot's type
  <T> Chain<T> chainOf(Slot<T> slot) {
    if (slot.scope() == graph) {
      Object chain = slot.ordering();
      return (Chain<T>)
          (chain != null
              ? chain
              : slot.installOrdering(graph.firstUse(new Chain<>(this, slot, null))));
    }
    Chain<?> chain = borrowed.get(slot);
    return (Chain<T>) (chain != null ? chain : borrowed.computeIfAbsent(slot, this::borrow));
  }

  <T> Chain<T> chainToWrite(Slot<T> slot, String taskName) {
    Chain<T> chain = chainOf(slot);
    if (!chain.claimedForWriting) {
      slot.checkWritable();
    }
    chain.holdMemory(taskName, true);
    if (!chain.claimedForWriting) {
      if (slot.scope() != graph) {
        slot.scope().claimToWrite(slot);
      }
      chain.claimedForWriting = true;
    }
    return chain;
  }

  OnceCell cellOf(Slot<?> slot) {
    if (slot.scope() != graph) {
      checkBorrowable(slot);
    }
    Object cell = slot.ordering();
    return (OnceCell) (cell != null ? cell : slot.installOrdering(newCell(slot)));
  }

  private OnceCell newCell(Slot<?> slot) {
    return graph.exchange == null ? new OnceCell(slot) : new OnceTraffic.Home(slot, graph.exchange);
  }

  private Chain<?> borrow(Slot<?> slot) {
    checkBorrowable(slot);
    Cluster cluster = graph.engine.cluster;
    if (cluster != null && graph.exchange == null) {
      cluster.directory.checkHeldBy(cluster.rank, slot);
    }
    lenders.computeIfAbsent(
        slot.scope(),
        scope -> {
          scope.borrow(slot);
          return scope;
        });
    Failure inherited = slot.scope().claimToRead(slot);
    if (inherited != null) {
      graph.failures.taint();
    }
    return graph.firstUse(new Chain<>(this, slot, inherited));
  }

  private void checkBorrowable(Slot<?> slot) {
    Store scope = slot.scope();
    scope.checkOpen(slot);
    if (scope.memory() != graph.memory()) {
      throw new IllegalArgumentException(slot + " belongs to another Heddle runtime");
    }
    if (!scope.isShared()) {
      throw new IllegalArgumentException(
          slot
              + " belongs to another graph. Make shared data from the Heddle or one of its scopes");
    }
  }

  /** Ends the claim on a freed parcel, if it is shared. A later use claims it anew. */
  void endClaim(Chain<?> freed) {
    if (borrowed.remove(freed.slot, freed)) {
      freed.slot.scope().endClaim(freed.slot, null);
    }
  }

  /** Lets go of a shared parcel whose claim has ended already. */
  void dropClaim(Slot<?> slot) {
    borrowed.remove(slot);
  }

  void groupOpened(Group group) {
    openGroups.add(group);
  }

  void groupClosed(Group group) {
    openGroups.remove(group);
  }

  void closeGroups() {
    if (!openGroups.isEmpty()) {
      List.copyOf(openGroups).forEach(group -> group.chain().closeGroup());
    }
  }

  /** Ends an epoch for a task space that is being defined, and returns its number. */
  int endEpoch() {
    closeGroups();
    spacesActive = true;
    return epoch++;
  }

  void snapshotTaken(Chain<?> chain) {
    snapshotted.add(chain);
  }

  /** Lets go of what only unfinished tasks needed, after a wait for everything. */
  void awaited() {
    spacesFinished();
    frees.awaited();
    wrapped.endRound();
  }

  /** Frees what was saved for task spaces, now that no task of one exists. */
  private void spacesFinished() {
    spacesActive = false;
    for (Chain<?> chain = snapshotted.poll(); chain != null; chain = snapshotted.poll()) {
      chain.dropSnapshots();
    }
  }

  /** Returns the once parcels that are still alive. */
  List<OnceCell> liveCells() {
    List<OnceCell> cells = new ArrayList<>();
    graph.forEachSlot(
        slot -> {
          if (slot.ordering() instanceof OnceCell cell) {
            cells.add(cell);
          }
        });
    return cells;
  }

  /** Returns the shared scopes whose data the graph uses. */
  Set<Store> lenders() {
    return lenders.keySet();
  }

  /** Returns whether closing now would leave a shared parcel half written. */
  boolean leavesSharedUnfinished() {
    return borrowed.values().stream().anyMatch(chain -> !chain.isSettled());
  }

  /**
   * Frees what tasks left behind and ends all claims. No task may be running. It may be repeated.
   */
  void close(Supplier<Failure> unfinished) {
    graph
        .memory()
        .whileOpen(
            () -> {
              spacesFinished();
              reductions.forEach(reduction -> reduction.discard(Places.ANY));
            });
    for (Iterator<Chain<?>> chains = borrowed.values().iterator(); chains.hasNext(); ) {
      Chain<?> chain = chains.next();
      Failure left = chain.isSettled() ? chain.current.failure : unfinished.get();
      if (chain.freed && chain.group == null) {
        graph.memory().whileOpen(() -> chain.slot.free(Tombstone.PLAIN, Places.ANY));
      }
      chain.slot.scope().endClaim(chain.slot, left);
      chains.remove();
    }
    wrapped.close();
    lenders.keySet().forEach(Store::giveBack);
    lenders.clear();
  }
}
