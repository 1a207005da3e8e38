package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.Ranks;
import dev.heddle.trace.internal.Names;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What the graphs of a runtime share in checking mode. {@link Shuffle} orders their tasks, and
 * {@link CheckedBody} and {@link CheckedLaunch} watch each as it runs.
 */
final class Checking {
  /** Bounds the log, and what is remembered of a program that makes names without end. */
  private static final int MAX_WARNINGS = 100;

  final int seed;
  final Loans loans = new Loans();
  private final Set<String> warned = ConcurrentHashMap.newKeySet();

  Checking(int seed, @Nullable Ranks ranks) {
    this.seed = seed;
    log(
        System.Logger.Level.INFO,
        "%s is in checking mode. To repeat this order of tasks, set checking-seed to %d"
            .formatted(ranks == null ? "Heddle" : "Rank " + ranks.rank(), seed));
  }

  /** Logs a warning, unless there has been one on the same subject. */
  void warn(String subject, String message) {
    if (warned.size() < MAX_WARNINGS && warned.add(subject)) {
      log(System.Logger.Level.WARNING, message);
    }
  }

  private static void log(System.Logger.Level level, String message) {
    System.getLogger("dev.heddle.graph").log(level, Names.visible(message));
  }

  /** Returns the failure of a task that a check has caught. */
  IllegalStateException caught(String finding) {
    return new IllegalStateException(Names.visible(finding) + " (checking-seed " + seed + ")");
  }
}
