package dev.heddle.graph.internal;

import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Need;
import dev.heddle.data.internal.Reservation;
import dev.heddle.data.internal.Start;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.Sequel;
import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The tasks of a {@link Streak} that go to the device with a ready one, their leader, and so save a
 * reservation and a round trip each.
 *
 * <p>They work in the leader's reservation, which grows by the parcels that are on the device
 * already. The leader ends when the device is done with all that it began. Then those become ready
 * one by one like any task, find that they have run, and end as the leader did. Meanwhile nobody
 * can see a version that a follower has overwritten, since all its readers are in the streak.
 */
final class Followers {
  static final int LEAST_REACH = 4;
  private static final int MOST_REACH = 256;

  final Sequel sequel = new Sequel();
  private final Offload leader;
  private final Reservation reservation;
  private final DeviceData data;
  private final List<Offload> tasks = new ArrayList<>();

  /** Collects the followers of a task whose buffers are filled. */
  Followers(Offload leader, Reservation reservation, DeviceData data) {
    this.leader = leader;
    this.reservation = reservation;
    this.data = data;
    int reach = leader.task.graph.parcels.streak.reach;
    // An action that follows a task may fail it, and then its dependants must not have run.
    for (Offload last = leader; tasks.size() < reach && last.task.then == null; ) {
      Offload next = last.follower;
      if (next == null || !next.mayFollowTo(leader.device) || !add(next)) {
        break;
      }
      last = next;
    }
  }

  /** Returns whether tasks may run ahead of their turn. Those that are looked at keep to theirs. */
  static boolean areAllowedIn(OpenGraph graph) {
    return !graph.watched && graph.shuffle == null && !graph.failures.isTainted();
  }

  private boolean add(Offload next) {
    Object[] actual = next.arguments.clone();
    List<DeviceBuffer> cleared = List.of();
    for (Binding<?> use = next.task.bindings; use != null; use = use.nextOfTask) {
      Need need = needOf((NativeSlot) Objects.requireNonNull(use.slot()));
      if (need == null) {
        return false;
      }
      if (use.writes()) {
        // If it doesn't get to run, the worst that comes of this is a needless write-back.
        need.willBeWritten();
      }
      if (use.start() == Start.ZEROS) {
        cleared = Staging.plus(cleared, need.buffer());
      }
      for (int i = 0; i < actual.length; i++) {
        if (use.equals(actual[i])) {
          actual[i] = need.buffer();
        }
      }
    }
    sequel.add(
        Objects.requireNonNull(next.kernel), Objects.requireNonNull(next.grid), actual, cleared);
    return tasks.add(next);
  }

  private @Nullable Need needOf(NativeSlot slot) {
    Need need = reservation.needOf(slot);
    if (need == null) {
      need = data.extend(reservation, slot);
      if (need != null && slot.isWrapped()) {
        leader.task.graph.wrappedOnDevices.add(slot);
      }
    }
    return need;
  }

  /** Tells the tasks that the device began how they ended. Comes before the leader's own end. */
  void settle(AsyncValue<?> outcome) {
    int begun = sequel.begun();
    for (int i = 0; i < begun; i++) {
      tasks.get(i).ranAhead(leader.device, outcome);
    }
    Streak streak = leader.task.graph.parcels.streak;
    if (begun < tasks.size() || begun == streak.reach) {
      streak.reach = Math.clamp(2L * begun, LEAST_REACH, MOST_REACH);
    }
  }
}
