package dev.heddle.examples.imaging;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The type of a voxel in a file. The filter itself computes in floats. */
enum Sample {
  UINT8(8, 1),
  UINT16(16, 1),
  INT16(16, 2),
  FLOAT32(32, 3);

  /** The values of TIFF's BitsPerSample and SampleFormat. */
  final int bits;

  final int format;

  Sample(int bits, int format) {
    this.bits = bits;
    this.format = format;
  }

  static Optional<Sample> of(long bits, long format) {
    return Arrays.stream(values()).filter(s -> s.bits == bits && s.format == format).findAny();
  }

  float get(ByteBuffer bytes) {
    return switch (this) {
      case UINT8 -> Byte.toUnsignedInt(bytes.get());
      case UINT16 -> bytes.getChar();
      case INT16 -> bytes.getShort();
      case FLOAT32 -> bytes.getFloat();
    };
  }

  /** Puts the nearest value of this type. */
  void put(ByteBuffer bytes, float value) {
    switch (this) {
      case UINT8 -> bytes.put((byte) Math.clamp(Math.round(value), 0, 255));
      case UINT16 -> bytes.putChar((char) Math.clamp(Math.round(value), 0, 65535));
      case INT16 -> bytes.putShort((short) Math.clamp(Math.round(value), -32768, 32767));
      case FLOAT32 -> bytes.putFloat(value);
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
