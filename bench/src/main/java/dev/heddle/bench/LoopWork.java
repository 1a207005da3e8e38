package dev.heddle.bench;

import static dev.heddle.graph.Use.reduce;

import dev.heddle.Heddle;
import dev.heddle.graph.Graph;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** The jobs of the {@link LoopSuite}, each written for Heddle and for the JDK. */
record LoopWork(Heddle heddle, ForkJoinPool pool) {
  private static final int ITERATIONS = 2000;
  private static final int REQUEST_TASKS = 10;
  private static final int REQUEST_SUM = REQUEST_TASKS * (REQUEST_TASKS - 1) / 2;
  private static final Duration DEADLINE = Duration.ofMinutes(1);
  private static final BinaryOperator<Integer> PLUS = Integer::sum;

  /** Gives about 200,000 leaves. */
  private static final double TOLERANCE = 1e-13;

  /**
   * One input of a row, for so many callers at once. A side checks the result that it returns, and
   * {@code check} what it leaves in arrays. The harness uses no stream of numbers, which would
   * spoil the peer's JIT profile.
   */
  record Input(int callers, Runnable heddle, Runnable peer, Runnable check) {}

  Input input(String job, int size) {
    return switch (job) {
      case "axpy" -> axpy(size);
      case "dot" -> dot(size);
      case "nested" -> nested(size);
      case "quadrature" -> quadrature();
      case "callers", "deadlines" -> requests(size, job.equals("deadlines"));
      default -> throw new IllegalArgumentException("There is no job " + job);
    };
  }

  private static void check(double actual, double expected) {
    if (actual != expected) {
      throw new IllegalStateException("Expected " + expected + ", not " + actual);
    }
  }

  private static double[] ones(int n) {
    double[] values = new double[n];
    Arrays.fill(values, 1);
    return values;
  }

  private Input axpy(int n) {
    double[] x = ones(n);
    double[] y = new double[n];
    long[] calls = {0};
    return new Input(
        1,
        () -> {
          heddle.parallelFor(0, n, i -> y[i] += 2 * x[i]);
          calls[0]++;
        },
        () -> {
          IntStream.range(0, n).parallel().forEach(i -> y[i] += 2 * x[i]);
          calls[0]++;
        },
        () -> {
          for (double value : y) {
            check(value, 2.0 * calls[0]);
          }
        });
  }

  private Input dot(int n) {
    double[] x = ones(n);
    double[] y = ones(n);
    return new Input(
        1,
        () -> check(heddle.parallelReduce(0, n, 0.0, i -> x[i] * y[i], Double::sum), n),
        () ->
            check(
                IntStream.range(0, n)
                    .parallel()
                    .mapToDouble(i -> x[i] * y[i])
                    .reduce(0, Double::sum),
                n),
        () -> {});
  }

  private static double iterate(int seed) {
    double value = seed;
    for (int i = 0; i < ITERATIONS; i++) {
      value = value * 1.0000001 + 1e-9;
    }
    return value;
  }

  private Input nested(int n) {
    double[] out = new double[n];
    return new Input(
        1,
        () -> heddle.parallelFor(0, 1, _ -> heddle.parallelFor(0, n, i -> out[i] = iterate(i))),
        () ->
            IntStream.range(0, 1)
                .parallel()
                .forEach(_ -> IntStream.range(0, n).parallel().forEach(i -> out[i] = iterate(i))),
        () -> {
          for (int i = 0; i < n; i++) {
            check(out[i], iterate(i));
          }
          Arrays.fill(out, 0);
        });
  }

  private static double f(double x) {
    return Math.sin(1 / (x + 0.001));
  }

  private static boolean isFine(double a, double b) {
    return b - a < 1e-2 && Math.abs(f(a) + f(b) - 2 * f((a + b) / 2)) * (b - a) < TOLERANCE;
  }

  private static double serially(double a, double b) {
    double middle = (a + b) / 2;
    return isFine(a, b) ? f(middle) * (b - a) : serially(a, middle) + serially(middle, b);
  }

  private double area(double a, double b) {
    double middle = (a + b) / 2;
    if (isFine(a, b)) {
      return f(middle) * (b - a);
    }
    var halves = heddle.join(() -> area(a, middle), () -> area(middle, b));
    return halves.first() + halves.second();
  }

  private static final class Area extends RecursiveTask<Double> {
    private static final long serialVersionUID = 1;

    private final double a;
    private final double b;

    Area(double a, double b) {
      this.a = a;
      this.b = b;
    }

    @Override
    protected Double compute() {
      double middle = (a + b) / 2;
      if (isFine(a, b)) {
        return f(middle) * (b - a);
      }
      var left = new Area(a, middle).fork();
      double right = new Area(middle, b).compute();
      return left.join() + right;
    }
  }

  private Input quadrature() {
    double expected = serially(0, 1);
    return new Input(
        1,
        () -> check(area(0, 1), expected),
        () -> check(pool.invoke(new Area(0, 1)), expected),
        () -> {});
  }

  private Input requests(int callers, boolean timed) {
    return new Input(callers, () -> request(timed), () -> peerRequest(timed), () -> {});
  }

  private void request(boolean timed) {
    try (Graph graph = timed ? heddle.graph(DEADLINE) : heddle.graph()) {
      var sum = graph.value(0);
      for (int i = 0; i < REQUEST_TASKS; i++) {
        int term = i;
        graph.task("term").run(reduce(sum, PLUS).access(), share -> share.set(term));
      }
      check(graph.get(sum), REQUEST_SUM);
    }
  }

  private void peerRequest(boolean timed) {
    CompletableFuture<Integer> sum = CompletableFuture.completedFuture(0);
    for (int i = 0; i < REQUEST_TASKS; i++) {
      int term = i;
      sum = sum.thenCombine(CompletableFuture.supplyAsync(() -> term, pool), Integer::sum);
    }
    check(
        (timed ? sum.orTimeout(DEADLINE.toSeconds(), TimeUnit.SECONDS) : sum).join(), REQUEST_SUM);
  }
}
