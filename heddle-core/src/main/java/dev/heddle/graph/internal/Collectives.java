package dev.heddle.graph.internal;

import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.OpenTeam;
import dev.heddle.cluster.internal.Round;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import dev.heddle.trace.internal.Names;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A graph's collectives. Each is an ordered task for every {@link Member} of its team, which goes
 * through two votes of the team's {@link Round}:
 *
 * <ol>
 *   <li>It waits for its data, and for this rank's earlier collectives on the team and its device.
 *   <li>It votes that it is ready, holding nothing. Were it to take memory or a device first, it
 *       could keep them from an earlier task that another member still needs.
 *   <li>It reserves and fetches, like any task, and votes again. That vote says no if an input has
 *       failed or anything does not fit, so that all members run or none does.
 * </ol>
 *
 * <p>A member that waits for a vote rests: it is not attached to the graph's {@link Activity}, and
 * the votes on their way are counted like notes. So the graph can be quiet meanwhile, and a stall,
 * a withheld task or a lack of memory on another member is found as it would be otherwise.
 */
public final class Collectives implements Round.Owner {
  /** Tells apart the collectives of teams that no other rank knows. */
  private static final AtomicLong LOCAL_NUMBERS = new AtomicLong();

  private static final int MOST_DESCRIBED = 3;
  private static final Duration MEMORY_TICK = Duration.ofSeconds(1);

  /** This rank's part in one collective. */
  final class Part {
    final Round round;
    private final String title;
    private final List<Member> members;
    private final AtomicInteger present;

    /** Lets the graph's next collective go. */
    private final Version done = new Version(0);

    private Part(Round round, String title, List<Member> members) {
      this.round = round;
      this.title = title;
      this.members = members;
      present = new AtomicInteger(members.size());
    }

    /** Lets a member go. The graph is not quiet again before the next collective has its turn. */
    void leave() {
      if (present.decrementAndGet() == 0) {
        keepBusy(round::ended, (runner, _) -> done.produce(runner, null));
      }
      round.leave();
    }
  }

  private final OpenGraph graph;
  private final AtomicBoolean watching = new AtomicBoolean();
  private volatile @Nullable Future<?> alarm;

  /** The end of the latest collective on each team and device. Belongs to the submitter. */
  private final Map<Object, Version> latest = new HashMap<>();

  /** Oldest first. Guarded by this monitor. */
  private final Map<Round, Part> unfinished = new LinkedHashMap<>();

  Collectives(OpenGraph graph) {
    this.graph = graph;
  }

  /** Returns the collectives of a graph that the caller may submit to. */
  public static Collectives of(Graph graph) {
    OpenGraph open = (OpenGraph) graph;
    open.checkMaySubmit();
    if (open.isRecording()) {
      throw RecordedGraph.cannotRecord("a collective", "run it in a graph, between replays");
    }
    return open.collectives;
  }

  /** Describes every member's task, and then submits them all, or none if one is unfit. */
  public List<Task> submit(
      String name, Team given, BiConsumer<Integer, ? super TaskNode> definition) {
    Objects.requireNonNull(name, "name");
    OpenTeam team = check(given);
    List<Member> members = new ArrayList<>();
    try {
      for (int index = 0; index < team.size(); index++) {
        Member member = new Member(graph.submitter.describe(name, index), team, index);
        members.add(member);
        definition.accept(index, member.task);
        member.checkDescription();
      }
      checkIndependent(members);
    } finally {
      members.forEach(member -> graph.submitter.described(member.task));
    }
    if (!team.localMembers().isEmpty()) {
      boolean exclusive = members.stream().anyMatch(Collectives::takesScarceThings);
      enrol(name, team, team.localMembers().stream().map(members::get).toList(), exclusive);
    }
    try {
      members.forEach(member -> graph.submitter.submit(member.task));
    } catch (RuntimeException | Error refused) {
      // The members before it would wait for good.
      graph.broke(refused);
      throw refused;
    }
    return members.stream().<Task>map(member -> member.task).toList();
  }

  OpenTeam check(Team given) {
    OpenTeam team = (OpenTeam) Objects.requireNonNull(given, "team");
    if (!team.runsOn(graph.engine.pool)) {
      throw new IllegalArgumentException("The graph and " + team + " belong to different runtimes");
    }
    team.checkOpen();
    if (graph.exchange == null && team.localMembers().size() < team.size()) {
      throw new IllegalArgumentException(
          "A local graph cannot use " + team + ", which has members on other ranks");
    }
    return team;
  }

  /** Members run at once, so one cannot come after another. */
  private static void checkIndependent(List<Member> members) {
    Map<Slot<?>, Binding<?>> firstUses = new HashMap<>();
    for (Member member : members) {
      for (Binding<?> use = member.task.bindings; use != null; use = use.nextOfTask) {
        Binding<?> first = use.slot() == null ? null : firstUses.putIfAbsent(use.slot(), use);
        if (first != null && !first.task.equals(use.task) && conflict(first, use)) {
          throw new IllegalArgumentException(
              "%s and %s run at once, so they cannot both use %s while one changes it"
                  .formatted(first.task, use.task, use.slot()));
        }
      }
    }
  }

  private static boolean conflict(Binding<?> one, Binding<?> other) {
    return one.writes()
        || other.writes()
        || (one instanceof Input<?>) != (other instanceof Input<?>);
  }

  /**
   * Returns whether a member holds a lock or much memory between its votes. Two such collectives of
   * different teams could each get theirs on one rank, so they go in program order.
   */
  private static boolean takesScarceThings(Member member) {
    for (Binding<?> use = member.task.bindings; use != null; use = use.nextOfTask) {
      if (use instanceof Commutation.Member<?>) {
        return true;
      }
    }
    return member.task.footprint() > 0;
  }

  private void enrol(String name, OpenTeam team, List<Member> local, boolean exclusive) {
    List<Place> devices = local.stream().map(Member::settle).filter(Objects::nonNull).toList();
    String title = "Collective " + name + " of " + team;
    Round round =
        team.spansRanks()
            ? team.round(
                this, graph.exchange().id, graph.exchange().program.calls(), title, devices)
            : team.round(this, 0, LOCAL_NUMBERS.getAndIncrement(), title, devices);
    Part part = new Part(round, title, local);
    List<Object> resources = new ArrayList<>(devices);
    resources.add(team);
    if (exclusive) {
      resources.add(this);
    }
    List<Version> earlier = new ArrayList<>();
    for (Object resource : resources) {
      earlier.add(Objects.requireNonNullElse(latest.put(resource, part.done), Version.SUCCEEDED));
    }
    local.forEach(member -> member.join(part, earlier));
    synchronized (this) {
      unfinished.put(round, part);
    }
    if (!watching.getAndSet(true)) {
      watchMemory();
    }
    round.ended().whenDone((_, _) -> forget(round));
    if (graph.hasEnded()) {
      abandon();
    }
  }

  /**
   * The submitter may be waiting for a later collective of the team, directly or in another graph,
   * and so never come to give this graph's tasks the memory reserve.
   */
  private void watchMemory() {
    alarm =
        graph.engine.schedule(
            () -> {
              if (!unfinished().isEmpty()
                  && !graph.waits.isWaiting()
                  && !graph.activity.hasRunners()) {
                graph.memoryQueue.useReserveUnasked();
              }
              if (!graph.hasEnded()) {
                watchMemory();
              }
            },
            MEMORY_TICK);
  }

  private synchronized void forget(Round round) {
    unfinished.remove(round);
  }

  private synchronized List<Part> unfinished() {
    return List.copyOf(unfinished.values());
  }

  /**
   * Starts something and counts as running until it ends, and then takes a step.
   *
   * @param step takes its failure, if it has one
   */
  void keepBusy(Supplier<AsyncValue<?>> start, BiConsumer<Runner, @Nullable Throwable> step) {
    memberWakes();
    start
        .get()
        .whenDone(
            (_, failure) -> {
              Runner.react(graph, runner -> step.accept(runner, failure));
              memberRests();
            });
  }

  @Override
  public void memberRests() {
    graph.activity.detach(new Runner(graph, null));
  }

  @Override
  public void memberWakes() {
    graph.activity.attach();
  }

  /** Withdraws the votes and aborts the kernels of a graph that has ended. */
  void abandon() {
    Future<?> pending = alarm;
    if (pending != null) {
      pending.cancel(false);
    }
    unfinished().forEach(part -> part.round.abandon("ended the graph"));
  }

  /** Waits until no member of a graph that has ended rests, since it would wake up again. */
  void awaitAbandoned() {
    for (Part part : unfinished()) {
      var _ = Transit.awaitOutcome(graph, part.round.ended());
    }
  }

  /** Returns the tasks of the members that have their inputs and have not finished. */
  List<TaskNode> readyMembers() {
    return unfinished().stream()
        .flatMap(part -> part.members.stream())
        .filter(member -> member.isReady() && member.task.bindings != null)
        .map(member -> member.task)
        .toList();
  }

  /** Returns a line for each of the oldest collectives that says who is missing. */
  List<String> waits() {
    List<String> lines = new ArrayList<>();
    for (Part part : unfinished()) {
      List<String> waits = new ArrayList<>(part.round.waits());
      part.members.stream()
          .filter(member -> !member.isReady())
          .forEach(member -> waits.add(member.name() + " is not ready"));
      if (!waits.isEmpty() && lines.size() < MOST_DESCRIBED) {
        lines.add(Names.visible(Names.of(part.title + ": " + String.join("; ", waits))));
      }
    }
    return lines;
  }

  /** Returns the same as the end of a message. */
  String describe() {
    List<String> lines = waits();
    return Diagnosis.list(lines, lines.size());
  }
}
