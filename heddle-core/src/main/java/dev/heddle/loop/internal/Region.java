package dev.heddle.loop.internal;

import dev.heddle.queue.internal.Worker;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * An outermost loop with all that is nested in it, and the threads that work on them.
 *
 * <p>A strand offers a range and then reads {@link #helpers}, while a helper that leaves lowers
 * that and then looks for ranges, so no range is left beside an idle worker.
 */
final class Region {
  /** A loop that ends sooner than this would only be slowed by a second core's cache misses. */
  private static final long HEAD_START_NANOS = 1_500;

  final Loops loops;

  /** Runs a helper's share as a part of the task that started the loop, if a task did. */
  final @Nullable Executor task;

  final @Nullable ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  final long startNanos = System.nanoTime();
  final Strand caller;

  private final Ticket ticket;
  private final int mostHelpers;
  private final AtomicInteger helpers = new AtomicInteger();

  /** The newest strand, which leads to the others. Written under this monitor. */
  private volatile Strand newest;

  private volatile boolean interrupted;

  Region(Loops loops, @Nullable Executor task, int mostHelpers) {
    this.loops = loops;
    this.task = task;
    this.mostHelpers = mostHelpers;
    this.caller = new Strand(this, null);
    this.newest = caller;
    this.ticket = Ticket.unused(loops.pool);
  }

  void open() {
    ticket.region = this;
  }

  void close() {
    ticket.region = null;
  }

  /** Returns whether no further leaf should start. */
  boolean isCancelled() {
    return interrupted || loops.isClosed();
  }

  void interrupt() {
    interrupted = true;
  }

  /** Follows the offer of a range. */
  void recruit() {
    if (helpers.get() < mostHelpers) {
      ticket.issue();
    }
  }

  /** Passes the duty of the ticket on, for a helper that stops looking for ranges. */
  void recruitIfAnyIsLeft() {
    if (findRange(null) != null) {
      recruit();
    }
  }

  /** Has a worker run leaves until there are none, or it is wanted elsewhere. */
  void help(Worker worker) {
    while (System.nanoTime() - startNanos < HEAD_START_NANOS) {
      Thread.onSpinWait();
    }
    Strand strand = findRange(null) == null ? null : takeStrand();
    if (strand != null) {
      try {
        strand.help(worker);
      } finally {
        giveBack(strand);
        recruitIfAnyIsLeft();
      }
    }
  }

  private synchronized @Nullable Strand takeStrand() {
    if (helpers.get() == mostHelpers) {
      return null;
    }
    Strand strand = newest;
    while (strand != null && !strand.vacant) {
      strand = strand.older;
    }
    if (strand == null) {
      strand = new Strand(this, newest);
      newest = strand;
    }
    strand.vacant = false;
    helpers.incrementAndGet();
    return strand;
  }

  private synchronized void giveBack(Strand strand) {
    strand.vacant = true;
    helpers.decrementAndGet();
  }

  boolean isOver() {
    return ticket.region != this;
  }

  /** Returns an offered range with leaves from inside a loop, or from any if that is null. */
  @Nullable Range findRange(@Nullable Loop within) {
    return findRange(within, newest);
  }

  /** Like {@link #findRange(Loop)}, starting at a strand, so that thieves spread out. */
  @Nullable Range findRange(@Nullable Loop within, Strand first) {
    Strand strand = first;
    do {
      Range range = strand.oldestOffer(within);
      if (range != null) {
        return range;
      }
      strand = strand.older != null ? strand.older : newest;
    } while (strand != first);
    return null;
  }
}
