package dev.heddle.memory.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Counts the bytes in use against a ceiling, exactly, without a shared write per allocation.
 *
 * <p>{@code charged} is the bytes in use plus every worker's credit. A worker spends and refunds
 * its own credit with an atomic operation on its own cache line, and takes the monitor only for
 * more or to hand back a surplus. Nobody is refused because of idle credit: before a refusal, and
 * before {@code charged} passes the peak so far, all credit is called in, which leaves the true
 * figure.
 *
 * <p>Spending credit is safe whenever {@code charged} is within the caller's ceiling, because the
 * bytes in use never exceed {@code charged}.
 */
final class Budget {
  private static final VarHandle CREDIT = MethodHandles.arrayElementVarHandle(long[].class);

  /** Longs between two workers' credits: two cache lines, as processors fetch them in pairs. */
  private static final int STRIDE = 16;

  private static final long GRANT_BYTES = 64 << 10;
  private static final long MAX_CREDIT_BYTES = 2 * GRANT_BYTES;

  /**
   * A program that hovers at its peak would call credit in all the time. After this many recounts,
   * the next one waits until the peak may have grown by the credit that the workers can hold.
   */
  private static final int EXACT_RECOUNTS = 4096;

  private final int workers;
  private final long[] credits;

  /**
   * Written under the monitor; by the pool too, to undo a charge where a call could overflow the
   * stack.
   */
  volatile long charged;

  // Guarded by the monitor.
  private long peak;
  private long recountAbove;
  private long recounts;

  Budget(int workers) {
    this.workers = workers;
    credits = new long[(workers + 2) * STRIDE];
  }

  /** Charges {@code bytes}, unless the bytes in use would then exceed {@code ceiling}. */
  boolean tryCharge(long bytes, int worker, long ceiling) {
    if (worker >= 0) {
      long credit = (long) CREDIT.getOpaque(credits, slot(worker));
      if (credit >= bytes
          && charged <= ceiling
          && CREDIT.compareAndSet(credits, slot(worker), credit, credit - bytes)) {
        return true;
      }
    }
    return tryChargeShared(bytes, worker, ceiling);
  }

  private synchronized boolean tryChargeShared(long bytes, int worker, long ceiling) {
    if (worker >= 0) {
      callIn(worker);
    }
    if (bytes > Math.min(ceiling, recountAbove) - charged) {
      for (int other = 0; other < workers; other++) {
        callIn(other);
      }
      if (bytes > ceiling - charged) {
        return false;
      }
      peak = Math.max(peak, charged + bytes);
      recountAbove = ++recounts < EXACT_RECOUNTS ? peak : peak + workers * MAX_CREDIT_BYTES;
    }
    long total = charged + bytes;
    long room = Math.min(ceiling, recountAbove) - total;
    long grant = worker >= 0 ? Math.min(GRANT_BYTES, room / workers) : 0;
    if (grant > 0) {
      long _ = (long) CREDIT.getAndAdd(credits, slot(worker), grant);
    }
    // After the last call, which could overflow the stack.
    charged = total + grant;
    return true;
  }

  /** Refunds {@code bytes}, or else throws and changes nothing. */
  void refund(long bytes, int worker) {
    if (worker < 0 || bytes > GRANT_BYTES) {
      refundShared(bytes);
    } else if ((long) CREDIT.getAndAdd(credits, slot(worker), bytes) + bytes > MAX_CREDIT_BYTES) {
      try {
        returnSurplus(worker);
      } catch (StackOverflowError noRoom) {
        // It stays as credit, which is called in when it matters.
      }
    }
  }

  private synchronized void refundShared(long bytes) {
    long total = charged - bytes;
    charged = total;
  }

  private synchronized void returnSurplus(int worker) {
    long credit = (long) CREDIT.getVolatile(credits, slot(worker));
    if (credit > GRANT_BYTES && CREDIT.compareAndSet(credits, slot(worker), credit, GRANT_BYTES)) {
      long total = charged - (credit - GRANT_BYTES);
      charged = total;
    }
  }

  synchronized long usedBytes() {
    long used = charged;
    for (int worker = 0; worker < workers; worker++) {
      used -= (long) CREDIT.getVolatile(credits, slot(worker));
    }
    // A buffer that moves between two workers during the count can be subtracted twice.
    return Math.max(used, 0);
  }

  synchronized long peakBytes() {
    peak = Math.max(peak, usedBytes());
    return peak;
  }

  private void callIn(int worker) {
    if ((long) CREDIT.getVolatile(credits, slot(worker)) != 0) {
      long total = charged - (long) CREDIT.getAndSet(credits, slot(worker), 0L);
      charged = total;
    }
  }

  private static int slot(int worker) {
    return (worker + 1) * STRIDE;
  }
}
