package dev.heddle.cluster.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Delivers {@link Notice}s of any size to a rank's {@link TeamLoop}, in the order in which each
 * rank sent them. A rank's notices to itself need no messenger. Owned by the loop.
 */
final class Post {
  /** Takes the notices, and may keep their bytes. */
  interface Reader {
    void read(int source, Notice notice, MemorySegment bytes);
  }

  /** Carries a notice, unless it is so large that it is the payload. */
  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record Letter(long number, int kind, byte[] notice) {}

  private record Arrival(Letter letter, MemorySegment payload) {}

  /** Is loaded with the first letter, which spares other runtimes the reflection. */
  private static final class Kinds {
    static final List<Class<?>> TYPES =
        List.of(
            Notice.Ballot.class,
            Notice.Summons.class,
            Notice.Roll.class,
            Notice.Quit.class,
            Notice.Consent.class,
            Notice.Refusal.class,
            Notice.Bytes.class,
            Notice.Ended.class);
    static final List<WireCodec<Object>> CODECS =
        TYPES.stream()
            .map(type -> Codecs.standard().find(type, type.getSimpleName(), List.of()))
            .toList();

    private Kinds() {}
  }

  private static final class Correspondent {
    long sent;
    long read;
    final Map<Long, Arrival> early = new HashMap<>();
  }

  private static final MessageType<Letter> LETTER =
      new MessageType<>(
          "team letter",
          WireCodec.of(
              (out, letter) -> {
                out.writeLong(letter.number);
                out.writeInt(letter.kind);
                out.writeBytes(letter.notice);
              },
              in ->
                  new Letter(
                      in.readLong(),
                      in.readIndex(Kinds.TYPES.size(), "a notice's kind"),
                      in.readBytes())));

  private final int rank;
  private final @Nullable Messenger messenger;
  private final TeamLoop loop;
  private final Reader reader;
  private final Map<Integer, Correspondent> correspondents = new HashMap<>();

  Post(@Nullable Messenger messenger, TeamLoop loop, Reader reader) {
    this.rank = messenger == null ? 0 : messenger.rank();
    this.messenger = messenger;
    this.loop = loop;
    this.reader = reader;
    if (messenger != null) {
      messenger.on(LETTER, this::take);
    }
  }

  void send(int target, Notice notice) {
    send(target, notice, MemorySegment.NULL);
  }

  /** Sends a small notice with bytes, which are not touched again. */
  void send(int target, Notice notice, MemorySegment bytes) {
    if (target == rank) {
      loop.execute(() -> reader.read(rank, notice, bytes));
      return;
    }
    int kind = Kinds.TYPES.indexOf(notice.getClass());
    byte[] encoded = Kinds.CODECS.get(kind).toBytes(notice);
    boolean fits = encoded.length <= Messenger.MAX_MESSAGE_BYTES / 2;
    Letter letter = new Letter(correspondent(target).sent++, kind, fits ? encoded : new byte[0]);
    var _ =
        Objects.requireNonNull(messenger)
            .send(target, LETTER, letter, fits ? bytes : MemorySegment.ofArray(encoded));
  }

  private Correspondent correspondent(int other) {
    return correspondents.computeIfAbsent(other, _ -> new Correspondent());
  }

  /** Runs outside the loop. */
  private void take(int source, Letter letter, Payload payload) {
    if (payload.byteSize() == 0) {
      loop.execute(() -> sort(source, new Arrival(letter, MemorySegment.NULL)));
      return;
    }
    var _ =
        payload
            .toArray()
            .thenApply(bytes -> new Arrival(letter, MemorySegment.ofArray(bytes)))
            .thenAccept(arrival -> loop.execute(() -> sort(source, arrival)));
  }

  private void sort(int source, Arrival arrival) {
    Correspondent from = correspondent(source);
    from.early.put(arrival.letter.number, arrival);
    while (from.early.containsKey(from.read)) {
      Arrival due = Objects.requireNonNull(from.early.remove(from.read++));
      byte[] encoded = due.letter.notice;
      byte[] notice = encoded.length > 0 ? encoded : due.payload.toArray(JAVA_BYTE);
      reader.read(
          source, (Notice) Kinds.CODECS.get(due.letter.kind).fromBytes(notice), due.payload);
    }
  }
}
