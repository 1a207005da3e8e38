package dev.heddle.graph.internal;

import dev.heddle.graph.Progress;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/**
 * Tells a listener how far a graph has come, on a thread of its own, so that a slow listener holds
 * up no task and no deadline. The graph's own counts would not do: they lag by many tasks.
 */
public final class ProgressReports {
  /** The counts at one moment. */
  public record Reading(long submitted, long finished, Duration elapsed) implements Progress {
    @Override
    public String toString() {
      return finished + " of " + submitted + " tasks after " + elapsed.toMillis() + " ms";
    }
  }

  final LongAdder submitted = new LongAdder();
  final LongAdder finished = new LongAdder();

  private final long startNanos = System.nanoTime();
  private final CountDownLatch over = new CountDownLatch(1);
  private final Thread thread;

  /** Starts reporting. */
  ProgressReports(Duration period, Consumer<? super Progress> listener) {
    long periodNanos = TimeUnit.NANOSECONDS.convert(period);
    // Not a virtual thread, whose wake-up the JDK loses when the heap is full.
    thread =
        Thread.ofPlatform()
            .daemon()
            .name("heddle-reports")
            .start(() -> report(periodNanos, listener));
  }

  private void report(long periodNanos, Consumer<? super Progress> listener) {
    try {
      for (boolean last = false; !last; ) {
        last = over.await(periodNanos, TimeUnit.NANOSECONDS);
        // In this order, so that no more have finished than were submitted.
        long done = finished.sum();
        Duration elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
        listener.accept(new Reading(submitted.sum(), done, elapsed));
      }
    } catch (Throwable thrown) {
      warn(thrown);
    }
  }

  private static void warn(Throwable thrown) {
    try {
      System.getLogger("dev.heddle.graph")
          .log(
              System.Logger.Level.WARNING,
              "A progress listener failed, and is not called again",
              thrown);
    } catch (OutOfMemoryError _) {
      // Logging needs heap.
    }
  }

  /** Makes the last report and waits for it, unless the caller is interrupted or the listener. */
  void end() {
    over.countDown();
    try {
      if (Thread.currentThread() != thread) {
        thread.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
