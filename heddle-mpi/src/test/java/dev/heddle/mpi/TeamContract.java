package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Reduction;
import dev.heddle.machine.Place;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** What teams do on any transport and any number of ranks, as one rank sees it. */
final class TeamContract {
  private static final List<ValueLayout> TYPES =
      List.of(JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE);

  /** So many longs are more than one piece. */
  private static final int MANY = 131_075;

  private final Heddle heddle;

  /** Gives the same numbers on every rank. */
  private final SplittableRandom random;

  private TeamContract(Heddle heddle, long seed) {
    this.heddle = heddle;
    this.random = new SplittableRandom(seed);
  }

  static void check(Heddle heddle, long seed) throws InterruptedException {
    TeamContract contract = new TeamContract(heddle, seed);
    assertThat(heddle.world().localMembers()).containsExactly(heddle.rank());
    contract.dataArrives(heddle.world(), MANY);
    try (Team uneven = heddle.team(contract.unevenPlaces())) {
      contract.dataArrives(uneven, MANY / 3);
    }
    contract.splitTeamsWorkSideBySide();
    contract.aBarrierHoldsOnlyItsOwnTeam();
    contract.unfitCallsAreRefusedAndChangeNothing();
  }

  /** Gives ranks one to three devices, which host collectives never open, in a random order. */
  private List<Place> unevenPlaces() {
    List<Place> places = new ArrayList<>();
    for (int rank = 0; rank < heddle.ranks(); rank++) {
      for (int device = rank % 3; device < 3; device++) {
        places.add(Place.device(device).onRank(rank));
      }
    }
    Collections.shuffle(places, new Random(random.nextLong()));
    return places;
  }

  private void dataArrives(Team team, int many) throws InterruptedException {
    for (int count : List.of(0, 7, many)) {
      List<MemorySegment> data = dataOf(team, JAVA_LONG, count);
      int root = random.nextInt(team.size());
      MemorySegment own = localPart(team, data);
      MemorySegment all = Arena.ofAuto().allocate(JAVA_LONG, (long) count * team.size());
      team.allGather(own.asReadOnly(), all).await();
      assertSame(all, join(data), "all-gather of " + count);
      team.broadcast(root, own).await();
      List<MemorySegment> copies = Collections.nCopies(team.size(), data.get(root));
      assertSame(own, localPart(team, copies), "broadcast of " + count);
      hasTheBitsOfALoop(team, JAVA_LONG, Reduction.SUM, count);
      hasTheBitsOfALoop(team, JAVA_DOUBLE, Reduction.SUM, count);
    }
    // Too many to gather whole, and not a whole number of longs.
    hasTheBitsOfALoop(team, JAVA_FLOAT, Reduction.SUM, 9001);
    for (ValueLayout type : TYPES) {
      for (Reduction operator : Reduction.values()) {
        hasTheBitsOfALoop(team, type, operator, 7);
      }
    }
  }

  private void hasTheBitsOfALoop(Team team, ValueLayout type, Reduction operator, int count)
      throws InterruptedException {
    List<MemorySegment> data = dataOf(team, type, count);
    MemorySegment total = inOrder(data, type, operator);
    MemorySegment own = localPart(team, data);
    List<MemorySegment> expected = new ArrayList<>(data);
    if (random.nextBoolean()) {
      team.allReduce(own, type, operator).await();
      Collections.fill(expected, total);
    } else {
      int root = random.nextInt(team.size());
      team.reduce(root, own, type, operator).await();
      expected.set(root, total);
    }
    assertSame(own, localPart(team, expected), operator + " of " + count + " " + type);
  }

  private void splitTeamsWorkSideBySide() throws InterruptedException {
    Map<Integer, Team> rows = heddle.world().split(member -> member / 2);
    Map<Integer, Team> columns = heddle.world().split(member -> member % 2);
    int rank = heddle.rank();
    List<Team> own = List.of(rows.get(rank / 2), columns.get(rank % 2), heddle.world());
    assertThat(own.get(1).members())
        .isEqualTo(
            IntStream.iterate(rank % 2, r -> r < heddle.ranks(), r -> r + 2)
                .mapToObj(Place::rank)
                .toList());
    long[][] masks = {{1L << rank}, {1L << rank}, {1L << rank}};
    List<AsyncValue<?>> sums = new ArrayList<>();
    for (int n = 0; n < own.size(); n++) {
      // Each rank starts them in another order.
      int which = (n + rank) % own.size();
      MemorySegment mask = MemorySegment.ofArray(masks[which]);
      sums.add(own.get(which).allReduce(mask, JAVA_LONG, Reduction.SUM));
    }
    for (int n = 0; n < own.size(); n++) {
      sums.get(n).await();
    }
    for (int n = 0; n < own.size(); n++) {
      List<Place> members = own.get(n).members();
      assertThat(masks[n][0])
          .isEqualTo(members.stream().mapToLong(p -> 1L << p.rankId().orElseThrow()).sum());
    }
    rows.values().forEach(Team::close);
    assertThatIllegalStateException()
        .isThrownBy(own.get(0)::barrier)
        .withMessageContaining("closed");
  }

  private void aBarrierHoldsOnlyItsOwnTeam() throws InterruptedException {
    Team world = heddle.world();
    try (Team twin = heddle.team(world.members())) {
      if (heddle.rank() == heddle.ranks() - 1) {
        twin.barrier().await();
        twin.barrier().await();
        world.barrier().await();
        return;
      }
      AsyncValue<?> held = world.barrier();
      twin.barrier().await();
      assertThat(held.isDone()).isFalse();
      assertThatIllegalStateException()
          .isThrownBy(world::barrier)
          .withMessageContaining("of the world is still in flight");
      twin.barrier().await();
      held.await();
    }
  }

  private void unfitCallsAreRefusedAndChangeNothing() throws InterruptedException {
    Team world = heddle.world();
    MemorySegment data = MemorySegment.ofArray(new byte[12]);
    try (Arena confined = Arena.ofConfined()) {
      Map.<String, Runnable>of(
              "no member " + world.size(),
              () -> world.broadcast(world.size(), data),
              "confined",
              () -> world.broadcast(0, confined.allocate(8)),
              "read-only",
              () -> world.allReduce(data.asReadOnly(), JAVA_INT, Reduction.SUM),
              "no whole number of longs",
              () -> world.allReduce(data, JAVA_LONG, Reduction.SUM),
              "int, long, float or double",
              () -> world.allReduce(data, JAVA_SHORT, Reduction.MAX),
              "bytes, not 4",
              () -> world.allGather(data, data.asSlice(8)),
              "at least one member",
              () -> heddle.team(List.of()),
              "rank(s)",
              () -> heddle.team(List.of(Place.rank(heddle.ranks()))),
              "different devices",
              () -> heddle.team(List.of(Place.host(), Place.device(0))))
          .forEach(
              (message, call) ->
                  assertThatIllegalArgumentException()
                      .isThrownBy(call::run)
                      .withMessageContaining(message));
    }
    world.barrier().await();
  }

  /** Makes each member's values, whose sum depends on the order, with a NaN at one member. */
  private List<MemorySegment> dataOf(Team team, ValueLayout type, int count) {
    List<MemorySegment> data = new ArrayList<>();
    int withNan = random.nextInt(team.size());
    for (int member = 0; member < team.size(); member++) {
      MemorySegment values =
          MemorySegment.ofArray(new long[count]).asSlice(0, count * type.byteSize());
      for (int i = 0; i < count; i++) {
        double real = i == 3 && member == withNan ? Double.NaN : random.nextDouble(-1, 1) / 3;
        switch (type) {
          case ValueLayout.OfInt ints -> values.setAtIndex(ints, i, random.nextInt());
          case ValueLayout.OfLong longs -> values.setAtIndex(longs, i, random.nextLong());
          case ValueLayout.OfFloat floats -> values.setAtIndex(floats, i, (float) real);
          default -> values.setAtIndex(JAVA_DOUBLE, i, real);
        }
      }
      data.add(values);
    }
    return data;
  }

  private static MemorySegment inOrder(List<MemorySegment> data, ValueLayout type, Reduction op) {
    MemorySegment first = data.getFirst();
    MemorySegment total = Arena.ofAuto().allocate(first.byteSize(), Long.BYTES).copyFrom(first);
    for (MemorySegment next : data.subList(1, data.size())) {
      for (long at = 0; at < total.byteSize(); at += type.byteSize()) {
        switch (type) {
          case ValueLayout.OfInt t ->
              total.set(t, at, (int) whole(op, total.get(t, at), next.get(t, at)));
          case ValueLayout.OfLong t ->
              total.set(t, at, whole(op, total.get(t, at), next.get(t, at)));
          // One operation in double, rounded to float, gives what it gives in float.
          case ValueLayout.OfFloat t ->
              total.set(t, at, (float) real(op, total.get(t, at), next.get(t, at)));
          default ->
              total.set(
                  JAVA_DOUBLE, at, real(op, total.get(JAVA_DOUBLE, at), next.get(JAVA_DOUBLE, at)));
        }
      }
    }
    return total;
  }

  private static long whole(Reduction operator, long a, long b) {
    return switch (operator) {
      case SUM -> a + b;
      case PRODUCT -> a * b;
      case MIN -> Math.min(a, b);
      case MAX -> Math.max(a, b);
    };
  }

  private static double real(Reduction operator, double a, double b) {
    return switch (operator) {
      case SUM -> a + b;
      case PRODUCT -> a * b;
      case MIN -> Math.min(a, b);
      case MAX -> Math.max(a, b);
    };
  }

  private static MemorySegment localPart(Team team, List<MemorySegment> data) {
    return join(team.localMembers().stream().map(data::get).toList());
  }

  private static MemorySegment join(List<MemorySegment> parts) {
    long each = parts.getFirst().byteSize();
    long bytes = each * parts.size();
    MemorySegment joined = MemorySegment.ofArray(new byte[(int) bytes]);
    for (int n = 0; n < parts.size(); n++) {
      joined.asSlice(n * each).copyFrom(parts.get(n));
    }
    return joined;
  }

  private static void assertSame(MemorySegment actual, MemorySegment expected, String what) {
    assertThat(actual.mismatch(expected)).as("first wrong byte after " + what).isEqualTo(-1);
  }
}
