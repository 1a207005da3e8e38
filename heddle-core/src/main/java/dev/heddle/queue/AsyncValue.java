package dev.heddle.queue;

import dev.heddle.queue.internal.Handles;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.Waiting;
import dev.heddle.queue.internal.Worker;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A result or a failure that arrives later, once. Any thread may complete it or wait for it, and
 * completing it happens before whatever sees it done.
 *
 * <p>Functions and actions run in the order they were added, on the thread that completes the
 * value, or at once on the caller if it is done. Keep them short, and submit longer work to a
 * queue.
 *
 * @param <T> the type of the result, which may be null
 */
public sealed class AsyncValue<T extends @Nullable Object> permits QueuedTask {
  private static final VarHandle STATE =
      Handles.field(MethodHandles.lookup(), "state", Object.class);
  private static final Object NULL_RESULT = new Object();

  private record Failure(Throwable cause) {}

  /** An entry of the stack of those who wait: an action, or else a thread unless it has left. */
  private static final class Waiter {
    final @Nullable Runnable action;
    volatile @Nullable Thread thread;

    /** Once pushed, only ever moved past entries that have left, so a stale read misses nobody. */
    @Nullable Waiter next;

    Waiter(@Nullable Runnable action) {
      this.action = action;
    }

    boolean hasLeft() {
      return action == null && thread == null;
    }
  }

  /** A way to wait for a condition. */
  interface Wait {
    boolean until(BooleanSupplier condition) throws InterruptedException;
  }

  /** The queue whose tasks lead to this value, if that is known. */
  final @Nullable AbstractWorkQueue home;

  /** Pending: null or the newest Waiter. Done, for good: a Failure, NULL_RESULT or the result. */
  private volatile @Nullable Object state;

  AsyncValue(@Nullable AbstractWorkQueue home) {
    this.home = home;
  }

  /** Returns a value that the caller will {@link #complete} or {@link #fail}. */
  public static <T extends @Nullable Object> AsyncValue<T> pending() {
    return new AsyncValue<>(null);
  }

  /** Returns a value that already has this result. */
  public static <T extends @Nullable Object> AsyncValue<T> of(T result) {
    AsyncValue<T> value = pending();
    value.complete(result);
    return value;
  }

  /** Returns a value that has already failed. */
  public static <T extends @Nullable Object> AsyncValue<T> failed(Throwable failure) {
    AsyncValue<T> value = pending();
    value.fail(failure);
    return value;
  }

  /** Returns a value that ends as the stage does. */
  @SuppressWarnings("FutureReturnValueIgnored") // The action cannot throw.
  public static <T extends @Nullable Object> AsyncValue<T> from(
      CompletionStage<? extends T> stage) {
    AsyncValue<T> value = pending();
    stage.whenComplete(
        (result, failure) -> value.settle(failure == null ? boxed(result) : boxFailure(failure)));
    return value;
  }

  /**
   * Returns the results in order, once all values are done. If any has failed, it fails as the
   * first of those in the collection did.
   */
  public static <T extends @Nullable Object> AsyncValue<List<T>> allOf(
      Collection<? extends AsyncValue<? extends T>> values) {
    List<AsyncValue<? extends T>> parts = List.copyOf(values);
    AbstractWorkQueue home = null;
    for (int i = 0; i < parts.size() && home == null; i++) {
      home = parts.get(i).home;
    }
    AsyncValue<List<T>> all = new AsyncValue<>(home);
    AtomicInteger missing = new AtomicInteger(parts.size() + 1);
    Runnable arrive =
        () -> {
          if (missing.decrementAndGet() == 0) {
            all.completeWith(() -> AsyncValue.<T>results(parts));
          }
        };
    parts.forEach(part -> part.onDone(arrive));
    arrive.run();
    return all;
  }

  private static <T extends @Nullable Object> List<T> results(List<AsyncValue<? extends T>> parts) {
    List<T> results = new ArrayList<>(parts.size());
    parts.forEach(part -> results.add(part.resultNow()));
    return Collections.unmodifiableList(results);
  }

  /** Sets the result, unless the value is done, and tells whether it did. */
  public final boolean complete(T result) {
    return settle(boxed(result));
  }

  /**
   * Fails the value, unless it is done, and tells whether it did. If it belongs to a task that has
   * not started, that task never runs. A {@link CompletionException} stands for its cause.
   */
  public final boolean fail(Throwable failure) {
    return settle(boxFailure(Objects.requireNonNull(failure, "failure")));
  }

  /** Tells whether the value has a result or a failure. */
  public final boolean isDone() {
    return isOutcome(state);
  }

  /** Returns the failure, if the value has failed. */
  public final Optional<Throwable> failure() {
    return state instanceof Failure failure ? Optional.of(failure.cause()) : Optional.empty();
  }

  /**
   * Returns the result without waiting.
   *
   * @throws CompletionException if the value has failed, with the failure as its cause
   * @throws IllegalStateException if it is not done
   */
  @SuppressWarnings({"unchecked", "NullAway"}) // The state is null only for a T that may be.
  public final T resultNow() {
    Object outcome = state;
    if (!isOutcome(outcome)) {
      throw new IllegalStateException("The value is not done yet");
    }
    if (outcome instanceof Failure failure) {
      throw new CompletionException(failure.cause());
    }
    return outcome == NULL_RESULT ? null : (T) outcome;
  }

  /**
   * Waits for the result. A task that waits runs the awaited task itself if that may start here and
   * now, and otherwise lends its worker to a spare thread. The donating thread of the queue that
   * made this value runs tasks meanwhile. Other threads, virtual ones included, park.
   *
   * @throws CompletionException if the value failed, with the failure as its cause
   * @throws RejectedExecutionException if a task waits while every spare thread is in use
   */
  public final T await() throws InterruptedException {
    // Fork and join, written out: with fewer frames the JIT joins the awaited body to its waiter.
    if (this instanceof QueuedTask<T> task && state == null && home instanceof PooledQueue queue) {
      Worker worker = queue.pool().currentWorker();
      Callable<T> body = worker == null ? null : task.takeToNest(worker);
      if (worker != null && body != null) {
        try {
          T result;
          try {
            result = body.call();
          } catch (Throwable failure) {
            fail(failure);
            return resultNow();
          }
          return complete(result) ? result : resultNow();
        } finally {
          worker.unnest();
        }
      }
    }
    if (!isDone()) {
      waitUntil(Waiting.FOREVER);
    }
    return resultNow();
  }

  /**
   * Like {@link #await()} with a time limit, during which a pool's threads run no task inside the
   * wait. A task that waits goes on once its worker is between two tasks.
   */
  public final T await(Duration timeout) throws InterruptedException, TimeoutException {
    return resultIf(isDone() || waitUntil(AbstractWorkQueue.deadlineAfter(timeout)), timeout);
  }

  /**
   * Calls the action with the result and null, or with null and the failure. What it throws is
   * logged.
   */
  public final void whenDone(BiConsumer<? super @Nullable T, @Nullable Throwable> action) {
    Objects.requireNonNull(action, "action");
    onDone(
        () -> {
          if (state instanceof Failure failure) {
            action.accept(null, failure.cause());
          } else {
            action.accept(resultNow(), null);
          }
        });
  }

  /** Returns the function's value for the result. A failure of either one fails the new value. */
  public final <R extends @Nullable Object> AsyncValue<R> map(
      Function<? super T, ? extends R> function) {
    Objects.requireNonNull(function, "function");
    AsyncValue<R> mapped = new AsyncValue<>(home);
    Callable<R> apply = () -> function.apply(resultNow());
    onResult(mapped, () -> mapped.completeWith(apply));
    return mapped;
  }

  /** Like {@link #map}, for a function whose own result arrives later. */
  public final <R extends @Nullable Object> AsyncValue<R> flatMap(
      Function<? super T, ? extends AsyncValue<? extends R>> function) {
    AsyncValue<AsyncValue<? extends R>> outer =
        map(function.andThen(inner -> Objects.requireNonNull(inner, "The function returned null")));
    AsyncValue<R> flat = new AsyncValue<>(home);
    outer.onResult(
        flat,
        () -> {
          AsyncValue<? extends R> inner = outer.resultNow();
          for (long start = System.nanoTime(); ; ) {
            try {
              inner.onResult(flat, () -> flat.complete(inner.resultNow()));
              return;
            } catch (OutOfMemoryError full) {
              HeapReserve.prepareRetry(full, start);
            }
          }
        });
    return flat;
  }

  /**
   * Returns a stage that ends as this value does. Waiting on it runs no tasks and frees no worker.
   */
  @SuppressWarnings("NullAway") // The result is null only for a T that may be.
  public final CompletionStage<T> toCompletionStage() {
    CompletableFuture<T> future = new CompletableFuture<>();
    whenDone(
        (result, failure) -> {
          if (failure == null) {
            future.complete(result);
          } else {
            future.completeExceptionally(failure);
          }
        });
    return future;
  }

  @Override
  public final String toString() {
    if (!isDone()) {
      return "AsyncValue[pending]";
    }
    return "AsyncValue["
        + (state instanceof Failure f ? "failed: " + f.cause() : resultNow())
        + "]";
  }

  /** Completes the value with what the body returns or throws, unless it is already done. */
  final void completeWith(Callable<? extends T> body) {
    if (!isDone()) {
      Object outcome;
      try {
        outcome = boxed(body.call());
      } catch (Throwable failure) {
        outcome = boxFailure(failure);
      }
      settle(outcome);
    }
  }

  final T resultIf(boolean done, Duration timeout) throws TimeoutException {
    if (!done) {
      throw new TimeoutException("The value was not done after " + timeout);
    }
    return resultNow();
  }

  /** Waits in the given way, having arranged for the calling thread to be unparked when done. */
  final boolean watch(Wait wait) throws InterruptedException {
    int depth = Callbacks.suspend();
    Waiter waiter = new Waiter(null);
    waiter.thread = Thread.currentThread();
    try {
      return !push(waiter) || wait.until(this::isDone);
    } finally {
      Callbacks.resume(depth);
      waiter.thread = null;
      unlinkLeavers();
    }
  }

  /** Keeps polling with a timeout from piling up entries. */
  private void unlinkLeavers() {
    while (state instanceof Waiter top && top.hasLeft()) {
      STATE.compareAndSet(this, top, top.next);
    }
    Waiter kept = state instanceof Waiter top ? top : null;
    while (kept != null) {
      Waiter next = kept.next;
      if (next != null && next.hasLeft()) {
        kept.next = next.next;
      } else {
        kept = next;
      }
    }
  }

  private boolean waitUntil(long deadlineNanos) throws InterruptedException {
    AbstractWorkQueue queue = home != null ? home : SingleThreadQueue.running();
    return queue != null
        ? queue.waitFor(this, deadlineNanos)
        : watch(done -> Waiting.until(done, deadlineNanos));
  }

  /** Runs the action on a result, and passes a failure on to the dependant instead. */
  private void onResult(AsyncValue<?> dependant, Runnable action) {
    onDone(
        () -> {
          if (state instanceof Failure failure) {
            dependant.settle(failure);
          } else {
            action.run();
          }
        });
  }

  private void onDone(Runnable action) {
    if (!push(new Waiter(action))) {
      Callbacks.run(action);
    }
  }

  private boolean push(Waiter waiter) {
    for (Object seen = state; !isOutcome(seen); seen = state) {
      waiter.next = (Waiter) seen;
      if (STATE.compareAndSet(this, seen, waiter)) {
        return true;
      }
    }
    return false;
  }

  private boolean settle(Object outcome) {
    for (Object seen = state; !isOutcome(seen); seen = state) {
      if (STATE.compareAndSet(this, seen, outcome)) {
        if (seen != null) {
          release((Waiter) seen);
        }
        return true;
      }
    }
    return false;
  }

  /** Wakes the threads first, so that a slow action cannot hold them up. */
  private static void release(Waiter newest) {
    int actions = 0;
    Runnable oldest = null;
    for (Waiter waiter = newest; waiter != null; waiter = waiter.next) {
      if (waiter.action != null) {
        actions++;
        oldest = waiter.action;
      } else {
        LockSupport.unpark(waiter.thread);
      }
    }
    if (actions == 1) {
      Callbacks.run(Objects.requireNonNull(oldest));
    } else if (actions > 1) {
      List<Runnable> newestFirst = actionsFrom(newest);
      for (int i = newestFirst.size() - 1; i >= 0; i--) {
        Callbacks.run(newestFirst.get(i));
      }
    }
  }

  /** Here and below, an outcome that has been decided must not be lost to a full heap. */
  private static List<Runnable> actionsFrom(Waiter newest) {
    for (long start = System.nanoTime(); ; ) {
      try {
        List<Runnable> actions = new ArrayList<>();
        for (Waiter waiter = newest; waiter != null; waiter = waiter.next) {
          if (waiter.action != null) {
            actions.add(waiter.action);
          }
        }
        return actions;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  private static boolean isOutcome(@Nullable Object state) {
    return state != null && !(state instanceof Waiter);
  }

  private static Object boxed(@Nullable Object result) {
    return result == null ? NULL_RESULT : result;
  }

  private static Failure boxFailure(Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : null;
    for (long start = System.nanoTime(); ; ) {
      try {
        return new Failure(cause != null ? cause : failure);
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }
}
