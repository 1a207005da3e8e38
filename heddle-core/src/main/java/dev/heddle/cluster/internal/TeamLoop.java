package dev.heddle.cluster.internal;

import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.Progress;
import dev.heddle.queue.internal.ProgressSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Owns the state of a runtime's teams. Steps come from any thread, and run one at a time and in
 * order inside the pool's polling, so no thread waits and the protocols need no locks. Values that
 * others wait for end outside the loop.
 */
final class TeamLoop implements ProgressSource {
  /** Lets the other sources have their turn during a flood of steps. */
  private static final int STEPS_PER_POLL = 256;

  private static final long NAP_NANOS = 100_000;

  /** What the loop looks after between steps. */
  interface Duties {
    /** Advances what is under way, and tells whether anything happened. */
    boolean tend();

    boolean isPending();

    /** Takes what a step threw. */
    void fail(Throwable cause);
  }

  private final Progress progress;
  private final Duties duties;
  private final boolean sharesCpus;
  private final Queue<Runnable> steps = new ConcurrentLinkedQueue<>();

  /** A runtime that uses no team pays for no polling. */
  private final AtomicBoolean started = new AtomicBoolean();

  private volatile boolean stopped;

  // Written under the lock.
  private final ReentrantLock lock = new ReentrantLock();
  private List<Runnable> news = new ArrayList<>();
  private volatile boolean pending;

  TeamLoop(Progress progress, Duties duties, boolean sharesCpus) {
    this.sharesCpus = sharesCpus;
    this.progress = progress;
    this.duties = duties;
  }

  /** Has a step run in the loop. Any thread. */
  void execute(Runnable step) {
    steps.add(step);
    if (stopped) {
      // A straggler, such as a device's late answer, still ends its caller's value.
      if (!lock.isHeldByCurrentThread()) {
        drain(() -> {});
      }
      return;
    }
    if (!started.get() && started.compareAndSet(false, true)) {
      progress.add(this);
    }
    progress.wake();
  }

  /** Runs a step in the loop once a value has ended. Any thread. */
  <T extends @Nullable Object> void after(
      AsyncValue<T> value, BiConsumer<? super @Nullable T, @Nullable Throwable> step) {
    value.whenDone((result, failure) -> execute(() -> step.accept(result, failure)));
  }

  /** Runs an action outside the loop, soon. For steps. */
  void announce(Runnable action) {
    news.add(action);
  }

  /** Ends a value outside the loop, with the failure if there is one. For steps. */
  <T> void settle(AsyncValue<T> value, T result, @Nullable Throwable failure) {
    announce(
        () -> {
          var _ = failure == null ? value.complete(result) : value.fail(failure);
        });
  }

  /**
   * Runs a step, and polls on the calling thread until the loop has nothing left to do, whatever
   * interrupts come.
   */
  void drain(Runnable step) {
    steps.add(step);
    boolean interrupted = false;
    while (isBusy()) {
      Runnable found = poll();
      if (found != null) {
        found.run();
      } else {
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(this, NAP_NANOS);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  void stop() {
    stopped = true;
    progress.remove(this);
    drain(() -> {});
  }

  @Override
  public boolean isBusy() {
    return !steps.isEmpty() || pending;
  }

  @Override
  public boolean mayNeedThisCpu() {
    return sharesCpus;
  }

  @Override
  public @Nullable Runnable poll() {
    if (!lock.tryLock()) {
      return null;
    }
    try {
      // While a step runs it is in no queue, and its consequences are not yet pending.
      pending = true;
      boolean any = runSteps();
      try {
        any |= duties.tend();
      } catch (RuntimeException | Error e) {
        duties.fail(e);
      }
      pending = duties.isPending();
      return any || !news.isEmpty() ? takeNews() : null;
    } finally {
      lock.unlock();
    }
  }

  private boolean runSteps() {
    int count = 0;
    for (; count < STEPS_PER_POLL && !steps.isEmpty(); count++) {
      try {
        steps.remove().run();
      } catch (RuntimeException | Error e) {
        duties.fail(e);
      }
    }
    return count > 0;
  }

  private Runnable takeNews() {
    List<Runnable> taken = news;
    news = new ArrayList<>();
    return () -> taken.forEach(Runnable::run);
  }
}
