package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Registry;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.SlotSpace;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Does for the tasks of spaces what {@link Shipping#compare} does for ordered ones. No rank knows
 * those tasks beforehand, so the reader's rank asks the parcel's home for its {@link Digest}: once
 * for each parcel and space, until the next wait for everything. Any thread.
 */
final class Comparisons {
  private record Wanted(Slot<?> slot, int epoch) {}

  private record Family(boolean shared, long hash) {}

  private final OpenGraph graph;
  private final Exchange exchange;
  private final Map<Wanted, Digest> digests = new ConcurrentHashMap<>();

  // What other ranks have asked about, and its neighbours. Guarded by this monitor.
  private final Map<Family, Object> families = new HashMap<>();
  private final Map<SlotSpace<?, ?>, Map<Long, Slot<?>>> byKey = new HashMap<>();

  Comparisons(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
  }

  /** Makes a task wait until those contents that it reads as this rank's own are found right. */
  void precede(TaskNode task, int epoch) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Input<?> input
          && !input.source.isOnce()
          && !input.source.isSignal()
          && OnceTraffic.homeOf(input.source) != exchange.rank) {
        precede(task, graph.parcels.chainOf(input.source), epoch);
      }
    }
  }

  private void precede(TaskNode task, Chain<?> chain, int epoch) {
    Slot<?> slot = chain.slot;
    Whereabouts<?> where = chain.whereabouts();
    if (where.holderAsOf(epoch) != Whereabouts.EVERY_RANK || where.blankUntil > epoch) {
      return;
    }
    Wanted wanted = new Wanted(slot, epoch);
    Digest known = digests.get(wanted);
    if (known != null && known.hasSucceeded()) {
      return;
    }
    long key = Fingerprint.ofKey(exchange.cluster, slot.key());
    task.add(
        new Binding<Void>(task) {
          private Version compared = Version.SUCCEEDED;

          @Override
          int link(Runner runner) {
            Digest digest =
                digests.computeIfAbsent(wanted, _ -> ask(runner, task.sequence, chain, epoch, key));
            compared = digest.last.completion();
            return compared.await(task);
          }

          @Override
          @Nullable Failure resolve() {
            return compared.failure;
          }

          @Override
          void finish(Runner runner, @Nullable Failure failure) {}

          @Override
          @Nullable String lack() {
            return compared.isProduced() ? null : slot + " to be compared with another rank's";
          }
        });
  }

  private Digest ask(Runner runner, long sequence, Chain<?> chain, int epoch, long key) {
    Slot<?> slot = chain.slot;
    int home = OnceTraffic.homeOf(slot);
    long number = exchange.fetches.nextNumber();
    Arrival word =
        exchange.arrivals.expect(runner, number, home, exchange.cluster.formOf(slot), true);
    Digest digest = digest(runner, sequence, chain, epoch);
    digest.compareWith(runner, word);
    Family family = familyOf(slot);
    Box tile = slot.key() instanceof Box box ? box : null;
    exchange.send(
        home,
        new Notes.Compare(
            exchange.id, sequence, family.shared, family.hash, key, tile, epoch, number));
    return digest;
  }

  private static Digest digest(Runner runner, long sequence, Chain<?> chain, int epoch) {
    return new Digest(runner, chain, sequence, task -> Input.asDefined(task, chain, epoch));
  }

  void serve(Runner runner, int asker, Notes.Compare request) {
    Slot<?> slot = find(request);
    if (slot == null || slot.isOnce() || OnceTraffic.homeOf(slot) != exchange.rank) {
      throw exchange.unknown("parcel or an owner", asker);
    }
    Digest digest =
        digests.computeIfAbsent(
            new Wanted(slot, request.epoch()),
            _ -> digest(runner, request.sequence(), graph.parcels.chainOf(slot), request.epoch()));
    long check = exchange.cluster.formOf(slot);
    Sending.submit(
        runner,
        new Event.AfterTask(Sending.start(graph, slot, request.sequence()), digest.last),
        asker,
        failure -> new Notes.Data(exchange.id, request.number(), check, digest.value, failure));
  }

  private static Family familyOf(Slot<?> slot) {
    return new Family(
        slot.scope().isShared(), Fingerprint.ofFamily(slot.familyName(), slot.familySerial()));
  }

  private synchronized @Nullable Slot<?> find(Notes.Compare request) {
    Family family = new Family(request.shared(), request.family());
    if (!families.containsKey(family)) {
      list(family.shared ? graph.memory().sharedRegistry() : graph.registry(), family.shared);
    }
    if (!(families.get(family) instanceof SlotSpace<?, ?> space)) {
      return (Slot<?>) families.get(family);
    }
    Box tile = request.tile();
    if (tile != null) {
      // A wrapped tile has contents before this rank names it.
      return space.lookUp(tile);
    }
    Map<Long, Slot<?>> slots = byKey.computeIfAbsent(space, _ -> new HashMap<>());
    if (!slots.containsKey(request.key())) {
      space
          .parcels()
          .forEach(slot -> slots.put(Fingerprint.ofKey(exchange.cluster, slot.key()), slot));
    }
    Slot<?> slot = slots.get(request.key());
    return slot == null ? null : Slot.of(slot);
  }

  private void list(Registry registry, boolean shared) {
    for (Object made : registry.made()) {
      families.put(
          made instanceof SlotSpace<?, ?> space
              ? new Family(shared, Fingerprint.ofFamily(space.toString(), space.serial()))
              : familyOf((Slot<?>) made),
          made);
    }
  }

  /** Forgets all, since the user may change wrapped memory next. No task of a space may exist. */
  synchronized void clear() {
    digests.clear();
    families.clear();
    byKey.clear();
  }
}
