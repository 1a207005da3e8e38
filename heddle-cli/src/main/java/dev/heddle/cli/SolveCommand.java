package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.linalg.Blas;
import dev.heddle.linalg.CholeskyFactor;
import dev.heddle.linalg.DenseMatrix;
import dev.heddle.linalg.MatrixMarket;
import dev.heddle.linalg.Offload;
import dev.heddle.linalg.Ordering;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.machine.internal.WholeFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code heddle solve}. Whatever can be refused cheaply is refused before the long work starts. */
@Command(
    name = "solve",
    description = "Solve A x = b for a sparse symmetric positive definite A.",
    sortOptions = false)
final class SolveCommand extends RankedSubcommand {
  private static final String STANDARD_INPUT = "-";

  private enum TaskKind {
    LAUNCH,
    RESIDENT
  }

  private record Solution(DenseMatrix x, SolveResult result) {}

  @Parameters(
      paramLabel = "MATRIX",
      description =
          "A Matrix Market file, plain or gzipped; - for standard input; or poisson2d:N or"
              + " poisson3d:N, the Laplacian on N points a side.")
  private String matrix = "";

  @Option(
      names = "--rhs",
      paramLabel = "FILE",
      order = 1,
      description = "Read b, one column or many, from a Matrix Market file. Default: A times ones.")
  private @Nullable String rhs;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      order = 2,
      description = "Write x as a Matrix Market array.")
  private @Nullable Path out;

  @Option(
      names = "--threads",
      paramLabel = "N",
      order = 3,
      description = "Workers of each rank. Default: as many as 'heddle topology' shows.")
  private @Nullable Integer threads;

  @Option(
      names = "--ordering",
      paramLabel = "auto|amd|metis|natural",
      order = 4,
      description = "The default, auto, uses METIS when it is installed and pays.")
  private Ordering ordering = Ordering.AUTO;

  @Option(
      names = "--blas",
      paramLabel = "auto|java|native",
      order = 5,
      description = "Tile kernels. The default, auto, uses OpenBLAS when it is installed.")
  private Blas blas = Blas.AUTO;

  @Option(
      names = "--repeat",
      paramLabel = "N",
      order = 6,
      description = "Factor N times on one analysis.")
  private int repeat = 1;

  @Option(
      names = "--device",
      paramLabel = "none|auto|opencl|cuda",
      order = 7,
      description =
          "Where update tasks may run. Naming a back end sends all of them there; auto sends each"
              + " where it should finish first. Default: none.")
  private DeviceOption.Choice device = DeviceOption.Choice.NONE;

  @Option(
      names = "--device-tasks",
      paramLabel = "launch|resident",
      order = 8,
      description = "Launch each task on the device, the default, or use resident workers.")
  private TaskKind deviceTasks = TaskKind.LAUNCH;

  @Option(
      names = "--device-memory",
      paramLabel = "SIZE",
      order = 9,
      description = "Use at most this much of each device's memory, such as 8m or 1.5g.")
  private @Nullable String deviceMemory;

  @Mixin TraceOptions tracing = new TraceOptions();

  @Override
  void checkOptions() throws IOException {
    var _ = runtime();
    atLeastOne("--repeat", repeat);
    if (matrix.isEmpty() || "".equals(rhs)) {
      throw wrongUsage("a file's name is empty");
    }
    if (matrix.equals(STANDARD_INPUT) && STANDARD_INPUT.equals(rhs)) {
      throw wrongUsage("the matrix and --rhs cannot both come from standard input");
    }
    if (isGrid()) {
      var _ = gridSide();
    }
    if (job().rank() == 0) {
      var outputs = new OutputFiles(this, rhs == null ? List.of(matrix) : List.of(matrix, rhs));
      outputs.add("--out", out);
      tracing.addTo(outputs);
      Optional<String> missing = ordering.whyUnavailable().or(blas::whyUnavailable);
      if (missing.isPresent()) {
        throw new UnsupportedOperationException(missing.get());
      }
    }
  }

  private Heddle.Builder runtime() {
    Heddle.Builder runtime = Heddle.builder().device(Json.name(device));
    if (threads != null) {
      runtime.threads(atLeastOne("--threads", threads));
    }
    if (deviceMemory != null) {
      runtime.deviceMemory(deviceBytes(deviceMemory));
    }
    return tracing.applyTo(runtime);
  }

  @Override
  Report run(ProgressBar progress) throws IOException, InterruptedException {
    if (blas == Blas.AUTO) {
      // Binding OpenBLAS takes about as long as starting the runtime, and needs none of it.
      Thread.ofPlatform().name("heddle-blas-search").daemon().start(Blas.NATIVE::whyUnavailable);
    }
    List<String> unwritten = new ArrayList<>();
    Solution solution = null;
    try (Heddle heddle = runtime().start()) {
      solution = readAndSolve(heddle, progress);
    } catch (UncheckedIOException ofTraceFiles) {
      if (solution == null) {
        throw ofTraceFiles;
      }
      unwritten.add(Failures.describe(ofTraceFiles));
    }
    Path written = null;
    if (out != null && job().rank() == 0) {
      progress.show("writing");
      try {
        DenseMatrix x = solution.x;
        WholeFile.writeOrGzip(out, bytes -> MatrixMarket.write(x, bytes));
        written = out;
      } catch (IOException e) {
        unwritten.addFirst(Failures.describe(e));
      }
    }
    return solution.result.report(
        written, unwritten.isEmpty() ? null : String.join("; ", unwritten));
  }

  private Solution readAndSolve(Heddle heddle, ProgressBar progress)
      throws IOException, InterruptedException {
    progress.show("reading");
    long start = System.nanoTime();
    boolean reader = heddle.rank() == 0;
    SymmetricMatrix a =
        isGrid() ? grid() : FromRankZero.symmetric(heddle, reader ? readMatrix() : null);
    DenseMatrix b =
        rhs == null
            ? rowSums(a)
            : FromRankZero.dense(heddle, reader ? readRightHandSide(rhs, a.size()) : null);
    var result = new SolveResult(a, b.columns(), secondsSince(start));
    DenseMatrix x = solve(heddle, a, b, result, progress);
    result.ranOn(heddle);
    result.checked(a.backwardError(x, b));
    return new Solution(x, result);
  }

  private DenseMatrix solve(
      Heddle heddle, SymmetricMatrix a, DenseMatrix b, SolveResult result, ProgressBar progress) {
    progress.show("analysing");
    long start = System.nanoTime();
    var cholesky =
        SparseCholesky.builder()
            .ordering(ordering)
            .blas(blas)
            .offload(offload())
            .resident(deviceTasks == TaskKind.RESIDENT)
            .analyze(heddle, a);
    result.analysed(cholesky, secondsSince(start));
    for (int round = 1; ; round++) {
      String step = repeat == 1 ? "factoring" : "factoring, " + round + " of " + repeat;
      start = System.nanoTime();
      try (CholeskyFactor factor = cholesky.factor(a, done -> progress.show(step, done))) {
        result.factored(secondsSince(start));
        if (round == repeat) {
          progress.show("solving");
          start = System.nanoTime();
          DenseMatrix x = factor.solve(b);
          result.solved(secondsSince(start), factor.logDeterminant());
          return x;
        }
      }
    }
  }

  private Offload offload() {
    return switch (device) {
      case NONE -> Offload.NONE;
      case AUTO -> Offload.AUTO;
      case OPENCL, CUDA -> Offload.ALL;
    };
  }

  private long deviceBytes(String size) {
    long bytes;
    try {
      bytes = SettingValues.bytes(Settings.empty().with("size", size), "size").orElse(0L);
    } catch (IllegalArgumentException unreadable) {
      bytes = 0;
    }
    if (bytes < 1) {
      throw wrongUsage("--device-memory must be a size such as 8m or 1.5g, but is '" + size + "'");
    }
    return bytes;
  }

  private boolean isGrid() {
    return matrix.startsWith("poisson2d:") || matrix.startsWith("poisson3d:");
  }

  private SymmetricMatrix grid() {
    return matrix.startsWith("poisson2d:")
        ? SymmetricMatrix.poisson2d(gridSide())
        : SymmetricMatrix.poisson3d(gridSide());
  }

  private SymmetricMatrix readMatrix() throws IOException {
    SymmetricMatrix a =
        matrix.equals(STANDARD_INPUT)
            ? MatrixMarket.readSymmetric(System.in, "standard input")
            : MatrixMarket.readSymmetric(Path.of(matrix));
    if (a.size() == 0) {
      throw new IllegalArgumentException("the matrix is empty: it has no rows");
    }
    return a;
  }

  private int gridSide() {
    String side = matrix.substring(matrix.indexOf(':') + 1);
    if (!side.matches("0*[1-9][0-9]*")) {
      throw wrongUsage("in '" + matrix + "', the points a side must be a whole number from 1");
    }
    try {
      return Integer.parseInt(side);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException("a grid of " + side + " points a side is too large", e);
    }
  }

  private static DenseMatrix rowSums(SymmetricMatrix a) {
    double[] ones = new double[a.size()];
    Arrays.fill(ones, 1);
    return a.multiply(DenseMatrix.wrap(a.size(), 1, ones));
  }

  private static DenseMatrix readRightHandSide(String name, int size) throws IOException {
    DenseMatrix b =
        name.equals(STANDARD_INPUT)
            ? MatrixMarket.readDense(System.in, "standard input")
            : MatrixMarket.readDense(Path.of(name));
    if (b.rows() != size || b.columns() == 0) {
      throw new IllegalArgumentException(
          "the right-hand side %s is %d x %d, but the matrix needs columns of %d rows"
              .formatted(name, b.rows(), b.columns(), size));
    }
    return b;
  }

  private static double secondsSince(long startNanos) {
    return (System.nanoTime() - startNanos) / 1e9;
  }
}
