package dev.heddle.data.internal;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A better hash for record keys. A record's own is {@code 31 * i + j}, which gives the million keys
 * of a square grid only 32,000 values.
 */
public final class RecordHash {
  private final Class<?> type;

  /** For each component, {@code (Object)int}. */
  private final MethodHandle[] parts;

  private RecordHash(Class<?> type, MethodHandle[] parts) {
    this.type = type;
    this.parts = parts;
  }

  /**
   * Returns null unless the type is a record that is open to this module and has the implicit
   * equals.
   */
  public static @Nullable RecordHash of(Class<?> type) {
    try {
      if (!type.isRecord() || !hasImplicitEquality(type)) {
        return null;
      }
      List<MethodHandle> parts = new ArrayList<>();
      for (RecordComponent component : type.getRecordComponents()) {
        Field field = type.getDeclaredField(component.getName());
        if (!field.trySetAccessible()) {
          return null;
        }
        parts.add(hashOf(field));
      }
      return new RecordHash(type, parts.toArray(MethodHandle[]::new));
    } catch (ReflectiveOperationException | IllegalArgumentException unreadable) {
      return null;
    }
  }

  private static MethodHandle hashOf(Field field) throws ReflectiveOperationException {
    Class<?> part = field.getType().isPrimitive() ? field.getType() : Object.class;
    Class<?> owner = part.isPrimitive() ? SlotSpace.boxed(part) : Objects.class;
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    return MethodHandles.filterReturnValue(
        lookup.unreflectGetter(field).asType(methodType(part, Object.class)),
        lookup.findStatic(owner, "hashCode", methodType(int.class, part)));
  }

  private static boolean hasImplicitEquality(Class<?> type) {
    Equality equality = new Equality(type);
    return equality.isImplicit(Equality.Method.EQUALS)
        && equality.isImplicit(Equality.Method.HASH_CODE);
  }

  public int hash(Object key) {
    if (key.getClass() != type) {
      return key.hashCode();
    }
    long hash = 0;
    try {
      for (MethodHandle part : parts) {
        hash = (hash + (int) part.invokeExact(key)) * 0x9E3779B97F4A7C15L;
      }
    } catch (RuntimeException | Error ofSomeHashCode) {
      throw ofSomeHashCode;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
    return (int) (hash >>> 32);
  }
}
