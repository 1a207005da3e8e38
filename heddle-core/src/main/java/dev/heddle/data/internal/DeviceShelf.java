package dev.heddle.data.internal;

import dev.heddle.data.internal.Copies.Replica;
import dev.heddle.device.DeviceException;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One device's memory: the replicas in it, and the tasks that wait for room. Guarded by the {@link
 * DeviceData}'s monitor.
 *
 * <p>Only the first waiting reservation gathers buffers, and one that has been granted needs no
 * more, so waiting cannot deadlock. The first one evicts the replicas that were used longest ago,
 * after a write-back if the host's copy is stale. If its own buffers split the free memory so that
 * the rest doesn't fit, it gives them up, empties the device and starts again.
 */
final class DeviceShelf {
  private final DeviceData data;
  final DeviceContext context;
  private final int index;

  /** Enough to keep the device and its copies busy, without fetching for the far future. */
  private final int maxGranted;

  private record Waiting(Reservation reservation, int band, long arrival) {}

  private final PriorityQueue<Waiting> waiting =
      new PriorityQueue<>(
          Comparator.comparingInt(Waiting::band).thenComparingLong(Waiting::arrival));
  private long arrivals;
  private @Nullable Reservation first;
  private boolean emptying;
  private int granted;

  /** The pins that copies hold, each of which will end by itself. */
  int copyPins;

  /** The bytes of the replicas that will be evicted when their write-back ends. */
  private long leavingBytes;

  /** The replicas without a pin, least recently used first. */
  private final Set<Replica> unpinned = new LinkedHashSet<>();

  private final Leftovers leftovers = new Leftovers();

  DeviceShelf(DeviceData data, DeviceContext context, int index) {
    this.data = data;
    this.context = context;
    this.index = index;
    this.maxGranted = 8 + 4 * context.device().computeUnits();
  }

  void enqueue(Reservation reservation) {
    waiting.add(new Waiting(reservation, reservation.band(), arrivals++));
  }

  /** Moves an owner's reservations that have not been granted to the list. */
  void withdraw(Store owner, List<Reservation> withdrawn) {
    if (first != null && first.owner().equals(owner)) {
      withdrawn.add(abandonFirst(first));
    }
    waiting.removeIf(
        entry -> entry.reservation.owner().equals(owner) && withdrawn.add(entry.reservation));
  }

  private Reservation abandonFirst(Reservation reservation) {
    first = null;
    emptying = false;
    giveUp(reservation);
    return reservation;
  }

  void end(Reservation reservation) {
    granted--;
    giveUp(reservation);
  }

  private void giveUp(Reservation reservation) {
    for (Need need : reservation.needs()) {
      if (need.replica != null) {
        unpin(need.replica);
      } else if (need.buffer != null) {
        context.release(need.buffer);
      }
      need.replica = null;
      need.buffer = null;
    }
  }

  void pin(Replica replica) {
    if (replica.pins++ == 0) {
      unpinned.remove(replica);
    }
  }

  void unpin(Replica replica) {
    if (--replica.pins > 0) {
      return;
    }
    unpinned.add(replica);
    if (replica.dropped || !replica.isWhole()) {
      drop(replica);
    }
  }

  /** Takes a replica from its parcel, and frees it as soon as nothing uses it. */
  void drop(Replica replica) {
    if (!replica.dropped) {
      replica.dropped = true;
      replica.of.replicas[index] = null;
    }
    if (unpinned.remove(replica)) {
      if (replica.isWhole()) {
        leftovers.add(replica.buffer, replica.of.scope);
      }
      context.release(replica.buffer);
    }
  }

  /** Grants what can be granted now. Whatever must happen outside the monitor goes in the list. */
  void advance(List<Runnable> afterwards) {
    while (granted < maxGranted && (first != null || !waiting.isEmpty())) {
      Reservation next = first != null ? first : waiting.remove().reservation;
      first = next;
      DeviceException refusal;
      try {
        if (!gather(next, afterwards)) {
          return;
        }
        refusal = null;
      } catch (DeviceException e) {
        refusal = e;
      }
      first = null;
      emptying = false;
      if (refusal == null) {
        granted++;
        afterwards.add(() -> next.granted().complete(null));
      } else {
        giveUp(next);
        DeviceException reason = refusal;
        afterwards.add(() -> next.granted().fail(reason));
      }
    }
  }

  /** Fails the first reservation, because a replica in its way could not be written back. */
  void failFirst(Throwable cause, List<Runnable> afterwards) {
    if (first != null) {
      Reservation victim = abandonFirst(first);
      afterwards.add(() -> victim.granted().fail(cause));
    }
  }

  /** Returns true once the reservation has all its buffers, and false while it has to wait. */
  private boolean gather(Reservation reservation, List<Runnable> afterwards) {
    if (emptying) {
      evict(Long.MAX_VALUE, afterwards);
      if (isBusy()) {
        return false;
      }
    }
    reservation.needs().forEach(this::pinExisting);
    for (Need need : reservation.needs()) {
      while (!allocate(need, reservation.owner())) {
        if (evict(need.bytes, afterwards)) {
          continue;
        } else if (isBusy()) {
          return false;
        } else if (emptying) {
          throw new DeviceException(
              "%s has no room for %d more bytes, although nothing else is on it"
                  .formatted(context.device().place(), need.bytes));
        }
        giveUp(reservation);
        emptying = true;
        return gather(reservation, afterwards);
      }
    }
    return true;
  }

  private boolean isBusy() {
    return granted > 0 || copyPins > 0 || !unpinned.isEmpty();
  }

  void pinExisting(Need need) {
    if (need.buffer == null && need.slot != null) {
      Replica replica = data.copiesOf(need.slot).replicas[index];
      if (replica != null) {
        pin(replica);
        need.replica = replica;
        need.buffer = replica.buffer;
        need.recycled = replica.isWhole();
      }
    }
  }

  private boolean allocate(Need need, Store owner) {
    // An earlier need of the same task may have made the replica.
    pinExisting(need);
    if (need.buffer == null) {
      DeviceBuffer buffer = context.tryAllocate(need.bytes);
      if (buffer != null && need.slot != null) {
        Copies copies = data.copiesOf(need.slot);
        copies.replicas[index] = new Replica(copies, index, buffer);
        pinExisting(need);
      } else {
        need.buffer = buffer;
      }
      // Other graphs read a shared parcel, so it may not keep even this one's leftovers.
      need.recycled =
          buffer != null
              && leftovers.take(buffer, owner)
              && (need.slot == null || need.slot.scope().equals(owner));
    }
    return need.buffer != null;
  }

  /**
   * Frees about this many bytes, oldest first, and says whether any are free now. A replica that
   * must be written back counts too, and is freed by a later call.
   */
  private boolean evict(long bytes, List<Runnable> afterwards) {
    List<Replica> victims = new ArrayList<>();
    long found = leavingBytes;
    for (Replica replica : unpinned) {
      if (found > 0 && found >= bytes) {
        break;
      }
      victims.add(replica);
      found += Math.max(1, replica.buffer.byteSize());
    }
    boolean freed = false;
    for (Replica victim : victims) {
      if (victim.of.hostIsCurrent) {
        drop(victim);
        data.countEviction(victim);
        freed = true;
      } else {
        writeBackAndEvict(victim, afterwards);
      }
    }
    return freed;
  }

  private void writeBackAndEvict(Replica victim, List<Runnable> afterwards) {
    long bytes = Math.max(1, victim.buffer.byteSize());
    leavingBytes += bytes;
    copyPins++;
    pin(victim);
    AsyncValue<@Nullable Void> written = data.writeBack(victim.of, afterwards);
    afterwards.add(
        () ->
            written.whenDone(
                (_, failure) ->
                    data.change(
                        later -> {
                          leavingBytes -= bytes;
                          copyPins--;
                          if (victim.pins == 1 && !victim.dropped && victim.of.hostIsCurrent) {
                            drop(victim);
                            data.countEviction(victim);
                          }
                          unpin(victim);
                          if (failure != null) {
                            failFirst(failure, later);
                          }
                        })));
  }
}
