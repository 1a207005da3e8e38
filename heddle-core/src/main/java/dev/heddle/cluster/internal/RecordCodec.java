package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A record as its components in order, each reference after a byte that says whether it is there.
 * Decoding calls the canonical constructor, so the record's own checks apply.
 */
final class RecordCodec implements WireCodec<Object> {
  private record Component(Method accessor, WireCodec<Object> codec, boolean primitive) {}

  private final Class<?> type;
  private final Constructor<?> constructor;
  private final List<Component> components = new ArrayList<>();

  RecordCodec(Class<?> type, Codecs codecs, String path, List<Class<?>> enclosing) {
    this.type = type;
    List<Class<?>> inside = new ArrayList<>(enclosing);
    inside.add(type);
    RecordComponent[] parts = type.getRecordComponents();
    for (RecordComponent part : parts) {
      WireCodec<Object> codec =
          codecs.find(part.getGenericType(), path + "." + part.getName(), inside);
      components.add(
          new Component(open(type, part.getAccessor()), codec, part.getType().isPrimitive()));
    }
    try {
      Class<?>[] types =
          Arrays.stream(parts).map(RecordComponent::getType).toArray(Class<?>[]::new);
      constructor = open(type, type.getDeclaredConstructor(types));
    } catch (NoSuchMethodException e) {
      throw new LinkageError(type + " has no canonical constructor", e);
    }
  }

  private static <M extends AccessibleObject> M open(Class<?> type, M member) {
    if (!member.trySetAccessible()) {
      throw new IllegalArgumentException(
          "%s cannot cross between ranks: give it a codec, or open %s to dev.heddle.core"
              .formatted(type.getName(), type.getPackageName()));
    }
    return member;
  }

  @Override
  public void encode(Object value, Encoder out) {
    for (Component component : components) {
      Object part;
      try {
        part = component.accessor.invoke(value);
      } catch (ReflectiveOperationException e) {
        throw new IllegalArgumentException(component.accessor + " failed: " + e.getCause(), e);
      }
      if (component.primitive) {
        component.codec.encode(part, out);
      } else {
        writeNullable(component.codec, part, out);
      }
    }
  }

  @Override
  public Object decode(Decoder in) {
    @Nullable Object[] parts = new Object[components.size()];
    for (int index = 0; index < parts.length; index++) {
      Component component = components.get(index);
      parts[index] =
          component.primitive ? component.codec.decode(in) : readNullable(component.codec, in);
    }
    try {
      return constructor.newInstance(parts);
    } catch (ReflectiveOperationException e) {
      throw new ClusterException(type.getName() + " refuses its components: " + e.getCause(), e);
    }
  }

  static void writeNullable(WireCodec<Object> codec, @Nullable Object value, Encoder out) {
    out.writeBoolean(value != null);
    if (value != null) {
      codec.encode(value, out);
    }
  }

  static @Nullable Object readNullable(WireCodec<Object> codec, Decoder in) {
    return in.readBoolean() ? codec.decode(in) : null;
  }
}
