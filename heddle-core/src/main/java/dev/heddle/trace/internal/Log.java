package dev.heddle.trace.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Events in the order of their arrival, in chunks. Any thread may add or read, without a lock.
 *
 * <p>A writer claims a place by an atomic increment, fills it, and releases its first word, which
 * is never zero. A reader acquires that word and passes over a place where it is still zero.
 */
final class Log {
  static final int WORDS = 8;

  private static final int EVENTS_PER_CHUNK = 256;

  /** An event's words and references, and a typical key, which the event keeps alive. */
  static final long CHUNK_BYTES = EVENTS_PER_CHUNK * (WORDS * Long.BYTES + 8L + 24);

  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

  /** Sees an event, whose words start at {@code at}. */
  interface Visitor {
    void visit(long[] words, int at, @Nullable String name, @Nullable Object key);
  }

  private static final class Chunk {
    final AtomicInteger claimed = new AtomicInteger();
    final long[] words = new long[EVENTS_PER_CHUNK * WORDS];
    final @Nullable Object[] labels = new Object[EVENTS_PER_CHUNK * 2];
    final @Nullable Chunk older;

    Chunk(@Nullable Chunk older) {
      this.older = older;
    }
  }

  private final BooleanSupplier mayGrow;
  private final AtomicReference<@Nullable Chunk> newest = new AtomicReference<>();
  private final AtomicLongArray dropped = new AtomicLongArray(Kind.values().length + 1);

  /** Makes a log that asks before it takes each {@link #CHUNK_BYTES}. */
  Log(BooleanSupplier mayGrow) {
    this.mayGrow = mayGrow;
  }

  /** Adds an event, and returns false if there is no room. */
  boolean add(
      long header,
      long start,
      long end,
      long a,
      long b,
      long c,
      long d,
      long e,
      @Nullable String name,
      @Nullable Object key) {
    Chunk chunk = newest.get();
    int index;
    while (chunk == null || (index = chunk.claimed.getAndIncrement()) >= EVENTS_PER_CHUNK) {
      if (!mayGrow.getAsBoolean()) {
        return false;
      }
      var _ = newest.compareAndSet(chunk, new Chunk(chunk));
      chunk = newest.get();
    }
    long[] words = chunk.words;
    int at = index * WORDS;
    words[at + 1] = start;
    words[at + 2] = end;
    words[at + 3] = a;
    words[at + 4] = b;
    words[at + 5] = c;
    words[at + 6] = d;
    words[at + 7] = e;
    chunk.labels[2 * index] = name;
    chunk.labels[2 * index + 1] = key;
    WORD.setRelease(words, at, header);
    return true;
  }

  void countDropped(Kind kind) {
    dropped.getAndIncrement(kind.code);
  }

  long dropped(Kind kind) {
    return dropped.get(kind.code);
  }

  void forEach(Visitor visitor) {
    List<Chunk> chunks = new ArrayList<>();
    for (Chunk chunk = newest.get(); chunk != null; chunk = chunk.older) {
      chunks.add(chunk);
    }
    for (Chunk chunk : chunks.reversed()) {
      for (int index = 0; index < EVENTS_PER_CHUNK; index++) {
        if ((long) WORD.getAcquire(chunk.words, index * WORDS) != 0) {
          String name = (String) chunk.labels[2 * index];
          visitor.visit(chunk.words, index * WORDS, name, chunk.labels[2 * index + 1]);
        }
      }
    }
  }
}
