package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import java.io.File;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Copies the arrays of a value, and tells whether the copies still share anything mutable. */
final class Mutability {
  /** Immutable, although their fields cannot be seen to say so. */
  private static final List<Class<?>> IMMUTABLE =
      List.of(
          String.class,
          Enum.class,
          Class.class,
          BigInteger.class,
          BigDecimal.class,
          Path.class,
          File.class,
          URI.class,
          Locale.class,
          Charset.class,
          Pattern.class,
          Box.class,
          Fields.class,
          Layout.class,
          Parcel.class);

  /** The classes of {@code List.of}, {@code Set.of} and {@code Map.of}, and the empty ones. */
  private static final List<Class<?>> FIXED_COLLECTIONS =
      List.<Object>of(
              List.of(),
              List.of(1),
              Set.of(),
              Set.of(1),
              Map.of(),
              Map.of(1, 1),
              Collections.emptyList(),
              Collections.emptySet(),
              Collections.emptyMap())
          .stream()
          .<Class<?>>map(Object::getClass)
          .toList();

  private static final int DEEPEST_RECORD = 8;

  private Mutability() {}

  /** Returns a copy of an array and the arrays in it, and any other value as it is. */
  @SuppressWarnings("unchecked") // a copy has the class of its original
  static <T> T copyArrays(T value) {
    return value.getClass().isArray()
        ? (T) copy(value, value instanceof Object[] ? new IdentityHashMap<>() : null)
        : value;
  }

  /** An array that occurs twice is copied once. */
  @SuppressWarnings("IdentityHashMapUsage") // an array equals only itself
  private static Object copy(Object array, @Nullable Map<Object, Object> copies) {
    int length = Array.getLength(array);
    Object copy = Array.newInstance(array.getClass().getComponentType(), length);
    System.arraycopy(array, 0, copy, 0, length);
    if (copies != null) {
      copies.put(array, copy);
      if (copy instanceof Object[] elements) {
        for (int i = 0; i < length; i++) {
          Object element = elements[i];
          if (element != null && element.getClass().isArray()) {
            Object known = copies.get(element);
            elements[i] = known != null ? known : copy(element, copies);
          }
        }
      }
    }
    return copy;
  }

  /** Returns whether changing what {@link #copyArrays} gives can never change the value. */
  static boolean copiesAreIndependent(Object value) {
    Deque<Object> shared = new ArrayDeque<>();
    Deque<Object> copied = new ArrayDeque<>(List.of(value));
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Object next = copied.poll(); next != null; next = copied.poll()) {
      if (!next.getClass().isArray()) {
        shared.add(next);
      } else if (next instanceof Object[] elements && seen.add(elements)) {
        addAll(Arrays.asList(elements), copied);
      }
    }
    seen.clear();
    for (Object next = shared.poll(); next != null; next = shared.poll()) {
      if (seen.add(next) && !isImmutableBut(next, shared)) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether an object is immutable if its parts are, which it adds to {@code parts}. */
  private static boolean isImmutableBut(Object value, Deque<Object> parts) {
    Class<?> type = value.getClass();
    if (IMMUTABLE.stream().anyMatch(known -> known.isInstance(value)) || isTime(type)) {
      return true;
    } else if (value instanceof Optional<?> optional) {
      optional.ifPresent(parts::add);
    } else if (!FIXED_COLLECTIONS.contains(type)) {
      return !type.isArray() && hasOnlyFinalFields(value, parts);
    } else if (value instanceof Map<?, ?> map) {
      addAll(map.keySet(), parts);
      addAll(map.values(), parts);
    } else {
      addAll((Collection<?>) value, parts);
    }
    return true;
  }

  private static boolean isTime(Class<?> type) {
    return type.getPackageName().equals("java.time");
  }

  private static boolean hasOnlyFinalFields(Object value, Deque<Object> parts) {
    for (Class<?> type = value.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers()) && !isFinal(field, value, parts)) {
          return false;
        }
      }
    }
    return true;
  }

  private static boolean isFinal(Field field, Object owner, Deque<Object> parts) {
    if (!Modifier.isFinal(field.getModifiers())) {
      return false;
    } else if (field.getType().isPrimitive()) {
      return true;
    } else if (!field.trySetAccessible()) {
      return isImmutableType(field.getType(), 0);
    }
    try {
      Optional.ofNullable(field.get(owner)).ifPresent(parts::add);
      return true;
    } catch (IllegalAccessException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** Judges a field of a module that is not open to this one, by its declared type alone. */
  private static boolean isImmutableType(Class<?> type, int depth) {
    return MethodType.methodType(type).unwrap().returnType().isPrimitive()
        || isTime(type)
        || IMMUTABLE.stream().anyMatch(known -> known.isAssignableFrom(type))
        || (type.isRecord()
            && depth < DEEPEST_RECORD
            && Arrays.stream(type.getRecordComponents())
                .allMatch(part -> isImmutableType(part.getType(), depth + 1)));
  }

  private static void addAll(Collection<? extends @Nullable Object> values, Deque<Object> to) {
    for (Object value : values) {
      if (value != null) {
        to.add(value);
      }
    }
  }
}
