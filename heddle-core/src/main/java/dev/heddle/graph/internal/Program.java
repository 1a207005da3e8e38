package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import dev.heddle.data.internal.Slot;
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

  /** Whether a class's {@code hashCode} is the same in every process. */
  private static final ClassValue<Boolean> HASHES_ALIKE =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return hashesAlike(type, 0);
        }
      };

  /** A call, and the hash of the program up to and including it. */
  record Call(long hash, String text) {}

  private long calls;
  private long hash;

  // Rings, which grow to REMEMBERED so that a small graph stays small.
  private long[] hashes = new long[16];
  private @Nullable String[] names = new String[16];
  private @Nullable Object[] keys = new Object[16];

  static long mix(long hash, long value) {
    long mixed = (hash ^ value) * 0x9E3779B97F4A7C15L + 1;
    return mixed ^ (mixed >>> 29);
  }

  /** Returns a hash of a key that is alike on every rank, and 0 if it has no such thing. */
  static int hashOf(@Nullable Object key) {
    return switch (key) {
      case null -> 0;
      case Slot<?> slot -> 31 * slot.familyName().hashCode() + hashOf(slot.key());
      case Enum<?> constant -> constant.name().hashCode();
      default -> HASHES_ALIKE.get(key.getClass()) ? key.hashCode() : 0;
    };
  }

  private static boolean hashesAlike(Class<?> type, int depth) {
    if (type.isRecord()) {
      return depth < 8
          && Arrays.stream(type.getRecordComponents())
              .allMatch(part -> hashesAlike(part.getType(), depth + 1));
    }
    return type.isPrimitive()
        || List.of(Integer.class, Long.class, String.class, Box.class).contains(type);
  }

  /** Returns a key's text, whatever its {@code toString} does. */
  static String textOf(Object key) {
    try {
      return String.valueOf(key.toString());
    } catch (RuntimeException broken) {
      return key.getClass().getName();
    }
  }

  /** Adds a call; {@code details} is a hash of whatever else the ranks must agree on. */
  synchronized void add(String name, @Nullable Object key, long details) {
    hash = mix(mix(hash, 31L * name.hashCode() + hashOf(key)), details);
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
