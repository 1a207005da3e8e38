package dev.heddle.memory.internal;

import java.util.concurrent.atomic.AtomicLong;

/** How many bytes of a pool's chunks may be resident. */
final class ResidentCount {
  private final AtomicLong total = new AtomicLong();

  long get() {
    return total.get();
  }

  /** Adds {@code bytes}, unless the count would then pass {@code ceiling}. */
  boolean tryAdd(long bytes, long ceiling) {
    for (long seen = total.get(); bytes <= ceiling - seen; seen = total.get()) {
      if (total.compareAndSet(seen, seen + bytes)) {
        return true;
      }
    }
    return false;
  }

  void subtract(long bytes) {
    total.addAndGet(-bytes);
  }
}
