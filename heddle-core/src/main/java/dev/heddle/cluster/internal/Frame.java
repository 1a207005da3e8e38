package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.MemorySegment;

/**
 * What one rank tells another under tag 0. Numbers are little-endian.
 *
 * <pre>
 *  0         8          16     17
 *  | handled | released | kind | the record's components, in order |
 * </pre>
 *
 * <p>The first two fields are the credits of {@link Peer}. An array is an int length and its bytes.
 */
@SuppressWarnings("ArrayRecordComponent") // Frames are neither compared nor shared.
sealed interface Frame {
  /** Room for the longest message, the longest pushed payload and the fields around them. */
  int MAX_BYTES = Messenger.MAX_MESSAGE_BYTES + Peer.MAX_PUSH_BYTES + 64;

  /** Appends the kind and the components. */
  void write(Encoder out);

  /** Returns the frame's last bytes, which {@link #write} leaves out to save copying them twice. */
  default MemorySegment tail() {
    return MemorySegment.NULL;
  }

  static Frame read(Decoder in) {
    byte kind = in.readByte();
    return switch (kind) {
      case Push.KIND ->
          new Push(in.readInt(), in.readBytes(), MemorySegment.ofArray(in.readBytes()));
      case Offer.KIND -> new Offer(in.readInt(), in.readBytes(), in.readLong(), in.readLong());
      case Pull.KIND ->
          new Pull(
              in.readLong(),
              in.readLong(),
              in.readInt(),
              in.readIndex(Transport.MAX_TAG + 1, "a tag"));
      case Decline.KIND -> new Decline(in.readLong());
      case Credit.KIND -> new Credit();
      case Failed.KIND -> new Failed(in.readString());
      case Tally.KIND -> new Tally(in.readLong(), in.readLong());
      case Verdict.KIND -> new Verdict(in.readBoolean());
      case Probe.KIND -> new Probe();
      case Answer.KIND -> new Answer(in.readLong());
      default -> throw new ClusterException("there is no frame of kind " + kind);
    };
  }

  /** A message, with its payload as the tail. */
  record Push(int type, byte[] message, MemorySegment tail) implements Frame {
    static final byte KIND = 1;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeInt(type);
      out.writeBytes(message);
      out.writeInt((int) tail.byteSize());
    }
  }

  /** A message whose payload stays with the sender, under {@code id}. */
  record Offer(int type, byte[] message, long id, long bytes) implements Frame {
    static final byte KIND = 2;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeInt(type);
      out.writeBytes(message);
      out.writeLong(id);
      out.writeLong(bytes);
    }
  }

  /** Asks for the next piece of an offered payload, whose receive is posted under {@code tag}. */
  record Pull(long id, long offset, int bytes, int tag) implements Frame {
    static final byte KIND = 3;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeLong(id);
      out.writeLong(offset);
      out.writeInt(bytes);
      out.writeInt(tag);
    }
  }

  /** Gives up an offered payload. */
  record Decline(long id) implements Frame {
    static final byte KIND = 4;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeLong(id);
    }
  }

  /** Carries credits, and nothing else. */
  record Credit() implements Frame {
    static final byte KIND = 5;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
    }
  }

  /** Ends the job's messaging. */
  record Failed(String report) implements Frame {
    static final byte KIND = 6;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeString(report);
    }
  }

  /** A subtree's counts in a wave of {@link Farewell}. */
  record Tally(long started, long finished) implements Frame {
    static final byte KIND = 7;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeLong(started);
      out.writeLong(finished);
    }
  }

  /** The end of a wave of {@link Farewell}. */
  record Verdict(boolean quiet) implements Frame {
    static final byte KIND = 8;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeBoolean(quiet);
    }
  }

  /** A frame of the {@link Watch}, which is about the others and is not counted among them. */
  sealed interface Heartbeat extends Frame {}

  /** Asks for an {@link Answer}. */
  record Probe() implements Heartbeat {
    static final byte KIND = 9;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
    }
  }

  /** Tells the rank that has probed how many of its frames have arrived. */
  record Answer(long frames) implements Heartbeat {
    static final byte KIND = 10;

    @Override
    public void write(Encoder out) {
      out.writeByte(KIND);
      out.writeLong(frames);
    }
  }
}
