package dev.heddle.graph.internal;

import dev.heddle.queue.internal.Worker;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The running readers of a {@link Snapshot}'s original, until they are barred.
 *
 * <p>A count holds its readers, plus {@link #BARRED}, whose addition releases the copy to readers.
 * There is one count until two workers collide on it, and from then on one for each worker, so that
 * a parcel which every task of a space reads is no cache line that every worker writes.
 */
final class Pins {
  private static final int BARRED = 1 << 30;
  private static final int STRIPES = 64;

  private final AtomicInteger first = new AtomicInteger();

  // Written under this monitor.
  private volatile @Nullable AtomicReferenceArray<@Nullable AtomicInteger> stripes;
  private boolean barred;

  /** The barred counts that still have readers, plus one until all are barred. */
  private final AtomicInteger draining = new AtomicInteger(1);

  private volatile boolean everAsked;

  @SuppressWarnings({"unused", "MultiVariableDeclaration", "serial"}) // Padding.
  private static final class Stripe extends AtomicInteger {
    private long a0, a1, a2, a3, a4, a5, a6, a7;
  }

  /** Adds a reader and returns the count to {@link #unpin}, or returns null once barred. */
  @Nullable AtomicInteger pin() {
    if (!everAsked) {
      everAsked = true;
    }
    AtomicInteger count = stripes == null ? first : stripe();
    for (int seen = count.get(); seen < BARRED; seen = count.get()) {
      if (count.compareAndSet(seen, seen + 1)) {
        return count;
      }
      count = stripe();
    }
    return null;
  }

  private AtomicInteger stripe() {
    Worker worker = Worker.current();
    int index = worker == null ? 0 : worker.id() % STRIPES;
    var known = stripes;
    AtomicInteger count = known == null ? null : known.get(index);
    return count != null ? count : newStripe(index);
  }

  private synchronized AtomicInteger newStripe(int index) {
    if (barred) {
      return first;
    }
    var all =
        stripes != null ? stripes : new AtomicReferenceArray<@Nullable AtomicInteger>(STRIPES);
    stripes = all;
    all.compareAndSet(index, null, new Stripe());
    return Objects.requireNonNull(all.get(index));
  }

  /** Ends a pin, and returns whether it was the last after the bar. */
  boolean unpin(AtomicInteger count) {
    return count.decrementAndGet() == BARRED && draining.decrementAndGet() == 0;
  }

  /** Refuses further readers, and returns whether none is left. Call it once. */
  synchronized boolean bar() {
    barred = true;
    bar(first);
    var all = stripes;
    for (int i = 0; all != null && i < STRIPES; i++) {
      AtomicInteger count = all.get(i);
      if (count != null) {
        bar(count);
      }
    }
    return draining.decrementAndGet() == 0;
  }

  private void bar(AtomicInteger count) {
    draining.incrementAndGet();
    if (count.getAndAdd(BARRED) == 0) {
      draining.decrementAndGet();
    }
  }

  boolean wasEverAsked() {
    return everAsked;
  }
}
