package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Codec;
import java.lang.reflect.Array;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * An immutable set of codecs by declared type. The receiver always knows that type, so no class is
 * ever named or loaded by a message. The first of these that applies gives a type's codec:
 *
 * <ol>
 *   <li>It is registered, or {@linkplain BuiltInCodecs built in}.
 *   <li>A supertype is registered.
 *   <li>It is an enum, or a list, array or record of types with codecs.
 *   <li>It is sealed, and each permitted type has a codec.
 *   <li>Some of its subtypes are registered or built in, as for {@code Object}. Values of other
 *       subtypes are then refused one by one.
 * </ol>
 */
public final class Codecs {
  private final Map<Class<?>, WireCodec<?>> registered;
  private final Map<Class<?>, WireCodec<Object>> derived = new ConcurrentHashMap<>();

  private Codecs(Map<Class<?>, WireCodec<?>> registered) {
    this.registered = Map.copyOf(registered);
  }

  /** Returns the codecs that need no registration. */
  public static Codecs standard() {
    // Not a constant, which would keep the application's classes loaded.
    return new Codecs(Map.of());
  }

  /**
   * Returns these codecs and one more, which also serves subtypes and the components of records.
   */
  public <T> Codecs with(Class<T> type, Codec<T> codec) {
    return with(type, new UserCodec<>(type, codec));
  }

  /** Like {@link #with(Class, Codec)}, for a type of the runtime's own. */
  public <T> Codecs with(Class<T> type, WireCodec<T> codec) {
    Map<Class<?>, WireCodec<?>> more = new HashMap<>(registered);
    more.put(type, codec);
    return new Codecs(more);
  }

  /**
   * Returns the codec of a declared type. Any thread.
   *
   * @throws IllegalArgumentException that names the type or component without a codec
   */
  @SuppressWarnings("unchecked") // Each codec is registered or derived for its own class.
  public <T> WireCodec<T> of(Class<T> type) {
    return (WireCodec<T>)
        derived.computeIfAbsent(type, _ -> find(type, type.getSimpleName(), List.of()));
  }

  /** Returns whether a type or one of its supertypes is registered or built in. */
  public boolean has(Class<?> type) {
    return registeredFor(type) != null;
  }

  /** Looks inside the records {@code enclosing}; {@code path} leads from the outermost to here. */
  WireCodec<Object> find(Type type, String path, List<Class<?>> enclosing) {
    Class<?> plain = erase(type);
    WireCodec<Object> given = registeredFor(plain);
    if (given != null) {
      return given;
    }
    if (plain.isEnum()) {
      return enumOf(plain);
    }
    if (plain == List.class) {
      Type element =
          type instanceof ParameterizedType list ? list.getActualTypeArguments()[0] : Object.class;
      return listOf(find(element, path + "[]", enclosing));
    }
    if (plain.isArray()) {
      Class<?> element = plain.getComponentType();
      return arrayOf(element, listOf(find(element, path + "[]", enclosing)));
    }
    if (enclosing.contains(plain)) {
      throw new IllegalArgumentException(
          path
              + " cannot cross between ranks: "
              + plain.getName()
              + " contains itself, and so needs a codec");
    }
    if (plain.isRecord()) {
      return new RecordCodec(plain, this, path, enclosing);
    }
    Map<Class<?>, WireCodec<Object>> cases = new HashMap<>();
    if (plain.isSealed() && Modifier.isAbstract(plain.getModifiers())) {
      for (Class<?> permitted : plain.getPermittedSubclasses()) {
        cases.put(permitted, find(permitted, path + " as " + permitted.getSimpleName(), enclosing));
      }
    } else {
      known().keySet().stream()
          .filter(plain::isAssignableFrom)
          .forEach(subtype -> cases.put(subtype, find(subtype, path, enclosing)));
    }
    if (cases.isEmpty()) {
      throw new IllegalArgumentException(
          path + " cannot cross between ranks: " + type.getTypeName() + " needs a codec");
    }
    return new ChoiceCodec(plain, cases);
  }

  /** Making the built-in codecs takes a fifth of a runtime's start, and one rank needs none. */
  private Map<Class<?>, WireCodec<?>> known() {
    Map<Class<?>, WireCodec<?>> known = new HashMap<>(BuiltInCodecs.ALL);
    known.putAll(registered);
    return known;
  }

  private static Class<?> erase(Type type) {
    return switch (type) {
      case ParameterizedType generic -> erase(generic.getRawType());
      case GenericArrayType array -> erase(array.getGenericComponentType()).arrayType();
      case TypeVariable<?> variable -> erase(variable.getBounds()[0]);
      case WildcardType wildcard -> erase(wildcard.getUpperBounds()[0]);
      default -> (Class<?>) type;
    };
  }

  @SuppressWarnings("unchecked") // Callers pass it values of that type only.
  private @Nullable WireCodec<Object> registeredFor(Class<?> type) {
    Map<Class<?>, WireCodec<?>> known = known();
    Class<?> nearest = ChoiceCodec.nearest(known.keySet(), type);
    var codec = nearest == null ? null : (WireCodec<Object>) known.get(nearest);
    if (codec == null || nearest == type) {
      return codec;
    }
    return WireCodec.of(
        (out, value) -> codec.encode(value, out),
        in -> {
          Object value = codec.decode(in);
          if (!type.isInstance(value)) {
            throw new ClusterException(
                "a codec read a " + value.getClass().getName() + " for a " + type.getName());
          }
          return value;
        });
  }

  @SuppressWarnings("EnumOrdinal") // All ranks run the same program.
  private static WireCodec<Object> enumOf(Class<?> type) {
    Object[] constants = type.getEnumConstants();
    String what = "a constant of " + type.getSimpleName();
    return WireCodec.of(
        (out, value) -> out.writeInt(((Enum<?>) value).ordinal()),
        in -> constants[in.readIndex(constants.length, what)]);
  }

  /** A byte precedes each element, so that the message's size bounds a list of empty records. */
  private static WireCodec<Object> listOf(WireCodec<Object> element) {
    return WireCodec.of(
        (out, value) -> {
          List<?> list = (List<?>) value;
          out.writeInt(list.size());
          list.forEach(each -> RecordCodec.writeNullable(element, out, each));
        },
        in -> {
          List<@Nullable Object> list = new ArrayList<>();
          for (int left = in.readCount(1); left > 0; left--) {
            list.add(RecordCodec.readNullable(element, in));
          }
          return list;
        });
  }

  private static WireCodec<Object> arrayOf(Class<?> element, WireCodec<Object> list) {
    return WireCodec.of(
        (out, array) -> list.encode(Arrays.asList((Object[]) array), out),
        in ->
            ((List<?>) list.decode(in))
                .toArray(size -> (Object[]) Array.newInstance(element, size)));
  }
}
