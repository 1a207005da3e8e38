package dev.heddle.device.internal;

import static dev.heddle.copy.internal.ElementType.ADDRESS;
import static dev.heddle.copy.internal.ElementType.BYTE;
import static dev.heddle.copy.internal.ElementType.CHAR;
import static dev.heddle.copy.internal.ElementType.DOUBLE;
import static dev.heddle.copy.internal.ElementType.FLOAT;
import static dev.heddle.copy.internal.ElementType.INT;
import static dev.heddle.copy.internal.ElementType.LONG;
import static dev.heddle.copy.internal.ElementType.OPAQUE;
import static dev.heddle.copy.internal.ElementType.SHORT;

import dev.heddle.copy.Fields;
import dev.heddle.copy.internal.ElementType;
import java.lang.foreign.MemoryLayout;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a kernel's pointers point to, whatever the sign, and however many make up a vector. */
final class Pointees {
  private static final Pattern QUALIFIER =
      Pattern.compile("const|volatile|GLOBAL|CONSTANT|SYMMETRIC|(__)?(global|constant)|std|:|\\(");
  private static final Pattern VECTOR_WIDTH = Pattern.compile("(?<=[a-z])\\d+(_\\d+a)?$");

  private Pointees() {}

  /** Returns the type that these words of C spell, or null for bytes and for any other type. */
  static @Nullable ElementType of(List<String> words) {
    Set<ElementType> named = new LinkedHashSet<>();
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
   * Returns whether a pointer to this type may point to data with these fields. One of several
   * fields is enough, since a kernel reaches the others by a cast.
   */
  static boolean fits(ElementType pointee, Fields fields) {
    boolean onlyBytes = true;
    for (int i = 0; i < fields.size(); i++) {
      MemoryLayout type = fields.get(i).type();
      ElementType held = ElementType.of(type);
      ElementType inC = held == CHAR ? SHORT : held == ADDRESS ? LONG : held;
      if (held == OPAQUE || (inC == pointee && !ElementType.isSwapped(type))) {
        return true;
      }
      onlyBytes &= held == BYTE;
    }
    return onlyBytes;
  }

  /** Names the types of some fields, for an error. */
  static String namesOf(Fields fields) {
    Set<String> names = new LinkedHashSet<>();
    fields.forEach(field -> names.add(ElementType.describe(field.type())));
    return String.join(" and ", names);
  }
}
