package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.loop.internal.Loops;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One thread's spell of work for one graph. It keeps its changes to the graph's counts private
 * until it leaves, so that a run of tasks writes no shared counter; see {@link Activity}.
 *
 * <p>On a worker it goes from a task straight to a successor, and else to the top of its own deque,
 * for as long as those belong to the same graph and nothing else is more urgent.
 */
sealed class Runner permits RecordedGraph.PaddedRunner {
  /** How many tasks may finish before the submitter's window hears of them. */
  private static final int TASKS_PER_REPORT = 64;

  /** How long a graph keeps a worker while another graph's tasks are waiting for one. */
  private static final long TURN_NANOS = 100_000;

  // With no more tasks than this on its deque, a worker takes the oldest. Going deep first would
  // let one old task hold back a whole cone of others, until there is nothing left to steal.
  // Ordered tasks need less of this, since their successor is already chosen by age.
  private static final int FEW_ORDERED = 1;
  private static final int FEW_KEYED = 8;

  final OpenGraph graph;
  final int workerId;
  private final @Nullable Worker worker;

  // Changes that the graph's Activity has not been told of.
  long queued;
  long unfinished;
  long ran;

  @Nullable TaskNode running;

  /**
   * Set in place of {@link #running} while it is on a track, to spare each task a write barrier.
   */
  @Nullable Track track;

  /** The ready task to run next, which no thief can see. */
  private @Nullable TaskNode successor;

  /** The ready errands, which this runs as soon as it is between two steps. */
  private @Nullable TaskNode errands;

  // What the thread had before enter, and gets back from exit.
  private @Nullable ThreadState thread;
  private @Nullable Runner outer;
  private @Nullable ClassLoader outerLoader;

  Runner(OpenGraph graph, @Nullable Worker worker) {
    this.graph = graph;
    this.worker = worker;
    this.workerId = worker == null ? Places.ANY : worker.id();
  }

  /** Makes this the calling thread's runner, under the graph's context class loader. */
  void enter() {
    ThreadState state = ThreadState.get();
    thread = state;
    outer = state.runner;
    state.runner = this;
    outerLoader = useLoader(graph.contextLoader);
  }

  /** Undoes {@link #enter}, if that succeeded. */
  void exit() {
    if (thread != null) {
      thread.runner = outer;
      var _ = useLoader(outerLoader);
      thread = null;
      outer = null;
      outerLoader = null;
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private static @Nullable ClassLoader useLoader(@Nullable ClassLoader loader) {
    Thread self = Thread.currentThread();
    ClassLoader before = self.getContextClassLoader();
    if (before != loader) {
      self.setContextClassLoader(loader);
    }
    return before;
  }

  /** Returns whether this is the submitter, at work on its graph's tasks while it waits. */
  boolean isHelping() {
    return worker != null && graph.engine.pool.isDonor();
  }

  /**
   * Keeps an interrupt from reaching the next body. One that a body left on a thread of the pool is
   * dropped. A helping thread's is its own, so for that this returns true, and the run of tasks
   * must end.
   */
  boolean stopsForInterrupt() {
    if (!Thread.currentThread().isInterrupted()) {
      return false;
    } else if (isHelping()) {
      return true;
    }
    var _ = Thread.interrupted();
    return false;
  }

  /** Throws if the calling thread is in a body that must not wait. */
  static void checkMayWait(String what) {
    if (Loops.isInBody()) {
      throw new IllegalStateException(
          "The body of a loop or join cannot "
              + what
              + ": only that of a task marked blocking() may wait");
    }
    Runner runner = ThreadState.runner();
    if (runner != null && !runner.inBlockingBody()) {
      TaskNode task = runner.current();
      String who = task == null ? "A task's definition" : "Task " + task;
      throw new IllegalStateException(
          who + " cannot " + what + ": only the body of a task marked blocking() may wait");
    }
  }

  /** Returns the task that this is running. Other threads may get a stale answer. */
  @Nullable TaskNode current() {
    Track on = track;
    return on == null ? running : on.current();
  }

  /** Returns whether a run of tasks should make way for other work. */
  boolean mustMakeWay() {
    return graph.backlogs.othersWait() || (worker != null && worker.hasPrecedingWork(Pool.NORMAL));
  }

  boolean inBlockingBody() {
    return running != null && running.lane() == TaskNode.Lane.BLOCKING && running.inBody;
  }

  /** Runs a queued task, and what follows from it. */
  static void work(TaskNode first, Worker worker, boolean newTurn) {
    Runner runner;
    try {
      runner = first.graph.runnerFor(worker);
    } catch (OutOfMemoryError full) {
      first.graph.broke(full);
      return;
    }
    first.graph.activity.attach();
    try {
      runner.enter();
      runner.loop(first, worker, newTurn);
    } catch (Throwable unexpected) {
      first.graph.broke(unexpected);
    } finally {
      runner.exit();
      first.graph.activity.detach(runner);
    }
  }

  /** Like {@link #work}, for a task that has kept its attachment and needs only a last step. */
  void resume(Consumer<Runner> lastStep) {
    step(lastStep, true);
  }

  /** Takes a brief step for news from another rank, on any thread, and queues what follows. */
  static void react(OpenGraph graph, Consumer<Runner> step) {
    Runner runner;
    try {
      runner = new Runner(graph, graph.engine.pool.currentWorker());
    } catch (OutOfMemoryError full) {
      graph.broke(full);
      return;
    }
    graph.activity.attach();
    runner.step(step, false);
  }

  /** Takes a step, runs or queues its successor, and detaches. */
  private void step(Consumer<Runner> step, boolean goOn) {
    try {
      enter();
      step.accept(this);
      runErrands();
      TaskNode next = successor;
      successor = null;
      if (next != null && worker != null) {
        if (goOn && !stopsForInterrupt()) {
          loop(next, worker, false);
        } else {
          worker.push(next, next.band);
        }
      }
    } catch (Throwable unexpected) {
      graph.broke(unexpected);
    } finally {
      exit();
      graph.activity.detach(this);
    }
  }

  /** Runs code on the calling thread as a part of a task's body, so that it may create tasks. */
  static void runAsPartOf(OpenGraph graph, @Nullable TaskNode task, Runnable part) {
    Runner runner = new Runner(graph, null);
    runner.running = task;
    runner.enter();
    graph.activity.attach();
    try {
      part.run();
    } finally {
      runner.exit();
      graph.activity.detach(runner);
    }
  }

  /** Runs the ready errands, for a runner that is attached. */
  void runErrands() {
    if (errands != null) {
      drainErrands();
    }
  }

  /** Runs the ready errands, for the submitter. */
  void runErrandsAttached() {
    if (errands != null) {
      graph.activity.attach();
      graph.activity.detach(this);
    }
  }

  private void drainErrands() {
    TaskNode outer = running;
    try {
      for (TaskNode task = errands; task != null && !graph.hasEnded(); task = errands) {
        errands = task.nextQueued;
        task.nextQueued = null;
        queued--;
        Execution.execute(this, task);
      }
    } catch (Throwable unexpected) {
      graph.broke(unexpected);
    } finally {
      errands = null;
      running = outer;
    }
  }

  private void loop(TaskNode first, Worker self, boolean newTurn) {
    boolean helping = isHelping();
    boolean timed = newTurn && graph.backlogs.othersWait();
    long turnStart = timed ? System.nanoTime() : 0;
    TaskNode task = first;
    for (int count = 1; !graph.hasEnded(); count++) {
      boolean entitled = newTurn && count == 1;
      if (!entitled
          && graph.backlogs.othersWait()
          && (!timed || System.nanoTime() - turnStart > TURN_NANOS)) {
        graph.backlogs.add(task);
        return;
      }
      int band = task.band;
      boolean keyed = task.isKeyed();
      queued--;
      try {
        task.execute(this);
      } catch (VirtualMachineError error) {
        Execution.abandon(this, task);
        throw error;
      }
      runErrands();
      if (keyed) {
        self.collectMail();
      }
      if (count % TASKS_PER_REPORT == 0) {
        graph.activity.report(this);
      }
      task = successor;
      successor = null;
      if (task != null) {
        band = task.band;
      }
      if (stopsForInterrupt()
          || self.hasPrecedingWork(band)
          || (helping && graph.activity.isSignalled())) {
        if (task != null) {
          self.push(task, band);
        }
        return;
      }
      if (self.peekOldestOf(band, keyed ? FEW_KEYED : FEW_ORDERED) instanceof TaskNode oldest
          && oldest.graph == graph
          && self.takeIfOldest(oldest, band)) {
        if (task != null) {
          self.push(task, band);
        }
        task = oldest;
      } else if (task == null) {
        if (!(self.peek(band) instanceof TaskNode top && top.graph == graph)) {
          return;
        }
        task = (TaskNode) self.pop(band);
        if (task == null) {
          return;
        }
      }
    }
  }

  void created(TaskNode task) {
    unfinished += Activity.weight(task);
  }

  void finished(TaskNode task) {
    unfinished -= Activity.weight(task);
    running = null;
  }

  /** Takes a task whose waits are over. */
  void ready(TaskNode task) {
    if (graph.shuffle == null || !graph.shuffle.holds(task)) {
      queue(task);
    }
  }

  void queue(TaskNode task) {
    if (task.lane() == TaskNode.Lane.BLOCKING) {
      graph.outside.start(task);
      return;
    }
    queued++;
    if (task.lane() == TaskNode.Lane.INLINE) {
      graph.waits.inlineTaskIsReady();
    } else if (task.lane() == TaskNode.Lane.ERRAND) {
      task.nextQueued = errands;
      errands = task;
    } else if (worker == null || (task.node() != Places.ANY && !servesNode(task.node()))) {
      graph.backlogs.add(task);
    } else if (track != null || (running != null && running.inBody)) {
      worker.push(task, task.band);
    } else if (isAway(task) && (successor != null || worker.hasJobs(Pool.NORMAL))) {
      worker.handTo(task.home, task);
    } else if (successor == null) {
      successor = task;
    } else if (isAway(successor)) {
      worker.handTo(successor.home, successor);
      successor = task;
    } else if (precedes(task, successor)) {
      worker.push(successor, successor.band);
      successor = task;
    } else {
      worker.push(task, task.band);
    }
  }

  /** Returns whether an ordinary task would rather run on another worker. */
  private boolean isAway(TaskNode task) {
    return task.home >= 0
        && task.home != workerId
        && task.band == Pool.NORMAL
        && task.node() == Places.ANY;
  }

  private boolean servesNode(int node) {
    return !graph.engine.manyNodes || (worker != null && worker.node() == node);
  }

  private static boolean precedes(TaskNode one, TaskNode other) {
    return one.band != other.band ? one.band < other.band : one.sequence < other.sequence;
  }
}
