package dev.heddle.linalg.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.math.BigInteger;

/**
 * Parses decimal numbers, in C's and Fortran's spellings, to the nearest double.
 *
 * <p>Up to 19 digits are multiplied by the leading 64 bits of a power of ten, as in Lemire, "Number
 * parsing at a gigabyte per second", 2021. The product's upper word is exact or one too small,
 * which decides the rounding unless it falls at the midpoint of two doubles. That case, about one
 * in a thousand, goes to the JDK along with longer numbers and extreme exponents.
 */
public final class Decimals {
  private static final int MAX_DIGITS = 19;
  private static final int MAX_POWER = 80;

  // 10^p is just over SIGNIFICANDS[p + MAX_POWER] * 2^EXPONENTS[p + MAX_POWER], or equal to it.
  private static final long[] SIGNIFICANDS = new long[2 * MAX_POWER + 1];
  private static final int[] EXPONENTS = new int[2 * MAX_POWER + 1];

  static {
    int headroom = 4 * MAX_POWER + Long.SIZE;
    // Dividing by ten again and again truncates just as one division by the power would.
    BigInteger larger = BigInteger.ONE.shiftLeft(headroom);
    BigInteger smaller = larger;
    for (int power = 0; power <= MAX_POWER; power++) {
      tabulate(power, larger, headroom);
      tabulate(-power, smaller, headroom);
      larger = larger.multiply(BigInteger.TEN);
      smaller = smaller.divide(BigInteger.TEN);
    }
  }

  private Decimals() {}

  /** Enters a power of ten, given as {@code scaled / 2^headroom}. */
  private static void tabulate(int power, BigInteger scaled, int headroom) {
    int dropped = scaled.bitLength() - Long.SIZE;
    SIGNIFICANDS[power + MAX_POWER] = scaled.shiftRight(dropped).longValue();
    EXPONENTS[power + MAX_POWER] = dropped - headroom;
  }

  /** Returns the number that a non-empty range of bytes spells, or NaN if it spells none. */
  public static double parse(byte[] text, int from, int to) {
    boolean negative = text[from] == '-';
    int first = negative || text[from] == '+' ? from + 1 : from;
    int point = -1;
    int significant = 0;
    long digits = 0;
    int at = first;
    for (; at < to; at++) {
      int digit = text[at] - '0';
      if (digit >= 0 && digit <= 9) {
        digits = digits * 10 + digit;
        if (significant > 0 || digit > 0) {
          significant++;
        }
      } else if (text[at] == '.' && point < 0) {
        point = at;
      } else {
        break;
      }
    }
    if (at - first == (point < 0 ? 0 : 1)) {
      return Double.NaN;
    }
    long exponent = at == to ? 0 : exponent(text, at, to, point >= 0);
    if (exponent == Long.MIN_VALUE) {
      return Double.NaN;
    }
    long power = point < 0 ? exponent : exponent - (at - point - 1);
    double value = significant == 0 ? 0 : Double.NaN;
    if (significant > 0 && significant <= MAX_DIGITS && Math.abs(power) <= MAX_POWER) {
      value = scale(digits, (int) power);
    }
    if (Double.isNaN(value)) {
      value = Double.parseDouble(new String(text, first, at - first, ISO_8859_1) + "e" + exponent);
    }
    return negative ? -value : value;
  }

  /** Returns the exponent, or {@link Long#MIN_VALUE} if the text is not one. */
  private static long exponent(byte[] text, int from, int to, boolean afterPoint) {
    int letter = text[from] | 0x20;
    boolean lettered = letter == 'e' || letter == 'd';
    // Fortran leaves the letter out to fit a third digit: 0.1-100.
    boolean bare = afterPoint && to - from == 4 && (text[from] == '+' || text[from] == '-');
    int at = lettered ? from + 1 : from;
    if (!(lettered || bare) || at == to) {
      return Long.MIN_VALUE;
    }
    boolean negative = text[at] == '-';
    if ((negative || text[at] == '+') && ++at == to) {
      return Long.MIN_VALUE;
    }
    long exponent = 0;
    for (; at < to; at++) {
      int digit = text[at] - '0';
      if (digit < 0 || digit > 9) {
        return Long.MIN_VALUE;
      }
      exponent = Math.min(exponent * 10 + digit, 1_000_000_000);
    }
    return negative ? -exponent : exponent;
  }

  /** Returns the unsigned digits times 10^power, or NaN if the rounding is too close to call. */
  private static double scale(long digits, int power) {
    int shift = Long.numberOfLeadingZeros(digits);
    long product = Math.unsignedMultiplyHigh(digits << shift, SIGNIFICANDS[power + MAX_POWER]);
    int spareBits = product < 0 ? 11 : 10;
    long spare = product & ((1L << spareBits) - 1);
    long half = 1L << (spareBits - 1);
    if (spare == half || spare == half - 1) {
      return Double.NaN;
    }
    long rounded = (product >>> spareBits) + (spare > half ? 1 : 0);
    return Math.scalb(
        (double) rounded, EXPONENTS[power + MAX_POWER] + Long.SIZE - shift + spareBits);
  }
}
