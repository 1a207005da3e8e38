package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.copy.Box;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;

/** The codecs of primitives, their wrappers and arrays, strings and {@link Box}es. */
final class BuiltInCodecs {
  static final Map<Class<?>, WireCodec<?>> ALL = Map.copyOf(builtIn());

  private BuiltInCodecs() {}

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
    add(all, char.class, Character.class, WireCodec.of(Encoder::writeChar, Decoder::readChar));
    all.put(Box.class, WireCodec.of(BuiltInCodecs::writeBox, BuiltInCodecs::readBox));
    all.put(String.class, WireCodec.of(Encoder::writeString, Decoder::readString));
    all.put(byte[].class, WireCodec.of(Encoder::writeBytes, Decoder::readBytes));
    all.put(
        boolean[].class, WireCodec.of(BuiltInCodecs::writeBooleans, BuiltInCodecs::readBooleans));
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

  private static void writeBox(Encoder out, Box box) {
    out.writeByte((byte) box.dimensions());
    for (int axis = 0; axis < box.dimensions(); axis++) {
      out.writeLong(box.lower(axis));
      out.writeLong(box.upper(axis));
    }
  }

  private static Box readBox(Decoder in) {
    int axes = in.readByte();
    if (axes < 1) {
      throw new ClusterException("a box has " + axes + " axes");
    }
    try {
      Box box = Box.range(in.readLong(), in.readLong());
      while (box.dimensions() < axes) {
        box = box.by(in.readLong(), in.readLong());
      }
      return box;
    } catch (IllegalArgumentException e) {
      throw new ClusterException("a box is refused: " + e.getMessage(), e);
    }
  }
}
