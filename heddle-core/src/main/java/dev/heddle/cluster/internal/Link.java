package dev.heddle.cluster.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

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
  private static final int LONGEST_REPORT_CHARS = 2000;
  private static final long BURST_NANOS = 50_000;
  private static final int MOST_POLLS_TO_CATCH_UP = 256;

  /** Takes the frames that arrive, and throws {@link ClusterException} at a wrong one. */
  interface Sink {
    void accept(int source, Frame frame);
  }

  final Transport transport;

  /** Frames, transfers and callbacks that began here, and that ended here. See {@link Farewell}. */
  long started;

  long finished;

  private final @Nullable Peer[] peers;
  private final ArrayDeque<Listener> unposted = new ArrayDeque<>();
  private final Encoder encoder = new Encoder();
  private final ArrayDeque<MemorySegment> smallBuffers = new ArrayDeque<>();
  private final ArrayDeque<MemorySegment> largeBuffers = new ArrayDeque<>();
  private List<Runnable> callbacks = new ArrayList<>();
  private int framesSending;
  private int beatsSending;
  private int reportsSending;

  Link(Transport transport) {
    this.transport = transport;
    peers = new Peer[transport.size()];
  }

  /** Returns the credits of a rank, which are made when it is first spoken to. */
  Peer peer(int rank) {
    Peer peer = peers[rank];
    if (peer == null) {
      peer = new Peer();
      peers[rank] = peer;
    }
    return peer;
  }

  /** Tells whether a rank is {@linkplain Peer#isAwaited awaited}. */
  boolean awaits(int rank) {
    Peer peer = peers[rank];
    return peer != null && peer.isAwaited();
  }

  /** Has frames received from the next {@link #poll} on. */
  void listen(Sink sink, Consumer<ClusterException> refusals) {
    for (int count = 0; count < POSTED_RECEIVES; count++) {
      unposted.add(new Listener(sink, refusals));
    }
  }

  /** Polls the transport, and tells whether anything completed. */
  boolean poll() {
    // Posting a receive again waits until now, so as not to delay the answer to its last frame.
    while (!unposted.isEmpty()) {
      Listener listener = unposted.remove();
      transport.receive(Transport.ANY_RANK, FRAME_TAG, listener.buffer, listener);
    }
    return transport.poll();
  }

  /** Polls for a moment or until news, since MPI may move a large message a fragment per call. */
  boolean pollInBurst() {
    boolean any = false;
    for (long start = System.nanoTime(); !any && System.nanoTime() - start < BURST_NANOS; ) {
      any = poll();
    }
    return any;
  }

  /**
   * Takes all that has arrived. That needs two empty polls in a row: Open MPI looks at the network
   * only in a poll that finds nothing complete, and tells what it saw in the next.
   */
  void catchUp() {
    for (int polls = 0, empty = 0; empty < 2 && polls < MOST_POLLS_TO_CATCH_UP; polls++) {
      empty = poll() ? 0 : empty + 1;
    }
  }

  private final class Listener implements Transport.Receipt {
    final MemorySegment buffer = Arena.ofAuto().allocate(Frame.MAX_BYTES);
    private final ByteBuffer view = buffer.asByteBuffer();
    private final Sink sink;
    private final Consumer<ClusterException> refusals;

    Listener(Sink sink, Consumer<ClusterException> refusals) {
      this.refusals = refusals;
      this.sink = sink;
    }

    @Override
    public void received(int source, int bytes) {
      unposted.add(this);
      try {
        Decoder in = new Decoder(view.clear().limit(bytes));
        Peer peer = peer(source);
        peer.readCredits(in);
        Frame frame = Frame.read(in);
        in.expectEnd();
        finished += weight(frame);
        peer.framesReceived += frame instanceof Frame.Heartbeat ? 0 : 1;
        sink.accept(source, frame);
      } catch (ClusterException e) {
        // A throw would lose the other completions of this poll.
        refusals.accept(
            new ClusterException(
                "a frame from rank " + source + " is refused: " + e.getMessage(), e));
      }
    }
  }

  void post(int target, Frame frame) {
    encoder.clear();
    Peer peer = peer(target);
    peer.writeCredits(encoder);
    frame.write(encoder);
    MemorySegment tail = frame.tail();
    long bytes = encoder.size() + tail.byteSize();
    boolean small = bytes <= SMALL_FRAME_BYTES;
    ArrayDeque<MemorySegment> spares = small ? smallBuffers : largeBuffers;
    MemorySegment buffer =
        spares.isEmpty()
            ? Arena.ofAuto().allocate(small ? SMALL_FRAME_BYTES : Frame.MAX_BYTES)
            : spares.pop();
    MemorySegment.copy(encoder.array(), 0, buffer, JAVA_BYTE, 0, encoder.size());
    MemorySegment.copy(tail, 0, buffer, encoder.size(), tail.byteSize());
    int beats = frame instanceof Frame.Heartbeat ? 1 : 0;
    int reports = frame instanceof Frame.Failed ? 1 : 0;
    transport.send(
        target,
        FRAME_TAG,
        buffer.asSlice(0, bytes),
        () -> {
          framesSending--;
          beatsSending -= beats;
          reportsSending -= reports;
          if (spares.size() < MOST_SPARE_BUFFERS) {
            spares.push(buffer);
          }
        });
    started += weight(frame);
    peer.framesSent += 1 - beats;
    framesSending++;
    beatsSending += beats;
    reportsSending += reports;
  }

  /** Tells some ranks other than this one of a failure, as far as the transport still works. */
  void report(ClusterException failure, int[] ranks) {
    String text = String.valueOf(failure.getMessage());
    Frame frame =
        new Frame.Failed(text.substring(0, Math.min(text.length(), LONGEST_REPORT_CHARS)));
    for (int other : ranks) {
      try {
        if (other != transport.rank()) {
          post(other, frame);
        }
      } catch (RuntimeException e) {
        // That rank will miss this one's heartbeats instead.
        if (failure.getSuppressed().length == 0) {
          failure.addSuppressed(e);
        }
      }
    }
  }

  private static int weight(Frame frame) {
    return frame instanceof Frame.Tally || frame instanceof Frame.Verdict ? 0 : 1;
  }

  void sendCreditIfDue(int rank) {
    if (peer(rank).isCreditDue()) {
      post(rank, new Frame.Credit());
    }
  }

  /** Has a callback run soon, outside the lock. */
  void later(Runnable callback) {
    started++;
    callbacks.add(callback);
  }

  /** Returns the callbacks. Whoever has run them adds their number to {@link #finished}. */
  List<Runnable> callbacks() {
    return callbacks;
  }

  /** Leaves the callbacks so far to whoever has asked for them. */
  void forgetCallbacks() {
    callbacks = new ArrayList<>();
  }

  boolean isSending() {
    return framesSending > 0;
  }

  boolean isReporting() {
    return reportsSending > 0;
  }

  boolean hasCallbacks() {
    return !callbacks.isEmpty();
  }

  /** Tells whether anything but a heartbeat waits for a poll. */
  boolean isBusy() {
    return framesSending > beatsSending || hasCallbacks();
  }
}
