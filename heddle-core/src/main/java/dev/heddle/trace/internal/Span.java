package dev.heddle.trace.internal;

import java.util.Comparator;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Something on the timeline. Only the thread that builds its {@link Run} changes it. */
sealed class Span permits TaskSpan {
  static final Comparator<Span> BY_START = Comparator.comparingLong(span -> span.start);

  enum Type {
    TASK,
    /** A task that the engine made for itself. */
    CHORE,
    IDLE,
    WAIT,
    COPY,
    /** A parcel on its way between ranks. */
    TRANSFER,
    MESSAGE,
    EVICTION;

    final String word = name().toLowerCase(Locale.ROOT);
  }

  final Type type;
  final String name;
  final @Nullable String key;
  long start;
  long end;
  long bytes;

  /** The number of its row, and its own among all spans, in the order of the rows. */
  int row = -1;

  int number = -1;

  Span(Type type, String name, @Nullable String key, long start, long end) {
    this.type = type;
    this.name = name;
    this.key = key;
    this.start = start;
    this.end = Math.max(start, end);
  }

  final long nanos() {
    return end - start;
  }

  final String title() {
    return key == null ? name : name + "[" + key + "]";
  }
}
