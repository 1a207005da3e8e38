package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The calls that this rank has made on a graph: their count, a rolling hash, and the latest few.
 * Ranks that agree on the hash have made the same calls. The submitter writes it, under its
 * monitor.
 */
final class Program {
  /** A task's sequence number has the number of its call above this many bits. */
  static final int SEQUENCE_SHIFT = 24;

  private static final int REMEMBERED = 1024;

  /** A call, and the hash of the program up to and including it. */
  record Call(long hash, String text) {}

  private long calls;
  private long hash;

  /** A sum over the roots of task spaces, which ranks may draw at any time and in any order. */
  private volatile long roots;

  // Rings, which grow to REMEMBERED so that a small graph stays small.
  private long[] hashes = new long[16];
  private @Nullable String[] names = new String[16];
  private @Nullable Object[] keys = new Object[16];

  static long mix(long hash, long value) {
    long mixed = (hash ^ value) * 0x9E3779B97F4A7C15L + 1;
    return mixed ^ (mixed >>> 29);
  }

  /** Returns a key's text, whatever its {@code toString} does. */
  static String textOf(Object key) {
    try {
      return String.valueOf(key.toString());
    } catch (RuntimeException broken) {
      return key.getClass().getName();
    }
  }

  /** Adds a call; {@code details} is a hash of its key and all else that ranks must agree on. */
  synchronized void add(String name, @Nullable Object key, long details) {
    hash = mix(mix(hash, Fingerprint.ofText(name)), details);
    if (calls == hashes.length && calls < REMEMBERED) {
      hashes = Arrays.copyOf(hashes, 4 * hashes.length);
      names = Arrays.copyOf(names, hashes.length);
      keys = Arrays.copyOf(keys, hashes.length);
    }
    int index = (int) (calls++ & (hashes.length - 1));
    hashes[index] = hash;
    names[index] = name;
    keys[index] = key;
  }

  /** Makes something a part of the next call. */
  synchronized void addToNext(long details) {
    hash = mix(hash, details);
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // only the submitter writes
  void addRoot(long root) {
    roots += mix(0, root);
  }

  long roots() {
    return roots;
  }

  /** Only the submitter may call this without the monitor. */
  long calls() {
    return calls;
  }

  /** Only the submitter may call this without the monitor. */
  long hash() {
    return hash;
  }

  /** Returns the remembered calls, oldest first. */
  synchronized List<Call> latest() {
    List<Call> latest = new ArrayList<>();
    for (long call = Math.max(0, calls - hashes.length); call < calls; call++) {
      int index = (int) (call & (hashes.length - 1));
      Object key = keys[index];
      latest.add(
          new Call(hashes[index], names[index] + (key == null ? "" : "[" + textOf(key) + "]")));
    }
    return latest;
  }
}
