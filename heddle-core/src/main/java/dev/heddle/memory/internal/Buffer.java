package dev.heddle.memory.internal;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A block of a {@link BufferPool}'s memory. Whoever allocated it owns it until its release; after
 * that the same object may stand for other bytes.
 */
public final class Buffer {
  static final int UNCACHED = -1;

  final Chunk chunk;
  final long offset;

  // Written under the heap's lock, and constant while the block is outside the heap.
  long size;
  int sizeClass = UNCACHED;
  MemorySegment segment = MemorySegment.NULL;

  // Guarded by the heap's lock: the neighbours in the chunk, and the links of a free list.
  @Nullable Buffer before;
  @Nullable Buffer after;
  @Nullable Buffer previousFree;
  @Nullable Buffer nextFree;
  boolean free;

  // Owned by whoever holds the block.
  boolean lent;
  boolean pristine;

  // Belong to the borrower.
  private @Nullable MemorySegment prefix;
  private @Nullable MemorySegment readOnlyPrefix;
  private @Nullable MemorySegment earlierPrefix;
  private @Nullable MemorySegment earlierReadOnlyPrefix;

  Buffer(Chunk chunk, long offset, long size) {
    this.chunk = chunk;
    this.offset = offset;
    this.size = size;
  }

  /** Returns the memory: 64-byte aligned, and at least as long as was asked. */
  public MemorySegment segment() {
    return segment;
  }

  /** Returns the node that it was allocated for, or -1 for any; on one node, always that node. */
  public int node() {
    return chunk.heap.node;
  }

  /** Returns whether it held only zeros when it was allocated, because it had never been used. */
  public boolean isPristine() {
    return pristine;
  }

  /**
   * Returns the first {@code bytes} of the segment. A recycled buffer is usually asked for one of
   * its last two sizes again, and then gives the same object, which every core already has in its
   * cache.
   */
  public MemorySegment prefix(long bytes) {
    MemorySegment known = prefix;
    if (known == null || known.byteSize() != bytes) {
      MemorySegment other = earlierPrefix;
      earlierPrefix = known;
      known = other != null && other.byteSize() == bytes ? other : segment().asSlice(0, bytes);
      prefix = known;
    }
    return known;
  }

  /** Like {@link #prefix}, but read-only. */
  public MemorySegment readOnlyPrefix(long bytes) {
    MemorySegment known = readOnlyPrefix;
    if (known == null || known.byteSize() != bytes) {
      MemorySegment other = earlierReadOnlyPrefix;
      earlierReadOnlyPrefix = known;
      known = other != null && other.byteSize() == bytes ? other : prefix(bytes).asReadOnly();
      readOnlyPrefix = known;
    }
    return known;
  }
}
