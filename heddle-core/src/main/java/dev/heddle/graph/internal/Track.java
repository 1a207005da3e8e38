package dev.heddle.graph.internal;

import dev.heddle.queue.internal.Handles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One worker's share of a {@link Timetable}: tasks that run one after another, with no counter or
 * queue between them. A task starts when certain other tracks have come far enough.
 *
 * <p>A track belongs to no worker. When it cannot go on, it stops, and is started again by queueing
 * its next task like any ready one. So one worker can serve all tracks, and stalls, fairness and
 * cancellation need nothing new. Whoever runs that task owns the track until it stops again.
 *
 * <p><b>Waiting.</b> A track (1) spins briefly on the other's {@link #done}, (2) joins its sleepers
 * and lowers its {@link #wakeAt}, and (3) reads {@code done} again. The other (a) releases {@code
 * done} and (b) reads {@code wakeAt}. A fence between (a) and (b) would cost a cache miss for each
 * task, so (b) may overlook a sleeper; but it is repeated after every task, and behind a fence
 * before the track itself waits or stops.
 */
@SuppressWarnings({"unused", "MultiVariableDeclaration"}) // Padding, as in StealingDeque.
final class Track {
  private static final VarHandle DONE = Handles.field(MethodHandles.lookup(), "done", long.class);
  private static final VarHandle ACTIVE =
      Handles.field(MethodHandles.lookup(), "active", long.class);

  private static final long NOBODY = Long.MAX_VALUE;
  private static final int TASKS_PER_LOOK = 16;
  private static final int TASKS_PER_REPORT = 1024;
  private static final int SPINS_PER_CLOCK_READ = 8;
  private static final long SPIN_NANOS = 20_000;

  /** Keeps the entries of {@link #seen} off other objects' cache lines. */
  private static final int PADDING = 16;

  /**
   * What a track does.
   *
   * @param waitStarts task i waits for the entries from {@code waitStarts[i]} up to the next start
   * @param waitTracks the track that an entry waits for
   * @param waitCounts how many of that track's tasks must be done
   * @param awaited whether some entry of another track names the end of task i
   */
  @SuppressWarnings("ArrayRecordComponent") // never changed, compared or printed
  record Plan(
      RecordedTask[] tasks,
      int[] waitStarts,
      int[] waitTracks,
      int[] waitCounts,
      boolean[] awaited) {}

  private final OpenGraph graph;
  private final Plan plan;
  private final Track[] all;

  /** The latest {@link #done} that it has read of each track. The owner's. */
  private final int[] seen;

  private long a0, a1, a2, a3, a4, a5, a6, a7;

  // Written by the owner, and polled by the others.
  private volatile long done;

  /** 1 while some worker is on the track; only a hint. */
  private volatile long active;

  private long b0, b1, b2, b3, b4, b5, b6, b7;

  // The owner's.
  private long position;
  private long busyNanos;

  /** The least {@link #done} that a sleeper waits for. Written under this monitor. */
  private volatile long wakeAt = NOBODY;

  private long c0, c1, c2, c3, c4, c5, c6, c7;

  /** Guarded by this monitor. */
  private @Nullable Track sleepers;

  // Guarded by the monitor of the track that this one waits for.
  private @Nullable Track nextSleeper;
  private int sleepsUntil;

  Track(OpenGraph graph, Plan plan, Track[] all) {
    this.graph = graph;
    this.plan = plan;
    this.all = all;
    this.seen = new int[all.length + 2 * PADDING];
  }

  /** Goes back to the first task. No task of the graph may be unfinished. */
  void rewind() {
    position = 0;
    busyNanos = 0;
    done = 0;
    Arrays.fill(seen, 0);
  }

  /** Queues the next task, if there is one, which gives the track away. */
  void queue(Runner runner) {
    TaskNode next = current();
    if (next != null) {
      runner.ready(next);
    }
  }

  @Nullable TaskNode current() {
    int at = (int) position;
    return at < plan.tasks.length ? plan.tasks[at] : null;
  }

  /** Returns for how long it has run tasks since {@link #rewind}. */
  long busyNanos() {
    return busyNanos;
  }

  /** Runs tasks until the track ends or has to stop. */
  void run(Runner runner) {
    busyNanos -= System.nanoTime();
    ACTIVE.setOpaque(this, 1L);
    runner.track = this;
    RecordedTask[] tasks = plan.tasks;
    int[] waitStarts = plan.waitStarts;
    int first = (int) position;
    for (int at = first; at < tasks.length && !graph.hasEnded(); at++) {
      if (at != first
          && (runner.stopsForInterrupt() || (at % TASKS_PER_LOOK == 0 && runner.mustMakeWay()))) {
        stop(runner);
        queue(runner);
        return;
      } else if (at % TASKS_PER_REPORT == 0) {
        graph.activity.report(runner);
      }
      for (int wait = waitStarts[at]; wait < waitStarts[at + 1]; wait++) {
        if (!awaitBriefly(runner, plan.waitTracks[wait], plan.waitCounts[wait])) {
          stop(runner);
          all[plan.waitTracks[wait]].wakeLater(runner, this, plan.waitCounts[wait]);
          return;
        }
      }
      if (!runTask(runner, tasks[at])) {
        return;
      }
      advance(runner, at);
    }
    stop(runner);
  }

  /**
   * Returns false if it has stopped and left the task to the engine, which calls {@link #resume}.
   */
  private boolean runTask(Runner runner, RecordedTask task) {
    if (graph.failures.isTainted()) {
      stop(runner);
      Execution.execute(runner, task);
      return false;
    }
    Throwable thrown = ShortPath.runBody(runner, task);
    if (thrown != null) {
      stop(runner);
      Execution.conclude(runner, task, thrown);
      return false;
    }
    runner.ran += task.chore ? 0 : 1;
    runner.unfinished -= Activity.weight(task);
    return true;
  }

  /** Goes on after a task that the engine has ended. */
  void resume(Runner runner) {
    advance(runner, (int) position);
    flush(runner);
    queue(runner);
  }

  private void advance(Runner runner, int ended) {
    position = ended + 1L;
    if (plan.awaited[ended]) {
      // Read by the volatile reads in awaitBriefly and wakeLater.
      DONE.setRelease(this, ended + 1L);
    }
    if (wakeAt <= ended + 1L) {
      wake(runner);
    }
  }

  private void flush(Runner runner) {
    VarHandle.fullFence();
    if (wakeAt <= position) {
      wake(runner);
    }
  }

  private void stop(Runner runner) {
    ACTIVE.setOpaque(this, 0L);
    runner.track = null;
    busyNanos += System.nanoTime();
    flush(runner);
  }

  /** Returns whether a track has done this many tasks, or does so within moments. */
  private boolean awaitBriefly(Runner runner, int track, int count) {
    if (seen[PADDING + track] >= count) {
      return true;
    }
    Track other = all[track];
    long reached = other.done;
    if (reached < count) {
      reached = spin(runner, other, count);
    }
    seen[PADDING + track] = (int) reached;
    return reached >= count;
  }

  private long spin(Runner runner, Track other, int count) {
    flush(runner);
    long start = 0;
    long spun = 0;
    long reached = other.done;
    for (int spins = 1; reached < count && other.active != 0 && spun < SPIN_NANOS; spins++) {
      Thread.onSpinWait();
      if (spins % SPINS_PER_CLOCK_READ == 0) {
        long now = System.nanoTime();
        start = spins == SPINS_PER_CLOCK_READ ? now : start;
        spun = now - start;
      }
      reached = other.done;
    }
    busyNanos -= spun;
    return reached;
  }

  /** Queues a stopped track once this one has done {@code count} tasks. */
  private void wakeLater(Runner runner, Track sleeper, int count) {
    synchronized (this) {
      sleeper.sleepsUntil = count;
      sleeper.nextSleeper = sleepers;
      sleepers = sleeper;
      wakeAt = Math.min(wakeAt, count);
    }
    if (done >= count) {
      wake(runner);
    }
  }

  /** Queues the sleepers whose wait is over. Any thread. */
  private synchronized void wake(Runner runner) {
    long reached = done;
    long least = NOBODY;
    Track sleeper = sleepers;
    sleepers = null;
    while (sleeper != null) {
      Track next = sleeper.nextSleeper;
      if (sleeper.sleepsUntil <= reached) {
        sleeper.queue(runner);
      } else {
        sleeper.nextSleeper = sleepers;
        sleepers = sleeper;
        least = Math.min(least, sleeper.sleepsUntil);
      }
      sleeper = next;
    }
    wakeAt = least;
  }
}
