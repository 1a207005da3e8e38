package dev.heddle.queue;

import dev.heddle.queue.internal.Failures;
import dev.heddle.queue.internal.Waiting;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * A work queue that belongs to one thread.
 *
 * <p>There is no spare thread, so a waiting task runs the awaited task if it can, and otherwise the
 * next tasks, on top of itself. A wait for a task further down the stack could never end, and
 * throws.
 */
final class SingleThreadQueue extends AbstractWorkQueue {
  /** How many tasks may wait inside one another; more would risk the caller's stack. */
  private static final int MAX_NESTING = 512;

  private static final ThreadLocal<SingleThreadQueue> RUNNING = new ThreadLocal<>();

  private final Thread owner = Thread.currentThread();

  // The owner's alone.
  private final ArrayDeque<Runnable> local = new ArrayDeque<>();
  private final ArrayDeque<Runnable> affinity = new ArrayDeque<>();
  private final ArrayDeque<Runnable> global = new ArrayDeque<>();
  private int nesting;
  private boolean closed;

  /** Returns the queue whose task the calling thread is running. */
  static @Nullable SingleThreadQueue running() {
    return RUNNING.get();
  }

  @Override
  public int workers() {
    return 1;
  }

  @Override
  public OptionalInt currentWorker() {
    return Thread.currentThread() == owner && nesting > 0 ? OptionalInt.of(0) : OptionalInt.empty();
  }

  @Override
  public void execute(Runnable task) {
    add(global, task);
  }

  @Override
  public void executeLocal(Runnable task) {
    add(currentWorker().isPresent() ? local : global, task);
  }

  @Override
  public void executeOn(int worker, Runnable task) {
    checkWorker(worker);
    add(affinity, task);
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submit(Callable<T> task) {
    return enqueue(global, new QueuedTask<>(this, task));
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submitOn(int worker, Callable<T> task) {
    checkWorker(worker);
    return enqueue(affinity, new QueuedTask.Tied<>(this, task));
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submitBlocking(Callable<T> task) {
    return submit(task);
  }

  private <T extends @Nullable Object> AsyncValue<T> enqueue(
      ArrayDeque<Runnable> tier, QueuedTask<T> queued) {
    add(tier, queued);
    return queued;
  }

  private void add(ArrayDeque<Runnable> tier, Runnable task) {
    Objects.requireNonNull(task, "task");
    checkOwner();
    if (closed) {
      throw new RejectedExecutionException("The single-thread work queue is closed");
    }
    tier.add(task);
  }

  private void checkOwner() {
    if (Thread.currentThread() != owner) {
      throw new WrongThreadException(
          "This single-thread work queue belongs to " + owner + "; use a thread pool to share one");
    }
  }

  @Override
  boolean waitFor(AsyncValue<?> value, long deadlineNanos) throws InterruptedException {
    if (Thread.currentThread() == owner) {
      SingleThreadQueue outer = enter();
      int depth = Callbacks.suspend();
      try {
        help(value, deadlineNanos);
      } finally {
        Callbacks.resume(depth);
        leave(outer);
      }
    }
    // Whatever is still missing can only come from another thread.
    return value.isDone() || value.watch(done -> Waiting.until(done, deadlineNanos));
  }

  private void help(AsyncValue<?> value, long deadlineNanos) throws InterruptedException {
    if (nesting > 1 && value.home == this && value instanceof QueuedTask<?> task) {
      if (task.isTaken()) {
        throw new IllegalStateException(
            "A task waits for one that is waiting beneath it on a single-thread work queue."
                + " Use a thread pool, or continue with AsyncValue.whenDone instead of waiting");
      }
      if (!(task instanceof QueuedTask.Tied)) {
        if (global.peekLast() == task) {
          global.removeLast();
        }
        task.runUnshared();
      } else if (affinity.peek() == task) {
        affinity.remove();
        task.runUnshared();
      }
    }
    while (!value.isDone() && !Waiting.hasPassed(deadlineNanos)) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (!runNext()) {
        return;
      }
    }
  }

  private @Nullable SingleThreadQueue enter() {
    if (nesting >= MAX_NESTING) {
      throw new RejectedExecutionException(
          MAX_NESTING
              + " tasks already wait inside one another on a single-thread work queue."
              + " Use a thread pool, or continue with AsyncValue.whenDone instead of waiting");
    }
    SingleThreadQueue outer = RUNNING.get();
    RUNNING.set(this);
    nesting++;
    return outer;
  }

  private void leave(@Nullable SingleThreadQueue outer) {
    nesting--;
    RUNNING.set(outer);
  }

  private boolean runNext() {
    Runnable task = (!local.isEmpty() ? local : !affinity.isEmpty() ? affinity : global).poll();
    try {
      if (task instanceof QueuedTask<?> queued) {
        queued.runUnshared();
      } else if (task != null) {
        task.run();
      }
    } catch (Throwable failure) {
      Failures.log(owner, failure);
    }
    return task != null;
  }

  @Override
  public ExecutorService asExecutorService() {
    throw new UnsupportedOperationException(
        "An ExecutorService needs a thread of its own: use WorkQueue.builder().threads(1)");
  }

  @Override
  public void close() {
    checkOwner();
    if (nesting > 0) {
      throw closedFromInside();
    }
    SingleThreadQueue outer = enter();
    try {
      while (!closed) {
        closed = !runNext();
      }
    } finally {
      leave(outer);
    }
  }
}
