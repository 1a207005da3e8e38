package dev.heddle.cluster.internal;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;

/**
 * The bytes that go with a message. Unless there are none, the receiver calls {@link #moveTo},
 * {@link #toArray} or {@link #discard} once, from any thread, when it has the memory. Putting that
 * off holds up no other message: further payloads just stay with their senders.
 */
public interface Payload {
  /** Returns the size, which is 0 for a message without a payload. */
  long byteSize();

  /**
   * Tells whether the bytes are still with the sender, whose send then completes only after {@link
   * #moveTo} or {@link #discard}. Otherwise they are here, and a move completes at once.
   */
  boolean isOffered();

  /**
   * Moves the bytes to the start of a segment, heap or native, that every thread may write. The
   * segment is in use until the result completes, normally or not; after a failure, that may be
   * never.
   */
  CompletableFuture<Void> moveTo(MemorySegment target);

  /**
   * Like {@link #moveTo}, into an array that grows as the bytes arrive, so that a wrong size takes
   * no memory.
   */
  CompletableFuture<byte[]> toArray();

  /** Gives the bytes up. */
  void discard();
}
