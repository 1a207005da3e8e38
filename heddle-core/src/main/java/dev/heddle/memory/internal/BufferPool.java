package dev.heddle.memory.internal;

import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Host;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The native memory of a runtime's parcels, within a limit.
 *
 * <p>Each node has a {@link Heap}. In front of it every worker has its own {@link Shelves} of small
 * blocks, and a {@link Budget} counts what is lent out, so a small allocation and its release
 * usually write only to memory that no other thread touches.
 *
 * <p>Any thread may call any method. A {@code worker} argument is -1, or an index that one thread
 * at a time uses, with a happens-before edge when it changes hands.
 */
public final class BufferPool implements AutoCloseable {
  private static final long MAX_BUFFER_BYTES = 1L << 60;

  private final Topology topology;
  private final long limitBytes;
  private final Budget budget;
  private final int workers;
  private final List<Heap> heaps = new ArrayList<>();

  /** By node id plus one. On a machine with one node, every request goes to the same heap. */
  private final @Nullable Front[] fronts;

  private volatile boolean closed;

  /** A heap and its caches, by worker. Each cache is made, and then owned, by its worker. */
  private static final class Front {
    final Heap heap;
    final @Nullable Shelves[] caches;

    Front(Heap heap, int workers) {
      this.heap = heap;
      caches = new Shelves[workers];
    }

    @Nullable Shelves cache(int worker) {
      if (worker < 0) {
        return null;
      }
      Shelves cache = caches[worker];
      if (cache == null) {
        cache = new Shelves(1);
        caches[worker] = cache;
      }
      return cache;
    }
  }

  /** Creates a pool for this machine. It takes memory from the system only when asked for some. */
  public BufferPool(int workers, long limitBytes) {
    this(workers, limitBytes, Host.topology());
  }

  /** Creates a pool for a topology that the caller has detected already. */
  public BufferPool(int workers, long limitBytes, Topology topology) {
    if (workers < 0 || limitBytes < 0) {
      throw new IllegalArgumentException(
          "A pool cannot have " + workers + " workers and a limit of " + limitBytes + " bytes");
    }
    this.topology = topology;
    this.workers = workers;
    this.limitBytes = limitBytes;
    budget = new Budget(workers);
    List<NumaNode> nodes = topology.nodes();
    fronts = new Front[nodes.getLast().id() + 2];
    if (nodes.size() == 1) {
      fronts[0] = open(nodes.getFirst().id(), Heap.ANY_NODE);
      fronts[nodes.getFirst().id() + 1] = fronts[0];
    } else {
      fronts[0] = open(Heap.ANY_NODE, Heap.ANY_NODE);
      for (NumaNode node : nodes) {
        fronts[node.id() + 1] = open(node.id(), topology.nearestMemoryNode(node.id()));
      }
    }
  }

  private Front open(int node, int memoryNode) {
    Heap heap = new Heap(node, memoryNode);
    heaps.add(heap);
    return new Front(heap, workers);
  }

  /** Returns the memory of a new scope, which is empty. */
  public ScopeMemory openScope() {
    return new ScopeMemory();
  }

  /** Returns what a buffer of {@code bytes} adds to {@link #usedBytes()}: its segment's size. */
  public static long chargeFor(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("A buffer cannot have " + bytes + " bytes");
    }
    if (bytes <= SizeClasses.MAX_BYTES) {
      return SizeClasses.bytes(SizeClasses.of((int) bytes));
    }
    return bytes > MAX_BUFFER_BYTES ? bytes : PageSizes.roundUp(bytes, SizeClasses.ALIGNMENT);
  }

  /**
   * Returns a buffer with undefined contents, or null if {@link #usedBytes()} would then exceed
   * {@code ceilingBytes} or the pool's limit.
   *
   * @param node the id of the node that should hold its pages, or -1 for any
   * @throws OutOfMemoryError if the system has no memory to give
   * @throws IllegalArgumentException if there is no such node
   * @throws IllegalStateException if the pool is closed
   */
  public @Nullable Buffer tryAllocate(
      ScopeMemory scope, long bytes, int node, int worker, long ceilingBytes) {
    if (closed || scope.closed) {
      throw new IllegalStateException("The scope's memory is closed");
    }
    Front front = front(node);
    Shelves cache = front.cache(worker);
    long size = chargeFor(bytes);
    if (!budget.tryCharge(size, worker, Math.clamp(ceilingBytes, 0, limitBytes))) {
      return null;
    }
    Buffer buffer =
        cache != null && bytes <= SizeClasses.MAX_BYTES
            ? cache.pop(SizeClasses.of((int) bytes))
            : null;
    if (buffer == null) {
      buffer = takeFromHeap(front.heap, size, cache);
    }
    buffer.lent = true;
    return buffer;
  }

  private Buffer takeFromHeap(Heap heap, long size, @Nullable Shelves cache) {
    try {
      if (size > MAX_BUFFER_BYTES) {
        throw new OutOfMemoryError("Cannot allocate " + size + " bytes");
      }
      return size <= SizeClasses.MAX_BYTES
          ? heap.takeSmall(SizeClasses.of((int) size), cache)
          : heap.takeLarge(size, cache);
    } catch (RuntimeException | Error e) {
      budget.refund(size, -1);
      throw e;
    }
  }

  /**
   * Takes a buffer back, on any thread. Nothing may use its segment afterwards. The count falls by
   * a volatile write, so a caller that then finds nobody waiting for memory has missed nobody: a
   * thread that registers first and then reads {@link #usedBytes()} sees the release.
   *
   * @throws IllegalStateException if it is not lent out
   */
  public void release(Buffer buffer, int worker) {
    if (!buffer.lent) {
      throw new IllegalStateException("A buffer was released twice");
    }
    buffer.lent = false;
    buffer.pristine = false;
    long size = buffer.size;
    Front front = front(buffer.node());
    Shelves cache = buffer.sizeClass == Buffer.UNCACHED ? null : front.cache(worker);
    if (cache == null || !cache.push(buffer)) {
      front.heap.give(buffer, cache);
    }
    budget.refund(size, worker);
  }

  private Front front(int node) {
    Front front = node >= -1 && node < fronts.length - 1 ? fronts[node + 1] : null;
    if (front == null) {
      throw new IllegalArgumentException("There is no NUMA node " + node + " in " + topology);
    }
    return front;
  }

  /** Returns the size of all buffers that are lent out; exact when no other call is under way. */
  public long usedBytes() {
    return budget.usedBytes();
  }

  /** Returns the most that was in use at once. A long run can miss up to 128 KiB per worker. */
  public long peakBytes() {
    return budget.peakBytes();
  }

  /** Returns the limit on {@link #usedBytes()}. */
  public long limitBytes() {
    return limitBytes;
  }

  /** Returns the memory taken from the system, whether lent out, cached or free. */
  public long reservedBytes() {
    return heaps.stream().mapToLong(Heap::reservedBytes).sum();
  }

  /**
   * Gives the system back the chunks that hold no buffer, whether lent out or cached by a worker.
   */
  public void trim() {
    heaps.forEach(Heap::trim);
  }

  /**
   * Frees all memory. Segments throw {@link IllegalStateException} from then on, and buffers may
   * still be released. Closing again does nothing.
   *
   * @throws IllegalStateException if a native call is using a segment; all else is freed
   */
  @Override
  public void close() {
    closed = true;
    IllegalStateException failure = null;
    for (Heap heap : heaps) {
      try {
        heap.close();
      } catch (IllegalStateException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }
}
