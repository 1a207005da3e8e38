package dev.heddle.cluster.spi;

import dev.heddle.cluster.ClusterException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;

/**
 * One rank's end of a private network among all ranks.
 *
 * <p>A message arrives once and whole, in a receive with its tag and its source. Messages may
 * overtake each other, even with the same source and tag, and a send may stay incomplete until its
 * receive has been posted. Nothing waits, and nothing is sure to advance outside {@link #poll}.
 *
 * <p>One thread at a time uses a transport. Segments are native, accessible to every thread, and
 * belong to the transport until their callback runs. After a {@link ClusterException}, only {@link
 * #abandon} is of use.
 */
public interface Transport extends AutoCloseable {
  /** As the source of a receive, matches every rank. */
  int ANY_RANK = -1;

  /** The highest tag, which is the least that MPI guarantees. */
  int MAX_TAG = 32_767;

  /** The size of the largest message. */
  int MAX_BYTES = 1 << 30;

  /** What follows a receive. */
  @FunctionalInterface
  interface Receipt {
    /** Tells who sent the message, and how much of the segment it filled. */
    void received(int source, int bytes);
  }

  /** Returns this rank, from 0. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Returns the ranks that share this rank's host, itself included, in ascending order. */
  List<Integer> hostRanks();

  /** Starts a send, possibly to this rank. {@code sent} runs once the data may be changed. */
  void send(int target, int tag, MemorySegment data, Runnable sent);

  /** Posts a receive. A message longer than the segment makes {@link #poll} throw. */
  void receive(int source, int tag, MemorySegment into, Receipt receipt);

  /**
   * Runs the callbacks of what has completed, which may send and receive but not poll or close.
   *
   * @return whether there were any
   */
  boolean poll();

  /**
   * Offers a bell, which any thread then rings whenever a poll may find something new, so that
   * nobody need poll otherwise. The first poll needs no ring.
   *
   * @return false if this transport cannot know without a poll, and so never rings
   */
  default boolean ringAtNews(Runnable bell) {
    return false;
  }

  /** Returns the group of all ranks. It is asked for once, by any thread. */
  Group everyone();

  /**
   * Starts forming a group. Any thread may call this, once it knows that all of the ranks will.
   *
   * @param ranks in ascending order, this one among them
   * @param key the same on those ranks, and not that of another group being formed at the time
   */
  Group group(List<Integer> ranks, int key);

  /**
   * Withdraws the posted receives and frees the network. The caller has made sure that no message
   * to this rank is under way. With a send incomplete, this is {@link #abandon}.
   */
  @Override
  void close();

  /**
   * Leaves after a failure. No more callbacks run, and the segments of incomplete operations must
   * stay allocated for good. The process will end without waiting for the other ranks.
   */
  void abandon();

  /** Checks the arguments of a send, or of a receive from one rank, for an implementation. */
  default void checkOperation(int peer, int tag, MemorySegment segment) {
    Objects.checkIndex(peer, size());
    Objects.checkIndex(tag, MAX_TAG + 1);
    if (!segment.isNative() || !segment.scope().isAlive() || segment.byteSize() > MAX_BYTES) {
      throw new IllegalArgumentException(
          "A message is live native memory of at most " + MAX_BYTES + " bytes, not " + segment);
    }
  }
}
