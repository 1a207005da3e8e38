package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.device.Device;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.machine.Settings;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** The {@code device.} checks. Each has a runtime of its own, and runs on all of its devices. */
final class DeviceChecks {
  /** Adds {@code amount} to {@code count} numbers that are {@code stride} apart. */
  static final Kernel ADD =
      Kernel.of(
          "add",
          """
          KERNEL void add(GLOBAL int* data, int count, long stride, int amount) {
            for (long i = GLOBAL_X; i < count; i += GLOBAL_THREADS_X) data[i * stride] += amount;
          }
          """);

  static final Grid GRID = Grid.of(2, 32);

  /** Enough for every check, and little enough for a card that others use too. */
  static final long MEMORY_BYTES = 64L << 20;

  private static final int HOT_CALLS = 300_000;

  /** A check's work on one device. */
  private interface OnDevice {
    void run(Heddle heddle, Device device) throws Exception;
  }

  private final Settings settings;

  DeviceChecks(Settings settings) {
    this.settings = settings;
  }

  List<Check> all() {
    return List.of(
        check("launch", KernelChecks::launchTakesValuesAndStreams),
        check("macros", (heddle, device) -> KernelChecks.macrosWork(heddle, device, false)),
        check("copy.whole", ReplicaChecks::largeParcelMakesTheRoundTrip),
        check("copy.pitched", ReplicaChecks::stridedTilesMakeTheRoundTrip),
        check("copy.fields", ReplicaChecks::selectedFieldsArrive),
        check("copy.peers", ReplicaChecks::parcelPassesBetweenDevices),
        check("halos", ReplicaChecks::halosComeFromEveryPlace),
        check("eviction", ReplicaChecks.SMALL_MEMORY_BYTES, ReplicaChecks::evictedDataSurvives),
        check("resident", KernelChecks::residentWorkersRetireAndReturn),
        check("resident.macros", (heddle, device) -> KernelChecks.macrosWork(heddle, device, true)),
        check("resident.load", KernelChecks::loadingAndFreeingPassResidentWorkers),
        check("error", DeviceChecks::errorsFailOnlyTheirTask),
        check("java-exceptions", DeviceChecks::javaKeepsItsExceptions));
  }

  private Check check(String name, OnDevice work) {
    return check(name, MEMORY_BYTES, work);
  }

  private Check check(String name, long memoryBytes, OnDevice work) {
    return new Check("device." + name, () -> onEveryDevice(memoryBytes, work));
  }

  /** Skips the check only if every device does. */
  private void onEveryDevice(long memoryBytes, OnDevice work) throws Exception {
    try (Heddle heddle = Check.alone().settings(settings).deviceMemory(memoryBytes).start()) {
      Check.Skipped skipped = noDevice(settings);
      boolean ran = false;
      for (Device device : heddle.devices()) {
        try {
          work.run(heddle, device);
          ran = true;
        } catch (Check.Skipped reason) {
          skipped = reason;
        } catch (AssertionError wrong) {
          throw new AssertionError(
              "%s (%s): %s".formatted(device.place(), device.name(), wrong.getMessage()), wrong);
        }
      }
      if (!ran) {
        throw skipped;
      }
    }
  }

  static Check.Skipped noDevice(Settings settings) {
    return new Check.Skipped(
        settings.get("device").filter("none"::equalsIgnoreCase).isPresent()
            ? "the choice of device is none"
            : "no device was found: heddle doctor says why");
  }

  /** Fails the check at the first number that is not as expected. */
  static void requireInts(String what, MemorySegment actual, int... expected) {
    int[] found = actual.toArray(JAVA_INT);
    require(found.length == expected.length, what + " has " + found.length + " numbers");
    int at = Arrays.mismatch(found, expected);
    if (at >= 0) {
      throw new AssertionError(
          "%s: number %d is %d, not %d".formatted(what, at, found[at], expected[at]));
    }
  }

  /** No kernel is made to fault: that would end the process on a CPU, and spoil a card for it. */
  private static void errorsFailOnlyTheirTask(Heddle heddle, Device device) {
    Kernel misspelt = Kernel.of("misspelt", "KERNEL void misspelt(GLOBAL int* x) { *x = nosuch; }");
    try (Graph graph = heddle.graph()) {
      var data = graph.dataSpace("data", Integer.class, _ -> Layout.ints(1));
      graph
          .task("uncompilable")
          .at(device.place())
          .kernel(misspelt, GRID, update(data.at(0)))
          .run();
      graph.task("dependant").run(read(data.at(0)), _ -> {});
      requireFailure(graph, "uncompilable", "nosuch");

      // Deeper than a CUDA block may be, which only the driver knows; wider than any other's.
      Grid impossible =
          Grid.blocks(1).threads(1, 1, device.backend().equals("cuda") ? 65 : 1 << 20);
      graph
          .task("oversized")
          .at(device.place())
          .kernel(ADD, impossible, update(data.at(1)), 1, 1L, 1)
          .run();
      requireFailure(graph, "oversized", ADD.name());

      graph
          .task("healthy")
          .at(device.place())
          .kernel(ADD, GRID, update(data.at(2)), 1, 1L, 7)
          .run();
      graph.await();
      requireInts("a task after the errors", graph.get(data.at(2)), 7);
    }
  }

  private static void requireFailure(Graph graph, String task, String cause) {
    try {
      graph.await();
    } catch (TaskFailedException failure) {
      String message = String.valueOf(failure.getMessage());
      require(
          message.contains(task)
              && failure.getCause() instanceof DeviceException error
              && String.valueOf(error.getMessage()).contains(cause),
          "the failure of task " + task + " is reported as: " + message);
      return;
    }
    throw new AssertionError("task " + task + " did not fail");
  }

  /** A driver may replace the signal handlers by which compiled Java code raises these two. */
  private static void javaKeepsItsExceptions(Heddle heddle, Device device) {
    try (Graph graph = heddle.graph()) {
      Parcel<MemorySegment> one = graph.parcel("one", Layout.ints(1));
      graph.task("add").at(device.place()).kernel(ADD, GRID, update(one), 1, 1L, 1).run();
      graph.await();
      int[][] divisors = {graph.get(one).toArray(JAVA_INT), {0}, null};
      int[] outcomes = new int[3];
      for (int call = 1; call <= HOT_CALLS; call++) {
        // Faults are so rare that the compiler leaves them to the processor.
        outcomes[outcomeOfDividing(divisors[call > HOT_CALLS - 2 ? HOT_CALLS + 1 - call : 0])]++;
      }
      requireInts(
          "quotients, divisions by zero and null pointers",
          MemorySegment.ofArray(outcomes),
          HOT_CALLS - 2,
          1,
          1);
    }
  }

  private static int outcomeOfDividing(int[] divisor) {
    try {
      return 7 / divisor[0] - 7;
    } catch (ArithmeticException _) {
      return 1;
    } catch (NullPointerException _) {
      return 2;
    }
  }
}
