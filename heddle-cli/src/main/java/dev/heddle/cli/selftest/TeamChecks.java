package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.cli.selftest.DeviceChecks.ADD;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.DataSpace;
import dev.heddle.device.Grid;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphException;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;

/** The {@code collective.} checks of teams on the host. Every rank checks the answers. */
final class TeamChecks {
  /** So many longs or doubles move in more than one piece. */
  private static final int MANY = 150_001;

  private TeamChecks() {}

  static List<Check> all(RankChecks ranks) {
    return List.of(
        ranks.onHosts("collective.barrier", TeamChecks::barrier),
        ranks.onHosts("collective.broadcast", TeamChecks::broadcast),
        ranks.onHosts("collective.reduce", TeamChecks::reduce),
        ranks.onHosts("collective.gather", TeamChecks::gather),
        ranks.onHosts("collective.mismatch", TeamChecks::mismatch),
        ranks.onHosts("collective.graph", TeamChecks::inGraph),
        ranks.onHosts("collective.skipped", TeamChecks::skipped),
        ranks.onDevices("collective.grid", TeamChecks::grid));
  }

  /** The last rank comes to the world's barrier only after two of another team. */
  private static void barrier(Heddle heddle) throws InterruptedException {
    Team world = heddle.world();
    try (Team twin = heddle.team(world.members())) {
      AsyncValue<?> held = heddle.rank() < heddle.ranks() - 1 ? world.barrier() : null;
      twin.barrier().await();
      boolean early = held != null && held.isDone();
      twin.barrier().await();
      Object _ = Objects.requireNonNullElseGet(held, world::barrier).await();
      require(!early, "the barrier ended before the last rank had called it");
    }
  }

  private static void broadcast(Heddle heddle) throws InterruptedException {
    int root = heddle.ranks() - 1;
    double[] data = fractions(heddle.rank(), MANY);
    heddle.world().broadcast(root, MemorySegment.ofArray(data)).await();
    require(Arrays.equals(data, fractions(root, MANY)), "this rank did not get the root's data");
  }

  private static void reduce(Heddle heddle) throws InterruptedException {
    Team world = heddle.world();
    for (int count : new int[] {3, MANY}) {
      double[] sums = fractions(heddle.rank(), count);
      world.allReduce(MemorySegment.ofArray(sums), JAVA_DOUBLE, Reduction.SUM).await();
      double[] expected = new double[count];
      for (int rank = 0; rank < heddle.ranks(); rank++) {
        double[] part = fractions(rank, count);
        Arrays.setAll(expected, i -> expected[i] + part[i]);
      }
      require(
          Arrays.equals(sums, expected), count + " sums lack the bits of a loop over the ranks");
    }
    long[] most = {(long) heddle.rank() << 40};
    world.reduce(0, MemorySegment.ofArray(most), JAVA_LONG, Reduction.MAX).await();
    long expected = (long) (heddle.rank() == 0 ? heddle.ranks() - 1 : heddle.rank()) << 40;
    require(most[0] == expected, "a maximum left " + most[0] + " here, not " + expected);
  }

  /** Returns numbers whose sum over the ranks depends on the order. */
  private static double[] fractions(int rank, int count) {
    return IntStream.range(0, count).mapToDouble(i -> 1.0 / (3 + i + 7 * rank)).toArray();
  }

  /** The even ranks and the odd ones each gather their numbers. */
  private static void gather(Heddle heddle) throws InterruptedException {
    int colour = heddle.rank() % 2;
    Team team = Objects.requireNonNull(heddle.world().split(member -> member % 2).get(colour));
    int[] all = new int[team.size()];
    team.allGather(MemorySegment.ofArray(new int[] {heddle.rank()}), MemorySegment.ofArray(all))
        .await();
    int[] expected = IntStream.range(0, heddle.ranks()).filter(r -> r % 2 == colour).toArray();
    require(Arrays.equals(all, expected), "the team gathered " + Arrays.toString(all));
  }

  private static void mismatch(Heddle heddle) throws InterruptedException {
    int culprit = heddle.ranks() - 1;
    Team world = heddle.world();
    MemorySegment data = MemorySegment.ofArray(new int[1]);
    try {
      (heddle.rank() == culprit ? world.barrier() : world.broadcast(0, data)).await();
    } catch (CompletionException thrown) {
      requireReport(thrown, "(rank " + culprit + ") called barrier", "called broadcast");
      return;
    }
    throw new AssertionError("different collectives were taken for one");
  }

  private static void inGraph(Heddle heddle) {
    Team world = heddle.world();
    try (Graph graph = heddle.graph()) {
      var x = positions(graph, world);
      graph.allReduce(world, x::at, Reduction.SUM);
      graph.task("negate").run(update(x.at(1)), v -> v.set(JAVA_INT, 0, -v.get(JAVA_INT, 0)));
      graph.broadcast(world, 1, x::at);
      int total = graph.get(x.at(0)).get(JAVA_INT, 0);
      graph.await();
      require(total == -IntStream.range(0, world.size()).sum(), "the graph gave " + total);
    }
  }

  private static void skipped(Heddle heddle) {
    int culprit = heddle.ranks() - 1;
    try (Graph graph = heddle.graph()) {
      var x = positions(graph, heddle.world());
      if (heddle.rank() != culprit) {
        graph.allReduce(heddle.world(), x::at, Reduction.SUM);
      }
      graph.await();
    } catch (GraphException thrown) {
      requireReport(thrown, "rank " + culprit + ": await", "allReduce");
      return;
    }
    throw new AssertionError("the wait did not throw");
  }

  /** The largest grid runs, and one that is too large for a single member runs on none. */
  private static void grid(Heddle heddle) throws InterruptedException, Check.Skipped {
    Team world = heddle.world();
    Grid largest;
    try {
      largest = world.largestGrid(ADD, 1).await();
    } catch (CompletionException thrown) {
      if (String.valueOf(thrown.getMessage()).contains("on the same hardware")) {
        throw new Check.Skipped("the device is too small for ranks that share it; use --ranks");
      }
      throw thrown;
    }
    try (Graph graph = heddle.graph()) {
      var x = positions(graph, world);
      graph.collective(
          "fits", world, (m, task) -> task.kernel(ADD, largest, update(x.at(m)), 1, 1L, 10).run());
      int last = world.size() - 1;
      int sum = graph.get(x.at(last)).get(JAVA_INT, 0);
      require(sum == last + 10, "the largest grid gave " + sum);
      graph.collective(
          "too large",
          world,
          (m, task) ->
              task.kernel(
                      ADD, m == last ? Grid.of(1 << 20, 1) : largest, update(x.at(m)), 1, 1L, 10)
                  .run());
      try {
        var _ = graph.get(x.at(0));
      } catch (GraphException thrown) {
        requireReport(thrown, "member " + last + " (", "is " + largest.blockCount() + " blocks");
        return;
      }
      throw new AssertionError("a grid that is too large was not refused on every member");
    }
  }

  /** Gives each member a parcel that holds its position. */
  private static DataSpace<Integer, MemorySegment> positions(Graph graph, Team team) {
    var x = graph.dataSpace("x", Integer.class, _ -> Layout.ints(1)).owner(team.members()::get);
    for (int member = 0; member < team.size(); member++) {
      graph.set(x.at(member), MemorySegment.ofArray(new int[] {member}));
    }
    return x;
  }

  private static void requireReport(RuntimeException thrown, String... phrases) {
    String report = String.valueOf(thrown.getMessage());
    for (String phrase : phrases) {
      require(report.contains(phrase), "the report lacks \"" + phrase + "\": " + report);
    }
  }
}
