package dev.heddle.loop.internal;

import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import java.lang.ref.WeakReference;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Asks one worker to help with a thread's current region. A thread keeps its ticket from loop to
 * loop, so any number of loops leave one job in the queue of a pool that is busy.
 *
 * <p>Whoever offers work then reads {@link #queued}, and a worker clears that and then looks for
 * work, so one of the two sees the other.
 */
final class Ticket implements Job {
  /** Weak, so that no thread keeps a pool or Heddle's class loader alive. */
  private static final ThreadLocal<WeakReference<Ticket>> OF_THREAD = new ThreadLocal<>();

  private final Pool pool;
  private final AtomicBoolean queued = new AtomicBoolean();

  /** Written by the thread that has the ticket. */
  volatile @Nullable Region region;

  private Ticket(Pool pool) {
    this.pool = pool;
  }

  /** Returns a ticket of the calling thread's that serves no region. */
  static Ticket unused(Pool pool) {
    WeakReference<Ticket> kept = OF_THREAD.get();
    Ticket ticket = kept == null ? null : kept.get();
    if (ticket == null || ticket.pool != pool || ticket.region != null) {
      ticket = new Ticket(pool);
      OF_THREAD.set(new WeakReference<>(ticket));
    }
    return ticket;
  }

  void issue() {
    if (!queued.get() && queued.compareAndSet(false, true)) {
      try {
        pool.submit(this, Pool.NORMAL);
      } catch (RejectedExecutionException | OutOfMemoryError _) {
        // No leaf depends on this one helper.
        queued.set(false);
      }
    }
  }

  @Override
  public @Nullable Region owner() {
    return region;
  }

  @Override
  public void run(Worker worker) {
    queued.set(false);
    Region wanting = region;
    if (wanting != null && pool.isDonor()) {
      // It drew the ticket between two regions, while it waits for something else.
      issue();
    } else if (wanting != null) {
      wanting.help(worker);
    }
  }
}
