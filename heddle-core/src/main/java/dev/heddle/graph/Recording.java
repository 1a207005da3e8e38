package dev.heddle.graph;

import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.internal.Replayer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/**
 * Ordered tasks whose dependencies were worked out once, and that can be run any number of times.
 * Each {@link #replay} gives what making the recorded calls on a graph again would give. What
 * changes between replays is the contents of parcels:
 *
 * {@snippet :
 * try (Recording step = heddle.record(graph -> submitTimeStep(graph, field, dt, change))) {
 *   do {
 *     step.set(dt, nextStepSize());
 *     step.replay();
 *   } while (step.get(change) > tolerance);
 * }
 * }
 *
 * <p>Parcels that the builder made from its graph keep their contents until the recording closes. A
 * shared parcel counts as used only during a call on the recording, so other graphs and recordings
 * may use it in between. Its scope cannot close before the recording does.
 *
 * <p>The thread that made a recording uses it and closes it; from another, those calls throw {@link
 * WrongThreadException}. Any thread may {@link #cancel}. On several ranks, every rank makes the
 * same calls in the same order, as on a {@link Graph}.
 *
 * <p>After a {@link TaskFailedException} the recording can be replayed again, and a failed parcel
 * stays failed until it is written or set. Any other {@link GraphException} ends the recording:
 * every later call throws the same.
 */
public sealed interface Recording extends AutoCloseable permits Replayer {

  /**
   * Runs all the tasks and waits for them, like {@link Graph#await}.
   *
   * @throws TaskFailedException if a task failed or was skipped
   * @throws GraphException if the recording ended early. Bodies may then be running until it is
   *     closed, and the shared parcels that it writes fail.
   * @throws IllegalStateException if an open graph's use of a shared parcel conflicts; on one rank
   *     nothing has run then, and the recording can be replayed later
   */
  void replay();

  /**
   * Like {@link #replay()}, but ends the recording with a {@link GraphTimeoutException} if it takes
   * longer than {@code timeout}. The waiting thread runs no tasks, so it wakes on time.
   */
  void replay(Duration timeout);

  /** Writes a parcel for the next replay, like {@link Graph#set(Parcel, Object)}. */
  <T> void set(Parcel<T> parcel, T value);

  /** Writes every tile of an array from a segment that has the array's layout. */
  void set(TiledArray array, MemorySegment source);

  /** Returns a parcel's contents, like {@link Graph#get(Parcel)}. */
  <T> T get(Parcel<T> parcel);

  /** Copies a parcel into {@code target}, like {@link Graph#get(Parcel, MemorySegment)}. */
  long get(Parcel<MemorySegment> parcel, MemorySegment target);

  /** Copies a whole tiled array into a segment that has the array's layout. */
  void get(TiledArray array, MemorySegment target);

  /** Ends the recording, and any replay that is under way, like {@link Graph#cancel}. */
  void cancel();

  /** Waits for running bodies and frees the recording's own data. Closing again does nothing. */
  @Override
  void close();
}
