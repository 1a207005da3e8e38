package dev.heddle.memory.internal;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A block of a {@link BufferPool}'s memory. Whoever allocated it owns it until its release; after
 * that the same object may stand for other bytes.
 */
public final class Buffer {
  static final int LARGE = -1;

  final Extent extent;

  /** In the chunk. */
  final long offset;

  // Written under the heap's lock, and constant while the block is outside the heap.
  long size;
  int sizeClass = LARGE;
  private MemorySegment segment = MemorySegment.NULL;

  // Guarded by the heap's lock: the neighbours in the chunk, and the links of a free list.
  @Nullable Buffer before;
  @Nullable Buffer after;
  @Nullable Buffer previousFree;
  @Nullable Buffer nextFree;
  boolean free = true;

  // Owned by whoever holds the block.
  boolean lent;
  boolean pristine;
  private long staleBytes;

  // Belong to the borrower.
  private @Nullable MemorySegment prefix;
  private @Nullable MemorySegment readOnlyPrefix;
  private @Nullable MemorySegment earlierPrefix;
  private @Nullable MemorySegment earlierReadOnlyPrefix;

  /** Creates a free block. */
  Buffer(Extent extent, long offset, long size) {
    this.extent = extent;
    this.offset = offset;
    this.size = size;
  }

  /** Shortens a free block to {@code bytes}, and returns the rest as a new one. */
  Buffer split(long bytes) {
    Buffer rest = new Buffer(extent, offset + bytes, size - bytes);
    size = bytes;
    rest.before = this;
    rest.after = after;
    if (after != null) {
      after.before = rest;
    }
    after = rest;
    return rest;
  }

  /** Takes in the free block that follows. */
  void absorb(Buffer next) {
    size += next.size;
    after = next.after;
    if (after != null) {
      after.before = this;
    }
    // A stale reference to the absorbed block must not keep a chain of others from the collector.
    next.before = null;
    next.after = null;
  }

  /** Readies a free block for use. {@link #clearStaleBytes} must follow, but needs no lock. */
  void leaveHeap() {
    Chunk chunk = extent.chunk;
    sizeClass = size <= SizeClasses.MAX_BYTES ? SizeClasses.of((int) size) : LARGE;
    if (segment.byteSize() != size) {
      segment = chunk.memory.asSlice(offset, size);
    }
    long unusedFrom = extent.unusedFrom;
    pristine = offset >= unusedFrom;
    if (offset + size > unusedFrom) {
      staleBytes = Math.min(size, chunk.staleTo - offset);
      extent.unusedFrom = offset + size;
    }
    free = false;
  }

  /** Clears what another scope may have left. */
  void clearStaleBytes() {
    if (staleBytes > 0) {
      segment.asSlice(0, staleBytes).fill((byte) 0);
      staleBytes = 0;
    }
  }

  /** Returns the memory: 64-byte aligned, and at least as long as was asked. */
  public MemorySegment segment() {
    return segment;
  }

  /** Returns the node that it was allocated for, or -1 for any; on one node, always that node. */
  public int node() {
    return extent.heap.node;
  }

  /**
   * Returns whether it held only zeros when it was allocated, because its scope had never used it.
   */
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
