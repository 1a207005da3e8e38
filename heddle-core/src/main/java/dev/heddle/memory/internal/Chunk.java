package dev.heddle.memory.internal;

import dev.heddle.machine.internal.Linux;
import dev.heddle.machine.internal.SystemCallException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One region from the system, the arena that its segments belong to, and which of its pages may be
 * resident. One {@link Heap}, the {@link Slabs} or the {@link Chunks} hold it at a time, and their
 * lock guards it.
 */
@SuppressWarnings("MustBeClosedChecker") // by tryClose
final class Chunk {
  /** What can be done with memory that is free. */
  enum Kind {
    /** From the JDK's allocator. It stays resident, whole, until its arena closes. */
    PLAIN,
    /** Plain, and never cut up, so that a small block cannot keep all of it resident. */
    INDIVISIBLE,
    /** Pages become resident as they are used, and can be given back one by one. */
    PAGED
  }

  final Kind kind;

  /** The node that has its pages, or -1. */
  final int node;

  /** Heddle's own mapping, which outlives the arena and can be lent out under another. */
  final Mapper.@Nullable Mapping mapping;

  private Arena arena;
  MemorySegment memory;

  /** Where the bytes end that were ever handed out. */
  long usedTo;

  /** Where the bytes end that may have been written under an earlier arena. */
  long staleTo;

  private final ResidentCount poolResident;
  private final long pageBytes;
  private final BitSet touched = new BitSet();

  /** How much one touch may make resident: a page, or a transparent huge one. */
  private long faultBytes;

  private long residentBytes;

  /** Makes a chunk that is freed with its arena. The caller has counted it, if it is not paged. */
  Chunk(Kind kind, Arena arena, MemorySegment memory, long pageBytes, ResidentCount poolResident) {
    this.kind = kind;
    this.node = Heap.ANY_NODE;
    this.mapping = null;
    this.arena = arena;
    this.memory = memory;
    this.pageBytes = pageBytes;
    this.faultBytes = pageBytes;
    this.poolResident = poolResident;
    this.residentBytes = kind == Kind.PAGED ? 0 : memory.byteSize();
  }

  /** Makes a chunk of a new mapping. */
  Chunk(Mapper.Mapping mapping, int node, long faultBytes, ResidentCount poolResident) {
    this.kind = Kind.PAGED;
    this.node = node;
    this.mapping = mapping;
    this.arena = Arena.ofShared();
    this.memory = Linux.lend(mapping.region(), arena);
    this.pageBytes = PageSizes.small();
    this.faultBytes = faultBytes;
    this.poolResident = poolResident;
  }

  long bytes() {
    return memory.byteSize();
  }

  /** Puts a mapping under a new arena, which no kept segment belongs to. */
  void reopen() {
    Arena next = Arena.ofShared();
    memory = Linux.lend(Objects.requireNonNull(mapping).region(), next);
    arena = next;
    staleTo = usedTo;
  }

  /** Makes every segment of it throw, unless a native call or a channel is using one. */
  synchronized boolean tryClose() {
    try {
      if (arena.scope().isAlive()) {
        arena.close();
      }
      return true;
    } catch (IllegalStateException inUse) {
      return false;
    }
  }

  /** Gives a closed chunk back to the system. */
  void free() {
    try {
      if (mapping != null) {
        Linux.unmap(mapping.whole());
      }
    } finally {
      poolResident.subtract(residentBytes);
    }
  }

  /** Counts a range as resident, unless the pool's count would then pass {@code ceiling}. */
  boolean tryTouch(long offset, long bytes, long ceiling) {
    if (kind != Kind.PAGED) {
      return true;
    }
    int from = (int) ((offset & -faultBytes) / pageBytes);
    int to = (int) (PageSizes.roundUp(offset + bytes, faultBytes) / pageBytes);
    long more = (to - from - touched.get(from, to).cardinality()) * pageBytes;
    if (more == 0) {
      return true;
    }
    if (!poolResident.tryAdd(more, ceiling)) {
      return false;
    }
    residentBytes += more;
    touched.set(from, to);
    return true;
  }

  /** Gives the system the whole pages of a range that is free. */
  void purge(long offset, long bytes) {
    int from = (int) Math.ceilDiv(offset, pageBytes);
    int to = (int) ((offset + bytes) / pageBytes);
    int pages = from < to ? touched.get(from, to).cardinality() : 0;
    if (pages > 0) {
      discard(memory.asSlice(from * pageBytes, (to - from) * pageBytes));
      touched.clear(from, to);
      poolResident.subtract(pages * pageBytes);
      residentBytes -= pages * pageBytes;
    }
  }

  private void discard(MemorySegment pages) {
    try {
      if (mapping != null) {
        if (faultBytes > pageBytes) {
          // The kernel would otherwise fill the holes again, to make huge pages.
          faultBytes = pageBytes;
          Linux.adviseHugePages(memory, false);
        }
        Linux.discard(pages);
      } else if (pages.isMapped()) {
        pages.unload();
      }
    } catch (SystemCallException | UncheckedIOException e) {
      // Where pages cannot go back, as after mlockall, the program is better served than refused.
      System.getLogger("dev.heddle").log(System.Logger.Level.DEBUG, "Cannot give pages back", e);
    }
  }
}
