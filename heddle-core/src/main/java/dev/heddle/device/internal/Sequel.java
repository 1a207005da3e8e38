package dev.heddle.device.internal;

import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import java.util.ArrayList;
import java.util.List;

/**
 * Calls that a resident worker may make straight after a task, in order, with no word from the host
 * in between. The device begins as many of them as it sees fit, from the first on, and the task
 * ends when those have.
 *
 * <p>It belongs to the caller before the task is given to the device and after the task has ended.
 */
public final class Sequel {
  /** One run of a kernel. */
  static final class Call {
    final KernelDefinition kernel;
    final Grid grid;

    // Set before it is queued: the arguments with their parameters' exact types, the buffers that
    // are
    // still to be cleared, and the kernel's index in the persistent kernel.
    Object[] arguments;
    List<DeviceBuffer> cleared;
    int id;

    Call(Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared) {
      this.kernel = (KernelDefinition) kernel;
      this.grid = grid;
      this.arguments = arguments;
      this.cleared = cleared;
    }

    long threads() {
      return (long) grid.blockCount() * grid.threadsPerBlock();
    }

    /** Tells whether it can run in real blocks of this many threads. */
    boolean fits(int threads) {
      return !kernel.isCooperative() || grid.threadsPerBlock() == threads;
    }
  }

  final List<Call> calls = new ArrayList<>();
  int begun;

  public void add(Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared) {
    calls.add(new Call(kernel, grid, arguments, cleared));
  }

  /** Returns how many of the calls were begun. They share the task's outcome. */
  public int begun() {
    return begun;
  }
}
