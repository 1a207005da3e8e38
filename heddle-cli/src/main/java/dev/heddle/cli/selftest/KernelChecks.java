package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.cli.selftest.DeviceChecks.ADD;
import static dev.heddle.cli.selftest.DeviceChecks.GRID;
import static dev.heddle.cli.selftest.DeviceChecks.requireInts;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.device.Device;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;

/** The checks of kernels on one device, launched and resident. */
final class KernelChecks {
  private static final Kernel VALUES =
      Kernel.of(
          "values",
          """
          KERNEL void values(char b, GLOBAL double* out, short s, double d, int i, float f, long l) {
            out[0] = b, out[1] = s, out[2] = i, out[3] = l, out[4] = f, out[5] = d;
          }
          """);

  /** Each thread reports the place of the thread opposite to it in its block. */
  private static final Kernel MIRROR =
      Kernel.of(
          "mirror",
          """
          CONSTANT int scale[3] = {10000, 100, 1};
          FUNCTION int encode(long x, long y, long z) {
            return (int) (x * scale[0] + y * scale[1] + z * scale[2]);
          }
          KERNEL void mirror(GLOBAL int* out) {
            SHARED(int, places, 64);
            int size = THREADS_X * THREADS_Y * THREADS_Z;
            int block = (BLOCK_Z * BLOCKS_Y + BLOCK_Y) * BLOCKS_X + BLOCK_X;
            int rank = WARP * WARP_SIZE + LANE;
            places[rank] = WARP < WARPS ? encode(GLOBAL_X, GLOBAL_Y, GLOBAL_Z) : -1;
            BARRIER();
            out[block * size + rank] = places[size - 1 - rank];
          }
          """);

  private static final Kernel ATOMICS =
      Kernel.of(
          "atomics",
          """
          KERNEL void atomics(GLOBAL int* ints, GLOBAL long* longs, GLOBAL float* floats,
                              GLOBAL double* doubles) {
            int me = (int) GLOBAL_X + 1;
            ATOMIC_ADD(ints, me);
            ATOMIC_MIN(ints + 1, -me);
            ATOMIC_MAX(ints + 2, me);
            if (ATOMIC_EXCHANGE(ints + 3, 1) == 0) ATOMIC_ADD(ints + 4, 1);
            if (ATOMIC_CAS(ints + 5, 0, 1) == 0) ATOMIC_ADD(ints + 6, 1);
            ATOMIC_ADD_LONG(longs, (long) me << 32);
            ATOMIC_ADD_FLOAT(floats, 0.5f);
            ATOMIC_ADD_DOUBLE(doubles, 0.25);
          }
          """);

  private static final Kernel FOLD =
      Kernel.of(
          "fold",
          """
          KERNEL void fold(GLOBAL const int* in, GLOBAL int* out) {
            out[GLOBAL_X] = (out[GLOBAL_X] * 3 + in[GLOBAL_THREADS_X - 1 - GLOBAL_X]) % 1000003;
          }
          """);

  private static final int THREADS = GRID.blockCount() * GRID.threadsPerBlock();

  /** Well beyond the time after which idle resident workers retire. */
  private static final Duration IDLE = Duration.ofMillis(50);

  private KernelChecks() {}

  static void launchTakesValuesAndStreams(Heddle heddle, Device device) {
    try (Graph graph = heddle.graph()) {
      requireValuesArrive(graph, graph.task("values").at(device.place()));

      Parcel<MemorySegment> sum = graph.parcel("sum", Layout.ints(1));
      Task task = graph.task("stream").at(device.place());
      Access<MemorySegment> access = task.use(update(sum));
      task.launch(
              stream -> {
                require(stream.handle() != 0 && stream.contextHandle() != 0, "a handle is null");
                stream.launch(ADD, GRID, access.onDevice(), 1, 1L, 40);
                stream.launch(ADD, GRID, access.onDevice(), 1, 1L, 2);
              })
          .run();
      graph.await();
      requireInts("two launches on a stream", graph.get(sum), 42);
    }
  }

  private static void requireValuesArrive(Graph graph, Task task) {
    Parcel<MemorySegment> out = graph.parcel("values", Layout.doubles(6));
    task.kernel(
            VALUES,
            Grid.of(1, 1),
            (byte) -3,
            write(out),
            (short) -300,
            Math.PI,
            -70_000,
            1.5f,
            1L << 40)
        .run();
    double[] found = graph.get(out).toArray(JAVA_DOUBLE);
    require(
        Arrays.equals(found, new double[] {-3, -300, -70_000, 0x1p40, 1.5, Math.PI}),
        "a kernel received the values " + Arrays.toString(found));
  }

  static void macrosWork(Heddle heddle, Device device, boolean resident) throws Check.Skipped {
    if (resident) {
      requireResidentWorkers(device);
    }
    long residentBefore = heddle.statistics().residentTasks();
    try (Graph graph = heddle.graph()) {
      requirePlaces(graph, task(graph, "mirror", device, resident));
      requireAtomics(graph, task(graph, "atomics", device, resident));
      graph.await();
    }
    requireResidentTasks(heddle, residentBefore + (resident ? 2 : 0));
  }

  private static void requirePlaces(Graph graph, Task task) {
    int[] expected = new int[12 * 64];
    for (int i = 0; i < expected.length; i++) {
      int block = i / 64;
      int rank = 63 - i % 64;
      int x = block % 3 * 8 + rank % 8;
      int y = block / 3 % 2 * 4 + rank / 8 % 4;
      int z = block / 6 * 2 + rank / 32;
      expected[i] = x * 10_000 + y * 100 + z;
    }
    Parcel<MemorySegment> out = graph.parcel("places", Layout.ints(expected.length));
    task.kernel(MIRROR, Grid.blocks(3, 2, 2).threads(8, 4, 2), overwrite(out)).run();
    requireInts("indices through shared memory", graph.get(out), expected);
  }

  private static void requireAtomics(Graph graph, Task task) {
    int threads = 512;
    int sum = threads * (threads + 1) / 2;
    Parcel<MemorySegment> ints = graph.parcel("ints", Layout.ints(7));
    List<Layout> sums = List.of(Layout.longs(1), Layout.floats(1), Layout.doubles(1));
    var wide = graph.dataSpace("wide", Integer.class, sums::get);
    task.kernel(
            ATOMICS,
            Grid.covering(threads, 64),
            update(ints),
            update(wide.at(0)),
            update(wide.at(1)),
            update(wide.at(2)))
        .run();
    requireInts("atomics", graph.get(ints), sum, -threads, threads, 1, 1, 1, 1);
    require(
        graph.get(wide.at(0)).get(JAVA_LONG, 0) == (long) sum << 32, "ATOMIC_ADD_LONG is wrong");
    require(graph.get(wide.at(1)).get(JAVA_FLOAT, 0) == threads / 2f, "ATOMIC_ADD_FLOAT is wrong");
    require(
        graph.get(wide.at(2)).get(JAVA_DOUBLE, 0) == threads / 4d, "ATOMIC_ADD_DOUBLE is wrong");
  }

  /** Tasks read what other workers, and the host, have just written: a stale cache shows here. */
  static void residentWorkersRetireAndReturn(Heddle heddle, Device device) throws Exception {
    requireResidentWorkers(device);
    int parcels = 16;
    int steps = 150;
    long residentBefore = heddle.statistics().residentTasks();
    int[][] expected = new int[parcels][THREADS];
    try (Graph graph = heddle.graph()) {
      var data = graph.dataSpace("data", Integer.class, _ -> Layout.ints(THREADS));
      for (int spell = 0; spell < 3; spell++) {
        for (int step = 0; step < steps; step++) {
          int from = step * 5 % parcels;
          int to = (from + 1 + step % 7) % parcels;
          if (step % 20 == 0) {
            expected[from] = IntStream.range(step, step + THREADS).toArray();
            graph.set(data.at(from), MemorySegment.ofArray(expected[from]));
          }
          task(graph, "fold", device, true)
              .kernel(FOLD, GRID, read(data.at(from)), update(data.at(to)))
              .run();
          for (int i = 0; i < THREADS; i++) {
            expected[to][i] = (expected[to][i] * 3 + expected[from][THREADS - 1 - i]) % 1_000_003;
          }
        }
        graph.await();
        Thread.sleep(IDLE);
      }
      for (int i = 0; i < parcels; i++) {
        requireInts("parcel " + i, graph.get(data.at(i)), expected[i]);
      }
    }
    requireResidentTasks(heddle, residentBefore + 3L * steps);
  }

  /** The chain ends only after the other work has, so that work cannot wait for its end. */
  static void loadingAndFreeingPassResidentWorkers(Heddle heddle, Device device)
      throws Check.Skipped {
    requireResidentWorkers(device);
    var busy = new AtomicBoolean(true);
    try (Graph graph = heddle.graph()) {
      var counter = graph.dataSpace("counter", Integer.class, _ -> Layout.ints(1)).once(_ -> 1);
      var result = graph.objectSpace("result", Integer.class, Integer.class).once();
      Parcel<MemorySegment> warm = graph.parcel("warm", Layout.ints(1));
      task(graph, "warm", device, true).kernel(ADD, GRID, update(warm), 1, 1L, 1).run();
      graph.set(counter.at(0), MemorySegment.ofArray(new int[1]));
      graph.await();

      var chain = graph.taskSpace("chain", Integer.class);
      chain.define(
          (step, task) -> {
            if (busy.get()) {
              task.at(device.place())
                  .kernel(ADD, GRID, take(counter.at(step), counter.at(step + 1)), 1, 1L, 1)
                  .resident()
                  .then(() -> chain.create(step + 1))
                  .run();
            } else {
              task.run(
                  read(counter.at(step)),
                  write(result.at(0)).access(),
                  (count, lost) -> lost.set(step - count.get(JAVA_INT, 0)));
            }
          });
      chain.create(0);

      requireValuesArrive(graph, task(graph, "first launch", device, false));
      requireValuesArrive(graph, task(graph, "first resident run", device, true));
      for (int round = 1; round <= 4; round++) {
        Parcel<MemorySegment> brief = graph.parcel("brief", Layout.ints(round * (1L << 20)));
        task(graph, "use", device, false).kernel(ADD, GRID, update(brief), 1, 1L, round).run();
        requireInts("a new parcel", graph.get(brief).asSlice(0, Integer.BYTES), round);
        graph.free(brief);
      }
      busy.set(false);
      graph.await();
      int lost = graph.get(result.at(0));
      require(lost == 0, "a chain of resident tasks lost " + lost + " steps");
    }
  }

  private static Task task(Graph graph, String name, Device device, boolean resident) {
    Task task = graph.task(name).at(device.place());
    return resident ? task.resident() : task;
  }

  private static void requireResidentWorkers(Device device) throws Check.Skipped {
    if (!device.hasResidentWorkers()) {
      throw new Check.Skipped(device.name() + " runs resident tasks as launches");
    }
  }

  private static void requireResidentTasks(Heddle heddle, long expected) {
    long ran = heddle.statistics().residentTasks();
    require(ran == expected, ran + " tasks ran on resident workers, not " + expected);
  }
}
