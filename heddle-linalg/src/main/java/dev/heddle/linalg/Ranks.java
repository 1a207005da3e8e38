package dev.heddle.linalg;

import dev.heddle.Heddle;
import dev.heddle.data.DataSpace;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.machine.Place;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** What the ranks of a runtime do together. */
record Ranks(Heddle heddle) {
  int own() {
    return heddle.rank();
  }

  int count() {
    return heddle.ranks();
  }

  /** Starts describing a task that runs on a given rank. */
  Task task(Graph graph, String name, int key, int rank) {
    Task task = graph.task(name, key);
    return count() == 1 ? task : task.at(Place.rank(rank));
  }

  /** Returns what each rank passes, by rank. Every rank must call this. */
  <T> List<T> gather(Class<T> type, T mine) {
    if (count() == 1) {
      return List.of(mine);
    }
    try (Graph graph = heddle.graph()) {
      return gather(graph, type, mine);
    }
  }

  /** Like {@link #gather(Class, Object)}, in a graph that is open anyway. */
  <T> List<T> gather(Graph graph, Class<T> type, T mine) {
    DataSpace<Integer, T> parts = graph.objectSpace("gathered", Integer.class, type);
    parts.owner(Place::rank);
    for (int rank = 0; rank < count(); rank++) {
      graph.set(parts.at(rank), mine); // Only the owner's value counts.
    }
    return IntStream.range(0, count()).mapToObj(rank -> graph.get(parts.at(rank))).toList();
  }

  /** Refuses gathered parts unless they all have the same hash of the argument {@code what}. */
  static <T> void requireAlike(List<T> parts, ToIntFunction<T> hash, String what) {
    for (int rank = 1; rank < parts.size(); rank++) {
      if (hash.applyAsInt(parts.get(rank)) != hash.applyAsInt(parts.getFirst())) {
        throw new IllegalArgumentException(
            "every rank must pass the same %s, but ranks 0 and %d differ".formatted(what, rank));
      }
    }
  }
}
