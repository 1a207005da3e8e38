package dev.heddle.device.internal;

import dev.heddle.device.internal.Sequel.Call;
import dev.heddle.queue.AsyncValue;
import org.jspecify.annotations.Nullable;

/** A call and its sequel, for one resident worker. Its mutable fields belong to the poller. */
final class ResidentTask implements Runnable {
  final Call first;
  final Sequel sequel;
  final AsyncValue<Long> done = AsyncValue.pending();

  /** How many of its calls have ended. */
  int ended;

  long postedNanos;

  /** The time of all the calls that have ended. */
  long elapsedNanos;

  boolean reported;
  @Nullable Throwable failure;

  ResidentTask(Call first, Sequel sequel) {
    this.first = first;
    this.sequel = sequel;
  }

  /** Returns the oldest of the posted calls that have not ended. There is one. */
  Call running() {
    return ended == 0 ? first : sequel.calls.get(ended - 1);
  }

  /** Returns the first call of the sequel that has not been posted, if there is one. */
  @Nullable Call upcoming() {
    return sequel.begun < sequel.calls.size() ? sequel.calls.get(sequel.begun) : null;
  }

  /** Tells whether every call that was posted has ended. */
  boolean isOver() {
    return ended > sequel.begun;
  }

  /** Announces its end. */
  @Override
  public void run() {
    if (failure == null) {
      done.complete(elapsedNanos / (1 + sequel.begun));
    } else {
      done.fail(failure);
    }
  }
}
