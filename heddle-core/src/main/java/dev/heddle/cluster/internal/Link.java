package dev.heddle.cluster.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Frames over a transport, and the books of what is under way. Guarded by the messenger's lock.
 *
 * <p>Buffers are the collector's, so those that an abandoned transport holds stay allocated.
 */
final class Link {
  static final int FRAME_TAG = 0;
  private static final int POSTED_RECEIVES = 8;
  private static final int SMALL_FRAME_BYTES = 256;
  private static final int MOST_SPARE_BUFFERS = Peer.MESSAGE_WINDOW;

  /** Takes the frames that arrive, and throws {@link ClusterException} at a wrong one. */
  interface Sink {
    void accept(int source, Frame frame);
  }

  final Transport transport;

  /** Frames, transfers and callbacks that began here, and that ended here. See {@link Farewell}. */
  long started;

  long finished;

  private final Map<Integer, Peer> peers = new HashMap<>();
  private final Encoder encoder = new Encoder();
  private final ArrayDeque<MemorySegment> smallBuffers = new ArrayDeque<>();
  private final ArrayDeque<MemorySegment> largeBuffers = new ArrayDeque<>();
  private List<Runnable> callbacks = new ArrayList<>();
  private int framesSending;
  private int beatsSending;

  Link(Transport transport) {
    this.transport = transport;
  }

  /** Returns the credits of a rank, which take no memory until it is first spoken to. */
  Peer peer(int rank) {
    return peers.computeIfAbsent(rank, _ -> new Peer());
  }

  void listen(Sink sink) {
    for (int count = 0; count < POSTED_RECEIVES; count++) {
      MemorySegment buffer = Arena.ofAuto().allocate(Frame.MAX_BYTES);
      listen(buffer, buffer.asByteBuffer(), sink);
    }
  }

  private void listen(MemorySegment buffer, ByteBuffer view, Sink sink) {
    transport.receive(
        Transport.ANY_RANK,
        FRAME_TAG,
        buffer,
        (source, bytes) -> {
          try {
            Decoder in = new Decoder(view.clear().limit(bytes));
            peer(source).readCredits(in);
            Frame frame = Frame.read(in);
            in.expectEnd();
            finished += weight(frame);
            sink.accept(source, frame);
          } catch (ClusterException e) {
            throw new ClusterException(
                "a frame from rank " + source + " is refused: " + e.getMessage(), e);
          }
          listen(buffer, view, sink);
        });
  }

  void post(int target, Frame frame) {
    encoder.clear();
    peer(target).writeCredits(encoder);
    frame.write(encoder);
    int bytes = encoder.size();
    boolean small = bytes <= SMALL_FRAME_BYTES;
    ArrayDeque<MemorySegment> spares = small ? smallBuffers : largeBuffers;
    MemorySegment buffer =
        spares.isEmpty()
            ? Arena.ofAuto().allocate(small ? SMALL_FRAME_BYTES : Frame.MAX_BYTES)
            : spares.pop();
    MemorySegment.copy(encoder.array(), 0, buffer, JAVA_BYTE, 0, bytes);
    int beats = frame instanceof Frame.Beat ? 1 : 0;
    transport.send(
        target,
        FRAME_TAG,
        buffer.asSlice(0, bytes),
        () -> {
          framesSending--;
          beatsSending -= beats;
          if (spares.size() < MOST_SPARE_BUFFERS) {
            spares.push(buffer);
          }
        });
    started += weight(frame);
    framesSending++;
    beatsSending += beats;
  }

  private static int weight(Frame frame) {
    return frame instanceof Frame.Tally || frame instanceof Frame.Verdict ? 0 : 1;
  }

  void sendCreditIfDue(int rank) {
    if (peer(rank).isCreditDue()) {
      post(rank, new Frame.Beat());
    }
  }

  /** Has a callback run soon, outside the lock. */
  void later(Runnable callback) {
    started++;
    callbacks.add(callback);
  }

  /** Hands the callbacks over. Whoever has run them adds their number to {@link #finished}. */
  List<Runnable> takeCallbacks() {
    if (callbacks.isEmpty()) {
      return List.of();
    }
    List<Runnable> taken = callbacks;
    callbacks = new ArrayList<>();
    return taken;
  }

  boolean isSending() {
    return framesSending > 0;
  }

  /** Tells whether anything but a heartbeat waits for a poll. */
  boolean isBusy() {
    return framesSending > beatsSending || !callbacks.isEmpty();
  }
}
