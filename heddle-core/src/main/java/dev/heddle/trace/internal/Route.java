package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** What went from one site to another. */
final class Route {
  final Site from;
  final Site to;

  /** Copies, or transfers between ranks, which may overlap. */
  final List<Span> moves = new ArrayList<>();

  final List<Span> messages = new ArrayList<>();

  Route(Site from, Site to) {
    this.from = from;
    this.to = to;
  }

  /** Between ranks, the messages carry the transfers and everything else. */
  List<Span> carriers() {
    return from.rank == to.rank ? moves : messages;
  }

  long bytes() {
    return carriers().stream().mapToLong(span -> span.bytes).sum();
  }

  long busyNanos() {
    return moves.stream().mapToLong(Span::nanos).sum();
  }

  Stream<Span> spans() {
    return Stream.concat(moves.stream(), messages.stream());
  }

  /** Takes off each move the time that it queued behind those which ended before it. */
  void serialise() {
    moves.sort(Comparator.comparingLong(span -> span.end));
    // From the last, since a move that started early and ended late was under way throughout.
    for (int i = moves.size() - 1; i > 0; i--) {
      Span later = moves.get(i);
      Span earlier = moves.get(i - 1);
      if (later.start < earlier.end) {
        earlier.start = Math.min(earlier.start, later.start);
        later.start = earlier.end;
      }
    }
  }
}
