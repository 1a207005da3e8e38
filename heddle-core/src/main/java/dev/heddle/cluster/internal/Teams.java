package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.Notice.RoundId;
import dev.heddle.cluster.internal.Notice.TeamId;
import dev.heddle.cluster.spi.Group;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.device.DeviceException;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.Pool;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The teams of one rank's runtime. Making a team takes no message: ranks that make teams of the
 * same members in the same order give them the same ids. Any thread may call the public methods.
 */
public final class Teams implements AutoCloseable {
  private static final String RUNTIME_CLOSED = "closed its runtime";

  /**
   * How long members wait for each other.
   *
   * @param watchdog before that is logged, or zero for never
   * @param timeout before a direct call or a wait inside a kernel fails
   */
  public record Limits(Duration watchdog, Duration timeout) {}

  /**
   * Counts the ballots and verdicts of a graph's collectives, so that the graph's ranks do not take
   * it for stalled while one is on its way.
   */
  public interface Ledger {
    void sent(long graph);

    /** Follows all that the notice has set off. The graph may not be open on this rank. */
    void handled(long graph);
  }

  final int rank;
  final int ranks;
  final Limits limits;
  final TeamLoop loop;
  final Turns turns = new Turns();
  final @Nullable Messenger messenger;
  private final @Nullable Transport transport;
  final Pool pool;
  private final WorkQueue queue;
  private final @Nullable Ledger ledger;
  private final Supplier<List<DeviceContext>> devices;

  // Guarded by this object's lock. Only teams with a local member are kept.
  private final Map<Long, Integer> madeByDigest = new HashMap<>();
  private final Map<TeamId, OpenTeam> open = new HashMap<>();
  private @Nullable OpenTeam world;

  // Written under this object's lock.
  private volatile boolean leaving;

  // Owned by the loop.
  private final Post post;
  private final BallotBox box = new BallotBox(this);
  private final Map<RoundId, Round> rounds = new LinkedHashMap<>();
  private final Map<TeamId, Summons> summonses = new HashMap<>();
  private final Map<TeamId, String> outOfStep = new HashMap<>();
  private final Map<TeamId, String> untold = new LinkedHashMap<>();
  private Messenger.@Nullable Expectation expectation;
  private @Nullable ClusterException fatal;

  private record Summons(int leader, RoundId key) {}

  /** Takes the messenger, before it starts, and its transport, or neither for a lone runtime. */
  public Teams(
      @Nullable Messenger messenger,
      @Nullable Transport transport,
      WorkQueue queue,
      Supplier<List<DeviceContext>> devices,
      Limits limits,
      @Nullable Ledger ledger) {
    this.ledger = ledger;
    this.messenger = messenger;
    this.transport = transport;
    this.queue = queue;
    this.pool = Pool.of(queue);
    this.devices = devices;
    this.limits = limits;
    rank = messenger == null ? 0 : messenger.rank();
    ranks = messenger == null ? 1 : messenger.size();
    loop = new TeamLoop(pool.progress(), new Duties(), messenger == null || messenger.sharesCpus);
    post = new Post(messenger, loop, this::read);
    if (messenger != null) {
      var _ = messenger.failure().thenAccept(cause -> loop.execute(() -> cutOff(cause)));
    }
  }

  /** Returns the team of all ranks. */
  public synchronized Team world() {
    checkOpen();
    return makeWorld();
  }

  private synchronized OpenTeam makeWorld() {
    if (world == null) {
      Roster roster = new Roster(IntStream.range(0, ranks).mapToObj(Place::rank).toList());
      world = new OpenTeam(this, TeamId.WORLD, roster, true);
      open.put(TeamId.WORLD, world);
    }
    return world;
  }

  /** Makes a team. A place that names no rank is on this one. */
  public synchronized Team of(List<Place> places) {
    checkOpen();
    for (Place place : places) {
      if (place.rankId().orElse(rank) >= ranks) {
        throw new IllegalArgumentException(
            "A team cannot have %s: the runtime has %d rank(s)".formatted(place, ranks));
      }
    }
    Roster roster =
        new Roster(places.stream().map(p -> p.onRank(p.rankId().orElse(rank))).toList());
    if (roster.membersOn(rank).isEmpty()) {
      return new OpenTeam(this, TeamId.FOREIGN, roster, false);
    }
    long digest = roster.digest();
    TeamId id = new TeamId(digest, madeByDigest.merge(digest, 1, Integer::sum));
    OpenTeam team = new OpenTeam(this, id, roster, false);
    open.put(id, team);
    return team;
  }

  void checkOpen() {
    if (leaving) {
      throw new IllegalStateException("The Heddle runtime is closed");
    }
  }

  /**
   * Returns the index of a local member's device. The ranks of a host take its devices in turn.
   *
   * @throws DeviceException if the runtime has no such device
   */
  int deviceIndexOf(Place member) {
    int count = devices.get().size();
    int turn = transport == null ? 0 : transport.hostRanks().indexOf(rank);
    int index = member.deviceIndex().orElse(turn % Math.max(1, count));
    if (index >= count) {
      throw new DeviceException(
          "rank %d has %d device(s). heddle doctor says what was found".formatted(rank, count));
    }
    return index;
  }

  /** Finds a local member's device on a thread that may wait, since that may open the devices. */
  AsyncValue<DeviceContext> deviceOf(Place member) {
    AsyncValue<Place> asked = AsyncValue.pending();
    AsyncValue<DeviceContext> found = asked.map(place -> devices.get().get(deviceIndexOf(place)));
    try {
      pool.blocking().execute(() -> asked.complete(member));
    } catch (RuntimeException refused) {
      asked.fail(refused);
    }
    return found;
  }

  /**
   * Returns a value that ends as a direct call's does, and has workers poll for it meanwhile. One
   * is woken now, and the donating thread is another while it waits, since the value is its
   * queue's. The pool's fallback thread alone would nap between the steps.
   */
  <T> AsyncValue<T> pollFor(AsyncValue<T> call) {
    AsyncValue<Boolean> summons = queue.submit(() -> true);
    summons.complete(true);
    return summons.flatMap(_ -> call);
  }

  /** Refuses new calls, gives up the unfinished ones, and waits until they have ended. */
  public void leave() {
    synchronized (this) {
      if (leaving) {
        return;
      }
      leaving = true;
    }
    loop.drain(
        () -> {
          List.copyOf(rounds.values()).forEach(round -> round.giveUp(RUNTIME_CLOSED));
          List.copyOf(summonses.keySet()).forEach(this::answerSummons);
        });
  }

  /**
   * Frees the teams, after {@link #leave} and the messenger's close.
   *
   * @throws ClusterException if this rank missed a collective, and no call has said so
   */
  @Override
  public void close() {
    AsyncValue<List<String>> missed = AsyncValue.pending();
    loop.drain(
        () -> {
          cutOff(new ClusterException("The Heddle runtime is closed"));
          missed.complete(List.copyOf(untold.values()));
          untold.clear();
          openTeams().forEach(OpenTeam::freeGroup);
        });
    loop.stop();
    if (!missed.resultNow().isEmpty()) {
      throw new ClusterException(missed.resultNow().getFirst());
    }
  }

  private synchronized List<OpenTeam> openTeams() {
    return List.copyOf(open.values());
  }

  synchronized @Nullable OpenTeam find(TeamId id) {
    return id.equals(TeamId.WORLD) ? makeWorld() : open.get(id);
  }

  private synchronized boolean wasClosed(TeamId id) {
    return !id.equals(TeamId.WORLD)
        && id.ordinal() <= madeByDigest.getOrDefault(id.digest(), 0)
        && !open.containsKey(id);
  }

  // The rest runs in the loop.

  void disband(OpenTeam team) {
    synchronized (this) {
      open.remove(team.id);
    }
    team.freeGroup();
    answerSummons(team.id);
  }

  Group everyone() {
    return transport == null ? InProcessGroup.alone() : transport.everyone();
  }

  Group group(List<Integer> members, int key) {
    return transport == null || members.size() == 1
        ? InProcessGroup.alone()
        : transport.group(members, key);
  }

  void enter(Round round) {
    rounds.put(round.key, round);
  }

  void exit(Round round) {
    rounds.remove(round.key);
  }

  void send(int target, Notice notice) {
    send(target, notice, MemorySegment.NULL);
  }

  void send(int target, Notice notice, MemorySegment bytes) {
    if (fatal == null) {
      if (ledger != null && isCounted(notice)) {
        ledger.sent(notice.key().graph());
      }
      post.send(target, notice, bytes);
    }
  }

  private void read(int source, Notice notice, MemorySegment bytes) {
    if (fatal != null) {
      return;
    }
    RoundId key = notice.key();
    switch (notice) {
      case Notice.Ballot ballot -> box.accept(source, ballot);
      case Notice.Quit quit -> box.accept(source, quit);
      case Notice.Summons _ -> {
        summonses.put(key.team(), new Summons(source, key));
        answerSummons(key.team());
      }
      default -> {
        if (notice instanceof Notice.Refusal refusal) {
          remember(refusal);
        }
        Round round = rounds.get(key);
        if (round != null) {
          round.read(notice, bytes);
        }
      }
    }
    if (ledger != null && isCounted(notice)) {
      ledger.handled(key.graph());
    }
  }

  private static boolean isCounted(Notice notice) {
    return notice.key().graph() >= 0
        && (notice instanceof Notice.Ballot
            || notice instanceof Notice.Consent
            || notice instanceof Notice.Refusal);
  }

  /** Answers once this rank has closed. An answer for a vote that is over does no harm. */
  private void answerSummons(TeamId team) {
    Summons summons = summonses.get(team);
    if (summons != null && (leaving || wasClosed(team))) {
      summonses.remove(team);
      String reason = leaving ? RUNTIME_CLOSED : "closed the team";
      send(summons.leader, new Notice.Quit(summons.key, reason));
    }
  }

  /** Keeps a report that ends a team's direct calls. */
  void remember(Notice.Refusal refusal) {
    RoundId key = refusal.key();
    if (key.isDirect()
        && refusal.outOfStep()
        && outOfStep.putIfAbsent(key.team(), refusal.report()) == null
        && !rounds.containsKey(key)) {
      untold.put(key.team(), refusal.report());
    }
  }

  /** Returns the report that keeps a collective from being voted on, if there is one. */
  @Nullable String reportOf(RoundId key) {
    return key.isDirect() ? outOfStep.get(key.team()) : null;
  }

  /** Returns what a local member gets in place of a vote, if anything. */
  @Nullable ClusterException obstacleTo(RoundId key) {
    String report = reportOf(key);
    if (report != null) {
      untold.remove(key.team());
      return new ClusterException(report);
    }
    return fatal == null && leaving ? new ClusterException("The Heddle runtime is closed") : fatal;
  }

  /** Ends all teams on all ranks. */
  void fail(Throwable cause) {
    if (messenger != null) {
      messenger.fail(cause);
    }
    cutOff(new ClusterException("The teams of rank " + rank + " have failed: " + cause, cause));
  }

  private void cutOff(ClusterException cause) {
    if (fatal == null) {
      fatal = cause;
      box.clear();
      List.copyOf(rounds.values()).forEach(round -> round.cutOff(cause));
    }
  }

  private final class Duties implements TeamLoop.Duties {
    @Override
    public boolean tend() {
      box.callRolls();
      boolean any = false;
      for (Round round : List.copyOf(rounds.values())) {
        any |= round.tend();
      }
      if (isPending() && expectation == null && messenger != null) {
        expectation = messenger.expect();
      } else if (!isPending() && expectation != null) {
        expectation.close();
        expectation = null;
      }
      return any;
    }

    @Override
    public boolean isPending() {
      return !rounds.isEmpty() || !box.isEmpty();
    }

    @Override
    public void fail(Throwable cause) {
      Teams.this.fail(cause);
    }
  }
}
