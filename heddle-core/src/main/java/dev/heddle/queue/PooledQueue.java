package dev.heddle.queue;

import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.JvmExit;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.StackRoom;
import dev.heddle.queue.internal.Waiting;
import dev.heddle.queue.internal.Worker;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A work queue that runs on a {@link Pool}. */
final class PooledQueue extends AbstractWorkQueue implements Pool.Owner {
  private final Pool pool;
  private final ExecutorView executorView;

  PooledQueue(Pool pool) {
    this.pool = pool;
    this.executorView = new ExecutorView(pool);
  }

  @Override
  public Pool pool() {
    return pool;
  }

  @Override
  public int workers() {
    return pool.workers();
  }

  @Override
  public OptionalInt currentWorker() {
    Worker worker = pool.currentWorker();
    return worker == null ? OptionalInt.empty() : OptionalInt.of(worker.id());
  }

  @Override
  public void execute(Runnable task) {
    add(job(task));
  }

  @Override
  public void executeLocal(Runnable task) {
    Worker worker = pool.currentWorker();
    if (worker == null) {
      pool.submit(job(task), Pool.NORMAL);
    } else {
      worker.pushLocal(job(task));
    }
  }

  @Override
  public void executeOn(int worker, Runnable task) {
    checkWorker(worker);
    pool.submitToWorker(job(task), worker);
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submit(Callable<T> task) {
    QueuedTask<T> queued = new QueuedTask<>(this, task);
    add(queued);
    return queued;
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submitOn(int worker, Callable<T> task) {
    checkWorker(worker);
    QueuedTask<T> queued = new QueuedTask.Tied<>(this, task);
    pool.submitToWorker(queued, worker);
    return queued;
  }

  @Override
  public <T extends @Nullable Object> AsyncValue<T> submitBlocking(Callable<T> task) {
    QueuedTask<T> queued = new QueuedTask.Tied<>(this, task);
    pool.blocking().execute(queued);
    return queued;
  }

  private static Job job(Runnable task) {
    Objects.requireNonNull(task, "task");
    return _ -> task.run();
  }

  private void add(Job job) {
    Worker worker = pool.currentWorker();
    if (worker == null) {
      StackRoom.check();
      pool.submit(job, Pool.NORMAL);
    } else {
      worker.push(job, Pool.NORMAL);
    }
  }

  @Override
  boolean waitFor(AsyncValue<?> value, long deadlineNanos) throws InterruptedException {
    StackRoom.check();
    if (deadlineNanos == Waiting.FOREVER
        && value.home == this
        && value instanceof QueuedTask<?> task) {
      runHereIfUnstarted(task);
    }
    return value.isDone() || value.watch(done -> pool.awaitUntil(done, deadlineNanos));
  }

  private <T extends @Nullable Object> void runHereIfUnstarted(QueuedTask<T> task) {
    Worker worker = pool.currentWorker();
    Callable<T> body = worker == null ? null : task.takeToNest(worker);
    if (worker != null && body != null) {
      try {
        task.completeWith(body);
      } finally {
        worker.unnest();
      }
    }
  }

  @Override
  public ExecutorService asExecutorService() {
    return executorView;
  }

  @Override
  public void close() {
    if (pool.isInside()) {
      throw closedFromInside();
    }
    pool.shutdown();
    boolean interrupted = false;
    boolean stopped = false;
    while (!stopped && !pool.isExiting()) {
      try {
        // The donating thread helps only in a wait without a limit, and is no shutdown hook.
        stopped =
            pool.awaitStopped(
                pool.isDonor()
                    ? Waiting.FOREVER
                    : Waiting.deadlineAfter(TimeUnit.MILLISECONDS.toNanos(JvmExit.LOOK_MILLIS)));
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
