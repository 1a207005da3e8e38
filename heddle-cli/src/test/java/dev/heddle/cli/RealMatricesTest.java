package dev.heddle.cli;

import static dev.heddle.cli.Invocation.heddle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.heddle.Heddle;
import dev.heddle.linalg.CholeskyFactor;
import dev.heddle.linalg.DenseMatrix;
import dev.heddle.linalg.MatrixMarket;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Public matrices, as their authors saved them, against the outcomes in their index. */
class RealMatricesTest {
  @TestFactory
  Stream<DynamicTest> everyFileGetsItsOutcome() throws IOException {
    return rows()
        .map(
            row ->
                dynamicTest(
                    row.apply("file"), () -> check(row, heddle("solve", fileOf(row), "--json"))));
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 4, 8})
  void everyPositiveDefiniteFileSolvesOnRanksInThisProcess(int ranks) throws IOException {
    if (ranks > 2) {
      Requires.fullCheck();
    }
    for (var row : rows().filter(r -> r.apply("expected_outcome").equals("solve")).toList()) {
      SymmetricMatrix a = MatrixMarket.readSymmetric(fileOf(row));
      DenseMatrix b = DenseMatrix.ofColumn(new SplittableRandom(1).doubles(a.size()).toArray());
      Heddle.RankProgram<Map<String, Object>> program =
          heddle -> {
            try (CholeskyFactor factor = SparseCholesky.analyze(heddle, a).factor(a)) {
              return Map.of(
                  "/n", (double) a.size(),
                  "/logDet", factor.logDeterminant(),
                  "/backwardError", a.backwardError(factor.solve(b), b));
            }
          };
      assertThat(Heddle.builder().runOnRanks(ranks, program))
          .as(row.apply("file"))
          .allSatisfy(figures -> assertSolved(row, figures));
    }
  }

  /**
   * Runs the command on each file, in one job to save starting it anew. Rank 0 keeps the outcomes.
   */
  static final class EveryFile {
    public static void main(String[] arguments) throws IOException {
      for (int i = 1; i < arguments.length; i++) {
        Invocation run = heddle("solve", Path.of(arguments[i]), "--json");
        if (!Main.leavesItToRank0()) {
          Files.writeString(
              Path.of(arguments[0], "" + i), run.status() + "\0" + run.out() + "\0" + run.err());
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,2", "OPENMPI,4", "OPENMPI,8", "MPICH,2", "MPICH,4", "MPICH,8"})
  void everyFileGetsItsOutcomeUnderMpi(MpiLauncher mpi, int ranks, @TempDir Path folder)
      throws Exception {
    Requires.fullCheck();
    List<UnaryOperator<String>> rows = rows().toList();
    Stream<Path> paths = Stream.concat(Stream.of(folder), rows.stream().map(row -> fileOf(row)));
    ChildJvm job =
        mpi.run(ranks, EveryFile.class, paths.map(Path::toString).toArray(String[]::new));
    assertThat(job.status()).as(job.output()).isZero();
    for (int i = 1; i <= rows.size(); i++) {
      String[] parts = Files.readString(folder.resolve("" + i)).split("\0", -1);
      var run = new Invocation(Integer.parseInt(parts[0]), parts[1], parts[2]);
      check(rows.get(i - 1), run);
      if (run.status() == 0) {
        assertThat(run.json()).containsKey("/tasksPerRank/" + (ranks - 1));
      }
    }
  }

  @TestFactory
  Stream<DynamicTest> everyPositiveDefiniteFileSolvesOnOpenClInBothKinds() throws IOException {
    Requires.fullCheck();
    DeviceCommandsTest.openClDevice();
    return rows()
        .filter(row -> row.apply("expected_outcome").equals("solve"))
        .flatMap(
            row ->
                Stream.of("launch", "resident")
                    .map(
                        kind ->
                            dynamicTest(
                                row.apply("file") + ", " + kind, () -> onOpenCl(row, kind, ""))));
  }

  @TestFactory
  Stream<DynamicTest> aFactorManyTimesTheDevicesMemoryIsEvictedAsItGoes() throws IOException {
    Requires.fullCheck();
    DeviceCommandsTest.openClDevice();
    var row = rows().filter(r -> r.apply("file").startsWith("cvxbqp1")).findAny().orElseThrow();
    return Stream.of("launch", "resident")
        .map(
            kind ->
                dynamicTest(
                    kind,
                    () ->
                        assertThat(
                                (double)
                                    onOpenCl(row, kind, " --device-memory 4m").get("/evictions"))
                            .isPositive()));
  }

  private static Map<String, Object> onOpenCl(
      UnaryOperator<String> cell, String kind, String more) {
    String options = "--json --device opencl --device-tasks " + kind + more;
    Map<String, Object> json = heddle("solve", fileOf(cell), options).json();
    assertSolved(cell, json);
    double host = (double) json.get("/tasks/host");
    double onDevice = (double) json.get("/tasks/" + kind);
    assertThat(json).containsEntry("/tasksPerRank/0", host + onDevice);
    if (!json.get("/nnzL").equals(json.get("/n"))) { // A diagonal matrix has no updates.
      assertThat(onDevice).isPositive();
    }
    return json;
  }

  /** Returns the lines of the index, each as a function from a column's name to its cell. */
  private static Stream<UnaryOperator<String>> rows() throws IOException {
    Path index = Requires.data("matrices/index.tsv");
    List<String> lines = Files.readAllLines(index);
    List<String> columns = List.of(lines.getFirst().split("\t", -1));
    assertThat(lines).hasSizeGreaterThan(1);
    return lines.stream()
        .skip(1)
        .map(line -> line.split("\t", -1))
        .map(cells -> name -> cells[columns.indexOf(name)]);
  }

  private static Path fileOf(UnaryOperator<String> cell) {
    return Requires.data("matrices/" + cell.apply("file"));
  }

  private static void assertSolved(UnaryOperator<String> cell, Map<String, Object> json) {
    double logDet = Double.parseDouble(cell.apply("ln_det"));
    // The index gives 13 digits, and how far two reference methods were apart.
    double tolerance =
        1e-12 * Math.abs(logDet)
            + 100 * Double.parseDouble(cell.apply("ln_det_second_method_diff"));
    assertThat(json).containsEntry("/n", Double.valueOf(cell.apply("n")));
    assertThat((double) json.get("/backwardError")).isLessThan(1e-12);
    assertThat((double) json.get("/logDet")).isCloseTo(logDet, within(tolerance));
  }

  private static void check(UnaryOperator<String> cell, Invocation run) {
    String outcome = cell.apply("expected_outcome");
    if (outcome.equals("solve")) {
      assertSolved(cell, run.json());
    } else {
      boolean vector = outcome.endsWith("refuse as a matrix");
      String cause = vector ? "not square" : outcome.replaceAll(".*refuse: | \\(.*", "");
      // Some files have the cause in their name.
      assertThat(run.err().replace(cell.apply("file"), "")).contains(cause);
      run.assertRefused(cause);
    }
  }

  @Test
  void solvesForAPublishedRightHandSide(@TempDir Path folder) throws IOException {
    Path formats = Requires.data("matrices/formats");
    Path out = folder.resolve("x.mtx");
    Path matrix = formats.resolve("real_hermitian_lapl_20.mtx");
    heddle("solve", matrix, "--rhs", formats.resolve("rhs_400.mtx"), "--out", out, "--json").json();
    double[] x = MatrixMarket.readDense(out).column(0);
    assertThat(x[0]).isCloseTo(9.041977690475, within(1e-11));
    assertThat(Arrays.stream(x).sum()).isCloseTo(36775.29580125, within(1e-7));
  }
}
