package dev.heddle.cluster.internal;

/**
 * A kind of message.
 *
 * @param name the same on every rank; its hash is the type's id on the wire
 * @param codec encodes a message in at most {@link Messenger#MAX_MESSAGE_BYTES}
 */
public record MessageType<M>(String name, WireCodec<M> codec) {
  /** Returns the type whose messages are a record that needs no registered codec. */
  public static <M extends Record> MessageType<M> of(Class<M> type) {
    return new MessageType<>(type.getName(), Codecs.standard().of(type));
  }

  byte[] encode(M message) {
    byte[] encoded = codec.toBytes(message);
    if (encoded.length > Messenger.MAX_MESSAGE_BYTES) {
      throw new IllegalArgumentException(
          "%s takes %d bytes, and at most %d fit outside a payload"
              .formatted(name, encoded.length, Messenger.MAX_MESSAGE_BYTES));
    }
    return encoded;
  }

  int id() {
    return name.hashCode();
  }
}
