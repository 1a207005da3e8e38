package dev.heddle.data;

import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Slot;

/**
 * A handle to a piece of data, and the unit of dependency between tasks. Its contents are reached
 * only through a task or a graph's {@code get} and {@code set}. Any thread may hold the handle,
 * which is valid until its {@link Scope} closes.
 *
 * <p>A native parcel is a {@code Parcel<MemorySegment>} with a {@link Layout}. It takes memory when
 * it is first written and reads as zeros until then. Reading one that has been freed is an error.
 * An object parcel holds a Java object, never null, and reading it before it is set is an error.
 *
 * @param <T> what a task's body receives
 */
public sealed interface Parcel<T> permits Slot {
  /**
   * Returns the shape and fields of a native parcel.
   *
   * @throws IllegalStateException if this is not a native parcel
   */
  Layout layout();
}
