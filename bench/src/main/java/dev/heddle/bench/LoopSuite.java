package dev.heddle.bench;

import dev.heddle.Heddle;
import dev.heddle.bench.LoopWork.Input;
import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Measurement;
import dev.heddle.cli.bench.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Everyday jobs beside the JDK's way to write them. A row with several inputs gives the worst.
 * Streams use the common pool and their caller, and so every core, whatever Heddle is given.
 */
public final class LoopSuite implements Suite {
  private static final String STREAM = "a parallel stream";
  private static final long SAMPLE_NANOS = 40_000_000;

  /** Long enough for the other side's workers to have stopped spinning. */
  private static final Duration SETTLE = Duration.ofMillis(3);

  /** More callers than this are virtual threads, as a server's would be. */
  private static final int MOST_PLATFORM_CALLERS = 8;

  @SuppressWarnings("ArrayRecordComponent") // never compared or printed
  private record Figures(String input, double[] heddle, double[] peer) {
    double ratio() {
      double[] ratios = new double[peer.length];
      Arrays.setAll(ratios, pair -> heddle[pair] / peer[pair]);
      return Measurement.median(ratios);
    }

    String summary() {
      return String.format(Locale.ROOT, "%s %.2f", input, ratio());
    }
  }

  @Override
  public String name() {
    return "loop";
  }

  @Override
  public void run(Bench bench) throws Exception {
    try (Heddle heddle =
            Heddle.builder().settings(bench.settings()).threads(bench.threads()).start();
        ForkJoinPool pool = new ForkJoinPool(bench.threads())) {
      LoopWork work = new LoopWork(heddle, pool);
      worst(
          bench,
          "loop.small",
          STREAM,
          0.8,
          () -> Stream.of(100, 1000, 10_000, 100_000).map(work::axpy).toList());
      worst(bench, "loop.large", STREAM, 1.0, () -> List.of(work.axpy(10_000_000)));
      worst(
          bench,
          "loop.reduce",
          STREAM,
          1.0,
          () -> Stream.of(1000, 100_000, 10_000_000).map(work::dot).toList());
      worst(bench, "loop.nested", STREAM, 1.0, () -> List.of(work.nested()));
      worst(bench, "loop.recursive", "ForkJoinPool", 1.0, () -> List.of(work.quadrature()));
      worst(bench, "loop.requests", "CompletableFuture", 1.0, work::requests);
    }
  }

  private static void worst(
      Bench bench, String row, String peer, double target, Supplier<List<Input>> maker)
      throws Exception {
    if (bench.selects(row)) {
      List<Input> inputs = maker.get();
      List<Figures> all = new ArrayList<>();
      for (Input input : inputs) {
        bench.report(row, (double) all.size() / inputs.size());
        all.add(measure(input, all.isEmpty() ? 15 : 4, bench.quick() ? 7 : 21));
      }
      Figures worst = Collections.max(all, Comparator.comparingDouble(Figures::ratio));
      bench
          .row(row, "µs", peer)
          .atMost(target)
          .note(
              () ->
                  all.size() == 1
                      ? ""
                      : all.stream().map(Figures::summary).collect(Collectors.joining(", ")))
          .record(worst.heddle, worst.peer);
    }
  }

  /** Samples the sides in turns, and alternates the one that goes first. */
  private static Figures measure(Input input, int warmups, int pairs) throws Exception {
    Figures figures = new Figures(input.name(), new double[pairs], new double[pairs]);
    for (int turn = 0; turn < 2 * (warmups + pairs); turn++) {
      boolean ours = (turn + turn / 2) % 2 == 0;
      double micros = microsPerCall(ours ? input.heddle() : input.peer(), input.callers());
      input.check().run();
      if (turn / 2 >= warmups) {
        (ours ? figures.heddle : figures.peer)[turn / 2 - warmups] = micros;
      }
    }
    return figures;
  }

  private static double microsPerCall(Runnable job, int callers) throws Exception {
    Thread.sleep(SETTLE);
    long start = System.nanoTime();
    Callable<Long> caller =
        () -> {
          long count = 0;
          do {
            job.run();
            count++;
          } while (System.nanoTime() - start < SAMPLE_NANOS);
          return count;
        };
    long calls = 0;
    if (callers == 1) {
      calls = caller.call();
    } else {
      Thread.Builder kind =
          callers > MOST_PLATFORM_CALLERS ? Thread.ofVirtual() : Thread.ofPlatform();
      try (ExecutorService threads = Executors.newThreadPerTaskExecutor(kind.factory())) {
        for (Future<Long> one : threads.invokeAll(Collections.nCopies(callers, caller))) {
          calls += one.get();
        }
      }
    }
    return (System.nanoTime() - start) / 1e3 / calls;
  }
}
