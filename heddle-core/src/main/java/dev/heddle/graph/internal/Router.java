package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.GraphMismatchException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs the ordered calls of a graph of several ranks. Every rank makes every call, and works out
 * the same things from it: which rank runs the task, where each parcel is ({@link Whereabouts}),
 * and so which transfers are needed ({@link Shipping}). It keeps only its own part. Once parcels
 * are not its concern; see {@link OnceTraffic}. It belongs to the submitter.
 */
final class Router {
  private final OpenGraph graph;
  private final Exchange exchange;
  private final Shipping shipping;
  private final Signatures signatures;
  private final int me;

  /** How many calls there had been when the ranks last agreed, but for gets since. */
  private long agreedCalls;

  /**
   * Starts afresh at each call, so ranks that disagree about one parcel still name others alike.
   */
  private long parcelNumbers;

  /** The wrapped parcels that only one rank has current. */
  private final Set<Chain<?>> strayWrapped = new LinkedHashSet<>();

  private final Set<Chain<?>> unconfirmed = new HashSet<>();

  /** Whether tasks were submitted since the last wait for everything. */
  boolean unsettled;

  Router(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
    this.shipping = new Shipping(graph, exchange);
    this.signatures = new Signatures(exchange.cluster);
    this.me = exchange.rank;
  }

  Bodies bodies() {
    return signatures.bodies;
  }

  /** Returns the hash of a key, and ends the graph if it has none. */
  long hashOf(@Nullable Object key) {
    try {
      return Fingerprint.ofKey(exchange.cluster, key);
    } catch (GraphMismatchException refused) {
      throw end(refused);
    }
  }

  private GraphMismatchException end(GraphMismatchException refused) {
    exchange.endEverywhere(Ending.Kind.MISMATCHED, String.valueOf(refused.getMessage()), List.of());
    graph.throwIfEnded();
    return refused;
  }

  /** Counts a call, and starts its sequence numbers. */
  void call(String name, @Nullable Object key, long details) {
    exchange.program.add(name, key, Program.mix(details, hashOf(key)));
    parcelNumbers = exchange.program.calls() << Program.SEQUENCE_SHIFT;
    graph.submitter.skipTo(exchange.program.calls() << Program.SEQUENCE_SHIFT);
  }

  /** Counts a call that names a parcel. */
  private void call(String name, Chain<?> chain) {
    // The key comes first, since a signature would throw without ending the graph.
    long key = hashOf(chain.slot);
    call(name, chain.slot, Program.mix(key, signatures.ofParcel(chain)));
  }

  /** Notes a root of a task space, and the rank that is to run it. */
  void root(long space, Object key, int rank) {
    exchange.program.addRoot(Program.mix(Program.mix(Program.mix(0, space), hashOf(key)), rank));
  }

  /** Lets the notes through that waited for the calls so far. */
  void callEnds() {
    exchange.reach(graph.submitter.runner);
  }

  /** Submits a task, or refuses it alike on every rank. */
  void submit(TaskNode task) {
    task.sequence = graph.submitter.nextSequence();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      Chain<?> chain = chainOf(binding);
      if (chain != null && !(binding instanceof Input<?> part && part.rewritten)) {
        chain.noteUse(task, binding.writes());
      }
    }
    unsettled |= task.lane() != TaskNode.Lane.INLINE;
    try {
      route(task);
    } catch (GraphMismatchException ofSomeKey) {
      throw end(ofSomeKey);
    } catch (RuntimeException | Error refusedHere) {
      // The other ranks have gone on as if it had been taken.
      graph.broke(refusedHere);
      throw refusedHere;
    }
  }

  /** Returns the rewritable parcel that the user named for a binding, if there is one. */
  private @Nullable Chain<?> chainOf(Binding<?> binding) {
    return switch (binding) {
      case RoutedRead<?> read -> read.chain;
      case RankReduction.Contribution<?> contribution -> contribution.total;
      default -> writtenBy(binding);
    };
  }

  private @Nullable Chain<?> writtenBy(Binding<?> binding) {
    return binding instanceof Output<?> output && !output.target.isOnce()
        ? graph.parcels.chainOf(output.target)
        : null;
  }

  void route(TaskNode task) {
    // The task may run, and let go of its bindings, as soon as it is linked.
    Binding<?> bindings = task.bindings;
    closeReductions(bindings);
    int rank = rankOf(task);
    boolean agreed = agreedCalls == exchange.program.calls();
    call(task.name, task.key, detailsOf(task, rank));
    Submitter submitter = graph.submitter;
    task.sequence = submitter.nextSequence();
    boolean here = rank == me || rank == Whereabouts.EVERY_RANK;
    submitter.witness = null;
    if (here) {
      task.check();
    }
    Version witness = submitter.witness;
    submitter.witness = null;
    graph.routed(task, rank);
    shipping.supply(task, rank);
    if (rank == Whereabouts.EVERY_RANK && bindings instanceof Input<?>) {
      // A get changes nothing, so a row of them needs one round.
      agreedCalls = exchange.program.calls();
      if (!agreed) {
        exchange.agreement.precede(task, bodies());
      }
    }
    if (here) {
      submitter.witness = witness;
      task.link(submitter.runner);
      submitter.witness = null;
    } else {
      task.leaveTo(rank);
    }
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      Chain<?> written = writtenBy(binding);
      if (written != null) {
        move(written, rank);
      }
    }
    callEnds();
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof RankReduction.Contribution<?> contribution) {
        contribution.join();
      }
    }
  }

  /** Ends the reductions that a task interrupts. */
  private void closeReductions(@Nullable Binding<?> bindings) {
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      Chain<?> chain = chainOf(binding);
      if (chain != null
          && !(binding instanceof RankReduction.Contribution<?> more && more.continuesGroup())) {
        closeReduction(chain);
      }
    }
  }

  private long detailsOf(TaskNode task, int rank) {
    long hash = Program.mix(task.key == null ? bodies().add(task) : 0, rank);
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      long use = signatures.ofUse(binding, chainOf(binding), rank);
      if (use != 0) {
        hash = Program.mix(hash, use);
      }
    }
    return hash;
  }

  /** Leaves a commutation open, since only one rank has that. */
  private static void closeReduction(Chain<?> chain) {
    if (chain.group instanceof RankReduction<?>) {
      chain.closeGroup();
    }
  }

  /** Returns the rank that a task or its data asks for, or {@link Places#ANY}. */
  static int askedRank(TaskNode task) {
    int rank = task.rank();
    if (rank >= 0) {
      return rank;
    }
    int ofInput = Places.ANY;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      Slot<?> slot = binding.slot();
      if (slot != null && slot.ownerRank() != Places.ANY && binding.writes()) {
        return slot.ownerRank();
      } else if (slot != null && ofInput == Places.ANY) {
        ofInput = slot.ownerRank();
      }
    }
    return ofInput;
  }

  private int rankOf(TaskNode task) {
    if (task.rank() == Whereabouts.EVERY_RANK) {
      return rankOfGetOrSet(task);
    }
    int rank = askedRank(task);
    int ofInput = Places.ANY;
    for (Binding<?> binding = task.bindings;
        binding != null && rank == Places.ANY;
        binding = binding.nextOfTask) {
      Chain<?> chain = binding instanceof RoutedRead<?> read ? read.chain : writtenBy(binding);
      int holder = chain == null ? Places.ANY : chain.whereabouts().holder();
      if (holder >= 0 && binding.writes()) {
        rank = holder;
      } else if (holder >= 0 && ofInput == Places.ANY) {
        ofInput = holder;
      }
    }
    return rank != Places.ANY ? rank : Math.max(0, ofInput);
  }

  private static int rankOfGetOrSet(TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Output<?> output
          && (output.target.isOnce() || output.target.ownerRank() != Places.ANY)) {
        return OnceTraffic.homeOf(output.target);
      }
    }
    return Whereabouts.EVERY_RANK;
  }

  /** Makes {@code rank} the holder of a version that it has written, and frees the older one. */
  private void move(Chain<?> chain, int rank) {
    Whereabouts<?> where = chain.whereabouts();
    Slot<?> slot = chain.slot;
    where.dropReplicas(0, me, graph.submitter.runner);
    boolean leaves = rank != Whereabouts.EVERY_RANK && rank != me && where.isHeldBy(me);
    if (leaves && !where.blank && !slot.isWrapped()) {
      shipping.vacate(chain);
    }
    noteHolder(chain, rank);
  }

  /** Records the holder of a new version, whose writer's rank sees to the older ones. */
  void noteHolder(Chain<?> chain, int rank) {
    Whereabouts<?> where = chain.whereabouts();
    Slot<?> slot = chain.slot;
    where.written = true;
    if (graph.isBetweenReplays()) {
      slot.scope().registry().forgetDigest(slot);
    }
    if (rank != Whereabouts.EVERY_RANK) {
      list(where, slot, rank);
    }
    if (slot.isWrapped()) {
      var _ = rank == Whereabouts.EVERY_RANK ? strayWrapped.remove(chain) : strayWrapped.add(chain);
    }
    if (slot.scope().isShared() && !where.unconfirmed) {
      where.unconfirmed = true;
      unconfirmed.add(chain);
    }
    where.moveTo(rank, graph.parcels.epoch);
  }

  /** Moves a parcel to a rank, with no task to ask for that. */
  void relocate(Chain<?> chain, int rank) {
    shipping.install(chain, rank, graph.submitter.nextSequence());
    move(chain, rank);
  }

  /** Copies a parcel into its own slot on a rank, where only a replay will look for it. */
  void lend(Chain<?> chain, int rank) {
    shipping.install(chain, rank, graph.submitter.nextSequence());
  }

  /** Compares a rank's own contents of a parcel with its home's, for a replay. */
  void compare(Chain<?> chain, int rank) {
    shipping.compare(chain, rank, graph.submitter.nextSequence());
  }

  /** Lets the tasks of spaces find a parcel from other ranks. */
  private void list(Whereabouts<?> where, Slot<?> slot, int holder) {
    if (slot.isTwin()) {
      return;
    }
    Whereabouts.Id id = where.id;
    if (id == null) {
      id = new Whereabouts.Id(exchange.id, parcelNumbers++);
      where.id = id;
    }
    if (holder == me && !where.listed) {
      where.listed = true;
      exchange.fetches.held.put(id, slot);
    }
  }

  /** Frees a parcel of the engine's own, which is never used again. */
  void discard(Chain<?> chain) {
    chain.whereabouts().dropReplicas(0, me, graph.submitter.runner);
    if (chain.whereabouts().isHeldBy(me)) {
      shipping.vacate(chain);
    }
    graph.submitter.runner.runErrandsAttached();
  }

  /** Does the ranks' part of freeing a parcel, and says whether no task space can see it. */
  boolean free(Chain<?> chain) {
    closeReduction(chain);
    call("free", chain);
    Whereabouts<?> where = chain.whereabouts();
    int epoch = graph.parcels.epoch;
    boolean hidden = epoch == 0 || where.blankUntil >= epoch;
    move(chain, Whereabouts.EVERY_RANK);
    where.blank = true;
    return hidden;
  }

  /** Forgets where a freed parcel has been, which no task can ask any more. */
  void forget(Chain<?> chain) {
    Whereabouts<?> where = chain.whereabouts();
    if (where.id != null) {
      exchange.fetches.held.remove(where.id);
    }
    where.reset();
    signatures.forget(chain.slot);
    if (unconfirmed.remove(chain)) {
      confirm(chain);
    }
  }

  void dropReplicas(Chain<?> chain) {
    closeReduction(chain);
    call("dropReplicas", chain);
    chain.whereabouts().dropReplicas(0, me, graph.submitter.runner);
    callEnds();
  }

  /** Begins a wait for everything, after which wrapped memory is current on every rank. */
  void awaitBegins() {
    call("await", null, 0);
    // The wait compares the calls by itself, and outlasts any round.
    agreedCalls = exchange.program.calls();
    if (bodies().hasChanged()) {
      var _ = exchange.agreement.begin(bodies());
    }
    shipping.forgetWrapped();
    for (Chain<?> chain : List.copyOf(strayWrapped)) {
      shipping.installEverywhere(chain, graph.submitter.nextSequence());
      move(chain, Whereabouts.EVERY_RANK);
    }
    callEnds();
  }

  /** Records where shared parcels are, now that all ranks are known to have come this far. */
  void confirmMoves() {
    unconfirmed.forEach(this::confirm);
    unconfirmed.clear();
  }

  /** Confirms the writes that left a parcel where it was, and says whether those were all. */
  boolean confirmStays() {
    Directory directory = exchange.cluster.directory;
    boolean stayed =
        strayWrapped.isEmpty()
            && unconfirmed.stream()
                .allMatch(chain -> chain.whereabouts().holder() == directory.holderOf(chain.slot));
    if (stayed) {
      confirmMoves();
    }
    return stayed;
  }

  private void confirm(Chain<?> chain) {
    chain.whereabouts().unconfirmed = false;
    exchange.cluster.directory.record(chain.slot, chain.whereabouts());
  }
}
