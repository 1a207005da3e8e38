package dev.heddle.bench;

import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Measurement;
import dev.heddle.cli.bench.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Everyday jobs beside the JDK's way to write them. A row with several inputs gives the worst.
 *
 * <p>Each row runs in a {@link LoopDriver} of its own, with no JVM flag. A stream is several times
 * slower in a JVM whose other streams have spoilt the JIT's profile of it.
 */
public final class LoopSuite implements Suite {
  private static final String STREAM = "a parallel stream";

  @SuppressWarnings("ArrayRecordComponent") // never compared or printed
  private record Figures(String input, double[] heddle, double[] peer) {
    double ratio() {
      return Measurement.median(
          IntStream.range(0, peer.length).mapToDouble(i -> heddle[i] / peer[i]).toArray());
    }

    String summary() {
      return String.format(Locale.ROOT, "%s: %.2f", input, ratio());
    }
  }

  @Override
  public String name() {
    return "loop";
  }

  @Override
  public void run(Bench bench) throws IOException {
    worst(bench, "loop.small", STREAM, 0.8, "axpy 100", "axpy 1000", "axpy 10000", "axpy 100000");
    worst(bench, "loop.large", STREAM, 1.0, "axpy 10000000");
    worst(bench, "loop.reduce", STREAM, 1.0, "dot 1000", "dot 100000", "dot 10000000");
    worst(bench, "loop.nested", STREAM, 1.0, "nested 2000");
    worst(bench, "loop.recursive", "ForkJoinPool", 1.0, "quadrature 0");
    worst(
        bench,
        "loop.requests",
        "CompletableFuture",
        1.0,
        "callers 1",
        "callers 4",
        "callers 64",
        "deadlines 1",
        "deadlines 4",
        "deadlines 64");
  }

  private static void worst(Bench bench, String row, String peer, double target, String... inputs)
      throws IOException {
    if (!bench.selects(row)) {
      return;
    }
    List<Figures> all = new ArrayList<>();
    Path errors = Files.createTempFile("heddle-loop", ".log");
    try (PeerProcess driver = new PeerProcess(LoopDriver.command(bench.threads()), errors)) {
      for (String input : inputs) {
        bench.report(row, (double) all.size() / inputs.length);
        all.add(measure(driver, input, all.isEmpty() ? 15 : 4, bench.quick() ? 7 : 31));
      }
    } finally {
      Files.delete(errors);
    }
    Figures worst = Collections.max(all, Comparator.comparingDouble(Figures::ratio));
    String note =
        all.size() == 1 ? "" : all.stream().map(Figures::summary).collect(Collectors.joining("; "));
    bench.row(row, "µs", peer).atMost(target).note(() -> note).record(worst.heddle, worst.peer);
  }

  /** Samples the sides in turns, and alternates the one that goes first. */
  private static Figures measure(PeerProcess driver, String input, int warmups, int pairs)
      throws IOException {
    Figures figures = new Figures(input, new double[pairs], new double[pairs]);
    for (int turn = 0; turn < 2 * (warmups + pairs); turn++) {
      boolean ours = (turn + turn / 2) % 2 == 0;
      double micros = driver.ask((ours ? "heddle " : "peer ") + input)[0];
      if (turn / 2 >= warmups) {
        (ours ? figures.heddle : figures.peer)[turn / 2 - warmups] = micros;
      }
    }
    return figures;
  }
}
