package dev.heddle.device.internal;

import dev.heddle.device.Device;
import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.DeviceLost;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Resource;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A device, and the worker from which its driver is called.
 *
 * @param watchdog how long work may be outstanding before the log hears of it
 * @param fault why the device can take no more work, once that is so
 */
public record Site(
    int index,
    String backend,
    Driver driver,
    DeviceHeap heap,
    OptionalInt node,
    Pool pool,
    int worker,
    Duration watchdog,
    AtomicReference<@Nullable String> fault)
    implements Device {
  static final Logger LOG = System.getLogger("dev.heddle");

  @Override
  public String name() {
    return driver.info().name();
  }

  @Override
  public long memoryBytes() {
    return driver.info().memoryBytes();
  }

  @Override
  public long memoryLimitBytes() {
    return heap.capacityBytes();
  }

  @Override
  public int computeUnits() {
    return driver.info().computeUnits();
  }

  @Override
  public boolean hasResidentWorkers() {
    return driver.info().hasSharedMemory();
  }

  /**
   * Runs driver calls on the device's worker: at once if this thread is that worker.
   *
   * @throws java.util.concurrent.RejectedExecutionException if the pool is shut down
   */
  void onWorker(Runnable calls) {
    Worker current = pool.currentWorker();
    if (current != null && current.id() == worker) {
      calls.run();
    } else {
      pool.submitToWorker(_ -> calls.run(), worker);
    }
  }

  /** Returns a driver's error with the name of the work that it ended. */
  DeviceException failure(Object work, Throwable cause) {
    noteError(cause);
    return new DeviceException(
        "The " + work + " failed on " + this + ": " + cause.getMessage(), cause);
  }

  /** Takes the device out of use if a driver's error says that it is lost. */
  void noteError(Throwable error) {
    if (error.getCause() instanceof DeviceLost) {
      retire(error);
    }
  }

  /** Takes the device out of use, and says so once. */
  void retire(Throwable cause) {
    String reason = "No more tasks go to " + this + ": " + cause.getMessage();
    if (fault.compareAndSet(null, reason)) {
      LOG.log(Level.WARNING, reason);
    }
  }

  IllegalStateException closedFailure() {
    return new IllegalStateException("The runtime has closed " + this);
  }

  /** Logs work that has been outstanding for too long, and tells whether it has. */
  boolean reportIfOverdue(Object work, long ageNanos) {
    boolean overdue = watchdog.isPositive() && watchdog.compareTo(Duration.ofNanos(ageNanos)) < 0;
    if (overdue) {
      LOG.log(
          Level.WARNING,
          "The " + work + " on " + this + " has not ended after " + ageNanos / 1_000_000 + " ms");
    }
    return overdue;
  }

  /** Closes something of a driver's, which after a device error may refuse even that. */
  static void closeQuietly(Resource resource) {
    try {
      resource.close();
    } catch (RuntimeException e) {
      LOG.log(Level.DEBUG, "A device resource was not released", e);
    }
  }

  @Override
  public String toString() {
    return "device " + index + " (" + name() + ")";
  }
}
