package dev.heddle.cluster.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heddle.cluster.ClusterException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** Takes messages under the messenger's lock, has them handled outside it, and returns credit. */
final class Inbox {
  /** What an array takes for an offered payload before any of it has arrived. */
  private static final int TRUSTED_BYTES = 1 << 20;

  private record Route<M>(MessageType<M> type, Messenger.Handler<M> handler) {
    void deliver(int source, byte[] message, Payload payload) {
      handler.handle(source, type.codec().fromBytes(message), payload);
    }
  }

  private final Messenger messenger;
  private final Link link;
  private final Pulls pulls;
  private final Map<Integer, Route<?>> routes = new ConcurrentHashMap<>();

  Inbox(Messenger messenger, Link link, Pulls pulls) {
    this.messenger = messenger;
    this.link = link;
    this.pulls = pulls;
  }

  <M> void route(MessageType<M> type, Messenger.Handler<M> handler) {
    Route<?> other = routes.putIfAbsent(type.id(), new Route<>(type, handler));
    if (other != null) {
      throw new IllegalArgumentException(type.name() + " has the id of " + other.type.name());
    }
  }

  void accept(int source, Frame.Push push) {
    link.peer(source).messageArrived(push.tail().byteSize());
    deliver(source, push.type(), push.message(), new Pushed(source, push.tail()));
  }

  void accept(int source, Frame.Offer offer) {
    if (offer.bytes() <= 0) {
      throw new ClusterException("it offers " + offer.bytes() + " bytes");
    }
    link.peer(source).messageArrived(0);
    deliver(source, offer.type(), offer.message(), new Offered(source, offer.id(), offer.bytes()));
  }

  private void deliver(int source, int type, byte[] message, Payload payload) {
    Route<?> route = routes.get(type);
    if (route == null) {
      throw new ClusterException("no message type has the id " + type);
    }
    link.later(new Delivery(route, source, message, payload));
  }

  /** Returns the credit of a callback that has run, if it handled a message. Under the lock. */
  void settle(Runnable callback) {
    if (callback instanceof Delivery delivery) {
      link.peer(delivery.source).messageHandled();
      link.sendCreditIfDue(delivery.source);
    }
  }

  private final class Delivery implements Runnable {
    private final Route<?> route;
    private final int source;
    private final byte[] message;
    private final Payload payload;

    Delivery(Route<?> route, int source, byte[] message, Payload payload) {
      this.route = route;
      this.source = source;
      this.message = message;
      this.payload = payload;
    }

    @Override
    public void run() {
      try {
        route.deliver(source, message, payload);
      } catch (Throwable e) {
        String what = "handling " + route.type.name() + " from rank " + source;
        messenger.fail(new ClusterException(what + " failed: " + e, e));
      }
    }
  }

  private abstract class Held implements Payload {
    final int source;
    private final long bytes;
    private final AtomicBoolean taken = new AtomicBoolean();

    Held(int source, long bytes) {
      this.source = source;
      this.bytes = bytes;
    }

    @Override
    public long byteSize() {
      return bytes;
    }

    MemorySegment takeInto(MemorySegment target) {
      messenger.checkShared(target);
      if (target.isReadOnly() || target.byteSize() < bytes) {
        throw new IllegalArgumentException("Cannot write " + bytes + " bytes to " + target);
      }
      take();
      return target.asSlice(0, bytes);
    }

    void take() {
      if (taken.getAndSet(true)) {
        throw new IllegalStateException("A payload is moved or discarded once");
      }
    }
  }

  private final class Pushed extends Held {
    private final MemorySegment data;

    Pushed(int source, MemorySegment data) {
      super(source, data.byteSize());
      this.data = data;
    }

    @Override
    public boolean isOffered() {
      return false;
    }

    @Override
    public CompletableFuture<Void> moveTo(MemorySegment target) {
      takeInto(target).copyFrom(data);
      release();
      return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletableFuture<byte[]> toArray() {
      take();
      release();
      return CompletableFuture.completedFuture(data.toArray(JAVA_BYTE));
    }

    @Override
    public void discard() {
      take();
      release();
    }

    private void release() {
      messenger.unlessTooLate(
          () -> {
            link.peer(source).payloadReleased(data.byteSize());
            link.sendCreditIfDue(source);
          });
    }
  }

  private final class Offered extends Held {
    private final long id;

    Offered(int source, long id, long bytes) {
      super(source, bytes);
      this.id = id;
    }

    @Override
    public CompletableFuture<Void> moveTo(MemorySegment target) {
      MemorySegment exact = takeInto(target);
      return exact.isNative() ? pull(0, exact) : pullToHeap(0, exact);
    }

    @Override
    public CompletableFuture<byte[]> toArray() {
      if (byteSize() > Encoder.MOST_BYTES) {
        throw new ClusterException("no array holds the " + byteSize() + " bytes on offer");
      }
      take();
      return extend(new byte[0]);
    }

    private CompletableFuture<byte[]> extend(byte[] arrived) {
      if (arrived.length == byteSize()) {
        return CompletableFuture.completedFuture(arrived);
      }
      long length = Math.min(byteSize(), Math.max(TRUSTED_BYTES, 4L * arrived.length));
      byte[] longer = Arrays.copyOf(arrived, (int) length);
      return pullToHeap(arrived.length, MemorySegment.ofArray(longer).asSlice(arrived.length))
          .thenCompose(_ -> extend(longer));
    }

    private CompletableFuture<Void> pullToHeap(long start, MemorySegment target) {
      Staging staging = new Staging(target.byteSize());
      return pull(start, staging.memory)
          .thenRun(() -> target.copyFrom(staging.memory))
          .whenComplete((_, _) -> staging.free());
    }

    @Override
    public boolean isOffered() {
      return true;
    }

    private CompletableFuture<Void> pull(long start, MemorySegment target) {
      var request = new Pulls.Request(source, id, start, target, new CompletableFuture<>());
      messenger.begin(request.done(), () -> pulls.add(request));
      return request.done();
    }

    @Override
    public void discard() {
      take();
      messenger.unlessTooLate(() -> link.post(source, new Frame.Decline(id)));
    }
  }
}
