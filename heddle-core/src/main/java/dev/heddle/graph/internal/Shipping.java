package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.WireCodec;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The transfers that ordered tasks need. All ranks number them alike, so the sender and the
 * receiver each submit their half, in program order, and nobody has to ask. It belongs to the
 * submitter.
 */
final class Shipping {
  private final OpenGraph graph;
  private final Exchange exchange;
  private final int me;
  private final List<Whereabouts<?>> comparedWrapped = new ArrayList<>();
  private long transfers;

  /** The sequence number of the task that is being supplied. */
  private long sequence;

  Shipping(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
    this.me = exchange.rank;
  }

  /** Brings what a task needs to its rank, and points its bindings there if that is this one. */
  void supply(TaskNode task, int rank) {
    sequence = task.sequence;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Temporary.Gather gather) {
        gather.parts.forEach(part -> supplyPart(gather, part, rank));
      }
    }
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      switch (binding) {
        case Input<?> get when rank == Whereabouts.EVERY_RANK -> broadcast(get);
        case RoutedRead<?> read when !read.routed -> supplyRead(read, rank);
        case Output<?> update when update.keepsContents() && !update.target.isOnce() ->
            migrate(graph.parcels.chainOf(update.target), rank);
        case Event.AfterTask after -> relay(after, rank);
        default -> {}
      }
    }
    // Last, since this adds bindings.
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof RoutedRead<?> read && (read.routed || read.readsContents())) {
        compareFor(task, read.chain, rank);
      } else if (binding instanceof Output<?> update
          && update.keepsContents()
          && !update.target.isOnce()) {
        compareFor(task, graph.parcels.chainOf(update.target), rank);
      }
    }
  }

  private void compareFor(TaskNode reader, Chain<?> chain, int rank) {
    Whereabouts<?> where = chain.whereabouts();
    if (!isEachRanksOwn(chain)) {
      return;
    }
    if (rank != Whereabouts.EVERY_RANK) {
      compare(chain, rank);
    } else {
      for (int other = 0; other < exchange.cluster.size; other++) {
        compare(chain, other);
      }
    }
    Digest own = where.digest;
    if (own != null
        && me != OnceTraffic.homeOf(chain.slot)
        && (rank == me || rank == Whereabouts.EVERY_RANK)) {
      reader.add(new Event.AfterTask(reader, own.last));
    }
  }

  private static boolean isEachRanksOwn(Chain<?> chain) {
    Whereabouts<?> where = chain.whereabouts();
    return where.holder() == Whereabouts.EVERY_RANK && !where.blank && !chain.slot.isSignal();
  }

  /** Compares a rank's contents with the home's, if each rank has its own. No task waits for it. */
  void compare(Chain<?> chain, int rank, long order) {
    sequence = order;
    if (isEachRanksOwn(chain)) {
      compare(chain, rank);
    }
  }

  /**
   * Contents that all ranks have of their own count as they are on the parcel's home. Any other
   * rank that reads them gets the home's {@link Digest} as it would get a replica, once a version.
   */
  private void compare(Chain<?> chain, int rank) {
    Whereabouts<?> where = chain.whereabouts();
    int home = OnceTraffic.homeOf(chain.slot);
    Whereabouts.Tree compared = where.compared;
    if (rank == home || (compared != null && compared.contains(rank))) {
      return;
    }
    if (compared == null) {
      compared = new Whereabouts.Tree();
      where.compared = compared;
      if (chain.slot.isWrapped()) {
        comparedWrapped.add(where);
      }
    }
    int from = compared.add(rank, home);
    Runner runner = graph.submitter.runner;
    if (where.digest == null && (me == from || me == rank)) {
      where.digest = new Digest(runner, chain, sequence, task -> new RoutedRead<>(task, chain));
    }
    Digest own = where.digest;
    Arrival word =
        transfer(
            from,
            rank,
            chain.slot,
            true,
            task -> new Event.AfterTask(task, Objects.requireNonNull(own).last),
            own);
    if (word != null) {
      Objects.requireNonNull(own).compareWith(runner, word);
    }
  }

  /** Follows the start of a wait for everything, after which the user may change wrapped memory. */
  void forgetWrapped() {
    comparedWrapped.forEach(Whereabouts::forgetComparisons);
    comparedWrapped.clear();
  }

  private <T> void broadcast(Input<T> get) {
    if (get instanceof RoutedRead<T> read) {
      Whereabouts<T> where = read.chain.whereabouts();
      int earlier = where.replicaCount();
      replicateEverywhere(read.chain);
      if (!where.isHeldBy(me)) {
        read.readFrom(Objects.requireNonNull(where.replica));
      }
      where.dropReplicas(earlier, me, graph.submitter.runner);
    } else if (get.version instanceof OnceCell home) {
      home.share(exchange.cluster.size - 1);
    }
  }

  private void replicateEverywhere(Chain<?> chain) {
    int size = exchange.cluster.size;
    int holder = chain.whereabouts().holder();
    for (int step = 1; step < size && holder != Whereabouts.EVERY_RANK; step++) {
      replicate(chain, (holder + step) % size);
    }
  }

  private <T> void supplyRead(RoutedRead<T> read, int rank) {
    Whereabouts<T> where = read.chain.whereabouts();
    if (where.isHeldBy(rank)) {
      return;
    }
    if (read.readsContents() || read.source.isSignal() || where.hasReplicaOn(rank)) {
      readReplica(read, rank);
      return;
    }
    Arrival word =
        transfer(where.holder(), rank, read.source, true, task -> unopened(task, read.chain));
    if (word != null) {
      read.waitFor(word);
    }
  }

  private <T> void readReplica(RoutedRead<T> read, int rank) {
    replicate(read.chain, rank);
    if (rank == me) {
      read.readFrom(Objects.requireNonNull(read.chain.whereabouts().replica));
    }
  }

  /** Moves a small part alone, packed, and a large one as its whole parcel, for others to share. */
  private void supplyPart(Temporary.Gather gather, Input<MemorySegment> part, int rank) {
    if (!(part instanceof RoutedRead<MemorySegment> read)) {
      return;
    }
    read.routed = true;
    Chain<MemorySegment> chain = read.chain;
    Whereabouts<MemorySegment> where = chain.whereabouts();
    if (where.isHeldBy(rank)) {
      return;
    }
    NativeSlot slot = NativeSlot.of(chain.slot);
    Layout piece = gather.layoutOfPart(slot);
    if (where.hasReplicaOn(rank) || 2 * piece.byteSize() > slot.layout().byteSize()) {
      readReplica(read, rank);
      return;
    }
    Arrival arrival =
        transfer(
            where.holder(),
            rank,
            slot,
            false,
            task -> new Temporary.Gather(task, piece, List.of(task.add(unopened(task, chain)))));
    if (arrival != null) {
      Runner runner = graph.submitter.runner;
      Replica<MemorySegment> replica =
          Replica.receive(runner, slot.twinIn(graph, piece), arrival, sequence);
      read.readFrom(replica);
      replica.release(runner);
    }
  }

  private static <T> RoutedRead<T> unopened(TaskNode task, Chain<T> chain) {
    RoutedRead<T> read = new RoutedRead<>(task, chain);
    read.opens = false;
    return read;
  }

  /** Returns a read of the newest version, which this rank holds or has a replica of. */
  private <T> RoutedRead<T> readHere(TaskNode task, Chain<T> chain) {
    RoutedRead<T> read = new RoutedRead<>(task, chain);
    Replica<T> replica = chain.whereabouts().replica;
    if (replica != null) {
      read.readFrom(replica);
    }
    return read;
  }

  private <T> void replicate(Chain<T> chain, int rank) {
    Whereabouts<T> where = chain.whereabouts();
    if (where.hasReplicaOn(rank)) {
      return;
    }
    Arrival arrival =
        transfer(where.addReplica(rank), rank, chain.slot, false, task -> readHere(task, chain));
    if (arrival != null) {
      where.replica =
          Replica.receive(graph.submitter.runner, chain.slot.twinIn(graph), arrival, sequence);
    }
  }

  /** Puts the newest version in the parcel's own slot on a rank that is about to update it. */
  private <T> void migrate(Chain<T> chain, int rank) {
    Whereabouts<T> where = chain.whereabouts();
    if (where.isHeldBy(rank)) {
      return;
    }
    if (where.hasReplicaOn(rank) || chain.slot.isWrapped()) {
      replicate(chain, rank);
      if (rank == me) {
        install(chain);
      }
      return;
    }
    Arrival arrival =
        transfer(where.holder(), rank, chain.slot, false, task -> readHere(task, chain));
    if (arrival != null) {
      TaskNode task = Receiving.start(graph, chain.slot, sequence);
      Receiving.into(task, arrival, new Output.InOrder<>(task, chain, Start.ANYTHING));
      task.submitChore();
    }
  }

  /** Makes a parcel's own slot current on one rank. */
  void install(Chain<?> chain, int rank, long order) {
    sequence = order;
    migrate(chain, rank);
  }

  /** Makes a parcel's own slot current on every rank. */
  void installEverywhere(Chain<?> chain, long order) {
    sequence = order;
    replicateEverywhere(chain);
    if (!chain.whereabouts().isHeldBy(me)) {
      install(chain);
    }
  }

  /** Copies this rank's replica into the parcel's own slot. */
  @SuppressWarnings("unchecked") // T is MemorySegment for a native slot
  private <T> void install(Chain<T> chain) {
    TaskNode task = TaskNode.chore(graph, "install", chain.slot, sequence);
    Input<T> from = task.add(readHere(task, chain));
    Output<T> to = task.add(new Output.InOrder<>(task, chain, Start.ANYTHING));
    task.body =
        () -> {
          if (chain.slot instanceof NativeSlot slot) {
            MemorySegment contents = (MemorySegment) Objects.requireNonNull(from.value);
            to.value = (T) slot.fill((MemorySegment) Objects.requireNonNull(to.value), contents);
          } else if (chain.slot instanceof ObjectSlot<T> slot && from.value != null) {
            // The replica's readers may still be running when the update changes its object.
            WireCodec<T> codec = exchange.cluster.codecOf(slot.wireType());
            to.value = codec.fromBytes(codec.toBytes(from.value));
          }
        };
    task.submitChore();
  }

  /** Frees this rank's contents of a parcel, once their users so far are done. */
  <T> void vacate(Chain<T> chain) {
    TaskNode task = TaskNode.errand(graph, "vacate", chain.slot, graph.submitter.nextSequence());
    task.add(new Output.Barrier<>(task, chain, Start.ANYTHING));
    task.submitChore();
    chain.freed = true;
  }

  private void relay(Event.AfterTask after, int rank) {
    TaskNode earlier = after.earlier;
    int source = earlier.ranOn(me);
    if (source != rank) {
      Arrival word =
          transfer(source, rank, earlier, true, task -> new Event.AfterTask(task, earlier));
      if (word != null) {
        after.version = word;
      }
    }
  }

  private @Nullable Arrival transfer(
      int from, int to, Object what, boolean bare, Function<TaskNode, Binding<?>> source) {
    return transfer(from, to, what, bare, source, null);
  }

  /**
   * Numbers a transfer, and submits its sender if that is this rank.
   *
   * @param bare whether the receiver only waits for it
   * @param source returns what the sending task sends, not yet added to it
   * @param digest goes in the note
   * @return the arrival, if this rank is the receiver
   */
  private @Nullable Arrival transfer(
      int from,
      int to,
      Object what,
      boolean bare,
      Function<TaskNode, Binding<?>> source,
      @Nullable Digest digest) {
    long number = transfers++;
    if (from != me && to != me) {
      return null;
    }
    // A parcel that stays on its rank may have a layout that only that rank knows.
    long form =
        what instanceof Slot<?> slot && (!bare || digest != null)
            ? exchange.cluster.formOf(slot)
            : 0;
    long check = Program.mix(exchange.program.hash(), form);
    Runner runner = graph.submitter.runner;
    if (from == me) {
      Sending.submit(
          runner,
          source.apply(Sending.start(graph, what, sequence)),
          to,
          failure ->
              new Notes.Data(
                  exchange.id, number, check, digest == null ? 0 : digest.value, failure));
    }
    return to == me ? exchange.arrivals.expect(runner, number, from, check, bare) : null;
  }
}
