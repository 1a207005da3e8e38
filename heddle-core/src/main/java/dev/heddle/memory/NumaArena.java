package dev.heddle.memory;

import dev.heddle.machine.NumaNode;
import dev.heddle.machine.internal.Host;
import dev.heddle.memory.internal.Mapper;
import dev.heddle.memory.internal.PageSizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * An {@link Arena} whose memory has a chosen {@link Placement} and {@link PageKind}, and may be
 * locked. Each region is mapped, advised, bound and locked, in that order.
 *
 * <p>As with the JDK's arenas, memory starts as zeros and is freed by {@link #close()}; using a
 * segment afterwards throws {@link IllegalStateException}. Small allocations share pages. Any
 * thread may use a {@linkplain Builder#openShared shared} arena, and only its opener a {@linkplain
 * Builder#openConfined confined} one.
 *
 * <p>Where the system refuses to bind memory, pages are first touched from a thread on their node
 * and the log gets one notice, unless the arena is {@linkplain Builder#strict strict}. HugeTLB
 * pages and locking have no substitute, so their absence is always an error.
 */
public final class NumaArena implements Arena {
  private static final long MAX_SIZE_BYTES = 1L << 60;
  private static final long FIRST_SLAB_BYTES = 64 << 10;
  private static final long MAX_SLAB_BYTES = 16 << 20;

  private final Arena lifetime;
  private final Mapper mapper;
  private final Object lock = new Object();

  // Guarded by lock.
  private MemorySegment slab;
  private long slabUsedBytes;

  private NumaArena(Arena lifetime, Mapper mapper) {
    this.lifetime = lifetime;
    this.mapper = mapper;
    slab = lifetime.allocate(0);
  }

  /** Starts an arena with first-touch placement and the system's default pages. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Returns zeroed memory.
   *
   * @throws PlacementException if the pages cannot be placed, backed or locked as asked
   * @throws OutOfMemoryError if the system has no memory to give
   * @throws IllegalArgumentException if the size is negative, or the alignment no power of two
   * @throws IllegalStateException if the arena is closed
   * @throws WrongThreadException if the arena is confined to another thread
   */
  @Override
  public MemorySegment allocate(long byteSize, long byteAlignment) {
    if (byteSize < 0 || byteAlignment <= 0 || Long.bitCount(byteAlignment) != 1) {
      throw new IllegalArgumentException(
          "Cannot allocate " + byteSize + " bytes with an alignment of " + byteAlignment);
    }
    if (byteSize > MAX_SIZE_BYTES || byteAlignment > MAX_SIZE_BYTES) {
      throw new OutOfMemoryError("Cannot allocate " + byteSize + " bytes");
    }
    synchronized (lock) {
      if (!slab.isAccessibleBy(Thread.currentThread())) {
        throw new WrongThreadException("This arena is confined to another thread");
      }
      if (!lifetime.scope().isAlive()) {
        throw new IllegalStateException("This arena is closed");
      }
      long sharedUpToBytes =
          mapper.isSplit() ? 0 : Math.max(FIRST_SLAB_BYTES, mapper.pageBytes()) / 2;
      if (Math.max(byteSize, byteAlignment) < sharedUpToBytes) {
        return fromSlab(byteSize, byteAlignment);
      }
    }
    return mapper.map(byteSize, byteAlignment, lifetime).asSlice(0, byteSize);
  }

  private MemorySegment fromSlab(long byteSize, long byteAlignment) {
    long start = PageSizes.roundUp(slab.address() + slabUsedBytes, byteAlignment) - slab.address();
    if (start + byteSize > slab.byteSize()) {
      // Locked pages count against a small limit whether or not they are used.
      long grown =
          mapper.isLocked()
              ? byteSize
              : Math.clamp(2 * slab.byteSize(), FIRST_SLAB_BYTES, MAX_SLAB_BYTES);
      slab = mapper.map(grown, byteAlignment, lifetime);
      start = 0;
    }
    slabUsedBytes = start + byteSize;
    return slab.asSlice(start, byteSize);
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  @Override
  public void close() {
    lifetime.close();
  }

  /** Chooses what an arena's memory is like. Reusable, by one thread at a time. */
  @SuppressWarnings("MustBeClosedChecker") // The new arena owns the one inside it.
  public static final class Builder {
    private Placement placement = Placement.firstTouch();
    private PageKind pages = PageKind.DEFAULT;
    private long hugeTlbPageBytes;
    private boolean locked;
    private boolean strict;

    private Builder() {}

    /** Chooses the nodes. */
    public Builder placement(Placement placement) {
      this.placement = Objects.requireNonNull(placement, "placement");
      return this;
    }

    /** Chooses the kind of page. HugeTLB pages are of the system's default size. */
    public Builder pages(PageKind pages) {
      this.pages = Objects.requireNonNull(pages, "pages");
      hugeTlbPageBytes = 0;
      return this;
    }

    /**
     * Chooses HugeTLB pages of a given size, such as 1 GiB.
     *
     * @throws IllegalArgumentException if the size is no power of two above 4 KiB
     */
    public Builder hugeTlbPages(long pageBytes) {
      if (pageBytes <= 4096 || Long.bitCount(pageBytes) != 1) {
        throw new IllegalArgumentException("No huge page has " + pageBytes + " bytes");
      }
      pages = PageKind.HUGETLB;
      hugeTlbPageBytes = pageBytes;
      return this;
    }

    /** Chooses whether pages are faulted in at once and never swapped out. */
    public Builder locked(boolean locked) {
      this.locked = locked;
      return this;
    }

    /** Chooses whether a refusal to bind or advise pages is an error, instead of a notice. */
    public Builder strict(boolean strict) {
      this.strict = strict;
      return this;
    }

    /**
     * Opens an arena that any thread may use and close.
     *
     * @throws IllegalArgumentException if a node does not exist or has no memory for this process
     */
    public NumaArena openShared() {
      return open(Arena::ofShared);
    }

    /**
     * Opens an arena that only the calling thread may use and close; closing it is cheaper.
     *
     * @throws IllegalArgumentException if a node does not exist or has no memory for this process
     */
    public NumaArena openConfined() {
      return open(Arena::ofConfined);
    }

    private NumaArena open(Supplier<Arena> lifetime) {
      placement.shares().forEach(share -> share.policy().nodes().forEach(Builder::requireMemory));
      Mapper mapper = new Mapper(placement.shares(), pages, hugeTlbPageBytes, locked, strict);
      return new NumaArena(lifetime.get(), mapper);
    }

    private static void requireMemory(int id) {
      NumaNode node = Host.topology().node(id);
      if (!node.isMemoryAllowed()) {
        throw new IllegalArgumentException(
            "NUMA node %d %s; the nearest that can be used is node %d"
                .formatted(
                    id,
                    node.hasMemory() ? "is outside this process's cpuset" : "has no memory",
                    Host.topology().nearestMemoryNode(id)));
      }
    }
  }
}
