package dev.heddle.cluster.internal;

import dev.heddle.cluster.Codec;
import java.lang.reflect.Array;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;

/**
 * An immutable set of codecs by class. Primitives, their boxes and arrays, strings, enums, and
 * records of those, of other records and of lists need no registration. The receiver always knows
 * the type to expect, so no class is ever named or loaded by a message.
 */
public final class Codecs {
  private static final Codecs STANDARD = new Codecs(builtIn());

  private final Map<Class<?>, WireCodec<?>> known;

  private Codecs(Map<Class<?>, WireCodec<?>> known) {
    this.known = Map.copyOf(known);
  }

  /** Returns the codecs that need no registration. */
  public static Codecs standard() {
    return STANDARD;
  }

  /** Returns these codecs and one more, which also serves the components of records. */
  public <T> Codecs with(Class<T> type, Codec<T> codec) {
    return with(type, new UserCodec<>(type, codec));
  }

  /** Like {@link #with(Class, Codec)}, for a type of the runtime's own. */
  public <T> Codecs with(Class<T> type, WireCodec<T> codec) {
    Map<Class<?>, WireCodec<?>> more = new HashMap<>(known);
    more.put(type, codec);
    return new Codecs(more);
  }

  /**
   * Returns the codec of a class. Deriving one takes reflection, so the caller keeps it.
   *
   * @throws IllegalArgumentException that names the type or component without a codec
   */
  @SuppressWarnings("unchecked") // Each codec is registered or derived for its own class.
  public <T> WireCodec<T> of(Class<T> type) {
    return (WireCodec<T>) find(type, type.getSimpleName(), List.of());
  }

  /** Looks inside the records {@code enclosing}; {@code path} leads from the outermost to here. */
  @SuppressWarnings("unchecked") // Callers pass it values of that type only.
  WireCodec<Object> find(Type type, String path, List<Class<?>> enclosing) {
    if (type instanceof ParameterizedType generic && generic.getRawType().equals(List.class)) {
      WireCodec<?> list = listOf(find(generic.getActualTypeArguments()[0], path + "[]", enclosing));
      return (WireCodec<Object>) list;
    }
    Type raw = type instanceof ParameterizedType generic ? generic.getRawType() : type;
    if (raw instanceof Class<?> plain) {
      WireCodec<?> codec = known.get(plain);
      if (codec != null) {
        return (WireCodec<Object>) codec;
      }
      if (plain.isEnum()) {
        return enumOf(plain);
      }
      if (plain.isRecord() && !enclosing.contains(plain)) {
        return new RecordCodec(plain, this, path, enclosing);
      }
    }
    throw new IllegalArgumentException(
        path + " cannot cross between ranks: " + type.getTypeName() + " needs a codec");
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
  private static WireCodec<List<Object>> listOf(WireCodec<Object> element) {
    return WireCodec.of(
        (out, list) -> {
          out.writeInt(list.size());
          list.forEach(value -> RecordCodec.writeNullable(element, value, out));
        },
        in -> {
          List<Object> list = new ArrayList<>();
          for (int left = in.readCount(1); left > 0; left--) {
            list.add(RecordCodec.readNullable(element, in));
          }
          return list;
        });
  }

  private static Map<Class<?>, WireCodec<?>> builtIn() {
    Map<Class<?>, WireCodec<?>> all = new HashMap<>();
    add(
        all,
        boolean.class,
        Boolean.class,
        WireCodec.of(Encoder::writeBoolean, Decoder::readBoolean));
    add(all, byte.class, Byte.class, WireCodec.of(Encoder::writeByte, Decoder::readByte));
    add(all, short.class, Short.class, WireCodec.of(Encoder::writeShort, Decoder::readShort));
    add(all, int.class, Integer.class, WireCodec.of(Encoder::writeInt, Decoder::readInt));
    add(all, long.class, Long.class, WireCodec.of(Encoder::writeLong, Decoder::readLong));
    add(all, float.class, Float.class, WireCodec.of(Encoder::writeFloat, Decoder::readFloat));
    add(all, double.class, Double.class, WireCodec.of(Encoder::writeDouble, Decoder::readDouble));
    add(
        all,
        char.class,
        Character.class,
        WireCodec.of(
            (out, c) -> out.writeShort((short) c.charValue()), in -> (char) in.readShort()));
    all.put(String.class, WireCodec.of(Encoder::writeString, Decoder::readString));
    all.put(byte[].class, WireCodec.of(Encoder::writeBytes, Decoder::readBytes));
    all.put(boolean[].class, WireCodec.of(Codecs::writeBooleans, Codecs::readBooleans));
    all.put(
        short[].class,
        array(
            Short.BYTES,
            short[]::new,
            (b, a) -> b.asShortBuffer().put(a),
            (b, a) -> b.asShortBuffer().get(a)));
    all.put(
        char[].class,
        array(
            Character.BYTES,
            char[]::new,
            (b, a) -> b.asCharBuffer().put(a),
            (b, a) -> b.asCharBuffer().get(a)));
    all.put(
        int[].class,
        array(
            Integer.BYTES,
            int[]::new,
            (b, a) -> b.asIntBuffer().put(a),
            (b, a) -> b.asIntBuffer().get(a)));
    all.put(
        long[].class,
        array(
            Long.BYTES,
            long[]::new,
            (b, a) -> b.asLongBuffer().put(a),
            (b, a) -> b.asLongBuffer().get(a)));
    all.put(
        float[].class,
        array(
            Float.BYTES,
            float[]::new,
            (b, a) -> b.asFloatBuffer().put(a),
            (b, a) -> b.asFloatBuffer().get(a)));
    all.put(
        double[].class,
        array(
            Double.BYTES,
            double[]::new,
            (b, a) -> b.asDoubleBuffer().put(a),
            (b, a) -> b.asDoubleBuffer().get(a)));
    return all;
  }

  private static <T> void add(
      Map<Class<?>, WireCodec<?>> all, Class<T> primitive, Class<T> box, WireCodec<T> codec) {
    all.put(primitive, codec);
    all.put(box, codec);
  }

  private static <A> WireCodec<A> array(
      int elementBytes,
      IntFunction<A> create,
      BiConsumer<ByteBuffer, A> put,
      BiConsumer<ByteBuffer, A> get) {
    return WireCodec.of(
        (out, array) -> put.accept(out.writeElements(Array.getLength(array), elementBytes), array),
        in -> {
          ByteBuffer elements = in.readElements(elementBytes);
          A array = create.apply(elements.remaining() / elementBytes);
          get.accept(elements, array);
          return array;
        });
  }

  private static void writeBooleans(Encoder out, boolean[] values) {
    out.writeInt(values.length);
    for (boolean value : values) {
      out.writeBoolean(value);
    }
  }

  private static boolean[] readBooleans(Decoder in) {
    boolean[] values = new boolean[in.readCount(1)];
    for (int index = 0; index < values.length; index++) {
      values[index] = in.readBoolean();
    }
    return values;
  }
}
