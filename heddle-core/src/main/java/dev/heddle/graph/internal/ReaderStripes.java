package dev.heddle.graph.internal;

import java.util.Arrays;

/**
 * Counts the readers of a version that very many tasks read. With a single count, every worker
 * would write one cache line for every task. The readers are dealt out in turn to several counts
 * instead, and the next writer waits for each to drain. It belongs to the submitter.
 */
final class ReaderStripes {
  private static final int MAX_STRIPES = 64;

  private final Version[] stripes;
  private final int[] readers;
  private int next;

  @SuppressWarnings({"unused", "MultiVariableDeclaration"}) // Padding, to a cache line and more.
  private static final class Stripe extends Version {
    private long a0, a1, a2, a3, a4, a5;

    Stripe() {
      super(0);
    }
  }

  ReaderStripes(int workers) {
    stripes = new Version[Math.min(2 * workers, MAX_STRIPES)];
    Arrays.setAll(stripes, _ -> new Stripe());
    readers = new int[stripes.length];
  }

  /** Adds a reader, and returns what it must release. */
  Version add() {
    next = next + 1 == stripes.length ? 0 : next + 1;
    readers[next]++;
    return stripes[next];
  }

  /** Makes a writer wait for all the readers, and returns the number of waits. */
  int awaitDrain(TaskNode writer) {
    int waits = 0;
    for (int i = 0; i < stripes.length; i++) {
      waits += stripes[i].awaitDrain(writer, readers[i]);
    }
    return waits;
  }
}
