package dev.heddle.cluster.spi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.copy.Reduction;
import java.lang.foreign.MemorySegment;

/**
 * One rank's end of the collectives among some ranks, which are numbered here by position.
 *
 * <p>All of them make the same calls with the same sizes, and start one only when {@link #poll} has
 * said that the one before has ended. Nothing checks that, and nothing waits. One thread at a time
 * uses a group, independently of its transport and of other groups. Segments are native, disjoint,
 * of 1 to {@link Transport#MAX_BYTES}, and belong to the group until their operation has ended.
 */
public interface Group extends AutoCloseable {
  /** As the root of a reduction, gives every rank the result. */
  int EVERY_RANK = -1;

  /** Starts an operation that ends on no rank before all have started it. */
  void barrier();

  /** Starts copying the root's data over the others'. */
  void broadcast(int root, MemorySegment data);

  /** Starts collecting every rank's block, in order, on every rank. */
  void allGather(MemorySegment block, MemorySegment blocks);

  /** Starts sending each rank its own block of {@code sent}, and receiving one from each. */
  void allToAll(MemorySegment sent, MemorySegment received);

  /**
   * Starts combining integers, whose result cannot depend on the order.
   *
   * @param type {@code int.class} or {@code long.class}
   */
  void reduce(int root, MemorySegment own, MemorySegment total, Class<?> type, Reduction operator);

  /**
   * Makes progress, and tells whether the next operation may start. A new group is polled until it
   * is formed.
   *
   * @throws ClusterException if forming it or the operation has failed
   */
  boolean poll();

  /** Frees the group. If an operation has not ended, its segments stay allocated for good. */
  @Override
  void close();
}
