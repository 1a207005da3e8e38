package dev.heddle.graph.internal;

import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds the resident tasks that wait for nothing but the task before them, which as {@link
 * Followers} can go to the device along with it.
 *
 * <p>A streak is a run of consecutive ordered tasks, all resident, each of which depends on the one
 * before; so when one ends, all earlier ones have. A member waits only for other members if the
 * streak has already used every parcel that it reads and written every parcel that it writes.
 *
 * <p>The submitter owns it, apart from {@link #reach}.
 */
final class Streak {
  private static final int MAX_PARCELS = 32;
  private static final long NEVER = -2;

  /** How many followers are worth preparing. A hint, which any thread reads and writes. */
  int reach = Followers.LEAST_REACH;

  // The parcels, and the sequence numbers of the latest members to use and to write each.
  private final @Nullable Slot<?>[] parcels = new Slot<?>[MAX_PARCELS];
  private final long[] usedBy = new long[MAX_PARCELS];
  private final long[] writtenBy = new long[MAX_PARCELS];
  private int count;

  private @Nullable Offload latest;

  /** The member before the latest, if the latest can follow it. */
  private @Nullable Offload leader;

  /** Looks at a task that has its sequence number and is about to be linked. */
  void add(Offload next) {
    Offload previous = latest;
    // Only now is it known that the previous task was accepted, and needed no chore beside it.
    if (previous == null
        || !previous.task.submitted
        || previous.task.sequence + 1 != next.task.sequence) {
      clear();
    } else if (leader != null && leader.task.offload != null) {
      leader.follower = previous;
    }
    if (!isPlain(next)) {
      clear();
      return;
    }
    long sequence = next.task.sequence;
    boolean depends = false;
    boolean confined = true;
    int fresh = 0;
    for (Binding<?> use = next.task.bindings; use != null; use = use.nextOfTask) {
      int at = indexOf(use.slot());
      if (at < 0) {
        fresh++;
      } else {
        depends |= (use.writes() ? usedBy[at] : writtenBy[at]) == sequence - 1;
        confined &= !use.writes() || writtenBy[at] != NEVER;
      }
    }
    if (!depends || count + fresh > MAX_PARCELS) {
      clear();
    }
    if (note(next.task)) {
      leader = confined && fresh == 0 ? latest : null;
      latest = next;
    } else {
      clear();
    }
  }

  /** Returns whether it is a resident task that just reads and writes whole native parcels. */
  private static boolean isPlain(Offload offload) {
    if (!offload.resident || offload.task.member() != null) {
      return false;
    }
    for (Binding<?> use = offload.task.bindings; use != null; use = use.nextOfTask) {
      boolean inOrder =
          use.getClass() == Input.InOrder.class || use.getClass() == Output.InOrder.class;
      if (!inOrder || !(use.slot() instanceof NativeSlot) || !Staging.takesDeviceBuffer(use)) {
        return false;
      }
    }
    return true;
  }

  /** Notes a member's uses, and returns false if there is no room for them. */
  private boolean note(TaskNode task) {
    for (Binding<?> use = task.bindings; use != null; use = use.nextOfTask) {
      int at = indexOf(use.slot());
      if (at < 0) {
        if (count == MAX_PARCELS) {
          return false;
        }
        at = count++;
        parcels[at] = use.slot();
        writtenBy[at] = NEVER;
      }
      usedBy[at] = task.sequence;
      if (use.writes()) {
        writtenBy[at] = task.sequence;
      }
    }
    return true;
  }

  @SuppressWarnings("ReferenceEquality")
  private int indexOf(@Nullable Slot<?> parcel) {
    int at = count - 1;
    while (at >= 0 && parcels[at] != parcel) {
      at--;
    }
    return at;
  }

  private void clear() {
    Arrays.fill(parcels, 0, count, null);
    count = 0;
    latest = null;
    leader = null;
  }
}
