package dev.heddle.memory.internal;

import dev.heddle.machine.internal.MemoryPolicy;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.memory.PageKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gets a pool's chunks from the system, and takes them back.
 *
 * <p>With native access a chunk is a mapping. Once its arena has closed it is a spare, and serves
 * the next scope under a new arena, with no page faults.
 *
 * <p>Without, memory cannot outlive its arena. The JDK's allocator is then the quickest, because
 * the C library recycles what is freed, but it cannot give back part of a chunk. So it gets only a
 * small share of the limit, and buffers that fill a chunk alone; the rest maps a {@link ZeroFile}.
 *
 * <p>Its monitor guards its fields, and is not held while an arena closes or a chunk is made.
 */
@SuppressWarnings("MustBeClosedChecker") // A chunk owns its arena.
final class Chunks {
  private static final long MIN_BYTES = 256 << 10;
  private static final long MAX_BYTES = 64 << 20;
  private static final long MIN_LIMIT_FOR_HUGE_PAGES = 32 << 20;

  private final long limitBytes;
  private final ResidentCount resident = new ResidentCount();
  private final ZeroFile zeros = new ZeroFile();

  private final Set<Chunk> all = new HashSet<>();

  /** Oldest first. */
  private final List<Chunk> spares = new ArrayList<>();

  /** Given back, but in use by a native call or a channel through a kept segment. */
  private final Set<Chunk> busy = new HashSet<>();

  private long plainBytes;
  private boolean closed;

  Chunks(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** Returns how much of all chunks may be resident. */
  long residentBytes() {
    return resident.get();
  }

  /**
   * Returns a chunk for a scope that needs {@code bytes} now and will probably need {@code usual},
   * or null if the resident memory would pass {@code ceiling}.
   */
  @Nullable Chunk take(long bytes, long usual, int node, long ceiling) {
    Chunk spare = takeSpare(bytes, Long.MAX_VALUE, node);
    if (spare != null) {
      return spare;
    }
    dropSparesBelow(bytes);
    if (bytes > ceiling - residentBytes()) {
      return null;
    }
    if (!NativeSupport.available()) {
      return withoutNativeAccess(bytes, usual, ceiling);
    }
    // A huge page is a waste for each of many small scopes that compete for memory.
    boolean huge = usual > PageSizes.USUAL_HUGE_BYTES || residentBytes() < limitBytes / 2;
    long least = huge ? PageSizes.USUAL_HUGE_BYTES : MIN_BYTES;
    return map(multiple(bytes, Math.clamp(usual, least, MAX_BYTES)), node, huge);
  }

  /** Returns a chunk of just this size, all of which counts as resident, or else null. */
  @Nullable Chunk takeSlab(long bytes, int node, boolean plain, long ceiling) {
    if (plain || !NativeSupport.available()) {
      return tryAllocate(Chunk.Kind.PLAIN, bytes, ceiling);
    }
    Chunk chunk = takeSpare(bytes, bytes, node);
    if (chunk == null) {
      if (bytes > ceiling - residentBytes()) {
        return null;
      }
      chunk = map(bytes, node, true);
    }
    var _ = chunk.tryTouch(0, bytes, Long.MAX_VALUE);
    return chunk;
  }

  /** Requests tend to repeat, so a whole number of them leaves the least over. */
  static long multiple(long bytes, long least) {
    return Math.max(1, Math.ceilDiv(least, bytes)) * bytes;
  }

  private @Nullable Chunk withoutNativeAccess(long bytes, long usual, long ceiling) {
    long plain = multiple(bytes, Math.clamp(usual, MIN_BYTES, MAX_BYTES));
    if (plain <= Math.min(plainRoom(), ceiling - residentBytes())) {
      return tryAllocate(Chunk.Kind.PLAIN, plain, ceiling);
    }
    if (bytes > ZeroFile.MAX_BYTES) {
      return tryAllocate(Chunk.Kind.INDIVISIBLE, bytes, ceiling);
    }
    long mapped = multiple(bytes, Math.clamp(usual, MIN_BYTES, ZeroFile.MAX_BYTES / 2));
    Arena arena = Arena.ofShared();
    MemorySegment memory = zeros.tryMap(mapped, arena);
    long pageBytes = zeros.pageBytes();
    if (memory == null) {
      // No page of this can go back. It counts as if they could, so that the program still runs.
      memory = arena.allocate(multiple(bytes, Math.min(usual, MAX_BYTES)), SizeClasses.ALIGNMENT);
    }
    return register(new Chunk(Chunk.Kind.PAGED, arena, memory, pageBytes, resident));
  }

  private synchronized long plainRoom() {
    return limitBytes / 32 - plainBytes;
  }

  private @Nullable Chunk tryAllocate(Chunk.Kind kind, long bytes, long ceiling) {
    if (!resident.tryAdd(bytes, ceiling)) {
      return null;
    }
    Chunk chunk;
    try {
      Arena arena = Arena.ofShared();
      MemorySegment memory = arena.allocate(bytes, SizeClasses.ALIGNMENT);
      chunk = new Chunk(kind, arena, memory, PageSizes.USUAL_SMALL_BYTES, resident);
    } catch (RuntimeException | Error e) {
      resident.subtract(bytes);
      throw e;
    }
    return register(chunk);
  }

  /** A full node spills to its neighbours: under a strict binding the kernel would kill instead. */
  private Chunk map(long bytes, int node, boolean mayBeHuge) {
    List<Mapper.Share> shares =
        node == Heap.ANY_NODE ? List.of() : List.of(new Mapper.Share(MemoryPolicy.prefer(node), 1));
    boolean huge =
        mayBeHuge
            && limitBytes >= MIN_LIMIT_FOR_HUGE_PAGES
            && bytes >= PageSizes.transparent()
            && PageSizes.transparent() <= PageSizes.USUAL_HUGE_BYTES;
    Mapper mapper =
        new Mapper(shares, huge ? PageKind.TRANSPARENT_HUGE : PageKind.SMALL, 0, false, false);
    Mapper.Mapping mapping = mapper.map(bytes, SizeClasses.ALIGNMENT);
    return register(new Chunk(mapping, node, mapper.pageBytes(), resident));
  }

  private Chunk register(Chunk chunk) {
    synchronized (this) {
      if (!closed) {
        all.add(chunk);
        plainBytes += chunk.kind == Chunk.Kind.PLAIN ? chunk.bytes() : 0;
        return chunk;
      }
    }
    var _ = chunk.tryClose();
    chunk.free();
    throw new IllegalStateException("The buffer pool is closed");
  }

  /** Takes the smallest that fits, and of equal ones the newest. */
  private synchronized @Nullable Chunk takeSpare(long least, long most, int node) {
    int best = -1;
    for (int i = spares.size() - 1; i >= 0; i--) {
      Chunk spare = spares.get(i);
      if (spare.node == node && spare.bytes() >= least && spare.bytes() <= most) {
        best = i;
        most = spare.bytes() - 1;
      }
    }
    if (best < 0) {
      return null;
    }
    Chunk spare = spares.remove(best);
    spare.reopen();
    return spare;
  }

  /** Takes back a chunk that holds no buffer, and closes its arena. */
  void retire(Chunk chunk) {
    boolean idle = chunk.tryClose();
    synchronized (this) {
      if (!all.contains(chunk)) {
        return;
      }
      if (!idle) {
        busy.add(chunk);
      } else if (chunk.mapping != null && !closed) {
        spares.add(chunk);
      } else {
        free(chunk);
      }
    }
  }

  /** Tries again to close the chunks that were in use. */
  void retireBusy() {
    List<Chunk> due;
    synchronized (this) {
      due = List.copyOf(busy);
      busy.clear();
    }
    due.forEach(this::retire);
  }

  /** Frees spares until at most {@code target} bytes are resident, and says if that was reached. */
  synchronized boolean dropSpares(long target) {
    while (residentBytes() > target && !spares.isEmpty()) {
      free(spares.removeFirst());
    }
    return residentBytes() <= target;
  }

  /** Frees about as much as a new chunk will take, of the spares that were too small for it. */
  private synchronized void dropSparesBelow(long bytes) {
    long dropped = 0;
    for (int i = spares.size() - 1; i >= 0 && dropped < bytes; i--) {
      if (spares.get(i).bytes() < bytes) {
        dropped += spares.get(i).bytes();
        free(spares.remove(i));
      }
    }
  }

  private void free(Chunk chunk) {
    if (all.remove(chunk)) {
      plainBytes -= chunk.kind == Chunk.Kind.PLAIN ? chunk.bytes() : 0;
      chunk.free();
    }
  }

  /**
   * Frees all chunks, but for those that a native call is using: then it throws, after the rest.
   */
  void close() {
    List<Chunk> due;
    synchronized (this) {
      closed = true;
      spares.clear();
      busy.clear();
      due = List.copyOf(all);
    }
    zeros.close();
    for (Chunk chunk : due) {
      retire(chunk);
    }
    synchronized (this) {
      if (!busy.isEmpty()) {
        throw new IllegalStateException(
            "A native call or a channel is still using a pooled buffer");
      }
    }
  }
}
