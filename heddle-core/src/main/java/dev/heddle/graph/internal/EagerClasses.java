package dev.heddle.graph.internal;

import java.util.List;

/**
 * Initialises the engine's classes when a runtime starts. A class whose initialiser meets a full
 * heap can never be used again, so a passing shortage would otherwise break every later graph.
 */
final class EagerClasses {
  /**
   * Those with an initialiser that a graph of one rank needs on the host. A test keeps it whole.
   */
  private static final List<String> NAMES =
      List.of(
          "BodyProfile",
          "Join",
          "data.internal.Slot",
          "data.internal.SlotTable",
          "data.internal.Start",
          "data.internal.Tombstone",
          "graph.Priority",
          "graph.internal.Admission",
          "graph.internal.Backlogs",
          "graph.internal.Collectives",
          "graph.internal.Deadline",
          "graph.internal.Description$1",
          "graph.internal.EarlyEnd",
          "graph.internal.Extras",
          "graph.internal.KeyedTasks$Origin",
          "graph.internal.MemoryArbiter$Answer",
          "graph.internal.OnceCell",
          "graph.internal.OpenGraph",
          "graph.internal.RecentKeys",
          "graph.internal.Reduction",
          "graph.internal.TaskNode",
          "graph.internal.TaskNode$Lane",
          "graph.internal.Termination$Outcome",
          "graph.internal.ThreadState",
          "graph.internal.Track",
          "graph.internal.ValueMerge$1",
          "graph.internal.Version",
          "graph.internal.Waits",
          "graph.internal.Waits$Calm",
          "graph.internal.Waits$Goal",
          "graph.internal.Watch",
          "loop.internal.Loop",
          "loop.internal.Range",
          "loop.internal.Strand",
          "loop.internal.Ticket",
          "queue.Callbacks",
          "queue.QueuedTask",
          "queue.internal.Donation",
          "queue.internal.Failures",
          "queue.internal.HeapReserve",
          "queue.internal.StackRoom");

  private static final String ROOT = Engine.class.getPackageName().replace("graph.internal", "");

  private EagerClasses() {}

  static void initialise() {
    try {
      for (String name : NAMES) {
        Class.forName(ROOT.concat(name));
      }
      // It must be there to run when nothing can be loaded.
      Class.forName(Closing.class.getName());
    } catch (ClassNotFoundException e) {
      throw new LinkageError("A class of Heddle's is missing", e);
    }
  }
}
