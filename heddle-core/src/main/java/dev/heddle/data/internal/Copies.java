package dev.heddle.data.internal;

import dev.heddle.copy.internal.HostRegion;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.queue.AsyncValue;
import org.jspecify.annotations.Nullable;

/**
 * Where one parcel's contents are, once a device has used it. Guarded by the {@link DeviceData}'s
 * monitor. The host always has room for them, so a write-back never needs memory; and while the
 * host's copy is stale, at least one replica is whole.
 */
final class Copies {
  final Store scope;
  final HostRegion host;
  final Transfer upload;
  final Transfer download;
  final @Nullable Replica[] replicas;
  boolean hostIsCurrent = true;

  /** Counts the writes on devices, so that a write-back which one overtakes is not believed. */
  long generation;

  @Nullable AsyncValue<@Nullable Void> writeBack;

  Copies(NativeSlot slot, int devices) {
    scope = slot.scope();
    host = slot.hostRegion();
    upload = Transfer.of(slot.planToDevice());
    download = Transfer.of(slot.planToHost());
    replicas = new Replica[devices];
  }

  /** Returns a replica that holds the contents now, on the preferred device if there is one. */
  @Nullable Replica whole(int preferred) {
    Replica found = null;
    for (Replica replica : replicas) {
      if (replica != null && replica.isWhole() && (found == null || replica.device == preferred)) {
        found = replica;
      }
    }
    return found;
  }

  /** The parcel's buffer on one device. */
  static final class Replica {
    final Copies of;
    final int device;
    final DeviceBuffer buffer;

    /** The tasks and copies that use the buffer, which is neither evicted nor freed meanwhile. */
    int pins;

    /** Ends when the contents have arrived; null if they have not been sent for. */
    @Nullable AsyncValue<@Nullable Void> filled;

    /** Whether it is no longer the parcel's, and goes with its last pin. */
    boolean dropped;

    Replica(Copies of, int device, DeviceBuffer buffer) {
      this.of = of;
      this.device = device;
      this.buffer = buffer;
    }

    boolean isWhole() {
      return filled != null && filled.isDone() && filled.failure().isEmpty();
    }
  }
}
