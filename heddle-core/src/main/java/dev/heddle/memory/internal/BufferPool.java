package dev.heddle.memory.internal;

import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Host;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The native memory of a runtime's parcels, within a limit.
 *
 * <p><b>Scopes.</b> A program may keep a segment for as long as it likes, so memory belongs to one
 * scope, whose {@link Heap} recycles it freely. It passes to another only after its arena has
 * closed, and is cleared on the way. Small scopes share the arenas of {@link Slabs}; larger ones
 * get whole {@link Chunks}.
 *
 * <p><b>Two counts.</b> A {@link Budget} holds the buffers that are lent out to the limit. The
 * chunks count the pages that may be resident, free ones too. Before that count passes the limit,
 * the pool reclaims: first spare chunks, then the free chunks of open scopes, then their free
 * pages. What is left over the limit is pages that buffers use in part, and beyond an eighth it
 * refuses.
 *
 * <p><b>Locks</b> are taken in the order: {@code reclaiming}, a scope, one heap, the slabs, the
 * chunks. An allocation that finds a block in its worker's {@link Shelves} takes none of them.
 *
 * <p>Any thread may call any method. A {@code worker} argument is -1, or an index that one thread
 * at a time uses, with a happens-before edge when it changes hands.
 */
public final class BufferPool implements AutoCloseable {
  private static final long MAX_BUFFER_BYTES = 1L << 60;

  /** Room for the slabs, however small the limit. */
  private static final long ALLOWANCE_BYTES = 2 << 20;

  final int workers;
  final Chunks chunks;
  final Slabs slabs;

  /** The heaps that may have chunks of their own, and so something to reclaim. */
  final Set<Heap> largeHeaps = ConcurrentHashMap.newKeySet();

  private final Topology topology;
  private final long limitBytes;
  private final Budget budget;

  /** By node id. */
  private final boolean[] isNode;

  /** The id of the machine's only node, whose heap gets every request, or else -1. */
  private final int onlyNode;

  private final Object reclaiming = new Object();

  // Written under the lock of reclaiming.
  private volatile long reclaimAbove;
  private volatile boolean closed;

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
    chunks = new Chunks(limitBytes);
    slabs = new Slabs(chunks, limitBytes);
    reclaimAbove = usualResidentBytes();
    List<NumaNode> nodes = topology.nodes();
    onlyNode = nodes.size() == 1 ? nodes.getFirst().id() : Heap.ANY_NODE;
    isNode = new boolean[nodes.getLast().id() + 1];
    for (NumaNode node : nodes) {
      isNode[node.id()] = true;
    }
  }

  /** Returns the memory of a new scope, which is empty. */
  public ScopeMemory openScope() {
    return new ScopeMemory(this);
  }

  int memoryNode(int node) {
    return node == onlyNode ? Heap.ANY_NODE : topology.nearestMemoryNode(node);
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
   * Returns a buffer that holds zeros or the scope's own old bytes. Returns null if {@link
   * #usedBytes()} would then exceed {@code ceilingBytes} or the pool's limit, or if other buffers
   * lie so scattered that too much would be resident.
   *
   * @param node the id of the node that should hold its pages, or -1 for any
   * @throws OutOfMemoryError if the system has no memory to give
   * @throws IllegalArgumentException if there is no such node
   * @throws IllegalStateException if the pool or the scope is closed
   */
  public @Nullable Buffer tryAllocate(
      ScopeMemory scope, long bytes, int node, int worker, long ceilingBytes) {
    if (closed) {
      throw new IllegalStateException("The buffer pool is closed");
    }
    if (node != Heap.ANY_NODE && (node < 0 || node >= isNode.length || !isNode[node])) {
      throw new IllegalArgumentException("There is no NUMA node " + node + " in " + topology);
    }
    Heap heap = scope.heap(onlyNode == Heap.ANY_NODE ? node : onlyNode);
    long size = chargeFor(bytes);
    if (!budget.tryCharge(size, worker, Math.clamp(ceilingBytes, 0, limitBytes))) {
      return null;
    }
    Buffer buffer = null;
    try {
      Shelves cache = heap.cache(worker);
      buffer = cache == null ? null : cache.pop(size);
      if (buffer == null) {
        buffer = takeFromHeap(heap, size, worker);
      }
    } finally {
      if (buffer != null) {
        buffer.lent = true;
      } else {
        synchronized (budget) {
          long charged = budget.charged - size;
          budget.charged = charged;
        }
      }
    }
    return buffer;
  }

  private @Nullable Buffer takeFromHeap(Heap heap, long size, int worker) {
    if (size > MAX_BUFFER_BYTES) {
      throw new OutOfMemoryError("Cannot allocate " + size + " bytes");
    }
    Buffer buffer = heap.take(size, worker, reclaimAbove);
    if (buffer == null) {
      buffer = reclaimAndTake(heap, size, worker);
    }
    if (buffer != null) {
      buffer.clearStaleBytes();
    }
    return buffer;
  }

  private @Nullable Buffer reclaimAndTake(Heap heap, long size, int worker) {
    synchronized (reclaiming) {
      // Some room beyond the request spares the next ones this work.
      long headroom = limitBytes / 64;
      long target = usualResidentBytes() - size - headroom;
      Buffer buffer = null;
      for (boolean gained = true; buffer == null && gained; ) {
        if (closed) {
          throw new IllegalStateException("The buffer pool is closed");
        }
        long before = residentBytes();
        chunks.retireBusy();
        for (Heap other : largeHeaps) {
          if (chunks.dropSpares(target)) {
            break;
          }
          // A chunk that passes straight to this heap keeps its pages.
          buffer = other.shrink() ? heap.take(size, worker, reclaimAbove) : null;
          if (buffer != null) {
            return buffer;
          }
        }
        for (Heap other : largeHeaps) {
          if (chunks.dropSpares(target)) {
            break;
          }
          other.purge(target);
        }
        gained = residentBytes() < before;
        long most = mostResidentBytes();
        buffer = heap.take(size, worker, most);
        reclaimAbove = Math.clamp(residentBytes() + headroom, usualResidentBytes(), most);
      }
      return buffer;
    }
  }

  private long usualResidentBytes() {
    return Math.min(limitBytes, MAX_BUFFER_BYTES) + ALLOWANCE_BYTES;
  }

  /** A scope with chunks of its own cannot do with less than a page. */
  private long mostResidentBytes() {
    return usualResidentBytes() + limitBytes / 8 + largeHeaps.size() * PageSizes.small();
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
    boolean refunded = false;
    try {
      Heap heap = buffer.extent.heap;
      Shelves cache = heap.cache(worker);
      Buffer surplus = cache == null ? buffer : cache.push(buffer);
      if (surplus != null) {
        heap.give(surplus, worker);
      }
      budget.refund(size, worker);
      refunded = true;
    } finally {
      if (!refunded) {
        synchronized (budget) {
          long charged = budget.charged - size;
          budget.charged = charged;
        }
      }
    }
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

  /** Returns how much memory may be resident, whether lent out, cached or free. */
  public long residentBytes() {
    return chunks.residentBytes();
  }

  /**
   * Frees all memory. Segments throw {@link IllegalStateException} from then on, and buffers may
   * still be released. Closing again does nothing.
   *
   * @throws IllegalStateException if a native call is using a segment; all else is freed
   */
  @Override
  public void close() {
    synchronized (reclaiming) {
      closed = true;
      largeHeaps.clear();
      chunks.close();
    }
  }
}
