package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The messages that wait for credit, and the payloads that wait to be pulled. It copies a payload
 * only to push it. Guarded by the messenger's lock.
 */
final class Outbox {
  /** A message, from its send until its payload is free again. */
  static final class Outgoing {
    final CompletableFuture<Void> done = new CompletableFuture<>();
    private final int target;
    private final int type;
    private final byte[] message;
    private MemorySegment payload;
    private long pulledBytes;
    private long sendingBytes;

    Outgoing(int target, int type, byte[] message, MemorySegment payload) {
      this.target = target;
      this.type = type;
      this.message = message;
      this.payload = payload;
    }
  }

  private final Link link;
  private final Map<Integer, ArrayDeque<Outgoing>> waiting = new HashMap<>();
  private final Map<Long, Outgoing> offers = new HashMap<>();
  private long nextOffer;
  private int backlog;
  private int piecesSending;
  private @Nullable CompletableFuture<Void> room;
  private @Nullable ClusterException refusal;

  Outbox(Link link) {
    this.link = link;
  }

  /** Takes a message whose future nobody else has yet, so it may complete under the lock. */
  void add(Outgoing outgoing) {
    backlog++;
    if (!link.peer(outgoing.target).trySpendMessage()) {
      waiting.computeIfAbsent(outgoing.target, _ -> new ArrayDeque<>()).add(outgoing);
      link.started++;
    } else if (pushOrOffer(outgoing)) {
      backlog--;
      outgoing.done.complete(null);
    }
  }

  /** Sends what a rank's credits now allow. */
  void resume(int rank) {
    ArrayDeque<Outgoing> queue = waiting.isEmpty() ? null : waiting.get(rank);
    if (queue == null) {
      return;
    }
    while (!queue.isEmpty() && link.peer(rank).trySpendMessage()) {
      Outgoing outgoing = queue.element();
      if (pushOrOffer(outgoing)) {
        complete(outgoing);
      }
      queue.remove();
      link.finished++;
    }
    if (queue.isEmpty()) {
      waiting.remove(rank);
    }
  }

  /** Returns true if the payload went with the message. */
  private boolean pushOrOffer(Outgoing outgoing) {
    long bytes = outgoing.payload.byteSize();
    if (link.peer(outgoing.target).trySpendPush(bytes)) {
      link.post(outgoing.target, new Frame.Push(outgoing.type, outgoing.message, outgoing.payload));
      return true;
    }
    if (!outgoing.payload.isNative()) {
      // It could have been pushed, so it is small: the messenger stages the others.
      outgoing.payload = Arena.ofAuto().allocate(bytes).copyFrom(outgoing.payload);
    }
    link.post(outgoing.target, new Frame.Offer(outgoing.type, outgoing.message, nextOffer, bytes));
    offers.put(nextOffer++, outgoing);
    return false;
  }

  void serve(int source, Frame.Pull pull) {
    Outgoing offer = offerTo(source, pull.id());
    long left = offer.payload.byteSize() - offer.pulledBytes;
    if (pull.offset() != offer.pulledBytes
        || pull.bytes() <= 0
        || pull.bytes() > Math.min(left, Transport.MAX_BYTES)
        || pull.tag() == Link.FRAME_TAG) {
      throw new ClusterException(
          pull + " does not fit the " + left + " bytes left at offset " + offer.pulledBytes);
    }
    link.transport.send(
        source,
        pull.tag(),
        offer.payload.asSlice(pull.offset(), pull.bytes()),
        () -> pieceSent(offer, pull.bytes()));
    link.started++;
    piecesSending++;
    offer.sendingBytes += pull.bytes();
    offer.pulledBytes += pull.bytes();
    if (pull.bytes() == left) {
      offers.remove(pull.id());
    }
  }

  private void pieceSent(Outgoing offer, int bytes) {
    link.finished++;
    piecesSending--;
    offer.sendingBytes -= bytes;
    if (offer.sendingBytes == 0 && offer.pulledBytes == offer.payload.byteSize()) {
      complete(offer);
    } else if (refusal != null) {
      refuseIfFree(offer, refusal);
    }
  }

  void withdraw(int source, Frame.Decline decline) {
    Outgoing offer = offerTo(source, decline.id());
    if (offer.pulledBytes > 0) {
      throw new ClusterException("it declines payload " + decline.id() + " after pulling from it");
    }
    offers.remove(decline.id());
    complete(offer);
  }

  private Outgoing offerTo(int rank, long id) {
    Outgoing offer = offers.get(id);
    if (offer == null || offer.target != rank) {
      throw new ClusterException("payload " + id + " is not on offer to it");
    }
    return offer;
  }

  private void complete(Outgoing outgoing) {
    backlog--;
    link.later(() -> outgoing.done.complete(null));
    CompletableFuture<Void> awaited = room;
    if (awaited != null && backlog <= Messenger.BACKLOG_LIMIT / 2) {
      room = null;
      link.later(() -> awaited.complete(null));
    }
  }

  CompletableFuture<Void> room() {
    if (room == null && backlog >= Messenger.BACKLOG_LIMIT) {
      room = new CompletableFuture<>();
    }
    return room == null ? CompletableFuture.completedFuture(null) : room.copy();
  }

  /** Fails every send, each as soon as the transport has no piece of it. */
  void refuseAll(ClusterException cause) {
    refusal = cause;
    waiting.values().forEach(queue -> queue.forEach(outgoing -> refuseIfFree(outgoing, cause)));
    waiting.clear();
    offers.values().forEach(offer -> refuseIfFree(offer, cause));
    offers.clear();
    CompletableFuture<Void> awaited = room;
    if (awaited != null) {
      room = null;
      link.later(() -> awaited.completeExceptionally(cause));
    }
  }

  private void refuseIfFree(Outgoing outgoing, ClusterException cause) {
    if (outgoing.sendingBytes == 0) {
      backlog--;
      link.later(() -> outgoing.done.completeExceptionally(cause));
    }
  }

  int backlog() {
    return backlog;
  }

  boolean isTransferring() {
    return piecesSending > 0;
  }
}
