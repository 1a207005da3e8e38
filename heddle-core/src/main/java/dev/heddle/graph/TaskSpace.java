package dev.heddle.graph;

import dev.heddle.graph.internal.KeyedTasks;
import dev.heddle.machine.Place;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * A class of tasks, by key, that are created as the graph runs, so that only the active ones are in
 * memory. They have no program order: they write only {@code once} parcels, and wait for the {@code
 * once} parcels that they read.
 *
 * <p>They read any other parcel as it was at {@link #define}. To keep that so, the first ordered
 * write of a parcel after a {@code define} or {@code create} saves a copy until the next {@link
 * Graph#await}. Reading contents that have no such copy, because they were replaced after that wait
 * or are an object that was updated in place, fails the graph's wait.
 *
 * <p>A space lasts until its graph closes. {@link #owner} and {@link #define} are for the graph's
 * thread, and throw {@link IllegalStateException} once the space is defined.
 *
 * @param <K> the key, an immutable value with {@code equals} and {@code hashCode}
 */
public sealed interface TaskSpace<K> permits KeyedTasks {
  /** Says where each task runs, unless its definition does. Call this before {@link #define}. */
  TaskSpace<K> owner(Function<? super K, Place> owner);

  /**
   * Says how to describe the task of a key, ending with {@link Task#run}. The definition runs on
   * whichever thread creates the task; if it throws, that task fails.
   */
  TaskSpace<K> define(BiConsumer<? super K, Task> definition);

  /**
   * Creates the task with this key, without waiting. Each task is created once. Creating one of the
   * space's last 65,536 tasks again fails the graph's wait with an error that names it.
   *
   * @throws WrongThreadException unless called by the graph's thread or one of its tasks
   * @throws IllegalStateException if the space is not defined yet
   */
  void create(K key);

  /**
   * Creates a task for each key, without waiting. On the graph's thread, keys that don't fit in the
   * window are drawn later, while that thread waits, so there may be any number of them and their
   * collection must not change until then. It throws as {@link #create} does.
   */
  void createAll(Iterable<? extends K> keys);
}
