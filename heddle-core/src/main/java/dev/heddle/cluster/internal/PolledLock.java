package dev.heddle.cluster.internal;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** A lock that a spinning poller takes all the time, and leaves to any thread with work to do. */
final class PolledLock {
  /** Outlasts a poll or a send, and so saves being parked and woken. */
  private static final int SPINS = 200;

  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicInteger contenders = new AtomicInteger();

  @SuppressWarnings("LockNotBeforeTry") // The caller unlocks.
  void lock() {
    if (lock.tryLock()) {
      return;
    }
    contenders.incrementAndGet();
    try {
      for (int spin = 0; spin < SPINS; spin++) {
        if (!lock.isLocked() && lock.tryLock()) {
          return;
        }
        Thread.onSpinWait();
      }
      lock.lock();
    } finally {
      contenders.decrementAndGet();
    }
  }

  boolean tryLockToPoll() {
    return contenders.get() == 0 && lock.tryLock();
  }

  void unlock() {
    lock.unlock();
  }
}
