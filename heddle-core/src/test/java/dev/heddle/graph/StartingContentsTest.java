package dev.heddle.graph;

import static dev.heddle.graph.Arrangement.rank;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a write, scratch and a reduction's share hold when their body starts. */
@Timeout(60)
class StartingContentsTest {
  private static final Layout SQUARE = Layout.longs(4, 4);

  private static void checkZerosAndSoil(MemorySegment segment) {
    assertThat(segment.toArray(JAVA_BYTE)).containsOnly(0);
    segment.fill((byte) -1);
  }

  private static MemorySegment soiled(Layout layout) {
    return layout.allocate(Arena.ofAuto()).fill((byte) -1);
  }

  @ParameterizedTest
  @EnumSource
  void aWriteStartsAsZerosWhateverTheParcelHeld(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          List<Parcel<MemorySegment>> parcels =
              List.of(
                  heddle.parcel("own", SQUARE),
                  heddle.wrap(soiled(SQUARE), SQUARE),
                  heddle.tiles("rows", soiled(SQUARE), SQUARE, 2, 4).tile(1, 0),
                  heddle.tiles("blocks", soiled(SQUARE), SQUARE, 2, 2).tile(1, 1));
          arrangement.run(
              heddle,
              3,
              graph -> {
                for (int i = 0; i < 12; i++) {
                  graph
                      .task("write", i)
                      .at(rank(heddle, i / 8))
                      .run(write(parcels.get(i % 4)), StartingContentsTest::checkZerosAndSoil);
                }
              });
        });
  }

  @ParameterizedTest
  @EnumSource
  void soDoScratchAndAWriteInRecycledMemory(Arrangement arrangement) {
    arrangement.with(
        heddle ->
            arrangement.run(
                heddle,
                3,
                graph -> {
                  Task last = graph.task("start").run(() -> {});
                  for (int i = 0; i < 20; i++) {
                    var brief = graph.parcel("brief", SQUARE);
                    last =
                        graph
                            .task("use", i)
                            .after(last)
                            .run(
                                write(brief),
                                scratch(SQUARE),
                                (out, room) -> {
                                  checkZerosAndSoil(out);
                                  checkZerosAndSoil(room);
                                });
                    graph.free(brief);
                  }
                }));
  }

  @Test
  void soDoOnceParcelsAndOneThatWasTrimmed() {
    try (var f = new Fixture()) {
      var links = f.graph.dataSpace("link", Integer.class, _ -> SQUARE).once(i -> i < 50 ? 1 : 0);
      f.graph.task("first").run(write(links.at(0)), StartingContentsTest::checkZerosAndSoil);
      for (int i = 0; i < 50; i++) {
        f.graph
            .task("next", i)
            .run(read(links.at(i)), write(links.at(i + 1)), (_, out) -> checkZerosAndSoil(out));
      }
      var x = f.graph.parcel("x", SQUARE);
      f.graph
          .task("trim")
          .run(overwrite(x).access(), out -> out.set(out.get().fill((byte) 1).asSlice(0, 8)));
      f.graph.task("idle").run(write(x), _ -> {});
      f.graph.await();
      assertThat(f.graph.get(x).toArray(JAVA_LONG)).hasSize(16).containsOnly(0);
    }
  }

  @Test
  void anOverwriteThatLeavesBytesOutNeverShowsAnotherGraphs() {
    try (Heddle heddle = Heddle.builder().device("none").threads(1).checking(false).start()) {
      for (int i = 0; i < 20; i++) {
        try (Graph graph = heddle.graph()) {
          for (var parcel : List.of(graph.parcel("own", SQUARE), heddle.parcel("shared", SQUARE))) {
            graph.task("peek").run(overwrite(parcel), StartingContentsTest::checkZerosAndSoil);
            graph.await();
            graph.free(parcel);
          }
          graph.await();
        }
      }
    }
  }

  @Test
  void clearingAViewLeavesTheBytesBetweenItsPoints() {
    MemorySegment mine = Arena.ofAuto().allocateFrom(JAVA_LONG, 1, 2, 3, 4);
    try (var f = new Fixture()) {
      var column = f.graph.wrap(mine, Layout.longs(2, 2).view(Box.of(2, 1)));
      f.graph.task("idle").run(write(column), _ -> {});
      f.graph.await();
    }
    assertThat(mine.toArray(JAVA_LONG)).containsExactly(0, 2, 0, 4);
  }

  @ParameterizedTest
  @EnumSource
  void aShareThatIsLeftAloneChangesNoBitOfAnyType(Arrangement arrangement) {
    Fields fields = Fields.of(JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE);
    Layout layout = Layout.arrayOfStructs(fields, Box.of(5));
    MemorySegment values = layout.allocate(Arena.ofAuto());
    int[] ints = {Integer.MIN_VALUE, -3, 0, 3, Integer.MAX_VALUE};
    long[] longs = {Long.MIN_VALUE, -3, 0, 3, Long.MAX_VALUE};
    double[] reals = {Double.NEGATIVE_INFINITY, -0.0, 0.0, 3, Double.POSITIVE_INFINITY};
    for (int i = 0; i < 5; i++) {
      layout.field(0).asInt().set(values, i, ints[i]);
      layout.field(1).asLong().set(values, i, longs[i]);
      layout.field(2).asFloat().set(values, i, (float) reals[i]);
      layout.field(3).asDouble().set(values, i, reals[i]);
    }
    arrangement.with(
        heddle -> {
          for (Reduction operator : Reduction.values()) {
            var total = heddle.parcel("total", layout);
            heddle.run(graph -> graph.set(total, values));
            arrangement.run(
                heddle,
                2,
                graph -> {
                  for (int i = 0; i < 5; i++) {
                    graph.task("idle", i).at(rank(heddle, i)).run(reduce(total, operator), _ -> {});
                  }
                });
            heddle.run(
                graph ->
                    assertThat(graph.get(total).mismatch(values)).as("%s", operator).isEqualTo(-1));
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void aParcelWithoutContentsGetsTheTotalOfWhatWasAccumulated(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          var least = heddle.parcel("least", Layout.doubles(2));
          var sum = heddle.parcel("sum", Layout.doubles(2));
          arrangement.run(
              heddle,
              2,
              graph -> {
                graph.free(sum);
                for (int i : new int[] {7, 5, 9}) {
                  graph
                      .task("add", i)
                      .at(rank(heddle, i))
                      .run(
                          reduce(least, Reduction.MIN),
                          reduce(sum, Reduction.SUM),
                          (min, add) -> {
                            min.set(JAVA_DOUBLE, 0, Math.min(min.get(JAVA_DOUBLE, 0), i));
                            add.set(JAVA_DOUBLE, 0, add.get(JAVA_DOUBLE, 0) + i);
                          });
                }
              });
          heddle.run(
              graph -> {
                assertThat(graph.get(least).toArray(JAVA_DOUBLE))
                    .containsExactly(5, Double.POSITIVE_INFINITY);
                assertThat(graph.get(sum).toArray(JAVA_LONG))
                    .containsExactly(Double.doubleToLongBits(21), 0);
              });
        });
  }

  @Test
  void mergesThatAreNewObjectsGiveTheBitsOfASequentialLoopEverywhere() {
    double expected = 0;
    for (int i = 1; i <= 200; i++) {
      expected += term(i);
    }
    Set<Double> sums = ConcurrentHashMap.newKeySet();
    for (Arrangement arrangement : Arrangement.values()) {
      arrangement.with(heddle -> sumWithNewMerges(heddle, arrangement, sums));
    }
    assertThat(sums).containsExactly(expected);
  }

  private static double term(int i) {
    return Math.pow(-1.2, i % 70) / i;
  }

  private static void sumWithNewMerges(Heddle heddle, Arrangement arrangement, Set<Double> sums) {
    var total = heddle.value(0.0);
    int one = Integer.signum(heddle.ranks());
    arrangement.run(
        heddle,
        1,
        graph -> {
          for (int i = 1; i <= 200; i++) {
            double term = term(i);
            graph
                .task("term", i)
                .at(rank(heddle, i))
                .run(reduce(total, (a, b) -> a + one * b).access(), share -> share.set(term));
          }
        });
    heddle.run(graph -> sums.add(graph.get(total)));
  }
}
