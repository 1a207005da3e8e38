package dev.heddle.memory.internal;

import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Free blocks by size, for a near-best fit in constant time: sixteen lists per doubling, and a bit
 * for each list that is not empty (Masmano et al., "TLSF", ECRTS 2004). Guarded by the heap's lock.
 */
final class FreeLists {
  private static final int STEP_BITS = 4;
  private static final int QUICK_PROBES = 8;

  private static final int LEAST_MAGNITUDE = Integer.numberOfTrailingZeros(SizeClasses.ALIGNMENT);
  private static final Buffer[] NONE = {};

  /** As long as the largest block has needed, since most scopes are small. */
  private @Nullable Buffer[] heads = NONE;

  private final BitSet occupied = new BitSet();

  void clear() {
    occupied.clear();
    heads = NONE;
  }

  void add(Buffer block) {
    int list = listFor(block.size);
    if (list >= heads.length) {
      heads = Arrays.copyOf(heads, list + 1);
    }
    Buffer head = heads[list];
    block.previousFree = null;
    block.nextFree = head;
    if (head != null) {
      head.previousFree = block;
    }
    heads[list] = block;
    occupied.set(list);
  }

  void remove(Buffer block) {
    Buffer previous = block.previousFree;
    Buffer next = block.nextFree;
    if (next != null) {
      next.previousFree = previous;
    }
    if (previous != null) {
      previous.nextFree = next;
    } else {
      int list = listFor(block.size);
      heads[list] = next;
      occupied.set(list, next != null);
    }
    block.previousFree = null;
    block.nextFree = null;
  }

  /** Returns a block of at least {@code bytes}, and leaves it listed. */
  @Nullable Buffer find(long bytes) {
    // The request's own list holds smaller blocks too, but also any that fits exactly.
    int list = listFor(bytes);
    if (list >= heads.length) {
      return null;
    }
    int larger = occupied.nextSetBit(list + 1);
    int probes = larger < 0 ? Integer.MAX_VALUE : QUICK_PROBES;
    for (Buffer block = heads[list]; block != null && probes-- > 0; block = block.nextFree) {
      if (block.size >= bytes) {
        return block;
      }
    }
    return larger < 0 ? null : heads[larger];
  }

  /** Returns the first block in roughly falling order of size. */
  @Nullable Buffer largest() {
    return headAtOrBelow(heads.length - 1);
  }

  /** Returns the next block in that order. */
  @Nullable Buffer following(Buffer block) {
    return block.nextFree != null ? block.nextFree : headAtOrBelow(listFor(block.size) - 1);
  }

  private @Nullable Buffer headAtOrBelow(int list) {
    int found = occupied.previousSetBit(list);
    return found < 0 ? null : heads[found];
  }

  private static int listFor(long bytes) {
    int magnitude = Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes);
    return ((magnitude - LEAST_MAGNITUDE) << STEP_BITS)
        | ((int) (bytes >>> (magnitude - STEP_BITS)) & ((1 << STEP_BITS) - 1));
  }
}
