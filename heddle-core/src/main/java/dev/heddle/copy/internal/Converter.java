package dev.heddle.copy.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;

/**
 * The kernel that changes each value's type, as Java's cast does, or its byte order, or both. The
 * stream holds the target's values, so the lengths that it is given are the target's.
 */
public record Converter(ElementType from, boolean swapsSource, ElementType to, boolean swapsTarget)
    implements Kernel {

  /** Returns the kernel that casts one kind of number to another. */
  public static Kernel casting(MemoryLayout from, MemoryLayout to) {
    return new Converter(
        ElementType.of(from),
        ElementType.isSwapped(from),
        ElementType.of(to),
        ElementType.isSwapped(to));
  }

  /** Returns the kernel that keeps the bits of values of one size, in the target's byte order. */
  public static Kernel keepingBits(MemoryLayout from, MemoryLayout to) {
    if (ElementType.isSwapped(from) == ElementType.isSwapped(to)) {
      return Copier.KERNEL;
    }
    ElementType whole =
        switch ((int) from.byteSize()) {
          case Short.BYTES -> ElementType.SHORT;
          case Integer.BYTES -> ElementType.INT;
          default -> ElementType.LONG;
        };
    return new Converter(whole, true, whole, false);
  }

  @Override
  public int grainBytes() {
    return to.bytes;
  }

  @Override
  public long sourceBytes(long targetBytes) {
    return targetBytes / to.bytes * from.bytes;
  }

  @Override
  public void runs(
      MemorySegment source,
      long sourceAt,
      long sourceStride,
      MemorySegment target,
      long targetAt,
      long targetStride,
      long bytes,
      long count) {
    if (bytes == to.bytes) {
      values(source, sourceAt, sourceStride, target, targetAt, targetStride, count);
      return;
    }
    for (long i = 0; i < count; i++) {
      long sourceStart = sourceAt + i * sourceStride;
      long targetStart = targetAt + i * targetStride;
      values(source, sourceStart, from.bytes, target, targetStart, to.bytes, bytes / to.bytes);
    }
  }

  private void values(
      MemorySegment source,
      long sourceAt,
      long sourceStride,
      MemorySegment target,
      long targetAt,
      long targetStride,
      long count) {
    for (long i = 0; i < count; i++) {
      store(target, targetAt + i * targetStride, cast(load(source, sourceAt + i * sourceStride)));
    }
  }

  /** Returns a value's bits, extended by its sign. */
  private long load(MemorySegment source, long at) {
    long bits =
        switch (from.bytes) {
          case Long.BYTES -> source.get(JAVA_LONG_UNALIGNED, at);
          case Integer.BYTES -> source.get(JAVA_INT_UNALIGNED, at);
          case Short.BYTES -> source.get(JAVA_SHORT_UNALIGNED, at);
          default -> source.get(JAVA_BYTE, at);
        };
    return swapsSource ? swap(bits, from) : bits;
  }

  private long cast(long bits) {
    if (from == ElementType.DOUBLE) {
      return castReal(Double.longBitsToDouble(bits));
    } else if (from == ElementType.FLOAT) {
      return castReal(Float.intBitsToFloat((int) bits));
    }
    long whole = from == ElementType.CHAR ? (char) bits : bits;
    if (to == ElementType.DOUBLE) {
      return Double.doubleToRawLongBits((double) whole);
    }
    return to == ElementType.FLOAT ? Float.floatToRawIntBits((float) whole) : whole;
  }

  private long castReal(double real) {
    if (to == ElementType.DOUBLE) {
      return Double.doubleToRawLongBits(real);
    } else if (to == ElementType.FLOAT) {
      return Float.floatToRawIntBits((float) real);
    }
    return to == ElementType.LONG ? (long) real : (int) real;
  }

  private void store(MemorySegment target, long at, long value) {
    long bits = swapsTarget ? swap(value, to) : value;
    switch (to.bytes) {
      case Long.BYTES -> target.set(JAVA_LONG_UNALIGNED, at, bits);
      case Integer.BYTES -> target.set(JAVA_INT_UNALIGNED, at, (int) bits);
      case Short.BYTES -> target.set(JAVA_SHORT_UNALIGNED, at, (short) bits);
      default -> target.set(JAVA_BYTE, at, (byte) bits);
    }
  }

  private static long swap(long bits, ElementType type) {
    return Long.reverseBytes(bits) >> (Long.SIZE - Byte.SIZE * type.bytes);
  }
}
