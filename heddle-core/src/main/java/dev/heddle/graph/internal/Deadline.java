package dev.heddle.graph.internal;

import dev.heddle.graph.GraphTimeoutException;
import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A graph's time limit. The submitter sets it, before any alarm that reads it. */
final class Deadline {
  /** Any longer timeout is as good as none, and would overflow a count of nanoseconds. */
  private static final Duration LONGEST_TIMEOUT = Duration.ofDays(100 * 365);

  private final OpenGraph graph;
  private @Nullable Duration timeout;
  private long nanos = Long.MAX_VALUE;
  private @Nullable Future<?> alarm;

  Deadline(OpenGraph graph) {
    this.graph = graph;
  }

  /** Sets the limit from now on, or with null lifts it. */
  void start(@Nullable Duration limit) {
    if (limit == null || limit.compareTo(LONGEST_TIMEOUT) > 0) {
      timeout = null;
      nanos = Long.MAX_VALUE;
    } else {
      timeout = limit.isNegative() ? Duration.ZERO : limit;
      nanos = System.nanoTime() + timeout.toNanos();
    }
  }

  /** Returns a {@link System#nanoTime}, or {@link Long#MAX_VALUE} for none. */
  long nanos() {
    return nanos;
  }

  /** Starts the timer that ends the graph at its deadline even if nobody is waiting for it. */
  void setAlarm() {
    if (timeout != null) {
      alarm = graph.engine.schedule(this::check, timeout);
    }
  }

  void cancelAlarm() {
    if (alarm != null) {
      alarm.cancel(false);
    }
  }

  /** Ends the graph if its time is up. */
  void check() {
    if (timeout != null && System.nanoTime() - nanos >= 0) {
      String report = "The graph did not finish within " + timeout + graph.collectives.describe();
      graph.end(() -> new GraphTimeoutException(report));
    }
  }
}
