package dev.heddle.graph.internal;

import dev.heddle.data.internal.NativeSlot;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * The wrapped parcels that open graphs have used, in checking mode. It finds two that share a byte
 * while a task writes either. Parcels that are merely alive don't count, since their memory may
 * have been freed and handed out again. Guarded by its monitor.
 */
final class WrappedUses {
  /** The first task of a graph to write a parcel, or else to read it. */
  private record Use(NativeSlot parcel, String task, boolean writes) {
    @Override
    public String toString() {
      MemorySegment memory = parcel.wrappedMemory();
      return "%s %s %s (%d bytes at 0x%x)"
          .formatted(
              task, writes ? "writes" : "reads", parcel, memory.byteSize(), memory.address());
    }
  }

  /** One graph's uses, by address and then by array, since an array's tiles never overlap. */
  private static final class Uses {
    final TreeMap<Long, Map<Object, Map<NativeSlot, Use>>> byAddress = new TreeMap<>();
    long longest;
  }

  private final Map<OpenGraph, Uses> byGraph = new HashMap<>();

  /** Notes what a task that is about to run uses, or throws if that overlaps an earlier use. */
  void add(Checking checking, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding.slot() instanceof NativeSlot parcel && parcel.isWrapped()) {
        add(checking, task, parcel, binding.writes());
      }
    }
  }

  private synchronized void add(
      Checking checking, TaskNode task, NativeSlot parcel, boolean writes) {
    MemorySegment memory = parcel.wrappedMemory();
    Object array = Objects.requireNonNullElse(parcel.space(), parcel);
    Uses own = byGraph.computeIfAbsent(task.graph, _ -> new Uses());
    Map<NativeSlot, Use> siblings =
        own.byAddress
            .computeIfAbsent(memory.address(), _ -> new LinkedHashMap<>())
            .computeIfAbsent(array, _ -> new LinkedHashMap<>());
    Use earlier = siblings.get(parcel);
    if (earlier != null && (earlier.writes || !writes)) {
      return;
    }
    Use use = new Use(parcel, task.toString(), writes);
    for (Uses uses : byGraph.values()) {
      long start = memory.address();
      for (var arrays :
          uses.byAddress.subMap(start - uses.longest, start + memory.byteSize()).values()) {
        arrays.forEach(
            (other, tiles) -> {
              if (!other.equals(array)) {
                tiles.values().forEach(known -> checkApart(checking, use, known));
              }
            });
      }
    }
    siblings.put(parcel, use);
    own.longest = Math.max(own.longest, memory.byteSize());
  }

  private static void checkApart(Checking checking, Use use, Use known) {
    if ((use.writes || known.writes) && use.parcel.sharesMemoryWith(known.parcel)) {
      throw checking.caught("Wrapped memory overlaps: " + use + ", and " + known);
    }
  }

  synchronized void forget(OpenGraph graph) {
    byGraph.remove(graph);
  }
}
