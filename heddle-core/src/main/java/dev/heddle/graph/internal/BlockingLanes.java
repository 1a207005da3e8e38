package dev.heddle.graph.internal;

import dev.heddle.queue.internal.BlockingLane;
import dev.heddle.queue.internal.Pool;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * The threads of a runtime's blocking tasks. Graphs that blocking bodies open have a lane for each
 * depth of nesting, so the bodies that wait for them never hold a thread that they need.
 */
final class BlockingLanes {
  private final Pool pool;

  /** By depth. Guarded by this monitor. */
  private final List<BlockingLane> lanes = new ArrayList<>();

  BlockingLanes(Pool pool) {
    this.pool = pool;
  }

  /** Returns an executor for one graph, which takes turns with the others at its depth. */
  synchronized Executor newClient(int depth) {
    while (lanes.size() <= depth) {
      lanes.add(new BlockingLane(pool));
    }
    return lanes.get(depth).newClient();
  }
}
