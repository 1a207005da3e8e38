package dev.heddle.copy.internal;

import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * The types and byte orders among some fields, to hold against the memory that they are said to be
 * in. Fields of bytes match anything, and are left out. Immutable.
 */
public final class FieldTypes {
  /** The first field of each type and order. */
  private final List<Field> samples;

  /** Has the {@link #bitOf} each sample. */
  private final int bits;

  private FieldTypes(List<Field> samples, int bits) {
    this.samples = samples;
    this.bits = bits;
  }

  public static FieldTypes of(Iterable<Field> fields) {
    List<Field> samples = new ArrayList<>(1);
    int bits = 0;
    for (Field field : fields) {
      int bit = bitOf(field);
      if ((bit & ~bits) != 0) {
        samples.add(field);
        bits |= bit;
      }
    }
    return new FieldTypes(samples, bits);
  }

  /** Returns a bit for the field's type and order, or 0 for bytes. */
  @SuppressWarnings("EnumOrdinal") // The bits never leave this class.
  private static int bitOf(Field field) {
    ElementType type = ElementType.of(field.type());
    return type.isBytes()
        ? 0
        : (ElementType.isSwapped(field.type()) ? 2 : 1) << (2 * type.ordinal());
  }

  /** Returns whether some field is not in native byte order. */
  public boolean anySwapped() {
    return samples.stream().anyMatch(field -> ElementType.isSwapped(field.type()));
  }

  /**
   * Throws if a segment is over a Java array, and that is not what these fields describe.
   *
   * @param role what the segment is to the call, such as "source"
   * @param owner what the fields belong to
   */
  public void checkArray(String role, MemorySegment segment, Object owner) {
    ElementType held = HeapSegments.typeOf(segment);
    if (held.isBytes()) {
      return;
    }
    for (Field field : samples) {
      if (ElementType.of(field.type()) != held || ElementType.isSwapped(field.type())) {
        throw new IllegalArgumentException(
            "The %s is over a Java %s[], but field %s of %s has type %s"
                .formatted(role, held, field, owner, ElementType.describe(field.type())));
      }
    }
  }

  /** Throws unless a parcel that has these fields has bytes, or every one of the types. */
  public void checkAmong(Fields fields, Object parcel, Object owner) {
    int missing = bits;
    for (int f = 0; f < fields.size() && missing != 0; f++) {
      int bit = bitOf(fields.get(f));
      missing = bit == 0 ? 0 : missing & ~bit;
    }
    for (Field field : samples) {
      if ((bitOf(field) & missing) != 0) {
        throw new IllegalArgumentException(
            "Field %s of %s has type %s, but %s has no field of that type and byte order"
                .formatted(field, owner, ElementType.describe(field.type()), parcel));
      }
    }
  }
}
