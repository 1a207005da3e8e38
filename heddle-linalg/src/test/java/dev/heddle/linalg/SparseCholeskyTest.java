package dev.heddle.linalg;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.Heddle;
import dev.heddle.linalg.TestMatrices.Reference;
import dev.heddle.linalg.TestMatrices.Shape;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SparseCholeskyTest {
  private final SplittableRandom random = Seeds.random("SparseCholeskyTest");
  @AutoClose private final Heddle heddle = Heddle.builder().threads(3).start();

  /** Tiles of 8 and 16 columns give small matrices the many tiles and bundles of large ones. */
  @ParameterizedTest
  @EnumSource
  void agreesWithDenseElimination(Shape shape) {
    for (int size : new int[] {0, 1, 2, 17, random.nextInt(100, 240)}) {
      SymmetricMatrix a = TestMatrices.random(shape, size, random);
      for (Ordering ordering : List.of(Ordering.NATURAL, Ordering.AMD)) {
        Reference expected = Reference.of(a, Permutation.of(a, ordering).order());
        for (int tileSize : new int[] {8, 16, 256}) {
          var cholesky =
              SparseCholesky.builder().ordering(ordering).tileSize(tileSize).analyze(heddle, a);
          assertThat(cholesky.factorNonzeros()).isEqualTo(expected.nonzeros());
          assertThat(cholesky.flops()).isEqualTo(expected.flops());
          assertThat(cholesky.size()).isEqualTo(size);
          try (CholeskyFactor factor = cholesky.factor(a)) {
            assertThat(factor.logDeterminant()).isCloseTo(expected.logDeterminant(), within(1e-10));
            DenseMatrix b = TestMatrices.randomSides(size, random.nextInt(1, 7), random);
            assertThat(a.backwardError(factor.solve(b), b)).isLessThan(1e-14);
          }
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"JAVA", "NATIVE"})
  void theBitsDoNotDependOnTheNumberOfWorkers(Blas blas) {
    blas.whyUnavailable().ifPresent(reason -> Requires.component(false, reason));
    SymmetricMatrix a = SymmetricMatrix.poisson3d(16);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 5, random);
    List<double[]> results = new ArrayList<>();
    for (int workers : new int[] {1, 2, 3, 8}) {
      try (Heddle runtime = Heddle.builder().threads(workers).start()) {
        var cholesky = SparseCholesky.builder().blas(blas).tileSize(48).analyze(runtime, a);
        assertThat(cholesky.blas()).isEqualTo(blas);
        try (CholeskyFactor factor = cholesky.factor(a)) {
          DenseMatrix x = factor.solve(b);
          assertThat(a.backwardError(x, b)).isLessThan(1e-14);
          double[] bits = Arrays.copyOf(x.toArray(), 5 * a.size() + 1);
          bits[bits.length - 1] = factor.logDeterminant();
          results.add(bits);
        }
        assertThat(runtime.statistics().tasks()).isGreaterThan(500);
      }
    }
    for (double[] result : results) {
      assertThat(Arrays.mismatch(result, results.getFirst())).isEqualTo(-1);
    }
  }

  @Test
  void checkingModeFindsNothingAndGivesTheSameBits() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(10);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 3, random);
    var options = SparseCholesky.builder().tileSize(32);
    try (Heddle checking = Heddle.builder().checkingSeed(random.nextInt(1 << 30)).start();
        CholeskyFactor checked = options.analyze(checking, a).factor(a);
        CholeskyFactor plain = options.analyze(heddle, a).factor(a)) {
      assertThat(checked.solve(b).toArray()).isEqualTo(plain.solve(b).toArray());
    }
  }

  @Test
  void oneAnalysisServesManyMatricesAndThreads() throws Exception {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(30);
    var cholesky = SparseCholesky.builder().tileSize(16).analyze(heddle, a);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 2, random);
    try (CholeskyFactor shared = cholesky.factor(a);
        var threads = Executors.newFixedThreadPool(4)) {
      List<Callable<Double>> jobs = new ArrayList<>();
      for (double scale : new double[] {1e-200, 0.5, 3, 1e200}) {
        SymmetricMatrix scaled =
            a.withValues(Arrays.stream(a.values()).map(v -> v * scale).toArray());
        jobs.add(
            () -> {
              try (CholeskyFactor own = cholesky.factor(scaled)) {
                assertThat(own.logDeterminant())
                    .isCloseTo(shared.logDeterminant() + a.size() * Math.log(scale), within(1e-8));
                return scaled.backwardError(own.solve(b), b) + a.backwardError(shared.solve(b), b);
              }
            });
      }
      for (Future<Double> error : threads.invokeAll(jobs)) {
        assertThat(error.get()).isLessThan(1e-14);
      }
    }
  }

  @Test
  void solvesAnyNumberOfRightHandSidesAndLeavesThemAlone() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(7);
    try (CholeskyFactor factor = SparseCholesky.analyze(heddle, a).factor(a)) {
      for (int sides : new int[] {0, 1, 96, 97, 200}) {
        DenseMatrix b = TestMatrices.randomSides(a.size(), sides, random);
        double[] before = b.toArray();
        assertThat(a.backwardError(factor.solve(b), b)).isLessThan(1e-14);
        assertThat(b.toArray()).isEqualTo(before);
      }
      DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
      assertThat(factor.solve(b.column(0))).isEqualTo(factor.solve(b).column(0));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"NATURAL", "AMD"})
  void aBadPivotIsNamedInTheCallersNumbering(Ordering ordering) {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(8);
    var cholesky = SparseCholesky.builder().ordering(ordering).tileSize(16).analyze(heddle, a);
    for (int column : new int[] {0, random.nextInt(a.size()), a.size() - 1}) {
      assertThatExceptionOfType(NotPositiveDefiniteException.class)
          .isThrownBy(() -> cholesky.factor(TestMatrices.withDiagonal(a, column, -1)))
          .matches(failure -> failure.column() == column, "column " + column)
          .withMessageContaining("not positive definite")
          .withMessageContaining("column " + (column + 1) + " ");
    }
  }

  @Test
  void aMissingDiagonalEntryIsABadPivot() {
    SymmetricMatrix a = SymmetricMatrix.builder(3).add(0, 0, 1).add(2, 2, 1).build();
    assertThatExceptionOfType(NotPositiveDefiniteException.class)
        .isThrownBy(() -> SparseCholesky.analyze(heddle, a).factor(a))
        .matches(failure -> failure.column() == 1);
  }

  @Test
  void ofSeveralBadPivotsTheSameIsAlwaysNamed() {
    SymmetricMatrix spoiled = SymmetricMatrix.poisson2d(40);
    for (int i = 0; i < 30; i++) {
      spoiled = TestMatrices.withDiagonal(spoiled, random.nextInt(spoiled.size()), 0);
    }
    SymmetricMatrix a = spoiled;
    List<Integer> columns = new ArrayList<>();
    for (int workers = 1; workers <= 5; workers++) {
      try (Heddle runtime = Heddle.builder().threads(workers).start()) {
        var cholesky = SparseCholesky.builder().tileSize(16).analyze(runtime, a);
        columns.add(
            catchThrowableOfType(NotPositiveDefiniteException.class, () -> cholesky.factor(a))
                .column());
      }
    }
    assertThat(columns).containsOnly(columns.getFirst());
  }

  @Test
  void aFactorTooLargeIsRefusedBeforeAnyOfItIsAllocated() {
    try (Heddle small = Heddle.builder().threads(1).memoryLimit(16 << 20).start()) {
      var natural = SparseCholesky.builder().ordering(Ordering.NATURAL);
      assertThatExceptionOfType(FactorTooLargeException.class)
          .isThrownBy(() -> natural.analyze(small, SymmetricMatrix.poisson3d(50)))
          .matches(failure -> failure.factorBytes() > 8L * 300_000_000)
          .matches(failure -> failure.limitBytes() == 16 << 20)
          .withMessageContainingAll("too large for memory", "GiB", "limit is 16.0 MiB");
      assertThat(small.statistics().peakBytes()).isZero();
    }
  }

  @Test
  void closedAndFailedFactorsGiveTheirMemoryBack() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(12);
    SymmetricMatrix indefinite = TestMatrices.withDiagonal(a, a.size() / 2, -1);
    var cholesky = SparseCholesky.analyze(heddle, a);
    for (int round = 0; round < 5; round++) {
      cholesky.factor(a).close();
      assertThatExceptionOfType(NotPositiveDefiniteException.class)
          .isThrownBy(() -> cholesky.factor(indefinite));
    }
    assertThat(heddle.statistics().peakBytes())
        .isBetween(cholesky.factorBytes(), 3 * cholesky.factorBytes() / 2);
  }

  @Test
  void progressRisesToOne() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(30);
    List<Double> shares = new ArrayList<>();
    SparseCholesky.builder().tileSize(16).analyze(heddle, a).factor(a, shares::add).close();
    assertThat(shares).hasSizeGreaterThan(10).isSorted().doesNotHaveDuplicates().endsWith(1.0);
  }

  @Test
  void misuseIsRefusedWithItsCause() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(8);
    var cholesky = SparseCholesky.analyze(heddle, a);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> cholesky.factor(SymmetricMatrix.poisson3d(4)))
        .withMessageContaining("another pattern");
    CholeskyFactor factor = cholesky.factor(a);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> factor.solve(new double[63]))
        .withMessage("the right-hand side has 63 rows, but the matrix has 64");
    factor.close();
    factor.close();
    assertThatIllegalStateException()
        .isThrownBy(() -> factor.solve(new double[64]))
        .withMessage("the factor is closed");
  }
}
