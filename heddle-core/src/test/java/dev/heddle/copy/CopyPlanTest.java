package dev.heddle.copy;

import static dev.heddle.copy.LayoutTest.assertRefused;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.copy.internal.Transfer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class CopyPlanTest {
  private static final Fields MIXED =
      Fields.of(JAVA_BYTE.withName("flag"), JAVA_DOUBLE.withName("x"), JAVA_INT.withName("id"));

  private final Arena arena = Arena.ofAuto();

  static Stream<Arguments> manyFieldCopies() {
    return Stream.of(
        Arguments.of(Box.of(64), ids(1), ids(1)),
        Arguments.of(Box.of(64), ids(2), ids(2)),
        Arguments.of(Box.of(64), ids(4), ids(4)),
        Arguments.of(Box.of(64), ids(64), ids(64)),
        Arguments.of(Box.of(8, 16), ids(2), ids(2)),
        Arguments.of(Box.of(8, 16), ids(4), ids(4)),
        Arguments.of(Box.of(8, 16), ids(64), ids(64)),
        Arguments.of(Box.of(4, 5, 6), ids(2), ids(2)),
        Arguments.of(Box.of(4, 5, 6), ids(4), ids(4)),
        Arguments.of(Box.of(4, 5, 6), ids(64), ids(64)),
        Arguments.of(Box.of(64), new int[] {3, 1, 0, 2}, new int[] {0, 2, 3, 1}),
        Arguments.of(Box.of(256), ids(512), permuted(512)),
        Arguments.of(Box.of(256), ids(1024), permuted(1024)),
        Arguments.of(Box.of(2), ids(65_536), permuted(65_536)));
  }

  @ParameterizedTest(name = "{index}: {0}")
  @MethodSource("manyFieldCopies")
  void fieldsArePairedByPositionAndMoveInBoundedSteps(Box box, int[] reads, int[] writes) {
    Layout layout = Layout.structOfArrays(Fields.uniform(reads.length, JAVA_INT), box);
    int points = (int) box.volume();
    MemorySegment source = counting(reads.length * points);
    MemorySegment target = layout.allocate(arena);
    CopyPlan plan = CopyPlan.builder(layout, layout).fields(reads, writes).build();

    int steps = 0;
    for (CopyCursor cursor = plan.cursor(source, target); !cursor.isDone(); steps++) {
      assertThat(cursor.step(Long.MAX_VALUE)).isBetween(1L, 256L * 1024);
    }

    int[] expected = new int[reads.length * points];
    for (int k = 0; k < reads.length; k++) {
      for (int point = 0; point < points; point++) {
        expected[writes[k] * points + point] = reads[k] * points + point;
      }
    }
    assertThat(target.mismatch(MemorySegment.ofArray(expected))).isEqualTo(-1);
    assertThat(steps).isEqualTo(Math.ceilDiv(layout.byteSize(), 256 * 1024));
    assertThat(Transfer.of(plan).usesFieldBlocks()).isEqualTo(reads.length > 1);
  }

  @Test
  void eachGateCanCloseTheFieldBlockPathAndTheExplanationSaysWhich() {
    Layout columns = Layout.structOfArrays(MIXED, Box.of(1000));
    Layout rows = Layout.arrayOfStructs(MIXED, Box.of(1000));
    CopyPlan open = CopyPlan.of(rows, columns);
    CopyPlan nothingShared = CopyPlan.of(columns, columns);
    CopyPlan oneField = CopyPlan.builder(rows, columns).fields(MIXED.select("x")).build();
    Transfer plainChannel = Transfer.of(open).replan(false);

    assertThat(Transfer.of(open).usesFieldBlocks()).isTrue();
    assertThat(open.explain()).contains("3 field block(s), in tiles of").doesNotContain("closed");
    assertThat(Transfer.of(nothingShared).usesFieldBlocks()).isFalse();
    assertThat(nothingShared.explain()).contains("layout gate:  closed").containsOnlyOnce("closed");
    assertThat(plainChannel.usesFieldBlocks()).isFalse();
    assertThat(plainChannel.explain()).contains("channel gate: closed").containsOnlyOnce("closed");
    assertThat(Transfer.of(oneField).usesFieldBlocks()).isFalse();
    assertThat(oneField.explain()).contains("count gate:   closed");
  }

  @Test
  void neighbouringFieldsBecomeOneRunInWhateverOrderTheyAreListed() {
    Fields fields = Fields.uniform(128, JAVA_INT);
    for (Layout layout :
        List.of(
            Layout.structOfArrays(fields, Box.of(9)), Layout.arrayOfStructs(fields, Box.of(9)))) {
      assertThat(
              CopyPlan.builder(layout, layout)
                  .fields(permuted(128), permuted(128))
                  .build()
                  .explain())
          .contains("1 run(s) in 1 field block(s)");
    }
  }

  @Test
  void aPeriodicBoundaryIsCopiedWithinOneSegment() {
    Layout grid = Layout.ints(2, 4);
    MemorySegment cells = counting(8);

    CopyPlan.of(grid.shift(0, -2), grid, Box.range(0, 2).by(0, 1)).run(cells, cells);

    assertThat(cells.toArray(JAVA_INT)).containsExactly(2, 1, 2, 3, 6, 5, 6, 7);
  }

  @Test
  void offsetsPastFourGibibytesWorkInAMappedFile(@TempDir Path folder) throws IOException {
    Fields fields = Fields.uniform(8, JAVA_LONG);
    long points = 80_000_000;
    Box end = Box.range(points - 100, points);
    Layout huge = Layout.structOfArrays(fields, Box.of(points));
    Layout small = Layout.arrayOfStructs(fields, end);
    MemorySegment rows = counting(1600);
    MemorySegment back = small.allocate(arena);
    try (Arena mapping = Arena.ofConfined();
        var file =
            FileChannel.open(
                folder.resolve("columns"),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.SPARSE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
      MemorySegment columns = file.map(FileChannel.MapMode.READ_WRITE, 0, huge.byteSize(), mapping);

      CopyPlan.of(small, huge, end).run(rows, columns);
      CopyPlan.of(huge, small).run(columns, back);

      assertThat(columns.get(JAVA_INT, 5_120_000_000L - 4)).isEqualTo(1599);
    }
    assertThat(back.mismatch(rows)).isEqualTo(-1);
    assertThat(CopyPlan.of(huge, huge).byteCount()).isEqualTo(5_120_000_000L);
  }

  @Test
  void planningRefusesWithTheCause() {
    Layout table = Layout.structOfArrays(MIXED, Box.of(10));
    Layout longer = table.dense(Box.of(11));
    assertRefused(
        () -> CopyPlan.builder(table, table).fields(List.of("x"), List.of("y")), "no field 'y'");
    assertRefused(
        () -> CopyPlan.builder(table, table).fields(new int[] {3}, new int[] {0}),
        "no field with id 3");
    assertRefused(
        () -> CopyPlan.builder(table, table).fields(List.of("x", "x"), List.of("x", "x")),
        "'x' is repeated");
    assertRefused(
        () -> CopyPlan.builder(table, table).fields(ids(2), ids(3)), "2 source fields with 3");
    assertRefused(
        () -> CopyPlan.builder(table, table).fields(List.of("x"), List.of("id")).build(),
        "'x' has type double but target field 'id' has type int");
    assertRefused(() -> CopyPlan.of(table, longer), "outside the source's bounds [0, 10)");
    assertRefused(() -> CopyPlan.of(longer, table, Box.of(11)), "outside the target's");
    assertRefused(() -> CopyPlan.of(table, table, Box.of(2, 2)), "1 dimension");
    assertRefused(
        () -> CopyPlan.builder(table, table).reduce(Reduction.SUM).build(),
        "Cannot reduce field 'flag'");
    assertRefused(
        () -> CopyPlan.builder(Layout.longs(1), Layout.doubles(1)).reduce(Reduction.MAX).build(),
        "one type");
  }

  @Test
  void runningRefusesBeforeAByteIsWritten() {
    CopyPlan plan = CopyPlan.of(Layout.ints(8), Layout.ints(8));
    MemorySegment source = counting(8);
    MemorySegment target = counting(24).asSlice(32);

    assertRefused(
        () -> plan.run(source.asSlice(4), target), "source has 28 bytes but its layout needs 32");
    assertRefused(() -> plan.run(source, target.asSlice(0, 31)), "target has 31 bytes");
    assertRefused(() -> plan.run(source, target.asReadOnly()), "read-only");
    assertRefused(() -> plan.cursor(target.asSlice(31), target), "overlap");
    assertRefused(() -> plan.cursor(source, target).step(0), "positive");

    assertThat(target.toArray(JAVA_INT)).isEqualTo(IntStream.range(8, 24).toArray());
  }

  @Test
  void twoViewsOfOneArrayOverlapButTwoArraysDoNot() {
    CopyPlan plan = CopyPlan.of(Layout.ints(2), Layout.ints(2));
    int[] one = {1, 2, 3};
    int[] other = new int[2];

    assertRefused(
        () -> plan.run(MemorySegment.ofArray(one), MemorySegment.ofArray(one).asSlice(4)),
        "overlap");
    plan.run(MemorySegment.ofArray(one), MemorySegment.ofArray(other));

    assertThat(other).containsExactly(1, 2);
  }

  private MemorySegment counting(int count) {
    return arena.allocateFrom(JAVA_INT, ids(count));
  }

  private static int[] ids(int count) {
    return IntStream.range(0, count).toArray();
  }

  /** Takes a power of two. */
  private static int[] permuted(int count) {
    return IntStream.range(0, count).map(i -> (i * 37 + 11) % count).toArray();
  }
}
