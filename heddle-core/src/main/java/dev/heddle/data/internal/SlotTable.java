package dev.heddle.data.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A space's slots by key, for any number of threads. Every task of a task space adds and removes an
 * entry, and with a {@code ConcurrentHashMap} they all wrote the cache line of its counter, which
 * every look-up reads. This table has no counter, and its slots are their own list nodes.
 *
 * <p>A writer locks a bucket by swapping a marker for its list. A look-up takes no lock, and so may
 * miss a slot while its bucket is locked or the table grows; {@link #putIfAbsent} never does.
 */
final class SlotTable<T> {
  private static final Object LOCKED = new Object();
  private static final Object MOVED = new Object();
  private static final int MAX_BUCKETS = 1 << 30;

  /** How many buckets are looked at to judge how full the table is. */
  private static final int SAMPLE = 64;

  /** Enough that the few live slots of a narrow graph seldom share a cache line of buckets. */
  private static final int INITIAL_BUCKETS = 1024;

  /** How many keys may have the same hash before a better one is sought, which takes a while. */
  private static final int MAX_ALIKE = 6;

  private static final int SPINS_BEFORE_YIELD = 100;

  /** Replaced under this monitor. A bucket is null, its first slot, or a marker. */
  private volatile AtomicReferenceArray<@Nullable Object> buckets =
      new AtomicReferenceArray<>(INITIAL_BUCKETS);

  /** Replaces the keys' own hash if that collides. Changes only while every bucket is MOVED. */
  private volatile @Nullable RecordHash betterHash;

  private volatile boolean soughtBetterHash;

  private int hash(Object key) {
    return hash(betterHash, key);
  }

  private static int hash(@Nullable RecordHash better, Object key) {
    int mixed = (better == null ? key.hashCode() : better.hash(key)) * 0x9E3779B9;
    return mixed ^ (mixed >>> 16);
  }

  /** Returns the slot with this key, or null if there is none or another thread is in the way. */
  @Nullable Slot<T> tryGet(Object key) {
    int hash = hash(key);
    AtomicReferenceArray<@Nullable Object> table = buckets;
    Object head = table.get(hash & (table.length() - 1));
    return head == LOCKED || head == MOVED ? null : find(asSlot(head), hash, key);
  }

  private static <T> @Nullable Slot<T> find(@Nullable Slot<T> head, int hash, Object key) {
    for (Slot<T> slot = head; slot != null; slot = slot.nextInBucket) {
      if (slot.hash == hash && key.equals(slot.key)) {
        return slot;
      }
    }
    return null;
  }

  private static int countHash(@Nullable Slot<?> head, int hash) {
    int count = 0;
    for (Slot<?> slot = head; slot != null; slot = slot.nextInBucket) {
      count += slot.hash == hash ? 1 : 0;
    }
    return count;
  }

  /** Adds a slot unless its key has one, and returns the one that the key has now. */
  Slot<T> putIfAbsent(Object key, Slot<T> slot) {
    while (true) {
      AtomicReferenceArray<@Nullable Object> table = buckets;
      slot.hash = hash(key);
      int index = slot.hash & (table.length() - 1);
      Object locked = lock(table, index, LOCKED);
      if (locked == MOVED) {
        continue;
      }
      Slot<T> head = asSlot(locked);
      boolean colliding = !soughtBetterHash && countHash(head, slot.hash) >= MAX_ALIKE;
      try {
        Slot<T> earlier = find(head, slot.hash, key);
        if (earlier != null) {
          return earlier;
        }
        slot.nextInBucket = head;
        head = slot;
      } finally {
        table.setRelease(index, head);
      }
      if (colliding) {
        seekBetterHash(key.getClass());
      } else if (locked != null && isCrowded(table, index)) {
        grow(table);
      }
      return slot;
    }
  }

  @SuppressWarnings("ReferenceEquality") // the key may have a newer slot
  void remove(Slot<T> slot) {
    while (true) {
      AtomicReferenceArray<@Nullable Object> table = buckets;
      int index = slot.hash & (table.length() - 1);
      Object locked = lock(table, index, LOCKED);
      if (locked == MOVED) {
        continue;
      }
      Slot<T> head = asSlot(locked);
      for (Slot<T> before = head; before != null; before = before.nextInBucket) {
        if (before.nextInBucket == slot) {
          before.nextInBucket = slot.nextInBucket;
        }
      }
      table.setRelease(index, head == slot ? slot.nextInBucket : head);
      // A handle that the user keeps must not keep its former neighbours alive.
      slot.nextInBucket = null;
      return;
    }
  }

  /** Swaps a marker in and returns the list; or returns MOVED once there is a newer table. */
  @SuppressWarnings("ThreadPriorityCheck") // the holder may have lost its core
  private @Nullable Object lock(
      AtomicReferenceArray<@Nullable Object> table, int index, Object marker) {
    for (int spins = 0; ; spins++) {
      Object head = table.get(index);
      if (head == MOVED) {
        awaitGrowth();
        return MOVED;
      } else if (head != LOCKED && table.compareAndSet(index, head, marker)) {
        return head;
      } else if (spins < SPINS_BEFORE_YIELD) {
        Thread.onSpinWait();
      } else {
        Thread.yield();
      }
    }
  }

  private synchronized void awaitGrowth() {}

  /**
   * Counts buckets in use rather than slots, which growing would not part if their hashes agree.
   */
  private static boolean isCrowded(AtomicReferenceArray<@Nullable Object> table, int index) {
    int used = 0;
    for (int i = index & -SAMPLE; i < (index & -SAMPLE) + SAMPLE; i++) {
      used += table.getPlain(i) == null ? 0 : 1;
    }
    return used > SAMPLE * 3 / 4;
  }

  @SuppressWarnings("ReferenceEquality")
  private synchronized void grow(AtomicReferenceArray<@Nullable Object> old) {
    if (buckets != old || old.length() == MAX_BUCKETS) {
      return;
    }
    var table = new AtomicReferenceArray<@Nullable Object>(2 * old.length());
    for (int i = 0; i < old.length(); i++) {
      spread(asSlot(lock(old, i, MOVED)), table);
    }
    buckets = table;
  }

  /** Hashes every slot anew. A writer that reads a new hash finds the old table all MOVED. */
  private synchronized void seekBetterHash(Class<?> keyType) {
    RecordHash better = soughtBetterHash ? null : RecordHash.of(keyType);
    soughtBetterHash = true;
    if (better == null) {
      return;
    }
    AtomicReferenceArray<@Nullable Object> old = buckets;
    var table = new AtomicReferenceArray<@Nullable Object>(old.length());
    for (int i = 0; i < old.length(); i++) {
      table.setPlain(i, lock(old, i, MOVED));
    }
    try {
      table = rehashed(table, better);
    } finally {
      buckets = table;
    }
  }

  /** Changes nothing if it throws, as a key's {@code hashCode} or a full heap can make it. */
  private AtomicReferenceArray<@Nullable Object> rehashed(
      AtomicReferenceArray<@Nullable Object> old, RecordHash better) {
    var table = new AtomicReferenceArray<@Nullable Object>(old.length());
    List<Slot<T>> slots = slotsOf(old);
    int[] hashes =
        slots.stream().mapToInt(s -> hash(better, Objects.requireNonNull(s.key))).toArray();
    betterHash = better;
    for (int i = 0; i < hashes.length; i++) {
      Slot<T> slot = slots.get(i);
      slot.hash = hashes[i];
      slot.nextInBucket = null;
      spread(slot, table);
    }
    return table;
  }

  private void spread(@Nullable Slot<T> list, AtomicReferenceArray<@Nullable Object> table) {
    for (Slot<T> slot = list; slot != null; ) {
      Slot<T> next = slot.nextInBucket;
      int index = slot.hash & (table.length() - 1);
      slot.nextInBucket = asSlot(table.getPlain(index));
      table.setPlain(index, slot);
      slot = next;
    }
  }

  synchronized List<Slot<T>> all() {
    return slotsOf(buckets);
  }

  private List<Slot<T>> slotsOf(AtomicReferenceArray<@Nullable Object> table) {
    List<Slot<T>> slots = new ArrayList<>();
    for (int i = 0; i < table.length(); i++) {
      if (table.get(i) != null) {
        Slot<T> head = asSlot(lock(table, i, LOCKED));
        try {
          for (Slot<T> slot = head; slot != null; slot = slot.nextInBucket) {
            slots.add(slot);
          }
        } finally {
          table.setRelease(i, head);
        }
      }
    }
    return slots;
  }

  /** Removes each slot after an action on it, which may remove it too. It needs no heap. */
  synchronized void drain(Consumer<Slot<?>> action) {
    AtomicReferenceArray<@Nullable Object> table = buckets;
    for (int i = 0; i < table.length(); i++) {
      for (Object head = table.get(i); head != null; head = table.get(i)) {
        Slot<T> slot = head == LOCKED ? null : asSlot(head);
        if (slot != null) {
          action.accept(slot);
          remove(slot);
        }
      }
    }
  }

  @SuppressWarnings("unchecked")
  private @Nullable Slot<T> asSlot(@Nullable Object head) {
    return (Slot<T>) head;
  }
}
