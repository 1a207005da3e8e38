/**
 * Native memory on the NUMA nodes and in the pages of your choice.
 *
 * {@snippet :
 * try (Arena arena =
 *     NumaArena.builder()
 *         .placement(Placement.interleave(0, 1))
 *         .pages(PageKind.TRANSPARENT_HUGE)
 *         .openShared()) {
 *   MemorySegment table = arena.allocate(1L << 30).fill((byte) 1);
 *   System.out.println(Residency.of(table)); // node 0: 536870912 bytes, node 1: 536870912 bytes
 * }
 * }
 */
@NullMarked
package dev.heddle.memory;

import org.jspecify.annotations.NullMarked;
