package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Notice.Room;
import dev.heddle.cluster.internal.Notice.RoundId;
import dev.heddle.cluster.internal.Notice.Vote;
import dev.heddle.copy.internal.ElementType;
import dev.heddle.copy.internal.HeapSegments;
import dev.heddle.device.DeviceException;
import dev.heddle.queue.AsyncValue;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in one collective. Once its {@link #turn} has come, each local member casts the
 * same number of votes, of which the last may be for a {@link Shipment} or a {@link JointLaunch},
 * and then {@linkplain #leave leaves}. Any thread may call the public methods; their values fail
 * with a {@link ClusterException}.
 */
public final class Round {

  /** What a round belongs to, such as a graph. The loop calls it. */
  public interface Owner {
    /** Learns that a member cannot go on until another acts, so that it is not at work. */
    default void memberRests() {}

    /** Learns that a member which rested is at work again. */
    default void memberWakes() {}
  }

  /** What a member does, in the loop, when a vote is over. */
  interface Sequel {
    void follow(@Nullable ClusterException refusal);
  }

  final OpenTeam team;
  final RoundId key;
  final String title;
  private final Teams teams;
  private final Turns.Turn turn;
  private final AtomicInteger present;
  private final AsyncValue<Boolean> ended = AsyncValue.pending();

  /** Who is late, while this rank waits for a verdict. Written by the loop. */
  private volatile @Nullable String missing;

  // Owned by the loop.
  private final List<Vote> votes = new ArrayList<>();
  private final List<Sequel> sequels = new ArrayList<>();
  private final JointLaunch launch;
  private int resting;
  private boolean awaitingVerdict;
  private long votedNanos;
  private long warnAfterNanos;
  private boolean quit;
  private boolean over;
  private @Nullable String abandoned;
  private @Nullable ClusterException failure;
  private Notice.@Nullable Consent consent;

  private final List<Shipment.Part> parts = new ArrayList<>();
  private final AsyncValue<Boolean> shipped = AsyncValue.pending();
  private @Nullable Shipment shipment;
  private final Watch.Dependence dependence;

  Round(OpenTeam team, RoundId key, String title, Turns.Turn turn) {
    this.team = team;
    this.teams = team.teams;
    this.key = key;
    this.title = title;
    this.turn = turn;
    present = new AtomicInteger(team.localMembers().size());
    launch = new JointLaunch(this);
    dependence = new Watch.Dependence(team.roster.ranks);
  }

  /** Returns what ends when the earlier collectives of the team and its devices have. */
  AsyncValue<?> turn() {
    return turn.begun;
  }

  /** Returns what ends when those of them have that belong to another owner, if there are any. */
  public @Nullable AsyncValue<?> othersTurns() {
    return turn.others;
  }

  /** Returns what ends when all members have left, or all that {@link #abandon} leaves is done. */
  public AsyncValue<?> ended() {
    return ended;
  }

  /**
   * Casts a vote that commits the member to nothing.
   *
   * @param objection why it cannot go on, or empty
   */
  public AsyncValue<?> vote(int member, String call, String objection) {
    return vote(member, call, objection, Room.UNLIMITED);
  }

  /** Casts a vote, and returns the least room that any member has. */
  AsyncValue<Integer> vote(int member, String call, String objection, Room room) {
    AsyncValue<Integer> least = AsyncValue.pending();
    Sequel tell =
        refusal -> teams.loop.settle(least, consent == null ? 0 : consent.least(), refusal);
    teams.loop.execute(() -> cast(member, call, objection, room, tell));
    return least;
  }

  /** Votes for a kernel and runs it. The value is its nanoseconds, once its memory is free. */
  public AsyncValue<Long> launch(int member, JointLaunch.Call call) {
    AsyncValue<Long> nanos = AsyncValue.pending();
    teams.loop.execute(
        () -> {
          if (failure == null) {
            launch.join(member, call, nanos);
          } else {
            // The device may already be the next collective's.
            teams.loop.settle(nanos, 0L, failure);
          }
        });
    return nanos;
  }

  /**
   * Votes for a movement of data, and makes it.
   *
   * @param target where the member's result goes, or null if it needs none
   */
  public AsyncValue<?> move(
      int member, Movement movement, MemorySegment source, @Nullable MemorySegment target) {
    Sequel join =
        refusal -> {
          if (refusal != null) {
            endShipment(refusal);
            return;
          }
          parts.add(new Shipment.Part(member, source, target));
          if (parts.size() == team.localMembers().size() && consent != null) {
            parts.sort(Comparator.comparingInt(Shipment.Part::member));
            shipment = team.shipment(movement, parts, consent);
            if (teams.messenger != null) {
              teams.messenger.watch.add(dependence);
            }
          }
        };
    ElementType own = HeapSegments.typeOf(source);
    ElementType array = own.isBytes() && target != null ? HeapSegments.typeOf(target) : own;
    String who = team.roster.nameOf(member);
    var vote = new Vote(member, who, movement.toString(), "", Room.UNLIMITED, array);
    teams.loop.execute(() -> cast(vote, join));
    return shipped;
  }

  /** Says that a local member has nothing more to do. */
  public void leave() {
    if (present.decrementAndGet() == 0) {
      turn.caller = null;
      teams.loop.execute(this::endIfIdle);
    }
  }

  /**
   * Gives up on behalf of all local members. What the team has agreed to is still seen through:
   * data moves, and kernels are aborted.
   *
   * @param reason follows "rank 3" in the other ranks' report
   */
  public void abandon(String reason) {
    turn.caller = null;
    teams.loop.execute(() -> giveUp(reason));
  }

  /** Says whom this rank's members and their kernels are waiting for, as far as it knows. */
  public List<String> waits() {
    String late = missing;
    return late == null ? launch.waits() : List.of("it waits for " + late);
  }

  /** Returns a member's reason for voting no, which is empty if nothing has failed. */
  public static String objectionTo(@Nullable Throwable failure) {
    if (failure == null) {
      return "";
    }
    String message = failure instanceof DeviceException ? failure.getMessage() : null;
    return message == null || message.isEmpty() ? failure.toString() : message;
  }

  // The rest runs in the loop.

  void cast(int member, String call, String objection, Room room, Sequel sequel) {
    String who = team.roster.nameOf(member);
    cast(new Vote(member, who, call, objection, room, ElementType.OPAQUE), sequel);
  }

  private void cast(Vote vote, Sequel sequel) {
    sequels.add(sequel);
    ClusterException obstacle = failure != null ? failure : teams.obstacleTo(key);
    if (obstacle != null) {
      fail(obstacle);
      return;
    }
    teams.enter(this);
    votes.add(vote);
    if (votes.size() == team.localMembers().size()) {
      awaitingVerdict = true;
      missing = "the other members";
      quit = false;
      votedNanos = System.nanoTime();
      warnAfterNanos = teams.limits.watchdog().toNanos();
      teams.send(
          team.roster.leader(),
          new Notice.Ballot(key, title, team.roster.ranks.size(), List.copyOf(votes)));
      votes.clear();
    }
    // A rank's ballot for itself alone is in no ledger, so its last member stays at work.
    if (!awaitingVerdict || team.spansRanks()) {
      resting++;
      turn.owner.memberRests();
    }
  }

  void read(Notice notice, MemorySegment bytes) {
    switch (notice) {
      case Notice.Roll roll -> missing = roll.missing();
      case Notice.Refusal refusal -> fail(new ClusterException(refusal.report()));
      case Notice.Consent given -> {
        consent = given;
        conclude();
        if (abandoned != null) {
          giveUp(abandoned);
        }
      }
      case Notice.Bytes sent -> launch.receive(sent, bytes);
      case Notice.Ended end -> launch.ended(end);
      default -> throw new ClusterException(title + " did not expect " + notice);
    }
  }

  private void conclude() {
    awaitingVerdict = false;
    missing = null;
    for (; resting > 0; resting--) {
      turn.owner.memberWakes();
    }
    List<Sequel> due = List.copyOf(sequels);
    sequels.clear();
    due.forEach(sequel -> sequel.follow(failure));
    endIfIdle();
  }

  private void fail(ClusterException cause) {
    if (failure == null) {
      failure = cause;
    }
    conclude();
  }

  void giveUp(String reason) {
    abandoned = reason;
    launch.abandon(reason);
    if (awaitingVerdict) {
      quit(reason);
    } else {
      fail(new ClusterException("%s has ended: rank %d %s".formatted(title, teams.rank, reason)));
    }
  }

  private void quit(String reason) {
    if (!quit) {
      quit = true;
      teams.send(team.roster.leader(), new Notice.Quit(key, reason));
    }
  }

  /** Ends all that depends on other ranks, which can no longer be reached. */
  void cutOff(ClusterException cause) {
    launch.cutOff(cause);
    endShipment(cause);
    fail(cause);
  }

  /** Moves data or watches the clock, and tells whether anything happened. */
  boolean tend() {
    if (awaitingVerdict) {
      watch(System.nanoTime() - votedNanos);
    }
    Shipment moving = shipment;
    if (moving == null) {
      return false;
    }
    try {
      boolean any = moving.advance();
      if (any) {
        dependence.advanced();
      }
      if (moving.isDone()) {
        endShipment(null);
      }
      return any;
    } catch (RuntimeException | Error e) {
      ClusterException cause = new ClusterException(title + " broke off: " + e, e);
      endShipment(cause);
      if (team.spansRanks()) {
        // The other ranks are inside an operation that cannot be withdrawn.
        teams.fail(cause);
      }
      return true;
    }
  }

  private void watch(long waitedNanos) {
    long timeoutNanos = teams.limits.timeout().toNanos();
    if (key.isDirect() && waitedNanos >= timeoutNanos) {
      quit("waited " + inWords(timeoutNanos) + ", which is its collective-timeout");
    } else if (warnAfterNanos > 0 && waitedNanos >= warnAfterNanos) {
      warnAfterNanos = 2 * waitedNanos;
      String line = "%s has waited %s for %s".formatted(title, inWords(waitedNanos), missing);
      teams.loop.announce(() -> System.getLogger("dev.heddle.cluster").log(Level.WARNING, line));
    }
  }

  private static String inWords(long nanos) {
    long millis = TimeUnit.NANOSECONDS.toMillis(nanos);
    return millis < 10_000 ? millis + " ms" : millis / 1000 + " s";
  }

  private void endShipment(@Nullable ClusterException cause) {
    if (shipment != null && teams.messenger != null) {
      teams.messenger.watch.remove(dependence);
    }
    shipment = null;
    teams.loop.settle(shipped, true, cause);
    endIfIdle();
  }

  void endIfIdle() {
    boolean wanted = present.get() > 0 && abandoned == null;
    if (!over && !wanted && !awaitingVerdict && shipment == null && launch.isEmpty()) {
      over = true;
      teams.exit(this);
      teams.loop.announce(() -> teams.turns.release(turn));
      teams.loop.settle(ended, true, null);
    }
  }
}
