package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** How values of one type cross between ranks. Any number of threads use a codec at once. */
public interface WireCodec<T> {
  /** Appends a value. */
  void encode(T value, Encoder out);

  /** Reads what {@link #encode} wrote. */
  T decode(Decoder in);

  /** Returns a value's bytes. */
  default byte[] toBytes(T value) {
    Encoder out = new Encoder();
    encode(value, out);
    return out.toBytes();
  }

  /**
   * Returns the value in {@code bytes}.
   *
   * @throws ClusterException unless they hold exactly one
   */
  default T fromBytes(byte[] bytes) {
    Decoder in = new Decoder(bytes);
    T value = decode(in);
    in.expectEnd();
    return value;
  }

  /** Returns the codec of two functions. */
  static <T> WireCodec<T> of(BiConsumer<Encoder, T> writer, Function<Decoder, T> reader) {
    return new WireCodec<>() {
      @Override
      public void encode(T value, Encoder out) {
        writer.accept(out, value);
      }

      @Override
      public T decode(Decoder in) {
        return reader.apply(in);
      }
    };
  }
}
