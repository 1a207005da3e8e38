package dev.heddle.memory.internal;

import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link BufferPool} that belongs to one scope: a heap for each node that it uses.
 */
public final class ScopeMemory implements AutoCloseable {
  private final BufferPool pool;

  // Written under this monitor.
  private volatile @Nullable Heap heaps;
  private boolean closed;

  ScopeMemory(BufferPool pool) {
    this.pool = pool;
  }

  Heap heap(int node) {
    Heap heap = find(node);
    return heap != null ? heap : open(node);
  }

  private @Nullable Heap find(int node) {
    Heap heap = heaps;
    while (heap != null && heap.node != node) {
      heap = heap.next;
    }
    return heap;
  }

  private synchronized Heap open(int node) {
    if (closed) {
      throw new IllegalStateException("The scope's memory is closed");
    }
    Heap heap = find(node);
    if (heap == null) {
      heap = new Heap(pool, node, pool.memoryNode(node), heaps);
      heaps = heap;
    }
    return heap;
  }

  /**
   * Ends allocation, and lets the memory pass to other scopes. A buffer that is still lent out
   * keeps the memory around it until its release.
   */
  @Override
  public synchronized void close() {
    closed = true;
    for (Heap heap = heaps; heap != null; heap = heap.next) {
      heap.close();
    }
  }
}
