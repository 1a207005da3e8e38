package dev.heddle.mpi;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits with a time limit, and asleep: MPI's own waits spin on cores that other ranks may need. */
final class Naps {
  private static final long SHORTEST_NANOS = 100_000;
  private static final long LONGEST_NANOS = 10_000_000;

  /** A nap is this fraction of the wait so far. */
  private static final int NAPS_PER_WAIT = 64;

  private Naps() {}

  /**
   * Returns whether a condition came to hold in time, whatever interrupts come. Time is counted in
   * naps and not by the clock, so a process that was itself paused blames nobody.
   */
  static boolean until(BooleanSupplier condition, Duration limit) {
    boolean interrupted = false;
    try {
      for (long waited = 0; !condition.getAsBoolean(); ) {
        if (limit.compareTo(Duration.ofNanos(waited)) <= 0) {
          return false;
        }
        long nap = Math.clamp(waited / NAPS_PER_WAIT, SHORTEST_NANOS, LONGEST_NANOS);
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(nap);
        waited += nap;
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
