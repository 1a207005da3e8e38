package dev.heddle.cluster;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * How keys and objects of one type cross between ranks. Every rank registers the same codecs with
 * its runtime's builder. Any number of threads use a codec at once.
 *
 * <p>None is needed for primitives and their wrappers, strings, enums and {@link
 * dev.heddle.copy.Box}es, nor for arrays, lists, records and sealed interfaces of such types,
 * unless a record contains its own type. A codec also serves its type's subtypes. Where the
 * declared type is {@code Object} or another open one, a value can be a wrapper, an array of
 * primitives, a string, a box, or of a registered type. Java serialization is never used.
 *
 * @param <T> the type of the values, which are never null
 */
public interface Codec<T> {
  /** Writes a value, in less than 2 GiB. */
  void write(T value, DataOutput out) throws IOException;

  /** Reads all that {@link #write} wrote; the input ends there. */
  T read(DataInput in) throws IOException;
}
