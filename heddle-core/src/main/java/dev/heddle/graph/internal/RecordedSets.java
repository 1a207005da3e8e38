package dev.heddle.graph.internal;

import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a recording in which a task could change an object that a {@code set} gives to every
 * replay. It follows each object parcel through the recorded calls, and on into the next replay.
 * Every rank sees all of the calls, so whichever comes first refuses. It belongs to the submitter.
 */
final class RecordedSets {
  /** The class of the mutable object that a parcel holds from a set, at this point. */
  private final Map<Slot<?>, Class<?>> held = new LinkedHashMap<>();

  /** Each parcel that has been written, and the task that changes what a replay finds in it. */
  private final Map<Slot<?>, @Nullable TaskNode> firstChange = new HashMap<>();

  private @Nullable IllegalStateException refusal;

  /** Notes the value of a set whose task has been submitted. */
  void set(Slot<?> slot, Object value) {
    if (!Mutability.copiesAreIndependent(value)) {
      held.put(slot, value.getClass());
    }
  }

  void submitted(TaskNode task) {
    for (Binding<?> use = task.bindings; use != null; use = use.nextOfTask) {
      boolean writes = use.writes() && !(use instanceof Output.Barrier<?>);
      if (writes && use.slot() instanceof ObjectSlot<?> slot) {
        noteWrite(slot, use.readsContents() ? task : null);
        Class<?> type = held.remove(slot);
        if (type != null && use.readsContents()) {
          refuse(slot, type, task);
        }
      }
    }
  }

  void freed(Slot<?> slot) {
    held.remove(slot);
    noteWrite(slot, null);
  }

  private void noteWrite(Slot<?> slot, @Nullable TaskNode inPlace) {
    if (!firstChange.containsKey(slot)) {
      firstChange.put(slot, inPlace);
    }
  }

  /** Throws if an object could be changed. All tasks must have been submitted. */
  void check() {
    held.forEach(
        (slot, type) -> {
          TaskNode inNextReplay = firstChange.get(slot);
          if (inNextReplay != null) {
            refuse(slot, type, inNextReplay);
          }
        });
    if (refusal != null) {
      throw refusal;
    }
  }

  private void refuse(Slot<?> slot, Class<?> type, TaskNode task) {
    if (refusal == null) {
      refusal =
          RecordedGraph.cannotRecord(
              "the set of %s to a mutable %s, which %s could change for later replays"
                  .formatted(slot, type.getTypeName(), task),
              "call setFrom with a supplier that makes a new one");
    }
  }
}
