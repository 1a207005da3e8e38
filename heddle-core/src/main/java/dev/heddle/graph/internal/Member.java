package dev.heddle.graph.internal;

import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.JointLaunch;
import dev.heddle.cluster.internal.Movement;
import dev.heddle.cluster.internal.OpenTeam;
import dev.heddle.cluster.internal.Round;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What makes a task one member's part of a collective; see {@link Collectives}. It has the same
 * owner as its task.
 */
final class Member extends Binding<Void> implements Gate {
  /** The data that a member moves in place of running a body. */
  record Cargo(Movement movement, Binding<MemorySegment> source, Binding<MemorySegment> target) {}

  private final OpenTeam team;
  private final int index;

  // The description.
  boolean described;
  @Nullable Cargo cargo;
  private @Nullable List<List<Integer>> blockTeams;
  private Collectives.@Nullable Part part;
  private List<Version> earlier = List.of();

  // The run.
  private volatile boolean ready;
  private String objection = "";
  private @Nullable Failure refusal;
  private boolean votedLast;

  Member(TaskNode task, OpenTeam team, int index) {
    super(task);
    this.team = team;
    this.index = index;
    task.extras().member = this;
  }

  static Member of(TaskNode task) {
    Member member = task.member();
    if (member == null) {
      throw new IllegalStateException(task + " is not part of a collective");
    }
    return member;
  }

  static boolean carriesCargo(TaskNode task) {
    Member member = task.member();
    return member != null && member.cargo != null;
  }

  String name() {
    return team.nameOf(index);
  }

  boolean isReady() {
    return ready;
  }

  void setBlockTeams(List<Team> teams) {
    if (teams.isEmpty() || teams.stream().distinct().count() < teams.size()) {
      throw new IllegalArgumentException(
          "Each block of %s needs a team of its own, since a team has one collective in flight"
              .formatted(task));
    }
    blockTeams = teams.stream().map(this::positionsOf).toList();
  }

  private List<Integer> positionsOf(Team inner) {
    List<Integer> positions = inner.members().stream().map(team.members()::indexOf).toList();
    if (positions.contains(-1) || !positions.contains(index)) {
      throw new IllegalArgumentException(
          "A block of %s cannot use %s: that must be a part of %s which has %s"
              .formatted(task, inner, team, name()));
    }
    return positions;
  }

  /** Refuses, alike on every rank, what a member cannot be, and gives the task its place. */
  void checkDescription() {
    Offload offload = task.offload;
    String problem = null;
    if (!described) {
      problem = "must end with a call of run";
    } else if (task.extras().place != null || task.rank() >= 0) {
      problem = "runs on its member, and cannot be placed";
    } else if (task.lane() == TaskNode.Lane.BLOCKING || (offload != null && offload.resident)) {
      problem = "can be neither blocking nor resident";
    } else if (offload != null && offload.hasHostBody) {
      problem = "runs either on the device or on the host, so it cannot have both forms";
    }
    if (problem != null) {
      throw new IllegalStateException(task + " is part of a collective. It " + problem);
    }
    task.extras().rank = team.members().get(index).rankId().orElseThrow();
  }

  /** Finds the place of a local member, and returns it if it is a device. */
  @Nullable Place settle() {
    if (task.offload == null) {
      Place own = team.members().get(index);
      task.extras().place = own.nodeId().isPresent() ? task.graph.engine.places.within(own) : null;
      return null;
    }
    try {
      task.extras().place = team.deviceOf(index);
    } catch (DeviceException none) {
      // The other ranks cannot know, so they learn it from the vote.
      task.offload = null;
      objection = Round.objectionTo(none);
    }
    return task.extras().place;
  }

  /** Puts the task behind the earlier collectives of this graph, and those of others. */
  void join(Collectives.Part whole, List<Version> before) {
    part = whole;
    earlier = before;
    task.add(this);
    task.extras().addGate(this);
    AsyncValue<?> others = whole.round.othersTurns();
    if (others != null) {
      task.add(new Event.AfterStage(task, others.toCompletionStage()));
    }
  }

  private Round round() {
    return Objects.requireNonNull(part).round;
  }

  @Override
  int link(Runner runner) {
    return earlier.stream().distinct().mapToInt(version -> version.await(task)).sum();
  }

  @Override
  public long order() {
    return Long.MIN_VALUE;
  }

  @Override
  public boolean enter() {
    ready = true;
    task.graph.collectives.keepBusy(
        () -> round().vote(index, task.name, objection),
        (runner, refused) -> {
          refusal = refused == null ? null : task.failure(refused);
          runner.ready(task);
        });
    return false;
  }

  /** The members have voted, and that stands. */
  @Override
  public boolean leave(Runner runner) {
    return false;
  }

  @Override
  @Nullable Failure resolve() {
    return refusal;
  }

  /** Votes for running a body, or moves the cargo. The task has its data on the host. */
  AsyncValue<?> runOnHost() {
    Cargo moved = cargo;
    if (moved == null) {
      return agree("a host body");
    }
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      binding.open();
    }
    Movement movement = moved.movement;
    MemorySegment source = Objects.requireNonNull(moved.source.value);
    if (source.byteSize() != moved.source.layout().byteSize()) {
      throw new IllegalStateException(
          task + " cannot move " + moved.source.slot() + ", which was trimmed");
    }
    votedLast = true;
    // Its bytes are traced as messages.
    task.noteCopy(0);
    task.noteStart(Places.ANY);
    return round()
        .move(index, movement, source, movement.writesAt(index) ? moved.target.value : null);
  }

  AsyncValue<?> agree(String call) {
    votedLast = true;
    return round().vote(index, call, "");
  }

  AsyncValue<Long> launch(DeviceContext device, Kernel kernel, Grid grid, Object[] arguments) {
    List<List<Integer>> teams =
        blockTeams != null ? blockTeams : List.of(IntStream.range(0, team.size()).boxed().toList());
    votedLast = true;
    return round()
        .launch(index, new JointLaunch.Call(device, kernel, grid, List.of(arguments), teams));
  }

  @Override
  @Nullable String lack() {
    return earlier.stream().allMatch(Version::isProduced) ? null : "an earlier collective";
  }

  @Override
  void finish(Runner runner, @Nullable Failure failure) {
    Collectives.Part whole = Objects.requireNonNull(part);
    if (votedLast || refusal != null || failure == null) {
      whole.leave();
      return;
    }
    String reason =
        failure.sequence() == task.sequence
            ? Round.objectionTo(failure.cause())
            : "it depends on task %s, which failed with %s"
                .formatted(failure.taskName(), failure.cause());
    task.graph.collectives.keepBusy(
        () -> whole.round.vote(index, "", reason), (_, _) -> whole.leave());
  }
}
