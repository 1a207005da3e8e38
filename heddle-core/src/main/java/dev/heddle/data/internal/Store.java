package dev.heddle.data.internal;

import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.memory.internal.ScopeMemory;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.StackRoom;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A scope's data, and the claims that open graphs have on it. */
public non-sealed class Store implements Scope {
  /** Never started: a segment that this thread cannot access is confined to another. */
  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

  private final HostMemory memory;
  private final ScopeMemory ownMemory;
  private final boolean shared;
  private final @Nullable Registry registry;
  private final Map<Long, SlotSpace<?, ?>> spaces = new ConcurrentHashMap<>();
  private final AtomicInteger spaceCount = new AtomicInteger();

  /** Slots that may hold a buffer although no space lists them. */
  private final Set<Slot<?>> unlisted = ConcurrentHashMap.newKeySet();

  /** How many open recordings refer to each slot. */
  private final Map<Slot<?>, Integer> pins = new ConcurrentHashMap<>();

  // Written under this monitor, which also guards the claims in each slot.
  private int borrowers;
  private volatile boolean closed;

  /** Makes a scope; the data of one that is not {@code shared} belongs to a single graph. */
  public Store(HostMemory memory, boolean shared) {
    this.memory = memory;
    this.ownMemory = memory.buffers().openScope();
    this.shared = shared;
    this.registry = memory.registryFor(shared);
  }

  public final HostMemory memory() {
    return memory;
  }

  /** Returns the part of the pool that holds this scope's buffers. */
  public final ScopeMemory ownMemory() {
    return ownMemory;
  }

  public final boolean isShared() {
    return shared;
  }

  /** Returns the registry, which only a scope of one of several ranks has. */
  public final Registry registry() {
    return Objects.requireNonNull(registry);
  }

  public final boolean isClosed() {
    return closed;
  }

  /** Throws if the scope is closed, naming the data that was wanted. */
  public final void checkOpen(Object data) {
    if (closed || memory.isClosed()) {
      throw new IllegalStateException("The scope of " + data + " is closed");
    }
  }

  @Override
  public final <K> DataSpace<K, MemorySegment> dataSpace(
      String name, Class<K> keyType, Function<? super K, Layout> layouts) {
    Objects.requireNonNull(layouts, "layouts");
    return register(
        new SlotSpace<K, MemorySegment>(
            this,
            name,
            keyType,
            (family, key) -> new DenseSlot(family, key, layouts.apply(key), null)));
  }

  @Override
  public final <K, T> DataSpace<K, T> objectSpace(
      String name, Class<K> keyType, Class<? super T> valueType) {
    Class<?> type = SlotSpace.boxed(valueType);
    return register(
        new SlotSpace<K, T>(
            this, name, keyType, (family, key) -> new ObjectSlot<>(family, key, type, type, null)));
  }

  @Override
  public final <K> DataSpace<K, Void> signalSpace(String name, Class<K> keyType) {
    return objectSpace(name, keyType, Void.class);
  }

  @Override
  public final Parcel<MemorySegment> parcel(String name, Layout layout) {
    return registered(new DenseSlot(alone(name), null, layout, null));
  }

  @Override
  public final <T> Parcel<T> value(T initial) {
    String name = "a value of type " + initial.getClass().getSimpleName();
    Class<?> type = initial instanceof Enum<?> one ? one.getDeclaringClass() : initial.getClass();
    return registered(new ObjectSlot<>(alone(name), null, Object.class, type, initial));
  }

  @Override
  public final Parcel<MemorySegment> wrap(MemorySegment segment, Layout layout) {
    return registered(
        new DenseSlot(alone("a wrapped segment"), null, layout, usable(segment, layout)));
  }

  @Override
  public final TiledArray tiles(String name, Layout layout, long... tileExtents) {
    return new Tiling(this, name, layout, null, tileExtents);
  }

  @Override
  public final TiledArray tiles(
      String name, MemorySegment segment, Layout layout, long... tileExtents) {
    return new Tiling(this, name, layout, usable(segment, layout), tileExtents);
  }

  private <T> Slot.Family<T> alone(String name) {
    checkOpen(Objects.requireNonNull(name, "name"));
    return new Slot.Family<>(this, name, nextSerial(name), null, false);
  }

  final long nextSerial(String name) {
    return registry == null ? 0 : registry.nextSerial(name);
  }

  private <D> D registered(D spaceOrSlot) {
    if (registry != null) {
      registry.add(spaceOrSlot);
    }
    return spaceOrSlot;
  }

  private static MemorySegment usable(MemorySegment segment, Layout layout) {
    String problem = null;
    if (!segment.isNative()) {
      problem = "it is on the Java heap. Copy an array in with Graph.set, or pass it as a value";
    } else if (!segment.scope().isAlive()) {
      problem = "its arena is closed";
    } else if (!segment.isAccessibleBy(STRANGER)) {
      problem = "it is confined to one thread. Allocate it from Arena.ofShared()";
    } else if (segment.byteSize() < layout.byteSize()) {
      problem = "it has " + segment.byteSize() + " bytes and the layout needs " + layout.byteSize();
    }
    if (problem != null) {
      throw new IllegalArgumentException("Cannot wrap the segment: " + problem);
    }
    return segment.asSlice(0, layout.byteSize());
  }

  final <K, T> SlotSpace<K, T> register(SlotSpace<K, T> space) {
    checkOpen(space);
    space.id = SlotSpace.id(spaceCount.getAndIncrement(), space.toString());
    list(space);
    return registered(space);
  }

  final void list(SlotSpace<?, ?> space) {
    spaces.put(space.id, space);
  }

  final void unlist(SlotSpace<?, ?> space) {
    spaces.remove(space.id);
  }

  /** Returns the space with this {@link SlotSpace#id()}, if there is one. */
  public final @Nullable SlotSpace<?, ?> space(long id) {
    return spaces.get(id);
  }

  /** Returns whether a once parcel of this scope has its home on another rank. */
  protected boolean isElsewhere(Slot<?> once) {
    return false;
  }

  final void track(Slot<?> slot) {
    unlisted.add(slot);
  }

  final void untrack(Slot<?> slot) {
    // A recording would list it again at each replay.
    if (!isPinned(slot)) {
      unlisted.remove(slot);
    }
  }

  /** Keeps a parcel's key naming this very slot, also when it is freed, for a recording. */
  public final void pin(Slot<?> slot) {
    pins.merge(slot, 1, Integer::sum);
  }

  public final void unpin(Slot<?> slot) {
    pins.computeIfPresent(slot, (_, count) -> count == 1 ? null : count - 1);
  }

  final boolean isPinned(Slot<?> slot) {
    return !pins.isEmpty() && pins.containsKey(slot);
  }

  /** Visits every parcel that may hold memory or be waited for. */
  public final void forEachSlot(Consumer<Slot<?>> action) {
    for (SlotSpace<?, ?> space : spaces.values()) {
      space.slots.all().forEach(action);
    }
    unlisted.forEach(action);
  }

  /** Keeps this scope open for a graph that is about to use {@code slot}, until it gives back. */
  public final synchronized void borrow(Slot<?> slot) {
    checkOpen(slot);
    borrowers++;
  }

  public final synchronized void giveBack() {
    borrowers--;
  }

  /** Counts a graph as a reader of a parcel, and returns the failure that it holds, if any. */
  public final synchronized @Nullable Failure claimToRead(Slot<?> slot) {
    if (slot.claimedForWriting) {
      throw conflict(slot, "writes");
    }
    slot.readingGraphs++;
    return slot.failure;
  }

  /** Makes a graph that has claimed a parcel to read its only user. */
  public final synchronized void claimToWrite(Slot<?> slot) {
    if (slot.readingGraphs > 1) {
      throw conflict(slot, "uses");
    }
    slot.claimedForWriting = true;
  }

  /** Ends a graph's claim, leaving the parcel with {@code failure} if the graph wrote it. */
  public final synchronized void endClaim(Slot<?> slot, @Nullable Failure failure) {
    slot.readingGraphs--;
    if (slot.claimedForWriting) {
      slot.claimedForWriting = false;
      slot.failure = failure;
      if (registry != null) {
        registry.forgetDigest(slot);
      }
    }
  }

  private static IllegalStateException conflict(Slot<?> slot, String verb) {
    return new IllegalStateException(
        "Another open graph %s %s: close that graph first".formatted(verb, slot));
  }

  @Override
  public void close() {
    if (shared && !memory.isClosed()) {
      // A graph has checked for itself, and a closed runtime has nothing left to free.
      StackRoom.check();
    }
    synchronized (this) {
      if (closed) {
        return;
      }
      if (borrowers > 0 && !memory.isClosed()) {
        throw new IllegalStateException(
            "Cannot close the scope: " + borrowers + " open graph(s) use its data");
      }
      closed = true;
    }
    for (long start = System.nanoTime(); ; ) {
      try {
        free();
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  /** It may be repeated. The slots may be what fills the heap, so they are not listed first. */
  private void free() {
    memory.whileOpen(
        () -> {
          Consumer<Slot<?>> discard = slot -> slot.discard(Places.ANY);
          unlisted.forEach(discard);
          spaces.values().forEach(space -> space.slots.drain(discard));
        });

    spaces.clear();
    ownMemory.close();
  }
}
