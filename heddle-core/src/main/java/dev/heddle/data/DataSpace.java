package dev.heddle.data;

import dev.heddle.data.internal.SlotSpace;
import dev.heddle.machine.Place;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/**
 * Parcels by key, each made on first use. Keys are immutable values with {@code equals} and {@code
 * hashCode}, such as integers, strings and records. A space and its parcels last until their {@link
 * Scope} closes.
 *
 * <p>Configure a space before its first {@link #at}; later it is an {@link IllegalStateException}.
 * The functions must be pure: any thread may call them, more than once for a key.
 *
 * @param <K> the key
 * @param <T> what a task's body receives
 */
public sealed interface DataSpace<K, T> permits SlotSpace {
  /**
   * Returns the parcel with this key. Any thread may call this.
   *
   * @throws IllegalArgumentException if the key's owner is no place of this runtime, or its count
   *     of readers is negative
   * @throws IllegalStateException if the scope is closed
   */
  Parcel<T> at(K key);

  /**
   * Says where each parcel lives. Its memory is allocated there, and the tasks that write it prefer
   * the workers there.
   */
  DataSpace<K, T> owner(Function<? super K, Place> owner);

  /**
   * Makes every parcel single-assignment: one task writes it, and its readers wait for that task
   * whenever they are submitted. It is freed after exactly {@code readers} reads, where each {@code
   * read}, {@code take}, {@code after} and {@code get} counts as one. A wrong count is an error
   * that names the parcel.
   *
   * @throws IllegalStateException if the scope is not a graph
   */
  DataSpace<K, T> once(ToIntFunction<? super K> readers);

  /** Like {@link #once(ToIntFunction)}, but keeps every parcel until the graph closes. */
  DataSpace<K, T> once();

  /**
   * Keeps the chosen {@code once} parcels until the graph closes, for any number of readers.
   *
   * @throws IllegalStateException unless {@link #once(ToIntFunction)} came first
   */
  DataSpace<K, T> keep(Predicate<? super K> kept);
}
