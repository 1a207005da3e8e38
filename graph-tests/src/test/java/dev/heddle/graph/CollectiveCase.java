package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;

/**
 * Collectives in graphs without devices, as each of three or more ranks sees them. The world works
 * afterwards, whatever went wrong.
 */
enum CollectiveCase {
  /** Teams overlap, one has several members on a rank, and the parcels start anywhere. */
  RANDOM_COLLECTIVES_GIVE_WHAT_A_LOOP_GIVES {
    @Override
    void run(Heddle heddle, long seed) {
      SplittableRandom random = new SplittableRandom(seed);
      List<Team> teams = new ArrayList<>(heddle.world().split(member -> member % 2).values());
      teams.add(heddle.world());
      teams.add(
          heddle.team(
              List.of(Place.device(1).onRank(2), Place.rank(1), Place.device(0).onRank(2))));
      double[] model = random.doubles(heddle.ranks() + 2, -1, 1).toArray();
      try (Graph graph = heddle.graph()) {
        var x = graph.dataSpace("x", Integer.class, _ -> Layout.doubles(1));
        for (int i = 0; i < model.length; i++) {
          graph.set(x.at(i), MemorySegment.ofArray(new double[] {model[i]}));
        }
        for (int step = 0; step < 40; step++) {
          int changed = random.nextInt(model.length);
          model[changed] = model[changed] / 7 + 0.1;
          graph
              .task("change", step)
              .at(Place.rank(random.nextInt(heddle.ranks())))
              .run(
                  update(x.at(changed)),
                  v -> v.set(JAVA_DOUBLE, 0, v.get(JAVA_DOUBLE, 0) / 7 + 0.1));
          randomCollective(graph, teams.get(random.nextInt(teams.size())), x, model, random);
        }
        for (int i = 0; i < model.length; i++) {
          assertThat(graph.get(x.at(i)).toArray(JAVA_DOUBLE)).containsExactly(model[i]);
        }
        graph.await();
      }
      teams.forEach(Team::close);
    }
  },

  /** Rank 0 is ready for the second collective first, and the others for the first. */
  RANKS_BECOME_READY_IN_DIFFERENT_ORDERS {
    @Override
    void run(Heddle heddle, long seed) throws InterruptedException {
      Team world = heddle.world();
      List<String> order = new ArrayList<>();
      CompletableFuture<Void> late = new CompletableFuture<>();
      try (Graph graph = heddle.graph();
          Team twin = heddle.team(world.members())) {
        for (String name : List.of("first", "second")) {
          graph.collective(
              name,
              world,
              (member, task) -> {
                boolean held = (member == 0) == name.equals("first");
                (held ? task.after(late) : task).run(() -> order.add(name));
              });
        }
        // Another team does not wait for them, and a direct call does.
        graph.collective("release", twin, (_, task) -> task.run(() -> late.complete(null)));
        var direct = world.barrier().map(_ -> order.add("direct"));
        graph.await();
        direct.await();
      }
      assertThat(order).containsExactly("first", "second", "direct");
    }
  },

  A_BARRIER_HOLDS_LATER_TASKS_BACK {
    @Override
    void run(Heddle heddle, long seed) {
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, heddle.world());
        var never = graph.dataSpace("never", Integer.class, _ -> Layout.longs(1)).once();
        AtomicInteger ran = new AtomicInteger();
        graph.task("starved").run(read(never.at(0)), update(x.at(2)), (_, _) -> {});
        graph.barrier(heddle.world(), x::at);
        graph.task("later").run(update(x.at(0)), _ -> ran.incrementAndGet());
        assertThatThrownBy(graph::await)
            .isInstanceOf(GraphStalledException.class)
            .hasMessageContainingAll(
                "starved waits for never[0]", "member 2 (rank 2) is not ready");
        assertThat(ran).hasValue(0);
      }
    }
  },

  ONE_RANK_SKIPS_A_COLLECTIVE {
    @Override
    void run(Heddle heddle, long seed) {
      for (int culprit : List.of(0, 1)) {
        assertThatThrownBy(
                () ->
                    heddle.run(
                        graph -> {
                          var x = numbers(graph, heddle.world());
                          if (heddle.rank() != culprit) {
                            graph.allReduce(heddle.world(), x::at, Reduction.SUM);
                          }
                        }))
            .isInstanceOf(GraphMismatchException.class)
            .hasMessageContainingAll("rank " + culprit + ": await", "allReduce[0]");
      }
    }
  },

  ONE_RANK_WITHHOLDS_A_TASK {
    @Override
    void run(Heddle heddle, long seed) {
      assertThatThrownBy(
              () ->
                  heddle.run(
                      graph -> {
                        var x = numbers(graph, heddle.world());
                        if (heddle.rank() != 1) {
                          graph.task("prepare").run(update(x.at(1)), _ -> {});
                        }
                        graph.allReduce(heddle.world(), x::at, Reduction.SUM);
                      }))
          .isInstanceOf(GraphMismatchException.class)
          .hasMessageContainingAll("rank 1: allReduce[0]", "prepare");
    }
  },

  A_FAILED_INPUT_FAILS_EVERY_MEMBER {
    @Override
    void run(Heddle heddle, long seed) {
      AtomicInteger ran = new AtomicInteger();
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, heddle.world());
        graph.task("load").run(write(x.at(1)), _ -> Integer.parseInt("one"));
        graph.collective(
            "use",
            heddle.world(),
            (m, task) -> task.run(update(x.at(m)), _ -> ran.incrementAndGet()));
        assertThatThrownBy(() -> graph.get(x.at(2)))
            .isInstanceOf(TaskFailedException.class)
            .hasMessageContainingAll("member 1 (rank 1)", "task load", "NumberFormatException");
        assertThatThrownBy(graph::await)
            .isInstanceOfSatisfying(
                TaskFailedException.class, e -> assertThat(e.taskName()).isEqualTo("load"));
        assertSums(graph, heddle.world());
        graph.await();
      }
      assertThat(ran).hasValue(0);
    }
  },

  A_DEADLINE_NAMES_WHO_WAS_MISSING {
    @Override
    void run(Heddle heddle, long seed) {
      CompletableFuture<Void> never = new CompletableFuture<>();
      // Only the late rank has a deadline, so that its report is the one that all get.
      try (Graph graph =
          heddle.rank() == 1 ? heddle.graph(Duration.ofSeconds(1)) : heddle.graph()) {
        graph.collective(
            "meet", heddle.world(), (m, task) -> (m == 1 ? task.after(never) : task).run(() -> {}));
        assertThatThrownBy(graph::await)
            .isInstanceOf(GraphTimeoutException.class)
            .hasMessageContaining("Collective meet of the world: member 1 (rank 1) is not ready");
      }
    }
  },

  CANCELLING_AT_ANY_MOMENT_LEAVES_THE_TEAM_IN_STEP {
    @Override
    void run(Heddle heddle, long seed) {
      SplittableRandom random = new SplittableRandom(seed);
      for (int round = 0; round < 8; round++) {
        int canceller = random.nextInt(heddle.ranks());
        int moment = random.nextInt(4);
        assertThatThrownBy(
                () ->
                    heddle.run(
                        graph -> {
                          var x = numbers(graph, heddle.world());
                          for (int step = 0; step < 6; step++) {
                            Task part =
                                graph
                                    .allReduce(heddle.world(), x::at, Reduction.MAX)
                                    .get(canceller);
                            if (step == moment) {
                              graph
                                  .task("cancel")
                                  .at(Place.rank(canceller))
                                  .after(part)
                                  .run(graph::cancel);
                            }
                          }
                        }))
            .isInstanceOf(GraphCancelledException.class);
      }
    }
  },

  A_MEMBER_GETS_THE_RESERVE_WHILE_A_LATER_DIRECT_CALL_IS_AWAITED {
    @Override
    void run(Heddle heddle, long seed) throws InterruptedException {
      AtomicInteger ran = new AtomicInteger();
      long limit = heddle.memoryLimitBytes();
      try (Graph graph = heddle.graph()) {
        var ballast = graph.parcel("ballast", Layout.bytes(limit / 2));
        Task fill = graph.task("fill").at(Place.rank(1)).run(write(ballast), _ -> {});
        graph.collective(
            "hungry",
            heddle.world(),
            (m, task) ->
                task.after(fill)
                    .run(
                        Use.scratch(Layout.bytes(m == 1 ? limit * 3 / 8 : 8)),
                        _ -> ran.incrementAndGet()));
        heddle.world().barrier().await();
        assertThat(ran).hasValue(1);
        graph.await();
      }
    }
  },

  /** The member on rank 1 fits only in the reserve, which is given out when all ranks are still. */
  A_MEMBER_THAT_WAITS_FOR_MEMORY_GETS_IT {
    @Override
    void run(Heddle heddle, long seed) {
      AtomicInteger ran = new AtomicInteger();
      long limit = heddle.memoryLimitBytes();
      try (Graph graph = heddle.graph()) {
        var ballast = graph.parcel("ballast", Layout.bytes(limit / 2));
        Task fill = graph.task("fill").at(Place.rank(1)).run(write(ballast), _ -> {});
        for (long bytes : List.of(limit * 3 / 8, limit)) {
          graph.collective(
              "hungry",
              heddle.world(),
              (m, task) ->
                  task.after(fill)
                      .run(
                          Use.scratch(Layout.bytes(m == 1 ? bytes : 8)),
                          _ -> ran.incrementAndGet()));
        }
        assertThatThrownBy(graph::await)
            .isInstanceOf(MemoryLimitException.class)
            .hasMessageContaining("hungry[1] needs");
      }
      assertThat(ran).hasValue(1);
    }
  };

  static final long MEMORY_BYTES = 16 << 20;

  abstract void run(Heddle heddle, long seed) throws InterruptedException;

  void check(Heddle heddle, long seed) throws InterruptedException {
    run(heddle, seed);
    heddle.run(graph -> assertSums(graph, heddle.world()));
    heddle.world().barrier().await();
    assertThat(heddle.statistics().usedBytes()).as("bytes left in use").isZero();
  }

  /** Gives each member a parcel of two longs, the first of which is its position plus one. */
  static DataSpace<Integer, MemorySegment> numbers(Graph graph, Team team) {
    var x = graph.dataSpace("x", Integer.class, _ -> Layout.longs(2)).owner(team.members()::get);
    for (int member = 0; member < team.size(); member++) {
      graph.set(x.at(member), MemorySegment.ofArray(new long[] {member + 1, 0}));
    }
    return x;
  }

  private static void assertSums(Graph graph, Team team) {
    var x = numbers(graph, team);
    graph.allReduce(team, x::at, Reduction.SUM);
    assertThat(graph.get(x.at(1)).get(JAVA_LONG, 0)).isEqualTo(team.size() * (team.size() + 1) / 2);
  }

  private static void randomCollective(
      Graph graph,
      Team team,
      DataSpace<Integer, MemorySegment> x,
      double[] model,
      SplittableRandom random) {
    int first = random.nextInt(model.length - team.size() + 1);
    int end = first + team.size();
    int root = random.nextInt(team.size());
    IntFunction<Parcel<MemorySegment>> parcelOf = member -> x.at(first + member);
    double sum = Arrays.stream(model, first, end).reduce(Double::sum).orElseThrow();
    switch (random.nextInt(5)) {
      case 0 -> graph.barrier(team, parcelOf);
      case 1 -> {
        graph.broadcast(team, root, parcelOf);
        Arrays.fill(model, first, end, model[first + root]);
      }
      case 2 -> {
        graph.reduce(team, root, parcelOf, Reduction.SUM);
        model[first + root] = sum;
      }
      case 3 -> {
        graph.allReduce(team, parcelOf, Reduction.SUM);
        Arrays.fill(model, first, end, sum);
      }
      default -> {
        var all = graph.dataSpace("all", Integer.class, _ -> Layout.doubles(team.size()));
        graph.allGather(team, parcelOf, all::at);
        assertThat(graph.get(all.at(root)).toArray(JAVA_DOUBLE))
            .containsExactly(Arrays.copyOfRange(model, first, end));
      }
    }
  }
}
