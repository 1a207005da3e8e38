package dev.heddle.data;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Store;
import dev.heddle.graph.Graph;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/**
 * Makes data, and frees it on {@link #close}. A graph is a scope whose data only its own tasks may
 * use. Data of the runtime, or of one of its {@code scope()}s, passes from graph to graph: any
 * number of open graphs may read a parcel, or one may write it.
 *
 * <p>Any thread may call these methods. After {@code close} they throw {@link
 * IllegalStateException}. Names appear in error messages and need not be unique. An array as a key
 * type, and tile extents other than one positive number for each axis, give an {@link
 * IllegalArgumentException}.
 */
public sealed interface Scope extends AutoCloseable permits Store, Graph, Heddle {
  /** Returns a space of native parcels, each with the layout that {@code layouts} gives its key. */
  <K> DataSpace<K, MemorySegment> dataSpace(
      String name, Class<K> keyType, Function<? super K, Layout> layouts);

  /** Returns a space of parcels that hold Java objects. */
  <K, T> DataSpace<K, T> objectSpace(String name, Class<K> keyType, Class<? super T> valueType);

  /**
   * Returns a space of parcels without contents, which only order tasks: one task declares a {@code
   * write} of a signal, and others run {@code after} it.
   */
  <K> DataSpace<K, Void> signalSpace(String name, Class<K> keyType);

  /** Returns one native parcel. */
  Parcel<MemorySegment> parcel(String name, Layout layout);

  /** Returns one object parcel that holds {@code initial}. */
  <T> Parcel<T> value(T initial);

  /**
   * Returns a parcel whose memory is the caller's native or mapped segment. Nothing is copied. The
   * segment is current after a graph's {@code await}, and must stay open until the graph closes.
   *
   * <p>A parcel is in use from when a task names it until that graph's next {@code await} or its
   * close. Naming one that shares a byte with another in use, in any graph of the runtime, gives an
   * {@link IllegalStateException} if either is written. Views and fields may interleave.
   *
   * @throws IllegalArgumentException if the segment is on the Java heap, confined to one thread,
   *     closed, or smaller than the layout
   */
  Parcel<MemorySegment> wrap(MemorySegment segment, Layout layout);

  /** Returns a new array of zeros, in tiles with the given extent on each axis. */
  TiledArray tiles(String name, Layout layout, long... tileExtents);

  /**
   * Returns tiles over the caller's segment, under the rules of {@link #wrap}. A tile that is
   * contiguous there, such as a band of rows, is used in place; any other is packed for each task
   * that uses it, and unpacked after a write.
   */
  TiledArray tiles(String name, MemorySegment segment, Layout layout, long... tileExtents);

  /**
   * Frees this scope's data. Closing again does nothing.
   *
   * @throws IllegalStateException if an open graph has used the data, which then stays
   */
  @Override
  void close();
}
