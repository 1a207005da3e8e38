package dev.heddle.linalg;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.heddle.Heddle;
import dev.heddle.linalg.TestMatrices.Shape;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The solver on ranks inside this process. */
@Timeout(120)
class DistributedCholeskyTest {
  private final SplittableRandom random = Seeds.random("DistributedCholeskyTest");

  private Heddle.Builder withReorderedMessages() {
    return Heddle.builder()
        .threads(random.nextInt(1, 3))
        .settings(
            Settings.empty()
                .with("message-delay", "100us")
                .with("message-seed", String.valueOf(random.nextInt(1 << 30))));
  }

  /** Returns x, and then the log-determinant. */
  private static double[] solve(SparseCholesky cholesky, SymmetricMatrix a, DenseMatrix b) {
    try (CholeskyFactor factor = cholesky.factor(a)) {
      DenseMatrix x = factor.solve(b);
      assertThat(a.backwardError(x, b)).isLessThan(1e-14);
      double[] bits = Arrays.copyOf(x.toArray(), b.rows() * b.columns() + 1);
      bits[bits.length - 1] = factor.logDeterminant();
      return bits;
    }
  }

  /** Eight ranks are the fewest that split the columns as well as the rows. */
  @ParameterizedTest
  @ValueSource(ints = {2, 3, 8})
  void everyRankGetsTheBitsOfOneRank(int ranks) {
    List<SymmetricMatrix> matrices = new ArrayList<>();
    for (Shape shape : Shape.values()) {
      matrices.add(TestMatrices.random(shape, random.nextInt(60, 140), random));
    }
    matrices.add(TestMatrices.random(Shape.DIAGONAL, 0, random));
    matrices.add(TestMatrices.random(Shape.DIAGONAL, 1, random));
    matrices.add(SymmetricMatrix.poisson2d(30));
    matrices.add(SymmetricMatrix.poisson3d(8));
    List<DenseMatrix> sides =
        matrices.stream()
            .map(a -> TestMatrices.randomSides(a.size(), random.nextInt(1, 4), random))
            .toList();
    Heddle.RankProgram<double[][]> program =
        heddle -> {
          double[][] results = new double[matrices.size()][];
          for (int i = 0; i < results.length; i++) {
            SymmetricMatrix a = matrices.get(i);
            results[i] =
                solve(SparseCholesky.builder().tileSize(16).analyze(heddle, a), a, sides.get(i));
          }
          return results;
        };
    double[][] expected = Heddle.builder().runOnRanks(1, program).getFirst();
    assertThat(withReorderedMessages().runOnRanks(ranks, program))
        .allSatisfy(results -> assertThat(results).isDeepEqualTo(expected));
  }

  @Test
  void aNarrowWindowAndMoreRightHandSidesThanABatchChangeNothing() {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(7);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 100, random);
    Heddle.RankProgram<double[]> program =
        heddle -> solve(SparseCholesky.builder().tileSize(16).analyze(heddle, a), a, b);
    double[] expected = Heddle.builder().runOnRanks(1, program).getFirst();
    assertThat(withReorderedMessages().window(2).runOnRanks(4, program))
        .allSatisfy(result -> assertThat(Arrays.mismatch(result, expected)).isEqualTo(-1));
  }

  /** One rank's peak is at least the factor's size. */
  @Test
  void noneOfFourRanksEverHoldsHalfOfTheFactor() {
    Ordering.METIS.whyUnavailable().ifPresent(reason -> Requires.component(false, reason));
    SymmetricMatrix a = SymmetricMatrix.poisson3d(40);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
    Heddle.RankProgram<Double> peakShare =
        heddle -> {
          var cholesky = SparseCholesky.builder().ordering(Ordering.METIS).analyze(heddle, a);
          var _ = solve(cholesky, a, b);
          assertThat(heddle.statistics().usedBytes()).isZero();
          return (double) heddle.statistics().peakBytes() / cholesky.factorBytes();
        };
    assertThat(Heddle.builder().threads(1).runOnRanks(4, peakShare))
        .allSatisfy(share -> assertThat(share).isBetween(0.2, 0.5));
  }

  @Test
  void aFactorTooLargeForTwoRanksFitsOnMore() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(200);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
    var options = SparseCholesky.builder().tileSize(64);
    long bytes =
        Heddle.builder().runOnRanks(1, heddle -> options.analyze(heddle, a).factorBytes()).get(0);
    Heddle.Builder small = Heddle.builder().threads(1).memoryLimit(bytes * 45 / 100);
    assertThat(
            small.runOnRanks(
                2,
                heddle ->
                    catchThrowableOfType(
                        FactorTooLargeException.class, () -> options.analyze(heddle, a))))
        .allSatisfy(failure -> assertThat(failure).hasMessageContaining("of it on one rank"));
    assertThat(small.runOnRanks(6, heddle -> solve(options.analyze(heddle, a), a, b))).hasSize(6);
  }

  @Test
  void everyRankNamesTheBadPivotThatOneRankNamesAndCanGoOn() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(30);
    List<SymmetricMatrix> spoiled =
        Stream.iterate(a, last -> TestMatrices.withDiagonal(last, random.nextInt(a.size()), 0))
            .skip(1)
            .limit(5)
            .toList();
    DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
    Heddle.RankProgram<List<Integer>> program =
        heddle -> {
          var cholesky = SparseCholesky.builder().tileSize(16).analyze(heddle, a);
          List<Integer> columns = new ArrayList<>();
          for (SymmetricMatrix bad : spoiled) {
            columns.add(
                catchThrowableOfType(NotPositiveDefiniteException.class, () -> cholesky.factor(bad))
                    .column());
          }
          var _ = solve(cholesky, a, b);
          return columns;
        };
    assertThat(withReorderedMessages().runOnRanks(4, program))
        .containsOnly(Heddle.builder().runOnRanks(1, program).getFirst());
  }

  @Test
  void ranksThatPassDifferentArgumentsAreAllRefused() {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(12);
    Heddle.RankProgram<Boolean> program =
        heddle -> {
          int odd = heddle.rank() == 2 ? 1 : 0;
          assertThatIllegalArgumentException()
              .isThrownBy(() -> SparseCholesky.analyze(heddle, SymmetricMatrix.poisson2d(12 + odd)))
              .withMessageContaining("same pattern and options, but ranks 0 and 2 differ");
          assertThatIllegalArgumentException()
              .isThrownBy(() -> SparseCholesky.builder().tileSize(8 << odd).analyze(heddle, a))
              .withMessageContaining("same pattern and options");
          var cholesky = SparseCholesky.analyze(heddle, a);
          assertThatIllegalArgumentException()
              .isThrownBy(() -> cholesky.factor(TestMatrices.withDiagonal(a, 7, 4 + odd)))
              .withMessageContaining("same matrix");
          try (CholeskyFactor factor = cholesky.factor(a)) {
            double[] b = new double[a.size()];
            b[5] = odd;
            assertThatIllegalArgumentException()
                .isThrownBy(() -> factor.solve(b))
                .withMessageContaining("same right-hand side");
          }
          return true;
        };
    assertThat(Heddle.builder().threads(1).runOnRanks(3, program)).hasSize(3);
  }

  @Test
  void whatOneRankLacksIsRefusedOrAvoidedOnAll() {
    Heddle.RankProgram<Terms> program =
        heddle -> {
          var ranks = new Ranks(heddle);
          boolean poor = heddle.rank() == 1;
          assertThatExceptionOfType(UnsupportedOperationException.class)
              .isThrownBy(
                  () -> new Terms(0, poor ? "no BLAS" : null, Blas.JAVA, 1, 1).agreedAmong(ranks))
              .withMessage("on rank 1, no BLAS");
          return new Terms(0, null, poor ? Blas.JAVA : Blas.NATIVE, poor ? 5 : 9, 7 + heddle.rank())
              .agreedAmong(ranks);
        };
    assertThat(Heddle.builder().threads(1).runOnRanks(3, program))
        .containsOnly(new Terms(0, null, Blas.JAVA, 5, 7));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 30})
  void progressRisesToOneOnEveryRank(int side) {
    SymmetricMatrix a = SymmetricMatrix.poisson2d(side);
    Heddle.RankProgram<List<Double>> program =
        heddle -> {
          List<Double> shares = new ArrayList<>();
          SparseCholesky.builder().tileSize(16).analyze(heddle, a).factor(a, shares::add).close();
          return shares;
        };
    assertThat(Heddle.builder().threads(2).runOnRanks(3, program))
        .allSatisfy(shares -> assertThat(shares).isSorted().endsWith(1.0));
  }

  @ParameterizedTest
  @EnumSource(names = {"ALL", "AUTO"})
  void everyRankUsesItsDevice(Offload offload) {
    OffloadTest.onOpenCl(Settings.empty()).close();
    SymmetricMatrix a = SymmetricMatrix.poisson3d(9);
    DenseMatrix b = TestMatrices.randomSides(a.size(), 1, random);
    Heddle.RankProgram<double[]> program =
        heddle -> {
          var cholesky = SparseCholesky.builder().offload(offload).tileSize(24).analyze(heddle, a);
          double[] bits = solve(cholesky, a, b);
          assertThat(heddle.statistics().launchTasks()).isPositive();
          return bits;
        };
    Heddle.Builder runtime = Heddle.builder().threads(1).device("opencl").deviceMemory(128 << 10);
    List<double[]> results = new ArrayList<>(runtime.runOnRanks(3, program));
    if (offload == Offload.ALL) {
      results.addAll(runtime.runOnRanks(1, program));
    }
    assertThat(results).allSatisfy(bits -> assertThat(bits).isEqualTo(results.getFirst()));
  }
}
