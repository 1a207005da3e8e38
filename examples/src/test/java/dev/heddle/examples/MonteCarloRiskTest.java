package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.Heddle;
import dev.heddle.examples.MonteCarloRisk.Trade;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MonteCarloRiskTest {
  private static final int SCENARIOS = 100;

  private final Random random = new Random(Seeds.seed("MonteCarloRiskTest"));
  private final List<Trade> book = MonteCarloRisk.randomBook(random, 10_000);
  private final double[][] prices = MonteCarloRisk.randomPrices(random, SCENARIOS);

  @Test
  void theSumsAreThePlainOnesAndHaveTheSameBitsOnAnyNumberOfWorkers() {
    double[] expected = new double[SCENARIOS];
    for (Trade trade : book) {
      for (int scenario = 0; scenario < SCENARIOS; scenario++) {
        expected[scenario] += trade.payoff(prices[trade.asset()][scenario]);
      }
    }
    double[] alone = payoffsOn(1);
    assertThat(alone).containsExactly(expected, within(1e-6));
    for (int workers : List.of(2, 3, 8)) {
      assertThat(payoffsOn(workers)).as("on %d workers", workers).isEqualTo(alone);
    }
  }

  @Test
  void theyHaveThoseBitsOnAnyNumberOfRanks() {
    double[] alone = payoffsOn(1);
    for (int ranks = 1; ranks <= 4; ranks++) {
      OnRanks.share(
          Settings.empty(),
          ranks,
          heddle -> assertThat(MonteCarloRisk.payoffs(heddle, book, prices)).isEqualTo(alone));
    }
  }

  private double[] payoffsOn(int workers) {
    try (Heddle heddle = Heddle.builder().threads(workers).start()) {
      return MonteCarloRisk.payoffs(heddle, book, prices);
    }
  }
}
