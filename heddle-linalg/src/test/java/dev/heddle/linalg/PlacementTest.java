package dev.heddle.linalg;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.linalg.TestMatrices.Shape;
import dev.heddle.linalg.symbolic.EliminationForest;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Pattern;
import dev.heddle.linalg.symbolic.RowStructure;
import dev.heddle.linalg.symbolic.Step;
import dev.heddle.linalg.symbolic.Supernodes;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.util.Arrays;
import java.util.BitSet;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Plans for more ranks than a test can run. */
class PlacementTest {
  private static FactorPlan plan(SymmetricMatrix a, Ordering ordering, int tileSize, int ranks) {
    var pattern = new Pattern(a.rawColumnStarts(), a.rawRowIndices());
    var forest = new EliminationForest(pattern, Permutation.of(a, ordering).order());
    RowStructure rows = RowStructure.of(pattern, new Supernodes(forest), true);
    return new FactorPlan(pattern, rows, tileSize, ranks, null);
  }

  @ParameterizedTest
  @EnumSource
  void everyParcelIsFinishedAtItsOwnerBeforeItIsRead(Shape shape) {
    SplittableRandom random = Seeds.random("PlacementTest");
    SymmetricMatrix a = TestMatrices.random(shape, random.nextInt(100, 300), random);
    for (int ranks : new int[] {2, random.nextInt(3, 40), 1000}) {
      FactorPlan plan = plan(a, Ordering.AMD, 8, ranks);
      var finished = new BitSet();
      for (Step step : plan.steps()) {
        assertThat(step.rank()).isBetween(0, ranks - 1);
        assertThat(Arrays.stream(step.reads()).allMatch(finished::get)).isTrue();
        if (step.kind() != Step.Kind.UPDATE) {
          assertThat(step.rank()).isEqualTo(plan.placement().ownerOf(step.parcel()));
          finished.set(step.parcel());
        }
      }
      assertThat(finished.cardinality()).isEqualTo(plan.parcelCount());
    }
  }

  @Test
  void workAndBytesAreEvenWhateverTheForest() {
    SymmetricMatrix dense = TestMatrices.random(Shape.DENSE, 600, new SplittableRandom(1));
    for (int ranks : new int[] {2, 5, 12}) {
      assertEven(plan(SymmetricMatrix.poisson3d(18), Ordering.AMD, 32, ranks), ranks);
      assertEven(plan(SymmetricMatrix.poisson2d(120), Ordering.AMD, 32, ranks), ranks);
      assertEven(plan(SymmetricMatrix.poisson2d(60), Ordering.NATURAL, 32, ranks), ranks);
      assertEven(plan(dense, Ordering.NATURAL, 16, ranks), ranks);
    }
  }

  @Test
  void twoRanksShareLittleMoreThanTheTopSeparator() {
    Ordering.METIS.whyUnavailable().ifPresent(reason -> Requires.component(false, reason));
    FactorPlan plan = plan(SymmetricMatrix.poisson3d(24), Ordering.METIS, 64, 2);
    IntStream shared = IntStream.range(0, plan.parcelCount()).filter(plan.placement()::isShared);
    int separator = 24 * 24;
    assertThat(shared.map(plan::entriesIn).sum())
        .isBetween(separator * separator / 4, separator * separator);
  }

  private static void assertEven(FactorPlan plan, int ranks) {
    long[] costs = new long[ranks];
    plan.steps().forEach(step -> costs[step.rank()] += step.cost());
    long entries = IntStream.range(0, plan.parcelCount()).mapToLong(plan::entriesIn).sum();
    assertThat((double) Arrays.stream(costs).max().orElseThrow() * ranks / plan.cost())
        .isLessThan(1.15);
    assertThat((double) plan.placement().mostEntries() * ranks / entries).isLessThan(1.5);
  }
}
