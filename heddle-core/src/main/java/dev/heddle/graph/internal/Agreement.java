package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes sure that all ranks have made the same calls so far. A {@code get} waits for that, so that
 * it returns nothing from a program in which another rank has no part; and so does closing, so that
 * no rank cancels what another still needs.
 *
 * <p>Each round is a barrier over the cluster's tree. A rank compares its children's calls with its
 * own and then tells its parent; rank 0 then lets all go on. If any differ, the graph ends instead.
 * The notes are counted, so {@link Termination} finds a rank that waits for something else.
 */
final class Agreement {
  /** Guarded by the agreement's monitor. */
  private static final class Round {
    final Version agreed = new Version(0);
    final Map<Integer, Notes.Calls> children = new TreeMap<>();
    Notes.@Nullable Calls own;
    List<String> taskNames = List.of();
  }

  private final OpenGraph graph;
  private final Exchange exchange;
  private final Cluster cluster;
  private final int[] children;
  private final Map<Long, Round> rounds = new HashMap<>();

  /** Belongs to the submitter. */
  private long begun;

  Agreement(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
    this.cluster = exchange.cluster;
    this.children = cluster.children();
  }

  /** Begins the next round, and returns what is produced when all ranks agree. Submitter only. */
  Version begin(Bodies bodies) {
    long number = begun++;
    Notes.Calls own =
        new Notes.Calls(
            exchange.id, number, exchange.program.hash(), Cluster.PROCESS, bodies.summarize());
    Round round;
    boolean complete;
    synchronized (this) {
      round = rounds.computeIfAbsent(number, _ -> new Round());
      round.own = own;
      round.taskNames = bodies.taskNames();
      complete = round.children.size() == children.length;
    }
    if (complete) {
      compare(graph.submitter.runner, round, own);
    }
    return round.agreed;
  }

  /** Makes a task that is yet to be linked wait for a new round. */
  void precede(TaskNode task, Bodies bodies) {
    Version agreed = begin(bodies);
    task.add(
        new Binding<Void>(task) {
          @Override
          int link(Runner runner) {
            return agreed.await(task);
          }

          @Override
          void finish(Runner runner, @Nullable Failure failure) {}

          @Override
          @Nullable String lack() {
            return agreed.isProduced() ? null : "the other ranks to make this call";
          }
        });
  }

  void accept(Runner runner, int child, Notes.Calls calls) {
    Round round;
    Notes.Calls own;
    synchronized (this) {
      round = rounds.computeIfAbsent(calls.round(), _ -> new Round());
      round.children.put(child, calls);
      own = round.children.size() == children.length ? round.own : null;
    }
    if (own != null) {
      compare(runner, round, own);
    }
  }

  private void compare(Runner runner, Round round, Notes.Calls own) {
    for (Map.Entry<Integer, Notes.Calls> child : round.children.entrySet()) {
      if (child.getValue().hash() != own.hash()) {
        exchange.inquiry.complain();
        return;
      }
      String difference = compareBodies(round, own, child.getValue());
      if (difference != null) {
        String report = "Ranks %d and %d %s".formatted(cluster.rank, child.getKey(), difference);
        exchange.endEverywhere(Ending.Kind.MISMATCHED, report, List.of());
        return;
      }
    }
    if (cluster.rank == 0) {
      accept(runner, new Notes.Agreed(exchange.id, own.round()));
    } else {
      exchange.post(cluster.parent(), own);
    }
  }

  private static @Nullable String compareBodies(Round round, Notes.Calls own, Notes.Calls other) {
    List<Bodies.Values> ours = own.bodies().variables();
    List<Bodies.Values> theirs = other.bodies().variables();
    if (ours.size() != theirs.size()
        || (own.process() == other.process()
            && own.bodies().classes() != other.bodies().classes())) {
      return "gave a task without a key different bodies, or a reduction different merges";
    }
    for (int index = 0; index < ours.size(); index++) {
      if (ours.get(index).inAnyOrder() == theirs.get(index).inAnyOrder()
          && ours.get(index).inOrder() != theirs.get(index).inOrder()) {
        return "submitted the tasks named %s in different orders, to judge by what their bodies capture. If that is meant, give the tasks keys"
            .formatted(round.taskNames.get(index));
      }
    }
    return null;
  }

  void accept(Runner runner, Notes.Agreed news) {
    Round round;
    synchronized (this) {
      round = rounds.remove(news.round());
    }
    for (int child : children) {
      exchange.send(child, news);
    }
    if (round != null) {
      round.agreed.produce(runner, null);
    }
    graph.activity.signal();
  }
}
