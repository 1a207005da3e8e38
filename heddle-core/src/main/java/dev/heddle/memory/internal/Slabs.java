package dev.heddle.memory.internal;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Chunks that small scopes share. Closing an arena takes a handshake with every thread, which costs
 * more than a tiny graph, so one close serves all the scopes of a slab.
 *
 * <p>A piece of a slab is handed out once. When its scope has closed, its bytes stay as they are
 * until the slab's last piece has come back and the arena closes. One long-lived scope can thus
 * keep a whole slab, so the slabs together get only a small share of the limit.
 *
 * <p>Its monitor guards its fields and those of the slabs.
 */
final class Slabs {
  /** The JDK allocates this at once, while linking the system calls outlasts a small program. */
  private static final long STARTER_BYTES = 256 << 10;

  private static final int STARTERS = 16;
  private static final long MIN_PIECE_BYTES = 512;

  /** A chunk, and how much of it has been handed out. */
  static final class Slab {
    final Chunk chunk;
    private final int node;
    private long cutTo;
    private int pieces;

    private Slab(Chunk chunk, int node) {
      this.chunk = chunk;
      this.node = node;
    }

    private long room() {
      return chunk.bytes() - cutTo;
    }
  }

  private final Chunks chunks;
  private final long slabBytes;
  private final long quotaBytes;

  /** By node, the slab from which pieces are cut. */
  private final Map<Integer, Slab> current = new HashMap<>();

  private long openBytes;
  private long opened;

  Slabs(Chunks chunks, long limitBytes) {
    this.chunks = chunks;
    slabBytes =
        Long.highestOneBit(Math.clamp(limitBytes / 128, STARTER_BYTES, PageSizes.USUAL_HUGE_BYTES));
    quotaBytes = limitBytes / 32 + 4 * STARTER_BYTES;
  }

  /**
   * Returns a piece for a heap that has {@code held} bytes and needs {@code bytes} more, or null if
   * it should have a chunk of its own.
   */
  @Nullable Extent tryCut(Heap heap, long bytes, long held, long ceiling) {
    if (held + bytes > slabBytes / 4) {
      return null;
    }
    long wanted = Chunks.multiple(bytes, Math.max(MIN_PIECE_BYTES, held));
    Slab spent = null;
    try {
      synchronized (this) {
        Slab slab = current.get(heap.memoryNode);
        if (slab == null || slab.room() < bytes) {
          current.remove(heap.memoryNode);
          spent = slab != null && tryEnd(slab) ? slab : null;
          slab = open(heap.memoryNode, wanted, ceiling);
          if (slab == null) {
            return null;
          }
        }
        long size = Math.min(wanted, slab.room());
        Extent piece = new Extent(heap, slab.chunk, slab, slab.cutTo, size);
        slab.cutTo += size;
        slab.pieces++;
        return piece;
      }
    } finally {
      if (spent != null) {
        retire(spent);
      }
    }
  }

  private @Nullable Slab open(int node, long least, long ceiling) {
    boolean starter =
        openBytes == 0 && opened < STARTERS && node == Heap.ANY_NODE && least <= STARTER_BYTES;
    long bytes = starter ? STARTER_BYTES : slabBytes;
    Chunk chunk =
        openBytes + bytes > quotaBytes ? null : chunks.takeSlab(bytes, node, starter, ceiling);
    if (chunk == null) {
      return null;
    }
    Slab slab = new Slab(chunk, node);
    openBytes += chunk.bytes();
    opened++;
    current.put(node, slab);
    return slab;
  }

  /** Takes back a piece, whose scope has closed. */
  void giveBack(Slab slab) {
    synchronized (this) {
      if (--slab.pieces > 0) {
        return;
      }
      if (slab.room() < slab.chunk.bytes() / 16) {
        current.remove(slab.node, slab);
      }
      if (!tryEnd(slab)) {
        return;
      }
    }
    retire(slab);
  }

  /** Returns whether a slab is done with; the caller must then retire it. */
  private boolean tryEnd(Slab slab) {
    if (slab.pieces > 0 || slab.equals(current.get(slab.node))) {
      return false;
    }
    openBytes -= slab.chunk.bytes();
    return true;
  }

  private void retire(Slab slab) {
    slab.chunk.usedTo = Math.max(slab.chunk.usedTo, slab.cutTo);
    chunks.retire(slab.chunk);
  }
}
