package dev.heddle.memory.internal;

import dev.heddle.machine.internal.Ids;
import dev.heddle.machine.internal.Linux;
import dev.heddle.machine.internal.MemoryPolicy;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.machine.internal.Notices;
import dev.heddle.machine.internal.SystemCallException;
import dev.heddle.memory.PageKind;
import dev.heddle.memory.PlacementException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Gets regions of one kind from the system. Immutable.
 *
 * <p>The steps are mmap, madvise, mbind and mlock. The order matters: advice and policy apply only
 * to pages that are faulted in later, and locking faults them all in.
 */
public final class Mapper {
  /** A fraction of each region, and the policy for it. */
  public record Share(MemoryPolicy policy, double fraction) {}

  /** A region, and the mapping that it lies in, which is what must be unmapped. */
  record Mapping(MemorySegment whole, MemorySegment region) {}

  private final List<Share> shares;
  private final PageKind kind;
  private final long pageBytes;
  private final boolean locked;
  private final boolean strict;

  /**
   * Creates a mapper.
   *
   * @param shares consecutive parts of each region; none for first touch
   * @param hugeTlbPageBytes the size of HugeTLB pages, or 0 for the system's default
   */
  public Mapper(
      List<Share> shares, PageKind kind, long hugeTlbPageBytes, boolean locked, boolean strict) {
    this.shares = shares;
    this.kind = kind;
    this.locked = locked;
    this.strict = strict;
    pageBytes =
        switch (kind) {
          case DEFAULT, SMALL -> PageSizes.small();
          case TRANSPARENT_HUGE ->
              NativeSupport.available() ? PageSizes.transparent() : PageSizes.small();
          case HUGETLB -> hugeTlbPageBytes != 0 ? hugeTlbPageBytes : PageSizes.defaultHugeTlb();
        };
  }

  /** Returns the unit in which regions are sized and aligned. */
  public long pageBytes() {
    return pageBytes;
  }

  /** Returns whether parts of a region differ, so that allocations cannot share one. */
  public boolean isSplit() {
    return shares.size() > 1;
  }

  /** Returns whether regions are locked. */
  public boolean isLocked() {
    return locked;
  }

  /**
   * Returns a zeroed region of whole pages, at least {@code bytes} long, that {@code owner} frees.
   */
  public MemorySegment map(long bytes, long alignment, Arena owner) {
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      acceptPlainMemory(obstacle);
      return owner.allocate(wholePages(bytes), Math.max(alignment, pageBytes));
    }
    Mapping mapping = map(bytes, alignment);
    try {
      long offset = mapping.region.address() - mapping.whole.address();
      return Linux.handOver(mapping.whole, owner).asSlice(offset, mapping.region.byteSize());
    } catch (RuntimeException | Error e) {
      Linux.unmap(mapping.whole);
      throw e;
    }
  }

  /** Maps such a region for a caller that has native access, and will unmap it. */
  Mapping map(long bytes, long alignment) {
    long length = wholePages(bytes);
    long boundary = Math.max(alignment, pageBytes);
    long natural = kind == PageKind.HUGETLB ? pageBytes : PageSizes.small();
    MemorySegment whole = reserve(length + boundary - natural);
    try {
      long offset = PageSizes.roundUp(whole.address(), boundary) - whole.address();
      MemorySegment region = whole.asSlice(offset, length);
      prepare(region);
      return new Mapping(whole, region);
    } catch (RuntimeException | Error e) {
      Linux.unmap(whole);
      throw e;
    }
  }

  private long wholePages(long bytes) {
    return PageSizes.roundUp(Math.max(bytes, 1), pageBytes);
  }

  private void acceptPlainMemory(NativeSupport.Obstacle obstacle) {
    if (locked || kind == PageKind.HUGETLB) {
      throw cannot(locked ? "lock memory" : "map HugeTLB pages", obstacle);
    }
    if (!shares.isEmpty()) {
      degrade("mbind", Level.INFO, cannot("bind memory to nodes", obstacle), "");
    } else if (kind != PageKind.DEFAULT) {
      degrade("madvise", Level.DEBUG, cannot("choose the kind of page", obstacle), "");
    }
  }

  private MemorySegment reserve(long bytes) {
    try {
      return Linux.map(bytes, kind == PageKind.HUGETLB ? pageBytes : 0);
    } catch (SystemCallException e) {
      if (kind == PageKind.HUGETLB) {
        throw noHugeTlbPages(bytes, e);
      }
      throw new OutOfMemoryError("Cannot map " + bytes + " bytes: " + e.getMessage());
    }
  }

  private void prepare(MemorySegment region) {
    if (kind == PageKind.SMALL || kind == PageKind.TRANSPARENT_HUGE) {
      advise(region);
    }
    long pages = region.byteSize() / pageBytes;
    double fraction = 0;
    long start = 0;
    for (int i = 0; i < shares.size(); i++) {
      fraction += shares.get(i).fraction();
      long end = (i == shares.size() - 1 ? pages : Math.round(fraction * pages)) * pageBytes;
      if (end > start) {
        bind(region.asSlice(start, end - start), shares.get(i).policy());
      }
      start = end;
    }
    if (kind == PageKind.HUGETLB) {
      claimHugeTlbPages(region);
    } else if (locked) {
      lock(region);
    }
  }

  private void advise(MemorySegment region) {
    boolean huge = kind == PageKind.TRANSPARENT_HUGE;
    if (huge && strict && !PageSizes.transparentEnabled()) {
      throw new PlacementException(
          "Transparent huge pages are off",
          "Write madvise to /sys/kernel/mm/transparent_hugepage/enabled.",
          null);
    }
    try {
      Linux.adviseHugePages(region, huge);
    } catch (SystemCallException e) {
      // A kernel that knows neither kind of advice has small pages only.
      if (huge || e.errno() != SystemCallException.EINVAL) {
        String fix = "Use a kernel with transparent huge pages.";
        degrade("madvise", Level.DEBUG, cannot("choose the kind of page", e, fix), "");
      }
    }
  }

  private void bind(MemorySegment part, MemoryPolicy policy) {
    try {
      Linux.bind(part, policy);
    } catch (SystemCallException e) {
      String wish = "bind memory to node " + Ids.format(policy.nodes());
      if (!e.isRefusal()) {
        throw cannot(wish, e, "Check that the cpuset still has it, and raise vm.max_map_count.");
      }
      String instead = " Until then, pages are placed by first touch from a thread on their node.";
      degrade("mbind", Level.INFO, cannot(wish, e, e.fix()), instead);
      FirstTouch.place(part, policy, kind, pageBytes);
    }
  }

  /** The kernel reserves them machine-wide, and finds a node short only when they are touched. */
  private void claimHugeTlbPages(MemorySegment region) {
    try {
      for (long offset = 0; offset < region.byteSize(); offset += pageBytes) {
        Linux.faultIn(region, offset);
      }
    } catch (SystemCallException e) {
      throw noHugeTlbPages(region.byteSize(), e);
    }
  }

  private PlacementException noHugeTlbPages(long bytes, SystemCallException cause) {
    String folder = shares.isEmpty() ? "/sys/kernel/mm" : "/sys/devices/system/node/node*";
    return cannot(
        "get " + (bytes >> 10) + " KiB in HugeTLB pages of " + (pageBytes >> 10) + " KiB",
        cause,
        "Reserve more in " + folder + "/hugepages, or use transparent huge pages.");
  }

  private static void lock(MemorySegment region) {
    try {
      Linux.lock(region);
    } catch (SystemCallException e) {
      String fix = "Raise the limit with ulimit -l, or grant CAP_IPC_LOCK.";
      throw cannot("lock " + region.byteSize() + " bytes", e, fix);
    }
  }

  private static PlacementException cannot(String wish, SystemCallException cause, String fix) {
    return new PlacementException("Cannot " + wish + ": " + cause.getMessage(), fix, cause);
  }

  private static PlacementException cannot(String wish, NativeSupport.Obstacle obstacle) {
    return new PlacementException(
        "Cannot " + wish + ": " + obstacle.reason(), obstacle.fix(), null);
  }

  private void degrade(String subject, Level level, PlacementException problem, String instead) {
    if (strict) {
      throw problem;
    }
    Notices.once(subject, level, problem.getMessage() + instead);
  }
}
