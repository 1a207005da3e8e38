package dev.heddle.memory.internal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One scope's memory on one node: extents, cut into blocks that merge with their free neighbours,
 * so that what one size frees any other can use.
 *
 * <p>Once it is busy, each worker gets a cache of idle blocks, and small blocks that pass between
 * workers wait in a depot. They are merged when a very large block is wanted, or the pool needs the
 * room.
 *
 * <p>Its monitor guards everything here, and the links of its blocks. A stack overflow or a full
 * Java heap can stop a change at any call. So the chain of neighbours changes only by statements
 * with no call between them, and the free lists are rebuilt from it after an unfinished change.
 */
final class Heap {
  static final int ANY_NODE = -1;

  private static final int REFILL_BYTES = 4096;
  private static final int DEPOT_CAPACITY_FACTOR = 8;

  /** A scope that comes to the heap less often than this would spend more on making caches. */
  private static final int VISITS_WITHOUT_CACHES = 32;

  final int node;

  /** The node whose pages it asks for, or -1. */
  final int memoryNode;

  /** The same scope's heap for another node. */
  final @Nullable Heap next;

  private final BufferPool pool;
  private final FreeLists freeLists = new FreeLists();
  private final List<Extent> extents = new ArrayList<>(4);
  private @Nullable Shelves depot;

  /** By worker. A worker makes its own under the lock, and then finds it without. */
  private @Nullable Shelves @Nullable [] caches;

  private long heldBytes;
  private int visits;
  private boolean changing;
  private boolean hasOwnChunks;

  /** Whether no free block has a whole page that is resident. */
  private boolean purged;

  private volatile boolean closed;

  Heap(BufferPool pool, int node, int memoryNode, @Nullable Heap next) {
    this.pool = pool;
    this.node = node;
    this.memoryNode = memoryNode;
    this.next = next;
  }

  /** Returns the calling worker's cache, if it has one. It takes no lock. */
  @Nullable Shelves cache(int worker) {
    @Nullable Shelves[] known = caches;
    return known == null || worker < 0 || closed ? null : known[worker];
  }

  /**
   * Returns a block, and puts a few more small ones into the calling worker's cache. Returns null
   * if the pool's resident memory would pass {@code ceiling}.
   */
  synchronized @Nullable Buffer take(long bytes, int worker, long ceiling) {
    if (closed) {
      throw new IllegalStateException("The scope's memory is closed");
    }
    beginChange();
    Shelves cache = visit(worker);
    Buffer block = takeFromDepot(bytes, cache);
    if (block == null) {
      block = findOrGrow(bytes, ceiling);
      block = block == null ? null : tryCut(block, bytes, ceiling);
      if (block != null && cache != null) {
        refill(cache, block, ceiling);
      }
    }
    changing = false;
    return block;
  }

  /** Takes a block back, and with a small one half of the calling worker's full cache. */
  synchronized void give(Buffer block, int worker) {
    if (block.free) {
      // The heap has closed since the release began, and has found the block.
      return;
    }
    beginChange();
    Shelves cache = closed ? null : visit(worker);
    Shelves shared = depot;
    int sizeClass = block.sizeClass;
    if (sizeClass == Buffer.LARGE || shared == null) {
      merge(block);
    } else if (cache == null) {
      shelveOrMerge(block, shared);
    } else {
      for (int half = SizeClasses.cacheCapacity(sizeClass) / 2; half > 0; half--) {
        shelveOrMerge(cache.pop(block.size), shared);
      }
      shelveOrMerge(block, cache);
    }
    if (closed) {
      var _ = retireFree();
    }
    changing = false;
  }

  /** Gives up the chunks that hold no buffer, and returns whether there were any. */
  synchronized boolean shrink() {
    beginChange();
    mergeShelved();
    boolean any = retireFree();
    changing = false;
    return any;
  }

  /** Gives free pages to the system, until the pool has at most {@code target} bytes resident. */
  synchronized void purge(long target) {
    // The segments of a closed scope must throw, or show what they held.
    if (purged || closed) {
      return;
    }
    beginChange();
    Buffer block = freeLists.largest();
    for (; block != null && pool.residentBytes() > target; block = freeLists.following(block)) {
      if (block.extent.slab == null) {
        block.extent.chunk.purge(block.offset, block.size);
      }
    }
    purged = block == null;
    changing = false;
  }

  /** Gives up each extent as soon as it holds no buffer that is lent out. */
  synchronized void close() {
    closed = true;
    depot = null;
    caches = null;
    freeLists.clear();
    // This finds the blocks in caches, and any that an error has dropped on its way in or out.
    for (Extent extent : extents) {
      for (Buffer block = extent.first; block != null; block = block.after) {
        block.free = !block.lent;
      }
    }
    relist();
    var _ = retireFree();
  }

  private void beginChange() {
    if (changing) {
      freeLists.clear();
      relist();
    }
    changing = true;
  }

  /** Merges free neighbours, and fills the empty free lists. */
  private void relist() {
    for (Extent extent : extents) {
      for (Buffer block = extent.first; block != null; block = block.after) {
        while (block.free && block.after != null && block.after.free) {
          block.absorb(block.after);
        }
        if (block.free) {
          list(block);
        }
      }
    }
  }

  /** Returns the calling worker's cache, which it makes if the heap is busy enough. */
  private @Nullable Shelves visit(int worker) {
    if (visits < VISITS_WITHOUT_CACHES) {
      visits++;
      return null;
    }
    if (caches == null) {
      depot = new Shelves(DEPOT_CAPACITY_FACTOR);
      caches = new Shelves[pool.workers];
    }
    if (worker >= 0 && caches[worker] == null) {
      caches[worker] = new Shelves(1);
    }
    return cache(worker);
  }

  private @Nullable Buffer takeFromDepot(long bytes, @Nullable Shelves cache) {
    Shelves shared = depot;
    if (shared == null || bytes > SizeClasses.MAX_BYTES) {
      return null;
    }
    Buffer block = shared.pop(bytes);
    if (block != null && cache != null) {
      for (int half = SizeClasses.cacheCapacity(block.sizeClass) / 2; half > 0; half--) {
        Buffer another = shared.pop(bytes);
        if (another == null) {
          break;
        }
        shelveOrMerge(another, cache);
      }
    }
    return block;
  }

  private void refill(Shelves cache, Buffer first, long ceiling) {
    long bytes = first.size;
    Buffer rest = first.after;
    for (long spares = REFILL_BYTES / bytes - 1; spares > 0; spares--) {
      if (rest == null || !rest.free || rest.size < bytes || tryCut(rest, bytes, ceiling) == null) {
        return;
      }
      Buffer spare = rest;
      rest = spare.after;
      spare.clearStaleBytes();
      if (cache.push(spare) != null) {
        merge(spare);
        return;
      }
    }
  }

  private void shelveOrMerge(@Nullable Buffer block, Shelves shelves) {
    if (block != null && shelves.push(block) != null) {
      merge(block);
    }
  }

  private @Nullable Buffer findOrGrow(long bytes, long ceiling) {
    Buffer block = freeLists.find(bytes);
    // For a smaller block this would empty the caches again and again, and the heap never grow.
    if (block == null && bytes > Shelves.MAX_BYTES) {
      mergeShelved();
      block = freeLists.find(bytes);
    }
    if (block != null) {
      return block;
    }
    long idleBytes = 0;
    for (Extent extent : extents) {
      if (extent.isFree() && extent.bytes == bytes) {
        return extent.first;
      }
      idleBytes += extent.isFree() ? extent.bytes : 0;
    }
    if (hasOwnChunks && idleBytes > 2 * bytes) {
      var _ = retireFree();
    }
    return grow(bytes, ceiling);
  }

  private @Nullable Buffer grow(long bytes, long ceiling) {
    Extent extent = pool.slabs.tryCut(this, bytes, heldBytes, ceiling);
    if (extent == null) {
      if (!hasOwnChunks) {
        pool.largeHeaps.add(this);
        hasOwnChunks = true;
      }
      Chunk chunk = pool.chunks.take(bytes, heldBytes / 2, memoryNode, ceiling);
      if (chunk == null) {
        return null;
      }
      extent = new Extent(this, chunk, null, 0, chunk.bytes());
    }
    extents.add(extent);
    heldBytes += extent.bytes;
    list(extent.first);
    return extent.first;
  }

  /** A piece of a slab serves nobody else, so an open heap keeps it. */
  private boolean retireFree() {
    boolean any = false;
    for (int i = extents.size() - 1; i >= 0; i--) {
      Extent extent = extents.get(i);
      if (extent.isFree() && (closed || extent.slab == null)) {
        unlist(extent.first);
        extents.remove(i);
        heldBytes -= extent.bytes;
        any = true;
        if (extent.slab != null) {
          pool.slabs.giveBack(extent.slab);
        } else {
          extent.chunk.usedTo = Math.max(extent.chunk.usedTo, extent.unusedFrom);
          pool.chunks.retire(extent.chunk);
        }
      }
    }
    if (closed && hasOwnChunks && extents.isEmpty()) {
      pool.largeHeaps.remove(this);
    }
    return any;
  }

  /** Lends out the first {@code bytes} of a free block. */
  private @Nullable Buffer tryCut(Buffer block, long bytes, long ceiling) {
    if (!block.extent.tryTouch(block.offset, bytes, ceiling)) {
      return null;
    }
    unlist(block);
    if (block.size > bytes) {
      list(block.split(bytes));
    }
    block.leaveHeap();
    return block;
  }

  private void mergeShelved() {
    if (depot != null && caches != null) {
      depot.drain(this);
      for (Shelves cache : caches) {
        if (cache != null) {
          cache.drain(this);
        }
      }
    }
  }

  /** Makes a block free. Only during a change. */
  void merge(Buffer block) {
    block.free = true;
    Buffer after = block.after;
    if (after != null && after.free) {
      unlist(after);
      block.absorb(after);
    }
    Buffer before = block.before;
    if (before != null && before.free) {
      unlist(before);
      before.absorb(block);
      list(before);
    } else {
      list(block);
    }
  }

  private void list(Buffer block) {
    purged = false;
    if (!closed && block.extent.isDivisible()) {
      freeLists.add(block);
    }
  }

  private void unlist(Buffer block) {
    if (!closed && block.extent.isDivisible()) {
      freeLists.remove(block);
    }
  }
}
