package dev.heddle.cluster.internal;

import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.Notice.RoundId;
import dev.heddle.cluster.internal.Notice.TeamId;
import dev.heddle.cluster.spi.Group;
import dev.heddle.copy.Reduction;
import dev.heddle.copy.internal.ElementType;
import dev.heddle.copy.internal.HeapSegments;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.Pool;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** A team as one rank sees it, and its direct calls. */
public final class OpenTeam implements Team {
  /** Has access to no confined segment. */
  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

  private static final Round.Owner CALLER = new Round.Owner() {};

  final Teams teams;
  final TeamId id;
  final Roster roster;
  private final boolean isWorld;
  private final List<Integer> localMembers;

  // Guarded by this object's lock.
  private long calls;
  private boolean inFlight;
  private boolean closed;

  // Owned by the loop. The group is formed when data first moves.
  private @Nullable Group group;
  private final Shipment.Stage out = new Shipment.Stage();
  private final Shipment.Stage in = new Shipment.Stage();

  OpenTeam(Teams teams, TeamId id, Roster roster, boolean isWorld) {
    this.teams = teams;
    this.id = id;
    this.roster = roster;
    this.isWorld = isWorld;
    localMembers = roster.membersOn(teams.rank);
  }

  @Override
  public List<Place> members() {
    return roster.members;
  }

  @Override
  public List<Integer> localMembers() {
    return localMembers;
  }

  @Override
  public Map<Integer, Team> split(IntUnaryOperator colourOf) {
    checkOpen();
    Map<Integer, List<Place>> places = new TreeMap<>();
    for (int member = 0; member < size(); member++) {
      places
          .computeIfAbsent(colourOf.applyAsInt(member), _ -> new ArrayList<>())
          .add(members().get(member));
    }
    Map<Integer, Team> parts = new TreeMap<>();
    places.forEach((colour, members) -> parts.put(colour, teams.of(members)));
    return Collections.unmodifiableMap(parts);
  }

  @Override
  public AsyncValue<@Nullable Void> barrier() {
    return inPlace(Movement.BARRIER, MemorySegment.NULL);
  }

  @Override
  public AsyncValue<@Nullable Void> broadcast(int root, MemorySegment data) {
    return inPlace(Movement.broadcast(checkMember(root), partOf(data)), data);
  }

  @Override
  public AsyncValue<@Nullable Void> reduce(
      int root, MemorySegment data, ValueLayout type, Reduction operator) {
    HeapSegments.check(data, ElementType.of(type));
    return inPlace(Movement.reduce(checkMember(root), partOf(data), type, operator), data);
  }

  @Override
  public AsyncValue<@Nullable Void> allReduce(
      MemorySegment data, ValueLayout type, Reduction operator) {
    HeapSegments.check(data, ElementType.of(type));
    return inPlace(Movement.allReduce(partOf(data), type, operator), data);
  }

  @Override
  public AsyncValue<@Nullable Void> allGather(MemorySegment own, MemorySegment all) {
    long bytes = partOf(own);
    checkShared(all);
    checkWritable(all);
    HeapSegments.check(all, HeapSegments.typeOf(own));
    checkGathered(bytes, all.byteSize());
    for (int n = 0; n < localMembers.size(); n++) {
      checkPlace(own.asSlice(n * bytes, bytes), localMembers.get(n), all);
    }
    Movement movement = Movement.allGather(bytes);
    return call((round, n) ->
            round.move(
                localMembers.get(n), movement, own.asSlice(n * bytes, bytes), n == 0 ? all : null))
        .<@Nullable Void>map(_ -> null);
  }

  private static void checkPlace(MemorySegment part, int member, MemorySegment all) {
    boolean inPlace = part.address() == all.address() + member * part.byteSize();
    if (!inPlace && part.asOverlappingSlice(all).isPresent()) {
      throw new IllegalArgumentException(
          "The data of member " + member + " overlaps the result, but is not its place there");
    }
  }

  private AsyncValue<@Nullable Void> inPlace(Movement movement, MemorySegment data) {
    if (movement.bytes > 0 && localMembers.stream().anyMatch(movement::writesAt)) {
      checkWritable(data);
    }
    return call((round, n) -> {
          int member = localMembers.get(n);
          MemorySegment part = data.asSlice(n * movement.bytes, movement.bytes);
          return round.move(member, movement, part, movement.writesAt(member) ? part : null);
        })
        .<@Nullable Void>map(_ -> null);
  }

  @Override
  public AsyncValue<Grid> largestGrid(Kernel kernel) {
    Objects.requireNonNull(kernel, "kernel");
    return call((round, n) -> new GridQuery(round, localMembers.get(n), kernel).largest());
  }

  @Override
  public AsyncValue<Grid> largestGrid(Kernel kernel, int threadsPerBlock) {
    Objects.requireNonNull(kernel, "kernel");
    int threads = Grid.of(1, threadsPerBlock).threadsPerBlock();
    return call((round, n) -> new GridQuery(round, localMembers.get(n), kernel).largest(threads));
  }

  /** Makes a direct call, from the part of each local member, by its position among those. */
  private <T> AsyncValue<T> call(BiFunction<Round, Integer, AsyncValue<? extends T>> partOf) {
    Round round = startCall();
    List<AsyncValue<T>> parts = new ArrayList<>();
    for (int n = 0; n < localMembers.size(); n++) {
      int position = n;
      parts.add(round.turn().flatMap(_ -> partOf.apply(round, position)));
    }
    AsyncValue<T> result = AsyncValue.pending();
    AsyncValue<List<T>> all = AsyncValue.allOf(parts);
    all.whenDone(
        (_, failure) -> {
          localMembers.forEach(_ -> round.leave());
          synchronized (this) {
            inFlight = false;
          }
          var _ =
              failure == null ? result.complete(all.resultNow().getFirst()) : result.fail(failure);
        });
    return teams.pollFor(result);
  }

  private synchronized Round startCall() {
    checkOpen();
    checkHasMember();
    if (inFlight) {
      throw new IllegalStateException(
          "Collective %d of %s is still in flight. Wait for it first, or use another team"
              .formatted(calls, this));
    }
    Round round =
        round(
            CALLER, RoundId.DIRECT, calls, "Collective " + (calls + 1) + " of " + this, List.of());
    calls++;
    inFlight = true;
    return round;
  }

  /**
   * Puts this rank's part of a collective in line.
   *
   * @param graph with {@code number}, names the collective on all of the team's ranks
   * @param devices the local devices that it runs kernels on
   */
  public synchronized Round round(
      Round.Owner owner, long graph, long number, String title, List<Place> devices) {
    checkOpen();
    List<Object> resources = new ArrayList<>(devices);
    resources.add(this);
    Turns.Turn turn = teams.turns.take(owner, resources, spansRanks());
    RoundId key =
        new RoundId(id, spansRanks() || graph == RoundId.DIRECT ? graph : RoundId.LOCAL, number);
    return new Round(this, key, title, turn);
  }

  /** Tells whether the members are on more than one rank. */
  public boolean spansRanks() {
    return roster.ranks.size() > 1;
  }

  /** Tells whether the team belongs to the runtime that has this pool. */
  public boolean runsOn(Pool pool) {
    return teams.pool.equals(pool);
  }

  /** Returns the device of a local member, as {@link Teams#deviceIndexOf} finds it. */
  public Place deviceOf(int member) {
    return Place.device(teams.deviceIndexOf(members().get(member)));
  }

  /** Returns a member as reports name it. */
  public String nameOf(int member) {
    return roster.nameOf(member);
  }

  /** Throws unless the team has such a member. */
  public int checkMember(int member) {
    if (member < 0 || member >= size()) {
      throw new IllegalArgumentException(
          "There is no member %d in %s, which has %d".formatted(member, this, size()));
    }
    return member;
  }

  /** Throws unless so much from every member fills the target of an all-gather. */
  public void checkGathered(long bytes, long targetBytes) {
    if (targetBytes != bytes * size()) {
      throw new IllegalArgumentException(
          "Gathering %d bytes from each of %d members takes %d bytes, not %d"
              .formatted(bytes, size(), bytes * size(), targetBytes));
    }
  }

  private void checkHasMember() {
    if (localMembers.isEmpty()) {
      throw new IllegalStateException("Rank " + teams.rank + " has no member in " + this);
    }
  }

  /** Returns the size of one local member's part of a segment. */
  private long partOf(MemorySegment data) {
    checkHasMember();
    checkShared(data);
    if (data.byteSize() % localMembers.size() != 0) {
      throw new IllegalArgumentException(
          "%d bytes do not divide equally among this rank's %d members"
              .formatted(data.byteSize(), localMembers.size()));
    }
    return data.byteSize() / localMembers.size();
  }

  private static void checkShared(MemorySegment data) {
    if (!data.scope().isAlive() || !data.isAccessibleBy(STRANGER)) {
      throw new IllegalArgumentException(
          "A collective's data must not be freed or confined to one thread: " + data);
    }
  }

  private static void checkWritable(MemorySegment data) {
    if (data.isReadOnly()) {
      throw new IllegalArgumentException("A collective cannot write to a read-only segment");
    }
  }

  /** Throws if the team or its runtime is closed. */
  public synchronized void checkOpen() {
    teams.checkOpen();
    if (closed) {
      throw new IllegalStateException("A collective cannot use " + this + ", which is closed");
    }
  }

  @Override
  public synchronized void close() {
    if (closed || isWorld) {
      return;
    }
    closed = true;
    if (!localMembers.isEmpty()) {
      Turns.Turn last = teams.turns.take(CALLER, List.of(this), false);
      teams.loop.after(last.begun, (_, _) -> teams.disband(this));
      teams.turns.release(last);
    }
  }

  /** Starts moving data, in the loop. */
  Shipment shipment(Movement movement, List<Shipment.Part> parts, Notice.Consent consent) {
    if (group == null) {
      group = isWorld ? teams.everyone() : teams.group(roster.ranks, consent.groupKey());
    }
    return new Shipment(roster, group, out, in, consent.stageBytes(), movement, parts);
  }

  /** Frees the group, in the loop. */
  void freeGroup() {
    if (group != null) {
      group.close();
      group = null;
    }
  }

  @Override
  public String toString() {
    return isWorld ? "the world" : "team [" + Roster.list(members()) + "]";
  }
}
