package dev.heddle.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Rows;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A stream that never waits for the default stream, which native libraries may be using. */
final class Stream implements Queue {
  /** Where one side of a copy is described in {@link Cu#CUDA_MEMCPY3D_PEER}. */
  private record Side(long type, long host, long device, long context, long pitch, long height) {
    Side(String prefix) {
      this(
          offset(prefix + "MemoryType"),
          offset(prefix + "Host"),
          offset(prefix + "Device"),
          offset(prefix + "Context"),
          offset(prefix + "Pitch"),
          offset(prefix + "Height"));
    }
  }

  private static final Side SOURCE = new Side("src");
  private static final Side TARGET = new Side("dst");
  private static final long WIDTH = offset("WidthInBytes");
  private static final long HEIGHT = offset("Height");
  private static final long DEPTH = offset("Depth");

  private final Context context;
  private final Events events;
  private final long handle;

  // Owned by the one thread that uses the stream. The driver copies what it needs from the scratch
  // memory before a call returns.
  private MemorySegment scratch = Arena.ofAuto().allocate(Cu.CUDA_MEMCPY3D_PEER);
  private Events.@Nullable Batch batch;

  Stream(Context context, Events events) {
    this.context = context;
    this.events = events;
    this.handle = context.enter().getLong(Call.STREAM_CREATE, Cu.CU_STREAM_NON_BLOCKING);
  }

  @Override
  public long handle() {
    return handle;
  }

  @Override
  public void begin(boolean timed) {
    batch = events.begin(handle, timed);
  }

  @Override
  public Event end() {
    Events.Batch ended = Objects.requireNonNull(batch, "No batch has begun");
    ended.end();
    batch = null;
    return ended;
  }

  @Override
  public void copyIn(MemorySegment source, Pointer target, Rows rows) {
    copy(source.address(), null, address(target), owner(target), rows);
  }

  @Override
  public void copyOut(Pointer source, MemorySegment target, Rows rows) {
    copy(address(source), owner(source), target.address(), null, rows);
  }

  @Override
  public void copy(Pointer source, Pointer target, Rows rows) {
    copy(address(source), owner(source), address(target), owner(target), rows);
  }

  /** A side without a context is the host. */
  private void copy(
      long source, @Nullable Context from, long target, @Nullable Context to, Rows rows) {
    long peerSource = from != null && to != null && !from.equals(to) ? from.handle() : 0;
    long peerTarget = peerSource != 0 && to != null ? to.handle() : 0;
    long width = rows.rowBytes();
    if (rows.count() == 1 || (rows.sourcePitch() == width && rows.targetPitch() == width)) {
      long bytes = width * rows.count();
      if (peerSource == 0) {
        context.enter().call(Call.COPY, target, source, bytes, handle);
      } else {
        context.enter().call(Call.COPY_PEER, target, peerTarget, source, peerSource, bytes, handle);
      }
      return;
    }
    // Within a card, the 2-D call may refuse pitches that the driver has not chosen itself.
    scratch.asSlice(0, Cu.CUDA_MEMCPY3D_PEER).fill((byte) 0);
    describe(SOURCE, from == null, source, peerSource, rows.sourcePitch(), rows.count());
    describe(TARGET, to == null, target, peerTarget, rows.targetPitch(), rows.count());
    scratch.set(JAVA_LONG, WIDTH, width);
    scratch.set(JAVA_LONG, HEIGHT, rows.count());
    scratch.set(JAVA_LONG, DEPTH, 1);
    callWithScratch(peerSource == 0 ? Call.COPY_3D : Call.COPY_3D_PEER, scratch.address(), handle);
  }

  private void describe(Side side, boolean onHost, long address, long peer, long pitch, long rows) {
    scratch.set(JAVA_INT, side.type(), onHost ? Cu.CU_MEMORYTYPE_HOST : Cu.CU_MEMORYTYPE_DEVICE);
    scratch.set(JAVA_LONG, onHost ? side.host() : side.device(), address);
    scratch.set(JAVA_LONG, side.context(), peer);
    scratch.set(JAVA_LONG, side.pitch(), pitch);
    scratch.set(JAVA_LONG, side.height(), rows);
  }

  @Override
  public void zero(Pointer target, long bytes) {
    context.enter().call(Call.SET_BYTES, address(target), 0, bytes, handle);
  }

  @Override
  public void launch(Function function, Grid grid, Object[] arguments, List<Allocation> indirect) {
    launch(Call.LAUNCH, function, grid, arguments);
  }

  @Override
  public void launchTogether(
      Function function, Grid grid, Object[] arguments, List<Allocation> indirect) {
    launch(Call.LAUNCH_COOPERATIVE, function, grid, arguments);
  }

  /** Lays out a pointer to each argument, and after them the arguments, a word each. */
  private void launch(Call call, Function function, Grid grid, Object[] arguments) {
    long pointerBytes = (long) arguments.length * Long.BYTES;
    if (scratch.byteSize() < 2 * pointerBytes) {
      scratch = Arena.ofAuto().allocate(2 * pointerBytes, Long.BYTES);
    }
    for (int i = 0; i < arguments.length; i++) {
      long at = pointerBytes + (long) i * Long.BYTES;
      scratch.setAtIndex(JAVA_LONG, i, scratch.address() + at);
      switch (arguments[i]) {
        case Pointer pointer -> scratch.set(JAVA_LONG, at, address(pointer));
        case Byte value -> scratch.set(JAVA_BYTE, at, value);
        case Short value -> scratch.set(JAVA_SHORT, at, value);
        case Integer value -> scratch.set(JAVA_INT, at, value);
        case Long value -> scratch.set(JAVA_LONG, at, value);
        case Float value -> scratch.set(JAVA_FLOAT, at, value);
        case Double value -> scratch.set(JAVA_DOUBLE, at, value);
        default -> throw new IllegalArgumentException("No kernel takes " + arguments[i]);
      }
    }
    long[] words = {
      ((LoadedKernel) function).handle(),
      grid.blocksX(),
      grid.blocksY(),
      grid.blocksZ(),
      grid.threadsX(),
      grid.threadsY(),
      grid.threadsZ(),
      0, // bytes of dynamic shared memory
      handle,
      arguments.length == 0 ? 0 : scratch.address(),
      0 // the other way to pass arguments, which a cooperative launch lacks
    };
    callWithScratch(call, Arrays.copyOf(words, call.arity));
  }

  private void callWithScratch(Call call, long... arguments) {
    try {
      context.enter().call(call, arguments);
    } finally {
      Reference.reachabilityFence(scratch);
    }
  }

  @Override
  public void close() {
    context.dispose(Call.STREAM_DESTROY, handle);
  }

  private static long address(Pointer pointer) {
    return pointer.allocation().address() + pointer.offset();
  }

  private static Context owner(Pointer pointer) {
    return ((Memory) pointer.allocation()).context();
  }

  private static long offset(String member) {
    return Cu.CUDA_MEMCPY3D_PEER.byteOffset(PathElement.groupElement(member));
  }
}
