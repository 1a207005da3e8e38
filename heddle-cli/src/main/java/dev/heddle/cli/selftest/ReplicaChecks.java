package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.cli.selftest.DeviceChecks.ADD;
import static dev.heddle.cli.selftest.DeviceChecks.GRID;
import static dev.heddle.cli.selftest.DeviceChecks.requireInts;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Device;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The checks of data on its way to, from and between devices. */
final class ReplicaChecks {
  static final long SMALL_MEMORY_BYTES = 1L << 20;

  private static final Kernel COPY =
      Kernel.of(
          "copy",
          """
          KERNEL void copy(GLOBAL const int* in, GLOBAL int* out, long count) {
            for (long i = GLOBAL_X; i < count; i += GLOBAL_THREADS_X) out[i] = in[i];
          }
          """);

  /** How many numbers of a large parcel a kernel changes. */
  private static final int STAMPS = 500;

  private ReplicaChecks() {}

  /** The parcel is larger than the staging memory, and no multiple of any piece. */
  static void largeParcelMakesTheRoundTrip(Heddle heddle, Device device) {
    try (Graph graph = heddle.graph()) {
      var large = new Stamped(graph, 5_000_011, 0);
      large.stampOn(device);
      large.check("a large parcel");
    }
  }

  static void parcelPassesBetweenDevices(Heddle heddle, Device device) throws Check.Skipped {
    if (heddle.devices().size() < 2) {
      throw new Check.Skipped("there is only one device");
    }
    try (Graph graph = heddle.graph()) {
      var traveller = new Stamped(graph, 300_007, 0);
      for (Device other : heddle.devices()) {
        traveller.stampOn(device);
        traveller.stampOn(other);
      }
      traveller.check("a parcel that visited every device");
    }
  }

  /** The parcels are 4 times the size of the device's memory. */
  static void evictedDataSurvives(Heddle heddle, Device device) {
    long evictedBefore = heddle.statistics().evictions();
    int count = (int) (SMALL_MEMORY_BYTES / 4 / Integer.BYTES);
    try (Graph graph = heddle.graph()) {
      List<Stamped> parcels =
          IntStream.range(0, 16).mapToObj(i -> new Stamped(graph, count - i, i * count)).toList();
      for (int pass = 0; pass < 3; pass++) {
        parcels.forEach(parcel -> parcel.stampOn(device));
      }
      parcels.forEach(parcel -> parcel.check("an evicted parcel"));
    }
    require(heddle.statistics().evictions() > evictedBefore, "nothing was evicted");
  }

  static void stridedTilesMakeTheRoundTrip(Heddle heddle, Device device) {
    int rows = 37;
    int columns = 101;
    int[] expected = IntStream.range(0, rows * columns).toArray();
    try (Arena arena = Arena.ofShared();
        Graph graph = heddle.graph()) {
      MemorySegment memory = arena.allocateFrom(JAVA_INT, expected);
      TiledArray array = graph.tiles("array", memory, Layout.ints(rows, columns), 20, 45);
      for (Box tile : array.boxes()) {
        // In the packed tile this stride reaches the first column.
        add(graph, device, array.at(tile), tile.extent(0), tile.extent(1), 1_000_000);
        for (long row = tile.lower(0); row < tile.upper(0); row++) {
          expected[(int) (row * columns + tile.lower(1))] += 1_000_000;
        }
      }
      graph.await();
      requireInts("tiles of the caller's memory", memory, expected);
    }
  }

  /** Irregularly chosen fields of a table, which is first on the host and then on the device. */
  static void selectedFieldsArrive(Heddle heddle, Device device) {
    Fields fields = Fields.uniform(300, JAVA_INT);
    Fields selection = fields.select(IntStream.range(0, 300).filter(i -> i * i % 11 < 4).toArray());
    Box box = Box.of(9);
    for (Layout layout :
        List.of(Layout.structOfArrays(fields, box), Layout.arrayOfStructs(fields, box))) {
      int[] numbers = IntStream.range(0, (int) layout.byteSize() / Integer.BYTES).toArray();
      try (Graph graph = heddle.graph()) {
        Parcel<MemorySegment> table = graph.parcel("table", layout);
        graph.set(table, MemorySegment.ofArray(numbers));
        for (String source : List.of("the host", "the device")) {
          Layout packed = layout.dense(box, selection);
          MemorySegment seen = seenBy(graph, device, read(table, selection));
          for (Field field : selection) {
            for (int point = 0; point < box.volume(); point++) {
              require(
                  packed.field(field.id()).asInt().get(seen, point)
                      == layout
                          .field(field.id())
                          .asInt()
                          .get(MemorySegment.ofArray(numbers), point),
                  "field " + field.id() + " came wrong from " + source);
            }
          }
          add(graph, device, table, numbers.length, 1, 7);
          Arrays.setAll(numbers, i -> numbers[i] + 7);
        }
        graph.await();
      }
    }
  }

  /** A halo's parts are on the host, on this device, on the next one, or never written. */
  static void halosComeFromEveryPlace(Heddle heddle, Device device) {
    int side = 11;
    Device next = heddle.devices().get((device.index() + 1) % heddle.devices().size());
    Layout layout = Layout.ints(side, side, side);
    int[] expected = IntStream.range(0, side * side * side).toArray();
    try (Graph graph = heddle.graph()) {
      TiledArray array = graph.tiles("array", layout, 4, 4, 4);
      int number = 0;
      for (Box tile : array.boxes()) {
        int kind = number++ % 4;
        if (kind == 0) {
          indices(tile, side).forEach(i -> expected[i] = 0);
        } else {
          graph.set(array.at(tile), MemorySegment.ofArray(indices(tile, side).toArray()));
        }
        if (kind > 1) {
          add(graph, kind == 2 ? device : next, array.at(tile), tile.volume(), 1, 10_000 * kind);
          indices(tile, side).forEach(i -> expected[i] += 10_000 * kind);
        }
      }
      for (Box tile : array.boxes()) {
        Box halo = tile.grow(1).intersect(layout.bounds());
        int[] points = indices(halo, side).map(i -> expected[i]).toArray();
        requireInts("the halo " + halo, seenBy(graph, device, read(array, halo)), points);
      }
      graph.await();
    }
  }

  /** Returns where the points of a box are in a cube, in order. */
  private static IntStream indices(Box box, int side) {
    return IntStream.range(0, side * side * side)
        .filter(
            i -> box.contains(Box.of(1, 1, 1).shift(i / side / side, i / side % side, i % side)));
  }

  /** Returns what a kernel is given for this use. */
  private static MemorySegment seenBy(Graph graph, Device device, Use<MemorySegment> use) {
    Task task = graph.task("look").at(device.place());
    Access<MemorySegment> in = task.use(use);
    long count = in.layout().byteSize() / Integer.BYTES;
    Parcel<MemorySegment> seen = graph.parcel("seen", Layout.ints(count));
    task.kernel(COPY, GRID, in, overwrite(seen), count).run();
    return graph.get(seen);
  }

  private static void add(
      Graph graph, Device device, Parcel<MemorySegment> to, long count, long stride, int amount) {
    graph
        .task("add")
        .at(device.place())
        .kernel(ADD, GRID, update(to), (int) count, stride, amount)
        .run();
  }

  /** A parcel of consecutive numbers, some of which devices change, and what it should hold. */
  private static final class Stamped {
    private final Graph graph;
    private final int[] expected;
    private final Parcel<MemorySegment> parcel;

    Stamped(Graph graph, int count, int first) {
      this.graph = graph;
      expected = IntStream.range(first, first + count).toArray();
      parcel = graph.parcel("numbers", Layout.ints(count));
      graph.set(parcel, MemorySegment.ofArray(expected));
    }

    void stampOn(Device device) {
      int stride = expected.length / STAMPS;
      add(graph, device, parcel, STAMPS, stride, 1_000 + device.index());
      for (int i = 0; i < STAMPS; i++) {
        expected[i * stride] += 1_000 + device.index();
      }
    }

    void check(String what) {
      graph.await();
      requireInts(what, graph.get(parcel), expected);
    }
  }
}
