package dev.heddle.cluster.internal;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Native memory that stands in for a heap segment, which a transport cannot use. */
final class Staging {
  /**
   * The collector's native memory is capped by {@code -Xmx}, while a shared arena is slow to close.
   */
  private static final long MOST_COLLECTED_BYTES = 256 << 10;

  final MemorySegment memory;
  private final Arena arena;

  @SuppressWarnings("MustBeClosedChecker") // By free.
  Staging(long bytes) {
    arena = bytes > MOST_COLLECTED_BYTES ? Arena.ofShared() : Arena.ofAuto();
    memory = arena.allocate(bytes);
  }

  /** Follows the transport's last use. */
  void free() {
    if (memory.byteSize() > MOST_COLLECTED_BYTES) {
      arena.close();
    }
  }
}
