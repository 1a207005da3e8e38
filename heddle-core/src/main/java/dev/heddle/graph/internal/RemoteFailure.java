package dev.heddle.graph.internal;

import dev.heddle.cluster.RemoteRankException;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Failure} on its way to another rank, cut to fit in a message.
 *
 * @param key the task's key as text
 * @param causes what the task threw, and then its causes
 */
record RemoteFailure(
    String task,
    @Nullable String key,
    KeyKind keyKind,
    long sequence,
    int rank,
    List<Thrown> causes) {
  private static final int MAX_NAME_CHARS = 120;
  private static final int MAX_MESSAGE_CHARS = 700;
  private static final int MAX_CAUSES = 4;

  /** At up to three bytes each, this many characters leave room for the rest of a note. */
  private static final int MAX_CHARS = 1900;

  /** What a frame or a cause costs besides its text. */
  private static final int OVERHEAD_CHARS = 8;

  /** The keys that are rebuilt from their text; any other stays text. */
  enum KeyKind {
    TEXT,
    INTEGER,
    LONG
  }

  record Thrown(String type, @Nullable String message, List<Line> stack) {}

  record Line(String type, String method, @Nullable String file, int number) {
    int chars() {
      return type.length() + method.length() + (file == null ? 0 : file.length()) + OVERHEAD_CHARS;
    }
  }

  static List<RemoteFailure> of(List<Failure> failures, int thisRank) {
    return failures.stream().map(failure -> of(failure, thisRank)).toList();
  }

  /** Returns as many of two lists' failures as a wait reports, each once. */
  static List<RemoteFailure> earliest(List<RemoteFailure> some, List<RemoteFailure> more) {
    if (more.isEmpty()) {
      return some;
    }
    Set<List<Object>> seen = new HashSet<>();
    return Stream.concat(some.stream(), more.stream())
        .filter(one -> seen.add(one.identity()))
        .sorted(
            Comparator.comparingLong(RemoteFailure::sequence).thenComparingInt(RemoteFailure::rank))
        .limit(Failures.KEPT)
        .toList();
  }

  /** Returns what is equal for a failure and its copies on all ranks. */
  static List<Object> identity(Failure failure, int thisRank) {
    return of(failure, thisRank, List.of()).identity();
  }

  private List<Object> identity() {
    return List.of(rank, sequence, task, String.valueOf(key));
  }

  static RemoteFailure of(Failure failure, int thisRank) {
    return of(failure, thisRank, describe(failure.cause()));
  }

  private static RemoteFailure of(Failure failure, int thisRank, List<Thrown> causes) {
    Object key = failure.taskKey();
    return new RemoteFailure(
        cut(failure.taskName(), MAX_NAME_CHARS),
        key == null ? null : cut(Program.textOf(key), MAX_NAME_CHARS),
        key instanceof Integer
            ? KeyKind.INTEGER
            : key instanceof Long ? KeyKind.LONG : KeyKind.TEXT,
        failure.sequence(),
        failure.rank() == Places.ANY ? thisRank : failure.rank(),
        causes);
  }

  /** Gives the messages room first, and the stack traces what is left, outermost first. */
  private static List<Thrown> describe(Throwable outermost) {
    List<Thrown> chain = new ArrayList<>();
    int room = MAX_CHARS - 2 * MAX_NAME_CHARS;
    for (Throwable thrown = outermost;
        thrown != null && chain.size() < MAX_CAUSES && room > 2 * MAX_NAME_CHARS;
        thrown = thrown.getCause()) {
      String type =
          cut(
              thrown instanceof RemoteRankException remote
                  ? remote.className()
                  : thrown.getClass().getName(),
              MAX_NAME_CHARS);
      String message = thrown.getMessage();
      message = message == null ? null : cut(message, Math.min(MAX_MESSAGE_CHARS, room / 2));
      room -= type.length() + (message == null ? 0 : message.length()) + OVERHEAD_CHARS;
      chain.add(new Thrown(type, message, new ArrayList<>()));
    }
    Throwable thrown = outermost;
    for (int depth = 0; depth < chain.size() && thrown != null; depth++) {
      for (StackTraceElement at : thrown.getStackTrace()) {
        Line line =
            new Line(at.getClassName(), at.getMethodName(), at.getFileName(), at.getLineNumber());
        room -= line.chars();
        if (room < 0) {
          return chain;
        }
        chain.get(depth).stack.add(line);
      }
      thrown = thrown.getCause();
    }
    return chain;
  }

  private static String cut(String text, int chars) {
    return text.length() <= chars ? text : text.substring(0, chars - 3) + "...";
  }

  Failure toFailure() {
    RemoteRankException cause = null;
    for (Thrown thrown : causes.reversed()) {
      RemoteRankException outer = new RemoteRankException(thrown.type, thrown.message);
      outer.setStackTrace(
          thrown.stack.stream()
              .map(line -> new StackTraceElement(line.type, line.method, line.file, line.number))
              .toArray(StackTraceElement[]::new));
      cause = cause == null ? outer : (RemoteRankException) outer.initCause(cause);
    }
    Object rebuilt =
        key == null
            ? null
            : switch (keyKind) {
              case TEXT -> key;
              case INTEGER -> Integer.valueOf(key);
              case LONG -> Long.valueOf(key);
            };
    return new Failure(task, rebuilt, sequence, rank, Objects.requireNonNull(cause, "a cause"));
  }
}
