package dev.heddle.device.spi;

import dev.heddle.device.Grid;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * An in-order stream. Work comes in batches: {@link #begin}, any number of commands, {@link #end},
 * which is also called after a command has thrown. No method waits for the device. Host segments
 * are native and stay valid until the batch has ended.
 */
public interface Queue extends Resource {
  /** Returns the {@code CUstream} or {@code cl_command_queue}. */
  long handle();

  /**
   * Starts a batch.
   *
   * @param timed whether its event will be asked for the elapsed time
   */
  void begin(boolean timed);

  void copyIn(MemorySegment source, Pointer target, Rows rows);

  void copyOut(Pointer source, MemorySegment target, Rows rows);

  /**
   * Copies between disjoint bytes, of which one side may be on a device that this one {@linkplain
   * Driver#reaches reaches}.
   */
  void copy(Pointer source, Pointer target, Rows rows);

  /** Sets at least one byte to zero. */
  void zero(Pointer target, long bytes);

  /**
   * Launches a kernel.
   *
   * @param arguments each a {@link Pointer}, Byte, Short, Integer, Long, Float or Double of exactly
   *     its parameter's width
   * @param indirect allocations that the kernel reaches through addresses stored in memory
   */
  void launch(Function function, Grid grid, Object[] arguments, List<Allocation> indirect);

  /**
   * Like {@link #launch}, for a grid whose blocks wait for each other. A back end that can promise
   * to run them all at once does.
   */
  void launchTogether(Function function, Grid grid, Object[] arguments, List<Allocation> indirect);

  /**
   * Ends the batch and sends it to the device. The event also covers what others have enqueued
   * through the {@link #handle} since the batch began.
   *
   * <p>After an {@link OutOfMemoryError} the batch is still open, and this is called again. Any
   * other failure is thrown only once the batch has stopped using its memory, which may take a
   * wait.
   */
  Event end();
}
