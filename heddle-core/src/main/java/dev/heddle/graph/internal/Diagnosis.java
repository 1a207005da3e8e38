package dev.heddle.graph.internal;

import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Store;
import dev.heddle.trace.internal.Names;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Explains why a graph in which nothing runs cannot go on. */
final class Diagnosis {
  private static final int MAX_LINES = 12;
  private static final int MAX_LACKS = 4;

  private Diagnosis() {}

  static String stall(OpenGraph graph) {
    return "The graph has stalled: no task can run." + stuckTasks(graph);
  }

  /**
   * Names the stuck tasks and what they lack, those that wait for an unwritten parcel first.
   * Ordered dependencies only point backward, so every stall passes through a once parcel.
   */
  static String stuckTasks(OpenGraph graph) {
    Set<TaskNode> causes = new LinkedHashSet<>();
    Set<TaskNode> others = new LinkedHashSet<>();
    for (OnceCell cell : graph.parcels.liveCells()) {
      TaskNode writer = cell.writer();
      cell.forEachWaiter(writer == null || cell.isProduced() ? causes::add : others::add);
      if (writer != null && !cell.isProduced()) {
        others.add(writer);
      }
    }
    if (graph.exchange != null) {
      graph.exchange.once.forEachWaiter(others::add);
    }
    others.removeAll(causes);
    Comparator<TaskNode> byAge = Comparator.comparingLong(task -> task.sequence);
    List<String> lines =
        Stream.concat(causes.stream().sorted(byAge), others.stream().sorted(byAge))
            .limit(MAX_LINES)
            .map(task -> Names.visible(lacks(task)))
            .toList();
    int stuck = Math.max(graph.activity.unfinishedOfUser(), lines.size());
    return (lines.isEmpty() ? "" : list(lines, stuck)) + graph.collectives.describe();
  }

  private static String lacks(TaskNode task) {
    List<String> lacks = new ArrayList<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      String lack = binding.lack();
      if (lack != null) {
        lacks.add(lack);
      }
    }
    if (lacks.isEmpty()) {
      return task + " waits for earlier tasks that use a parcel which it changes";
    }
    return task + " waits for " + joinLacks(lacks);
  }

  static String joinLacks(List<String> lacks) {
    String more = lacks.size() > MAX_LACKS ? "; and " + (lacks.size() - MAX_LACKS) + " more" : "";
    return lacks.stream().limit(MAX_LACKS).collect(Collectors.joining("; and for ")) + more;
  }

  /** Returns no more than {@code limit} lines, and then one that counts the {@code rest}. */
  static List<String> first(List<String> lines, int limit, String rest) {
    if (lines.size() <= limit) {
      return lines;
    }
    String more = "and " + (lines.size() - limit) + " more" + rest;
    return Stream.concat(lines.stream().limit(limit), Stream.of(more)).toList();
  }

  /** Gives the sizes that don't fit, and who holds the memory. */
  static String memory(OpenGraph graph) {
    List<MemoryQueue.Parked> parked = graph.memoryQueue.parked();
    Map<String, Long> held = new HashMap<>();
    List<Store> scopes = new ArrayList<>(graph.parcels.lenders());
    scopes.add(graph);
    for (Store scope : scopes) {
      scope.forEachSlot(slot -> tally(held, slot));
    }
    long used = graph.engine.usedBytes();
    long elsewhere = used - held.values().stream().mapToLong(Long::longValue).sum();
    if (elsewhere > 0) {
      held.put("(other graphs and scopes, contributions and rounding)", elsewhere);
    }
    List<String> needs =
        parked.stream()
            .map(
                entry ->
                    Names.visible(entry.task().toString()) + " needs " + entry.bytes() + " bytes")
            .toList();
    List<String> holders =
        held.entrySet().stream()
            .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
            .map(entry -> Names.visible(entry.getKey()) + " holds " + entry.getValue() + " bytes")
            .toList();
    long resident = graph.memory().buffers().residentBytes();
    long limit = graph.engine.memoryLimit;
    String scattered =
        parked.stream()
                .anyMatch(
                    entry -> entry.bytes() <= limit - used && entry.bytes() > limit - resident)
            ? " They lie so scattered that %d bytes are resident.".formatted(resident)
            : "";
    return "No task fits in memory: %d bytes are in use, and the memory-limit is %d."
            .formatted(used, limit)
        + scattered
        + list(needs, needs.size())
        + list(holders, holders.size())
        + "\nRaise the limit, free parcels sooner, or lower the window so that fewer tasks run ahead.";
  }

  private static void tally(Map<String, Long> held, Slot<?> slot) {
    if (slot.heldBytes() > 0) {
      held.merge(slot.familyName(), slot.heldBytes(), Long::sum);
    }
  }

  /** Returns the first of {@code total} things, each on a line of its own. */
  static String list(List<String> lines, int total) {
    StringBuilder text = new StringBuilder();
    lines.stream().limit(MAX_LINES).forEach(line -> text.append("\n  ").append(line));
    int more = total - Math.min(lines.size(), MAX_LINES);
    return more > 0 ? text + "\n  and " + more + " more" : text.toString();
  }
}
