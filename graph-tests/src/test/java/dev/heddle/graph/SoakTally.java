package dev.heddle.graph;

import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What rounds of the soak have done, so that a fault that never strikes shows. Thread-safe. */
final class SoakTally {
  static final String ROUNDS = "rounds";
  static final String MILLISECONDS = "milliseconds";
  static final String FULL_HEAPS = "full-heaps";
  static final String LOST_TOUCH = "lost-touch";
  static final String RUNTIMES = "runtimes";
  static final String TASKS = "tasks";

  private static final Pattern ENTRY = Pattern.compile("([a-z-]+)=(\\d+)");

  private final Map<String, Long> counts = new ConcurrentSkipListMap<>();

  void add(String what, long count) {
    if (count > 0) {
      counts.merge(what, count, Long::sum);
    }
  }

  /** Adds what another process's tally gave as its {@link #toString}. */
  void addAll(String text) {
    ENTRY.matcher(text).results().forEach(one -> add(one.group(1), Long.parseLong(one.group(2))));
  }

  long get(String what) {
    return counts.getOrDefault(what, 0L);
  }

  @Override
  public String toString() {
    return counts.entrySet().stream().map(Object::toString).collect(Collectors.joining(" "));
  }
}
