package dev.heddle.queue.internal;

import java.util.Arrays;
import java.util.Collection;

/**
 * Finds a task that has called {@link System#exit}. It never returns, since it waits for the
 * shutdown hooks, so a hook that closes its pool must not wait for it.
 */
public final class JvmExit {
  /** How often a wait for tasks should look. */
  public static final long LOOK_MILLIS = 100;

  private JvmExit() {}

  static boolean isCalledByAny(Collection<Thread> threads) {
    return hasBegun()
        && threads.stream()
            .flatMap(thread -> Arrays.stream(thread.getStackTrace()))
            .anyMatch(
                frame ->
                    frame.getClassName().equals("java.lang.Runtime")
                        && frame.getMethodName().equals("exit"));
  }

  private static boolean hasBegun() {
    try {
      Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
      return false;
    } catch (IllegalStateException shuttingDown) {
      return true;
    }
  }
}
