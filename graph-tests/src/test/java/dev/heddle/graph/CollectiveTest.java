package dev.heddle.graph;

import static dev.heddle.graph.CollectiveCase.numbers;
import static dev.heddle.graph.CollectiveKernelCase.NOBODY;
import static dev.heddle.graph.CollectiveKernelCase.ONE;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.testkit.device.Pocl.devices;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Collectives as tasks of graphs. */
class CollectiveTest {
  private static final List<Place> TWO_DEVICES = List.of(Place.device(0), Place.device(1));

  private static Heddle.Builder varied(Settings base, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    return Heddle.builder()
        .settings(
            base.with("message-seed", String.valueOf(random.nextInt(1 << 30)))
                .with("message-delay", "300us"))
        .threads(random.nextInt(1, 3))
        .donate(random.nextBoolean())
        .memoryLimit(CollectiveCase.MEMORY_BYTES)
        .deviceMemory(CollectiveKernelCase.DEVICE_BYTES);
  }

  @ParameterizedTest
  @EnumSource
  void onRanksOfOneProcess(CollectiveCase test) {
    long seed = Seeds.seed(test.name());
    varied(Settings.empty(), seed)
        .device("none")
        .runOnRanks(
            3 + Math.floorMod(seed, 2),
            heddle -> {
              test.check(heddle, seed);
              return true;
            });
  }

  @ParameterizedTest
  @EnumSource
  void onDevicesOfOneRuntime(CollectiveKernelCase test) throws InterruptedException {
    try (Heddle heddle = varied(devices(2), Seeds.seed(test.name())).start()) {
      test.check(heddle, heddle.team(TWO_DEVICES));
    }
  }

  @ParameterizedTest
  @EnumSource
  void onRanksThatShareADevice(CollectiveKernelCase test) {
    varied(devices(1), Seeds.seed(test.name()))
        .runOnRanks(
            2,
            heddle -> {
              test.check(heddle, heddle.world());
              return true;
            });
  }

  @ParameterizedTest
  @EnumSource
  void onMpi(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    var _ = devices(1);
    String seed = String.valueOf(Seeds.seed("collectives on " + mpi));
    for (int ranks : List.of(3, 2)) {
      ChildJvm job = mpi.run(ranks, CollectiveTest.class, seed, String.valueOf(ranks));
      assertThat(job.status()).as("%s", job).isZero();
      assertThat(job.output().split("This rank passed", -1)).hasSize(ranks + 1);
    }
  }

  /** Runs one rank of an MPI job: the kernels if it has two ranks, and otherwise the rest. */
  public static void main(String[] arguments) throws InterruptedException {
    long seed = Long.parseLong(arguments[0]);
    boolean kernels = arguments[1].equals("2");
    // Rank 1 has half of the device that rank 0 has.
    int parts = 1 + Launch.current().rank();
    try (Heddle heddle = varied(kernels ? devices(parts) : Settings.empty(), seed).start()) {
      if (kernels) {
        assertTheSmallerDeviceDecides(heddle.world());
        for (CollectiveKernelCase test : CollectiveKernelCase.values()) {
          test.check(heddle, heddle.world());
        }
      } else {
        for (CollectiveCase test : CollectiveCase.values()) {
          test.check(heddle, seed);
        }
      }
    }
    System.out.println("This rank passed");
  }

  private static void assertTheSmallerDeviceDecides(Team world) throws InterruptedException {
    Team alone = world.split(member -> member).get(world.localMembers().getFirst());
    int[] own = {alone.largestGrid(CollectiveKernelCase.MEET, 1).await().blockCount()};
    int[] each = new int[2];
    world.allGather(MemorySegment.ofArray(own), MemorySegment.ofArray(each)).await();
    assertThat(each[1]).isLessThan(each[0]);
    assertThat(world.largestGrid(CollectiveKernelCase.MEET, 1).await())
        .isEqualTo(Grid.of(each[1], 1));
  }

  @Test
  void eachBlockThatCallsCollectivesNeedsATeamOfItsOwn() {
    Kernel byBlock =
        Kernel.of(
            "byBlock",
            """
            KERNEL void byBlock(GLOBAL long* x) {
              long sum = MEMBER + 1;
              BLOCK_ALL_REDUCE_LONG(SUM, sum);
              x[BLOCK_X] = sum;
            }
            """);
    try (Heddle heddle = Pocl.twoDevices().start();
        Graph graph = heddle.graph()) {
      Team team = heddle.team(TWO_DEVICES);
      Map<Integer, Team> alone = team.split(member -> member);
      var x = numbers(graph, team);
      graph.collective(
          "two teams",
          team,
          (m, task) ->
              task.blockTeams(List.of(team, alone.get(m)))
                  .kernel(byBlock, Grid.of(2, 1), update(x.at(m)))
                  .run());
      assertThat(graph.get(x.at(1)).toArray(JAVA_LONG)).containsExactly(3, 2);
      assertThatThrownBy(
              () ->
                  graph.collective(
                      "twice", team, (_, task) -> task.blockTeams(List.of(team, team))))
          .hasMessageContaining("a team of its own");
      assertThatThrownBy(
              () ->
                  graph.collective(
                      "foreign", team, (_, task) -> task.blockTeams(List.of(alone.get(1)))))
          .hasMessageContaining("which has member 0");
      graph.collective(
          "one team",
          team,
          (m, task) -> task.kernel(byBlock, Grid.of(2, 1), update(x.at(m))).run());
      assertThatThrownBy(graph::await)
          .hasMessageContainingAll("is refused by member 0", "member 1", "team");
    }
  }

  @Test
  void aRankWithoutADeviceRefusesForAll() {
    List<String> reports =
        varied(Settings.empty(), Seeds.seed("no device"))
            .device("none")
            .runOnRanks(
                2,
                heddle -> {
                  try (Graph graph = heddle.graph()) {
                    var x = numbers(graph, heddle.world());
                    graph.collective(
                        "meet",
                        heddle.world(),
                        (m, task) -> CollectiveKernelCase.meet(task, ONE, x.at(m), NOBODY, NOBODY));
                    return assertThatThrownBy(graph::await).actual().getMessage();
                  }
                });
    assertThat(reports).allSatisfy(report -> assertThat(report).contains("rank 1 has 0 device(s)"));
  }

  @Test
  void anUnfitCollectiveIsRefusedWholeAndTheGraphGoesOn() {
    try (Heddle heddle = Heddle.builder().device("none").start();
        Heddle other = Heddle.builder().device("none").start();
        Graph graph = heddle.graph()) {
      Team team = heddle.team(TWO_DEVICES);
      var x = graph.dataSpace("x", Integer.class, m -> Layout.longs(1 + m / 2));
      graph.set(x.at(0), MemorySegment.ofArray(new long[] {5}));
      graph.set(x.at(1), MemorySegment.ofArray(new long[] {6}));
      Map.<String, Runnable>of(
              "must end with a call of run", () -> graph.collective("c", team, (_, _) -> {}),
              "cannot be placed",
                  () ->
                      graph.collective("c", team, (_, task) -> task.at(Place.host()).run(() -> {})),
              "neither blocking",
                  () -> graph.collective("c", team, (_, task) -> task.blocking().run(() -> {})),
              "cannot both use x[0]",
                  () ->
                      graph.collective(
                          "c",
                          team,
                          (m, task) ->
                              task.run(
                                  m == 0 ? update(x.at(0)) : read(x.at(0)), v -> v.fill((byte) 0))),
              "same size and fields", () -> graph.broadcast(team, 0, m -> x.at(m + 1)),
              "no member 2", () -> graph.broadcast(team, 2, x::at),
              "takes 16 bytes, not 24", () -> graph.allGather(team, x::at, m -> x.at(m + 4)),
              "different runtimes", () -> graph.barrier(other.world(), x::at),
              "not part of a collective", () -> graph.task("t").blockTeams(List.of(team)))
          .forEach((message, call) -> assertThatThrownBy(call::run).hasMessageContaining(message));
      graph.allReduce(team, x::at, Reduction.PRODUCT);
      assertThat(graph.get(x.at(0)).toArray(JAVA_LONG)).containsExactly(30);
      graph.await();
    }
  }

  @Test
  void aSecondThreadCannotRaceForATeamThatSpansRanks() {
    varied(Settings.empty(), Seeds.seed("second thread"))
        .device("none")
        .runOnRanks(
            2,
            heddle -> {
              CompletableFuture<Void> late = new CompletableFuture<>();
              try (Graph graph = heddle.graph();
                  Graph local = heddle.localGraph()) {
                graph.collective(
                    "held", heddle.world(), (_, task) -> task.after(late).run(() -> {}));
                assertThatThrownBy(
                        CompletableFuture.supplyAsync(
                                heddle.world()::barrier, Thread.ofVirtual()::start)
                            ::join)
                    .hasMessageContaining("has an unfinished collective on the world");
                assertThatThrownBy(
                        () ->
                            local.collective("c", heddle.world(), (_, task) -> task.run(() -> {})))
                    .hasMessageContaining("members on other ranks");
                late.complete(null);
                graph.await();
              }
              return true;
            });
  }

  @Test
  void aCollectiveQueuesBehindThoseOfAnotherGraph() {
    StringBuilder order = new StringBuilder();
    CompletableFuture<Void> late = new CompletableFuture<>();
    try (Heddle heddle = Heddle.builder().device("none").threads(1).start();
        Graph first = heddle.graph();
        Graph second = heddle.graph()) {
      first.collective(
          "a", heddle.world(), (_, task) -> task.after(late).run(() -> order.append("a")));
      second.collective("b", heddle.world(), (_, task) -> task.run(() -> order.append("b")));
      second.task("release").priority(Priority.LOW).run(() -> late.complete(null));
      second.await();
      first.await();
    }
    assertThat(order).hasToString("ab");
  }
}
