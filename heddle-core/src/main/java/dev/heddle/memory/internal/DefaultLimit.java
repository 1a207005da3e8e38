package dev.heddle.memory.internal;

import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Topology;

/** Chooses the {@code memory-limit} of a runtime whose settings give none. */
public final class DefaultLimit {
  private DefaultLimit() {}

  /** Returns the limit for each of a host's {@code ranks}, whose heaps are taken to be alike. */
  public static long bytes(Topology host, int ranks, long maxHeapBytes) {
    long usable = usableBytes(host, maxHeapBytes);
    // The last fifth is for what the pool holds beyond its limit, and for the JVM's own needs.
    long besideHeap = (usable / ranks - maxHeapBytes) / 5 * 4;
    // The default heaps of four ranks may take everything, though they seldom do.
    long least = usable / Math.max(16, 4L * ranks);
    return Math.max(besideHeap, least);
  }

  private static long usableBytes(Topology host, long maxHeapBytes) {
    long installed = 0;
    for (NumaNode node : host.nodes()) {
      if (node.isMemoryAllowed() && !node.isGpuMemory()) {
        installed += node.totalBytes().orElse(0);
      }
    }
    if (installed == 0) {
      // The JVM's default heap is a quarter of the machine's memory.
      installed = Math.min(maxHeapBytes, Long.MAX_VALUE / 4) * 4;
    }
    return Math.min(installed, host.memoryLimitBytes().orElse(Long.MAX_VALUE));
  }
}
