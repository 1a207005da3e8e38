package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.device.Device;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gathers the figures of {@code heddle solve}, step by step, for scripts and for people. */
final class SolveResult {
  private final Map<String, Object> json = new LinkedHashMap<>();
  private final Table facts = new Table();
  private final Table times = new Table(1);
  private final List<Double> factorSeconds = new ArrayList<>();
  private final int rightHandSides;
  private double flops;

  SolveResult(SymmetricMatrix a, int rightHandSides, double readSeconds) {
    this.rightHandSides = rightHandSides;
    json.put("n", a.size());
    json.put("nnzA", a.storedEntries());
    json.put("rightHandSides", rightHandSides);
    json.put("readSeconds", readSeconds);
    facts.row(
        "matrix",
        Units.count(a.size(), "row") + ", " + Units.count(a.storedEntries(), "stored value"));
    times.row("read", Units.seconds(readSeconds));
  }

  void analysed(SparseCholesky cholesky, double seconds) {
    flops = cholesky.flops();
    json.put("nnzL", cholesky.factorNonzeros());
    json.put("flops", (long) flops);
    json.put("ordering", cholesky.ordering());
    json.put("blas", cholesky.blas());
    json.put("analyzeSeconds", seconds);
    facts.row(
        "factor", Units.count(cholesky.factorNonzeros(), "nonzero") + ", " + Units.flops(flops));
    facts.row("ordering", Json.name(cholesky.ordering()));
    facts.row("kernels", Json.name(cholesky.blas()));
    times.row("analyse", Units.seconds(seconds));
  }

  void factored(double seconds) {
    factorSeconds.add(seconds);
  }

  void solved(double seconds, double logDeterminant) {
    json.put("factorSeconds", factorSeconds);
    json.put("solveSeconds", seconds);
    json.put("logDet", logDeterminant);
    double best = Collections.min(factorSeconds);
    String rate = Units.flops(flops / best) + "/s";
    if (factorSeconds.size() > 1) {
      rate +=
          ", best of %d; the first took %s"
              .formatted(factorSeconds.size(), Units.seconds(factorSeconds.getFirst()));
    }
    times.row("factor", Units.seconds(best), rate);
    times.row("solve", Units.seconds(seconds), Units.count(rightHandSides, "right-hand side"));
    facts.row("log det", String.format(Locale.ROOT, "%.13g", logDeterminant));
  }

  /** Records the run's totals over all ranks, each of which must call this. */
  void ranOn(Heddle heddle) throws InterruptedException {
    Statistics own = heddle.statistics();
    List<Long> tasksPerRank = gather(heddle, own.tasks());
    List<Long> peakBytesPerRank = gather(heddle, own.peakBytes());
    long resident = sum(gather(heddle, own.residentTasks()));
    long launch = sum(gather(heddle, own.launchTasks()));
    long evictions = sum(gather(heddle, own.evictions()));
    long workers = sum(gather(heddle, heddle.workers()));
    Map<String, Long> tasks = new LinkedHashMap<>();
    tasks.put("host", sum(tasksPerRank) - resident - launch);
    tasks.put("resident", resident);
    tasks.put("launch", launch);
    json.put("threads", heddle.workers());
    json.put("tasks", tasks);
    json.put("tasksPerRank", tasksPerRank);
    json.put("peakBytesPerRank", peakBytesPerRank);
    json.put("evictions", evictions);
    facts.row(
        "run",
        (heddle.ranks() == 1
                ? "%s on %s, %s at peak"
                : "%s on %s of %4$d ranks, %3$s at peak on the fullest")
            .formatted(
                Units.count(sum(tasksPerRank), "task"),
                Units.count(workers, "worker"),
                Units.bytes(Collections.max(peakBytesPerRank)),
                heddle.ranks()));
    List<Device> devices = heddle.devices();
    json.put("devices", devices.stream().map(Device::name).toList());
    for (Device device : devices) {
      facts.row("device " + device.index(), device.name() + " (" + device.backend() + ")");
    }
    if (!devices.isEmpty()) {
      facts.row(
          "on devices",
          String.join(
              ", ",
              Units.count(launch, "launch task"),
              Units.count(resident, "resident task"),
              Units.count(evictions, "eviction")));
    }
  }

  private static List<Long> gather(Heddle heddle, long own) throws InterruptedException {
    if (heddle.ranks() == 1) {
      return List.of(own);
    }
    long[] all = new long[heddle.ranks()];
    heddle
        .world()
        .allGather(MemorySegment.ofArray(new long[] {own}), MemorySegment.ofArray(all))
        .await();
    return Arrays.stream(all).boxed().toList();
  }

  private static long sum(List<Long> values) {
    return values.stream().mapToLong(Long::longValue).sum();
  }

  /** Records the backward error, or throws if it shows that the numbers overflowed. */
  void checked(double backwardError) {
    if (!Double.isFinite(backwardError)) {
      throw new ArithmeticException("the solution is not finite: scale the matrix or b");
    }
    json.put("backwardError", backwardError);
    facts.row("backward error", String.format(Locale.ROOT, "%.1e", backwardError));
  }

  Report report(@Nullable Path written, @Nullable String failure) {
    if (written != null) {
      facts.row("solution", written.toString());
    }
    return new Report(json, facts + "\n" + times, failure);
  }
}
