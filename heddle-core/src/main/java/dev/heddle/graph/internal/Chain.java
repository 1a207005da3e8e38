package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Tombstone;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One graph's program order on one rewritable parcel: its newest version and that version's
 * readers.
 *
 * <p>The submitter owns it, with one exception. Tasks of a space look up, from any thread, the
 * version that was newest at their {@code define}. A version written since the latest {@code
 * define} is invisible to all of them, so only a write that replaces an older one takes this
 * monitor.
 */
final class Chain<T> {
  private static final int NEVER = Integer.MAX_VALUE;

  /** Any further readers of a version go to {@link ReaderStripes}. */
  private static final int READERS_PER_COUNT = 256;

  final Slot<T> slot;
  private final Parcels parcels;
  private final boolean startedBlank;

  /** Null unless the graph spans several ranks. */
  private final @Nullable Whereabouts<T> whereabouts;

  // Null unless the memory is wrapped.
  private final WrappedUses.@Nullable Claim toRead;
  private final WrappedUses.@Nullable Claim toWrite;

  /** Other threads may read a stale value here; see {@link #asOf}. */
  Version current;

  /** The readers of the current version that release it; see {@link #addReader} for the others. */
  private int readers;

  private @Nullable ReaderStripes stripes;
  private @Nullable Version firstWitness;
  private @Nullable Version secondWitness;
  private @Nullable Version thirdWitness;
  boolean claimedForWriting;
  @Nullable Group group;

  /** Whether the latest write is a free, which takes effect even if the graph is cut short. */
  boolean freed;

  /** The latest task to use the parcel: twice its sequence number, plus one if it writes. */
  private long lastUse = -2;

  // Written under this monitor, except that the first write in epoch 0 needs none.
  private int firstWriteEpoch = NEVER;
  private int givenUpBefore;

  /**
   * The task spaces of earlier epochs see a parcel that started blank as zeros, later ones as
   * freed.
   */
  private int unwrittenEpochs;

  private @Nullable List<Snapshot<T>> snapshots;
  private volatile @Nullable Snapshot<T> newestSnapshot;

  Chain(Parcels parcels, Slot<T> slot, @Nullable Failure failure) {
    this.parcels = parcels;
    this.slot = slot;
    this.startedBlank = slot.isBlank() && failure == null;
    Tombstone mark = slot.tombstone();
    if (startedBlank && mark == null) {
      unwrittenEpochs = NEVER;
    } else if (startedBlank && mark != null && parcels.identity.equals(mark.graph())) {
      unwrittenEpochs = mark.unwrittenEpochs();
    }
    this.current = Version.produced(failure);
    this.toRead = slot.isWrapped() ? parcels.wrapped.newClaim((NativeSlot) slot, false) : null;
    this.toWrite = slot.isWrapped() ? parcels.wrapped.newClaim((NativeSlot) slot, true) : null;
    Exchange exchange = parcels.graph.exchange;
    this.whereabouts = exchange == null ? null : exchange.cluster.directory.locate(slot);
  }

  Whereabouts<T> whereabouts() {
    return Objects.requireNonNull(whereabouts);
  }

  /** Refuses a use of wrapped memory that another parcel is using too. Any thread. */
  void holdMemory(String taskName, boolean writes) {
    WrappedUses.Claim claim = writes ? toWrite : toRead;
    if (claim != null) {
      claim.hold(taskName);
    }
  }

  /** Does the same for a replay, unless the recording's use of the parcel was refused. */
  void renewMemory(boolean writes) {
    WrappedUses.Claim claim = writes ? toWrite : toRead;
    if (claim != null && claim.hasBeenHeld()) {
      claim.hold("a replay");
    }
  }

  /** Refuses a task that uses this parcel twice, unless it only reads. */
  void noteUse(TaskNode task, boolean writes) {
    if (lastUse >> 1 == task.sequence && (writes || (lastUse & 1) != 0)) {
      throw new IllegalArgumentException(
          task + " uses " + slot + " twice. To read and write it, declare one update");
    }
    if (slot.isForgotten()) {
      throw new IllegalStateException(slot + " was freed while " + task + " was being described");
    }
    lastUse = task.sequence << 1 | (writes ? 1 : 0);
  }

  void closeGroup() {
    Group open = group;
    if (open != null) {
      group = null;
      parcels.groupClosed(open);
      open.close();
    }
  }

  /** Opens a group, after closing any other. */
  void openGroup(Group opened) {
    closeGroup();
    opened.open();
    group = opened;
    parcels.groupOpened(opened);
  }

  /** Returns whether the parcel would be in a defined state if no further task ran. */
  boolean isSettled() {
    boolean agreed = whereabouts == null || !whereabouts.unconfirmed;
    return agreed && group == null && (freed || current.isProduced());
  }

  /** Adds a reader that must release the version which this returns. */
  Version addCountedReader() {
    readers++;
    return current;
  }

  /**
   * Adds a reader of the current version, and returns what it must release, if anything.
   *
   * <p>For the first few, an output of the reader's task bears witness instead: the next writer
   * waits for that output. Often it reads it anyway, as in a stencil, and then waiting for the
   * readers costs nothing at all. Further readers are counted, so that any number take no memory.
   */
  @Nullable Version addReader(@Nullable Version witness) {
    if (witness == null || thirdWitness != null) {
      return readers < READERS_PER_COUNT ? addCountedReader() : addToStripe();
    } else if (firstWitness == null) {
      firstWitness = witness;
    } else if (secondWitness == null) {
      secondWitness = witness;
    } else {
      thirdWitness = witness;
    }
    return null;
  }

  private Version addToStripe() {
    if (stripes == null) {
      stripes = new ReaderStripes(parcels.graph.engine.pool.workers());
    }
    return stripes.add();
  }

  /** Makes a writer wait for all users of the current version, and returns the number of waits. */
  int awaitUsers(TaskNode writer) {
    // Readers wait for production themselves, so their end implies it.
    if (firstWitness == null && readers == 0) {
      return current.await(writer);
    }
    return (firstWitness == null ? 0 : firstWitness.await(writer))
        + (stripes == null ? 0 : stripes.awaitDrain(writer))
        + (secondWitness == null ? 0 : secondWitness.await(writer))
        + (thirdWitness == null ? 0 : thirdWitness.await(writer))
        + (readers == 0 ? 0 : current.awaitDrain(writer, readers));
  }

  /** Before a write, saves or gives up the current contents if a task space could see them. */
  void prepareWrite(boolean inPlace) {
    if (current.epoch != parcels.epoch) {
      replaceVisibleVersion(inPlace);
    } else if (firstWriteEpoch == NEVER) {
      firstWriteEpoch = 0;
    }
  }

  private void replaceVisibleVersion(boolean inPlace) {
    Snapshot<T> saved = null;
    synchronized (this) {
      boolean blank = startedBlank && firstWriteEpoch == NEVER;
      firstWriteEpoch = Math.min(firstWriteEpoch, parcels.epoch);
      // An ordered task can create tasks of a space without the submitter's knowledge.
      boolean inUse = newestSnapshot != null && newestSnapshot.version.equals(current);
      if (!blank && (parcels.spacesActive || inUse)) {
        saved = snapshotOfCurrent();
        saved.endEpoch = parcels.epoch;
      } else {
        givenUpBefore = parcels.epoch;
      }
    }
    if (saved != null) {
      saved.submitCopy(parcels.graph, this, inPlace);
    }
  }

  /** Starts the next version. */
  void advance(Version next) {
    readers = 0;
    stripes = null;
    firstWitness = null;
    secondWitness = null;
    thirdWitness = null;
    freed = false;
    current = next;
  }

  /** Notes, for a free, from which epoch on the parcel is no longer one that was never written. */
  synchronized void endUnwritten() {
    int firstWrite = whereabouts == null ? firstWriteEpoch : whereabouts.blankUntil;
    unwrittenEpochs = Math.min(unwrittenEpochs, Math.min(firstWrite, parcels.epoch));
  }

  synchronized Tombstone tombstone() {
    return unwrittenEpochs > 0 ? new Tombstone(parcels.identity, unwrittenEpochs) : Tombstone.PLAIN;
  }

  /** Returns whether the latest write of a parcel that has had a free is one, on any rank. */
  boolean isFreed() {
    return group == null && (whereabouts == null ? freed : whereabouts.blank);
  }

  /** Returns whether the current version has had no reader. */
  boolean isUnused() {
    return readers == 0 && firstWitness == null;
  }

  /** Returns whether no task space can see any contents that this parcel has had. */
  synchronized boolean isHiddenFromSpaces() {
    return parcels.epoch == 0 || (startedBlank && firstWriteEpoch >= parcels.epoch);
  }

  /**
   * Returns the contents as of the {@code define} that ended {@code epoch}.
   *
   * <p>The unlocked write of {@link #current} cannot mislead this: a version that the caller may
   * see was written before its {@code define}, and before it is replaced it either gets a snapshot,
   * which is found first, or is given up under the monitor.
   */
  Snapshot<T> asOf(int epoch) {
    Snapshot<T> newest = newestSnapshot;
    if (newest != null && newest.covers(epoch)) {
      return newest;
    }
    synchronized (this) {
      if (startedBlank && firstWriteEpoch > epoch) {
        return Snapshot.blank(slot, epoch >= unwrittenEpochs);
      }
      for (Snapshot<T> snapshot : snapshots == null ? List.<Snapshot<T>>of() : snapshots) {
        if (snapshot.covers(epoch)) {
          return snapshot;
        }
      }
      if (current.epoch > epoch || givenUpBefore > epoch) {
        throw new IllegalStateException(
            slot + " has changed since this task's space was defined: define a new space");
      }
      return snapshotOfCurrent();
    }
  }

  private Snapshot<T> snapshotOfCurrent() {
    Snapshot<T> snapshot = newestSnapshot;
    if (snapshot == null || !snapshot.version.equals(current)) {
      snapshot = new Snapshot<>(slot, current);
      if (snapshots == null) {
        snapshots = new ArrayList<>(1);
        parcels.snapshotTaken(this);
      }
      snapshots.add(snapshot);
      newestSnapshot = snapshot;
    }
    return snapshot;
  }

  /** Frees the saved copies. No task of a space may exist. */
  synchronized void dropSnapshots() {
    if (snapshots != null) {
      snapshots.forEach(Snapshot::discard);
    }
    snapshots = null;
    newestSnapshot = null;
  }
}
