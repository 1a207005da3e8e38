package dev.heddle.trace.internal;

/**
 * Turns a rank's times into rank 0's.
 *
 * @param offsetNanos what to add at the rank's time {@code anchorNanos}
 * @param drift how much more to add for each later nanosecond
 * @param errorNanos how wrong the result may be
 */
public record Clock(long anchorNanos, long offsetNanos, double drift, long errorNanos) {
  /** Rank 0's own. */
  public static final Clock SAME = new Clock(0, 0, 0, 0);

  /**
   * What round trips have shown: at about {@code atNanos}, rank 0's clock was ahead by at least
   * {@code least} and at most {@code most}.
   */
  public record Bounds(long atNanos, long least, long most) {
    /** Returns the bounds from a question and its answer, which rank 0 gave at its own time. */
    public static Bounds of(long askedNanos, long answeredNanos, long heardNanos) {
      return new Bounds(heardNanos, answeredNanos - heardNanos, answeredNanos - askedNanos);
    }

    /** Returns what these and later bounds show together, which is empty if the clocks drifted. */
    public Bounds and(Bounds later) {
      return new Bounds(later.atNanos, Math.max(least, later.least), Math.min(most, later.most));
    }

    private long middle() {
      return least + (most - least) / 2;
    }

    private long error() {
      return Math.abs(most - least) / 2;
    }
  }

  /** Returns the simplest clock that fits the bounds from the start and the end of a trace. */
  public static Clock fit(Bounds first, Bounds last) {
    Bounds both = first.and(last);
    if (both.least <= 0 && both.most >= 0) {
      // Ranks on one host read the same clock, which no estimate can improve on.
      return SAME;
    }
    if (both.least <= both.most || first.atNanos == last.atNanos) {
      return new Clock(last.atNanos, both.middle(), 0, both.error());
    }
    double drift = (double) (last.middle() - first.middle()) / (last.atNanos - first.atNanos);
    return new Clock(last.atNanos, last.middle(), drift, Math.max(first.error(), last.error()));
  }

  long toCommon(long nanos) {
    return nanos + offsetNanos + Math.round(drift * (nanos - anchorNanos));
  }
}
