package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/**
 * Reads what an {@link Encoder} wrote. It checks every length against the bytes that are left
 * before it allocates, and throws {@link ClusterException} for what no encoder writes.
 */
public final class Decoder {
  private final ByteBuffer buffer;

  Decoder(byte[] bytes) {
    this(ByteBuffer.wrap(bytes));
  }

  Decoder(ByteBuffer buffer) {
    this.buffer = buffer.order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Reads a boolean. */
  public boolean readBoolean() {
    byte value = readByte();
    if (value != 0 && value != 1) {
      throw new ClusterException("a boolean is " + value);
    }
    return value == 1;
  }

  /** Reads a byte. */
  public byte readByte() {
    return need(Byte.BYTES).get();
  }

  /** Reads a short. */
  public short readShort() {
    return need(Short.BYTES).getShort();
  }

  /** Reads a char. */
  public char readChar() {
    return (char) readShort();
  }

  /** Reads an int. */
  public int readInt() {
    return need(Integer.BYTES).getInt();
  }

  /** Reads a long. */
  public long readLong() {
    return need(Long.BYTES).getLong();
  }

  /** Reads a float. */
  public float readFloat() {
    return need(Float.BYTES).getFloat();
  }

  /** Reads a double. */
  public double readDouble() {
    return need(Double.BYTES).getDouble();
  }

  /** Reads an int that is an id below {@code bound}; {@code what} names it in the error. */
  public int readIndex(int bound, String what) {
    int index = readInt();
    if (index < 0 || index >= bound) {
      throw new ClusterException(what + " is " + index + ", outside 0 to " + (bound - 1));
    }
    return index;
  }

  /** Reads an int that counts the elements to follow, each of at least {@code elementBytes}. */
  public int readCount(int elementBytes) {
    int count = readInt();
    if (count < 0) {
      throw new ClusterException("a length is " + count);
    }
    need((long) count * elementBytes);
    return count;
  }

  /** Reads an array of bytes. */
  public byte[] readBytes() {
    byte[] bytes = new byte[readCount(Byte.BYTES)];
    buffer.get(bytes);
    return bytes;
  }

  /** Reads a string. */
  public String readString() {
    return readBoolean()
        ? readElements(Character.BYTES).asCharBuffer().toString()
        : new String(readBytes(), StandardCharsets.ISO_8859_1);
  }

  /** Reads a count, and returns the bytes of that many elements. */
  ByteBuffer readElements(int elementBytes) {
    int bytes = readCount(elementBytes) * elementBytes;
    int start = buffer.position();
    buffer.position(start + bytes);
    return buffer.slice(start, bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  void expectEnd() {
    if (buffer.hasRemaining()) {
      throw new ClusterException(buffer.remaining() + " bytes are left over");
    }
  }

  private ByteBuffer need(long bytes) {
    if (bytes > buffer.remaining()) {
      throw new ClusterException(
          bytes + " bytes are needed where " + buffer.remaining() + " remain");
    }
    return buffer;
  }
}
