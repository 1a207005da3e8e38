package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.InProcess.longs;
import static dev.heddle.graph.InProcess.onRanks;
import static dev.heddle.graph.InProcess.options;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Statistics;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Requires;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RankTrafficTest {
  private static final int PARCEL_BYTES = 64 << 10;

  private static long total(List<Statistics> ranks, ToLongFunction<Statistics> counter) {
    return ranks.stream().mapToLong(counter).sum();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aVersionGoesToEachRankOnceAndByATree(boolean once) {
    int ranks = 14;
    List<Statistics> counts =
        onRanks(
            options(),
            ranks,
            (heddle, graph) -> {
              var space = graph.dataSpace("table", Integer.class, _ -> Layout.bytes(PARCEL_BYTES));
              var table = (once ? space.once(_ -> 3 * ranks) : space).at(0);
              graph.task("fill").run(write(table), out -> out.fill((byte) 9));
              for (int reader = 0; reader < 3 * ranks; reader++) {
                graph
                    .task("read", reader)
                    .at(Place.rank(reader % ranks))
                    .run(read(table), in -> assertThat(in.get(JAVA_BYTE, 999)).isEqualTo((byte) 9));
              }
            });
    assertThat(total(counts, Statistics::sentBytes)).isEqualTo((ranks - 1L) * PARCEL_BYTES);
    assertThat(counts)
        .allSatisfy(c -> assertThat(c.sentBytes()).isLessThanOrEqualTo(3 * PARCEL_BYTES));
    assertThat(counts).allSatisfy(c -> assertThat(c.tasks()).isBetween(3L, 4L));
  }

  @Test
  void aHaloMovesOnlyItsOwnBytes() {
    List<Statistics> counts =
        onRanks(
            options(),
            2,
            (_, graph) -> {
              TiledArray field = graph.tiles("field", Layout.longs(200, 100), 100, 100);
              field.owner(Owners.block(200, 2, box -> box.lower(0)));
              for (Box box : field.boxes()) {
                graph.task("fill", box).run(write(field.at(box)), out -> out.fill((byte) 1));
              }
              Box halo = field.boxes().getFirst().grow(1);
              graph
                  .task("sum")
                  .run(
                      read(field, halo),
                      in ->
                          assertThat(in.toArray(JAVA_LONG))
                              .hasSize(101 * 100)
                              .containsOnly(0x0101010101010101L));
            });
    assertThat(total(counts, Statistics::sentBytes)).isEqualTo(100 * Long.BYTES);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, PARCEL_BYTES})
  void aSenderThatOutrunsItsReceiverIsHeldBack(int bytes) {
    int parcels = 6000;
    AtomicInteger made = new AtomicInteger();
    onRanks(
            options().window(64),
            2,
            (heddle, graph) -> {
              var stream = graph.dataSpace("stream", Integer.class, _ -> Layout.bytes(bytes));
              if (heddle.rank() == 1) {
                for (int seen = -1; seen < made.get() || seen == 0; ) {
                  seen = made.get();
                  LockSupport.parkNanos(100_000_000);
                }
                assertThat(made.get()).isLessThan(bytes == 8 ? 1200 : 100);
              }
              for (int i = 0; i < (bytes == 8 ? parcels : parcels / 10); i++) {
                var parcel = stream.at(i);
                graph.task("make", i).run(write(parcel), _ -> made.incrementAndGet());
                graph.task("use", i).at(Place.rank(1)).run(read(parcel), _ -> {});
                graph.free(parcel);
              }
            })
        .forEach(rank -> assertThat(rank.peakBytes()).isLessThan(200L * PARCEL_BYTES));
  }

  @Test
  void droppingReplicasFreesThemAndALaterReaderFetchesAgain() {
    onRanks(
        options(),
        2,
        (heddle, graph) -> {
          var table = graph.parcel("table", Layout.bytes(PARCEL_BYTES));
          graph.task("fill").run(write(table), out -> store(out, 3));
          for (int round = 1; round <= 2; round++) {
            graph
                .task("read")
                .at(Place.rank(1))
                .run(read(table), in -> assertThat(load(in)).isEqualTo(3));
            graph.await();
            assertThat(heddle.statistics().usedBytes()).isEqualTo(PARCEL_BYTES);
            graph.dropReplicas(table);
            graph.await();
            Statistics counts = heddle.statistics();
            assertThat(counts.usedBytes()).isEqualTo(heddle.rank() == 0 ? PARCEL_BYTES : 0);
            assertThat(counts.sentBytes()).isEqualTo(heddle.rank() == 0 ? round * PARCEL_BYTES : 0);
          }
        });
  }

  @Test
  void aParcelIsServedWhileItsRanksOnlyWorkerIsBusy() {
    CountDownLatch served = new CountDownLatch(1);
    CompletableFuture<Void> busy = new CompletableFuture<>();
    onRanks(
        options(),
        2,
        (heddle, graph) -> {
          var cell = longs(heddle, graph, "cell").once().at(0);
          graph.task("fill").run(write(cell), out -> store(out, 1));
          TaskSpace<Integer> late = graph.taskSpace("late", Integer.class);
          late.owner(Owners.cyclic(2))
              .define((_, task) -> task.run(read(cell), _ -> served.countDown()));
          graph.task("ask").at(Place.rank(1)).after(busy).run(() -> late.create(1));
          graph
              .task("hog")
              .run(
                  read(cell),
                  _ -> {
                    busy.complete(null);
                    assertThat(served.await(60, TimeUnit.SECONDS)).isTrue();
                  });
        });
  }

  @Test
  void aReductionHasTheSameBitsOnAnyNumberOfRanks() {
    BinaryOperator<Double> sum = Double::sum;
    Set<Double> totals = ConcurrentHashMap.newKeySet();
    for (int ranks : new int[] {1, 2, 5}) {
      onRanks(
          options(),
          ranks,
          (_, graph) -> {
            Parcel<Double> total = graph.value(0.1);
            for (int i = 0; i < 333; i++) {
              double term = Math.pow(-1.1, i % 200) / (i + 1);
              graph
                  .task("term", i)
                  .at(Place.rank(i / 7 % ranks))
                  .run(reduce(total, sum).access(), part -> part.set(term));
            }
            totals.add(graph.get(total));
          });
    }
    assertThat(totals).hasSize(1);
  }

  @Test
  void sharedDataStaysOnItsRankBetweenGraphsAndWrappedMemoryIsCurrentEverywhere() {
    options()
        .runOnRanks(
            3,
            heddle -> {
              var cell = longs(heddle, heddle, "cell").at(2);
              MemorySegment memory = Arena.ofAuto().allocate(JAVA_LONG);
              var wrapped = heddle.wrap(memory, ONE_LONG);
              heddle.run(graph -> graph.task("fill").run(write(cell), out -> store(out, 41)));
              try (Graph local = heddle.localGraph()) {
                if (heddle.rank() == 2) {
                  assertThat(load(local.get(cell))).isEqualTo(41);
                } else {
                  assertThatThrownBy(() -> local.get(cell)).hasMessageContaining("is on rank 2");
                }
              }
              try (Graph graph = heddle.graph()) {
                var once = longs(heddle, graph, "once").once().at(0);
                TaskSpace<Integer> space = graph.taskSpace("copy", Integer.class);
                space.define(
                    (_, task) -> task.run(read(cell), write(once), (in, out) -> out.copyFrom(in)));
                space.create(0);
                graph
                    .task("add")
                    .at(Place.rank(1))
                    .run(read(once), write(wrapped), (in, out) -> store(out, load(in) + 1));
                graph.future().get();
                assertThat(load(graph.get(once))).isEqualTo(41);
              }
              assertThat(load(memory)).isEqualTo(42);
              return 0;
            });
  }

  @Test
  void aTightMemoryLimitOnlySlowsTheRanksDown() {
    onRanks(
        options().memoryLimit(8L * PARCEL_BYTES),
        3,
        (heddle, graph) -> {
          var blocks = graph.dataSpace("block", Integer.class, _ -> Layout.bytes(PARCEL_BYTES));
          blocks.owner(Owners.cyclic(3));
          var sum = longs(heddle, graph, "sum").at(0);
          for (int i = 0; i < 90; i++) {
            long value = i;
            var block = blocks.at(i);
            graph.task("make", i).run(write(block), out -> store(out, value));
            graph
                .task("add", i)
                .run(read(block), update(sum), (in, to) -> store(to, load(to) + load(in)));
            graph.free(block);
          }
          assertThat(load(graph.get(sum))).isEqualTo(89 * 90 / 2);
        });
  }

  @Test
  void aRootThatIsDrawnLateReachesARankThatStillWaitsInAnEarlierCall() {
    onRanks(
        options().window(4),
        2,
        (heddle, graph) -> {
          var cells = longs(heddle, graph, "cell");
          var copies = graph.dataSpace("copy", Integer.class, _ -> ONE_LONG).once();
          graph.task("fill").run(write(cells.at(1)), out -> store(out, 6));
          TaskSpace<Integer> roots = graph.taskSpace("root", Integer.class);
          roots.define(
              (key, task) -> {
                var in = key < 39 ? null : task.use(read(cells.at(1)));
                task.run(write(copies.at(key)), out -> store(out, in == null ? 0 : load(in.get())));
              });
          roots.createAll(IntStream.range(0, 40).boxed().toList());
          graph
              .task("use")
              .run(
                  read(copies.at(39)),
                  write(cells.at(3)),
                  (in, _) -> assertThat(load(in)).isEqualTo(6));
          // Only the owner waits here.
          graph.set(cells.at(3), MemorySegment.ofArray(new long[1]));
        });
  }

  @Test
  void aFullWindowGivesWayWhileTheOtherRankWaitsForAnotherGraph() {
    onRanks(
        options().window(8),
        2,
        (heddle, graph) -> {
          var inputs = graph.objectSpace("in", Integer.class, Integer.class);
          inputs.owner(_ -> Place.rank(1)).once(_ -> 1);
          for (int i = 0; i < 12; i++) {
            graph.task("consume", i).run(read(inputs.at(i)), _ -> {});
          }
          for (int i = 0; i < 12; i++) {
            graph.set(inputs.at(i), i);
          }
          heddle.run(_ -> {});
          graph.await();
          assertThat(heddle.statistics().tasks()).isEqualTo(12L * heddle.rank());
        });
  }

  @Test
  void aTaskOfAnEarlierSpaceCreatesOneThatReadsWhatItsOwnDefineSaw() {
    CountDownLatch asked = new CountDownLatch(1);
    onRanks(
        options(),
        2,
        (heddle, graph) -> {
          var x = longs(heddle, graph, "x").at(1);
          var go = graph.objectSpace("go", Integer.class, Integer.class).once().at(0);
          TaskSpace<Integer> early = graph.taskSpace("early", Integer.class);
          TaskSpace<Integer> late =
              graph.taskSpace("late", Integer.class).owner(_ -> Place.rank(0));
          graph.task("old").run(write(x), out -> store(out, 1));
          early.define((_, task) -> task.then(asked::countDown).run(read(go), _ -> late.create(0)));
          early.create(0);
          while (heddle.rank() == 1 && asked.getCount() > 0) {
            LockSupport.parkNanos(50_000_000);
          }
          graph.task("new").run(write(x), out -> store(out, 2));
          late.define((_, task) -> task.run(read(x), in -> assertThat(load(in)).isEqualTo(2)));
          graph.set(go, 1);
        });
  }

  @Test
  void aParcelPastTwoGibibytesCrosses() {
    Requires.fullCheck();
    long bytes = (1L << 31) + 8;
    onRanks(
        options().memoryLimit(2 * bytes),
        2,
        (_, graph) -> {
          var huge = graph.parcel("huge", Layout.bytes(bytes));
          graph.task("mark").run(write(huge), out -> store(out.asSlice(bytes - 8), 77));
          graph
              .task("look")
              .at(Place.rank(1))
              .run(read(huge), in -> assertThat(load(in.asSlice(bytes - 8))).isEqualTo(77));
        });
  }

  record Cell(int step, int column) {}

  @Test
  void aStencilsMessagesAndMemoryStayFlatAsRanksGrow() {
    Requires.fullCheck();
    double[] few = stencil(4);
    double[] many = stencil(64);
    System.out.println(
        "messages per task, and peak bytes: "
            + Arrays.toString(few)
            + " on 4 ranks, "
            + Arrays.toString(many)
            + " on 64");
    assertThat(many[0]).as("messages per task").isLessThan(1.3 * few[0]);
    assertThat(many[1]).as("most bytes on one rank").isLessThan(2 * few[1]);
  }

  /**
   * Runs a periodic stencil of four columns a rank, and returns its messages per task and its peak.
   */
  private static double[] stencil(int ranks) {
    int width = 4 * ranks;
    int steps = 30;
    long[] expected = LongStream.range(0, width).toArray();
    for (int step = 0; step < steps; step++) {
      long[] old = expected.clone();
      Arrays.setAll(
          expected, x -> old[(x + width - 1) % width] + 3 * old[x] + 5 * old[(x + 1) % width]);
    }
    List<Statistics> counts =
        onRanks(
            options(),
            ranks,
            (_, graph) -> {
              Function<Cell, Place> byColumn = Owners.block(width, ranks, Cell::column);
              var u = graph.dataSpace("u", Cell.class, _ -> Layout.bytes(PARCEL_BYTES));
              u.owner(byColumn).once(cell -> cell.step < steps ? 3 : 0);
              TaskSpace<Cell> relax = graph.taskSpace("relax", Cell.class).owner(byColumn);
              relax.define(
                  (cell, task) -> {
                    int x = cell.column;
                    var below =
                        IntStream.of(x + width - 1, x, x + 1)
                            .filter(_ -> cell.step > 0)
                            .mapToObj(c -> task.use(read(u.at(new Cell(cell.step - 1, c % width)))))
                            .toList();
                    task.run(
                        write(u.at(cell)),
                        out -> {
                          long value = below.isEmpty() ? x : 0;
                          for (int i = 0; i < below.size(); i++) {
                            value += (2L * i + 1) * load(below.get(i).get());
                          }
                          store(out, value);
                          if (cell.step < steps) {
                            relax.create(new Cell(cell.step + 1, x));
                          } else {
                            assertThat(value).isEqualTo(expected[x]);
                          }
                        });
                  });
              relax.createAll(IntStream.range(0, width).mapToObj(x -> new Cell(0, x)).toList());
            });
    assertThat(counts).allSatisfy(rank -> assertThat(rank.tasks()).isEqualTo(4L * (steps + 1)));
    return new double[] {
      (double) total(counts, Statistics::sentMessages) / total(counts, Statistics::tasks),
      counts.stream().mapToLong(Statistics::peakBytes).max().orElseThrow()
    };
  }
}
