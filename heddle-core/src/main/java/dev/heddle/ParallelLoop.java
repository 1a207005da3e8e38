package dev.heddle;

import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.graph.internal.Engine;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/** Parallel loops, as graphs of independent tasks. */
final class ParallelLoop {
  private static final String TASK_NAME = "parallelFor";

  /** Enough ranges to even out unequal iterations, and few enough to cost next to nothing. */
  private static final int RANGES_PER_WORKER = 32;

  private ParallelLoop() {}

  static void overIndices(Heddle heddle, int from, int to, Heddle.IndexBody body) {
    Objects.requireNonNull(body, "body");
    long grain = Math.ceilDiv((long) to - from, (long) RANGES_PER_WORKER * heddle.workers());
    overRanges(
        heddle,
        from,
        to,
        Math.max(1, grain),
        (first, end) -> {
          for (int index = (int) first, last = (int) end; index < last; index++) {
            body.run(index);
          }
        });
  }

  static void overRanges(Heddle heddle, long from, long to, long grain, Heddle.RangeBody body) {
    Objects.requireNonNull(body, "body");
    if (grain < 1) {
      throw new IllegalArgumentException("The grain must be positive, but is " + grain);
    }
    if (Engine.callerMustNotWait()) {
      inOrder(from, to, grain, body);
      return;
    }
    AtomicBoolean failed = new AtomicBoolean();
    try (Graph graph = heddle.localGraph()) {
      for (long next = from; next < to && !failed.get(); next = endOf(next, to, grain)) {
        long first = next;
        graph
            .task(TASK_NAME, first)
            .run(() -> runUnlessFailed(body, first, endOf(first, to, grain), failed));
      }
      graph.await();
    }
  }

  private static void runUnlessFailed(
      Heddle.RangeBody body, long first, long end, AtomicBoolean failed) throws Exception {
    try {
      if (!failed.get()) {
        body.run(first, end);
      }
    } catch (Throwable thrown) {
      failed.set(true);
      throw thrown;
    }
  }

  private static void inOrder(long from, long to, long grain, Heddle.RangeBody body) {
    for (long first = from; first < to; first = endOf(first, to, grain)) {
      try {
        body.run(first, endOf(first, to, grain));
      } catch (Throwable thrown) {
        throw new TaskFailedException(TASK_NAME, first, thrown);
      }
    }
  }

  private static long endOf(long first, long to, long grain) {
    return Long.compareUnsigned(to - first, grain) <= 0 ? to : first + grain;
  }
}
