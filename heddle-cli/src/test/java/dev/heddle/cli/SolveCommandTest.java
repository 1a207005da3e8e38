package dev.heddle.cli;

import static dev.heddle.cli.Invocation.heddle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.linalg.DenseMatrix;
import dev.heddle.linalg.MatrixMarket;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.machine.internal.WholeFile;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SolveCommandTest {
  @TempDir Path folder;

  private Path save(String name, DenseMatrix matrix) throws IOException {
    WholeFile.write(folder.resolve(name), out -> MatrixMarket.write(matrix, out));
    return folder.resolve(name);
  }

  private Path saveTwoByTwo(double diagonal, double corner) throws IOException {
    return save("a.mtx", DenseMatrix.wrap(2, 2, new double[] {diagonal, corner, corner, diagonal}));
  }

  @Test
  void jsonHasEveryFieldThatScriptsRelyOn() {
    Map<String, Object> json =
        heddle("solve poisson2d:2 --ordering natural --blas java --repeat 2 --threads 3 --json")
            .json();
    // The eigenvalues are 2, 4, 4 and 6, and the factor's columns hold 3, 3, 2 and 1 entries.
    assertThat((double) json.get("/logDet")).isCloseTo(Math.log(192), within(1e-14));
    assertThat((double) json.get("/backwardError")).isLessThan(1e-15);
    assertThat(json)
        .containsEntry("/n", 4.0)
        .containsEntry("/nnzL", 9.0)
        .containsEntry("/flops", 23.0)
        .containsEntry("/ordering", "natural")
        .containsEntry("/blas", "java")
        .containsEntry("/threads", 3.0)
        .containsEntry("/tasks/resident", 0.0)
        .containsEntry("/tasks/launch", 0.0)
        .containsEntry("/tasksPerRank/0", json.get("/tasks/host"))
        .containsEntry("/evictions", 0.0)
        .doesNotContainKey("/factorSeconds/2");
    assertThat(
            List.of(
                "/readSeconds",
                "/analyzeSeconds",
                "/factorSeconds/0",
                "/factorSeconds/1",
                "/solveSeconds",
                "/tasks/host",
                "/peakBytesPerRank/0"))
        .allSatisfy(field -> assertThat((Double) json.get(field)).as(field).isPositive());
  }

  @Test
  void textGivesTheSameFactsWithUnits() {
    assertThat(heddle("solve poisson2d:40 --ordering amd").out())
        .containsPattern("matrix +1,600 rows, 4,720 stored values")
        .containsPattern("ordering +amd")
        .containsPattern("factor +[0-9.]+ m?s +[0-9.]+ [kMG]?FLOP/s");
  }

  @Test
  void manyRightHandSidesGiveTheSameFileOnAnyNumberOfThreads() throws IOException {
    var a = SymmetricMatrix.poisson3d(12);
    double[] expected = Seeds.random("solutions").doubles(3L * a.size()).toArray();
    Path rhs = save("b.mtx", a.multiply(DenseMatrix.wrap(a.size(), 3, expected)));
    for (int threads : new int[] {1, 4}) {
      Path out = folder.resolve("x" + threads);
      heddle("solve poisson3d:12 --json --rhs", rhs, "--out", out, "--threads", threads).json();
      assertThat(MatrixMarket.readDense(out).toArray()).containsExactly(expected, within(1e-12));
    }
    assertThat(folder.resolve("x1")).hasSameBinaryContentAs(folder.resolve("x4"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"none", "opencl"})
  void ranksShareTheTasksAndWriteTheSameFileAsOne(String device) throws IOException {
    Requires.fullCheck();
    MpiLauncher.OPENMPI.require();
    DeviceCommandsTest.openClDevice();
    var a = SymmetricMatrix.poisson3d(12);
    double[] b = Seeds.random("sides").doubles(2L * a.size()).toArray();
    Path rhs = save("b.mtx", DenseMatrix.wrap(a.size(), 2, b));
    String options = "solve poisson3d:12 --json --device " + device + " --rhs";
    Map<String, Object> one = heddle(options, rhs, "--out", folder.resolve("x1")).json();
    Map<String, Object> two =
        heddle(options, rhs, "--out", folder.resolve("x2"), "--ranks 2").json();
    assertThat(folder.resolve("x2")).hasSameBinaryContentAs(folder.resolve("x1"));
    assertThat(two).containsEntry("/logDet", one.get("/logDet"));
    double first = (double) two.get("/tasksPerRank/0");
    double second = (double) two.get("/tasksPerRank/1");
    assertThat(first / second).isBetween(1 / 3.0, 3.0);
    assertThat(first + second)
        .isEqualTo((double) two.get("/tasks/host") + (double) two.get("/tasks/launch"));
    assertThat((double) two.get("/tasks/launch") > 0).isEqualTo(device.equals("opencl"));
    assertThat((double) two.get("/peakBytesPerRank/1")).isPositive();
  }

  @Test
  void readsGzipFromStandardInput() throws IOException {
    Path file = folder.resolve("a.mtx.gz");
    WholeFile.writeOrGzip(file, out -> MatrixMarket.write(SymmetricMatrix.poisson2d(3), out));
    assertThat(Files.readAllBytes(file)).startsWith(0x1f, 0x8b);
    InputStream original = System.in;
    try (InputStream in = Files.newInputStream(file)) {
      System.setIn(in);
      assertThat(heddle("solve - --json").json()).containsEntry("/n", 9.0);
    } finally {
      System.setIn(original);
    }
  }

  @Test
  void aFailedSolveLeavesAnOlderSolutionAlone() throws IOException {
    Path out = Files.writeString(folder.resolve("x.mtx"), "older");
    heddle("solve", saveTwoByTwo(1, 2), "--out", out)
        .assertRefused("not positive definite", "column");
    Path huge = save("b.mtx", DenseMatrix.ofColumn(1e300, 1e300));
    heddle("solve", saveTwoByTwo(1e-300, 0), "--rhs", huge, "--out", out)
        .assertRefused("not finite");
    assertThat(out).hasContent("older");
  }

  @Test
  void aDeviceIsNamedAndItsRefusalsAreOneLine() throws IOException {
    String name = DeviceCommandsTest.openClDevice();
    assertThat(heddle("solve poisson2d:20 --device opencl").out())
        .contains(name)
        .containsPattern("on devices +[1-9][0-9]* launch tasks, 0 resident tasks, 0 evictions");
    heddle("solve", saveTwoByTwo(1, 2), "--device opencl --device-tasks resident")
        .assertRefused("not positive definite", "column");
    heddle("solve poisson2d:20 --device opencl --device-memory 1k").assertRefused("1024");
  }

  @Test
  void refusesInputsAndOutputsThatCannotWork() throws IOException {
    Path a = saveTwoByTwo(2, 1);
    Path b = save("b.mtx", DenseMatrix.ofColumn(1, 2, 3));
    heddle("solve", a, "--rhs", b).assertRefused("right-hand side", "3 x 1", "2 rows");
    heddle("solve", folder.resolve("absent.mtx")).assertRefused("absent.mtx: no such file");
    heddle("solve", folder).assertRefused("cannot read " + folder);
    heddle("solve", save("none.mtx", DenseMatrix.zeros(0, 0))).assertRefused("no rows");
    heddle("solve", a, "--out", folder.resolve("absent/x.mtx")).assertRefused("no folder");
    heddle("solve", a, "--out", folder).assertRefused("is a folder");
    heddle("solve", a, "--out", folder.resolve("./a.mtx")).assertRefused("also an input");
    heddle("solve poisson3d:5000").assertRefused("too large");
    heddle("solve poisson2d:99999999999").assertRefused("too large");
  }

  @Test
  void wrongUsageIsNotAFailedJob() {
    heddle("solve").assertWrongUsage("MATRIX");
    heddle("solve poisson2d:0").assertWrongUsage("points a side");
    heddle("solve poisson3d:ten").assertWrongUsage("points a side");
    heddle("solve poisson2d:3 --threads 0").assertWrongUsage("--threads must be at least 1");
    heddle("solve poisson2d:3 --repeat 0").assertWrongUsage("--repeat must be at least 1");
    heddle("solve poisson2d:3 --ordering best").assertWrongUsage("best");
    heddle("solve poisson2d:3 --out -").assertWrongUsage("needs a file");
    heddle("solve poisson2d:3 --device metal").assertWrongUsage("metal");
    heddle("solve poisson2d:3 --device-tasks both").assertWrongUsage("both");
    heddle("solve poisson2d:3 --device-memory lots").assertWrongUsage("such as 8m");
    heddle("solve poisson2d:3 --device-memory 0").assertWrongUsage("such as 8m");
    heddle("solve - --rhs -").assertWrongUsage("both");
  }

  @Test
  void aPlainJvmSolvesButRefusesANativeLibraryAskedForByName() throws Exception {
    ChildJvm plain = inPlainJvm("solve", "poisson2d:20", "--json");
    assertThat(plain.output()).startsWith("{").contains("\"blas\":\"java\"").hasLineCount(1);
    assertThat(plain.status()).isZero();
    ChildJvm metis = inPlainJvm("solve", "poisson2d:20", "--ordering", "metis");
    assertThat(metis.output()).contains("--enable-native-access").hasLineCount(1);
    assertThat(metis.status()).isEqualTo(1);
  }

  @Test
  void runningOutOfHeapIsAMessageWithTheFix() throws Exception {
    ChildJvm run = inPlainJvm("solve", "poisson3d:300");
    assertThat(run.output()).contains("out of memory", "-Xmx").hasLineCount(1);
    assertThat(run.status()).isEqualTo(1);
  }

  private static ChildJvm inPlainJvm(String... arguments) throws Exception {
    return ChildJvm.run(Duration.ofSeconds(60), List.of("-Xmx64m"), Main.class, arguments);
  }
}
