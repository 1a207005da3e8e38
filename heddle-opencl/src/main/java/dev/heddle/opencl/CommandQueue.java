package dev.heddle.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Rows;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** An in-order {@code cl_command_queue}. All fields belong to the thread that is using it. */
final class CommandQueue implements Queue {
  private static final long RELAY_BYTES = 1 << 20;

  /** From this length on, a command for each row costs less than moving the rows twice. */
  private static final long LONG_ROW_BYTES = 1 << 16;

  // Positions in words, which holds what commands take by address.
  private static final int EVENT = 0;
  private static final int ZEROS = 1;
  private static final int FIRST_ORIGIN = 4;
  private static final int SECOND_ORIGIN = 7;
  private static final int REGION = 10;

  private final MemorySegment words = Arena.ofAuto().allocate(JAVA_LONG, REGION + 3);
  private final long context;
  private final long queue;

  private long[] events = new long[4];
  private int eventCount;
  private boolean inTimedBatch;

  /** Whether others have the handle. Only then do batches pay for markers. */
  private boolean exposed;

  /** A {@code cl_mem}, or 0 until it is needed. */
  private long relay;

  CommandQueue(long context, long device) {
    this.context = context;
    this.queue = Call.CREATE_COMMAND_QUEUE.create(context, device, Cl.QUEUE_PROFILING_ENABLE);
  }

  @Override
  public long handle() {
    if (inTimedBatch && eventCount == 0) {
      mark();
    }
    exposed = true;
    return queue;
  }

  @Override
  public void begin(boolean timed) {
    inTimedBatch = timed;
    if (timed && exposed) {
      mark();
    }
  }

  @Override
  public void copyIn(MemorySegment source, Pointer target, Rows rows) {
    if (isDense(rows) && target.allocation() instanceof SvmMemory) {
      copySvm(source.address(), address(target), rows);
    } else {
      try (Window window = Window.onto(target, extent(rows, rows.targetPitch()))) {
        transfer(true, window, rows.targetPitch(), source, rows.sourcePitch(), rows);
      }
    }
  }

  @Override
  public void copyOut(Pointer source, MemorySegment target, Rows rows) {
    if (isDense(rows) && source.allocation() instanceof SvmMemory) {
      copySvm(address(source), target.address(), rows);
    } else {
      try (Window window = Window.onto(source, extent(rows, rows.sourcePitch()))) {
        transfer(false, window, rows.sourcePitch(), target, rows.targetPitch(), rows);
      }
    }
  }

  private void transfer(
      boolean in, Window device, long devicePitch, MemorySegment host, long hostPitch, Rows rows) {
    if (isDense(rows)) {
      Call call = in ? Call.ENQUEUE_WRITE_BUFFER : Call.ENQUEUE_READ_BUFFER;
      long bytes = rows.rowBytes() * rows.count();
      call.run(
          queue,
          device.buffer(),
          Cl.FALSE,
          device.offset(),
          bytes,
          host.address(),
          0,
          0,
          at(EVENT));
    } else {
      Call call = in ? Call.ENQUEUE_WRITE_BUFFER_RECT : Call.ENQUEUE_READ_BUFFER_RECT;
      long origin = triple(FIRST_ORIGIN, device.offset(), 0, 0);
      long region = triple(REGION, rows.rowBytes(), rows.count(), 1);
      call.run(
          queue,
          device.buffer(),
          Cl.FALSE,
          origin,
          at(ZEROS),
          region,
          devicePitch,
          0,
          hostPitch,
          0,
          host.address(),
          0,
          0,
          at(EVENT));
    }
    keepEvent();
  }

  @Override
  public void copy(Pointer source, Pointer target, Rows rows) {
    if (isDense(rows)) {
      copyDense(source, target, rows);
    } else if (rows.rowBytes() >= LONG_ROW_BYTES) {
      for (long row = 0; row < rows.count(); row++) {
        Pointer from = source.plus(row * rows.sourcePitch());
        copyDense(from, target.plus(row * rows.targetPitch()), Rows.of(rows.rowBytes()));
      }
    } else if (source.allocation().equals(target.allocation())) {
      copyThroughRelay(source, target, rows);
    } else {
      try (Window from = Window.ontoRectangle(source, extent(rows, rows.sourcePitch()));
          Window to = Window.ontoRectangle(target, extent(rows, rows.targetPitch()))) {
        copyRectangle(from, to, rows);
      }
    }
  }

  private void copyDense(Pointer source, Pointer target, Rows rows) {
    if (source.allocation() instanceof SvmMemory) {
      copySvm(address(source), address(target), rows);
      return;
    }
    long bytes = rows.rowBytes() * rows.count();
    try (Window from = Window.onto(source, bytes);
        Window to = Window.onto(target, bytes)) {
      Call.ENQUEUE_COPY_BUFFER.run(
          queue, from.buffer(), to.buffer(), from.offset(), to.offset(), bytes, 0, 0, at(EVENT));
      keepEvent();
    }
  }

  /** OpenCL refuses a rectangular copy within one buffer unless the two pitches are equal. */
  private void copyThroughRelay(Pointer source, Pointer target, Rows rows) {
    if (relay == 0) {
      relay = Call.CREATE_BUFFER.create(context, Cl.MEM_READ_WRITE, RELAY_BYTES, 0);
    }
    Window middle = new Window(relay, 0, false);
    long width = rows.rowBytes();
    long step = RELAY_BYTES / width;
    for (long row = 0; row < rows.count(); row += step) {
      long count = Math.min(step, rows.count() - row);
      Rows gather = new Rows(width, count, rows.sourcePitch(), width);
      Rows scatter = new Rows(width, count, width, rows.targetPitch());
      Pointer start = source.plus(row * rows.sourcePitch());
      try (Window from = Window.ontoRectangle(start, extent(gather, rows.sourcePitch()))) {
        copyRectangle(from, middle, gather);
      }
      start = target.plus(row * rows.targetPitch());
      try (Window to = Window.ontoRectangle(start, extent(scatter, rows.targetPitch()))) {
        copyRectangle(middle, to, scatter);
      }
    }
  }

  private void copyRectangle(Window from, Window to, Rows rows) {
    Call.ENQUEUE_COPY_BUFFER_RECT.run(
        queue,
        from.buffer(),
        to.buffer(),
        triple(FIRST_ORIGIN, from.offset(), 0, 0),
        triple(SECOND_ORIGIN, to.offset(), 0, 0),
        triple(REGION, rows.rowBytes(), rows.count(), 1),
        rows.sourcePitch(),
        0,
        rows.targetPitch(),
        0,
        0,
        0,
        at(EVENT));
    keepEvent();
  }

  private void copySvm(long source, long target, Rows dense) {
    long bytes = dense.rowBytes() * dense.count();
    Call.ENQUEUE_SVM_MEMCPY.run(queue, Cl.FALSE, target, source, bytes, 0, 0, at(EVENT));
    keepEvent();
  }

  @Override
  public void zero(Pointer target, long bytes) {
    // The widest pattern that divides both the start and the length.
    long pattern = Long.lowestOneBit(target.offset() | bytes | Long.BYTES);
    if (target.allocation() instanceof SvmMemory) {
      Call.ENQUEUE_SVM_MEM_FILL.run(
          queue, address(target), at(ZEROS), pattern, bytes, 0, 0, at(EVENT));
      keepEvent();
    } else {
      try (Window window = Window.onto(target, bytes)) {
        Call.ENQUEUE_FILL_BUFFER.run(
            queue, window.buffer(), at(ZEROS), pattern, window.offset(), bytes, 0, 0, at(EVENT));
        keepEvent();
      }
    }
  }

  @Override
  public void launch(Function function, Grid grid, Object[] arguments, List<Allocation> indirect) {
    try {
      ((LoadedKernel) function).enqueue(queue, grid, arguments, indirect, at(EVENT));
    } catch (OutOfMemoryError full) {
      // The kernel may be in the queue without its event, so the batch must end with a marker.
      exposed = true;
      throw full;
    }
    keepEvent();
  }

  /** OpenCL has no such promise. */
  @Override
  public void launchTogether(
      Function function, Grid grid, Object[] arguments, List<Allocation> indirect) {
    launch(function, grid, arguments, indirect);
  }

  @Override
  public Event end() {
    try {
      if (exposed || eventCount == 0) {
        mark();
      }
      Call.FLUSH.run(queue);
    } catch (DeviceException refused) {
      var _ = Call.FINISH.status(queue);
      endBatch().close();
      throw refused;
    }
    return endBatch();
  }

  private Batch endBatch() {
    var batch = new Batch(Arrays.copyOf(events, eventCount));
    eventCount = 0;
    inTimedBatch = false;
    return batch;
  }

  private void mark() {
    Call.ENQUEUE_MARKER_WITH_WAIT_LIST.run(queue, 0, 0, at(EVENT));
    keepEvent();
  }

  private void keepEvent() {
    if (eventCount == events.length) {
      try {
        events = Arrays.copyOf(events, 2 * eventCount);
      } catch (OutOfMemoryError full) {
        // The queue is in order, so the batch still ends no sooner than this command.
        events[eventCount - 1] = words.getAtIndex(JAVA_LONG, EVENT);
        throw full;
      }
    }
    events[eventCount++] = words.getAtIndex(JAVA_LONG, EVENT);
  }

  private long triple(int position, long x, long y, long z) {
    words.setAtIndex(JAVA_LONG, position, x);
    words.setAtIndex(JAVA_LONG, position + 1, y);
    words.setAtIndex(JAVA_LONG, position + 2, z);
    return at(position);
  }

  private long at(int position) {
    return words.address() + (long) position * Long.BYTES;
  }

  private static long address(Pointer pointer) {
    return pointer.allocation().address() + pointer.offset();
  }

  private static boolean isDense(Rows rows) {
    return rows.count() == 1
        || (rows.sourcePitch() == rows.rowBytes() && rows.targetPitch() == rows.rowBytes());
  }

  private static long extent(Rows rows, long pitch) {
    return (rows.count() - 1) * pitch + rows.rowBytes();
  }

  @Override
  public void close() {
    if (relay != 0) {
      Call.RELEASE_MEM_OBJECT.run(relay);
    }
    Call.RELEASE_COMMAND_QUEUE.run(queue);
  }
}
