package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;

/**
 * Gives each task of a space a home: the worker that it should run on if that costs no idle time.
 *
 * <p>Left alone, a task runs wherever its last input is written. In a graph of small tasks that is
 * the worker that lags, and neighbouring tasks end up scattered, so that most parcels cross between
 * caches at many times the cost of a task. Instead, a new task stays with the worker that wrote
 * most of its creator's inputs. Neighbours thus gather in regions. A thief has a vote of its own,
 * so a theft at a region's edge moves the edge, while a theft inside it is undone a step later.
 */
final class Locality {
  /** Keeps the cost linear for a task with many inputs that creates many tasks. */
  private static final int MAX_BINDINGS = 8;

  private Locality() {}

  /** Takes a majority vote (Boyer and Moore), in which a tie goes to the creator's worker. */
  static short homeOfNewTask(Runner runner) {
    TaskNode creator = runner.running;
    int here = runner.workerId;
    if (creator == null || here == Places.ANY || here > Short.MAX_VALUE) {
      return Places.ANY;
    }
    int leader = here;
    int lead = creator.home == here ? 0 : 1;
    Binding<?> binding = creator.bindings;
    for (int seen = 0; binding != null && seen < MAX_BINDINGS; seen++) {
      if (binding instanceof Input<?> input && input.version instanceof OnceCell cell) {
        leader = lead == 0 ? cell.producer : leader;
        lead += cell.producer == leader ? 1 : -1;
      }
      binding = binding.nextOfTask;
    }
    return (short) (lead > 0 && leader >= 0 ? leader : here);
  }
}
