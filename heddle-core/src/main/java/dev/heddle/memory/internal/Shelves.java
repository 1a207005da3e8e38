package dev.heddle.memory.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Idle blocks: a bounded stack for each size class, and a few larger ones of any size.
 *
 * <p>One thread at a time pushes and pops, and any may {@link #drain}. Only the owner fills a slot,
 * with a release write, and whoever empties it by an atomic exchange has the block. The counts are
 * the owner's alone, so slots below a count may be empty.
 */
final class Shelves {
  private static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(Buffer[].class);

  /** Unused ints at both ends of the counts, which keep two workers' off one cache line. */
  private static final int PAD = 32;

  private static final int LARGE_SLOTS = 8;

  /** Using a larger block takes so long that the heap's lock is no matter. */
  static final long MAX_BYTES = 1 << 20;

  private static final Buffer[] UNUSED = {};

  private final int capacityFactor;
  private final int[] counts = new int[PAD + SizeClasses.COUNT + PAD];
  private final Buffer[][] stacks = new Buffer[SizeClasses.COUNT][];
  private final Buffer[] large = new Buffer[LARGE_SLOTS];
  private int evictions;

  Shelves(int capacityFactor) {
    this.capacityFactor = capacityFactor;
    Arrays.fill(stacks, UNUSED);
  }

  /** Returns a block of just this size, if there is one. */
  @Nullable Buffer pop(long bytes) {
    if (bytes > SizeClasses.MAX_BYTES) {
      return popLarge(bytes);
    }
    int sizeClass = SizeClasses.of((int) bytes);
    Buffer block = null;
    while (block == null && counts[PAD + sizeClass] > 0) {
      block = exchange(stacks[sizeClass], counts[PAD + sizeClass] - 1, null);
      counts[PAD + sizeClass]--;
    }
    return block;
  }

  private @Nullable Buffer popLarge(long bytes) {
    for (int i = 0; i < LARGE_SLOTS; i++) {
      Buffer seen = peek(large, i);
      if (seen != null && seen.size == bytes && exchange(large, i, null) != null) {
        return seen;
      }
    }
    return null;
  }

  /** Returns what there is no room for: the block itself, or for a large one perhaps an older. */
  @Nullable Buffer push(Buffer block) {
    int sizeClass = block.sizeClass;
    if (sizeClass == Buffer.LARGE) {
      return block.size > MAX_BYTES ? block : pushLarge(block);
    }
    Buffer[] stack = stack(sizeClass);
    int count = counts[PAD + sizeClass];
    if (count == stack.length) {
      return block;
    }
    SLOT.setRelease(stack, count, block);
    counts[PAD + sizeClass] = count + 1;
    return null;
  }

  private @Nullable Buffer pushLarge(Buffer block) {
    for (int i = 0; i < LARGE_SLOTS; i++) {
      if (peek(large, i) == null) {
        SLOT.setRelease(large, i, block);
        return null;
      }
    }
    return exchange(large, evictions++ & (LARGE_SLOTS - 1), block);
  }

  /** Merges every block into the heap, whose lock the caller holds. */
  void drain(Heap heap) {
    for (Buffer[] stack : stacks) {
      drain(stack, heap);
    }
    drain(large, heap);
  }

  private static void drain(Buffer[] slots, Heap heap) {
    for (int i = 0; i < slots.length; i++) {
      Buffer block = peek(slots, i) == null ? null : exchange(slots, i, null);
      if (block != null) {
        heap.merge(block);
      }
    }
  }

  private static @Nullable Buffer peek(Buffer[] slots, int index) {
    return (Buffer) SLOT.getAcquire(slots, index);
  }

  private static @Nullable Buffer exchange(Buffer[] slots, int index, @Nullable Buffer block) {
    return (Buffer) SLOT.getAndSet(slots, index, block);
  }

  private Buffer[] stack(int sizeClass) {
    Buffer[] stack = stacks[sizeClass];
    if (stack.length == 0) {
      stack = new Buffer[capacityFactor * SizeClasses.cacheCapacity(sizeClass)];
      stacks[sizeClass] = stack;
    }
    return stack;
  }
}
