package dev.heddle.graph;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Parcel;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a task's memory holds when its work begins on a device. */
class DeviceStartTest {
  private static final Grid GRID = Grid.of(1, 4);
  private static final Layout SMALL = Layout.ints(33);
  private static final String SOURCE =
      """
      KERNEL void add(GLOBAL int* x, int n) {
        for (int i = THREAD_X; i < n; i += THREADS_X) x[i] += 1;
      }
      KERNEL void pass(GLOBAL int* from, GLOBAL int* to, int n) {
        for (int i = THREAD_X; i < n; i += THREADS_X) to[i] += ++from[i];
      }
      KERNEL void copy(GLOBAL const int* from, GLOBAL int* to, int n) {
        for (int i = THREAD_X; i < n; i += THREADS_X) to[i] = from[i];
      }
      KERNEL void spread(GLOBAL const int* halo, GLOBAL int* tile, int n) {
        tile[THREAD_X] += 1;
        for (int i = 0; i < n; i++) tile[THREAD_X] += halo[i];
      }
      KERNEL void least(GLOBAL int* share, int value) { ATOMIC_MIN(share, value); }
      """;
  private static final Kernel ADD = Kernel.of("add", SOURCE);
  private static final Kernel PASS = Kernel.of("pass", SOURCE);
  private static final Kernel COPY = Kernel.of("copy", SOURCE);
  private static final Kernel SPREAD = Kernel.of("spread", SOURCE);
  private static final Kernel LEAST = Kernel.of("least", SOURCE);

  private enum Form {
    LAUNCH,
    RESIDENT,
    BODY,
    COLLECTIVE;

    /** Submits {@link #PASS} from scratch to an output, which gives ones if both were zeros. */
    void pass(Heddle heddle, Graph graph, Use<MemorySegment> output, Layout layout) {
      int n = (int) (layout.byteSize() / 4);
      Consumer<Task> describe =
          task -> {
            var from = task.use(scratch(layout));
            var to = task.use(output);
            if (this == BODY) {
              task.launch(stream -> stream.launch(PASS, GRID, from.onDevice(), to.onDevice(), n));
            } else {
              task.kernel(PASS, GRID, from, to, n);
            }
            (this == RESIDENT ? task.resident() : task).run();
          };
      if (this == COLLECTIVE) {
        graph.collective("pass", heddle.world(), (_, task) -> describe.accept(task));
      } else {
        describe.accept(graph.task("pass"));
      }
    }
  }

  private static int[] ints(Graph graph, Parcel<MemorySegment> parcel) {
    return graph.get(parcel).toArray(JAVA_INT);
  }

  /** Leaves another graph's bytes at the start of the device's memory. */
  private static void soil(Heddle heddle, Layout layout) {
    try (Graph graph = heddle.graph()) {
      var secret = graph.wrap(layout.allocate(Arena.ofAuto()).fill((byte) 0x55), layout);
      graph.task("soil").kernel(ADD, GRID, update(secret), 0).run();
      graph.await();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "OPENCL, checking, false",
    "OPENCL, checking, true",
    "OPENCL, opencl-svm, false",
    "CUDA, checking, false",
    "CUDA, resident-workers, 1"
  })
  void writeAndScratchStartAsZerosInEveryForm(Backend backend, String setting, String value) {
    backend.run(
        settings -> settings.with(setting, value),
        heddle -> {
          for (Form form : Form.values()) {
            if (form == Form.COLLECTIVE && setting.equals("opencl-svm")) {
              continue;
            }
            soil(heddle, Layout.ints(1024));
            try (Graph graph = heddle.graph()) {
              var x = graph.parcel("x", SMALL);
              for (int round = 0; round < 2; round++) {
                form.pass(heddle, graph, write(x), SMALL);
                assertThat(ints(graph, x)).as("%s, round %d", form, round).containsOnly(1);
              }
            }
          }
        });
  }

  @Test
  void aResidentTaskWithLargeOrManyBuffersStartsAsZerosToo() {
    Backend.OPENCL.run(
        heddle -> {
          Layout large = Layout.ints(300_000);
          try (Graph graph = heddle.graph()) {
            var x = graph.parcel("x", large);
            var y = graph.parcel("y", SMALL);
            for (int round = 0; round < 2; round++) {
              Form.RESIDENT.pass(heddle, graph, write(x), large);
              Task crowded = graph.task("crowded");
              for (int i = 0; i < 16; i++) {
                crowded.use(scratch(SMALL));
              }
              crowded.kernel(ADD, GRID, write(y), 33).resident().run();
            }
            assertThat(ints(graph, x)).containsOnly(1);
            assertThat(ints(graph, y)).containsOnly(1);
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void everyWriteOfAResidentChainAndOfEachReplayStartsAsZeros(Backend backend) {
    backend.run(
        heddle -> {
          try (Graph graph = heddle.graph()) {
            var x = graph.parcel("x", SMALL);
            var sum = graph.parcel("sum", SMALL);
            // Behind a gate, so that the whole chain is there when it starts.
            var gate = new CompletableFuture<Boolean>();
            graph.task("gate").after(gate).kernel(ADD, GRID, write(sum), 33).run();
            for (int i = 0; i < 200; i++) {
              step(graph, x, sum);
            }
            gate.complete(true);
            assertThat(ints(graph, sum)).containsOnly(201);
          }
          List<Parcel<MemorySegment>> sums = new ArrayList<>();
          try (Recording steps =
              heddle.record(
                  graph -> {
                    var x = graph.parcel("x", SMALL);
                    sums.add(graph.parcel("sum", SMALL));
                    for (int i = 0; i < 4; i++) {
                      step(graph, x, sums.getFirst());
                    }
                  })) {
            for (int i = 0; i < 5; i++) {
              steps.replay();
            }
            assertThat(steps.get(sums.getFirst()).toArray(JAVA_INT)).containsOnly(20);
          }
        });
  }

  private static void step(Graph graph, Parcel<MemorySegment> x, Parcel<MemorySegment> sum) {
    graph.task("step").kernel(PASS, GRID, write(x), update(sum), 33).resident().run();
  }

  @ParameterizedTest
  @EnumSource
  void aShareStartsAtItsOperatorsIdentity(Backend backend) {
    backend.run(heddle -> assertThat(leastOfAll(heddle, _ -> Place.device(0))).isEqualTo(5));
  }

  @Test
  void aShareForAnotherRankStartsAtTheIdentityToo() {
    Settings settings = dev.heddle.testkit.device.Pocl.devices(1);
    assertThat(
            Heddle.builder()
                .settings(settings)
                .threads(1)
                .runOnRanks(2, heddle -> leastOfAll(heddle, value -> Place.rank(value % 2))))
        .containsExactly(5, 5);
  }

  private static int leastOfAll(Heddle heddle, Function<Integer, Place> where) {
    try (Graph graph = heddle.graph()) {
      var least = graph.parcel("least", Layout.ints(1));
      var inputs = graph.dataSpace("input", Integer.class, _ -> SMALL).owner(where);
      graph.set(least, MemorySegment.ofArray(new int[] {6}));
      for (int value : List.of(8, 5, 9)) {
        Task task = graph.task("least", value);
        task.use(read(inputs.at(value)));
        task.kernel(LEAST, GRID, reduce(least, Reduction.MIN), value).run();
      }
      return ints(graph, least)[0];
    }
  }

  @Test
  void anOverwriteIsClearedOnlyOfAnotherGraphsBytes() {
    Layout large = Layout.ints(1 << 15);
    Backend.OPENCL.run(
        heddle -> {
          soil(heddle, large);
          try (Graph graph = heddle.graph()) {
            var x = graph.parcel("x", large);
            graph.task("fresh").kernel(ADD, GRID, overwrite(x), 1 << 15).run();
            assertThat(ints(graph, x)).containsOnly(1);
            graph.task("in place").kernel(ADD, GRID, overwrite(x), 1 << 15).run();
            assertThat(ints(graph, x)).containsOnly(2);

            graph.free(x);
            graph.await();
            var y = graph.parcel("y", large);
            graph.task("recycled").kernel(ADD, GRID, overwrite(y), 1 << 15).run();
            assertThat(ints(graph, y)).containsOnly(3);

            graph.free(y);
            graph.await();
            for (int i = 0; i < 2; i++) {
              var shared = heddle.parcel("shared", large);
              graph.task("shared").kernel(ADD, GRID, overwrite(shared), 1 << 15).run();
              assertThat(ints(graph, shared)).containsOnly(1);
              graph.free(shared);
              graph.await();
            }
          }
        });
  }

  @Test
  void thePaddingOfPackedRecordsShowsNoOtherGraph() {
    Layout records = Layout.arrayOfStructs(Fields.of(JAVA_LONG, JAVA_INT), Box.of(4, 4));
    Backend.OPENCL.run(
        heddle -> {
          for (boolean box : List.of(false, true)) {
            soil(heddle, Layout.ints(1024));
            try (Graph graph = heddle.graph()) {
              var array = graph.tiles("array", records.allocate(Arena.ofAuto()), records, 4, 2);
              var seen = graph.parcel("seen", Layout.bytes(128));
              var in = box ? read(array, Box.of(2, 4)) : read(array.tile(0, 0));
              graph.task("look").kernel(COPY, GRID, in, write(seen), 32).run();
              assertThat(graph.get(seen).toArray(JAVA_BYTE)).containsOnly(0);
            }
          }
        });
  }

  @ParameterizedTest
  @CsvSource({
    "OPENCL, false, false",
    "OPENCL, true, false",
    "OPENCL, false, true",
    "CUDA, true, false"
  })
  void aHaloShowsTheOldValuesOfATileThatItsTaskWrites(
      Backend backend, boolean resident, boolean checking) {
    backend.run(
        settings -> settings.with("checking", String.valueOf(checking)),
        heddle -> {
          soil(heddle, Layout.ints(1024));
          int[] expected = new int[12];
          try (Graph graph = heddle.graph()) {
            var array = graph.tiles("array", Layout.ints(expected.length), 4);
            for (int sweep = 0; sweep < 4; sweep++) {
              for (Box tile : array.boxes()) {
                boolean updates = sweep % 2 == 1;
                Task task = graph.task("sweep", tile);
                var halo = task.use(read(array, tile.grow(1)));
                Box seen = halo.layout().bounds();
                var out = updates ? update(array.at(tile)) : write(array.at(tile));
                task.kernel(SPREAD, GRID, halo, out, (int) seen.extent(0));
                (resident ? task.resident() : task).run();

                int sum = Arrays.stream(expected, (int) seen.lower(0), (int) seen.upper(0)).sum();
                for (int i = (int) tile.lower(0); i < tile.upper(0); i++) {
                  expected[i] = (updates ? expected[i] : 0) + sum + 1;
                }
              }
            }
            int[] actual = new int[expected.length];
            graph.get(array, MemorySegment.ofArray(actual));
            assertThat(actual).isEqualTo(expected);
          }
        });
  }

  @Test
  void checkingHoldsAKernelToItsOverwrite() {
    Backend.OPENCL.run(
        settings -> settings.with("checking", "true"),
        heddle -> {
          try (Graph graph = heddle.graph()) {
            var in = graph.parcel("in", SMALL);
            var out = graph.parcel("out", SMALL);
            graph.task("whole").kernel(COPY, GRID, read(in), overwrite(out), 33).run();
            graph.task("some").kernel(COPY, GRID, read(in), write(out), 0).run();
            graph.await();
            graph.task("short").kernel(COPY, GRID, read(in), overwrite(out), 32).resident().run();
            assertThatThrownBy(graph::await).hasMessageContainingAll("short", "byte 128 unwritten");
          }
        });
  }
}
