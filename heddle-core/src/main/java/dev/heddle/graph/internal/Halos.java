package dev.heddle.graph.internal;

import dev.heddle.data.internal.Slot;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets a task read a box or some fields of a parcel that it also writes.
 *
 * <p>The body gets a copy of those, so it sees the old values if the copy is made first. The box
 * and its parts therefore move to the front of the task's bindings, where they are linked, supplied
 * and opened before the output. The part that is {@link Input#rewritten} does not count as a
 * reader, since the output would wait for it.
 */
final class Halos {
  private Halos() {}

  /** Arranges the bindings of a task that is about to be submitted, given those of its boxes. */
  static void arrange(TaskNode task, List<Binding<MemorySegment>> boxes) {
    Set<Slot<?>> written = new HashSet<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Output.InOrder<?> output) {
        written.add(output.target);
      }
    }
    Set<Binding<?>> order = new LinkedHashSet<>();
    for (Binding<MemorySegment> box : boxes) {
      List<Input<MemorySegment>> parts =
          box instanceof Temporary.Gather gather
              ? gather.parts
              : List.of((Input<MemorySegment>) box);
      boolean inPlace = false;
      for (Input<MemorySegment> part : parts) {
        part.rewritten = written.contains(part.source);
        inPlace |= part.rewritten;
      }
      if (inPlace) {
        order.addAll(parts);
        order.add(box instanceof Input<MemorySegment> tile ? copyInstead(tile) : box);
      }
    }
    if (!order.isEmpty()) {
      moveToFront(task, order);
    }
  }

  /** Makes a copy stand in for a box that is one whole tile, and was to be read in place. */
  private static Temporary.Gather copyInstead(Input<MemorySegment> tile) {
    Temporary.Gather copy = new Temporary.Gather(tile.task, tile.layout(), List.of(tile));
    tile.opens = false;
    Offload offload = tile.task.offload;
    for (int i = 0; offload != null && i < offload.arguments.length; i++) {
      if (tile.equals(offload.arguments[i])) {
        offload.arguments[i] = copy;
      }
    }
    return copy;
  }

  private static void moveToFront(TaskNode task, Set<Binding<?>> first) {
    List<Binding<?>> all = new ArrayList<>(first);
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (!first.contains(binding)) {
        all.add(binding);
      }
    }
    task.lastBinding = null;
    for (Binding<?> binding : all) {
      binding.nextOfTask = null;
      task.add(binding);
    }
  }

  /** Returns the copy that stands in for a binding which the body has, if one does. */
  @SuppressWarnings("unchecked") // only a segment is ever copied
  static <T> @Nullable Binding<T> copyFor(Binding<T> binding) {
    return binding instanceof Input<T> tile && tile.rewritten ? (Binding<T>) tile.nextOfTask : null;
  }
}
