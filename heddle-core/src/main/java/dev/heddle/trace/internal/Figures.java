package dev.heddle.trace.internal;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;

/** Quantities in words, the same in every locale. */
final class Figures {
  private Figures() {}

  static String count(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }

  static String count(long value, String noun) {
    return count(value) + " " + noun + (value == 1 ? "" : "s");
  }

  static String percent(double share) {
    return Math.round(100 * share) + "%";
  }

  static String time(long nanos) {
    return scaled(nanos, 1000, List.of("ns", "µs", "ms", "s"));
  }

  static String bytes(long bytes) {
    return scaled(bytes, 1024, List.of("B", "KiB", "MiB", "GiB", "TiB"));
  }

  /** Rounds to three significant digits. */
  static String figure(double value) {
    return BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }

  private static String scaled(long amount, int step, List<String> units) {
    double value = (double) amount;
    int unit = 0;
    for (; value >= step && unit < units.size() - 1; unit++) {
      value /= step;
    }
    return figure(value) + " " + units.get(unit);
  }
}
