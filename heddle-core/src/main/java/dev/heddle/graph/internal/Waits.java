package dev.heddle.graph.internal;

import dev.heddle.graph.GraphStalledException;
import dev.heddle.graph.MemoryLimitException;
import dev.heddle.graph.TaskFailedException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The submitter's waits. Each round it checks its goal, rests, and is woken by a signal.
 *
 * <p>If the graph is quiet and the goal isn't met, the cause may be one of the engine's own bounds,
 * so those give way in turn: the memory reserve, a reduction's admission, the window. Only then has
 * the graph stalled. While something outside is pending, the bounds are doing their job; but a
 * completion stage may itself depend on what they hold back, and a blocking body on what the
 * submitter does later, so then they give way slowly.
 *
 * <p>On one of several ranks, quiet means nothing by itself, and {@link Termination} decides.
 */
final class Waits {
  private static final long OUTSIDE_TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final long SKIPS_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private enum Goal {
    ALL_FINISHED("await", "waits for all tasks"),
    ROOM("window full", "waits for room in the window"),
    OWN_TASKS_FINISHED("wait for transfers", "waits for this rank's tasks"),
    INLINE_TASK_READY("get or set", "waits in get or set"),
    ALL_RANKS_CLOSING("close", "waits for all ranks to close the graph");

    /** What a trace calls the wait. */
    final String label;

    /** What a snapshot says of the thread. */
    final String words;

    Goal(String label, String words) {
      this.label = label;
      this.words = words;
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

  /** What the submitter waits for now. */
  private volatile @Nullable Goal current;

  // Belong to the submitter.

  /** How many inline tasks have been taken, which the watchdog reads as a sign of progress. */
  long inlineTasks;

  /** Whether tasks were parked for memory when the graph was last found quiet. */
  private boolean starving;

  /** Whether the {@link MemoryArbiter} has been asked in this wait, and in any. */
  private boolean asking;

  private boolean hasAsked;

  Waits(OpenGraph graph, Activity activity) {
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

  /**
   * Gives the dependants of a failed task a moment to be skipped, which takes them microseconds.
   */
  void awaitSkips() {
    Runner submitter = graph.submitter.runner;
    long deadline = System.nanoTime() + SKIPS_NANOS;
    try {
      for (boolean busy = true; busy && !graph.hasEnded(); ) {
        activity.listen(Activity.NEVER);
        activity.submitterRests(submitter);
        try {
          busy =
              (!activity.isQuiet() || graph.outside.hasBlockingTasks())
                  && graph.engine.pool.awaitUntil(activity::isSignalled, deadline)
                  && System.nanoTime() - deadline < 0;
        } finally {
          activity.submitterResumes();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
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
    inlineTasks++;
  }

  boolean isWaiting() {
    return current != null;
  }

  @Nullable String describeGoal() {
    Goal goal = current;
    return goal == null ? null : goal.words;
  }

  private void await(Goal goal) {
    Runner.checkMayWait("wait for a graph");

    graph.reentered = true;
    current = goal;
    if (graph.shuffle != null) {
      graph.shuffle.waitBegins();
    }
    if (graph.exchange != null) {
      graph.exchange.termination.waitBegins(goal == Goal.ALL_FINISHED);
    }
    long startNanos = System.nanoTime();
    Runner caller = ThreadState.runner();
    if (caller != null) {
      caller.graph.outside.countBodyInGraph(1);
    }
    try {
      while (!round(goal)) {
        graph.throwIfEnded();
        if (Thread.interrupted()) {
          throw new InterruptedException();
        }
      }
    } catch (InterruptedException e) {
      graph.interrupted();
      graph.throwIfEnded();
    } catch (RuntimeException | Error thrown) {
      // Unless the graph has ended, this would leave a task that only this wait could have run.
      graph.broke(thrown);
      throw thrown;
    } finally {
      if (caller != null) {
        caller.graph.outside.countBodyInGraph(-1);
      }
      stopAsking();
      current = null;
      graph.reentered = false;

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
    if (graph.shuffle != null
        && !(wantsRoom && activity.unfinished() <= submitter.resumeLevel())
        && runShuffled(graph.shuffle)) {
      return false;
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
    boolean widen =
        outcome == Termination.Outcome.WIDEN_WINDOWS
            || (exchange != null && exchange.prodding.takeAllIdle());
    boolean remedy = widen || outcome == Termination.Outcome.USE_RESERVES;
    Calm calm;
    boolean timedOut = false;
    MemoryArbiter.Answer answer = MemoryArbiter.Answer.WAIT;
    activity.submitterRests(submitter.runner);
    try {
      calm = calm();
      if (wantsRoom && activity.unfinished() <= submitter.resumeLevel()) {
        return goal == Goal.ROOM;
      }
      if (calm != Calm.QUIET) {
        stopAsking();
        timedOut = !rest(calm == Calm.BUSY ? Long.MAX_VALUE : OUTSIDE_TICK_NANOS);
      } else if (exchange != null && !remedy) {
        restAmongRanks(exchange, ended, goal == Goal.ALL_FINISHED && !wantsRoom);
      } else if (exchange == null && starving) {
        answer = askForMemory();
      }
    } finally {
      activity.submitterResumes();
    }
    if (calm == Calm.QUIET && exchange != null) {
      if (remedy && relax(widen && wantsRoom)) {
        exchange.termination.relaxed();
      }
    } else if (calm == Calm.QUIET && starving) {
      if (answer != MemoryArbiter.Answer.WAIT
          && !relax(false)
          && answer == MemoryArbiter.Answer.GIVE_UP) {
        runOutOfMemory();
      }
    } else if (calm == Calm.QUIET) {
      if (activity.unfinished() == 0) {
        return true;
      }
      if (!relax(wantsRoom)) {
        stall();
      }
    } else if (calm == Calm.ONLY_OUTSIDE
        && timedOut
        && !(graph.outside.hasStages() && relax(false))
        && wantsRoom
        && submitter.heapHasRoom()) {
      submitter.spill();
    }
    return false;
  }

  /** Runs the next task of checking mode to its end, and returns false if none is ready. */
  private boolean runShuffled(Shuffle shuffle) throws InterruptedException {
    // A blocking body that has outlasted its turn has spoiled the order already.
    boolean alone = !graph.outside.hasBlockingTasks();
    TaskNode task = shuffle.next();
    if (task == null) {
      return false;
    }
    Runner runner = graph.submitter.runner;
    runner.queue(task);
    long start = System.nanoTime();
    while (true) {
      activity.listen(Activity.NEVER);
      if (inlineTaskReady || graph.hasEnded()) {
        return true;
      }
      activity.submitterRests(runner);
      try {
        boolean quiet;
        boolean blocks;
        synchronized (activity) {
          quiet = activity.isQuiet();
          blocks = alone && graph.outside.hasBlockingTasks();
        }
        long left = Shuffle.PATIENCE.toNanos() - (System.nanoTime() - start);
        if (quiet && (!blocks || left <= 0)) {
          if (blocks && shuffle.held() > 0) {
            shuffle.warnOfOverlap("The blocking task " + task.name + " has run for a second");
          }
          return true;
        }
        var _ = rest(quiet ? left : Long.MAX_VALUE);
      } finally {
        activity.submitterResumes();
      }
    }
  }

  private void restAmongRanks(Exchange exchange, long ended, boolean wantsAll)
      throws InterruptedException {
    Engine engine = graph.engine;
    boolean hopeful =
        starving && (engine.memory.hasDeferredReleases() || engine.anotherGraphWorks(graph));
    exchange.termination.quiet(ended, wantsAll && activity.unfinished() == 0, !hopeful);
    if (starving || !wantsAll) {
      exchange.prodding.quiet(ended + activity.tasksRun() + exchange.reached());
    }
    var _ = rest(Long.MAX_VALUE);
  }

  private Calm calm() {
    if (!activity.isQuiet()) {
      return Calm.BUSY;
    }
    synchronized (activity) {
      if (!activity.isQuiet() || graph.holdsTasks()) {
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
    long deadline = graph.deadline.nanos();
    if (limitNanos != Long.MAX_VALUE) {
      long soon = System.nanoTime() + limitNanos;
      deadline = deadline == Long.MAX_VALUE || soon - deadline < 0 ? soon : deadline;
    }
    var _ = graph.engine.pool.awaitUntil(activity::isSignalled, deadline, graph::mayRunOnSubmitter);
    graph.deadline.check();
    return activity.isSignalled();
  }

  /** Lets one of the engine's bounds give way, and says whether that can start anything. */
  private boolean relax(boolean wantsRoom) {
    List<TaskNode> due = new ArrayList<>(graph.memoryQueue.admitToReserve());
    if (due.isEmpty()) {
      graph.parcels.reductions.forEach(reduction -> due.addAll(reduction.admission.widen()));
    }
    if (!due.isEmpty()) {
      due.forEach(graph.submitter.runner::ready);
      return true;
    }
    if (wantsRoom && graph.memoryQueue.isEmpty()) {
      graph.submitter.spill();
      return true;
    }
    return false;
  }

  /** Asks for the reserve, and rests if the answer is to wait. */
  private MemoryArbiter.Answer askForMemory() throws InterruptedException {
    asking = true;
    hasAsked = true;
    MemoryArbiter.Answer answer = graph.engine.arbiter.ask(graph);
    if (answer == MemoryArbiter.Answer.WAIT) {
      var _ = rest(Long.MAX_VALUE);
    }
    return answer;
  }

  private void stopAsking() {
    if (asking) {
      asking = false;
      graph.engine.arbiter.withdraw(graph);
    }
  }

  /** Follows a {@code get} or an {@code await} that has succeeded. */
  void callEnded() {
    if (hasAsked) {
      graph.engine.arbiter.paused(graph);
    }
  }

  /** Follows the freeing of the graph's memory. */
  void closed() {
    if (hasAsked) {
      graph.engine.arbiter.closed(graph);
    }
  }

  private void stall() {
    TaskFailedException cause = graph.failures.peek();
    String stall = Diagnosis.stall(graph);
    if (cause != null) {
      // A failed task of a space creates no successors, which is the likely reason.
      cause.addSuppressed(new GraphStalledException(stall));
    }
    graph.end(() -> cause != null ? cause : new GraphStalledException(stall));
  }

  /** Ends a graph for which nothing fits, unless memory has come free since it was quiet. */
  private void runOutOfMemory() {
    if (!graph.memoryQueue.isEmpty()
        && !activity.hasWorkBesideSubmitter()
        && !activity.isSignalled()
        && !graph.holdsTasks()) {
      String report = Diagnosis.memory(graph);
      graph.end(() -> new MemoryLimitException(report));
    }
  }
}
