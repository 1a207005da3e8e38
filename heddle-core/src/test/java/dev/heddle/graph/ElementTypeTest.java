package dev.heddle.graph;

import static java.lang.foreign.MemorySegment.ofArray;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Java arrays, parcels and plans that meet in a graph or a team must hold the same type. */
@Timeout(60)
class ElementTypeTest {
  private static final ValueLayout.OfInt SWAPPED_INT =
      JAVA_INT.withOrder(
          ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN
              ? ByteOrder.LITTLE_ENDIAN
              : ByteOrder.BIG_ENDIAN);
  private static final Layout SWAPPED = Layout.structOfArrays(Fields.of(SWAPPED_INT), Box.of(4));

  private static void assertRefused(ThrowingCallable call, String... words) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContainingAll(words);
  }

  @Test
  void setAndGetRefuseAnArrayOfAnotherType() {
    try (var f = new Fixture()) {
      var parcel = f.graph.parcel("counts", Layout.ints(4));
      TiledArray tiles = f.graph.tiles("grid", Layout.ints(4), 2);
      for (MemorySegment wrong :
          List.of(ofArray(new float[4]), ofArray(new long[4]).asSlice(8, 16))) {
        assertRefused(() -> f.graph.set(parcel, wrong), "counts", "int");
        assertRefused(() -> f.graph.get(parcel, wrong), "counts", "int");
        assertRefused(() -> f.graph.set(tiles, wrong), "grid", "int");
        assertRefused(() -> f.graph.get(tiles, wrong), "grid", "int");
      }
      assertRefused(() -> f.graph.set(parcel, ofArray(new float[4]).asReadOnly()), "float[]");
      assertRefused(() -> f.graph.set(parcel, ofArray(new long[2]).asReadOnly()), "long[]");
      Fields mixed = Fields.of(JAVA_FLOAT.withName("x"), JAVA_INT.withName("id"));
      var records = f.graph.parcel("records", Layout.arrayOfStructs(mixed, Box.of(2)));
      assertRefused(() -> f.graph.set(records, ofArray(new float[4])), "'id'");
      f.graph.await();
    }
  }

  @Test
  void aRecordingRefusesThemToo() {
    try (Heddle heddle = Heddle.builder().threads(1).start()) {
      var parcel = heddle.parcel("counts", Layout.ints(4));
      TiledArray tiles = heddle.tiles("grid", Layout.ints(4), 2);
      MemorySegment wrong = ofArray(new float[4]);
      assertRefused(() -> heddle.record(graph -> graph.set(parcel, wrong)), "float[]");
      assertRefused(() -> heddle.record(graph -> graph.set(tiles, wrong)), "float[]");
      try (Recording recording = heddle.record(_ -> {})) {
        assertRefused(() -> recording.set(parcel, wrong), "float[]");
        assertRefused(() -> recording.get(parcel, wrong), "float[]");
        assertRefused(() -> recording.set(tiles, wrong), "float[]");
        assertRefused(() -> recording.get(tiles, wrong), "float[]");
      }
    }
  }

  @Test
  void bytesMatchAnythingAndSoDoesWhatGetReturns() {
    try (var f = new Fixture()) {
      var raw = f.graph.parcel("raw", Layout.bytes(8));
      var floats = f.graph.parcel("floats", Layout.floats(2));
      f.graph.set(raw, ofArray(new float[] {1, 2}));
      f.graph.set(floats, ofArray(f.graph.get(raw).toArray(JAVA_BYTE)));
      MemorySegment copy = f.graph.get(floats);
      assertThat(copy.get(JAVA_LONG, 0)).isNotZero();
      f.graph.set(floats, copy);
      f.graph.set(floats, copy.asReadOnly());
      f.graph.get(floats, copy);
      assertThat(Layout.floats(2).field(0).asFloat().get(copy, 1)).isEqualTo(2);
    }
  }

  @Test
  void setAndGetConvertByteOrderForAnArray() {
    try (var f = new Fixture()) {
      var parcel = f.graph.parcel("swapped", SWAPPED);
      TiledArray tiles = f.graph.tiles("swapped", SWAPPED, 2);
      f.graph.set(parcel, ofArray(new int[] {1, 2, 3}));
      f.graph.set(tiles, ofArray(new int[] {1, 2, 3, 4}));
      assertThat(f.graph.get(parcel).toArray(SWAPPED_INT)).containsExactly(1, 2, 3);
      assertThat(f.graph.get(tiles.tile(1)).toArray(SWAPPED_INT)).containsExactly(3, 4);

      int[] back = {9, 9, 9, 9, 9};
      assertThat(f.graph.get(parcel, ofArray(back))).isEqualTo(12);
      assertThat(back).containsExactly(1, 2, 3, 9, 9);
      f.graph.get(tiles, ofArray(back));
      assertThat(back).containsExactly(1, 2, 3, 4, 9);
    }
  }

  @Test
  void aRecordedSetConvertsByteOrder() {
    try (Heddle heddle = Heddle.builder().threads(1).start()) {
      var parcel = heddle.parcel("swapped", SWAPPED);
      TiledArray tiles = heddle.tiles("swapped", SWAPPED, 4);
      int[] values = {1, 2, 3, 4};
      try (Recording recording =
          heddle.record(
              graph -> {
                graph.set(parcel, ofArray(values));
                graph.set(tiles, ofArray(values));
              })) {
        values[0] = 9;
        recording.replay();
        for (var written : List.of(parcel, tiles.tile(0))) {
          assertThat(recording.get(written).toArray(SWAPPED_INT)).containsExactly(1, 2, 3, 4);
        }
      }
    }
  }

  @Test
  void aCopyTaskRefusesParcelsThatHoldOtherTypesThanItsPlan() {
    try (var f = new Fixture()) {
      CopyPlan plan = CopyPlan.of(Layout.ints(4), Layout.ints(4));
      var ints = f.graph.parcel("ints", Layout.ints(4));
      var floats = f.graph.parcel("floats", Layout.floats(4));
      assertRefused(() -> f.graph.copy(ints, floats, plan), "floats", "int");
      assertRefused(() -> f.graph.copy(floats, ints, plan), "floats", "int");
      assertRefused(() -> f.graph.copy(f.graph.parcel("swapped", SWAPPED), ints, plan), "order");
      f.graph.copy(ints, f.graph.parcel("raw", Layout.bytes(16)), plan);
      f.graph.await();
    }
  }

  @Test
  void aCopyConvertsBetweenRanksWhetherOrNotItIsPacked() {
    InProcess.onRanks(
        InProcess.options(),
        2,
        (_, graph) -> {
          for (int count : new int[] {1, 4}) {
            Layout wide = Layout.doubles(count);
            var from =
                graph.dataSpace("from", Integer.class, _ -> SWAPPED).owner(Place::rank).at(0);
            var to = graph.dataSpace("to", Integer.class, _ -> wide).owner(Place::rank).at(1);
            graph.set(from, ofArray(new int[] {-7, 2, 3, 4}));
            graph.copy(from, to, CopyPlan.builder(SWAPPED, wide).convert().build());
            assertThat(graph.get(to).toArray(JAVA_DOUBLE))
                .startsWith(-7)
                .endsWith(count == 1 ? -7 : 4);
          }
        });
  }

  @Test
  void aTeamRefusesDataOfAnotherType() {
    try (var f = new Fixture()) {
      Team world = f.heddle.world();
      MemorySegment longs = ofArray(new long[1]);
      assertRefused(() -> world.allReduce(longs, JAVA_DOUBLE, Reduction.SUM), "long[]", "double");
      assertRefused(() -> world.reduce(0, longs, JAVA_INT, Reduction.SUM), "long[]", "int");
      assertRefused(() -> world.allGather(longs, ofArray(new double[1])), "long", "double[]");
      var own = f.graph.parcel("own", Layout.longs(1));
      var all = f.graph.parcel("all", Layout.doubles(1));
      assertRefused(() -> f.graph.allGather(world, _ -> own, _ -> all), "long", "all");
    }
  }

  @Test
  void membersWhoseArraysDifferInTypeAreToldSo() {
    List<Throwable> thrown =
        InProcess.options()
            .runOnRanks(
                3,
                heddle -> {
                  List<MemorySegment> data =
                      List.of(ofArray(new int[1]), ofArray(new byte[4]), ofArray(new float[1]));
                  MemorySegment own = data.get(heddle.rank());
                  heddle.world().broadcast(0, heddle.rank() < 2 ? own : data.get(0)).await();
                  return catchThrowable(() -> heddle.world().broadcast(0, own).await());
                });
    assertThat(thrown).allSatisfy(t -> assertThat(t).hasMessageContainingAll("int[]", "float[]"));
  }
}
