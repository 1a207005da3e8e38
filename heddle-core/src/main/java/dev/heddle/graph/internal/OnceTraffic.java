package dev.heddle.graph.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Payload;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.SlotSpace;
import dev.heddle.data.internal.Start;
import dev.heddle.graph.GraphMismatchException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves once parcels between ranks. No rank knows a parcel's writer or readers beforehand, so they
 * meet at its home, which is its owner or else rank 0. Any thread.
 *
 * <ol>
 *   <li>A writer elsewhere writes a stand-in, which is delivered to the home.
 *   <li>Each reader elsewhere sends a claim, which the home counts like a reader of its own. The
 *       readers of one rank share a {@link Replica}.
 *   <li>A rank's first claim gets the contents: from the home, or, if many ranks read them, from an
 *       earlier one, to which the home forwards it.
 *   <li>When the home frees the parcel, it releases each replica, saying how many claims and
 *       forwards that has had. Notes overtake each other, so the lease ends when all those are in.
 * </ol>
 */
final class OnceTraffic {
  /** What a note asks for. */
  enum Step {
    /** The argument, here and for the contents, is a hash of the parcel's form. */
    DELIVER,
    READ,
    TAKE,
    /** Joins the {@code get} that the home has counted as one reader for all ranks. */
    SHARE,
    /** The argument is the rank to send to. */
    FORWARD,
    CONTENTS,
    /** The argument is the number of uses. */
    RELEASE
  }

  /** Names a once parcel between ranks. A codec may give equal keys different bytes. */
  @SuppressWarnings("ArrayRecordComponent") // the bytes are not compared
  record Name(long space, Object key, byte[] bytes) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Name name && name.space == space && name.key.equals(key);
    }

    @Override
    public int hashCode() {
      return Long.hashCode(space) + key.hashCode();
    }
  }

  /** A replica and its accounts, which the traffic's monitor guards. */
  private static final class Copy {
    final Arrival arrival;
    final Replica<?> replica;
    int uses;
    int usesInAll = -1;
    boolean arrived;

    Copy(Arrival arrival, Replica<?> replica) {
      this.arrival = arrival;
      this.replica = replica;
    }
  }

  private final OpenGraph graph;
  private final Exchange exchange;
  private final Map<Name, Copy> copies = new HashMap<>();

  OnceTraffic(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
  }

  static int homeOf(Slot<?> slot) {
    return Math.max(0, slot.ownerRank());
  }

  /**
   * Returns the name of a parcel of a space.
   *
   * @throws IllegalArgumentException if its key has no codec, or is too long
   */
  Name nameOf(Slot<?> slot) {
    SlotSpace<?, ?> space = Objects.requireNonNull(slot.space());
    Object key = Objects.requireNonNull(slot.key());
    return new Name(space.id(), key, exchange.cluster.encodeKey(space.keyType(), key));
  }

  private Notes.Once note(
      Step step, Name name, long sequence, int argument, @Nullable RemoteFailure failure) {
    return new Notes.Once(exchange.id, sequence, step, name.space, name.bytes, argument, failure);
  }

  /** Returns the parcel that a task writes in place of one whose home is elsewhere. */
  <T> Slot<T> standInFor(TaskNode writer, Slot<T> slot) {
    Name name = nameOf(slot);
    Slot<T> standIn = slot.standInIn(graph);
    writer.add(
        new Binding<Void>(writer) {
          @Override
          int link(Runner runner) {
            long sequence = writer.sequence;
            Input<T> input = Input.of(Sending.start(graph, slot, sequence), standIn);
            input.check();
            Sending.submit(
                runner,
                input,
                homeOf(slot),
                failure -> note(Step.DELIVER, name, sequence, formOf(slot), failure));
            return 0;
          }

          @Override
          void finish(Runner runner, @Nullable Failure failure) {}
        });
    return standIn;
  }

  /** Returns a task's read of a parcel whose home is elsewhere. */
  <T> Input<T> read(TaskNode reader, Slot<T> slot) {
    Name name = nameOf(slot);
    Step step = reader.lane() == TaskNode.Lane.INLINE ? Step.SHARE : Step.READ;
    return new RemoteRead<>(reader, slot, runner -> claim(runner, reader, slot, name, step));
  }

  /** Tells the home of a reader, and returns the replica with a hold for that. */
  @SuppressWarnings("unchecked") // a parcel's replica has the parcel's type
  <T> Replica<T> claim(Runner runner, TaskNode reader, Slot<T> slot, Name name, Step step) {
    Copy copy;
    boolean first;
    synchronized (this) {
      copy = copies.get(name);
      first = copy == null;
      if (copy == null) {
        Arrival arrival = new Arrival(homeOf(slot), 0, false);
        copy =
            new Copy(
                arrival, Replica.receive(runner, slot.twinIn(graph), arrival, reader.sequence));
        copies.put(name, copy);
      }
      copy.replica.addHolds(1);
      copy.uses++;
    }
    if (first || slot.readers() != Slot.KEPT) {
      exchange.send(homeOf(slot), note(step, name, reader.sequence, 0, null));
    }
    return (Replica<T>) copy.replica;
  }

  void accept(Runner runner, int source, Notes.Once note, Payload payload) {
    SlotSpace<?, ?> space = graph.space(note.space());
    if (space == null) {
      throw exchange.unknown("data space", source);
    }
    Object key = exchange.cluster.codecOf(space.keyType()).fromBytes(note.key());
    Name name = new Name(note.space(), key, note.key());
    switch (note.step()) {
      case DELIVER -> receive(runner, source, findAtHome(space, key, source), note, payload);
      case READ, TAKE, SHARE -> serve(runner, source, findAtHome(space, key, source), name, note);
      case FORWARD, CONTENTS, RELEASE -> acceptForReplica(runner, source, name, note, payload);
    }
  }

  private Slot<?> findAtHome(SlotSpace<?, ?> space, Object key, int source) {
    Slot<?> slot = space.lookUp(key);
    if (!slot.isOnce() || slot.isElsewhere()) {
      throw exchange.unknown("once parcel or an owner", source);
    }
    return slot;
  }

  private <T> void receive(
      Runner runner, int source, Slot<T> slot, Notes.Once note, Payload payload) {
    checkForm(slot, source, note);
    Arrival arrival = new Arrival(source, 0, false);
    arrival.arrive(runner, note, payload, note.failure());
    TaskNode task = Receiving.start(graph, slot, note.sequence());
    Receiving.into(task, arrival, new Output.OfOnce<>(task, slot, Start.ANYTHING));
    task.check();
    task.link(runner);
  }

  private void serve(Runner runner, int reader, Slot<?> slot, Name name, Notes.Once claim) {
    Home home = (Home) graph.parcels.cellOf(slot);
    if (claim.step() == Step.READ) {
      home.claimRead(new ReaderOn(reader));
    } else if (claim.step() == Step.TAKE) {
      home.claimTake(new ReaderOn(reader));
    }
    int sender = home.addUse(reader, name);
    if (sender == exchange.rank) {
      send(runner, Input.of(Sending.start(graph, slot, claim.sequence()), slot), reader, name);
      return;
    }
    if (sender != Places.ANY) {
      exchange.send(sender, note(Step.FORWARD, name, 0, reader, null));
    }
    home.endUse(runner);
  }

  private record ReaderOn(int rank) {
    @Override
    public String toString() {
      return "a task on rank " + rank;
    }
  }

  private void send(Runner runner, Input<?> contents, int target, Name name) {
    int form = formOf(contents.source);
    Sending.submit(
        runner, contents, target, failure -> note(Step.CONTENTS, name, 0, form, failure));
  }

  private int formOf(Slot<?> slot) {
    return Long.hashCode(exchange.cluster.formOf(slot));
  }

  private void checkForm(Slot<?> slot, int source, Notes.Once note) {
    if (note.argument() != formOf(slot)) {
      throw new GraphMismatchException(
          "Ranks %d and %d give %s different layouts or types"
              .formatted(source, exchange.rank, slot));
    }
  }

  private void acceptForReplica(
      Runner runner, int source, Name name, Notes.Once note, Payload payload) {
    Copy copy;
    boolean leaseEnds;
    synchronized (this) {
      copy = copies.get(name);
      if (copy == null || (note.step() == Step.CONTENTS && copy.arrived)) {
        throw new ClusterException("Rank " + source + " sends a " + note.step() + " unasked");
      }
      if (note.step() == Step.FORWARD) {
        copy.replica.addHolds(1);
        copy.uses++;
      } else if (note.step() == Step.RELEASE) {
        copy.usesInAll = note.argument();
      } else {
        copy.arrived = true;
      }
      if (copy.usesInAll >= 0 && copy.uses > copy.usesInAll) {
        throw new IllegalStateException(copy.replica.slot + " has more readers than it declares");
      }
      leaseEnds = copy.arrived && copy.uses == copy.usesInAll;
      if (leaseEnds) {
        copies.remove(name);
      }
    }
    if (note.step() == Step.FORWARD) {
      forward(
          runner, copy.replica, Objects.checkIndex(note.argument(), exchange.cluster.size), name);
    } else if (note.step() == Step.CONTENTS) {
      checkForm(copy.replica.slot, source, note);
      copy.arrival.arrive(runner, note, payload, note.failure());
    }
    if (leaseEnds) {
      copy.replica.release(runner);
    }
  }

  private <T> void forward(Runner runner, Replica<T> replica, int target, Name name) {
    TaskNode task = Sending.start(graph, replica.slot, 0);
    send(runner, new RemoteRead<>(task, replica.slot, _ -> replica), target, name);
  }

  /** Visits the tasks that wait for replicas. Only for a graph in which nothing runs. */
  synchronized void forEachWaiter(Consumer<TaskNode> action) {
    copies.values().forEach(copy -> copy.replica.forEachWaiter(action));
  }

  /** A once parcel at its home, with the other ranks that read it. */
  static final class Home extends OnceCell {
    // Guarded by this monitor: the ranks in the order of their first claims, and the uses of each.
    private @Nullable List<Integer> readers;
    private @Nullable Map<Integer, Integer> uses;
    private @Nullable Name name;
    private final Exchange exchange;

    Home(Slot<?> slot, Exchange exchange) {
      super(slot);
      this.exchange = exchange;
    }

    /** Counts a claim, and returns the rank that is to send the contents, if any is. */
    synchronized int addUse(int reader, Name known) {
      if (readers == null || uses == null) {
        readers = new ArrayList<>(2);
        uses = new HashMap<>(4);
        name = known;
      }
      if (uses.merge(reader, 1, Integer::sum) > 1) {
        return Places.ANY;
      }
      int parent = readers.size() / Whereabouts.FAN_OUT - 1;
      readers.add(reader);
      if (parent < 0) {
        return exchange.rank;
      }
      uses.merge(readers.get(parent), 1, Integer::sum);
      return readers.get(parent);
    }

    /** No claim comes after the last hold, whose end publishes the accounts. */
    @Override
    void drainedForGood(Runner runner) {
      super.drainedForGood(runner);
      Name known = name;
      if (uses != null && known != null) {
        uses.forEach(
            (rank, count) ->
                exchange.send(rank, exchange.once.note(Step.RELEASE, known, 0, count, null)));
      }
    }
  }
}
