package dev.heddle.bench.graph;

import dev.heddle.Heddle;
import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Sample;
import dev.heddle.cli.bench.Suite;
import dev.heddle.trace.Trace;

/** What tracing adds to a stencil of 10 µs tasks. The peer is the same runtime, untraced. */
public final class TraceSuite implements Suite {
  private static final int TASK_NANOS = 10_000;
  private static final int STEPS = 1000;
  private static final int PROBE_ITERATIONS = 1_000_000;

  @Override
  public String name() {
    return "trace";
  }

  @Override
  public void run(Bench bench) throws Exception {
    TaskPattern pattern = TaskPattern.stencil(4 * Math.max(2, bench.threads()), STEPS);
    int iterations = iterationsOfATask();
    try (Heddle heddle =
        Heddle.builder().settings(bench.settings()).threads(bench.threads()).start()) {
      measure(bench, "trace.ordered", heddle, HeddleDrivers.ordered(heddle), pattern, iterations);
      measure(bench, "trace.spaces", heddle, HeddleDrivers.spaces(heddle), pattern, iterations);
    }
  }

  private static void measure(
      Bench bench, String row, Heddle heddle, Driver driver, TaskPattern pattern, int iterations)
      throws Exception {
    int tasks = pattern.width() * pattern.steps();
    Sample plain = () -> driver.run(new Trial(pattern, iterations)) * 1e6 * bench.threads() / tasks;
    bench
        .row(row, "µs per task", "untraced")
        .atMost(1.05)
        .rounds(30, bench.quick() ? 21 : 61)
        .compare(
            () -> {
              heddle.startTrace();
              double micros = plain.take();
              Trace trace = heddle.stopTrace();
              if (trace.tasks() != tasks) {
                throw new IllegalStateException(trace + " lacks some of " + tasks);
              }
              return micros;
            },
            plain);
  }

  private static int iterationsOfATask() {
    long quickest = Long.MAX_VALUE;
    for (int probe = 0; probe < 20; probe++) {
      long start = System.nanoTime();
      if (Trial.kernel(PROBE_ITERATIONS) > 1) {
        throw new IllegalStateException("The kernel has left its range");
      }
      quickest = Math.min(quickest, System.nanoTime() - start);
    }
    return (int) ((long) TASK_NANOS * PROBE_ITERATIONS / quickest);
  }
}
