package dev.heddle.graph.internal;

import dev.heddle.queue.internal.Worker;

/**
 * Keeps a donating submitter from running far ahead of very short tasks. A whole window of them
 * outgrows the caches before it runs, and the collector copies it too, while all workers are busy
 * anyway. So from a small share of the window on, the submitter runs this graph's tasks while it
 * finds ready ones, and never waits. Longer tasks get the whole window, where looking ahead pays.
 */
final class Pace {
  private static final int SHARE_OF_WINDOW = 16;
  private static final int LEAST_LIMIT = 256;
  private static final long SHORT_TASK_NANOS = 10_000;

  /** The fewest tasks from which to tell their length. */
  private static final int SAMPLE = 64;

  private final OpenGraph graph;

  /** The number of unfinished tasks from which the submitter helps. */
  private final int limit;

  private boolean tasksAreShort;

  // The start of the current sample, with -1 tasks before the first.
  private long sampleTasks = -1;
  private long sampleNanos;

  Pace(OpenGraph graph, int window) {
    this.graph = graph;
    this.limit = Math.max(LEAST_LIMIT, window / SHARE_OF_WINDOW);
  }

  /** Runs some tasks, if the submitter is too far ahead. */
  void keep(long unfinished) {
    if (unfinished >= limit && mayHelp() && areTasksShort()) {
      helpDownTo(limit / 2);
    }
  }

  private void helpDownTo(long unfinished) {
    Activity activity = graph.activity;

    graph.reentered = true;
    activity.listen(unfinished);
    try {
      if (activity.unfinished() > unfinished && !graph.hasEnded()) {
        graph.engine.pool.helpWith(
            graph::mayRunOnSubmitter,
            () -> activity.isSignalled() || Thread.currentThread().isInterrupted());
      }
    } finally {
      activity.listen(Activity.NEVER);
      graph.reentered = false;
    }
    graph.throwIfEnded();
  }

  private boolean mayHelp() {
    // An interrupt is meant for the submitter's next wait, and not for a body.
    return graph.engine.pool.isDonor()
        && Worker.current() == null
        && !Thread.currentThread().isInterrupted()
        && graph.deadline.nanos() == Long.MAX_VALUE
        && graph.exchange == null
        && graph.shuffle == null
        && !graph.watched
        && !graph.backlogs.othersWait();
  }

  private boolean areTasksShort() {
    long now = System.nanoTime();
    long tasks = graph.activity.tasksRun();
    long couldHaveRun = (now - sampleNanos) * graph.engine.pool.workers() / SHORT_TASK_NANOS;
    if (sampleTasks < 0 || tasks - sampleTasks >= SAMPLE || couldHaveRun >= 4 * SAMPLE) {
      tasksAreShort = sampleTasks >= 0 && tasks - sampleTasks > couldHaveRun;
      sampleTasks = tasks;
      sampleNanos = now;
    }
    return tasksAreShort;
  }
}
