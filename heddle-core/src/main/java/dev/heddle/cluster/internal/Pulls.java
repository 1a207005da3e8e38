package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Fetches offered payloads straight into their targets. Guarded by the messenger's lock.
 *
 * <p>A pull takes a free tag, and then for one piece after another posts a receive and asks for it.
 * So no piece arrives unexpected, and none can be taken for another. A sender serves every request
 * at once, so a pull that waits for a tag waits only for the network.
 */
final class Pulls {
  private static final int MOST_AT_ONCE = 32;

  /** The bytes of a payload to fetch next, from {@code start} on, as many as fill the target. */
  record Request(
      int source, long id, long start, MemorySegment target, CompletableFuture<Void> done) {}

  private final Link link;
  private final int pieceBytes;
  private final ArrayDeque<Request> waiting = new ArrayDeque<>();
  private final BitSet tags = new BitSet();
  private @Nullable ClusterException refusal;

  Pulls(Link link, int pieceBytes) {
    this.link = link;
    this.pieceBytes = pieceBytes;
  }

  void add(Request request) {
    link.started++;
    int tag = tags.nextClearBit(Link.FRAME_TAG + 1);
    if (tag > MOST_AT_ONCE) {
      waiting.add(request);
    } else {
      tags.set(tag);
      pull(request, 0, tag);
    }
  }

  private void pull(Request request, long offset, int tag) {
    int bytes = (int) Math.min(pieceBytes, request.target.byteSize() - offset);
    link.transport.receive(
        request.source,
        tag,
        request.target.asSlice(offset, bytes),
        (source, received) -> {
          if (received != bytes) {
            throw new ClusterException(
                "rank " + source + " sent " + received + " bytes for a piece of " + bytes);
          }
          advance(request, offset + bytes, tag);
        });
    link.post(request.source, new Frame.Pull(request.id, request.start + offset, bytes, tag));
  }

  private void advance(Request request, long offset, int tag) {
    if (offset == request.target.byteSize()) {
      link.later(() -> request.done.complete(null));
    } else if (refusal != null) {
      refuse(request, refusal);
    } else {
      pull(request, offset, tag);
      return;
    }
    link.finished++;
    if (waiting.isEmpty()) {
      tags.clear(tag);
    } else {
      pull(waiting.remove(), 0, tag);
    }
  }

  /** Fails every pull, each as soon as the transport has no piece of it. */
  void refuseAll(ClusterException cause) {
    refusal = cause;
    waiting.forEach(request -> refuse(request, cause));
    waiting.clear();
  }

  private void refuse(Request request, ClusterException cause) {
    link.later(() -> request.done.completeExceptionally(cause));
  }

  boolean isTransferring() {
    return !tags.isEmpty();
  }
}
