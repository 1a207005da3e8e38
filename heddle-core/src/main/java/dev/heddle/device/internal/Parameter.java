package dev.heddle.device.internal;

import dev.heddle.copy.internal.ElementType;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One parameter of a kernel.
 *
 * @param declaration as the source has it
 * @param element what it points to, or null if any data will do
 */
record Parameter(String declaration, Type type, @Nullable ElementType element) {
  /** What a parameter takes. */
  enum Type {
    CONST_POINTER,
    POINTER,
    /** PTX does not tell pointers from 64-bit integers, nor which of them are written through. */
    POINTER_OR_LONG,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE;

    boolean isPointer() {
      return this == CONST_POINTER || this == POINTER;
    }

    String description() {
      return switch (this) {
        case CONST_POINTER, POINTER -> "a parcel";
        case POINTER_OR_LONG -> "a parcel or a long";
        case INT -> "an int";
        default -> "a " + name().toLowerCase(Locale.ROOT);
      };
    }
  }

  private static final Pattern SYMMETRIC = Pattern.compile("\\bSYMMETRIC\\b");
  private static final Set<String> READ_ONLY =
      Set.of("const", "CONSTANT", "constant", "__constant");
  private static final Set<String> BLOCK_SHARED = Set.of("LOCAL", "local", "__local");

  /** Returns the parameter that C declares so, or null if no argument could be given for it. */
  static @Nullable Parameter ofC(List<Token> tokens) {
    List<String> words = tokens.stream().map(Token::text).toList();
    int star = words.contains("*") ? words.indexOf("*") : words.indexOf("[");
    Type type;
    ElementType element = null;
    if (star < 0) {
      type = words.contains("&") ? null : valueType(words);
    } else if (words.lastIndexOf("*") > star || words.stream().anyMatch(BLOCK_SHARED::contains)) {
      type = null;
    } else {
      boolean readOnly = words.subList(0, star).stream().anyMatch(READ_ONLY::contains);
      type = readOnly ? Type.CONST_POINTER : Type.POINTER;
      // A bracket follows the parameter's name.
      element = Pointees.of(words.subList(0, words.contains("*") ? star : Math.max(0, star - 1)));
    }
    return type == null ? null : new Parameter(Token.join(tokens), type, element);
  }

  /** Returns the parameter that PTX declares so, or null if no argument could be given for it. */
  static @Nullable Parameter ofPtx(List<Token> tokens) {
    if (tokens.stream().anyMatch(token -> token.is("["))) {
      return null;
    }
    for (Token token : tokens) {
      Type type =
          switch (token.text()) {
            case "u8", "s8", "b8" -> Type.BYTE;
            case "u16", "s16", "b16" -> Type.SHORT;
            case "u32", "s32", "b32" -> Type.INT;
            case "u64", "s64", "b64" -> Type.POINTER_OR_LONG;
            case "f32" -> Type.FLOAT;
            case "f64" -> Type.DOUBLE;
            default -> null;
          };
      if (type != null) {
        return new Parameter(Token.join(tokens), type, null);
      }
    }
    return null;
  }

  /** Tells whether it points into a buffer that every member of a collective launch has. */
  boolean isSymmetric() {
    return type.isPointer() && SYMMETRIC.matcher(declaration).find();
  }

  /** Returns its type in portable C, for the code that calls a kernel's body. */
  String typeInC() {
    if (!type.isPointer()) {
      return type == Type.BYTE ? "char" : type.name().toLowerCase(Locale.ROOT);
    }
    int star = declaration.indexOf('*');
    return star >= 0
        ? declaration.substring(0, star + 1)
        : declaration.replaceFirst("\\w+ ?\\[.*", "*");
  }

  private static @Nullable Type valueType(List<String> words) {
    Type found = null;
    for (String word : words) {
      switch (word) {
        case "char", "uchar", "int8_t", "uint8_t" -> found = Type.BYTE;
        case "short", "ushort", "int16_t", "uint16_t" -> found = Type.SHORT;
        case "long", "ulong", "int64_t", "uint64_t", "size_t" -> found = Type.LONG;
        case "float" -> found = Type.FLOAT;
        case "double" -> found = Type.DOUBLE;
        case "int", "uint", "signed", "unsigned", "int32_t", "uint32_t" ->
            found = found == null ? Type.INT : found;
        default -> {}
      }
    }
    return found;
  }

  /**
   * Returns a boxed number as exactly this parameter's type, or null if it is not one of that type
   * or of a narrower one whose every value that type holds.
   */
  @Nullable Object convert(@Nullable Object value) {
    boolean small = value instanceof Byte || value instanceof Short;
    boolean whole = small || value instanceof Integer;
    if (!(value instanceof Number number)) {
      return null;
    }
    return switch (type) {
      case CONST_POINTER, POINTER -> null;
      case BYTE -> value instanceof Byte ? value : null;
      case SHORT -> small ? (Object) number.shortValue() : null;
      case INT -> value instanceof Integer ? value : small ? (Object) number.intValue() : null;
      case LONG, POINTER_OR_LONG ->
          value instanceof Long ? value : whole ? (Object) number.longValue() : null;
      case FLOAT -> value instanceof Float ? value : small ? (Object) number.floatValue() : null;
      case DOUBLE ->
          value instanceof Double
              ? value
              : whole || value instanceof Float ? (Object) number.doubleValue() : null;
    };
  }
}
