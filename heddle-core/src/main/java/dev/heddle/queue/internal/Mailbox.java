package dev.heddle.queue.internal;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Room for one job that would rather run on a certain worker, after Acar, Blelloch and Blumofe
 * ("The data locality of work stealing", SPAA 2000). Any thread may put a job in or take it out, so
 * an idle worker steals it like any other.
 */
final class Mailbox {
  /** The middle of the array, which keeps the job's cache line to itself. */
  private static final int SLOT = 16;

  private final AtomicReferenceArray<@Nullable Job> line = new AtomicReferenceArray<>(2 * SLOT);

  /** Returns false if it is full. The volatile write is the one that {@link Sleepers} needs. */
  boolean offer(Job job) {
    return line.compareAndSet(SLOT, null, job);
  }

  @Nullable Job poll() {
    return isEmpty() ? null : line.getAndSet(SLOT, null);
  }

  boolean isEmpty() {
    return line.get(SLOT) == null;
  }
}
