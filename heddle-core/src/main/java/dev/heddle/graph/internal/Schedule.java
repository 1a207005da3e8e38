package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The fixed order of a recording's tasks on this rank.
 *
 * <p>The tasks were linked by the engine's ordinary rules while none could run, so every wait is
 * still to be read from a {@link Version}: its waiters follow the task that produces it, and its
 * successor follows each task that holds it. The versions are then emptied, and from there on only
 * carry failures. Two kinds keep more of their job: an {@link Arrival} wakes its waiters, and a
 * {@link Replica} counts its holds to free its memory.
 */
final class Schedule {
  private final List<RecordedTask> tasks;
  private final RecordedTask[] roots;
  private final Version[] versions;
  private final Replica<?>[] replicas;
  private final int[] replicaHolds;
  private final Incoming[] incoming;

  /** The sum of {@link Activity#weight}. */
  private final long weight;

  private final @Nullable Timetable timetable;

  private record Incoming(Arrivals.Expected expected, List<TaskNode> waiters) {}

  /** A task while its edges are collected. */
  private static final class Node {
    final RecordedTask task;
    final List<Node> successors = new ArrayList<>(3);
    final int index;
    int waits;

    Node(RecordedTask task, int index) {
      this.task = task;
      this.index = index;
    }
  }

  /** Takes over the waits of tasks, given in the order in which they were linked. */
  Schedule(OpenGraph graph, List<RecordedTask> tasks, List<Arrivals.Expected> arrivals) {
    this.tasks = tasks;
    List<Node> order = new ArrayList<>(tasks.size());
    Map<TaskNode, Node> nodes = HashMap.newHashMap(tasks.size());
    for (RecordedTask task : tasks) {
      order.add(new Node(task, order.size()));
      nodes.put(task, order.getLast());
    }
    List<Version> held = new ArrayList<>();
    Map<Replica<?>, Integer> holds = new HashMap<>();
    for (Node node : order) {
      forEachBinding(node, binding -> linkHold(node, binding, nodes, held, holds));
    }
    held.forEach(version -> version.successor = null);
    List<Version> produced = new ArrayList<>();
    for (Node node : order) {
      forEachBinding(node, binding -> linkProduct(node, binding, nodes, produced));
    }
    this.incoming =
        arrivals.stream().map(expected -> linkArrival(expected, nodes)).toArray(Incoming[]::new);
    produced.forEach(version -> version.reset(true));
    this.versions = produced.toArray(Version[]::new);
    this.replicas = holds.keySet().toArray(Replica<?>[]::new);
    this.replicaHolds = holds.values().stream().mapToInt(readers -> readers + 1).toArray();
    // Every edge points forward, so a task's count is complete when its turn comes.
    order.forEach(Schedule::fix);
    this.roots =
        order.stream()
            .filter(node -> node.waits == 0)
            .map(n -> n.task)
            .toArray(RecordedTask[]::new);
    this.weight = tasks.stream().mapToLong(Activity::weight).sum();
    this.timetable = Timetable.of(graph, tasks);
  }

  private static void forEachBinding(Node node, Consumer<Binding<?>> action) {
    for (Binding<?> binding = node.task.bindings; binding != null; binding = binding.nextOfTask) {
      action.accept(binding);
    }
  }

  private static void linkHold(
      Node node,
      Binding<?> binding,
      Map<TaskNode, Node> nodes,
      List<Version> held,
      Map<Replica<?>, Integer> replicaHolds) {
    Version version = binding.holds();
    if (version instanceof Replica<?> replica) {
      replicaHolds.merge(replica, 1, Integer::sum);
    } else if (version != null) {
      if (version.successor != null) {
        node.successors.add(nodeOf(version.successor, nodes));
        held.add(version);
      }
      if (binding instanceof Input<?> input) {
        input.counted = false;
      }
    }
  }

  private static void linkProduct(
      Node node, Binding<?> binding, Map<TaskNode, Node> nodes, List<Version> produced) {
    Version version = binding.produces();
    if (version != null) {
      version.forEachWaiter(waiter -> node.successors.add(nodeOf(waiter, nodes)));
      produced.add(version);
    } else if (binding instanceof Event.AfterTask after && !(after.version instanceof Arrival)) {
      Node earlier = nodeOf(after.earlier, nodes);
      earlier.successors.add(node);
      earlier.task.outcome = after.version;
      produced.add(after.version);
    }
  }

  private static Incoming linkArrival(Arrivals.Expected expected, Map<TaskNode, Node> nodes) {
    List<TaskNode> waiters = new ArrayList<>(1);
    expected.arrival().forEachWaiter(waiters::add);
    List<TaskNode> distinct = waiters.stream().distinct().toList();
    distinct.forEach(waiter -> nodeOf(waiter, nodes).waits++);
    return new Incoming(expected, distinct);
  }

  private static Node nodeOf(TaskNode task, Map<TaskNode, Node> nodes) {
    return Objects.requireNonNull(nodes.get(task));
  }

  private static void fix(Node node) {
    node.successors.sort((one, other) -> other.index - one.index);
    List<RecordedTask> distinct = new ArrayList<>(node.successors.size());
    int previous = -1;
    for (Node next : node.successors) {
      if (next.index != previous) {
        previous = next.index;
        next.waits++;
        distinct.add(next.task);
      }
    }
    node.task.schedule(node.waits, distinct.toArray(RecordedTask[]::new));
  }

  /** Clears what an earlier replay's failures left in the versions. */
  void forgetFailures() {
    for (Version version : versions) {
      version.failure = null;
    }
  }

  /** Hears how long a replay took that has succeeded. */
  void replayed(RecordedGraph graph, long elapsedNanos) {
    if (timetable != null && !graph.replayIsWatched) {
      timetable.replayed(graph.onTimetable, elapsedNanos, graph.engine.pool.workers());
    }
  }

  /**
   * Starts a replay. No task of the graph may be unfinished.
   *
   * @param allAtHand whether every parcel's contents are simply there, where plain tasks leave them
   */
  void start(RecordedGraph graph, boolean allAtHand) {
    Runner submitter = graph.submitter.runner;
    boolean watched = graph.watched;
    if (watched || graph.replayIsWatched) {
      graph.replayIsWatched = watched;
      tasks.forEach(task -> task.show(submitter, watched));
    }
    submitter.unfinished += weight;
    graph.activity.report(submitter);
    graph.onTimetable = timetable != null && allAtHand && !watched && timetable.pays();
    if (timetable != null && graph.onTimetable) {
      timetable.start(submitter);
      return;
    }
    for (int i = 0; i < replicas.length; i++) {
      replicas[i].presetHolds(replicaHolds[i]);
    }
    for (Incoming transfer : incoming) {
      Arrival arrival = transfer.expected.arrival();
      arrival.reset(false);
      transfer.waiters.forEach(arrival::await);
    }
    for (RecordedTask root : roots) {
      submitter.ready(root);
    }
    for (Incoming transfer : incoming) {
      graph
          .exchange()
          .arrivals
          .expect(submitter, transfer.expected.number(), transfer.expected.arrival());
    }
    submitter.runErrandsAttached();
  }
}
