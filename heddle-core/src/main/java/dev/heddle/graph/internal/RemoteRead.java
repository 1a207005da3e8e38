package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A read of another rank's parcel that the task asks for itself, when it is linked. */
final class RemoteRead<T> extends Input<T> {
  private final Function<Runner, Replica<T>> request;

  /** Takes a request that returns a replica with a hold for this read. */
  RemoteRead(TaskNode task, Slot<T> slot, Function<Runner, Replica<T>> request) {
    super(task, slot);
    this.request = request;
  }

  @Override
  int link(Runner runner) {
    Replica<T> replica = request.apply(runner);
    source = replica.slot;
    version = replica;
    return replica.await(task);
  }

  @Override
  void finish(Runner runner, @Nullable Failure failure) {
    version.release(runner);
  }

  @Override
  @Nullable String lack() {
    return version.isProduced() ? null : version.describeLack();
  }
}
