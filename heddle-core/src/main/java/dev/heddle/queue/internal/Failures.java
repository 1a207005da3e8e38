package dev.heddle.queue.internal;

import java.lang.System.Logger.Level;

/** Where failures go that nobody waits for. */
public final class Failures {
  private Failures() {}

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
