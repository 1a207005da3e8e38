package dev.heddle.copy.internal;

import dev.heddle.memory.PlacementException;
import dev.heddle.memory.Residency;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;

/**
 * A segment that any thread may use.
 *
 * @param node where its pages are, or {@link Memory#ANY_NODE}
 * @param wrapped whether it is the user's, and so may be gone before a copy has ended
 */
public record HostRegion(MemorySegment segment, int node, boolean wrapped) implements Region {
  private static final int SAMPLES = 5;

  /** The JDK has no call that tells a scope which nobody can close, but it has classes for them. */
  private static final Set<Class<?>> LASTING_SCOPES = lastingScopes();

  /** Makes one of memory that lasts until its copies have ended. */
  public HostRegion(MemorySegment segment, int node) {
    this(segment, node, /* wrapped= */ false);
  }

  /** Asks the kernel where a few of the segment's pages are, and takes the node if they agree. */
  public static HostRegion locate(MemorySegment segment) {
    Set<Integer> nodes = new HashSet<>();
    if (segment.isNative() && segment.byteSize() > 0) {
      try {
        for (int i = 0; i < SAMPLES; i++) {
          long offset = (segment.byteSize() - 1) / (SAMPLES - 1) * i;
          nodes.addAll(Residency.of(segment.asSlice(offset, 1)).bytesByNode().keySet());
        }
      } catch (PlacementException unknown) {
        nodes.clear();
      }
    }
    return new HostRegion(segment, nodes.size() == 1 ? nodes.iterator().next() : Memory.ANY_NODE);
  }

  private static Set<Class<?>> lastingScopes() {
    Set<Class<?>> kinds = new HashSet<>();
    kinds.add(Arena.global().scope().getClass());
    kinds.add(Arena.ofAuto().scope().getClass());
    try (Arena shared = Arena.ofShared()) {
      kinds.remove(shared.scope().getClass());
    }
    return Set.copyOf(kinds);
  }

  /** Returns whether its arena may close during a copy, which only Java code would notice. */
  public boolean mayClose() {
    return wrapped && !LASTING_SCOPES.contains(segment.scope().getClass());
  }

  @Override
  public Memory memory() {
    return Memory.host(node);
  }

  @Override
  public long byteSize() {
    return segment.byteSize();
  }
}
