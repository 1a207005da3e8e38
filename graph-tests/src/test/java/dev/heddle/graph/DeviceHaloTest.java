package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Boxes on devices that cover a tile which the task writes, or one that was freed. */
@Timeout(120)
class DeviceHaloTest {
  private static final int TILE = 4;
  private static final Layout LINE = Layout.longs(3 * TILE);
  private static final Grid ONE = Grid.of(1, 1);
  private static final List<Function<Parcel<MemorySegment>, Use<MemorySegment>>> CHANGES =
      List.of(Use::update, Use::write, Use::overwrite);

  private static final Kernel STEP =
      Kernel.of(
          "halo_step",
          """
          KERNEL void halo_step(GLOBAL const long* in, long count, GLOBAL long* out) {
            for (int i = 0; i < 4; i++) {
              unsigned long hash = i + 1;
              for (long j = 0; j < count; j++) hash = 31 * hash + in[j];
              out[i] = hash;
            }
          }
          """);

  private static void step(MemorySegment in, MemorySegment out) {
    for (int i = 0; i < TILE; i++) {
      long hash = i + 1L;
      for (long value : in.toArray(ValueLayout.JAVA_LONG)) {
        hash = 31 * hash + value;
      }
      out.setAtIndex(ValueLayout.JAVA_LONG, i, hash);
    }
  }

  @Test
  void aTaskSeesTheOldValuesWhereverItRunsAndWhereverTheyAre() {
    SplittableRandom random = Seeds.random("halos in place on devices");
    try (Heddle heddle = Pocl.twoDevices().threads(2).start()) {
      for (int round = 0; round < 30; round++) {
        try (Graph graph = heddle.graph()) {
          TiledArray array =
              round % 3 == 0
                  ? graph.tiles("wrapped", LINE.allocate(Arena.ofAuto()), LINE, TILE)
                  : graph.tiles("own", LINE, TILE);
          long[] expected = new long[3 * TILE];
          for (int i = 0; i < 20; i++) {
            submitStep(graph, array, expected, random);
          }
          long[] result = new long[expected.length];
          graph.get(array, MemorySegment.ofArray(result));
          assertThat(result).isEqualTo(expected);
        }
      }
    }
  }

  private static void submitStep(
      Graph graph, TiledArray array, long[] expected, SplittableRandom random) {
    Box tile = array.boxes().get(random.nextInt(3));
    Box box = tile.grow(random.nextInt(2)).intersect(LINE.bounds());
    long[] old = Arrays.copyOfRange(expected, (int) box.lower(0), (int) box.upper(0));
    step(MemorySegment.ofArray(old), MemorySegment.ofArray(expected).asSlice(8 * tile.lower(0)));

    Task task = graph.task("step", tile);
    var out = task.use(CHANGES.get(random.nextInt(3)).apply(array.at(tile)));
    var in = task.use(read(array, box));
    Place device = Place.device(random.nextInt(2));
    long count = box.volume();
    switch (random.nextInt(4)) {
      case 0 -> task.run(() -> step(in.get(), out.get()));
      case 1 -> task.at(device).kernel(STEP, ONE, in, count, out).run();
      case 2 -> task.at(device).kernel(STEP, ONE, in, count, out).resident().run();
      default ->
          task.at(device)
              .launch(stream -> stream.launch(STEP, ONE, in.onDevice(), count, out.onDevice()))
              .run();
    }
  }

  @Test
  void aKernelCannotReadOrUpdateAFreedTile() {
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      TiledArray array = graph.tiles("array", LINE, TILE);
      graph.free(array.tile(0));
      var other = graph.parcel("other", Layout.longs(TILE));
      graph.task("box").kernel(STEP, ONE, read(array, Box.range(3, 5)), 2L, update(other)).run();
      assertThatThrownBy(graph::await).hasMessageContaining("array[[0, 4)] has been freed");
      graph.task("tile").kernel(STEP, ONE, read(array.tile(1)), 2L, update(array.tile(0))).run();
      assertThatThrownBy(graph::await).hasMessageContaining("array[[0, 4)] has been freed");
    }
  }
}
