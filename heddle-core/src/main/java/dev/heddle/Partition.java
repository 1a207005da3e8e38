package dev.heddle;

/**
 * Consecutive numbers, dealt into parts that differ in length by one at most.
 *
 * @param first the first number of all
 * @param length that of a shorter part
 * @param longer how many parts have one number more, which are the first ones
 */
record Partition(long first, int parts, long length, long longer) {
  /** Deals so many numbers, an unsigned count, into no more than {@code mostParts}. */
  static Partition of(long first, long count, int mostParts) {
    int parts = Long.compareUnsigned(count, mostParts) < 0 ? (int) count : mostParts;
    long length = parts == 0 ? 0 : Long.divideUnsigned(count, parts);
    return new Partition(first, parts, length, count - length * parts);
  }

  long count() {
    return parts * length + longer;
  }

  /** Returns the first number of a part, which is the end of the part before. */
  long start(int part) {
    return first + part * length + Math.min(part, longer);
  }

  /** Like {@link #start}, where the numbers are {@code int}s. */
  int index(int part) {
    return (int) start(part);
  }
}
