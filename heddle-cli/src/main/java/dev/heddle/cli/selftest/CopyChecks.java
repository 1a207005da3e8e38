package dev.heddle.cli.selftest;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.copy.Accessor;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyCursor;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.queue.WorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Checks of planned copies, each against arithmetic on the indices. */
final class CopyChecks {
  private CopyChecks() {}

  static List<Check> all() {
    return List.of(
        new Check("copy.fields", CopyChecks::fields),
        new Check("copy.transpose", CopyChecks::transpose),
        new Check("copy.cursor", CopyChecks::cursor),
        new Check("copy.fill", CopyChecks::fill),
        new Check("copy.reduce", CopyChecks::reduceOnWorkers),
        new Check("copy.refusal", CopyChecks::refusal));
  }

  /** Reverses 4,096 fields of 8 values. */
  private static void fields() {
    Layout table = Layout.structOfArrays(Fields.uniform(4096, JAVA_INT), Box.of(8));
    int[] ids = IntStream.range(0, 4096).toArray();
    int[] reversed = IntStream.of(ids).map(id -> 4095 - id).toArray();
    CopyPlan plan = CopyPlan.builder(table, table).fields(reversed, ids).build();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment target = table.allocate(arena);
      plan.run(counting(table, arena), target);
      requireInts(target, i -> (4095 - i / 8) * 8 + i % 8);
    }
  }

  /** Turns padded records of mixed sizes into arrays. */
  private static void transpose() {
    Fields fields = Fields.of(JAVA_BYTE, JAVA_DOUBLE, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT);
    Layout rows = Layout.arrayOfStructs(fields, Box.of(3000));
    Layout columns = Layout.structOfArrays(fields, rows.bounds());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment source = counting(rows, arena);
      MemorySegment target = columns.allocate(arena);
      CopyPlan.of(rows, columns).run(source, target);
      for (int id = 0; id < fields.size(); id++) {
        Accessor from = rows.field(id);
        Accessor to = columns.field(id);
        long bytes = fields.byId(id).byteSize();
        for (int point = 0; point < 3000; point++) {
          MemorySegment value = source.asSlice(from.offset(point), bytes);
          Check.require(
              value.mismatch(target.asSlice(to.offset(point), bytes)) < 0,
              "a value was lost in transposing");
        }
      }
    }
  }

  /** Extracts a box of a volume in steps that split its rows and its values. */
  private static void cursor() {
    Layout volume = Layout.ints(10, 10, 10);
    Layout inner = volume.dense(volume.bounds().grow(-1));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment target = inner.allocate(arena);
      CopyCursor cursor = CopyPlan.of(volume, inner).cursor(counting(volume, arena), target);
      while (!cursor.isDone()) {
        Check.require(cursor.step(13) <= 13, "a step passed its budget");
      }
      requireInts(target, i -> 111 + i / 64 * 100 + i / 8 % 8 * 10 + i % 8);
    }
  }

  private static void fill() {
    Layout grid = Layout.ints(4, 1000);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment target = counting(grid, arena);
      FillPlan.builder(grid)
          .box(Box.range(1, 4).by(0, 900))
          .set(grid.fields(), -1)
          .build()
          .run(target);
      requireInts(target, i -> i >= 1000 && i % 1000 < 900 ? -1 : i);
    }
  }

  private static void reduceOnWorkers() throws InterruptedException {
    Layout array = Layout.ints(400_000);
    CopyPlan add = CopyPlan.builder(array, array).reduce(Reduction.SUM).build();
    try (Arena arena = Arena.ofShared();
        WorkQueue queue = WorkQueue.start()) {
      MemorySegment target = counting(array, arena);
      add.runAsync(queue, counting(array, arena), target).await();
      requireInts(target, i -> 2 * i);
    }
  }

  private static void refusal() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment both = counting(Layout.ints(100), arena);
      boolean refused = false;
      try {
        CopyPlan.of(Layout.ints(60), Layout.ints(60)).run(both, both.asSlice(160));
      } catch (IllegalArgumentException _) {
        refused = true;
      }
      Check.require(refused, "a copy onto its own source was not refused");
      requireInts(both, i -> i);
    }
  }

  private static MemorySegment counting(Layout layout, Arena arena) {
    return arena.allocateFrom(
        JAVA_INT, IntStream.range(0, (int) layout.byteSize() / Integer.BYTES).toArray());
  }

  private static void requireInts(MemorySegment segment, IntUnaryOperator expected) {
    int[] values =
        IntStream.range(0, (int) segment.byteSize() / Integer.BYTES).map(expected).toArray();
    long wrong = segment.mismatch(MemorySegment.ofArray(values));
    Check.require(wrong < 0, "byte " + wrong + " of the target is wrong");
  }
}
