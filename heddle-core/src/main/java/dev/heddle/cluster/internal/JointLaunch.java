package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Notice.Outcome;
import dev.heddle.cluster.internal.Notice.Room;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.CollectiveLaunch;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.Seat;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * The kernels of one rank's members in a collective launch. Owned by the {@link TeamLoop}.
 *
 * <ol>
 *   <li>A member finds out how many blocks fit, prepares its kernel if they do, and votes.
 *   <li>With the team's consent it starts the kernel, whose bytes for others go by the {@link
 *       Post}.
 *   <li>When the kernel is over, it tells every rank how. That notice follows its last bytes. A
 *       failure aborts the kernels of the rank that hears of it.
 *   <li>A rank that has heard from all members closes its launches. No kernel is left to write to
 *       their memory, and every rank has the same notices, so all succeed or all fail alike.
 * </ol>
 */
public final class JointLaunch {
  /**
   * What one member runs.
   *
   * @param arguments as for {@link DeviceContext#collective}
   * @param blockTeams see {@link Seat#blockTeams}
   */
  public record Call(
      DeviceContext device,
      Kernel kernel,
      Grid grid,
      List<Object> arguments,
      List<List<Integer>> blockTeams) {}

  private final Round round;
  private final Teams teams;
  private final TeamLoop loop;
  private final Roster roster;

  /** The members that have not closed. Other threads read it. */
  private final Map<Integer, Player> players = new ConcurrentSkipListMap<>();

  private final Map<Integer, Notice.Ended> ends = new TreeMap<>();
  private boolean aborted;
  private @Nullable String abandoned;
  private @Nullable ClusterException lost;

  JointLaunch(Round round) {
    this.round = round;
    this.teams = round.team.teams;
    this.loop = teams.loop;
    this.roster = round.team.roster;
  }

  boolean isEmpty() {
    return players.isEmpty();
  }

  void join(int member, Call call, AsyncValue<Long> result) {
    Player player = new Player(member, call, result);
    players.put(member, player);
    Grid grid = call.grid;
    loop.after(
        AsyncValue.of(call.device)
            .flatMap(
                device ->
                    GridQuery.roomFor(
                        device, call.kernel, grid.blockCount(), grid.threadsPerBlock())),
        (room, failure) -> player.prepare(room == null ? Room.UNLIMITED : room, failure));
  }

  void receive(Notice.Bytes notice, MemorySegment bytes) {
    Player player = players.get(notice.to());
    if (player != null && !player.closing && player.launch != null) {
      player.launch.receive(notice.from(), bytes);
    }
  }

  void ended(Notice.Ended end) {
    ends.put(end.member(), end);
    if (end.outcome() == Outcome.SUCCEEDED) {
      launches().forEach(launch -> launch.ended(end.member()));
    } else {
      abort();
    }
    closeIfOver();
  }

  void abandon(String reason) {
    abandoned = reason;
    abort();
  }

  void cutOff(ClusterException cause) {
    lost = cause;
    abort();
    closeIfOver();
  }

  /** Aborts what runs, and what will start. A member that is only prepared votes as it would. */
  private void abort() {
    aborted = true;
    players.values().stream().filter(player -> player.running).forEach(Player::abort);
  }

  private List<CollectiveLaunch> launches() {
    return players.values().stream()
        .filter(player -> !player.closing)
        .map(player -> player.launch)
        .filter(Objects::nonNull)
        .toList();
  }

  private void closeIfOver() {
    boolean running = players.values().stream().anyMatch(player -> player.running);
    if (running || (lost == null && ends.size() < roster.size())) {
      return;
    }
    ClusterException failure = lost != null ? lost : report();
    players.values().stream()
        .filter(player -> player.started)
        .forEach(player -> player.close(failure));
  }

  private @Nullable ClusterException report() {
    Map<String, List<String>> problems = new LinkedHashMap<>();
    ends.values().stream()
        .filter(end -> end.outcome() != Outcome.SUCCEEDED)
        .sorted(Comparator.comparing(Notice.Ended::outcome))
        .forEach(
            end ->
                problems
                    .computeIfAbsent(end.detail(), _ -> new ArrayList<>())
                    .add(roster.nameOf(end.member())));
    return problems.isEmpty()
        ? null
        : new ClusterException(round.title + " failed on " + Roster.byText(problems, ": "));
  }

  /** Says what the kernels here are waiting for. Any thread. */
  List<String> waits() {
    List<String> lines = new ArrayList<>();
    for (Player player : players.values()) {
      CollectiveLaunch launch = player.launch;
      String awaited = launch == null ? "" : launch.waitingFor();
      if (!awaited.isEmpty()) {
        lines.add("the kernel of " + roster.nameOf(player.member) + " waits for " + awaited);
      }
    }
    return lines;
  }

  private final class Player implements Seat {
    final int member;
    final Call call;
    final AsyncValue<Long> result;
    volatile @Nullable CollectiveLaunch launch;
    boolean started;
    boolean running;
    boolean closing;
    long nanos;

    Player(int member, Call call, AsyncValue<Long> result) {
      this.member = member;
      this.call = call;
      this.result = result;
    }

    void prepare(Room room, @Nullable Throwable obstacle) {
      if (obstacle != null || room.asked() > room.limit()) {
        vote(room, obstacle);
        return;
      }
      try {
        CollectiveLaunch made =
            call.device.collective(call.kernel, call.grid, call.arguments.toArray(), this);
        launch = made;
        loop.after(made.prepare(), (_, failure) -> vote(room, failure));
      } catch (RuntimeException refused) {
        vote(room, refused);
      }
    }

    private void vote(Room room, @Nullable Throwable obstacle) {
      CollectiveLaunch prepared = obstacle == null ? launch : null;
      String shape = prepared == null ? "" : prepared.shape();
      String what = "kernel " + call.kernel.name() + (shape.isEmpty() ? "" : " with " + shape);
      round.cast(member, what, Round.objectionTo(obstacle), room, this::start);
    }

    private void start(@Nullable ClusterException refusal) {
      if (refusal != null) {
        close(refusal);
        return;
      }
      started = true;
      running = true;
      if (aborted) {
        abort();
      }
      loop.after(Objects.requireNonNull(launch).start(), this::stopped);
    }

    void abort() {
      Objects.requireNonNull(launch).abort();
    }

    private void stopped(@Nullable Long took, @Nullable Throwable failure) {
      running = false;
      nanos = took == null ? 0 : took;
      Outcome outcome =
          failure == null
              ? Outcome.SUCCEEDED
              : aborted && abandoned == null ? Outcome.ABORTED : Outcome.FAILED;
      String why = abandoned == null ? "" : "its rank " + abandoned + ". ";
      Notice end = new Notice.Ended(round.key, member, outcome, why + Round.objectionTo(failure));
      roster.ranks.forEach(rank -> teams.send(rank, end));
      closeIfOver();
    }

    void close(@Nullable ClusterException failure) {
      if (closing) {
        return;
      }
      closing = true;
      CollectiveLaunch made = launch;
      AsyncValue<?> closed = made == null ? AsyncValue.of(true) : made.close();
      loop.after(
          closed,
          (_, _) -> {
            players.remove(member);
            loop.settle(result, nanos, failure);
            round.endIfIdle();
          });
    }

    @Override
    public int member() {
      return member;
    }

    @Override
    public int size() {
      return roster.size();
    }

    @Override
    public List<List<Integer>> blockTeams() {
      return call.blockTeams;
    }

    @Override
    public Duration patience() {
      return teams.limits.timeout();
    }

    @Override
    public void send(int target, MemorySegment bytes) {
      int rank = roster.rankOf(target);
      loop.execute(() -> teams.send(rank, new Notice.Bytes(round.key, member, target), bytes));
    }

    @Override
    public boolean hasRoom() {
      Messenger messenger = teams.messenger;
      return messenger == null || messenger.backlog() < Messenger.BACKLOG_LIMIT;
    }

    @Override
    public @Nullable CollectiveLaunch neighbour(int other) {
      Player player = players.get(other);
      return player == null ? null : player.launch;
    }
  }
}
