package dev.heddle.graph.internal;

import dev.heddle.data.internal.Slot;
import dev.heddle.trace.internal.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds what waits for what, under the rules of a {@link Survey}. No list of a graph's tasks
 * exists, so this starts from those that run or are parked, and follows the waiters breadth first.
 */
final class Waiters {
  private static final int MAX_LINES = 10;

  /** How many tasks the search follows. */
  private static final int MAX_FOLLOWED = 1000;

  /** Whether some task is on a device, or in a collective that runs. */
  boolean anyOnDevices;

  /** Whether some task waits for something that neither a task nor a rank is bringing. */
  boolean anyLacks;

  private final OpenGraph graph;
  private final List<String> lines = new ArrayList<>();
  private final Set<TaskNode> seen;

  /** The tasks seen, causes before their victims. */
  private final List<TaskNode> found;

  /** For each waiting task, the tasks that it was found behind. */
  private final Map<TaskNode, Set<TaskNode>> leaders = new HashMap<>();

  Waiters(OpenGraph graph, Collection<TaskNode> running) {
    this.graph = graph;
    this.seen = new HashSet<>(running);
    this.found = byAge(seen);
  }

  /** Returns the lines, with those of root causes first. Call it once. */
  List<String> describe() {
    List<TaskNode> transfers = new ArrayList<>();
    List<TaskNode> onDevices = new ArrayList<>();
    graph.away.forEach(task -> (transferOf(task) == null ? onDevices : transfers).add(task));
    anyOnDevices = add(onDevices, Waiters::describeOnDevice);
    List<OnceCell> cells = graph.parcels.liveCells();
    addLacking(cells);
    lines.addAll(graph.collectives.waits());
    // A member that waits for a vote is not attached.
    anyOnDevices |=
        add(graph.collectives.readyMembers(), Waiters::describeMember)
            && graph.activity.hasRunners();
    var _ = add(transfers, task -> task + " " + transferOf(task));
    Exchange exchange = graph.exchange;
    if (exchange != null) {
      List<TaskNode> receivers = new ArrayList<>();
      exchange.arrivals.forEachWaiter(receivers::add);
      exchange.once.forEachWaiter(receivers::add);
      var _ = add(receivers, this::describeWait);
    }
    int causes = found.size();
    follow(0);
    // These wait, in the end, for tasks that are in a queue.
    int reached = found.size();
    cells.forEach(cell -> cell.forEachWaiter(this::see));
    follow(reached);
    list(found.subList(causes, found.size()), this::describeWait, found.size() >= MAX_FOLLOWED);
    return lines;
  }

  private void addLacking(List<OnceCell> cells) {
    List<TaskNode> orphans = new ArrayList<>();
    cells.stream()
        .filter(cell -> cell.writer() == null)
        .forEach(c -> c.forEachWaiter(orphans::add));
    anyLacks = add(orphans, this::describeWait);
    anyLacks |= add(graph.outside.awaitingStages(), task -> task + " waits for a CompletionStage");
    anyLacks |= add(graph.outside.awaitingThreads(), task -> task + " waits for a thread to block");
    Map<TaskNode, Long> needs = new HashMap<>();
    graph.memoryQueue.parked().forEach(parked -> needs.put(parked.task(), parked.bytes()));
    anyLacks |=
        add(
            needs.keySet(),
            task ->
                "%s waits for %d bytes of memory; %d are in use, and the memory-limit is %d"
                    .formatted(
                        task, needs.get(task), graph.engine.usedBytes(), graph.engine.memoryLimit));
  }

  private static List<TaskNode> byAge(Collection<TaskNode> tasks) {
    List<TaskNode> sorted = new ArrayList<>(tasks);
    sorted.sort(Comparator.comparingLong(task -> task.sequence));
    return sorted;
  }

  /** Lists one kind of cause, and says whether there is any. */
  private boolean add(Collection<TaskNode> tasks, Function<TaskNode, String> wording) {
    int before = found.size();
    byAge(tasks).forEach(this::see);
    list(found.subList(before, found.size()), wording, false);
    return found.size() > before;
  }

  private void see(TaskNode task) {
    if (seen.add(task)) {
      found.add(task);
    }
  }

  private void list(List<TaskNode> tasks, Function<TaskNode, String> wording, boolean cutShort) {
    for (TaskNode task : tasks.subList(0, Math.min(tasks.size(), MAX_LINES))) {
      try {
        lines.add(Names.of(wording.apply(task)));
      } catch (RuntimeException ofSomeKey) {
        lines.add(Names.of(task) + " waits, and describing that threw " + Names.of(ofSomeKey));
      }
    }
    if (tasks.size() > MAX_LINES) {
      lines.add("and " + (cutShort ? "at least " : "") + (tasks.size() - MAX_LINES) + " more");
    }
  }

  private void follow(int from) {
    for (int i = from; i < Math.min(found.size(), MAX_FOLLOWED); i++) {
      TaskNode leader = found.get(i);
      Set<TaskNode> followers = new HashSet<>();
      leader.forEachFollower(followers::add);
      followers.remove(leader);
      for (TaskNode follower : byAge(followers)) {
        see(follower);
        leaders.computeIfAbsent(follower, _ -> new LinkedHashSet<>()).add(leader);
      }
    }
  }

  private static List<Binding<?>> bindingsOf(TaskNode task) {
    List<Binding<?>> all = new ArrayList<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      all.add(binding);
    }
    return all;
  }

  private static String describeOnDevice(TaskNode task) {
    Offload offload = task.offload;
    return offload != null && offload.isOnDevice()
        ? task + " " + offload.describeStep()
        : task + " waits for its data to come from a device";
  }

  private static String describeMember(TaskNode task) {
    Offload offload = task.offload;
    String where = offload != null && offload.isOnDevice() ? ", and " + offload.describeStep() : "";
    return task + " is in its collective" + where;
  }

  private static @Nullable String transferOf(TaskNode task) {
    for (Binding<?> binding : bindingsOf(task)) {
      if (binding instanceof Sending<?> sending) {
        return "waits for rank " + sending.target + " to take it";
      } else if (binding instanceof Receiving<?> receiving) {
        return "is in transit from rank " + receiving.arrival.source;
      }
    }
    return null;
  }

  /** Names the tasks that one waits for, and what else it lacks. */
  private String describeWait(TaskNode task) {
    Set<TaskNode> ahead = leaders.getOrDefault(task, Set.of());
    List<String> named = new ArrayList<>();
    List<String> others = new ArrayList<>();
    for (Binding<?> binding : bindingsOf(task)) {
      int before = named.size();
      for (TaskNode leader : ahead) {
        String tie = tie(binding, leader);
        if (tie != null) {
          named.add(tie);
        }
      }
      // A recorded task's versions are not produced in a replay, so they say nothing.
      boolean known = !(task instanceof RecordedTask) || binding instanceof Receiving<?>;
      String lack = known && named.size() == before ? binding.lack() : null;
      if (lack != null) {
        others.add(lack);
      }
    }
    if (named.isEmpty() && others.isEmpty()) {
      ahead.forEach(leader -> named.add(leader.toString()));
    }
    named.addAll(others);
    return named.isEmpty()
        ? task + " has just become ready"
        : task + " waits for " + Diagnosis.joinLacks(named);
  }

  /** Says how a task holds up a binding, if it does. */
  private static @Nullable String tie(Binding<?> binding, TaskNode leader) {
    Slot<?> parcel = binding.slot();
    for (Binding<?> earlier : bindingsOf(leader)) {
      if (parcel == null || !parcel.equals(earlier.slot())) {
        continue;
      }
      if (earlier instanceof Reduction.Member<?>) {
        return leader + " to contribute to " + parcel;
      } else if (earlier instanceof Commutation.Member<?>) {
        return leader + " to end its turn at " + parcel;
      } else if (earlier.writes()) {
        return leader + " to write " + parcel;
      } else if (binding.writes()) {
        return leader + " to read " + parcel;
      }
    }
    return null;
  }
}
