package dev.heddle.data.internal;

import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.machine.Place;
import dev.heddle.memory.internal.Buffer;
import dev.heddle.queue.internal.Handles;
import dev.heddle.trace.internal.Recorder;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A parcel's identity and contents. The contents have no lock: the engine's dependencies give them
 * to one writer or to any number of readers at a time, and readers change nothing here.
 *
 * <p>A task first asks how many bytes it needs, gets a buffer of that size, and then opens the slot
 * with it. So all of a task's memory is reserved before any slot is changed.
 */
public abstract sealed class Slot<T> implements Parcel<T> permits NativeSlot, ObjectSlot {
  /** The size of a need that takes no buffer at all. */
  public static final long NO_BUFFER = -1;

  /** The reader count of a parcel that is not single-assignment. */
  static final int REWRITABLE = -2;

  /** The reader count of a single-assignment parcel that stays until its scope closes. */
  public static final int KEPT = -1;

  private static final VarHandle ORDERING =
      Handles.field(MethodHandles.lookup(), "ordering", Object.class);
  private static final VarHandle TRACE_ID =
      Handles.field(MethodHandles.lookup(), "traceId", int.class);

  /**
   * What the parcels of one space share.
   *
   * @param serial on several ranks, how many of this name its {@link Registry} had before
   * @param space null for a parcel that stands alone
   * @param twin whether the engine made the parcel, to hold some contents of another
   */
  record Family<T>(
      Store scope, String name, long serial, @Nullable SlotSpace<?, T> space, boolean twin) {}

  final Family<T> family;
  final @Nullable Object key;

  // Set before the slot is published.
  @Nullable Place owner;
  int ownerRank = Places.ANY;
  boolean elsewhere;
  int readers = REWRITABLE;

  /** The engine's immutable description of a read of this parcel, kept to save making it anew. */
  public @Nullable Object readUse;

  // Belong to the space's table.
  int hash;
  @Nullable Slot<T> nextInBucket;

  /** True once its space no longer lists it, so that the key names a new parcel. */
  volatile boolean forgotten;

  /** Null until its first free. It stays, so whenever it is blank afterwards it counts as freed. */
  @Nullable Tombstone tombstone;

  /** The engine's state for a parcel of a graph's own scope. */
  private volatile @Nullable Object ordering;

  /** 0 until a traced task has used the parcel; then set once. */
  private volatile int traceId;

  // Guarded by the scope's monitor: the open graphs that use a shared parcel.
  int readingGraphs;
  boolean claimedForWriting;
  @Nullable Failure failure;

  Slot(Family<T> family, @Nullable Object key) {
    this.family = family;
    this.key = key;
  }

  /** Returns the live slot behind a handle: a freed parcel's handle stands for its key. */
  public static <T> Slot<T> of(Parcel<T> parcel) {
    Slot<T> slot = (Slot<T>) Objects.requireNonNull(parcel, "parcel");
    SlotSpace<?, T> space = slot.family.space();
    return slot.forgotten && space != null ? space.revive(Objects.requireNonNull(slot.key)) : slot;
  }

  public final Store scope() {
    return family.scope();
  }

  /** Returns the name of its space, or its own if it has none. */
  public final String familyName() {
    return family.name();
  }

  /** Returns what tells its family from others of the same name; see {@link Family}. */
  public final long familySerial() {
    return family.serial();
  }

  public final @Nullable Object key() {
    return key;
  }

  public final @Nullable SlotSpace<?, T> space() {
    return family.space();
  }

  public final boolean isTwin() {
    return family.twin();
  }

  /** Returns the rank that its space says it lives on, or {@link Places#ANY}. */
  public final int ownerRank() {
    return ownerRank;
  }

  /** Returns whether it is a once parcel whose home is another rank, and so only a name here. */
  public final boolean isElsewhere() {
    return elsewhere;
  }

  /** Returns where in this rank its space says that it lives, if that says anything. */
  public final @Nullable Place owner() {
    return owner;
  }

  /** Returns the owner's NUMA node, or {@link Places#ANY}. */
  public final int node() {
    return owner == null ? Places.ANY : owner.nodeId().orElse(Places.ANY);
  }

  /** Returns what stands for it in traces. */
  public final int traceId(Recorder recorder, int worker) {
    if (traceId == 0) {
      TRACE_ID.compareAndSet(this, 0, recorder.nextId(worker));
    }
    return traceId;
  }

  public final boolean isOnce() {
    return readers != REWRITABLE;
  }

  /** Returns a once parcel's declared number of readers, or {@link #KEPT}. */
  public final int readers() {
    return readers;
  }

  /** Returns whether a recording refers to it; see {@link Store#pin}. */
  public final boolean isPinned() {
    return scope().isPinned(this);
  }

  public final boolean isForgotten() {
    return forgotten;
  }

  public final @Nullable Object ordering() {
    return ordering;
  }

  /** Installs the engine's state unless another thread was first, and returns the winner. */
  public final Object installOrdering(Object state) {
    Object earlier = ORDERING.compareAndExchange(this, (Object) null, state);
    return earlier == null ? state : earlier;
  }

  /** Takes a spent once parcel out of its space. Its handles keep naming this slot. */
  public final void retire() {
    SlotSpace<?, T> space = family.space();
    if (space != null) {
      space.slots.remove(this);
    }
  }

  /** Takes a parcel that is about to be freed out of its space, and says whether it had one. */
  public boolean forget() {
    SlotSpace<?, T> space = family.space();
    if (space == null) {
      return false;
    }
    space.remove(this);
    forgotten = true;
    return true;
  }

  /** Drops the contents, so that reading them is an error. */
  public final void free(Tombstone mark, int worker) {
    tombstone = mark;
    discard(worker);
  }

  /** Returns whether it has been freed, and nothing has written it since. */
  public final boolean isFreed() {
    return tombstone != null && isBlank() && !isSignal();
  }

  public final @Nullable Tombstone tombstone() {
    return tombstone;
  }

  /** Throws unless tasks may write this parcel. */
  public void checkWritable() {}

  /** Returns whether the parcel only orders tasks, and never has contents. */
  public boolean isSignal() {
    return false;
  }

  /** Returns whether the memory is the user's. */
  public boolean isWrapped() {
    return false;
  }

  /** Returns whether there are no contents: never written, or discarded since. */
  public abstract boolean isBlank();

  /** Returns whether a body on the host can use the contents with no buffer and no copy. */
  public boolean isAtHand() {
    return false;
  }

  /** Returns the size of the buffer that {@link #openRead} needs, or {@link #NO_BUFFER}. */
  public abstract long bytesToRead();

  /** Returns the size of the buffer that {@link #openWrite} needs, or {@link #NO_BUFFER}. */
  public abstract long bytesToWrite();

  /** Returns the most that a task could need for this parcel, whatever its state. */
  public long largestBuffer() {
    return 0;
  }

  /** Returns whether {@link #openWrite} keeps its buffer; otherwise the caller releases it. */
  public boolean keepsBuffer() {
    return false;
  }

  /** Returns what a reader's body sees. The buffer stays the caller's. */
  public abstract @Nullable T openRead(@Nullable Buffer buffer);

  /** Returns what a writer's body sees. Filling in an identity is left to the caller. */
  public abstract @Nullable T openWrite(@Nullable Buffer buffer, Start start);

  /** Throws unless a body that was given {@code opened} may replace it by {@code value}. */
  public abstract void checkReplacement(@Nullable T opened, T value);

  /** Makes what a successful writer ended with the contents. */
  public abstract void commit(@Nullable T value);

  /** Drops the contents, unless they are the user's memory. */
  public abstract void discard(int worker);

  /** Returns a blank slot of the same name and shape, which no space lists and nobody owns. */
  public abstract Slot<T> twinIn(Store scope);

  final Family<T> twinFamily(Store scope) {
    return new Family<>(scope, family.name(), family.serial(), null, true);
  }

  /** Returns a twin that has the same owner, and is freed after one writer and one reader. */
  public final Slot<T> standInIn(Store scope) {
    Slot<T> twin = twinIn(scope);
    twin.ownerRank = ownerRank;
    twin.readers = 1;
    return twin;
  }

  /** Returns the bytes that this parcel holds of the runtime's memory. */
  public long heldBytes() {
    return 0;
  }

  @Override
  public Layout layout() {
    throw new IllegalStateException(this + " is not a native parcel, so it has no layout");
  }

  @Override
  public final String toString() {
    return key == null ? family.name() : family.name() + "[" + key + "]";
  }
}
