package dev.heddle.queue.internal;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The workers of one NUMA node, and the jobs that prefer them. */
final class Node {
  private static final int RING_CAPACITY = 256;

  final int id;
  final SpillQueue[] queues = new SpillQueue[Pool.BANDS];

  // Set once by connect, before any thread of the pool starts.
  private Worker[] workers = {};
  private Node[] nearestFirst = {};
  private long sleeperGroups;

  Node(int id) {
    this.id = id;
    Arrays.setAll(queues, _ -> new SpillQueue(RING_CAPACITY));
  }

  void connect(Pool pool, List<Worker> allWorkers, List<Node> allNodes) {
    workers = allWorkers.stream().filter(worker -> worker.node() == id).toArray(Worker[]::new);
    nearestFirst =
        allNodes.stream()
            .sorted(
                Comparator.comparingInt(
                    other -> other.id == id ? -1 : pool.placement.distance(id, other.id)))
            .toArray(Node[]::new);
    for (Worker worker : workers) {
      sleeperGroups |= pool.sleepers.bit(worker.id());
    }
  }

  boolean isOneOfSeveral() {
    return nearestFirst.length > 1;
  }

  long sleeperGroups() {
    return sleeperGroups;
  }

  /**
   * Takes a job of a band from another worker, for a thief of this node. A roaming thief also takes
   * jobs that prefer another node.
   */
  @Nullable Job steal(int band, int thief, boolean roaming) {
    for (Node node : nearestFirst) {
      Job job = node.stealHere(band, thief);
      if (job == null && roaming) {
        job = node.queues[band].poll();
      }
      if (job != null) {
        return job;
      }
    }
    return null;
  }

  private @Nullable Job stealHere(int band, int thief) {
    // Each thief starts at a different victim.
    int victim = thief < workers.length ? thief : thief % workers.length;
    for (int i = 0; i < workers.length; i++) {
      victim = victim + 1 == workers.length ? 0 : victim + 1;
      Job job = workers[victim].steal(band);
      if (job != null) {
        return job;
      }
    }
    return null;
  }
}
