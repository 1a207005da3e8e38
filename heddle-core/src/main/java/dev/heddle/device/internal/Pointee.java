package dev.heddle.device.internal;

import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a kernel's pointer points to, whatever its sign, and however many make up a vector. */
enum Pointee {
  SHORT(Short.BYTES),
  INT(Integer.BYTES),
  LONG(Long.BYTES),
  FLOAT(Float.BYTES),
  DOUBLE(Double.BYTES);

  private static final Pattern QUALIFIER =
      Pattern.compile("const|volatile|GLOBAL|CONSTANT|SYMMETRIC|(__)?(global|constant)|std|:|\\(");
  private static final Pattern VECTOR_WIDTH = Pattern.compile("(?<=[a-z])\\d+(_\\d+a)?$");

  private final int bytes;

  Pointee(int bytes) {
    this.bytes = bytes;
  }

  /** Returns the type that these words of C spell, or null for bytes and for any other type. */
  static @Nullable Pointee of(List<String> words) {
    Set<Pointee> named = new LinkedHashSet<>();
    for (String word : words) {
      switch (VECTOR_WIDTH.matcher(word).replaceFirst("")) {
        case "short", "ushort", "int16_t", "uint16_t" -> named.add(SHORT);
        case "int", "uint", "signed", "unsigned", "int32_t", "uint32_t" -> named.add(INT);
        case "long", "ulong", "longlong", "ulonglong", "int64_t", "uint64_t", "size_t" ->
            named.add(LONG);
        case "float" -> named.add(FLOAT);
        case "double" -> named.add(DOUBLE);
        default -> {
          if (!QUALIFIER.matcher(word).matches()) {
            return null;
          }
        }
      }
    }
    if (named.size() > 1) {
      // As in unsigned long, or short int.
      named.remove(INT);
    }
    return named.size() == 1 ? named.iterator().next() : null;
  }

  /**
   * Returns whether a pointer of this type may point to data with these fields. One of several
   * fields is enough, since a kernel reaches the others by a cast.
   */
  boolean fits(Fields fields) {
    boolean onlyBytes = true;
    for (int i = 0; i < fields.size(); i++) {
      if (!(fields.get(i).type() instanceof ValueLayout value) || is(value)) {
        return true;
      }
      onlyBytes &= value.carrier() == byte.class;
    }
    return onlyBytes;
  }

  private boolean is(ValueLayout value) {
    boolean real = value.carrier() == float.class || value.carrier() == double.class;
    return value.byteSize() == bytes
        && real == (this == FLOAT || this == DOUBLE)
        && value.order() == ByteOrder.nativeOrder();
  }

  /** Names the types of some fields, for an error. */
  static String namesOf(Fields fields) {
    Set<String> names = new LinkedHashSet<>();
    for (Field field : fields) {
      names.add(nameOf(field.type()));
    }
    return String.join(" and ", names);
  }

  private static String nameOf(MemoryLayout type) {
    if (!(type instanceof ValueLayout value)) {
      return type.toString();
    }
    String order = value.order() == ByteOrder.BIG_ENDIAN ? "big-endian " : "little-endian ";
    return (value.order() == ByteOrder.nativeOrder() ? "" : order)
        + value.carrier().getSimpleName();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
