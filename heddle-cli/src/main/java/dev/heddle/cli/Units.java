package dev.heddle.cli;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;

/** Quantities for people to read, the same in every locale. */
final class Units {
  private static final List<String> BINARY = List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB");
  private static final List<String> DECIMAL = List.of("", "k", "M", "G", "T", "P");

  private Units() {}

  /** Rounds to three significant digits, without an exponent. */
  static String figure(double value) {
    String rounded = String.format(Locale.ROOT, "%.3g", value);
    if (rounded.contains("e")) {
      // Only here, because loading this class takes a twentieth of a small job's time.
      return new BigDecimal(rounded).toPlainString();
    }
    String exact = Double.toString(value);
    return exact.length() < rounded.length() && !exact.contains("E") ? exact : rounded;
  }

  /** Returns a count with its digits in threes, and a noun that takes an s in the plural. */
  static String count(long value, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", value, noun, value == 1 ? "" : "s");
  }

  static String bytes(long bytes) {
    return bytes < 1024 ? bytes + " B" : scaled((double) bytes, 1024, BINARY);
  }

  static String flops(double flops) {
    return scaled(flops, 1000, DECIMAL) + "FLOP";
  }

  static String seconds(double seconds) {
    return seconds < 1 ? figure(seconds * 1e3) + " ms" : figure(seconds) + " s";
  }

  private static String scaled(double value, int step, List<String> units) {
    int unit = 0;
    for (; value >= step && unit < units.size() - 1; unit++) {
      value /= step;
    }
    return figure(value) + " " + units.get(unit);
  }
}
