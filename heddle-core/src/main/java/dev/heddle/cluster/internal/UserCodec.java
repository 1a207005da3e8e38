package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Codec;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.Objects;

/** A registered codec's bytes after their length, so that it reads its own and no others. */
record UserCodec<T>(Class<T> type, Codec<T> codec) implements WireCodec<T> {
  @Override
  public void encode(T value, Encoder out) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      codec.write(value, new DataOutputStream(bytes));
    } catch (IOException e) {
      throw new IllegalArgumentException(name() + " failed: " + e, e);
    }
    out.writeBytes(bytes.toByteArray());
  }

  @Override
  public T decode(Decoder in) {
    ByteArrayInputStream bytes = new ByteArrayInputStream(in.readBytes());
    T value;
    try {
      value = Objects.requireNonNull(codec.read(new DataInputStream(bytes)), "it returned null");
    } catch (EOFException e) {
      throw new ClusterException(name() + " reads more than it wrote", e);
    } catch (IOException | RuntimeException e) {
      throw new ClusterException(name() + " failed: " + e, e);
    }
    if (bytes.available() > 0) {
      throw new ClusterException(name() + " leaves " + bytes.available() + " bytes unread");
    }
    return value;
  }

  private String name() {
    return "The codec of " + type.getTypeName();
  }
}
