package dev.heddle.linalg;

import java.util.Locale;

/**
 * A factor, or one rank's share of it, would not fit in the memory limit. Nothing has been
 * allocated for it.
 */
public final class FactorTooLargeException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The size of the factor. */
  private final long factorBytes;

  /** The runtime's limit. */
  private final long limitBytes;

  FactorTooLargeException(
      long nonzeros, Ordering ordering, long factorBytes, long shareBytes, long limitBytes) {
    super(
        String.format(
            Locale.ROOT,
            "the factor is too large for memory: with %s ordering it has %,d entries and needs %s%s,"
                + " but the limit is %s",
            ordering,
            nonzeros,
            size(factorBytes),
            shareBytes == factorBytes
                ? ""
                : ", at least " + size(shareBytes) + " of it on one rank",
            size(limitBytes)));
    this.factorBytes = factorBytes;
    this.limitBytes = limitBytes;
  }

  private static String size(long bytes) {
    int unit = Math.clamp((63 - Long.numberOfLeadingZeros(bytes)) / 10, 1, 5);
    return String.format(
        Locale.ROOT, "%.1f %ciB", Math.scalb((double) bytes, -10 * unit), " KMGTP".charAt(unit));
  }

  /** Returns the memory that the factor would take, on all ranks together. */
  public long factorBytes() {
    return factorBytes;
  }

  /** Returns the runtime's memory limit, or the lowest of its ranks'. */
  public long limitBytes() {
    return limitBytes;
  }
}
