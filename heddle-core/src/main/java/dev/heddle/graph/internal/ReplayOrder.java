package dev.heddle.graph.internal;

/** The values of the setting {@code replay-order}; see {@link Timetable}. */
public enum ReplayOrder {
  AUTO,
  FIXED,
  DYNAMIC
}
