package dev.heddle.graph.internal;

import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What a graph waits for outside the workers: blocking bodies and completion stages. While there is
 * any, a quiet graph has not stalled. Guarded by the monitor of the graph's {@link Activity}.
 */
final class Outside {
  private final OpenGraph graph;
  private final Activity activity;

  /** How many blocking bodies are beneath this graph, each in the graph that the last opened. */
  private final int depth;

  private @Nullable Executor threads;
  private final Map<TaskNode, Thread> bodies = new LinkedHashMap<>();

  private final Set<StageWait> stages = new LinkedHashSet<>();

  /** The blocking bodies that are waiting for another graph. */
  private int bodiesInGraphs;

  private boolean interrupted;

  /** The blocking tasks that are ready and have no thread yet. */
  private final Set<TaskNode> awaitingThreads = new HashSet<>();

  Outside(OpenGraph graph, Activity activity) {
    this.graph = graph;
    this.activity = activity;
    Runner opener = ThreadState.runner();
    this.depth = opener == null ? 0 : opener.graph.outside.depth + 1;
  }

  /** All that a stage refers to, so that one which outlives the graph doesn't keep it alive. */
  private static final class StageWait implements BiConsumer<Object, Throwable> {
    volatile Event.@Nullable AfterStage waiter;

    @Override
    public void accept(@Nullable Object result, @Nullable Throwable thrown) {
      Event.AfterStage event = waiter;
      if (event != null) {
        event.task.graph.outside.stageEnds(this, event, thrown);
      }
    }
  }

  void await(CompletionStage<?> stage, Event.AfterStage event) {
    StageWait wait = new StageWait();
    wait.waiter = event;
    synchronized (activity) {
      stages.add(wait);
    }
    var _ = stage.whenComplete(wait);
  }

  void abandonStages() {
    synchronized (activity) {
      stages.forEach(wait -> wait.waiter = null);
      stages.clear();
    }
  }

  private void stageEnds(StageWait wait, Event.AfterStage event, @Nullable Throwable thrown) {
    Runner runner = newRunner();
    if (runner == null) {
      return;
    }
    synchronized (activity) {
      activity.attach();
      stages.remove(wait);
    }
    try {
      if (!graph.hasEnded()) {
        event.complete(runner, thrown);
      }
    } catch (Throwable unexpected) {
      graph.broke(unexpected);
    } finally {
      leave(runner);
    }
  }

  /** Runs a ready blocking task on a thread that may wait. */
  void start(TaskNode task) {
    Executor lane;
    synchronized (activity) {
      awaitingThreads.add(task);
      lane = laneOf(task);
    }
    try {
      lane.execute(() -> run(task));
    } catch (RejectedExecutionException refused) {
      // A runtime that closes ends its graphs, but does not wait for a submitter.
      if (!graph.hasEnded()) {
        throw refused;
      }
    }
  }

  private Executor laneOf(TaskNode task) {
    if (task.extras().waitsForWorkers) {
      return graph.engine.pool.blocking();
    }
    if (threads == null) {
      threads = graph.engine.blockingLanes.newClient(depth);
    }
    return threads;
  }

  /** Returns null if the heap is full, which has then ended the graph. */
  private @Nullable Runner newRunner() {
    try {
      return new Runner(graph, null);
    } catch (OutOfMemoryError full) {
      graph.broke(full);
      return null;
    }
  }

  private void run(TaskNode task) {
    Runner runner = newRunner();
    if (runner == null) {
      return;
    }
    synchronized (activity) {
      activity.attach();
      awaitingThreads.remove(task);
    }
    try {
      runner.enter();
      if (!graph.hasEnded() && Execution.admit(runner, task)) {
        Execution.conclude(runner, task, runDetached(runner, task));
      }
    } catch (Throwable unexpected) {
      graph.broke(unexpected);
      Execution.abandon(runner, task);
    } finally {
      runner.exit();
      leave(runner);
    }
  }

  private @Nullable Throwable runDetached(Runner runner, TaskNode task) {
    synchronized (activity) {
      bodies.put(task, Thread.currentThread());
      if (graph.hasEnded()) {
        Thread.currentThread().interrupt();
      }
    }
    activity.detach(runner);
    try {
      return Execution.runBody(runner, task);
    } finally {
      synchronized (activity) {
        activity.attach();
        bodies.remove(task);
      }
      // The interrupt of a cancellation was meant for this body alone.
      var _ = Thread.interrupted();
    }
  }

  /** Detaches, and wakes the submitter, which doesn't help while it only waits for the outside. */
  private void leave(Runner runner) {
    activity.detach(runner);
    activity.signal();
  }

  /**
   * Interrupts the bodies of a graph that has ended, once. Any that start later do so themselves.
   */
  void interruptBodies() {
    synchronized (activity) {
      if (!interrupted && !bodies.isEmpty()) {
        bodies.values().forEach(Thread::interrupt);
      }
      interrupted = true;
    }
  }

  boolean isEmpty() {
    synchronized (activity) {
      return bodies.isEmpty() && stages.isEmpty() && awaitingThreads.isEmpty();
    }
  }

  boolean hasBodies() {
    synchronized (activity) {
      return !bodies.isEmpty();
    }
  }

  /** Returns whether a blocking body may end by itself, rather than after some other graph. */
  boolean hasWorkingBodies() {
    synchronized (activity) {
      return bodies.size() > bodiesInGraphs;
    }
  }

  void countBodyInGraph(int change) {
    synchronized (activity) {
      bodiesInGraphs += change;
    }
  }

  boolean hasBlockingTasks() {
    synchronized (activity) {
      return !bodies.isEmpty() || !awaitingThreads.isEmpty();
    }
  }

  boolean hasStages() {
    synchronized (activity) {
      return !stages.isEmpty();
    }
  }

  List<TaskNode> awaitingThreads() {
    synchronized (activity) {
      return List.copyOf(awaitingThreads);
    }
  }

  List<TaskNode> awaitingStages() {
    synchronized (activity) {
      return stages.stream().map(wait -> Objects.requireNonNull(wait.waiter).task).toList();
    }
  }
}
