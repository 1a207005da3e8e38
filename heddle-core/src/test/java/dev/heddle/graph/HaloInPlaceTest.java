package dev.heddle.graph;

import static dev.heddle.graph.Arrangement.rank;
import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A task that reads a box and writes a tile inside it sees the old values. */
@Timeout(60)
class HaloInPlaceTest {
  private static final int SIDE = 8;
  private static final int SWEEPS = 3;
  private static final Layout GRID = Layout.longs(SIDE, SIDE);
  private static final List<Function<Parcel<MemorySegment>, Use<MemorySegment>>> CHANGES =
      List.of(Use::update, Use::write, Use::overwrite);

  @ParameterizedTest
  @EnumSource
  void aSweepInPlaceGivesWhatCopyingEachBoxFirstGives(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          for (int halo = 0; halo < 2; halo++) {
            check(heddle, arrangement, heddle.tiles("own", GRID, 4, 4), halo);
            check(heddle, arrangement, heddle.tiles("rows", mine(), GRID, 2, SIDE), halo);
            check(heddle, arrangement, heddle.tiles("blocks", mine(), GRID, 4, 4), halo);
          }
        });
  }

  private static MemorySegment mine() {
    return GRID.allocate(Arena.ofAuto());
  }

  private static void check(Heddle heddle, Arrangement arrangement, TiledArray array, int halo) {
    arrangement.run(
        heddle,
        SWEEPS,
        graph -> {
          int number = 0;
          for (int round = 0; round < 3; round++) {
            for (Box tile : array.boxes()) {
              Task task = graph.task("sweep", tile).at(rank(heddle, number / 5));
              Use<MemorySegment> change = CHANGES.get(number % 3).apply(array.at(tile));
              Use<MemorySegment> box = read(array, tile.grow(halo));
              if (number++ % 2 == 0) {
                task.run(box, change, HaloInPlaceTest::step);
              } else {
                task.run(change, box.access(), (out, in) -> step(in.get(), out));
              }
            }
          }
        });
    MemorySegment expected = mine();
    for (int sweep = 0; sweep < 3 * SWEEPS; sweep++) {
      array.boxes().forEach(tile -> stepByHand(expected, tile, halo));
    }
    long[] result = new long[SIDE * SIDE];
    heddle.run(graph -> graph.get(array, MemorySegment.ofArray(result)));
    assertThat(result).as("%s, halo %d", array, halo).isEqualTo(expected.toArray(JAVA_LONG));
  }

  /** Reads the whole box again for each value, so that it would notice its own writes. */
  private static void step(MemorySegment in, MemorySegment out) {
    for (long i = 0; i < out.byteSize() / Long.BYTES; i++) {
      long hash = i + 1L;
      for (long value : in.toArray(JAVA_LONG)) {
        hash = 31 * hash + value;
      }
      out.setAtIndex(JAVA_LONG, i, hash);
    }
  }

  private static void stepByHand(MemorySegment grid, Box tile, int halo) {
    Box box = tile.grow(halo).intersect(GRID.bounds());
    long[] in = indices(box).map(at -> grid.getAtIndex(JAVA_LONG, at)).toArray();
    long[] targets = indices(tile).toArray();
    long[] out = new long[targets.length];
    step(MemorySegment.ofArray(in), MemorySegment.ofArray(out));
    for (int i = 0; i < out.length; i++) {
      grid.setAtIndex(JAVA_LONG, targets[i], out[i]);
    }
  }

  private static LongStream indices(Box box) {
    return LongStream.range(box.lower(0), box.upper(0))
        .flatMap(row -> LongStream.range(row * SIDE + box.lower(1), row * SIDE + box.upper(1)));
  }

  @ParameterizedTest
  @EnumSource
  void soItIsWithSomeFieldsOfAParcel(Arrangement arrangement) {
    Fields fields = Fields.uniform(2, JAVA_LONG);
    arrangement.with(
        heddle -> {
          var pair = heddle.parcel("pair", Layout.structOfArrays(fields, Box.of(1)));
          arrangement.run(
              heddle,
              2,
              graph -> {
                for (int i = 0; i < 3; i++) {
                  graph
                      .task("count", i)
                      .at(rank(heddle, i))
                      .run(
                          write(pair),
                          read(pair, fields.select(1)),
                          (out, in) -> out.setAtIndex(JAVA_LONG, 1, Fixture.load(in) + 1));
                }
              });
          heddle.run(graph -> assertThat(graph.get(pair).toArray(JAVA_LONG)).containsExactly(0, 6));
        });
  }

  @Test
  void aFailedTileFailsTheTaskThatReadsItThoughItAlsoWritesIt() {
    try (var f = new Fixture()) {
      var array = f.graph.tiles("array", GRID, 4, 4);
      var tile = array.tile(0, 0);
      f.graph.task("broken").run(write(tile), out -> out.get(JAVA_LONG, 1 << 20));
      f.graph.task("sweep").run(read(array, GRID.bounds()), write(tile), (_, _) -> {});
      assertThatThrownBy(() -> f.graph.get(tile)).hasMessageContaining("broken");
    }
  }

  @Test
  void otherPairsOfUsesAreStillRefused() {
    try (var f = new Fixture()) {
      var array = f.graph.tiles("array", GRID, 4, 4);
      var tile = array.tile(0, 0);
      Use<MemorySegment> all = read(array, GRID.bounds());
      for (var uses :
          List.of(
              List.of(all, commute(tile)),
              List.of(all, reduce(tile, Reduction.SUM)),
              List.of(all, update(tile), overwrite(tile)),
              List.of(all, update(tile), read(tile)))) {
        Task task = f.graph.task("both");
        uses.forEach(task::use);
        assertThatIllegalArgumentException()
            .isThrownBy(() -> task.run(() -> {}))
            .withMessageContaining("twice");
      }
    }
  }
}
