package dev.heddle.queue.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Lets clean-up go on when the heap is full. A graph's own data may be what fills it, so some heap
 * is held back to be given up then. Otherwise somebody else has filled it, and usually lets go
 * soon.
 */
public final class HeapReserve {
  /** A whole region of the default collector, which allocates in no partly used one. */
  private static final int BYTES =
      Math.clamp(Runtime.getRuntime().maxMemory() / 2048, 1 << 19, 1 << 24);

  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static volatile byte @Nullable [] reserve;

  private HeapReserve() {}

  /** Holds the reserve back again, if it was given up. */
  public static void renew() {
    if (reserve == null) {
      reserve = new byte[BYTES];
    }
  }

  /** Makes room to try a step again, or throws if it has been failing for long. */
  public static void prepareRetry(OutOfMemoryError failure, long firstTryNanos) {
    if (reserve != null) {
      reserve = null;
    } else if (System.nanoTime() - firstTryNanos < PATIENCE_NANOS) {
      LockSupport.parkNanos(PAUSE_NANOS);
    } else {
      throw failure;
    }
  }
}
