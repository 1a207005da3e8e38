package dev.heddle.cluster.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** A growing sequence of little-endian values, which a {@link Decoder} reads. One thread's. */
public final class Encoder {
  static final int MOST_BYTES = Integer.MAX_VALUE - 8;

  private ByteBuffer buffer = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);

  Encoder() {}

  /** Appends one byte, 0 or 1. */
  public void writeBoolean(boolean value) {
    writeByte((byte) (value ? 1 : 0));
  }

  /** Appends one byte. */
  public void writeByte(byte value) {
    room(Byte.BYTES).put(value);
  }

  /** Appends two bytes. */
  public void writeShort(short value) {
    room(Short.BYTES).putShort(value);
  }

  /** Appends a char's two bytes. */
  public void writeChar(char value) {
    writeShort((short) value);
  }

  /** Appends four bytes. */
  public void writeInt(int value) {
    room(Integer.BYTES).putInt(value);
  }

  /** Appends eight bytes. */
  public void writeLong(long value) {
    room(Long.BYTES).putLong(value);
  }

  /** Appends a float's exact bits. */
  public void writeFloat(float value) {
    room(Float.BYTES).putFloat(value);
  }

  /** Appends a double's exact bits. */
  public void writeDouble(double value) {
    room(Double.BYTES).putDouble(value);
  }

  /** Appends an array's length and its bytes. */
  public void writeBytes(byte[] value) {
    writeInt(value.length);
    room(value.length).put(value);
  }

  /** Appends a string in Latin-1 or else in chars, since UTF-8 loses unpaired surrogates. */
  public void writeString(String value) {
    int allBits = 0;
    for (int index = 0; index < value.length(); index++) {
      allBits |= value.charAt(index);
    }
    boolean wide = allBits > 0xFF;
    writeBoolean(wide);
    if (wide) {
      writeElements(value.length(), Character.BYTES).asCharBuffer().put(value);
    } else {
      writeBytes(value.getBytes(StandardCharsets.ISO_8859_1));
    }
  }

  /** Appends a count, and returns the room after it for the caller to fill at once. */
  ByteBuffer writeElements(int count, int elementBytes) {
    writeInt(count);
    int start = room((long) count * elementBytes).position();
    buffer.position(start + count * elementBytes);
    return buffer.slice(start, count * elementBytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  int size() {
    return buffer.position();
  }

  /** Returns the array whose first {@link #size} bytes are written. */
  @SuppressWarnings("ByteBufferBackingArray") // The buffer is allocated here, whole.
  byte[] array() {
    return buffer.array();
  }

  byte[] toBytes() {
    return Arrays.copyOf(array(), size());
  }

  void clear() {
    buffer.clear();
  }

  private ByteBuffer room(long bytes) {
    if (bytes > buffer.remaining()) {
      long needed = size() + bytes;
      if (needed > MOST_BYTES) {
        throw new IllegalArgumentException(
            "An object must encode to less than 2 GiB; keep larger data in native memory");
      }
      int capacity = Math.clamp(2L * buffer.capacity(), (int) needed, MOST_BYTES);
      buffer = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN).put(buffer.flip());
    }
    return buffer;
  }
}
