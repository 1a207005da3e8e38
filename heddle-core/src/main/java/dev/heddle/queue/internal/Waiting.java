package dev.heddle.queue.internal;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits that run no jobs. Whoever makes the condition true then unparks the waiting thread. */
public final class Waiting {
  /** The deadline of a wait that has none. */
  public static final long FOREVER = Long.MAX_VALUE;

  /** About what parking and being woken costs. */
  private static final long BRIEF_SPIN_NANOS = 10_000;

  private Waiting() {}

  /** Returns the {@link System#nanoTime} at which a timeout that starts now ends. */
  public static long deadlineAfter(long timeoutNanos) {
    return timeoutNanos > FOREVER / 2 ? FOREVER : System.nanoTime() + Math.max(timeoutNanos, 0);
  }

  /** Waits from any thread, and tells whether the condition came true before the deadline. */
  public static boolean until(BooleanSupplier condition, long deadlineNanos)
      throws InterruptedException {
    Worker worker = Worker.current();
    if (worker != null) {
      return worker.pool().awaitUntil(condition, deadlineNanos);
    }
    return spin(condition) || park(condition, deadlineNanos);
  }

  /** Spins briefly, except on a virtual thread, whose carrier has better things to do. */
  static boolean spin(BooleanSupplier condition) {
    return spin(condition, BRIEF_SPIN_NANOS);
  }

  static boolean spin(BooleanSupplier condition, long nanos) {
    if (!Thread.currentThread().isVirtual()) {
      long start = System.nanoTime();
      do {
        if (condition.getAsBoolean()) {
          return true;
        }
        Thread.onSpinWait();
      } while (System.nanoTime() - start < nanos);
    }
    return condition.getAsBoolean();
  }

  static boolean park(BooleanSupplier condition, long deadlineNanos) throws InterruptedException {
    Delegate.noteWait();
    while (!condition.getAsBoolean()) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (deadlineNanos == FOREVER) {
        LockSupport.park(condition);
      } else if (hasPassed(deadlineNanos)) {
        return false;
      } else {
        LockSupport.parkNanos(condition, deadlineNanos - System.nanoTime());
      }
    }
    return true;
  }

  /** Tells whether a deadline is over. */
  public static boolean hasPassed(long deadlineNanos) {
    return deadlineNanos != FOREVER && deadlineNanos - System.nanoTime() <= 0;
  }

  /** Parks until the condition holds; an interrupt is kept for later. */
  static void parkUninterruptibly(BooleanSupplier condition) {
    boolean interrupted = false;
    while (!condition.getAsBoolean()) {
      interrupted |= Thread.interrupted();
      LockSupport.park(condition);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
