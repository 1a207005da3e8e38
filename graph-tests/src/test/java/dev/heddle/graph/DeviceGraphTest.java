package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Device;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceGraphTest {
  private static final int COUNT = 8192;
  private static final Layout BLOCK = Layout.longs(COUNT);
  private static final long BYTES = BLOCK.byteSize();
  private static final Grid GRID = Grid.of(2, 4);
  private static final Place DEVICE = Place.device(0);
  private static final Kernel ADD =
      Kernel.of(
          "add",
          """
          KERNEL void add(GLOBAL long* x, long amount, long n) {
            for (long i = GLOBAL_X; i < n; i += GLOBAL_THREADS_X) x[i] += amount;
          }
          """);
  private static final Kernel BLUR =
      Kernel.of(
          "blur",
          """
          KERNEL void blur(GLOBAL const long* in, GLOBAL long* out, long first, long planes,
              long skipped, long available, long area) {
            for (long i = GLOBAL_X; i < planes * area; i += GLOBAL_THREADS_X) {
              long at = i + skipped * area;
              long below = at >= area ? in[at - area] : 0;
              long above = at + area < available * area ? in[at + area] : 0;
              out[i] = below + 2 * in[at] + above + first;
            }
          }
          """);

  private static Task add(Graph graph, Use<MemorySegment> use, long amount) {
    return graph.task("add", amount).kernel(ADD, GRID, use, amount, (long) COUNT);
  }

  private static long last(MemorySegment segment) {
    return segment.getAtIndex(JAVA_LONG, COUNT - 1);
  }

  @Test
  void aChainStaysOnItsOwnersDeviceAndWrappedMemoryIsCurrentAfterTheWait() {
    MemorySegment mine = BLOCK.allocate(Arena.ofAuto());
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      var x = graph.tiles("x", mine, BLOCK, COUNT).owner(_ -> DEVICE).tile(0);
      for (int i = 0; i < 10; i++) {
        add(graph, update(x), 1).run();
      }
      var beforeWait = new AtomicLong(-1);
      graph.task("peek").after(x).run(() -> beforeWait.set(last(mine)));
      graph.await();
      assertThat(beforeWait).as("nothing is written back until it is needed").hasValue(0);
      assertThat(last(mine)).isEqualTo(10);

      mine.setAtIndex(JAVA_LONG, COUNT - 1, 100);
      add(graph, update(x), 1).run();
      graph.await();
      assertThat(last(mine)).isEqualTo(101);
      assertThat(heddle.statistics().launchTasks()).isEqualTo(11);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void memoryForOneTaskIsEnoughForTemporariesOfThreeTimesItsSize(boolean resident) {
    try (Heddle heddle = Pocl.oneDevice().deviceMemory(2 * BYTES).start();
        Graph graph = heddle.graph()) {
      var parts = graph.dataSpace("part", Integer.class, _ -> BLOCK).owner(_ -> DEVICE);
      for (int i = 0; i < 18; i++) {
        Task task = add(graph, update(parts.at(i % 6)), i);
        task.use(scratch(BLOCK));
        (resident ? task.resident() : task).run();
      }
      for (int i = 0; i < 6; i++) {
        assertThat(last(graph.get(parts.at(i)))).isEqualTo(3L * i + 18);
      }
      assertThat(heddle.statistics().evictions()).isGreaterThanOrEqualTo(5);
    }
  }

  @Test
  void buffersOfMixedSizesFitHoweverEarlierOnesSplitTheMemory() {
    SplittableRandom random = Seeds.random("fragmentation");
    try (Heddle heddle = Pocl.oneDevice().deviceMemory(4 * BYTES).start();
        Graph graph = heddle.graph()) {
      var parts = graph.dataSpace("part", Integer.class, _ -> BLOCK).owner(_ -> DEVICE);
      long[] expected = new long[4];
      for (int i = 0; i < 100; i++) {
        int part = random.nextInt(4);
        expected[part] += i;
        Task task = add(graph, update(parts.at(part)), i);
        task.use(scratch(Layout.bytes(BYTES * random.nextInt(4))));
        task.run();
      }
      for (int i = 0; i < 4; i++) {
        assertThat(last(graph.get(parts.at(i)))).isEqualTo(expected[i]);
      }
    }
  }

  @Test
  void aParcelLargerThanTheDeviceRunsOnTheHostOrFailsWithBothSizes() {
    try (Heddle heddle = Pocl.oneDevice().deviceMemory(BYTES / 2).start();
        Graph graph = heddle.graph()) {
      var large = graph.parcel("large", BLOCK);
      Task both = graph.task("both").at(DEVICE);
      var data = both.use(update(large));
      both.kernel(ADD, GRID, data, 1L, (long) COUNT).run(() -> data.get().fill((byte) -1));
      assertThat(last(graph.get(large))).isEqualTo(-1);

      add(graph, update(large), 1).run();
      assertThatThrownBy(graph::await)
          .hasMessageContainingAll("add[1]", "needs " + BYTES + " bytes", "only " + BYTES / 2);
    }
  }

  @Test
  void aHaloFilterStreamsAVolumeOfFourTimesTheDevicesMemory() {
    int planes = 64;
    int area = 32 * 32;
    long[] volume = Seeds.random("volume").longs((long) planes * area, 0, 1000).toArray();
    long[] expected = volume.clone();
    Layout layout = Layout.longs(planes, 32, 32);
    try (Heddle heddle = Pocl.oneDevice().deviceMemory(layout.byteSize() / 4).start();
        Graph graph = heddle.graph()) {
      TiledArray from = graph.tiles("even", layout, 4, 32, 32).owner(_ -> DEVICE);
      TiledArray to = graph.tiles("odd", layout, 4, 32, 32).owner(_ -> DEVICE);
      graph.set(from, MemorySegment.ofArray(volume));
      for (int pass = 0; pass < 3; pass++) {
        for (Box tile : from.boxes()) {
          Task task = graph.task("blur", tile);
          var in = task.use(read(from, tile.grow(1)));
          Box halo = in.layout().bounds();
          long skipped = tile.lower(0) - halo.lower(0);
          task.kernel(
                  BLUR,
                  GRID,
                  in,
                  write(to.at(tile)),
                  (long) pass,
                  tile.extent(0),
                  skipped,
                  halo.extent(0),
                  (long) area)
              .run();
        }
        TiledArray written = to;
        to = from;
        from = written;
        expected = blur(expected, area, pass);
      }
      graph.get(from, MemorySegment.ofArray(volume));
      assertThat(volume).isEqualTo(expected);
      assertThat(heddle.statistics().evictions()).isPositive();
    }
  }

  private static long[] blur(long[] in, int area, long pass) {
    long[] out = new long[in.length];
    for (int i = 0; i < in.length; i++) {
      long neighbours = (i >= area ? in[i - area] : 0) + (i + area < in.length ? in[i + area] : 0);
      out[i] = neighbours + 2 * in[i] + pass;
    }
    return out;
  }

  @Test
  void aDeviceErrorFailsItsTaskByNameAndTheDeviceGoesOn() {
    Kernel broken = Kernel.of("broken", "KERNEL void broken(GLOBAL long* x) {\n  x[0] = nil;\n}");
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", BLOCK);
      graph.task("typo", 1).kernel(broken, GRID, update(x)).run();
      add(graph, update(x), 1).run();
      assertThatThrownBy(graph::await)
          .hasMessageContainingAll("typo[1]", ":2:", "nil")
          .hasCauseInstanceOf(DeviceException.class);

      var y = graph.parcel("y", BLOCK);
      graph.task("crowd").kernel(ADD, Grid.of(1, 1 << 20), update(y), 1L, 1L).run();
      assertThatThrownBy(graph::await)
          .hasMessageContaining("crowd")
          .hasCauseInstanceOf(DeviceException.class);

      graph.free(x);
      add(graph, write(x), 7).run();
      assertThat(last(graph.get(x))).isEqualTo(7);
    }
  }

  @Test
  void aLaunchTaskGetsItsStreamAndItsActionFollowsTheWork() {
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", BLOCK);
      var log = new ConcurrentLinkedQueue<String>();
      Task task = graph.task("library");
      var data = task.use(update(x));
      var amount = task.use(read(graph.value(21L)));
      task.launch(
              stream -> {
                assertThat(stream.handle()).isNotZero();
                assertThat(data.onDevice().byteSize()).isEqualTo(BYTES);
                assertThatThrownBy(data::get).hasMessageContaining("call onDevice");
                stream.launch(ADD, GRID, data.onDevice(), amount.get(), (long) COUNT);
                stream.launch(ADD, GRID, data.onDevice(), amount.get(), (long) COUNT);
                log.add("enqueued");
              })
          .then(() -> log.add("done"))
          .run();
      assertThat(last(graph.get(x))).isEqualTo(42);
      assertThat(log).containsExactly("enqueued", "done");
    }
  }

  @Test
  void aTaskOfTwoKindsEndsUpWhereItIsFaster() {
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", BLOCK);
      var onHost = new AtomicInteger();
      for (int i = 0; i < 60; i++) {
        Task task = graph.task("add");
        var data = task.use(update(x));
        task.kernel(ADD, GRID, data, 1L, (long) COUNT)
            .run(
                () -> {
                  onHost.incrementAndGet();
                  Thread.sleep(200);
                  data.get().setAtIndex(JAVA_LONG, COUNT - 1, last(data.get()) + 1);
                });
      }
      assertThat(last(graph.get(x))).isEqualTo(60);
      assertThat(onHost.get()).isBetween(1, 30);
    }
  }

  @Test
  void wrongDescriptionsAreRefusedAtSubmission() {
    try (Heddle heddle = Pocl.oneDevice().start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", BLOCK);
      assertThatThrownBy(() -> add(graph, read(x), 1)).hasMessageContaining("is not const");
      assertThatThrownBy(() -> graph.task("t").kernel(ADD, GRID, update(x), 0.5, 1L))
          .hasMessageContaining("Parameter 2");
      assertThatThrownBy(() -> graph.task("t").kernel(ADD, GRID, update(graph.value(1)), 1L, 1L))
          .hasMessageContaining("is not native data");
      assertThatThrownBy(() -> graph.task("t").at(DEVICE).run(() -> {}))
          .hasMessageContaining("has no kernel");
      assertThatThrownBy(() -> add(graph, update(x), 1).at(Place.host()).run())
          .hasMessageContaining("has no host body");
      assertThatThrownBy(() -> graph.task("t").at(Place.device(9)))
          .hasMessageContaining("has no device 9");
      Task forgetful = add(graph, update(x), 1);
      forgetful.use(write(graph.parcel("y", BLOCK)));
      assertThatThrownBy(forgetful::run).hasMessageContaining("y, which is not an argument");
      graph.await();
    }
  }

  @Test
  void withoutDevicesTheHostBodyRunsAndAKernelAloneIsRefused() {
    try (Heddle heddle = Heddle.builder().device("none").start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", BLOCK);
      var ran = new AtomicBoolean();
      add(graph, update(x), 1).run(() -> ran.set(true));
      assertThatThrownBy(add(graph, update(x), 2)::run).hasMessageContaining("has no device");
      graph.await();
      assertThat(ran).isTrue();
    }
    assertThatThrownBy(Heddle.builder().device("vulkan")::start).hasMessageContaining("vulkan");
  }

  @Test
  void aLaunchSeesItsDeviceAndItsParcelsAddresses() {
    try (Heddle heddle = Pocl.twoDevices().start();
        Graph graph = heddle.graph()) {
      Device second = heddle.devices().get(1);
      Task task = graph.task("look").at(second.place());
      var x = task.use(update(graph.parcel("x", BLOCK)));
      var y = task.use(update(graph.parcel("y", BLOCK)));
      task.launch(
              stream -> {
                assertThat(stream.device()).isSameAs(second);
                assertThat(stream.contextHandle()).isNotZero();
                assertThat(Math.abs(x.onDevice().address() - y.onDevice().address()))
                    .isBetween(BYTES, second.memoryLimitBytes());
              })
          .run();
      graph.await();

      assertThat(second.index()).isEqualTo(1);
      assertThat(second.backend()).isEqualTo("opencl");
      assertThat(second.memoryBytes()).isGreaterThanOrEqualTo(second.memoryLimitBytes());
      assertThat(second.node()).as("a CPU is on no PCI bus").isEmpty();
    }
  }
}
