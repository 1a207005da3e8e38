package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds what one rank's tasks depended on, from the parcels that they used.
 *
 * <p>The engine runs the users of a parcel in the order of their dependencies. So, taken by their
 * starts, a reader depends on the latest writer, and a writer on that and on the readers since.
 * Only a contribution may run early; it goes to the first writer that was submitted after it.
 */
final class Dependencies {
  private static final class Parcel {
    @Nullable TaskSpan writer;
    final List<TaskSpan> readers = new ArrayList<>(0);
    final List<TaskSpan> contributors = new ArrayList<>(0);
  }

  /** When a submitting thread came out of its waits, and what it knew to have ended by then. */
  private static final class Submitter {
    final TreeMap<Long, TaskSpan> waits = new TreeMap<>();
    final TreeMap<Long, TaskSpan> awaited = new TreeMap<>();
  }

  private final List<TaskSpan> nodes = new ArrayList<>();
  private final Map<Integer, TaskSpan> byId = new HashMap<>();
  private final Map<Integer, Parcel> parcels = new HashMap<>();
  private final Map<Integer, Submitter> submitters = new HashMap<>();

  void add(TaskSpan task) {
    nodes.add(task);
    byId.put(task.id, task);
    if (task.has(Recorder.INLINE)) {
      submitterOf(task).awaited.put(task.end, task);
      submitterOf(task).waits.put(task.end, task);
    }
  }

  /** Adds the end of a wait, which becomes a node if it was for all of the graph's tasks. */
  void addWait(TaskSpan over, boolean forAll) {
    submitterOf(over).waits.put(over.end, over);
    if (forAll) {
      submitterOf(over).awaited.put(over.end, over);
      nodes.add(over);
    }
  }

  private Submitter submitterOf(TaskSpan node) {
    return submitters.computeIfAbsent((int) node.origin, _ -> new Submitter());
  }

  /** Links the nodes, and returns them. */
  List<TaskSpan> link() {
    nodes.sort(Span.BY_START.thenComparingLong(span -> span.end));
    Map<Integer, List<TaskSpan>> unawaited = new HashMap<>();
    for (TaskSpan node : nodes) {
      var ofGraph = unawaited.computeIfAbsent((int) (node.origin >> 32), _ -> new ArrayList<>());
      if (node.type == Span.Type.WAIT) {
        ofGraph.stream().filter(task -> !task.hasDependants).forEach(node::dependOn);
        ofGraph.clear();
      } else {
        linkTask(node);
        ofGraph.add(node);
      }
      if (node.creator == 0) {
        Submitter submitter = submitterOf(node);
        var awaited = submitter.awaited.lowerEntry(node.submitted);
        Long resumed = submitter.waits.floorKey(node.submitted);
        node.awaited = awaited == null ? null : awaited.getValue();
        node.resumed = resumed == null ? Long.MIN_VALUE : resumed;
      }
    }
    return nodes;
  }

  private void linkTask(TaskSpan task) {
    task.dependOn(byId.get(task.creator));
    for (int use : task.uses) {
      if (Uses.mode(use) == Uses.AFTER) {
        task.dependOn(byId.get(Uses.id(use)));
      } else if (use != 0) {
        linkUse(task, parcels.computeIfAbsent(Uses.id(use), _ -> new Parcel()), Uses.mode(use));
      }
    }
    if (task.inputs.size() > 1) {
      // Neighbours are alike after the sort, which spares a set for each task.
      List<TaskSpan> all = task.inputs;
      all.sort(Comparator.comparingInt(input -> input.id));
      task.inputs = new ArrayList<>(all.size());
      for (TaskSpan input : all) {
        if (task.inputs.isEmpty() || task.inputs.getLast() != input) {
          task.inputs.add(input);
        }
      }
    }
  }

  private static void linkUse(TaskSpan task, Parcel parcel, int mode) {
    if (mode == Uses.CONTRIBUTION) {
      parcel.contributors.add(task);
      return;
    }
    task.dependOn(parcel.writer);
    if (mode == Uses.READ) {
      parcel.readers.add(task);
      return;
    }
    parcel.readers.forEach(task::dependOn);
    parcel.readers.clear();
    if (!parcel.contributors.isEmpty()) {
      parcel.contributors.stream()
          .filter(c -> c.submitted <= task.submitted)
          .forEach(task::dependOn);
      parcel.contributors.removeIf(contributor -> contributor.submitted <= task.submitted);
    }
    parcel.writer = task;
  }
}
