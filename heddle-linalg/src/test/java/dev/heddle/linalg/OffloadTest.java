package dev.heddle.linalg;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.Heddle;
import dev.heddle.device.DeviceException;
import dev.heddle.linalg.TestMatrices.Reference;
import dev.heddle.linalg.TestMatrices.Shape;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import dev.heddle.testkit.device.CudaStandIn;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class OffloadTest {
  private final SplittableRandom random = Seeds.random("OffloadTest");

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void agreesWithDenseElimination(boolean resident) {
    try (Heddle heddle = onOpenCl(Settings.empty())) {
      for (Shape shape : Shape.values()) {
        for (int size : new int[] {0, 1, 17, random.nextInt(100, 160)}) {
          SymmetricMatrix a = TestMatrices.random(shape, size, random);
          for (int tileSize : new int[] {16, 72}) {
            assertSolves(all().resident(resident).tileSize(tileSize).analyze(heddle, a), a);
          }
        }
      }
      assertRanAs(resident, heddle);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void runsOnCuda(boolean resident) {
    try (var cuda = new CudaStandIn();
        Heddle heddle = Heddle.builder().settings(cuda.settings()).device("cuda").start()) {
      SymmetricMatrix a = SymmetricMatrix.poisson3d(5);
      assertSolves(all().resident(resident).analyze(heddle, a), a);
      assertRanAs(resident, heddle);
    }
  }

  @Test
  void theBitsDoNotDependOnTheWorkersOrTheKindOfTask() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(10);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
    List<double[]> results = new ArrayList<>();
    for (int workers : new int[] {1, 3}) {
      try (Heddle heddle = onOpenCl(Settings.empty().with("threads", "" + workers));
          CholeskyFactor factor = all().resident(workers > 1).analyze(heddle, a).factor(a)) {
        results.add(factor.solve(b).toArray());
      }
    }
    assertThat(results.getLast()).isEqualTo(results.getFirst());
  }

  @Test
  void tilesShrinkUntilEveryUpdateFitsOnTheDevice() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(8);
    try (Heddle heddle = onOpenCl(Settings.empty().with("device-memory", "32k"))) {
      assertSolves(all().analyze(heddle, a), a);
      assertThat(heddle.statistics().evictions()).isPositive();
    }
  }

  @Test
  void placementMixesTheHostAndADeviceWithoutSharedMemory() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(8);
    try (Heddle heddle = onOpenCl(Settings.empty().with("opencl-svm", "false"))) {
      var options = SparseCholesky.builder().offload(Offload.AUTO).resident(true).tileSize(16);
      assertSolves(options.analyze(heddle, a), a);
      assertRanAs(false, heddle);
    }
  }

  @Test
  void aBadPivotIsNamedAndTheAnalysisStaysUsable() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(7);
    try (Heddle heddle = onOpenCl(Settings.empty())) {
      SparseCholesky cholesky = all().analyze(heddle, a);
      int[] order = Permutation.of(a, Ordering.AUTO).order();
      for (int column :
          new int[] {order[0], order[random.nextInt(a.size())], order[a.size() - 1]}) {
        assertThatExceptionOfType(NotPositiveDefiniteException.class)
            .isThrownBy(() -> cholesky.factor(TestMatrices.withDiagonal(a, column, 0)))
            .satisfies(failure -> assertThat(failure.column()).isEqualTo(column));
      }
      assertSolves(cholesky, a);
      assertThat(heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void withoutADeviceOnlyInsistingOnOneFails() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(6);
    try (Heddle heddle = Heddle.builder().device("none").start()) {
      assertSolves(SparseCholesky.builder().offload(Offload.AUTO).analyze(heddle, a), a);
      assertThatExceptionOfType(UnsupportedOperationException.class)
          .isThrownBy(() -> all().analyze(heddle, a))
          .withMessageContaining("the runtime has none");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {-8, 0, 30, 1032})
  void refusesATileSizeThatCannotWork(int columns) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> all().tileSize(columns))
        .withMessageContaining("multiple of 8");
  }

  private static SparseCholesky.Builder all() {
    return SparseCholesky.builder().offload(Offload.ALL);
  }

  private void assertSolves(SparseCholesky cholesky, SymmetricMatrix a) {
    List<Double> shares = new ArrayList<>();
    try (CholeskyFactor factor = cholesky.factor(a, shares::add)) {
      assertThat(factor.logDeterminant()).isCloseTo(Reference.of(a).logDeterminant(), within(1e-9));
      DenseMatrix b = TestMatrices.randomSides(a.size(), 2, random);
      assertThat(a.backwardError(factor.solve(b), b)).isLessThan(1e-14);
    }
    if (a.size() > 0) {
      assertThat(shares).isSorted().endsWith(1.0);
    }
  }

  private static void assertRanAs(boolean resident, Heddle heddle) {
    assertThat(heddle.statistics().residentTasks() > 0).as("resident tasks").isEqualTo(resident);
    assertThat(heddle.statistics().launchTasks() > 0).as("launch tasks").isEqualTo(!resident);
  }

  static Heddle onOpenCl(Settings settings) {
    try {
      Settings cached = settings.with("kernel-cache", "target/kernel-cache");
      return Heddle.builder().settings(cached).device("opencl").start();
    } catch (DeviceException missing) {
      Requires.component(false, "an OpenCL device: " + missing.getMessage());
      throw missing;
    }
  }
}
