package dev.heddle.bench.graph;

import dev.heddle.Heddle;
import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Suite;
import java.util.Locale;

/**
 * Whether the engine's costs stay flat as a graph grows. The peer is Heddle on a small graph of the
 * same shape, run over and over, so a ratio of 1 is flat. Tasks do next to no work.
 */
public final class GrowthSuite implements Suite {
  private static final int WIDTH = 8;

  /** Runs a graph of one shape, and returns how many tasks or uses it had. */
  @FunctionalInterface
  private interface Shape {
    long run(int size) throws Exception;
  }

  @FunctionalInterface
  private interface Cost {
    double nanosEach(int size) throws Exception;
  }

  @Override
  public String name() {
    return "growth";
  }

  @Override
  public void run(Bench bench) throws Exception {
    int scale = bench.quick() ? 10 : 1;
    try (Heddle heddle =
        Heddle.builder().settings(bench.settings()).threads(bench.threads()).start()) {
      var shapes = new GrowthShapes(heddle);
      int tasks = 10_000_000 / scale;
      Cost ordered = each(size -> stencil(HeddleDrivers.ordered(heddle), size));
      Cost spaces = each(size -> stencil(HeddleDrivers.spaces(heddle), size));
      compare(bench, "tasks.ordered", "tasks", tasks, 100_000, ordered);
      compare(bench, "tasks.spaces", "tasks", tasks, 100_000, spaces);
      int parcels = 1_000_000 / scale;
      Cost rewritten = size -> shapes.orderedSweeps(size, 2 * parcels);
      Cost kept = size -> shapes.keyedSweeps(size, 2 * parcels);
      compare(bench, "parcels.ordered", "live parcels", parcels, 10, rewritten);
      compare(bench, "parcels.spaces", "live parcels", parcels, 10, kept);
      compare(bench, "readers.ordered", "readers", 100_000, 1_000, each(shapes::orderedReaders));
      compare(bench, "readers.spaces", "readers", 100_000, 1_000, each(shapes::keyedReaders));
      compare(bench, "inputs.ordered", "inputs", 10_000, 100, each(shapes::orderedInputs));
      compare(bench, "inputs.spaces", "inputs", 10_000, 100, each(shapes::keyedInputs));
    }
  }

  private static long stencil(Driver driver, int tasks) throws Exception {
    driver.run(new Trial(TaskPattern.stencil(WIDTH, tasks / WIDTH), 1));
    return tasks;
  }

  private static void compare(Bench bench, String row, String what, int large, int small, Cost cost)
      throws Exception {
    bench
        .row("growth." + row, "ns each", String.format(Locale.ROOT, "%,d %s", small, what))
        .detail("size", () -> large)
        .note(() -> String.format(Locale.ROOT, "%,d %s", large, what))
        .rounds(1, bench.quick() ? 3 : 5)
        .compare(() -> cost.nanosEach(large), () -> cost.nanosEach(small));
  }

  private static Cost each(Shape shape) {
    return size -> {
      long start = System.nanoTime();
      long count = 0;
      while (count < 500_000) {
        count += shape.run(size);
      }
      return (double) (System.nanoTime() - start) / count;
    };
  }
}
