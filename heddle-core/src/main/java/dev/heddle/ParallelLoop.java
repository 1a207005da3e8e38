package dev.heddle;

import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.graph.internal.Engine;
import java.util.Objects;
import java.util.TreeMap;

/** One parallel loop, as a graph of independent tasks. */
final class ParallelLoop {
  private static final String TASK_NAME = "parallelFor";

  /** Enough ranges to even out unequal iterations, and few enough to cost next to nothing. */
  private static final int RANGES_PER_WORKER = 32;

  /** What the body threw, by index. Guarded by this monitor. */
  private final TreeMap<Long, Throwable> failures = new TreeMap<>();

  private volatile boolean failed;

  private ParallelLoop() {}

  static void overIndices(Heddle heddle, int from, int to, Heddle.IndexBody body) {
    Objects.requireNonNull(body, "body");
    long grain = Math.ceilDiv((long) to - from, (long) RANGES_PER_WORKER * heddle.workers());
    ParallelLoop loop = new ParallelLoop();
    loop.run(
        heddle,
        from,
        to,
        Math.max(1, grain),
        (first, end) -> {
          int index = (int) first;
          try {
            for (int last = (int) end; index < last; index++) {
              body.run(index);
            }
          } catch (Throwable thrown) {
            loop.fail(index, thrown);
            throw thrown;
          }
        });
  }

  static void overRanges(Heddle heddle, long from, long to, long grain, Heddle.RangeBody body) {
    Objects.requireNonNull(body, "body");
    if (grain < 1) {
      throw new IllegalArgumentException("The grain must be positive, but is " + grain);
    }
    ParallelLoop loop = new ParallelLoop();
    loop.run(
        heddle,
        from,
        to,
        grain,
        (first, end) -> {
          try {
            body.run(first, end);
          } catch (Throwable thrown) {
            loop.fail(first, thrown);
            throw thrown;
          }
        });
  }

  private synchronized void fail(long index, Throwable thrown) {
    failed = true;
    failures.put(index, thrown);
  }

  private void run(Heddle heddle, long from, long to, long grain, Heddle.RangeBody body) {
    if (Engine.callerMustNotWait()) {
      inOrder(from, to, grain, body);
      return;
    }
    try (Graph graph = heddle.localGraph()) {
      for (long next = from; next < to && !failed; next = endOf(next, to, grain)) {
        if (Thread.currentThread().isInterrupted()) {
          graph.cancel();
        }
        long first = next;
        graph
            .task(TASK_NAME, first)
            .run(
                () -> {
                  if (!failed) {
                    body.run(first, endOf(first, to, grain));
                  }
                });
      }
      graph.await();
    } catch (TaskFailedException byRange) {
      throw failure(byRange);
    }
  }

  private void inOrder(long from, long to, long grain, Heddle.RangeBody body) {
    for (long first = from; first < to; first = endOf(first, to, grain)) {
      try {
        body.run(first, endOf(first, to, grain));
      } catch (Throwable thrown) {
        throw failure(new TaskFailedException(TASK_NAME, first, thrown));
      }
    }
  }

  /** Returns the failure at the lowest index, with the others suppressed in it. */
  private synchronized TaskFailedException failure(TaskFailedException byRange) {
    var all =
        failures.entrySet().stream()
            .map(one -> new TaskFailedException(TASK_NAME, one.getKey(), one.getValue()))
            .toList();
    if (all.isEmpty()) {
      return byRange;
    }
    all.stream().skip(1).forEach(all.getFirst()::addSuppressed);
    return all.getFirst();
  }

  private static long endOf(long first, long to, long grain) {
    return Long.compareUnsigned(to - first, grain) <= 0 ? to : first + grain;
  }
}
