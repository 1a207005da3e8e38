package dev.heddle.memory.internal;

import org.jspecify.annotations.Nullable;

/** A chunk, or a piece of a slab, that one {@link Heap} cuts into blocks, under the heap's lock. */
final class Extent {
  final Heap heap;
  final Chunk chunk;

  /** Null if the heap has the whole chunk. */
  final Slabs.@Nullable Slab slab;

  final long bytes;

  /** Merging keeps the lower block, so this one stays the first. */
  final Buffer first;

  /** Where, in the chunk, the bytes begin that this heap has never handed out. */
  long unusedFrom;

  Extent(Heap heap, Chunk chunk, Slabs.@Nullable Slab slab, long offset, long bytes) {
    this.heap = heap;
    this.chunk = chunk;
    this.slab = slab;
    this.bytes = bytes;
    unusedFrom = offset;
    first = new Buffer(this, offset, bytes);
  }

  boolean isFree() {
    return first.free && first.after == null;
  }

  boolean isDivisible() {
    return chunk.kind != Chunk.Kind.INDIVISIBLE;
  }

  /** Counts a range as resident, unless the pool's count would then pass {@code ceiling}. */
  boolean tryTouch(long offset, long size, long ceiling) {
    return slab != null || chunk.tryTouch(offset, size, ceiling);
  }
}
