package dev.heddle.copy.internal;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Locale;

/** What a field or a Java array holds, apart from its byte order. */
public enum ElementType {
  DOUBLE(double.class, Double.BYTES),
  FLOAT(float.class, Float.BYTES),
  LONG(long.class, Long.BYTES),
  INT(int.class, Integer.BYTES),
  SHORT(short.class, Short.BYTES),
  CHAR(char.class, Character.BYTES),
  BYTE(byte.class, Byte.BYTES),
  BOOLEAN(boolean.class, 1),
  ADDRESS(MemorySegment.class, (int) ValueLayout.ADDRESS.byteSize()),
  /** Bytes of any number that say nothing about their contents. */
  OPAQUE(void.class, 1);

  private static final ElementType[] ALL = values();

  private final Class<?> carrier;
  final int bytes;

  ElementType(Class<?> carrier, int bytes) {
    this.carrier = carrier;
    this.bytes = bytes;
  }

  public static ElementType of(MemoryLayout type) {
    if (type instanceof ValueLayout value) {
      for (ElementType candidate : ALL) {
        if (candidate.carrier == value.carrier()) {
          return candidate;
        }
      }
    }
    return OPAQUE;
  }

  /** Returns whether a value's bytes lie in the opposite of the native order. */
  public static boolean isSwapped(MemoryLayout type) {
    return type instanceof ValueLayout value
        && value.order() != ByteOrder.nativeOrder()
        && value.byteSize() > 1;
  }

  /** Returns a type's name for a message, with its byte order unless that is the native one. */
  public static String describe(MemoryLayout type) {
    String order = ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? "little" : "big";
    return (isSwapped(type) ? order + "-endian " : "") + of(type);
  }

  /** Returns whether this matches every type. */
  public boolean isBytes() {
    return this == BYTE || this == OPAQUE;
  }

  public boolean matches(ElementType other) {
    return this == other || isBytes() || other.isBytes();
  }

  /** Returns whether Java can cast it to the other numbers. */
  public boolean isNumber() {
    return compareTo(BYTE) <= 0;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
