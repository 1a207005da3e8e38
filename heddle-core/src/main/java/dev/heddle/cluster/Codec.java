package dev.heddle.cluster;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * How keys and objects of one type cross between ranks. Every rank registers the same codecs with
 * its runtime's builder. Any number of threads use a codec at once.
 *
 * <p>None is needed for primitives, their boxes and arrays, strings, enums, and records of those,
 * of lists and of other records. Java serialization is never used.
 *
 * @param <T> the type of the values, which are never null
 */
public interface Codec<T> {
  /** Writes a value, in less than 2 GiB. */
  void write(T value, DataOutput out) throws IOException;

  /** Reads all that {@link #write} wrote; the input ends there. */
  T read(DataInput in) throws IOException;
}
