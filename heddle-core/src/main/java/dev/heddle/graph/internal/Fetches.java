package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Brings the tasks of spaces the rewritable parcels that were on other ranks at their {@code
 * define}: once for each rank and space, and kept until the next wait for everything. Any thread.
 */
final class Fetches {
  private record Wanted(Slot<?> slot, int epoch) {}

  private final OpenGraph graph;
  private final Exchange exchange;
  private final Map<Wanted, Replica<?>> replicas = new ConcurrentHashMap<>();

  /** The parcels that this rank has held in this graph. */
  final Map<Whereabouts.Id, Slot<?>> held = new ConcurrentHashMap<>();

  /** Counts downward, since the program's own transfers count upward. */
  private final AtomicLong numbers = new AtomicLong();

  Fetches(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
  }

  /** Returns a task's read of a parcel that {@code holder} had at the end of an epoch. */
  @SuppressWarnings("unchecked") // a slot's replica has the slot's type
  <T> Input<T> read(TaskNode task, Chain<T> chain, int epoch, int holder) {
    return new RemoteRead<>(
        task,
        chain.slot,
        runner -> {
          Replica<?> replica =
              replicas.computeIfAbsent(
                  new Wanted(chain.slot, epoch), _ -> ask(runner, task, chain, epoch, holder));
          replica.addHolds(1);
          return (Replica<T>) replica;
        });
  }

  /** Numbers a transfer that this rank asks for. */
  long nextNumber() {
    return numbers.decrementAndGet();
  }

  private <T> Replica<T> ask(Runner runner, TaskNode task, Chain<T> chain, int epoch, int holder) {
    long number = nextNumber();
    Arrival arrival =
        exchange.arrivals.expect(
            runner, number, holder, exchange.cluster.formOf(chain.slot), false);
    Replica<T> replica = Replica.receive(runner, chain.slot.twinIn(graph), arrival, task.sequence);
    Whereabouts.Id id = Objects.requireNonNull(chain.whereabouts().id);
    exchange.send(holder, new Notes.Fetch(exchange.id, task.sequence, id, epoch, number));
    return replica;
  }

  void serve(Runner runner, int asker, Notes.Fetch fetch) {
    Slot<?> slot = held.get(fetch.parcel());
    slot = slot != null ? slot : exchange.cluster.directory.find(fetch.parcel());
    if (slot == null) {
      throw exchange.unknown("parcel", asker);
    }
    long check = exchange.cluster.formOf(slot);
    Function<@Nullable RemoteFailure, Notes.Note> answer =
        failure -> new Notes.Data(exchange.id, fetch.number(), check, 0, failure);
    TaskNode task = Sending.start(graph, slot, fetch.sequence());
    Input<?> input;
    try {
      input = Input.asDefined(task, graph.parcels.chainOf(slot), fetch.epoch());
    } catch (IllegalStateException gone) {
      exchange.send(asker, answer.apply(RemoteFailure.of(task.failure(gone), exchange.rank)));
      return;
    }
    Sending.submit(runner, input, asker, answer);
  }

  /** Frees the replicas. No task of a space may exist. */
  void clear() {
    replicas.values().forEach(replica -> replica.slot.discard(Places.ANY));
    replicas.clear();
  }
}
