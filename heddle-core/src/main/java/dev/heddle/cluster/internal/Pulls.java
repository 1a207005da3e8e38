package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Fetches offered payloads straight into their targets. Guarded by the messenger's lock.
 *
 * <p>A pull takes a free tag, and then for one piece after another posts a receive and asks for it.
 * So no piece arrives unexpected, and none can be taken for another. A sender serves every request
 * at once, so a pull that waits for a tag waits only for the network. The {@link Pace} of the
 * source sets the size of the pieces, each of which is a sign of life for the {@link Watch}.
 */
final class Pulls {
  private static final int MOST_AT_ONCE = 32;

  /** The bytes of a payload to fetch next, from {@code start} on, as many as fill the target. */
  record Request(
      int source, long id, long start, MemorySegment target, CompletableFuture<Void> done) {}

  private final Link link;
  private final Watch watch;
  private final long patienceNanos;
  private final int mostPieceBytes;
  private final ArrayDeque<Request> waiting = new ArrayDeque<>();
  private final BitSet tags = new BitSet();
  private @Nullable ClusterException refusal;

  Pulls(Link link, Watch watch, Duration patience, int mostPieceBytes) {
    this.link = link;
    this.watch = watch;
    patienceNanos = patience.toNanos();
    this.mostPieceBytes = mostPieceBytes;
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
    Peer peer = link.peer(request.source);
    Pace.Piece piece =
        peer.pace.next(
            Math.min(mostPieceBytes, request.target.byteSize() - offset),
            tags.cardinality(),
            patienceNanos);
    int bytes = piece.bytes();
    peer.pulls++;
    link.transport.receive(
        request.source,
        tag,
        request.target.asSlice(offset, bytes),
        (source, received) -> {
          if (received != bytes) {
            throw new ClusterException(
                "rank " + source + " sent " + received + " bytes for a piece of " + bytes);
          }
          peer.pace.arrived(piece, peer.pulls--, patienceNanos);
          watch.heard(source);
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
