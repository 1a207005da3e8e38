package dev.heddle.examples;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.graph.Graph;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Sums a book of options over random markets, with a task for each trade. A reduction adds in an
 * order that only the program decides, so the sums have the same bits on any number of workers and
 * ranks. Under {@code mpirun}, a trade is priced on the rank that keeps its asset's prices.
 */
public final class MonteCarloRisk {
  static final int ASSETS = 20;

  /** A European option, held if the quantity is positive and written if it is negative. */
  record Trade(int asset, boolean call, double strike, double quantity) {
    double payoff(double price) {
      return quantity * Math.max(call ? price - strike : strike - price, 0);
    }
  }

  private MonteCarloRisk() {}

  /** Returns the book's payoff in each scenario, from the prices by asset and scenario. */
  static double[] payoffs(Heddle heddle, List<Trade> book, double[][] prices) {
    Layout scenarios = Layout.doubles(prices[0].length);
    try (Graph graph = heddle.graph()) {
      var market = graph.dataSpace("market", Integer.class, _ -> scenarios);
      market.owner(Owners.cyclic(heddle.ranks()));
      for (int asset = 0; asset < prices.length; asset++) {
        graph.set(market.at(asset), MemorySegment.ofArray(prices[asset]));
      }
      var total = graph.parcel("total", scenarios);
      for (Trade trade : book) {
        graph
            .task("price", trade)
            .run(
                read(market.at(trade.asset)),
                reduce(total, Reduction.SUM),
                (price, payoff) -> price(trade, price, payoff));
      }
      return graph.get(total).toArray(JAVA_DOUBLE);
    }
  }

  private static void price(Trade trade, MemorySegment prices, MemorySegment payoffs) {
    for (long at = 0; at < prices.byteSize(); at += Double.BYTES) {
      payoffs.set(JAVA_DOUBLE, at, trade.payoff(prices.get(JAVA_DOUBLE, at)));
    }
  }

  static List<Trade> randomBook(Random random, int trades) {
    return Stream.generate(
            () ->
                new Trade(
                    random.nextInt(ASSETS),
                    random.nextBoolean(),
                    random.nextDouble(80, 120),
                    random.nextDouble(-100, 100)))
        .limit(trades)
        .toList();
  }

  /** Draws log-normal prices around 100. */
  static double[][] randomPrices(Random random, int scenarios) {
    double[][] prices = new double[ASSETS][scenarios];
    for (double[] asset : prices) {
      Arrays.setAll(asset, _ -> 100 * StrictMath.exp(0.2 * random.nextGaussian() - 0.02));
    }
    return prices;
  }

  /** Prints the same figures for several numbers of workers. */
  public static void main(String[] args) {
    var random = new Random(1);
    List<Trade> book = randomBook(random, 1000);
    double[][] prices = randomPrices(random, 1000);
    for (int workers : List.of(1, 2, 4)) {
      try (Heddle heddle = Heddle.builder().threads(workers).start()) {
        double[] payoffs = payoffs(heddle, book, prices);
        Arrays.sort(payoffs);
        double mean = Arrays.stream(payoffs).sum() / payoffs.length;
        double valueAtRisk = mean - payoffs[payoffs.length / 100];
        if (heddle.rank() == 0) {
          System.out.printf("workers %d: mean %s, 99%% VaR %s%n", workers, mean, valueAtRisk);
        }
      }
    }
  }
}
