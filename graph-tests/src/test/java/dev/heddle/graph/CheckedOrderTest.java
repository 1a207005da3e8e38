package dev.heddle.graph;

import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.device.Device;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.LogLines;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The order in which checking mode runs tasks. */
class CheckedOrderTest {
  private static final Kernel BUMP =
      Kernel.of("bump", "KERNEL void bump(GLOBAL long* x) { ++*x; }");

  private final SplittableRandom random = Seeds.random("CheckedOrderTest");
  @AutoClose private final LogLines log = new LogLines();

  private static Heddle.Builder options() {
    return Heddle.builder().device("none").threads(3);
  }

  /** Returns what a task sees of a variable that one submitted long before it sets, undeclared. */
  private static int readHidden(Heddle.Builder options) {
    int[] hidden = {0, -1};
    try (Heddle heddle = options.start()) {
      heddle.run(
          graph -> {
            graph.task("set").run(() -> hidden[0] = 1);
            var step = graph.value(0);
            graph.task("between").run(update(step), _ -> {});
            graph.task("look").run(read(step), _ -> hidden[1] = hidden[0]);
          });
    }
    return hidden[1];
  }

  @Test
  void someSeedExposesAHiddenDependencyAndThatSeedRepeatsIt() {
    int exposing =
        random
            .ints(100, 0, 1 << 30)
            .filter(seed -> readHidden(options().checkingSeed(seed)) == 0)
            .findFirst()
            .orElseThrow();
    int hiding =
        random
            .ints(100, 0, 1 << 30)
            .filter(seed -> readHidden(options().checkingSeed(seed)) == 1)
            .findFirst()
            .orElseThrow();
    for (int workers = 1; workers <= 4; workers++) {
      assertThat(readHidden(options().threads(workers).checkingSeed(exposing))).isZero();
      assertThat(readHidden(options().threads(workers).checkingSeed(hiding))).isOne();
    }
  }

  /** Returns the order of the bodies and submissions of a program with every kind of task. */
  private static List<String> order(Heddle heddle) {
    List<String> order = new ArrayList<>();
    BinaryOperator<Integer> add = Integer::sum;
    try (Graph graph = heddle.graph()) {
      var cells = graph.dataSpace("cell", Integer.class, _ -> Layout.longs(1));
      var sum = graph.value(0);
      var tree = graph.taskSpace("tree", Integer.class);
      tree.define(
          (node, task) ->
              task.then(
                      () ->
                          tree.createAll(node < 256 ? List.of(2 * node, 2 * node + 1) : List.of()))
                  .run(() -> order.add("tree " + node)));
      tree.createAll(IntStream.range(64, 128).boxed().toList());
      for (int i = 0; i < 200; i++) {
        String name = "task " + i;
        Task task = graph.task(name);
        var cell = cells.at(i % 7);
        switch (i % 5) {
          case 0 -> task.run(commute(cell), _ -> order.add(name));
          case 1 -> task.blocking().run(read(cell), _ -> order.add(name));
          case 2 -> task.run(reduce(sum, add).access(), out -> out.set(order.add(name) ? 1 : 0));
          default -> {
            if (i % 5 == 3 && !heddle.devices().isEmpty()) {
              task.kernel(BUMP, Grid.of(1, 1), update(cell)).then(() -> order.add(name)).run();
            } else {
              task.run(update(cell), _ -> order.add(name));
            }
          }
        }
        order.add(i % 40 == 0 ? "sum " + graph.get(sum) : "submitted " + i);
      }
      graph.await();
    }
    return order;
  }

  @Test
  void theSeedThatIsReportedRepeatsTheWholeOrderAndAnotherChangesIt() {
    assertRepeats(options().window(30));
  }

  @Test
  void soItDoesWithTasksOnADevice() {
    assertRepeats(Pocl.oneDevice().window(30));
  }

  private void assertRepeats(Heddle.Builder options) {
    int seed;
    List<String> first;
    try (Heddle heddle = options.checking(true).start()) {
      var _ = heddle.devices();
      seed = heddle.checkingSeed().orElseThrow();
      first = order(heddle);
      assertThat(order(heddle)).isEqualTo(first);
    }
    assertThat(log.containing("set checking-seed to " + seed)).hasSize(1);
    try (Heddle heddle = options.checkingSeed(seed).donate(false).start()) {
      var _ = heddle.devices();
      assertThat(order(heddle)).isEqualTo(first);
    }
    try (Heddle heddle = options.checkingSeed(seed ^ 1).start()) {
      assertThat(order(heddle)).isNotEqualTo(first).hasSameSizeAs(first);
    }
  }

  @Test
  void theMembersOfACollectiveStillRunTogether() {
    Kernel total =
        Kernel.of(
            "total",
            """
            KERNEL void total(GLOBAL const long* x, GLOBAL long* y) {
              long sum = *x + MEMBER + 1;
              BLOCK_ALL_REDUCE_LONG(SUM, sum);
              *y = sum;
            }
            """);
    try (Heddle heddle = Pocl.twoDevices().checkingSeed(random.nextInt(1 << 30)).start();
        Graph graph = heddle.graph()) {
      Team team = heddle.team(heddle.devices().stream().map(Device::place).toList());
      var x = graph.dataSpace("x", Integer.class, _ -> Layout.longs(1));
      graph.collective(
          "total",
          team,
          (m, task) -> task.kernel(total, Grid.of(1, 1), read(x.at(m)), write(x.at(2 + m))).run());
      assertThat(graph.get(x.at(3)).toArray(JAVA_LONG)).containsExactly(3);
    }
    options()
        .checkingSeed(random.nextInt(1 << 30))
        .runOnRanks(
            3,
            heddle -> {
              try (Graph graph = heddle.graph()) {
                var x =
                    graph.dataSpace("x", Integer.class, _ -> Layout.longs(1)).owner(Place::rank);
                graph.set(x.at(1), MemorySegment.ofArray(new long[] {1}));
                for (int round = 0; round < 3; round++) {
                  graph.allReduce(heddle.world(), x::at, Reduction.SUM);
                  graph.barrier(heddle.world(), x::at);
                }
                assertThat(graph.get(x.at(2)).toArray(JAVA_LONG)).containsExactly(9);
                graph.await();
              }
              return 0;
            });
  }

  @Test
  void itIsOffUnlessAskedFor() {
    Settings seeded = Settings.empty().with("checking-seed", "5");
    try (Heddle plain = options().settings(Settings.empty()).start();
        Heddle on = options().settings(seeded).start();
        Heddle off = options().settings(seeded).checking(false).start()) {
      assertThat(plain.checkingSeed()).isEmpty();
      assertThat(on.checkingSeed()).hasValue(5);
      assertThat(off.checkingSeed()).isEmpty();
    }
  }

  @Test
  void aProgramThatNeedsOverlapGetsItWithAWarning() throws Exception {
    try (Heddle heddle = options().checking(true).start();
        Graph graph = heddle.graph()) {
      var ran = new CountDownLatch(1);
      graph.task("unawaited").run(ran::countDown);
      ran.await();
      graph.await();
      var meeting = new CyclicBarrier(3);
      for (int i = 0; i < meeting.getParties(); i++) {
        graph.task("meet", i).blocking().run(meeting::await);
      }
      graph.await();
    }
    assertThat(log.containing("the seed may not repeat")).hasSize(2);
  }
}
