package dev.heddle.graph;

import static dev.heddle.graph.CollectiveCase.numbers;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Collective kernels on a team of two, as each rank sees them. The team works afterwards, whatever
 * went wrong.
 */
enum CollectiveKernelCase {
  THE_LARGEST_GRID_RUNS {
    @Override
    void run(Heddle heddle, Team team) throws InterruptedException {
      Grid grid = team.largestGrid(MEET, 2).await();
      heddle.run(graph -> assertMeets(graph, team, grid));
      int widest = team.largestGrid(MEET).await().threadsPerBlock();
      assertThatThrownBy(team.largestGrid(MEET, widest + 1)::await)
          .cause()
          .isInstanceOf(ClusterException.class)
          .hasMessageContaining("at most " + widest + " threads");
    }
  },

  ONE_MEMBER_ASKS_FOR_TOO_LARGE_A_GRID {
    @Override
    void run(Heddle heddle, Team team) throws InterruptedException {
      int fits = team.largestGrid(MEET, 1).await().blockCount();
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, team);
        graph.collective(
            "meet",
            team,
            (m, task) -> meet(task, Grid.of(m == 1 ? 1000 : 1, 1), x.at(m), NOBODY, NOBODY));
        assertFailsEverywhere(
            graph,
            x.at(0),
            x.at(1),
            "too large a grid",
            "member 1 (",
            "every member is " + fits + " blocks");
      }
    }
  },

  SYMMETRIC_BUFFERS_DIFFER {
    @Override
    void run(Heddle heddle, Team team) {
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, team);
        graph.collective(
            "meet",
            team,
            (m, task) ->
                task.kernel(MEET, ONE, update(x.at(m)), Layout.ints(1 + 99 * m), NOBODY, NOBODY)
                    .run());
        assertFailsEverywhere(graph, x.at(0), x.at(1), "differs between the members", "member 1 (");
      }
    }
  },

  A_KERNEL_LEAVES_THE_OTHERS_WAITING {
    @Override
    void run(Heddle heddle, Team team) {
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, team);
        graph.collective("meet", team, (m, task) -> meet(task, ONE, x.at(m), NOBODY, 1));
        assertFailsEverywhere(graph, x.at(0), x.at(1), "failed on member 0", "member 1");
      }
    }
  },

  /** Member 1 needs what a kernel has yet to make on the device of member 0, which is ready. */
  A_READY_MEMBER_KEEPS_NOTHING_FROM_EARLIER_TASKS {
    @Override
    void run(Heddle heddle, Team team) {
      try (Graph graph = heddle.graph()) {
        var x = numbers(graph, team);
        CompletableFuture<Void> submitted = new CompletableFuture<>();
        // Each of the two scratch areas takes most of the device.
        Layout most = Layout.bytes(DEVICE_BYTES * 3 / 4);
        Task earlier = graph.task("double").at(team.members().get(0)).after(submitted);
        earlier.use(Use.scratch(most));
        earlier.kernel(TWICE, ONE, update(x.at(1))).resident().run();
        graph.collective(
            "meet",
            team,
            (m, task) -> {
              task.use(Use.scratch(most));
              meet(task, ONE, x.at(m), NOBODY, NOBODY);
            });
        submitted.complete(null);
        assertThat(graph.get(x.at(0)).get(JAVA_LONG, 8)).isEqualTo(1 + 2 * 2);
        graph.await();
      }
    }
  },

  /** Two teams share the devices, and each member is ready for another of them first. */
  TWO_TEAMS_BECOME_READY_IN_DIFFERENT_ORDERS {
    @Override
    void run(Heddle heddle, Team team) {
      try (Graph graph = heddle.graph();
          Team twin = heddle.team(team.members());
          Team third = heddle.team(team.members())) {
        var x = numbers(graph, team);
        var y = numbers(graph, team);
        CompletableFuture<Void> late = new CompletableFuture<>();
        graph.collective(
            "first",
            team,
            (m, task) -> meet(m == 0 ? task.after(late) : task, ONE, x.at(m), NOBODY, NOBODY));
        graph.collective(
            "second",
            twin,
            (m, task) -> meet(m == 1 ? task.after(late) : task, ONE, y.at(m), NOBODY, NOBODY));
        graph.collective("release", third, (_, task) -> task.run(() -> late.complete(null)));
        assertThat(graph.get(y.at(0)).get(JAVA_LONG, 8)).isEqualTo(3);
        assertThat(graph.get(x.at(1)).get(JAVA_LONG, 8)).isEqualTo(3);
        graph.await();
      }
    }
  },

  A_DEADLINE_ABORTS_KERNELS_THAT_WAIT_FOR_EACH_OTHER {
    @Override
    void run(Heddle heddle, Team team) {
      // So that the kernel is compiled, and running well before the deadline.
      heddle.run(graph -> assertMeets(graph, team, ONE));
      try (Graph graph = heddle.graph(Duration.ofSeconds(2))) {
        var x = numbers(graph, team);
        graph.collective("meet", team, (m, task) -> meet(task, ONE, x.at(m), 1 - m, NOBODY));
        assertThatThrownBy(graph::await)
            .isInstanceOf(GraphTimeoutException.class)
            .hasMessageFindingMatch("the kernel of member . .* waits for member . in WAIT_FOR");
      }
    }
  };

  static final long DEVICE_BYTES = 1 << 20;
  static final int NOBODY = -1;
  static final Grid ONE = Grid.of(1, 1);

  /** Waits for a signal that nobody gives, if told to, and sums the first longs into the second. */
  static final Kernel MEET =
      Kernel.of(
          "meet",
          """
            KERNEL void meet(GLOBAL long* x, SYMMETRIC int* flag, int awaited, int absent) {
              if (MEMBER == absent) return;
              WAIT_FOR(awaited, flag, 1);
              long sum = x[0];
              ALL_REDUCE_LONG(SUM, sum);
              x[1] = sum;
            }
            """);

  static final Kernel TWICE =
      Kernel.of("twice", "KERNEL void twice(GLOBAL long* x) { x[0] *= 2; }");

  abstract void run(Heddle heddle, Team team) throws InterruptedException;

  void check(Heddle heddle, Team team) throws InterruptedException {
    run(heddle, team);
    heddle.run(graph -> assertMeets(graph, team, ONE));
  }

  static void meet(Task task, Grid grid, Parcel<MemorySegment> x, int awaited, int absent) {
    task.kernel(MEET, grid, update(x), Layout.ints(1), awaited, absent).run();
  }

  private static void assertMeets(Graph graph, Team team, Grid grid) {
    var x = numbers(graph, team);
    graph.collective("meet", team, (m, task) -> meet(task, grid, x.at(m), NOBODY, NOBODY));
    for (int member = 0; member < team.size(); member++) {
      assertThat(graph.get(x.at(member)).get(JAVA_LONG, 8))
          .isEqualTo(3L * grid.blockCount() * grid.threadsPerBlock());
    }
  }

  private static void assertFailsEverywhere(
      Graph graph, Parcel<?> one, Parcel<?> other, String... report) {
    assertThatThrownBy(() -> graph.get(one)).hasMessageContainingAll(report);
    assertThatThrownBy(() -> graph.get(other)).hasMessageContainingAll(report);
    assertThatThrownBy(graph::await)
        .isInstanceOf(TaskFailedException.class)
        .hasMessageContainingAll(report);
  }
}
