package dev.heddle.graph.internal;

import dev.heddle.data.internal.RecordHash;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The keys of a task space's latest tasks: at least {@link #REMEMBERED}, and about twice that at
 * most. Any thread may add one, with a single compare-and-set at a place that its hash chooses.
 *
 * <p>Keys go into the newest of a few generations, and are never moved or removed. A full one is
 * followed by a larger one, until one holds {@code REMEMBERED} keys; when that is full, those
 * before it are dropped.
 *
 * <p>A thread first inserts its key, and then reads the list of generations again and searches the
 * others. So of two threads that add one key to different generations, at least one finds the
 * other's.
 */
final class RecentKeys {
  private static final int REMEMBERED = 1 << 16;
  private static final int FIRST_SIZE = 1 << 7;
  private static final int GROWTH = 8;
  private static final Generation[] NONE = {};

  private final int workers;

  /** Newest first. Replaced under this monitor. */
  private volatile Generation[] generations = NONE;

  // Guarded by this monitor.
  private @Nullable RecordHash betterHash;
  private boolean soughtBetterHash;

  RecentKeys(int workers) {
    this.workers = workers;
  }

  /**
   * Adds a key, and returns false if it was here already.
   *
   * @param worker the worker that the caller holds, or a negative number
   */
  boolean add(Object key, int worker) {
    for (Generation[] known = generations; ; known = renew(known, key.getClass())) {
      int position = known.length == 0 ? -1 : known[0].claim(worker);
      if (position >= 0) {
        int hash = known[0].hash(key);
        return known[0].insert(key, hash, position) && !isInAnother(known[0], key, hash);
      }
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private boolean isInAnother(Generation own, Object key, int hash) {
    for (Generation other : generations) {
      if (other != own
          && other.contains(key, other.betterHash == own.betterHash ? hash : other.hash(key))) {
        return true;
      }
    }
    return false;
  }

  /** Starts a generation, unless another thread has since the caller saw {@code full}. */
  @SuppressWarnings("ReferenceEquality")
  private synchronized Generation[] renew(Generation[] full, Class<?> keyType) {
    if (generations != full) {
      return generations;
    }
    if (full.length > 0 && full[0].colliding && !soughtBetterHash) {
      soughtBetterHash = true;
      betterHash = RecordHash.of(keyType);
    }
    int size = full.length == 0 ? FIRST_SIZE : Math.min(GROWTH * full[0].size, REMEMBERED);
    int kept = full.length > 0 && full[0].size == REMEMBERED ? 1 : full.length;
    var next = new Generation[1 + kept];
    next[0] = new Generation(size, workers, betterHash);
    System.arraycopy(full, 0, next, 1, kept);
    generations = next;
    return next;
  }

  /**
   * A log of keys, which each worker fills in chunks of its own, and an open-addressed index of it.
   * The index holds no references, so its scattered writes are nothing to the garbage collector,
   * and a search looks at a key only if 15 more bits of its hash agree.
   */
  private static final class Generation {
    private static final VarHandle ENTRY = MethodHandles.arrayElementVarHandle(int[].class);
    private static final int POSITION_MASK = (1 << 17) - 1;
    private static final int LARGEST_CHUNK = 64;

    private static final int NEIGHBOUR_BITS = 4;

    /** Leads past a run of neighbours. A prime that does not divide the index's length. */
    private static final int STEP = 17;

    /** How many keys may have the same hash before a better one is sought, which takes a while. */
    private static final int MAX_ALIKE = 3;

    /** Keeps the workers' cursors 128 bytes apart. */
    private static final int CURSOR_PITCH = 32;

    /** How many keys it has when it is full, even if every worker leaves a chunk unused. */
    final int size;

    /** Stands in for the keys' own hash. */
    final @Nullable RecordHash betterHash;

    volatile boolean colliding;

    private final int chunk;

    /** Each is written before its entry, whose compare-and-set publishes it. */
    private final @Nullable Object[] log;

    /** An entry is 0, or bits of a key's hash above 1 more than its position in the log. */
    private final int[] index;

    /** Each worker's next position and the end of its chunk. They belong to its holder. */
    private final int[] cursors;

    private final AtomicInteger claimed = new AtomicInteger();

    Generation(int size, int workers, @Nullable RecordHash betterHash) {
      this.size = size;
      this.betterHash = betterHash;
      chunk = Math.clamp(size / 8 / workers, 1, LARGEST_CHUNK);
      log = new Object[size + workers * (chunk - 1)];
      index = new int[2 * log.length / STEP * STEP + 1];
      cursors = new int[chunk == 1 ? 0 : (workers + 1) * CURSOR_PITCH];
    }

    /** Returns a position in the log for the caller alone, or -1 if there is none. */
    int claim(int worker) {
      if (worker < 0 || chunk == 1) {
        int position = claimed.getAndIncrement();
        return position < log.length ? position : -1;
      }
      int at = (worker + 1) * CURSOR_PITCH;
      if (cursors[at] >= cursors[at + 1]) {
        cursors[at] = claimed.getAndAdd(chunk);
        cursors[at + 1] = Math.min(cursors[at] + chunk, log.length);
      }
      return cursors[at] < cursors[at + 1] ? cursors[at]++ : -1;
    }

    int hash(Object key) {
      return betterHash == null ? key.hashCode() : betterHash.hash(key);
    }

    boolean insert(Object key, int hash, int position) {
      log[position] = key;
      int entry = tagOf(hash) | (position + 1);
      int alike = 0;
      for (int slot = firstSlot(hash); ; slot = wrap(slot + STEP)) {
        int found = (int) ENTRY.compareAndExchange(index, slot, 0, entry);
        if (found == 0 || isEntryOf(found, key, hash)) {
          return found == 0;
        } else if ((found & ~POSITION_MASK) == tagOf(hash) && ++alike == MAX_ALIKE && !colliding) {
          colliding = true;
        }
      }
    }

    boolean contains(Object key, int hash) {
      for (int slot = firstSlot(hash); ; slot = wrap(slot + STEP)) {
        int found = (int) ENTRY.getVolatile(index, slot);
        if (found == 0 || isEntryOf(found, key, hash)) {
          return found != 0;
        }
      }
    }

    private boolean isEntryOf(int entry, Object key, int hash) {
      return (entry & ~POSITION_MASK) == tagOf(hash)
          && key.equals(log[(entry & POSITION_MASK) - 1]);
    }

    private static int tagOf(int hash) {
      return (hash * 0x85EBCA6B) & ~POSITION_MASK;
    }

    /** Keeps close hashes, which tasks of one time tend to have, in one cache line or two. */
    private int firstSlot(int hash) {
      long scattered = (hash >> NEIGHBOUR_BITS) * 0x9E3779B97F4A7C15L;
      int start = (int) Math.unsignedMultiplyHigh(scattered, index.length);
      return wrap(start + (hash & ((1 << NEIGHBOUR_BITS) - 1)));
    }

    private int wrap(int slot) {
      return slot < index.length ? slot : slot - index.length;
    }
  }
}
