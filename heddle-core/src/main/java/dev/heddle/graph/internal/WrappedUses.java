package dev.heddle.graph.internal;

import dev.heddle.data.internal.Extent;
import dev.heddle.data.internal.ExtentIndex;
import dev.heddle.data.internal.NativeSlot;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a use of a wrapped parcel that shares a byte with another one in use, if either is
 * written. A parcel is in use from when a task names it until its graph next waits for everything.
 * Parcels that are merely alive don't count, since their memory may have been handed out again.
 *
 * <p>The indexes never hold two claims that conflict. A wait only ends its graph's round, and
 * leaves the claims listed until a conflicting one displaces them. So a graph that uses the same
 * parcels round after round compares nothing again.
 *
 * <p>This monitor guards everything, except that a round is ended and compared without it.
 */
final class WrappedUses {
  /**
   * How many of a graph's parcels are kept alive, so that a refusal doesn't hang on the collector.
   */
  private static final int KEPT_PARCELS = 1024;

  private final ExtentIndex<Claim> reads = new ExtentIndex<>();
  private final ExtentIndex<Claim> writes = new ExtentIndex<>();
  private final ReferenceQueue<NativeSlot> collected = new ReferenceQueue<>();

  /** One graph's claims. */
  final class OfGraph {
    /** Written by the submitter, while no task of the graph exists. */
    private volatile long round = 1;

    private volatile boolean used;
    private final Set<Claim> listed = new HashSet<>();
    private final ArrayDeque<NativeSlot> kept = new ArrayDeque<>(0);

    Claim newClaim(NativeSlot parcel, boolean toWrite) {
      used = true;
      return new Claim(this, parcel, toWrite);
    }

    /** Ends all uses so far. The wrapped memory must be current, with no task unfinished. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    void endRound() {
      if (used) {
        round++;
      }
    }

    void close() {
      if (used) {
        synchronized (WrappedUses.this) {
          List.copyOf(listed).forEach(Claim::unlist);
          kept.clear();
        }
      }
    }
  }

  /**
   * A graph's right to read a parcel, or to write it. It is weak so that a loop may wrap without
   * end: a parcel that nothing refers to has no unfinished task, and no contents on a device.
   */
  final class Claim extends WeakReference<NativeSlot> {
    private final OfGraph owner;
    private final boolean toWrite;
    private volatile long heldIn;

    /** The task that first named the parcel in the latest round. */
    private volatile @Nullable String task;

    /** Empty unless it is listed. */
    private List<Extent> extents = List.of();

    private Claim(OfGraph owner, NativeSlot parcel, boolean toWrite) {
      super(parcel, collected);
      this.owner = owner;
      this.toWrite = toWrite;
    }

    /** Holds the claim for the rest of the round, or throws. Any thread. */
    void hold(String taskName) {
      if (heldIn != owner.round) {
        synchronized (WrappedUses.this) {
          if (extents.isEmpty()) {
            list(taskName);
          }
          task = taskName;
          heldIn = owner.round;
        }
      }
    }

    boolean hasBeenHeld() {
      return task != null;
    }

    private void list(String taskName) {
      for (Reference<?> gone = collected.poll(); gone != null; gone = collected.poll()) {
        ((Claim) gone).unlist();
      }
      NativeSlot parcel = Objects.requireNonNull(get());
      List<Extent> own = parcel.extents();
      Set<Claim> near = new LinkedHashSet<>();
      for (Extent extent : own) {
        writes.findNear(extent, near);
        if (toWrite) {
          reads.findNear(extent, near);
        }
      }
      near.forEach(other -> displace(taskName, parcel, other));
      owner.listed.add(this);
      extents = own;
      own.forEach(extent -> index().add(extent, this));
      owner.kept.add(parcel);
      if (owner.kept.size() > KEPT_PARCELS) {
        owner.kept.remove();
      }
    }

    /**
     * Throws if another claim is in the way and in use, and unlists it if it is only in the way.
     */
    private void displace(String taskName, NativeSlot parcel, Claim other) {
      NativeSlot rival = other.get();
      if (rival == null) {
        other.unlist();
      } else if (!areOneArray(parcel, rival) && parcel.sharesMemoryWith(rival)) {
        if (other.heldIn == other.owner.round && rival.wrappedMemory().scope().isAlive()) {
          throw new IllegalStateException(
              "Wrapped memory overlaps: %s, and %s%s. Share one parcel, or await in between"
                  .formatted(
                      describe(taskName, parcel),
                      other.describe(other.task, rival),
                      owner.equals(other.owner) ? "" : " in another open graph"));
        }
        other.unlist();
      }
    }

    private void unlist() {
      extents.forEach(extent -> index().remove(extent, this));
      extents = List.of();
      heldIn = 0;
      owner.listed.remove(this);
    }

    private ExtentIndex<Claim> index() {
      return toWrite ? writes : reads;
    }

    private String describe(@Nullable String user, NativeSlot parcel) {
      MemorySegment memory = parcel.wrappedMemory();
      return "%s %s %s (%d bytes at 0x%x)"
          .formatted(
              user, toWrite ? "writes" : "reads", parcel, memory.byteSize(), memory.address());
    }
  }

  /** The uses of one parcel are ordered, and the tiles of one array never overlap. */
  private static boolean areOneArray(NativeSlot one, NativeSlot other) {
    return one.equals(other) || (one.space() != null && one.space().equals(other.space()));
  }
}
