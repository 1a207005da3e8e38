package dev.heddle.device.internal;

import dev.heddle.device.DeviceException;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.Failures;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.ProgressSource;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Retires a runtime's devices when the code that drives them runs out of heap or stack.
 * Thread-safe.
 *
 * <p>Such an error leaves the records of replicas, staging and resident tasks half changed, so none
 * is believed again. From then on no {@link Wait} ends in the usual way. The devices refuse work,
 * and once all that they had has ended, and so no memory is in use, every wait fails.
 */
public final class Breakdown implements ProgressSource {
  /** After this, graphs hear of the error without waiting for the devices. */
  private static final long REPORT_AFTER_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** What a graph awaits of the devices. Waits form a ring, which needs no heap to walk. */
  public final class Wait {
    private final AsyncValue<Long> value = AsyncValue.pending();
    private Wait previous = this;
    private Wait next = this;

    private Wait() {}

    public AsyncValue<Long> value() {
      return value;
    }

    /** Ends the wait, well if the failure is null, unless the devices have broken down. */
    public void end(@Nullable Throwable failure) {
      if (cause == null) {
        var _ = failure == null ? value.complete(NO_TIME) : value.fail(failure);
        unlink(this);
      }
    }
  }

  private static final Long NO_TIME = 0L;

  /** Counts the host's part in copies, which uses the memory of graphs as a device does. */
  final Turnstile hostMoves = new Turnstile();

  private final List<OpenDevice> devices;
  private final Pool pool;
  private final AsyncValue<@Nullable Void> drained = AsyncValue.<@Nullable Void>pending();
  private final AtomicBoolean reported = new AtomicBoolean();
  private final Runnable recover = this::recover;

  // Guarded by this.
  private final Wait ring = new Wait();

  // Written under this monitor.
  private volatile @Nullable VirtualMachineError cause;
  private volatile long brokeNanos;

  Breakdown(List<OpenDevice> devices, Pool pool) {
    this.devices = devices;
    this.pool = pool;
  }

  public boolean hasHappened() {
    return cause != null;
  }

  /** Breaks the devices down if this is an error of the JVM. It works with a full heap. */
  public void note(@Nullable Throwable thrown) {
    if (thrown instanceof VirtualMachineError error) {
      synchronized (this) {
        if (cause == null) {
          brokeNanos = System.nanoTime();
          cause = error;
        }
      }
      pool.progress().wake();
    }
  }

  /** Returns a mark for {@link #noteStraysSince}, to be taken before callbacks may run. */
  public int strays() {
    return Failures.strays();
  }

  /** Notes an error in a callback that no pool has heard of, if there has been one. */
  public void noteStraysSince(int strays) {
    if (Failures.strays() != strays) {
      note(Failures.lastStray());
    }
  }

  /** Returns what work fails with after the breakdown. */
  public DeviceException failure() {
    Throwable error = Objects.requireNonNull(cause);
    return new DeviceException("The devices were retired after " + error, error);
  }

  /** Returns what ends when the devices have broken down and use no memory. */
  public AsyncValue<@Nullable Void> drained() {
    return drained;
  }

  public synchronized boolean hasWaits() {
    return ring.next != ring;
  }

  /**
   * Begins a wait, before the work that it is for.
   *
   * @throws DeviceException if the devices have broken down
   */
  public synchronized Wait begin() {
    if (cause != null) {
      throw failure();
    }
    Wait wait = new Wait();
    wait.previous = ring;
    wait.next = ring.next;
    ring.next.previous = wait;
    ring.next = wait;
    return wait;
  }

  private synchronized void unlink(Wait wait) {
    wait.previous.next = wait.next;
    wait.next.previous = wait.previous;
    wait.previous = wait;
    wait.next = wait;
  }

  /** Starts copies inside a wait. Throws as {@link #begin} does. */
  public AsyncValue<?> guard(Supplier<AsyncValue<?>> copies) {
    Wait wait = begin();
    int strays = Failures.strays();
    try {
      copies
          .get()
          .whenDone(
              (_, failure) -> {
                note(failure);
                wait.end(failure);
              });
    } catch (RuntimeException | Error thrown) {
      note(thrown);
      wait.end(thrown);
    }
    noteStraysSince(strays);
    return wait.value;
  }

  /** Like {@link #guard}, for work that after a breakdown starts nothing and ends at once. */
  public AsyncValue<?> guardUnlessBroken(Supplier<AsyncValue<?>> copies) {
    try {
      return guard(copies);
    } catch (DeviceException _) {
      return copies.get();
    }
  }

  @Override
  public boolean isBusy() {
    return cause != null && !drained.isDone();
  }

  @Override
  public @Nullable Runnable poll() {
    try {
      return isBusy() && (seal() || isOverdue()) ? recover : null;
    } catch (OutOfMemoryError _) {
      // The next poll tries again.
      return null;
    }
  }

  private boolean isOverdue() {
    return !reported.get() && System.nanoTime() - brokeNanos > REPORT_AFTER_NANOS;
  }

  private boolean seal() {
    boolean still = hostMoves.tryClose();
    for (int i = 0; i < devices.size(); i++) {
      OpenDevice device = devices.get(i);
      if (device.site().fault().get() == null) {
        device.site().retire(failure());
      }
      device.beginClosing();
      still &= device.trySeal();
    }
    return still;
  }

  /** It may be repeated, also by several threads at once. */
  private void recover() {
    try {
      if (seal()) {
        for (Wait wait; (wait = newest()) != ring; unlink(wait)) {
          wait.value.fail(failure());
        }
        drained.complete(null);
      } else if (!reported.getAndSet(true)) {
        pool.report(Objects.requireNonNull(cause));
      }
    } catch (OutOfMemoryError _) {
      // The next poll tries again.
    }
  }

  private synchronized Wait newest() {
    return ring.next;
  }
}
