package dev.heddle.loop.internal;

import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import dev.heddle.trace.internal.Recorder;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One thread's part in a region: a stack of the ranges that it offers. */
public final class Strand {
  /** How long a thread looks for leaves before it leaves or parks. */
  private static final long SPIN_NANOS = 20_000;

  /** Nobody wakes a parked caller for new leaves, so it looks at least this often. */
  private static final long LONGEST_NAP_NANOS = 1_000_000;

  /** How long a helper keeps its worker while other jobs wait. */
  private static final long TURN_NANOS = 200_000;

  /** Set only while a thread is in a region, so that it keeps no class loader alive. */
  static final ThreadLocal<@Nullable Strand> CURRENT = new ThreadLocal<>();

  final Region region;
  final @Nullable Strand older;

  /** Whether it is a helper's that no thread has. Guarded by the region's monitor. */
  boolean vacant;

  /** The innermost offer. Written by the strand's thread. */
  private volatile @Nullable Range offers;

  /** The loop whose leaf it is in. Belongs to the strand's thread. */
  private @Nullable Loop running;

  Strand(Region region, @Nullable Strand older) {
    this.region = region;
    this.older = older;
  }

  /** Returns the outermost offer with leaves from inside a loop, which is likely the largest. */
  @Nullable Range oldestOffer(@Nullable Loop within) {
    Range oldest = null;
    for (Range range = offers; range != null; range = range.outer) {
      if (!range.isEmpty() && (within == null || range.loop.isWithin(within))) {
        oldest = range;
      }
    }
    return oldest;
  }

  /** Returns whether it has this many offers that nobody has taken. */
  boolean offersAtLeast(int count) {
    int left = count;
    for (Range range = offers; range != null && left > 0; range = range.outer) {
      left -= range.isEmpty() ? 0 : 1;
    }
    return left == 0;
  }

  /** Runs a loop to its end, with whatever help comes. */
  void run(Loop loop) {
    loop.parent = running;
    loop.caller = Thread.currentThread();
    int count = work(new Range(loop, 1, loop.leaves), 0, null);
    if (count < loop.leaves) {
      loop.report(count);
      await(loop, true);
    }
  }

  /** Offers a whole loop to the workers, and waits for it without running a body. */
  void leaveToWorkers(Loop loop) {
    loop.caller = Thread.currentThread();
    offers = new Range(loop, 0, loop.leaves);
    region.recruit();
    await(loop, false);
  }

  /**
   * Runs a claimed leaf and then those of a range, and returns how many it has dealt with. With a
   * worker, it stops when that is wanted elsewhere, and leaves the rest on offer.
   */
  private int work(Range range, int claimed, @Nullable Worker worker) {
    Loop loop = range.loop;
    Loop outerLoop = running;
    Range outer = offers;
    boolean offered = !range.isEmpty();
    if (offered) {
      range.outer = outer;
      offers = range;
      region.recruit();
    }
    running = loop;
    long turnStart = worker == null ? 0 : System.nanoTime();
    int count = 0;
    for (int leaf = claimed; leaf != Range.NONE; leaf = offered ? range.claim() : Range.NONE) {
      count++;
      if (isCancelled() || loop.hasFailed()) {
        count += range.clear();
        break;
      } else if (offered && range.isEmpty()) {
        offered = false;
        offers = outer;
      }
      loop.runLeaf(leaf);
      if (worker != null && System.nanoTime() - turnStart > TURN_NANOS) {
        if (offered && isWantedElsewhere(worker)) {
          offered = false;
        }
        turnStart = System.nanoTime();
      }
    }
    if (offered) {
      offers = outer;
    }
    running = outerLoop;
    return count;
  }

  /** The caller's interrupt cancels the region. One that a body left on a helper is dropped. */
  public boolean isCancelled() {
    if (Thread.currentThread().isInterrupted()) {
      if (this == region.caller) {
        region.interrupt();
      } else {
        var _ = Thread.interrupted();
      }
    }
    return region.isCancelled();
  }

  private static boolean isWantedElsewhere(Worker worker) {
    return worker.hasPrecedingWork(Pool.NORMAL) || worker.pool().hasWork();
  }

  /** Returns leaves from inside a loop, or from any, that are now this strand's. */
  private @Nullable Range steal(@Nullable Loop within) {
    Range victim = region.findRange(within, this);
    try {
      return victim == null ? null : victim.split();
    } catch (OutOfMemoryError full) {
      // The leaves may have no other thread to run them.
      victim.loop.fail(0, full);
      victim.loop.report(victim.clear());
      return null;
    }
  }

  private void await(Loop loop, boolean helps) {
    boolean interrupted = false;
    long idleSince = System.nanoTime();
    while (!loop.isFinished()) {
      Range range = isCancelled() || helps ? steal(loop) : null;
      long idle = System.nanoTime() - idleSince;
      if (range != null) {
        range.loop.report(work(range, range.claim(), null));
        idleSince = System.nanoTime();
      } else if (idle < SPIN_NANOS && !Thread.currentThread().isVirtual()) {
        Thread.onSpinWait();
      } else if (Thread.interrupted()) {
        interrupted |= this == region.caller;
        if (interrupted) {
          region.interrupt();
        }
      } else {
        if (!helps) {
          region.recruitIfAnyIsLeft();
        }
        LockSupport.parkNanos(loop, Math.min(Math.max(idle / 2, SPIN_NANOS), LONGEST_NAP_NANOS));
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Runs leaves on a worker until there are none, or the worker is wanted elsewhere. */
  void help(Worker worker) {
    Thread self = Thread.currentThread();
    ClassLoader ownLoader = self.getContextClassLoader();
    CURRENT.set(this);
    self.setContextClassLoader(region.contextLoader);
    try {
      long idleSince = System.nanoTime();
      do {
        if (helpOnce(worker)) {
          idleSince = System.nanoTime();
        }
        Thread.onSpinWait();
      } while (!region.isOver()
          && System.nanoTime() - idleSince < SPIN_NANOS
          && !isWantedElsewhere(worker));
    } finally {
      self.setContextClassLoader(ownLoader);
      CURRENT.set(null);
    }
  }

  private boolean helpOnce(Worker worker) {
    if (region.findRange(null, this) == null) {
      return false;
    } else if (region.task == null) {
      takeShare(worker);
    } else {
      region.task.execute(() -> takeShare(worker));
    }
    return true;
  }

  /** Goes on with the range that the strand's last thread left on offer, or steals one. */
  private void takeShare(Worker worker) {
    Range left = offers;
    offers = null;
    Range range = left != null && !left.isEmpty() ? left : steal(null);
    int first = range == null ? Range.NONE : range.claim();
    if (range != null && first != Range.NONE) {
      region.recruitIfAnyIsLeft();
      Recorder recorder = worker.pool().recorder();
      long start = recorder == null ? 0 : System.nanoTime();
      int count = work(range, first, worker);
      try {
        if (recorder != null) {
          region.loops.trace(recorder, range.loop, region.startNanos, start);
        }
      } finally {
        range.loop.report(count);
      }
    }
  }
}
