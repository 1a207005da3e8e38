package dev.heddle.queue;

import dev.heddle.queue.internal.Failures;
import dev.heddle.queue.internal.Pool;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Runs one thread's callbacks. A callback may complete another value, whose callbacks then run
 * inside it; past a small depth they are put off instead, so that a long chain cannot overflow the
 * stack.
 */
final class Callbacks {
  private static final int MAX_DEPTH = 16;

  /** Set only inside a callback, so that no thread keeps Heddle's class loader alive. */
  private static final ThreadLocal<@Nullable Callbacks> OF_THREAD = new ThreadLocal<>();

  private final ArrayDeque<Runnable> putOff = new ArrayDeque<>(0);
  private int depth;

  private Callbacks() {}

  static void run(Runnable callback) {
    Callbacks own = OF_THREAD.get();
    if (own == null) {
      try {
        OF_THREAD.set(new Callbacks());
      } catch (OutOfMemoryError _) {
        runAlone(callback);
        return;
      }
      try {
        run(callback);
      } finally {
        OF_THREAD.set(null);
      }
    } else if (own.depth >= MAX_DEPTH) {
      try {
        own.putOff.add(callback);
      } catch (OutOfMemoryError _) {
        runAlone(callback);
      }
    } else {
      own.runNested(callback);
      own.runPutOff();
    }
  }

  /**
   * Prepares for a wait, which may depend on callbacks that were or would be put off. Returns the
   * depth to {@link #resume} at.
   */
  static int suspend() {
    Callbacks own = OF_THREAD.get();
    if (own == null) {
      return 0;
    }
    int depth = own.depth;
    own.depth = 0;
    own.runPutOff();
    return depth;
  }

  static void resume(int depth) {
    Callbacks own = OF_THREAD.get();
    if (own != null) {
      own.depth = depth;
    }
  }

  private void runPutOff() {
    for (Runnable next = putOff.poll(); next != null; next = putOff.poll()) {
      runNested(next);
    }
  }

  private void runNested(Runnable callback) {
    depth++;
    try {
      runAlone(callback);
    } finally {
      depth--;
    }
  }

  private static void runAlone(Runnable callback) {
    try {
      callback.run();
    } catch (Throwable failure) {
      Pool pool = failure instanceof VirtualMachineError ? Pool.ofCaller() : null;
      if (pool != null) {
        pool.report(failure);
      } else {
        if (failure instanceof VirtualMachineError error) {
          Failures.noteStray(error);
        }
        Failures.log(Thread.currentThread(), failure);
      }
    }
  }
}
