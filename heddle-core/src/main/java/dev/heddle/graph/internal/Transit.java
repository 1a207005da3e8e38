package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A task that has its memory and waits for a device or a copy, on no thread. It counts as an
 * attached {@link Runner} meanwhile, so its graph has not stalled and cannot free its buffers. When
 * the wait ends a worker takes it up again, even if the graph has ended, to release what it holds.
 */
final class Transit implements Job {
  private final TaskNode task;

  /** Written before the job is queued. */
  private @Nullable Throwable failure;

  private Transit(TaskNode task) {
    this.task = task;
  }

  /** Outlasts a full heap, since an error here would free buffers that are in use. */
  private static void resumeAfter(TaskNode task, AsyncValue<?> awaited) {
    for (long start = System.nanoTime(); ; ) {
      try {
        Transit transit = new Transit(task);
        awaited.whenDone((_, thrown) -> transit.queue(thrown));
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  private static void noteAway(TaskNode task) {
    try {
      task.graph.away.add(task);
    } catch (OutOfMemoryError full) {
      task.graph.broke(full);
    }
  }

  /** Starts what an admitted task waits for, and returns false if there is nothing. */
  static boolean begin(Runner runner, TaskNode task) {
    if (task.member() != null) {
      // Attached first, since a member may begin to rest at once.
      task.graph.activity.attach();
      resumeAfter(task, start(task));
      return true;
    }
    AsyncValue<?> awaited = start(task);
    boolean done = awaited.isDone();
    if (!done) {
      noteAway(task);
    }
    if (done || task.lane() == TaskNode.Lane.BLOCKING || task.lane() == TaskNode.Lane.INLINE) {
      // A task with a thread of its own waits on that.
      Throwable thrown = awaitOutcome(task.graph, awaited);
      if (!done) {
        task.graph.away.remove(task);
      }
      if (thrown == null && !task.isOnDevice()) {
        return false;
      }
      Execution.conclude(runner, task, thrown);
      return true;
    }
    task.graph.activity.attach();
    resumeAfter(task, awaited);
    return true;
  }

  private static AsyncValue<?> start(TaskNode task) {
    try {
      Offload offload = task.offload;
      if (offload != null && offload.isOnDevice()) {
        return offload.start();
      }
      Places places = task.graph.engine.places;
      AsyncValue<?> fetched =
          places.devicesAreOpen() ? Staging.toHost(places.deviceData(), task) : AsyncValue.of(true);
      Member member = task.member();
      return member == null ? fetched : fetched.flatMap(_ -> member.runOnHost());
    } catch (RuntimeException refused) {
      return AsyncValue.failed(refused);
    }
  }

  /** Waits for a copy whatever interrupts come, since its buffers are in use until it ends. */
  static @Nullable Throwable awaitOutcome(OpenGraph graph, AsyncValue<?> value) {
    boolean interrupted = false;
    boolean listening = false;
    while (!value.isDone() && !graph.ending.hasLostWork()) {
      try {
        if (!listening) {
          Thread waiter = Thread.currentThread();
          value.whenDone((_, _) -> LockSupport.unpark(waiter));
          listening = true;
        }
        // With a time limit, so that the donor starts no job on top of this task.
        var _ =
            graph.engine.pool.awaitUntil(
                value::isDone, System.nanoTime() + TimeUnit.SECONDS.toNanos(1));
      } catch (InterruptedException e) {
        interrupted = true;
      } catch (OutOfMemoryError full) {
        graph.broke(full);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return value.isDone() ? value.failure().orElse(null) : graph.whyEnded();
  }

  private void queue(@Nullable Throwable thrown) {
    failure = thrown;
    task.graph.away.remove(task);
    for (long start = 0; ; ) {
      try {
        handToWorker();
        return;
      } catch (OutOfMemoryError full) {
        start = start == 0 ? System.nanoTime() : start;
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  private void handToWorker() {
    Pool pool = task.graph.engine.pool;
    Worker worker = pool.currentWorker();
    // A worker in a run of tasks looks up only for a more urgent band.
    int band = Math.max(0, task.band - 1);
    if (worker == null) {
      pool.submit(this, band);
    } else if (task.isOnDevice() && !worker.hasPrecedingWork(band)) {
      // Too little is left to do to wake another worker, which would only move the chain there.
      worker.pushLocal(this);
    } else {
      worker.push(this, band);
    }
  }

  @Override
  public OpenGraph owner() {
    return task.graph;
  }

  @Override
  public void run(Worker worker) {
    Runner runner = null;
    Consumer<Runner> lastStep = null;
    for (long start = System.nanoTime(); runner == null || lastStep == null; ) {
      try {
        runner = new Runner(task.graph, worker);
        lastStep = this::end;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
    runner.resume(lastStep);
  }

  private void end(Runner runner) {
    Throwable thrown = failure;
    runner.running = task;
    if (thrown == null && task.graph.hasEnded()) {
      thrown = task.graph.whyEnded();
    } else if (thrown == null && !task.isOnDevice() && !Member.carriesCargo(task)) {
      thrown = Execution.runBody(runner, task);
    }
    Execution.conclude(runner, task, thrown);
  }
}
