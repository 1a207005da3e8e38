package dev.heddle.trace;

import static dev.heddle.graph.Use.update;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.device.Pocl;
import java.util.List;
import java.util.function.Consumer;

/** The runs whose traces the tests read. */
final class Traces {
  static final List<String> HOSTILE_NAMES =
      List.of(
          "</script><script>alert(1)</script>",
          "\"'><img src=x onerror=alert(2)>",
          "<!--data--> <!--<script> ${x} $1 %s &amp; \\N \\",
          "tab\t line\n nul\0 escape\u001b[2J \u2028 \u202eleft",
          "lone \ud800 whole \ud83e\uddf5",
          "__proto__");

  static final long PARCEL_BYTES = 4 << 20;

  private static final Kernel TOUCH =
      Kernel.of("touch", "KERNEL void touch(GLOBAL long* x) { x[GLOBAL_X] += 1; }");

  private Traces() {}

  static Trace of(Heddle.Builder runtime, int ranks, Consumer<Graph> program) {
    Heddle.RankProgram<Trace> traced =
        heddle -> {
          heddle.startTrace();
          heddle.run(program);
          return heddle.stopTrace();
        };
    return runtime.runOnRanks(ranks, traced).getFirst();
  }

  static Heddle.Builder workers(int count) {
    return Heddle.builder().settings(Settings.empty()).threads(count);
  }

  /** A chain, whose first task is much the longest and so is named in the verdict. */
  static Trace hostile() {
    Object unprintable =
        new Object() {
          @Override
          public String toString() {
            throw new AssertionError("</script>");
          }
        };
    return of(
        workers(2),
        1,
        graph -> {
          var x = graph.value(new int[1]);
          for (String name : HOSTILE_NAMES) {
            int millis = name.equals(HOSTILE_NAMES.getFirst()) ? 200 : 1;
            graph.task(name, name).run(update(x), _ -> Thread.sleep(millis));
          }
          graph.task("unprintable", unprintable).run(update(x), _ -> {});
          graph.task("endless", "x".repeat(100_000)).run(update(x), _ -> {});
        });
  }

  /** Three parcels in turn on a device that has room for two, after the kernel is compiled. */
  static Trace thrashing() {
    Heddle.Builder runtime =
        workers(2).settings(Pocl.devices(1)).deviceMemory(5 * PARCEL_BYTES / 2);
    try (Heddle heddle = runtime.start()) {
      heddle.run(graph -> touch(graph, 1));
      heddle.startTrace();
      heddle.run(graph -> touch(graph, 60));
      return heddle.stopTrace();
    }
  }

  private static void touch(Graph graph, int tasks) {
    var x = graph.dataSpace("x", Integer.class, _ -> Layout.bytes(PARCEL_BYTES));
    for (int i = 0; i < tasks; i++) {
      var task = graph.task("touch", i).at(Place.device(0));
      task.kernel(TOUCH, Grid.of(1, 4), update(x.at(i % 3))).run();
    }
  }

  /** A parcel that goes from rank to rank, three times. */
  static void relay(Graph graph) {
    var baton = graph.dataSpace("baton", Integer.class, _ -> Layout.bytes(PARCEL_BYTES)).at(0);
    for (int i = 0; i < 4; i++) {
      graph.task("leg", i).at(Place.rank(i % 2)).run(update(baton), _ -> Thread.sleep(10));
    }
  }
}
