package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import org.jspecify.annotations.Nullable;

/**
 * This rank's copy of one version of a parcel, or of a part of it, in a slot of its own. So a newer
 * version can arrive while this one is being read. It has a hold for the task that fills it, one
 * for each reader, and a lease, which ends when no further reader can come; the last frees it.
 */
final class Replica<T> extends Version {
  final Slot<T> slot;

  /** The rank that it comes from. */
  final int source;

  private Replica(Slot<T> slot, int source) {
    super(0);
    this.slot = slot;
    this.source = source;
    presetHolds(2);
  }

  /** Makes a replica in a blank slot, and submits the task that fills it from an arrival. */
  static <T> Replica<T> receive(Runner runner, Slot<T> slot, Arrival arrival, long sequence) {
    Replica<T> replica = new Replica<>(slot, arrival.source);
    TaskNode task = Receiving.start(runner.graph, slot, sequence);
    Receiving.into(
        task,
        arrival,
        new Output<>(task, slot, Start.ANYTHING) {
          @Override
          int link(Runner linker) {
            return 0;
          }

          @Override
          void finish(Runner finisher, @Nullable Failure failure) {
            produce(finisher, replica, failure);
            replica.release(finisher);
          }

          @Override
          Version produces() {
            return replica;
          }
        });
    task.link(runner);
    return replica;
  }

  @Override
  void drainedForGood(Runner runner) {
    slot.discard(runner.workerId);
  }

  @Override
  String describeLack() {
    return slot + ", which has yet to come from rank " + source;
  }
}
