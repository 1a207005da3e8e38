package dev.heddle.graph.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.cluster.internal.MessageType;
import dev.heddle.cluster.internal.Messenger;
import dev.heddle.cluster.internal.Payload;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the {@link Survey}s of all ranks. One rank asks each of the others, which answer in their
 * message handlers and so need no worker. The messages belong to no graph, and change none.
 */
final class Census {
  /** How long a rank has to answer, unless the caller says otherwise. */
  static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final int MAX_RANKS_SHOWN = 8;

  record Ask(long number, long graph) {}

  /** Its text is the payload. */
  record Answer(long number, Survey.Concern concern, long stillNanos) {}

  /**
   * The snapshot.
   *
   * @param stillNanos for how long no rank has finished a task of the graph that was asked about
   */
  record Result(String text, long stillNanos) {}

  private static final class Types {
    static final MessageType<Ask> ASK = MessageType.of(Ask.class);
    static final MessageType<Answer> ANSWER = MessageType.of(Answer.class);
    static final MessageType<Watchdog.Alarm> ALARM = MessageType.of(Watchdog.Alarm.class);
  }

  private final Engine engine;
  private final @Nullable Messenger messenger;
  private final Thread starter = Thread.currentThread();

  // Guarded by this monitor: the answers so far to each open question, by rank.
  private final Map<Long, Map<Integer, Survey.Part>> answers = new HashMap<>();
  private long asked;

  /** Once set, only handlers may send. */
  private boolean closing;

  Census(Engine engine, @Nullable Messenger messenger) {
    this.engine = engine;
    this.messenger = messenger;
    if (messenger != null) {
      messenger.on(Types.ASK, (source, ask, _) -> answer(source, ask));
      messenger.on(Types.ANSWER, this::accept);
      messenger.on(Types.ALARM, (_, alarm, _) -> engine.watchdog.hear(alarm));
    }
  }

  private Messenger messenger() {
    return Objects.requireNonNull(messenger);
  }

  synchronized void close() {
    closing = true;
    notifyAll();
  }

  /** Passes an alarm to the watchdog of rank 0. */
  synchronized void raise(Watchdog.Alarm alarm) {
    if (messenger().rank() == 0) {
      engine.watchdog.hear(alarm);
    } else if (!closing) {
      messenger().send(0, Types.ALARM, alarm);
    }
  }

  String ofThisRank() {
    Survey.Part part = survey(Survey.NO_GRAPH);
    return messenger == null ? part.text() : section(messenger.rank(), part);
  }

  private Survey.Part survey(long graph) {
    // Where one of several ranks has no graph open, its program is what the others wait for.
    return Survey.of(engine, graph, messenger == null ? null : starter);
  }

  /** Returns what all ranks do. An interrupt ends the wait for them, and is kept. */
  Result take(long graph, Duration patience) {
    Survey.Part own = survey(graph);
    if (messenger == null) {
      return new Result(own.text(), own.stillNanos());
    }
    Map<Integer, Survey.Part> parts = new TreeMap<>(Map.of(messenger.rank(), own));
    try (var _ = messenger.expect()) {
      gather(parts, graph, TimeUnit.NANOSECONDS.convert(patience));
    }
    return new Result(
        compose(parts),
        parts.values().stream().mapToLong(Survey.Part::stillNanos).min().orElseThrow());
  }

  private synchronized void gather(Map<Integer, Survey.Part> parts, long graph, long nanos) {
    Ask ask = new Ask(asked++, graph);
    answers.put(ask.number, parts);
    try {
      for (int rank = 0; rank < messenger().size() && !closing; rank++) {
        if (rank != messenger().rank()) {
          messenger().send(rank, Types.ASK, ask);
        }
      }
      long start = System.nanoTime();
      for (long left = nanos; left > 0 && !closing && parts.size() < messenger().size(); ) {
        TimeUnit.NANOSECONDS.timedWait(this, left);
        left = nanos - (System.nanoTime() - start);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      answers.remove(ask.number);
    }
  }

  private void answer(int asker, Ask ask) {
    Survey.Part part = survey(ask.graph);
    var _ =
        messenger()
            .send(
                asker,
                Types.ANSWER,
                new Answer(ask.number, part.concern(), part.stillNanos()),
                MemorySegment.ofArray(part.text().getBytes(UTF_8)));
  }

  private void accept(int source, Answer answer, Payload payload) {
    byte[] text = new byte[Math.toIntExact(payload.byteSize())];
    var _ =
        payload
            .moveTo(MemorySegment.ofArray(text))
            .thenRun(() -> keep(source, answer, new String(text, UTF_8)));
  }

  private synchronized void keep(int source, Answer answer, String text) {
    Map<Integer, Survey.Part> parts = answers.get(answer.number);
    if (parts != null) {
      parts.put(source, new Survey.Part(answer.concern, answer.stillNanos, text));
      notifyAll();
    }
  }

  private String compose(Map<Integer, Survey.Part> parts) {
    List<String> sections = new ArrayList<>();
    List<Integer> silent =
        IntStream.range(0, messenger().size()).filter(r -> !parts.containsKey(r)).boxed().toList();
    if (!silent.isEmpty()) {
      sections.add("No answer came from " + Inquiry.name(silent) + ".");
    }
    List<Integer> ranks = new ArrayList<>(parts.keySet());
    ranks.sort(Comparator.comparing(rank -> Objects.requireNonNull(parts.get(rank)).concern()));
    int shown = Math.min(ranks.size(), MAX_RANKS_SHOWN);
    for (int rank : ranks.subList(0, shown)) {
      sections.add(section(rank, Objects.requireNonNull(parts.get(rank))));
    }
    if (shown < ranks.size()) {
      sections.add("Not shown: " + Inquiry.name(ranks.subList(shown, ranks.size())) + ".");
    }
    return String.join("\n", sections);
  }

  private static String section(int rank, Survey.Part part) {
    return "Rank " + rank + ":\n  " + part.text().replace("\n", "\n  ");
  }
}
