package dev.heddle.queue;

import dev.heddle.queue.internal.Handles;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Worker;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * A task and its value in one object. Whoever takes it first runs it: the worker that dequeues it,
 * or a task that waits for it.
 *
 * <p>Allocation is much of what a small task costs, and one more field would take this from 24
 * bytes to 32.
 */
sealed class QueuedTask<T extends @Nullable Object> extends AsyncValue<T> implements Job, Runnable {
  private static final VarHandle BODY =
      Handles.field(MethodHandles.lookup(), "body", Callable.class);

  /** A task for one worker, whose earlier tasks it must not overtake, or for no worker at all. */
  static final class Tied<T extends @Nullable Object> extends QueuedTask<T> {
    Tied(AbstractWorkQueue home, Callable<T> body) {
      super(home, body);
    }
  }

  /** Published by the queue that holds the task. Whoever swaps it for null has taken the task. */
  private @Nullable Callable<T> body;

  QueuedTask(AbstractWorkQueue home, Callable<T> body) {
    super(home);
    this.body = Objects.requireNonNull(body, "task");
  }

  /** Tells whether somebody has begun to run the task. A mere hint for other threads. */
  final boolean isTaken() {
    return body == null;
  }

  @Override
  public final void run(Worker worker) {
    run();
  }

  @Override
  public final void run() {
    runIfAny(take());
  }

  /** Like {@link #run}, for a task that only one thread can reach. */
  final void runUnshared() {
    Callable<T> taken = body;
    body = null;
    runIfAny(taken);
  }

  /**
   * Takes the body for a task that waits for this one on a worker of the same queue, or returns
   * null if it may not run there now. After the body, the caller must call {@link Worker#unnest}.
   *
   * <p>The awaited task is the only one that can never be waiting for the task beneath it.
   */
  final @Nullable Callable<T> takeToNest(Worker worker) {
    if (!worker.tryNest()) {
      return null;
    }
    Callable<T> taken;
    if (this instanceof Tied) {
      taken = worker.takeIfNextAffine(this) ? take() : null;
    } else {
      // Anywhere else in a queue, it stays behind as an entry that does nothing.
      worker.dropIfNewest(this);
      taken = take();
    }
    if (taken == null) {
      worker.unnest();
    }
    return taken;
  }

  @SuppressWarnings("unchecked")
  private @Nullable Callable<T> take() {
    return (Callable<T>) BODY.getAndSet(this, (Callable<T>) null);
  }

  private void runIfAny(@Nullable Callable<T> taken) {
    if (taken != null) {
      completeWith(taken);
    }
  }
}
