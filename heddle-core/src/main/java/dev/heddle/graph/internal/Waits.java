package dev.heddle.graph.internal;

import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphStalledException;
import dev.heddle.graph.MemoryLimitException;
import dev.heddle.graph.TaskFailedException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The submitter's waits. Each round it checks its goal, rests, and is woken by a signal.
 *
 * <p>If the graph is quiet and the goal isn't met, the cause may be one of the engine's own bounds,
 * so those give way in turn: the memory reserve, a reduction's admission, the window. Only then has
 * the graph stalled. While something outside is pending, the bounds are doing their job; but a
 * completion stage may itself depend on what they hold back, so then they give way slowly.
 *
 * <p>On one of several ranks, quiet means nothing by itself, and {@link Termination} decides.
 */
final class Waits {
  private static final long OUTSIDE_TICK_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MEMORY_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  /** For how many ticks all other graphs must be still before their memory counts as lost. */
  private static final int MEMORY_PATIENCE_TICKS = 60;

  private enum Goal {
    ALL_FINISHED("await"),
    ROOM("window full"),
    OWN_TASKS_FINISHED("wait for transfers"),
    INLINE_TASK_READY("get or set"),
    ALL_RANKS_CLOSING("close");

    /** What a trace calls the wait. */
    final String label;

    Goal(String label) {
      this.label = label;
    }
  }

  private enum Calm {
    BUSY,
    ONLY_OUTSIDE,
    QUIET
  }

  private final OpenGraph graph;
  private final Activity activity;
  private volatile boolean inlineTaskReady;

  // Belong to the submitter.

  /** Whether tasks were parked for memory when the graph was last found quiet. */
  private boolean starving;

  private int stillTicks;
  private long stillBytes;
  private long stillTasks;
  private long lastQuietNanos;
  private final Watchdog watchdog;

  Waits(OpenGraph graph, Activity activity, long watchdogNanos) {
    this.watchdog = new Watchdog(watchdogNanos);
    this.graph = graph;
    this.activity = activity;
  }

  void awaitAll() {
    await(Goal.ALL_FINISHED);
  }

  /** Waits for this rank's tasks alone, in a graph without task spaces. */
  void awaitOwnTasks() {
    if (activity.report(graph.submitter.runner) > 0) {
      await(Goal.OWN_TASKS_FINISHED);
    }
  }

  void awaitRoom() {
    await(Goal.ROOM);
  }

  void awaitAllRanksClosing() {
    await(Goal.ALL_RANKS_CLOSING);
  }

  void inlineTaskIsReady() {
    inlineTaskReady = true;
    activity.signal();
  }

  /** Waits until the submitted inline task is ready, and takes it. */
  void awaitInlineTask() {
    if (!inlineTaskReady) {
      await(Goal.INLINE_TASK_READY);
    }
    inlineTaskReady = false;
  }

  private void await(Goal goal) {
    Runner.checkMayWait("wait for a graph");
    Runner.ThreadState thread = Runner.threadState();
    thread.awaited = activity;
    graph.reentered = true;
    stillTicks = 0;
    watchdog.reset();
    if (graph.exchange != null) {
      graph.exchange.termination.waitBegins(goal == Goal.ALL_FINISHED);
    }
    long startNanos = System.nanoTime();
    Runner caller = thread.runner;
    if (caller != null) {
      caller.graph.outside.countBodyInGraph(1);
    }
    try {
      while (!round(goal)) {
        graph.throwIfEnded();
      }
    } catch (InterruptedException e) {
      graph.end(() -> new GraphCancelledException("The thread that waited was interrupted"));
      Thread.currentThread().interrupt();
      graph.throwIfEnded();
    } catch (RuntimeException | Error thrown) {
      // Unless the graph has ended, this would leave a task that only this wait could have run.
      graph.broke(thrown);
      throw thrown;
    } finally {
      if (caller != null) {
        caller.graph.outside.countBodyInGraph(-1);
      }
      graph.reentered = false;
      thread.awaited = null;
      graph.watch.waited(goal.label, goal == Goal.ALL_FINISHED, startNanos);
    }
  }

  /** Returns true if the goal is met; otherwise waits for a change or makes one. */
  private boolean round(Goal goal) throws InterruptedException {
    Submitter submitter = graph.submitter;
    if (goal != Goal.ROOM && submitter.hasRoots()) {
      submitter.createRoots();
    }
    boolean wantsRoom = goal == Goal.ROOM || submitter.hasRoots();
    activity.report(submitter.runner);
    boolean wantsNone = goal == Goal.OWN_TASKS_FINISHED;
    activity.listen(wantsRoom ? submitter.resumeLevel() : wantsNone ? 0 : Activity.NEVER);
    graph.throwIfEnded();
    if (wantsNone
        ? activity.unfinished() == 0
        : goal == Goal.INLINE_TASK_READY && inlineTaskReady) {
      return true;
    }
    Exchange exchange = graph.exchange;
    Termination.Outcome outcome = null;
    long ended = 0;
    if (exchange != null) {
      outcome = exchange.termination.takeOutcome();
      if (outcome == Termination.Outcome.FINISHED || exchange.termination.areAllClosing()) {
        return true;
      }
      ended = exchange.ended.get();
    }
    boolean widen = outcome == Termination.Outcome.WIDEN_WINDOWS;
    boolean remedy = widen || outcome == Termination.Outcome.USE_RESERVES;
    Calm calm;
    boolean timedOut = false;
    activity.submitterRests(submitter.runner);
    try {
      calm = calm();
      if (wantsRoom && activity.unfinished() <= submitter.resumeLevel()) {
        return goal == Goal.ROOM;
      }
      if (calm != Calm.QUIET) {
        timedOut = !rest(calm == Calm.BUSY ? Long.MAX_VALUE : OUTSIDE_TICK_NANOS);
      } else if (exchange != null && !remedy) {
        restAmongRanks(exchange, ended, goal == Goal.ALL_FINISHED && !wantsRoom);
      }
    } finally {
      activity.submitterResumes();
    }
    if (calm == Calm.QUIET && exchange != null) {
      if (remedy && relax(widen && wantsRoom)) {
        exchange.termination.relaxed();
      }
    } else if (calm == Calm.QUIET) {
      if (!starving && activity.unfinished() == 0) {
        return true;
      }
      if (!relax(wantsRoom)) {
        giveUp();
      }
    } else if (calm == Calm.ONLY_OUTSIDE && timedOut) {
      watchdog.tick(OUTSIDE_TICK_NANOS, graph.outside.ended(), this::describeOutside);
      if (graph.outside.hasStages()) {
        var _ = relax(wantsRoom);
      }
    }
    return false;
  }

  private void restAmongRanks(Exchange exchange, long ended, boolean wantsAll)
      throws InterruptedException {
    Engine engine = graph.engine;
    boolean hopeful =
        starving && (engine.memory.hasDeferredReleases() || engine.anotherGraphWorks(graph));
    exchange.termination.quiet(ended, wantsAll && activity.unfinished() == 0, !hopeful);
    long now = System.nanoTime();
    long waited = Math.clamp(now - lastQuietNanos, 0, OUTSIDE_TICK_NANOS);
    lastQuietNanos = now;
    watchdog.tick(
        waited, ended + activity.tasksRun(), () -> "other ranks, on rank " + exchange.rank);
    var _ = rest(Long.MAX_VALUE);
  }

  private Calm calm() {
    if (!activity.isQuiet()) {
      return Calm.BUSY;
    }
    synchronized (activity) {
      if (!activity.isQuiet()) {
        return Calm.BUSY;
      }
      if (!graph.outside.isEmpty()) {
        return Calm.ONLY_OUTSIDE;
      }
      starving = !graph.memoryQueue.isEmpty();
      return Calm.QUIET;
    }
  }

  /** Waits for a signal, helping if this thread is the pool's donor and there is no time limit. */
  private boolean rest(long limitNanos) throws InterruptedException {
    long deadline = graph.deadlineNanos;
    if (limitNanos != Long.MAX_VALUE) {
      long soon = System.nanoTime() + limitNanos;
      deadline = deadline == Long.MAX_VALUE || soon - deadline < 0 ? soon : deadline;
    }
    var _ = graph.engine.pool.awaitUntil(activity::isSignalled, deadline);
    graph.checkDeadline();
    return activity.isSignalled();
  }

  /** Lets one of the engine's bounds give way, and says whether that can start anything. */
  private boolean relax(boolean wantsRoom) {
    List<TaskNode> due = new ArrayList<>(graph.memoryQueue.admitToReserve());
    if (due.isEmpty()) {
      graph.parcels.reductions.forEach(reduction -> due.addAll(reduction.admission.widen()));
    }
    if (!due.isEmpty()) {
      stillTicks = 0;
      due.forEach(graph.submitter.runner::ready);
      return true;
    }
    if (wantsRoom && graph.memoryQueue.isEmpty()) {
      graph.submitter.spill();
      return true;
    }
    return false;
  }

  /** Ends a graph that cannot go on, unless other graphs may yet free the memory that it needs. */
  private void giveUp() throws InterruptedException {
    if (!starving) {
      TaskFailedException cause = graph.failures.peek();
      String stall = Diagnosis.stall(graph);
      if (cause != null) {
        // A failed task of a space creates no successors, which is the likely reason.
        cause.addSuppressed(new GraphStalledException(stall));
      }
      graph.end(() -> cause != null ? cause : new GraphStalledException(stall));
      return;
    }
    Engine engine = graph.engine;
    // In this order: with no other graph or copy left, what this look finds free is final.
    boolean alone = !engine.hasSeveralGraphs();
    boolean copying = engine.memory.hasDeferredReleases();
    if (relax(false)) {
      return;
    }
    List<MemoryQueue.Parked> parked = graph.memoryQueue.parked();
    if (parked.isEmpty() || activity.hasWorkBesideSubmitter()) {
      return;
    }
    long used = engine.usedBytes();
    long tasks = engine.tasksRun();
    boolean still = used == stillBytes && tasks == stillTasks && !engine.anotherGraphWorks(graph);
    stillTicks = still && !copying ? stillTicks + 1 : 0;
    stillBytes = used;
    stillTasks = tasks;
    if ((alone && !copying)
        || parked.getFirst().bytes() > engine.memoryLimit
        || stillTicks >= MEMORY_PATIENCE_TICKS) {
      String report = Diagnosis.memory(graph);
      graph.end(() -> new MemoryLimitException(report));
    } else if (!rest(MEMORY_TICK_NANOS)) {
      watchdog.tick(MEMORY_TICK_NANOS, activity.tasksRun(), this::describeHunger);
    }
  }

  private String describeOutside() {
    List<String> lines = graph.outside.describe();
    return "something outside it:" + Diagnosis.list(lines, lines.size());
  }

  private String describeHunger() {
    return "other graphs to free memory. " + Diagnosis.memory(graph);
  }
}
