package dev.heddle.graph.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The state of a graph's submitting thread, which alone touches it. */
final class Submitter {
  /** How many tasks are submitted between looks at the shared count. */
  private static final int MAX_CREDIT = 128;

  /** Several times what an unfinished task takes. */
  private static final int HEAP_BYTES_PER_TASK = 2048;

  private final OpenGraph graph;
  final Runner runner;
  private final Pace pace;

  /** How many tasks may be unfinished. It grows only where the graph could not go on otherwise. */
  private long window;

  private long credit;
  private long sequence;

  /** A version that the task being linked writes; see {@link Chain#addReader}. */
  @Nullable Version witness;

  /** Whether anything was submitted since the last wait. */
  boolean unawaited;

  // The tasks that have been started and not yet submitted: the latest, and any before it.
  private @Nullable TaskNode describing;
  private final Set<TaskNode> describedEarlier = new LinkedHashSet<>();

  /** Each creates one more root of a task space, or returns false if it has none. */
  private final ArrayDeque<BooleanSupplier> rootSources = new ArrayDeque<>(1);

  Submitter(OpenGraph graph, int window) {
    this.graph = graph;
    this.runner = new Runner(graph, null);
    this.window = window;
    this.pace = new Pace(graph, window);
  }

  long nextSequence() {
    return sequence++;
  }

  /**
   * Returns the numbers for the roots of this call. Among ranks they name the call however late a
   * root is drawn: a rank that has yet to make a later call may be waiting for that very root.
   */
  LongSupplier rootSequences() {
    if (graph.exchange == null) {
      return this::nextSequence;
    }
    long last = sequence | ((1L << Program.SEQUENCE_SHIFT) - 1);
    long[] next = {sequence};
    return () -> Math.min(next[0]++, last);
  }

  /** Returns a count that grows with each submission. Other threads may see a stale one. */
  long submitted() {
    return sequence;
  }

  void skipTo(long least) {
    sequence = Math.max(sequence, least);
  }

  TaskNode describe(String name, @Nullable Object key) {
    if (describing != null) {
      describedEarlier.add(describing);
    }
    TaskNode task = graph.newTask(name, key);
    describing = task;
    return task;
  }

  void described(TaskNode task) {
    if (describing == task) {
      describing = null;
    } else {
      describedEarlier.remove(task);
    }
  }

  boolean isDescribing() {
    return describing != null || !describedEarlier.isEmpty();
  }

  /** Throws if tasks were started and never submitted, and then forgets them. */
  void checkAllSubmitted() {
    if (!isDescribing()) {
      return;
    }
    List<String> names = new ArrayList<>(describedEarlier.stream().map(String::valueOf).toList());
    if (describing != null) {
      names.add(describing.toString());
    }
    describing = null;
    describedEarlier.clear();
    throw new IllegalStateException(
        "Tasks were described but never submitted with run:" + Diagnosis.list(names, names.size()));
  }

  /** Submits an ordered task, after waiting for room in the window. */
  void submit(TaskNode task) {
    described(task);
    graph.checkMaySubmit();
    try {
      add(task);
    } catch (VirtualMachineError error) {
      throw graph.brokeInCall(error);
    }
  }

  private void add(TaskNode task) {
    graph.engine.pool.donorActive();
    takeRoom();
    if (graph.exchange != null) {
      graph.exchange.router.submit(task);
      unawaited = true;
      return;
    }
    task.sequence = sequence++;
    witness = null;
    task.check();
    unawaited = true;
    task.link(runner);
  }

  /** Takes one task's place in the window, after waiting for it if need be. */
  void takeRoom() {
    if (--credit < 0) {
      renewCredit();
    }
  }

  private void renewCredit() {
    long unfinished = graph.activity.report(runner);
    if (unfinished >= window) {
      graph.waits.awaitRoom();
    } else {
      pace.keep(unfinished);
    }
    credit = Math.clamp(window - graph.activity.unfinished(), 1, MAX_CREDIT) - 1L;
  }

  /** Returns the number of unfinished tasks at which a full window reopens. */
  long resumeLevel() {
    return window - Math.max(1, window / 4);
  }

  /** Returns whether the window may grow for tasks that are perhaps only slow. */
  boolean heapHasRoom() {
    return graph.activity.unfinished() < Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_TASK;
  }

  /** Goes past a full window whose tasks all wait for later ones, which may be pending roots. */
  void spill() {
    if (hasRoots()) {
      createRoots(graph.engine.window);
    } else {
      window = Math.max(window, graph.activity.unfinished()) + graph.engine.window;
    }
  }

  void addRoots(BooleanSupplier source) {
    rootSources.add(source);
    createRoots();
  }

  boolean hasRoots() {
    return !rootSources.isEmpty();
  }

  /** Fills the window with roots, from each source in turn. */
  void createRoots() {
    createRoots(window - graph.activity.report(runner));
  }

  private void createRoots(long count) {
    try {
      drawRoots(count);
    } catch (VirtualMachineError error) {
      throw graph.brokeInCall(error);
    }
  }

  private void drawRoots(long count) {
    long room = count;
    while (room > 0 && !rootSources.isEmpty() && !graph.hasEnded()) {
      BooleanSupplier source = rootSources.remove();
      if (source.getAsBoolean()) {
        rootSources.add(source);
        room--;
      }
    }
    runner.runErrandsAttached();
  }
}
