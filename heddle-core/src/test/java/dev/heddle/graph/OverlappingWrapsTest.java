package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Two parcels cannot use the same wrapped bytes at once if either writes them. */
@Timeout(60)
class OverlappingWrapsTest {
  private static final Layout SQUARE = Layout.longs(2, 2);

  private static void assertRefused(ThrowingCallable call, String... words) {
    assertThatIllegalStateException()
        .isThrownBy(call)
        .withMessageStartingWith("Wrapped memory overlaps")
        .withMessageContainingAll(words);
  }

  private static void increment(Graph graph, Parcel<MemorySegment> parcel) {
    graph.task("increment").run(update(parcel), x -> store(x, load(x) + 1));
  }

  @ParameterizedTest
  @EnumSource
  void theSecondUseIsRefusedAndNamesBoth(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          MemorySegment mine = SQUARE.allocate(Arena.ofAuto());
          arrangement.run(
              heddle,
              2,
              graph -> {
                var column = graph.tiles("columns", mine, SQUARE, 2, 1).tile(0, 1);
                var corner = graph.wrap(mine.asSlice(24), ONE_LONG);
                graph.task("look").run(read(corner), read(column), (_, _) -> {});
                assertRefused(
                    () -> increment(graph, column),
                    "increment writes columns[",
                    "look reads a wrapped segment");
                increment(graph, graph.wrap(mine, ONE_LONG));
                assertRefused(
                    () -> graph.task("late").run(read(graph.wrap(mine, SQUARE)), _ -> {}),
                    "late reads");
              });
          assertThat(mine.toArray(JAVA_LONG)).containsExactly(2, 0, 0, 0);
        });
  }

  @Test
  void aWaitOrACloseEndsTheUseInItsGraphAndForOthers() {
    MemorySegment mine = ONE_LONG.allocate(Arena.ofAuto());
    try (var f = new Fixture()) {
      var first = f.graph.wrap(mine, ONE_LONG);
      Runnable elsewhere = () -> f.heddle.run(g -> increment(g, g.wrap(mine, ONE_LONG)));
      for (int round = 0; round < 3; round++) {
        increment(f.graph, first);
        assertRefused(elsewhere::run, "in another open graph");
        f.graph.await();
        elsewhere.run();
        increment(f.graph, f.graph.wrap(mine, ONE_LONG));
        assertRefused(() -> f.graph.get(first), "get reads");
        f.graph.await();
      }
    }
    assertThat(load(mine)).isEqualTo(9);
  }

  @Test
  void aRecordingUsesItsMemoryOnlyDuringAReplay() {
    MemorySegment mine = ONE_LONG.allocate(Arena.ofAuto());
    try (var f = new Fixture();
        Recording step = f.heddle.record(g -> increment(g, g.wrap(mine, ONE_LONG)))) {
      for (int round = 0; round < 2; round++) {
        increment(f.graph, f.graph.wrap(mine, ONE_LONG));
        assertRefused(step::replay, "a replay writes");
        f.graph.await();
        step.replay();
      }
    }
    assertThat(load(mine)).isEqualTo(4);
  }

  @Test
  void aTaskOfASpaceIsRefusedToo() {
    MemorySegment mine = ONE_LONG.allocate(Arena.ofAuto());
    try (var f = new Fixture()) {
      increment(f.graph, f.graph.wrap(mine, ONE_LONG));
      var again = f.graph.wrap(mine, ONE_LONG);
      TaskSpace<Integer> space = f.graph.taskSpace("look", Integer.class);
      space.define((_, task) -> task.run(read(again), _ -> {}));
      Throwable thrown =
          catchThrowable(
              () -> {
                space.create(0);
                f.graph.await();
              });
      assertThat(thrown).hasMessageContaining("Wrapped memory overlaps");
    }
  }

  @Test
  void viewsFieldsAndTilesAreRefusedExactlyWhenTheyShareAByte() {
    SplittableRandom random = Seeds.random("overlapping wraps");
    MemorySegment mine = Arena.ofAuto().allocate(8192, 64);
    try (Heddle heddle = Heddle.builder().device("none").threads(1).start()) {
      for (int round = 0; round < 300; round++) {
        Layout whole = randomLayout(random);
        heddle.run(graph -> useRandomParts(graph, mine, whole, random));
      }
    }
  }

  private static Layout randomLayout(SplittableRandom random) {
    Box box = Box.of(random.longs(random.nextInt(1, 4), 1, 7).toArray());
    Fields fields = Fields.uniform(random.nextInt(1, 4), JAVA_INT);
    Layout.Builder builder = Layout.builder(fields, box);
    return switch (random.nextInt(3)) {
      case 0 -> builder.build();
      case 1 -> builder.arrayOfStructs().build();
      default -> builder.arrayOfStructs(24).build();
    };
  }

  private static void useRandomParts(
      Graph graph, MemorySegment mine, Layout whole, SplittableRandom random) {
    BitSet used = new BitSet();
    BitSet written = new BitSet();
    for (int i = 0; i < 12; i++) {
      Layout layout = random.nextInt(5) == 0 ? randomLayout(random) : whole;
      int shift = 4 * random.nextInt(8);
      MemorySegment memory = mine.asSlice(shift);
      long[] extents = random.longs(layout.bounds().dimensions(), 1, 4).toArray();
      var array = graph.tiles("array", memory, layout, extents);
      Box box = array.boxes().get(random.nextInt(array.boxes().size()));
      var parcel = random.nextBoolean() ? array.at(box) : graph.wrap(memory, layout.view(box));
      boolean writes = random.nextBoolean();
      BitSet bytes = bytesOf(layout.view(box), shift);
      Throwable thrown =
          catchThrowable(
              () -> graph.task("use").run(writes ? update(parcel) : read(parcel), _ -> {}));
      assertThat(thrown != null)
          .as("%s of %s: %s", box, layout, thrown)
          .isEqualTo(bytes.intersects(writes ? used : written));
      if (thrown == null) {
        used.or(bytes);
        written.or(writes ? bytes : new BitSet());
      }
    }
  }

  private static BitSet bytesOf(Layout view, int shift) {
    byte[] marks = new byte[Math.toIntExact(view.byteSize())];
    MemorySegment memory = MemorySegment.ofArray(marks);
    FillPlan.builder(view).set(view.fields(), -1L).build().run(memory);
    BitSet bytes = new BitSet();
    for (int at = 0; at < marks.length; at++) {
      bytes.set(shift + at, memory.get(ValueLayout.JAVA_BYTE, at) != 0);
    }
    return bytes;
  }

  /** Comparing each pair would take far longer than the time limit. */
  @Test
  void manyColumnsAndManyWrapsOfOneInputCostNoMoreEach() {
    int columns = 50_000;
    Layout matrix = Layout.longs(4, columns);
    MemorySegment mine = Arena.ofAuto().allocate(matrix.byteSize() + 8, 8);
    MemorySegment input = mine.asSlice(matrix.byteSize());
    store(input, 7);
    List<Parcel<MemorySegment>> alive = new ArrayList<>();
    try (var f = new Fixture()) {
      for (int i = 0; i < columns; i++) {
        long at = i;
        var in = f.graph.wrap(input, ONE_LONG);
        var column = f.graph.wrap(mine, matrix.view(Box.range(0, 4).by(i, i + 1)));
        alive.addAll(List.of(in, column));
        f.graph
            .task("copy")
            .run(read(in), update(column), (x, out) -> out.setAtIndex(JAVA_LONG, at, load(x)));
      }
      assertRefused(() -> increment(f.graph, alive.getFirst()), "copy reads");
      f.graph.await();
    }
    assertThat(mine.asSlice(0, 8L * columns).toArray(JAVA_LONG)).containsOnly(7);
  }

  @Test
  void aLoopThatWrapsWithoutEndKeepsOnlyItsLatestParcels() {
    MemorySegment mine = Arena.ofAuto().allocate(JAVA_LONG, 2000);
    try (var f = new Fixture()) {
      List<WeakReference<Object>> watched = new ArrayList<>();
      for (int i = 0; i < 2000; i++) {
        var parcel = f.graph.wrap(mine.asSlice(8L * i), ONE_LONG);
        f.graph.set(parcel, MemorySegment.ofArray(new long[] {i}));
        watched.add(new WeakReference<>(parcel));
      }
      System.gc();
      assertThat(watched.subList(0, 900).stream().map(WeakReference::get)).containsOnlyNulls();
    }
  }
}
