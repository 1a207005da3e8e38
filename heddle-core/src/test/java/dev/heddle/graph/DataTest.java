package dev.heddle.graph;

import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DataTest {
  @Test
  void aSumOfDoublesHasTheSameBitsOnAnyNumberOfWorkers() {
    double[] terms = Seeds.random("reproducible sum").doubles(3001, -1e9, 1e9).toArray();
    Set<Double> sums = new HashSet<>();
    for (int workers : new int[] {1, 2, 3, 8}) {
      try (Heddle heddle = Heddle.builder().threads(workers).window(100 * workers).start();
          Graph graph = heddle.graph()) {
        var total = graph.value(0.0);
        Use<Double> add = reduce(total, Double::sum);
        for (double term : terms) {
          Task task = graph.task("term");
          var share = task.use(add);
          task.run(() -> share.set(term));
        }
        sums.add(graph.get(total));
      }
    }
    assertThat(sums).hasSize(1);
    assertThat(sums.iterator().next()).isBetween(sum(terms) - 0.01, sum(terms) + 0.01);
  }

  private static double sum(double[] terms) {
    return Arrays.stream(terms).sum();
  }

  @Test
  void getWaitsOnlyForItsOwnParcel() {
    try (var f = new Fixture()) {
      var data = f.longs("data");
      var gate = new CompletableFuture<Void>();
      f.graph.task("held").after(gate).run(write(data.at(0)), out -> store(out, 1));
      f.graph.task("quick").run(write(data.at(1)), out -> store(out, 2));
      assertThat(load(f.graph.get(data.at(1)))).isEqualTo(2);
      gate.complete(null);
      assertThat(load(f.graph.get(data.at(0)))).isEqualTo(1);
    }
  }

  @Test
  void anOutputCanBeTrimmedUntilItsNextWrite() {
    try (var f = new Fixture()) {
      var text = f.graph.parcel("text", Layout.bytes(100));
      List<Long> sizes = new CopyOnWriteArrayList<>();
      Task task = f.graph.task("trim");
      var out = task.use(write(text));
      task.run(() -> out.set(out.get().asSlice(0, 7)));
      f.graph.task("update").run(update(text), segment -> sizes.add(segment.byteSize()));
      sizes.add(f.graph.get(text).byteSize());
      f.graph.task("write").run(write(text), segment -> sizes.add(segment.byteSize()));
      sizes.add(f.graph.get(text).byteSize());
      assertThat(sizes).containsExactly(7L, 7L, 100L, 100L);

      Task bad = f.graph.task("bad");
      var suffix = bad.use(write(text));
      bad.run(() -> suffix.set(suffix.get().asSlice(1)));
      assertThatThrownBy(f.graph::await).hasMessageContaining("prefix");
    }
  }

  @Test
  void arraysAreCopiedInAndOutAndBodiesSeeNativeMemory() {
    try (var f = new Fixture()) {
      double[] values = {1, 2, 3};
      var x = f.graph.parcel("x", Layout.doubles(3));
      f.graph.set(x, MemorySegment.ofArray(values));
      values[0] = -1;
      f.graph.task("mark").run(update(x), v -> v.setAtIndex(JAVA_DOUBLE, 2, v.isNative() ? 9 : 0));
      assertThat(f.graph.get(x, MemorySegment.ofArray(values))).isEqualTo(24);
      assertThat(values).containsExactly(1, 2, 9);
      assertThatThrownBy(() -> f.graph.get(x, MemorySegment.ofArray(new double[2])))
          .hasMessage("The target has 16 bytes, and x has 24");
    }
  }

  @Test
  void aMappedFileIsUpdatedInPlaceTileByTile(@TempDir Path folder) throws IOException {
    Path file = Files.write(folder.resolve("image"), new byte[7 * 10]);
    try (var f = new Fixture();
        Arena arena = Arena.ofShared();
        var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      MemorySegment mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 70, arena);
      TiledArray image = f.graph.tiles("image", mapped, Layout.bytes(7, 10), 3, 4);
      byte number = 0;
      for (Box box : image.boxes()) {
        byte value = ++number;
        f.graph.task("paint", box).run(write(image.at(box)), tile -> tile.fill(value));
      }
      f.graph.await();
    }
    byte[] saved = Files.readAllBytes(file);
    for (int i = 0; i < saved.length; i++) {
      assertThat(saved[i]).isEqualTo((byte) (i / 10 / 3 * 3 + i % 10 / 4 + 1));
    }
  }

  @Test
  void aHaloArrivesDenseAndDependsOnlyOnTheTilesThatItOverlaps() {
    try (var f = new Fixture()) {
      int[] numbers = IntStream.range(0, 6 * 6).toArray();
      TiledArray grid = f.graph.tiles("grid", Layout.ints(6, 6), 2, 2);
      f.graph.set(grid, MemorySegment.ofArray(numbers));
      var gate = new CompletableFuture<Void>();
      f.graph.task("far").after(gate).run(update(grid.tile(2, 2)), tile -> tile.fill((byte) 0));
      var halo = f.graph.objectSpace("halo", Integer.class, int[].class).at(0);
      Task task = f.graph.task("corner");
      var in = task.use(read(grid, Box.of(2, 2).grow(1)));
      var out = task.use(write(halo));
      task.run(() -> out.set(in.get().toArray(JAVA_INT)));

      assertThat(in.layout().bounds()).isEqualTo(Box.of(3, 3));
      assertThat(f.graph.get(halo)).containsExactly(0, 1, 2, 6, 7, 8, 12, 13, 14);
      gate.complete(null);
      f.graph.get(grid, MemorySegment.ofArray(numbers));
      assertThat(numbers).startsWith(0, 1, 2).endsWith(33, 0, 0);
      assertThatThrownBy(() -> grid.at(Box.of(3, 3))).hasMessageContaining("is not a tile of grid");
    }
  }

  @Test
  void readingSomeFieldsMovesOnlyThose() {
    try (var f = new Fixture()) {
      Fields fields = Fields.uniform(1000, JAVA_LONG);
      Layout rows = Layout.arrayOfStructs(fields, Box.of(500));
      MemorySegment table = rows.allocate(Arena.ofAuto());
      for (int i = 0; i < 500 * 1000; i++) {
        table.setAtIndex(JAVA_LONG, i, i);
      }
      var seen = new AtomicReference<long[]>();
      f.graph
          .task("project")
          .run(
              read(f.graph.wrap(table, rows), fields.select(7, 3)),
              some -> seen.set(some.toArray(JAVA_LONG)));
      f.graph.await();
      assertThat(seen.get()).hasSize(1000).startsWith(7, 3, 1007, 1003);
      assertThat(f.heddle.statistics().peakBytes()).isLessThan(rows.byteSize() / 10);
    }
  }

  @Test
  void aCopyIsATask() {
    try (var f = new Fixture()) {
      Fields fields = Fields.uniform(2, JAVA_INT);
      var columns = f.graph.parcel("columns", Layout.structOfArrays(fields, Box.of(3)));
      var rows = f.graph.parcel("rows", Layout.arrayOfStructs(fields, Box.of(3)));
      var source = MemorySegment.ofArray(new int[] {1, 2, 3, 4, 5, 6});
      f.graph.task("fill").run(write(columns), out -> out.copyFrom(source));
      f.graph.copy(columns, rows, CopyPlan.of(columns.layout(), rows.layout()));
      f.graph.task("clear").run(write(columns), out -> out.fill((byte) 0));
      assertThat(f.graph.get(rows).toArray(JAVA_INT)).containsExactly(1, 4, 2, 5, 3, 6);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aLargeCopyIsSpreadOverTheWorkersAndKeepsItsPlaceInTheOrder(int workers) {
    int side = 1000;
    Fields fields = Fields.uniform(side, JAVA_INT);
    int[] numbers = IntStream.range(0, side * side).toArray();
    try (Heddle heddle = Heddle.builder().threads(workers).start();
        Graph graph = heddle.graph()) {
      var columns = graph.parcel("columns", Layout.structOfArrays(fields, Box.of(side)));
      var rows = graph.parcel("rows", Layout.arrayOfStructs(fields, Box.of(side)));
      graph.set(columns, MemorySegment.ofArray(numbers));
      graph.copy(columns, rows, CopyPlan.of(columns.layout(), rows.layout()));
      graph.task("clear").run(write(columns), out -> out.fill((byte) 0));
      Arrays.setAll(numbers, i -> i % side * side + i / side);
      assertThat(Arrays.mismatch(graph.get(rows).toArray(JAVA_INT), numbers)).isEqualTo(-1);
      graph.await();
    }
  }

  @Test
  void takeKeepsTheMemoryAndOnceParcelsAreFreedAfterTheirReaders() {
    try (var f = new Fixture()) {
      var u = f.longs("u").once(_ -> 1);
      Set<Long> addresses = ConcurrentHashMap.newKeySet();
      f.graph.task("start").run(write(u.at(0)), out -> store(out, 3));
      for (int i = 0; i < 20; i++) {
        f.graph.task("pass").run(take(u.at(i), u.at(i + 1)), v -> addresses.add(v.address()));
      }
      assertThat(load(f.graph.get(u.at(20)))).isEqualTo(3);
      f.graph.await();
      assertThat(addresses).hasSize(1);
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void aSpaceCannotSeeContentsThatAreGone() {
    try (var f = new Fixture()) {
      var list = f.graph.value(new ArrayList<String>());
      var readers = f.graph.taskSpace("reader", Integer.class);
      readers.define((_, task) -> task.run(read(list), _ -> {})).create(0);
      f.graph.task("change").run(update(list), items -> items.add("late"));
      assertThatThrownBy(f.graph::await).hasMessageContaining("updated in place");
      readers.create(1);
      assertThatThrownBy(f.graph::await).hasMessageContaining("has changed since");
    }
  }

  @Test
  void parallelLoopsCoverEveryIndexOnceAndNest() {
    try (Heddle heddle = Heddle.builder().threads(3).start()) {
      int[] hits = new int[1000 * 10];
      heddle.parallelFor(0, 1000, i -> heddle.parallelFor(0, 10, j -> hits[10 * i + j]++));
      assertThat(hits).containsOnly(1);

      var covered = new AtomicLong();
      heddle.parallelFor(
          Long.MAX_VALUE - 25, Long.MAX_VALUE, 10, (from, to) -> covered.addAndGet(to - from));
      heddle.parallelFor(5, 5, _ -> covered.set(-1));
      assertThat(covered).hasValue(25);
      assertThatThrownBy(() -> heddle.parallelFor(0, 100, i -> hits[0] /= i - 40))
          .hasCauseInstanceOf(ArithmeticException.class);
    }
  }

  @Test
  void aSpaceTaskThatAnOrderedOneCreatesKeepsItsInputWhileItRuns() throws Exception {
    try (var f = new Fixture()) {
      var x = f.longs("x").at(0);
      var reading = new CountDownLatch(1);
      var seen = new AtomicLong();
      f.graph.task("one").run(write(x), out -> store(out, 1));
      var readers = f.graph.taskSpace("reader", Integer.class);
      readers.define(
          (_, task) ->
              task.run(
                  read(x),
                  in -> {
                    reading.countDown();
                    Thread.sleep(50);
                    seen.set(load(in));
                  }));
      f.graph.await();
      f.graph.task("creator").run(() -> readers.create(0));
      reading.await();
      f.graph.task("two").run(write(x), out -> store(out, 2));
      f.graph.await();
      assertThat(seen).hasValue(1);
    }
  }

  @Test
  void aKeptParcelOutlivesItsCountOfReaders() {
    try (var f = new Fixture()) {
      var x = f.longs("x").once(_ -> 1).keep(key -> key == 0);
      for (int key : List.of(0, 1)) {
        f.graph.task("write", key).run(write(x.at(key)), out -> store(out, 7 + key));
        assertThat(load(f.graph.get(x.at(key)))).isEqualTo(7 + key);
      }
      assertThat(load(f.graph.get(x.at(0)))).isEqualTo(7);
      assertThatThrownBy(() -> f.graph.get(x.at(1))).hasMessageContaining("x[1]");
    }
  }
}
