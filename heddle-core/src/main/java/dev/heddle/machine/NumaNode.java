package dev.heddle.machine;

import java.util.List;
import java.util.OptionalLong;

/** A NUMA node. It may lack CPUs, memory or both. Safe for any thread. */
public sealed interface NumaNode permits NodeInfo {
  /** Returns the kernel's number for this node. Numbers may have gaps. */
  int id();

  /** Returns its online CPUs, ascending. */
  List<Integer> cpus();

  /** Returns whether it has memory. */
  boolean hasMemory();

  /** Returns whether it has memory that this process may use. */
  boolean isMemoryAllowed();

  /** Returns whether its memory is that of a GPU. */
  boolean isGpuMemory();

  /** Returns the size of its memory, if known. */
  OptionalLong totalBytes();

  /** Returns how much of its memory is free now, if known. Each call asks the kernel again. */
  OptionalLong freeBytes();

  /**
   * Returns the firmware's relative cost of reaching the memory of another node, where 10 is local.
   *
   * @throws IllegalArgumentException if there is no such node
   */
  int distanceTo(int node);
}
