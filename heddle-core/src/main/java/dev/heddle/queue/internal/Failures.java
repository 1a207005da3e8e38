package dev.heddle.queue.internal;

import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Where failures go that nobody waits for. */
public final class Failures {
  private static final AtomicInteger STRAYS = new AtomicInteger();
  private static volatile @Nullable VirtualMachineError lastStray;

  private Failures() {}

  /** Notes that a callback ran out of heap or stack on a thread of no pool. */
  @SuppressWarnings("StaticAssignmentOfThrowable") // It is the cause of what fails for it.
  public static void noteStray(VirtualMachineError error) {
    lastStray = error;
    STRAYS.incrementAndGet();
  }

  /** Counts the calls of {@link #noteStray}, for a caller whose callbacks must not be lost. */
  public static int strays() {
    return STRAYS.get();
  }

  public static @Nullable VirtualMachineError lastStray() {
    return lastStray;
  }

  /** Logs a failure; the default handler of uncaught exceptions. */
  public static void log(Thread thread, Throwable failure) {
    try {
      System.getLogger("dev.heddle.queue")
          .log(Level.ERROR, "A task failed on thread " + thread.getName(), failure);
    } catch (VirtualMachineError | LinkageError _) {
      // Logging needs heap and stack, and the thread must go on without.
    }
  }

  /** Tells whether a body threw because its thread was interrupted. */
  public static boolean isInterrupt(Throwable thrown) {
    return thrown instanceof InterruptedException
        || thrown.getCause() instanceof InterruptedException;
  }

  /** Calls a handler, and survives one that throws. */
  public static void report(Thread.UncaughtExceptionHandler handler, Throwable failure) {
    try {
      handler.uncaughtException(Thread.currentThread(), failure);
    } catch (Throwable handlerFailure) {
      log(Thread.currentThread(), handlerFailure);
    }
  }
}
