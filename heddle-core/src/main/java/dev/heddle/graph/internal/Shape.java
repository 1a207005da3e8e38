package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.Codecs;
import dev.heddle.cluster.internal.WireCodec;
import dev.heddle.copy.Box;
import dev.heddle.data.internal.Equality;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Currency;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How {@link Fingerprint} looks into the instances of one class. It never calls a {@code hashCode},
 * nor a {@code toString} that a user wrote: those may ignore a difference, or differ between JVMs.
 *
 * @param tag stands for the class, and is alike for all classes whose instances can be equal
 * @param byValue whether the class has an {@code equals} of its own
 * @param codec the one that the program registered, if it did
 */
record Shape(
    Kind kind, long tag, boolean byValue, List<Field> fields, @Nullable WireCodec<Object> codec) {
  enum Kind {
    /** The fields that {@code equals} compares, or all those of a class whose fields are final. */
    VALUE,
    /** All fields of a mutable class without {@code equals}. */
    MUTABLE,
    /** What a lambda has captured. */
    LAMBDA,
    /** The text of a value whose fields are closed, and known to print alike. */
    TEXT,
    /** The bytes of the codec. */
    ENCODED,
    OPAQUE
  }

  /** The JDK's classes without {@code equals} whose text shows their state and nothing else. */
  private static final List<Class<?>> PRINTABLE =
      List.of(Number.class, CharSequence.class, Currency.class, Pattern.class, AtomicBoolean.class);

  @SuppressWarnings("unchecked") // used for instances of the type only
  static Shape of(Class<?> type, Codecs codecs) {
    Equality equality = new Equality(type);
    Class<?> comparer = Equality.Method.EQUALS.declarerIn(type);
    boolean byValue = comparer != Object.class;
    List<Field> fields = byValue ? equality.comparedFields() : equality.stateFields();
    WireCodec<Object> codec = codecs.has(type) ? codecs.of((Class<Object>) type) : null;
    boolean open = fields.stream().allMatch(Field::trySetAccessible);
    if (type.isHidden() && !byValue) {
      // Its name has an address in it.
      long tag = Fingerprint.ofText(type.getNestHost().getName());
      for (Field field : fields) {
        tag = Program.mix(tag, Fingerprint.ofText(field.getType().getName()));
      }
      return new Shape(Kind.LAMBDA, tag, false, open ? fields : List.of(), null);
    }
    Kind kind;
    if (Proxy.isProxyClass(type)) {
      return new Shape(codec == null ? Kind.OPAQUE : Kind.ENCODED, 0, false, List.of(), codec);
    } else if (byValue && open && !Equality.isOfJdk(comparer)) {
      kind = Kind.VALUE;
    } else if (printsAlike(type, 0)) {
      kind = Kind.TEXT;
    } else if (codec != null) {
      kind = Kind.ENCODED;
    } else if (!open || fields.isEmpty() || isOfHeddle(type)) {
      kind = Kind.OPAQUE;
    } else {
      boolean fixed = fields.stream().allMatch(field -> Modifier.isFinal(field.getModifiers()));
      kind = fixed ? Kind.VALUE : Kind.MUTABLE;
    }
    return new Shape(
        kind, Fingerprint.ofText((byValue ? comparer : type).getName()), byValue, fields, codec);
  }

  /** Handles such as a graph or a kernel lead to all of this rank's runtime. */
  private static boolean isOfHeddle(Class<?> type) {
    return type.getName().startsWith("dev.heddle.")
        && Objects.equals(
            type.getProtectionDomain().getCodeSource(),
            Shape.class.getProtectionDomain().getCodeSource());
  }

  private static boolean printsAlike(Class<?> type, int depth) {
    if (type.isPrimitive() || type.isEnum() || type == Box.class) {
      return true;
    } else if (type.isRecord()) {
      return depth < Fingerprint.MOST_DEPTH
          && new Equality(type).isImplicit(Equality.Method.TO_STRING)
          && Arrays.stream(type.getRecordComponents())
              .allMatch(part -> printsAlike(part.getType(), depth + 1));
    }
    Class<?> printer = Equality.Method.TO_STRING.declarerIn(type);
    if (printer == Object.class || !Equality.isOfJdk(printer)) {
      return false;
    }
    // A record's component may hold a collection, whose order can differ.
    boolean plain = depth == 0 || Comparable.class.isAssignableFrom(type);
    return plain
        && (Equality.Method.EQUALS.declarerIn(type) != Object.class
            || PRINTABLE.stream().anyMatch(known -> known.isAssignableFrom(type)));
  }

  static @Nullable Object read(Field field, Object instance) {
    try {
      return field.get(instance);
    } catch (IllegalAccessException impossible) {
      throw new LinkageError(field + " was opened", impossible);
    }
  }
}
