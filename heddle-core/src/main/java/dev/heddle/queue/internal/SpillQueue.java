package dev.heddle.queue.internal;

import java.lang.invoke.VarHandle;
import java.util.Deque;
import java.util.LinkedList;
import org.jctools.queues.varhandle.MpmcVarHandleArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * An unbounded queue for any threads: a lock-free ring, and behind it an overflow list under a
 * lock.
 *
 * <p>While the overflow list holds anything, new jobs join it rather than the ring, and a consumer
 * that finds the ring empty refills it from the list. Jobs therefore leave in the order they came,
 * and a steady stream of new ones cannot starve those that overflowed.
 */
public final class SpillQueue {
  private static final int REFILL_BATCH = 256;

  private final MpmcVarHandleArrayQueue<Job> ring;

  /** Guarded by itself. */
  @SuppressWarnings("JdkObsolete") // An ArrayDeque that runs out of heap loses all its elements.
  private final Deque<Job> overflow = new LinkedList<>();

  /** Whether overflow holds a job. Written under its lock. */
  private volatile boolean overflowing;

  /** Makes a queue whose ring holds {@code ringCapacity} jobs, at least 2. */
  public SpillQueue(int ringCapacity) {
    ring = new MpmcVarHandleArrayQueue<>(ringCapacity);
  }

  /** Adds a job, before any later read by the caller, as {@link Sleepers} needs. */
  public void add(Job job) {
    if (overflowing || !ring.relaxedOffer(job)) {
      spill(job);
    }
    // The ring publishes by a release, which a read of who sleeps could otherwise overtake.
    VarHandle.fullFence();
  }

  private void spill(Job job) {
    synchronized (overflow) {
      overflow.add(job);
      if (!overflowing) {
        overflowing = true;
      }
    }
  }

  /** Removes the oldest job. Returns null if there is none, or it is still being added. */
  public @Nullable Job poll() {
    Job job = ring.relaxedPoll();
    return job == null && overflowing ? refill() : job;
  }

  /** Removes a job if it is next in the ring, and says whether it did. For a sole consumer. */
  @SuppressWarnings("ReferenceEquality")
  boolean takeIfOldest(Job job) {
    return ring.relaxedPeek() == job && ring.relaxedPoll() == job;
  }

  private @Nullable Job refill() {
    synchronized (overflow) {
      for (int i = 0; i < REFILL_BATCH && !overflow.isEmpty(); i++) {
        if (!ring.relaxedOffer(overflow.getFirst())) {
          break;
        }
        overflow.removeFirst();
      }
      if (overflow.isEmpty()) {
        overflowing = false;
      }
    }
    return ring.relaxedPoll();
  }

  /**
   * Tells whether a job can be polled. A job behind one that is still being added does not count:
   * the thread adding that one has yet to signal. Unlike {@link #isEmpty}, this leaves the
   * producers' cache line alone.
   */
  public boolean hasReady() {
    // In this order, because a refill fills the ring before it lowers the flag.
    return overflowing || ring.relaxedPeek() != null;
  }

  /** Tells whether no job is queued or being added. */
  public boolean isEmpty() {
    return !overflowing && ring.isEmpty();
  }
}
