package dev.heddle.cluster.internal;

import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a rank's collectives in program order on each team and each device. Every rank has the same
 * order, so the oldest unfinished collective has its turn everywhere, and none waits for a younger
 * one. Any thread.
 */
final class Turns {
  /** One collective's place in line. */
  static final class Turn {
    private final List<?> resources;

    /** Null once the caller may have seen the collective end, a little before its release. */
    volatile @Nullable Thread caller = Thread.currentThread();

    /** Ends when the earlier collectives on the same resources have. */
    final AsyncValue<?> begun;

    /** Ends when those of other owners have, or is null if there are none. */
    final @Nullable AsyncValue<?> others;

    final Round.Owner owner;
    private final AsyncValue<Boolean> over = AsyncValue.pending();

    private Turn(Round.Owner owner, List<?> resources, List<Turn> earlier) {
      this.owner = owner;
      this.resources = resources;
      begun = endOf(earlier);
      List<Turn> foreign = earlier.stream().filter(turn -> !turn.owner.equals(owner)).toList();
      others = foreign.isEmpty() ? null : endOf(foreign);
    }

    private static AsyncValue<?> endOf(List<Turn> turns) {
      return AsyncValue.allOf(turns.stream().map(turn -> turn.over).toList());
    }
  }

  // Guarded by this object's lock.
  private final Map<Object, Turn> last = new HashMap<>();

  /**
   * Gets in line.
   *
   * @param acrossRanks whether other ranks depend on the order
   * @throws IllegalStateException if the order would be that of a race between threads
   */
  synchronized Turn take(Round.Owner owner, List<?> resources, boolean acrossRanks) {
    List<Turn> earlier = new ArrayList<>();
    for (Object resource : resources) {
      Turn before = last.get(resource);
      if (before == null) {
        continue;
      }
      Thread other = before.caller;
      if (acrossRanks && other != null && other != Thread.currentThread()) {
        throw new IllegalStateException(
            "Another thread, %s, has an unfinished collective on %s, and other ranks' threads could come in the other order"
                .formatted(other.getName(), resource));
      }
      earlier.add(before);
    }
    Turn turn = new Turn(owner, resources, earlier);
    resources.forEach(resource -> last.put(resource, turn));
    return turn;
  }

  /** Lets the next ones go, though not before this turn has begun. */
  void release(Turn turn) {
    turn.begun.whenDone(
        (_, _) -> {
          synchronized (this) {
            turn.resources.forEach(resource -> last.remove(resource, turn));
          }
          turn.over.complete(true);
        });
  }
}
