package dev.heddle.copy.internal;

import java.lang.foreign.MemorySegment;

/** Tells what a segment over a Java array holds, and makes heap segments that hold just bytes. */
public final class HeapSegments {
  /** The most that {@link #allocate} can give. */
  public static final long MAX_BYTES = (Integer.MAX_VALUE - 9L) * Long.BYTES;

  /** Stands in front of the segment in an array that is a {@code long[]} only for its alignment. */
  private static final long UNTYPED = 0xA5E1_7C93_0B4D_62F8L;

  // A read-only segment hides its array, but has the class of the others over that type of array.
  private static final Class<?> OF_BYTES = MemorySegment.ofArray(new byte[0]).getClass();
  private static final Class<?> OF_DOUBLES = MemorySegment.ofArray(new double[0]).getClass();
  private static final Class<?> OF_FLOATS = MemorySegment.ofArray(new float[0]).getClass();
  private static final Class<?> OF_LONGS = MemorySegment.ofArray(new long[0]).getClass();
  private static final Class<?> OF_INTS = MemorySegment.ofArray(new int[0]).getClass();
  private static final Class<?> OF_SHORTS = MemorySegment.ofArray(new short[0]).getClass();
  private static final Class<?> OF_CHARS = MemorySegment.ofArray(new char[0]).getClass();

  private HeapSegments() {}

  /** Returns zeros that are aligned for every type and, like native memory, have none. */
  public static MemorySegment allocate(long bytes) {
    long[] array = new long[Math.toIntExact(1 + Math.ceilDiv(bytes, Long.BYTES))];
    array[0] = UNTYPED;
    return MemorySegment.ofArray(array).asSlice(Long.BYTES, bytes);
  }

  /** Returns the element type of a segment's array, or {@code OPAQUE} if it has only bytes. */
  public static ElementType typeOf(MemorySegment segment) {
    Class<?> kind = segment.getClass();
    if (segment.isNative() || kind == OF_BYTES) {
      return ElementType.OPAQUE;
    } else if (kind == OF_DOUBLES) {
      return ElementType.DOUBLE;
    } else if (kind == OF_FLOATS) {
      return ElementType.FLOAT;
    } else if (kind == OF_INTS) {
      return ElementType.INT;
    } else if (kind == OF_LONGS) {
      return mayBeUntyped(segment) ? ElementType.OPAQUE : ElementType.LONG;
    } else if (kind == OF_SHORTS) {
      return ElementType.SHORT;
    }
    return kind == OF_CHARS ? ElementType.CHAR : ElementType.OPAQUE;
  }

  private static boolean mayBeUntyped(MemorySegment ofLongs) {
    return ofLongs.address() >= Long.BYTES
        && (ofLongs.isReadOnly() || ((long[]) ofLongs.heapBase().orElseThrow())[0] == UNTYPED);
  }

  /**
   * Like {@link #check} for a single access, and returns the segment. It has only branches that
   * throw, which the JIT takes out of a loop, and makes no call. So it accepts every {@code
   * long[]}, which may be there only for its alignment.
   */
  public static MemorySegment forAccess(ElementType type, MemorySegment segment) {
    Class<?> kind = segment.getClass();
    if ((type != ElementType.DOUBLE && kind == OF_DOUBLES)
        || (type != ElementType.FLOAT && kind == OF_FLOATS)
        || (type != ElementType.INT && kind == OF_INTS)
        || (type != ElementType.SHORT && kind == OF_SHORTS)
        || kind == OF_CHARS) {
      throw mismatch(typeOf(segment), type);
    }
    return segment;
  }

  /** Throws if a segment is over a Java array that cannot hold values of this type. */
  public static void check(MemorySegment segment, ElementType type) {
    ElementType held = typeOf(segment);
    if (!held.matches(type)) {
      throw mismatch(held, type);
    }
  }

  private static IllegalArgumentException mismatch(ElementType held, ElementType type) {
    return new IllegalArgumentException(
        "The segment is over a Java %s[], but the values have type %s".formatted(held, type));
  }
}
