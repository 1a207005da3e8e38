package dev.heddle.graph.internal;

import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Store;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Which rank holds each shared parcel between graphs, unless every rank does. Any thread. */
final class Directory {
  private record Entry(int holder, Whereabouts.Id id) {}

  private final Map<Store, Map<Slot<?>, Entry>> byScope = new ConcurrentHashMap<>();
  private final Map<Whereabouts.Id, Slot<?>> byId = new ConcurrentHashMap<>();

  /** Returns where a parcel is when a graph first uses it. */
  <T> Whereabouts<T> locate(Slot<T> slot) {
    Entry entry = slot.scope().isShared() ? entryOf(slot) : null;
    return entry == null
        ? new Whereabouts<>(Whereabouts.EVERY_RANK, null, slot.isBlank())
        : new Whereabouts<>(entry.holder, entry.id, false);
  }

  /** Brings a recording's knowledge of a shared parcel up to date. */
  void refresh(Slot<?> slot, Whereabouts<?> where) {
    Entry entry = entryOf(slot);
    where.moveTo(entry == null ? Whereabouts.EVERY_RANK : entry.holder, 0);
    if (entry != null) {
      where.id = entry.id;
    }
  }

  int holderOf(Slot<?> slot) {
    Entry entry = entryOf(slot);
    return entry == null ? Whereabouts.EVERY_RANK : entry.holder;
  }

  private @Nullable Entry entryOf(Slot<?> slot) {
    Map<Slot<?>, Entry> entries = byScope.get(slot.scope());
    return entries == null ? null : entries.get(slot);
  }

  /** Throws unless a graph of this rank alone can have the parcel's contents. */
  void checkHeldBy(int rank, Slot<?> slot) {
    Entry entry = entryOf(slot);
    if (entry != null && entry.holder != rank) {
      throw new IllegalStateException(
          "%s is on rank %d, so a local graph of rank %d cannot use it"
              .formatted(slot, entry.holder, rank));
    }
  }

  @Nullable Slot<?> find(Whereabouts.Id id) {
    return byId.get(id);
  }

  void record(Slot<?> slot, Whereabouts<?> where) {
    Map<Slot<?>, Entry> entries =
        byScope.computeIfAbsent(slot.scope(), _ -> new ConcurrentHashMap<>());
    Entry old = entries.remove(slot);
    if (old != null) {
      byId.remove(old.id);
    }
    if (where.holder() != Whereabouts.EVERY_RANK) {
      Whereabouts.Id id = Objects.requireNonNull(where.id);
      entries.put(slot, new Entry(where.holder(), id));
      byId.put(id, slot);
    }
  }

  void forgetClosedScopes() {
    byScope.forEach(
        (scope, entries) -> {
          if (scope.isClosed()) {
            byScope.remove(scope);
            entries.values().forEach(entry -> byId.remove(entry.id));
          }
        });
  }
}
