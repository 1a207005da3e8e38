package dev.heddle.device.internal;

import dev.heddle.copy.internal.Memory;
import dev.heddle.device.Device;
import dev.heddle.device.DeviceStream;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.queue.AsyncValue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One open device. Any thread may call any method, and none waits for the device or a compiler.
 *
 * <p>Pieces of work are independent of each other and may overlap. Each gives a value that ends,
 * well or not, only once the device no longer uses its buffers. Its callbacks run on whichever
 * thread notices the end, which need not be a worker. A kernel's value is the nanoseconds that the
 * work itself took. Arguments are {@link DeviceBuffer}s and boxed numbers.
 *
 * <p>The {@code cleared} buffers of a piece of work are set to zeros as it begins, where possible
 * without a round trip to the host, and not at all if it never begins.
 */
public interface DeviceContext {
  /** Host code that enqueues work. */
  interface StreamBody {
    void accept(DeviceStream stream) throws Exception;
  }

  Device device();

  Memory memory();

  /** Returns the id of the worker that makes this device's driver calls. */
  int worker();

  /** Returns how many tasks have gone to resident workers, and not to a launch instead. */
  long residentRuns();

  /**
   * Returns why the device can take no more work, or null if it can. The first call reserves its
   * memory.
   */
  @Nullable String fault();

  /** Returns the cap on {@link #usedBytes}. */
  long capacityBytes();

  /** Returns the sum of the charges of the buffers that are out. */
  long usedBytes();

  /** Returns how much a buffer of this size counts toward the cap. */
  long chargeFor(long bytes);

  /**
   * Returns a buffer of exactly this size, or null if there is no room. From an empty pool, any
   * buffers whose charges sum to no more than the cap fit.
   */
  @Nullable DeviceBuffer tryAllocate(long bytes);

  void release(DeviceBuffer buffer);

  default AsyncValue<@Nullable Void> zero(DeviceBuffer buffer) {
    return zero(List.of(buffer));
  }

  AsyncValue<@Nullable Void> zero(List<DeviceBuffer> buffers);

  /** Returns whether the kernel is portable or in a language of this device's. */
  boolean supports(Kernel kernel);

  /**
   * Returns whether a task that has a host body, and no place, may come here instead. It may not
   * where its kernel, if it has one, would round differently, nor where nobody asked for a device
   * that is only the host's processor again, without Java's checks.
   */
  boolean standsInForHost(@Nullable Kernel kernel);

  /** Returns whether {@link #runResident} expects to do without a launch. */
  boolean willRunResident(Kernel kernel);

  default AsyncValue<Long> launch(Kernel kernel, Grid grid, Object[] arguments) {
    return launch(kernel, grid, arguments, List.of());
  }

  AsyncValue<Long> launch(Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared);

  default AsyncValue<Long> launch(StreamBody body) {
    return launch(body, List.of());
  }

  AsyncValue<Long> launch(StreamBody body, List<DeviceBuffer> cleared);

  /** Runs a kernel on a resident worker, or as a launch where it must, and then says so once. */
  default AsyncValue<Long> runResident(Kernel kernel, Grid grid, Object[] arguments) {
    return runResident(kernel, grid, arguments, List.of(), new Sequel());
  }

  /** Likewise, with calls that may follow. The time in the value is the mean of all that ran. */
  AsyncValue<Long> runResident(
      Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared, Sequel sequel);

  /** Returns the most threads that a block of the kernel can have in a collective launch. */
  AsyncValue<Integer> maxThreads(Kernel kernel);

  /**
   * Returns the most blocks that a collective launch of the kernel can have, which is 0 if they are
   * too wide. On OpenCL the first call for a size probes the device.
   */
  AsyncValue<Integer> maxBlocks(Kernel kernel, int threadsPerBlock);

  /**
   * Returns a name that is equal for the devices of several runtimes if they are the same one in
   * the same process. Their kernels then share its {@link #maxBlocks}.
   */
  String hardware();

  /**
   * Returns this device's part in a collective launch. The argument for a {@code SYMMETRIC}
   * parameter is its {@link dev.heddle.copy.Layout}.
   */
  CollectiveLaunch collective(Kernel kernel, Grid grid, Object[] arguments, Seat seat);
}
