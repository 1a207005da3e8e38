package dev.heddle.graph;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One moment in which the Java heap is really full. The soak's threads allocate too, so it comes
 * only while each of them is inside a trial, or waits here without allocating.
 */
final class FullHeap {
  /** A larger heap takes longer to fill. */
  static final String FLAG = "-Xmx128m";

  /** Each size ends in an error, and each error takes full collections, so there are few. */
  private static final int[] BLOCK_BYTES = {1 << 20, 8 << 10, 128, 0};

  private static final int MOST_BLOCKS = 1 << 14;

  private final CountDownLatch entered;
  private final CountDownLatch opened;
  private final CountDownLatch left;
  private final CountDownLatch full = new CountDownLatch(1);
  private final CountDownLatch due = new CountDownLatch(1);
  private final CountDownLatch over = new CountDownLatch(1);
  private final AtomicBoolean decided = new AtomicBoolean();

  @SuppressWarnings("UnusedVariable") // It keeps them from the collector.
  private volatile byte @Nullable [][] blocks;

  private FullHeap(int trials) {
    entered = new CountDownLatch(trials);
    opened = new CountDownLatch(trials);
    left = new CountDownLatch(trials);
  }

  /** Prepares to fill all but a few bytes for a time, under so many trials of this process. */
  static FullHeap arm(int trials, int spareBytes, long nanos) {
    FullHeap heap = new FullHeap(trials);
    Thread.ofPlatform().name("soak-heap").daemon().start(() -> heap.occupy(spareBytes, nanos));
    return heap;
  }

  /** Runs a trial, and returns once the heap has room for good. */
  void expose(Runnable trial) {
    entered.countDown();
    await(entered);
    try {
      trial.run();
    } finally {
      left.countDown();
      if (left.getCount() == 0) {
        due.countDown();
      }
      await(over);
    }
  }

  /** Notes that a trial has opened its graph. */
  void noteOpened() {
    opened.countDown();
  }

  /** Returns with the heap full, if this is the first call since all the graphs were opened. */
  void strike() {
    if (opened.getCount() == 0 && !decided.getAndSet(true)) {
      due.countDown();
      await(full);
    }
  }

  private void occupy(int spareBytes, long nanos) {
    try {
      await(due);
      if (decided.get()) {
        fill(spareBytes);
        full.countDown();
        LockSupport.parkNanos(nanos);
      }
    } finally {
      blocks = null;
      full.countDown();
      over.countDown();
    }
  }

  private void fill(int spareBytes) {
    byte[][] held = new byte[MOST_BLOCKS][];
    blocks = held;
    held[0] = new byte[spareBytes];
    int count = 1;
    for (int bytes : BLOCK_BYTES) {
      try {
        for (; count < MOST_BLOCKS; count++) {
          held[count] = new byte[bytes];
        }
      } catch (OutOfMemoryError _) {
        // Smaller blocks may still fit.
      }
    }
    held[0] = null;
  }

  /** Polls, since the first wait of a latch allocates, and keeps any interrupt. */
  private static void await(CountDownLatch latch) {
    while (latch.getCount() > 0) {
      LockSupport.parkNanos(200_000);
    }
  }
}
