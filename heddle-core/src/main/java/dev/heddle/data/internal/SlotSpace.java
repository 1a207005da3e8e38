package dev.heddle.data.internal;

import dev.heddle.data.DataSpace;
import dev.heddle.machine.Place;
import java.lang.invoke.MethodType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** The live parcels of a data space, and the keys of those that were freed last. */
public final class SlotSpace<K, T> implements DataSpace<K, T> {
  private static final int REMEMBERED_FREES = 65_536;

  private final Slot.Family<T> family;
  private final Class<K> keyType;
  private final BiFunction<Slot.Family<T>, K, Slot<T>> factory;
  final SlotTable<T> slots = new SlotTable<>();

  // Set before the first parcel is made.
  private volatile @Nullable Function<? super K, Place> owner;
  private volatile @Nullable ToIntFunction<? super K> readers;
  private volatile @Nullable Predicate<? super K> kept;
  private volatile boolean used;

  // Guarded by this monitor, and not used for once parcels.
  private final SequencedMap<Object, Tombstone> freed = new LinkedHashMap<>();
  private int liveParcels;

  /** Set by the scope before the space is published. */
  long id;

  SlotSpace(
      Store scope, String name, Class<K> keyType, BiFunction<Slot.Family<T>, K, Slot<T>> factory) {
    long serial = scope.nextSerial(Objects.requireNonNull(name, "name"));
    this.family = new Slot.Family<>(scope, name, serial, this, false);
    this.keyType = checkKeyType(name, keyType);
    this.factory = factory;
  }

  /** Returns the class of a space's keys, boxed, or refuses one that cannot serve. */
  public static <K> Class<K> checkKeyType(String name, Class<K> keyType) {
    if (keyType.isArray()) {
      throw new IllegalArgumentException(
          "The keys of "
              + name
              + " cannot be arrays, which are compared by identity: use a record");
    }
    return boxed(keyType);
  }

  @SuppressWarnings("unchecked") // int.class is a Class<Integer>
  static <C> Class<C> boxed(Class<C> type) {
    return type.isPrimitive() ? (Class<C>) MethodType.methodType(type).wrap().returnType() : type;
  }

  @Override
  public Slot<T> at(K key) {
    Slot<T> slot = slots.tryGet(Objects.requireNonNull(key, "key"));
    return slot != null ? slot : make(key, null);
  }

  /** Returns what ranks that make the same spaces in the same order all call one of them. */
  public static long id(int number, String name) {
    return (long) number << 32 | Integer.toUnsignedLong(name.hashCode());
  }

  public long id() {
    return id;
  }

  /** See {@link Slot#familySerial}. */
  public long serial() {
    return family.serial();
  }

  /** Returns the parcels that have been named and not freed. */
  public List<Slot<T>> parcels() {
    return slots.all();
  }

  public Class<K> keyType() {
    return keyType;
  }

  public Slot<T> lookUp(Object key) {
    return at(keyType.cast(key));
  }

  /** Returns the parcel that has the key of a freed one. */
  Slot<T> revive(Object key) {
    Slot<T> slot = slots.tryGet(key);
    return slot != null ? slot : make(keyType.cast(key), Tombstone.PLAIN);
  }

  private Slot<T> make(K key, @Nullable Tombstone ifNotRemembered) {
    family.scope().checkOpen(family.name());
    if (!used) {
      used = true;
    }
    Slot<T> slot = factory.apply(family, keyType.cast(key));
    Function<? super K, Place> owners = owner;
    if (owners != null) {
      Place place = owners.apply(key);
      slot.owner = family.scope().memory().places().within(place);
      slot.ownerRank = place.rankId().orElse(Places.ANY);
    }
    slot.readers = readersOf(key, slot);
    if (!slot.isOnce()) {
      return add(key, slot, ifNotRemembered);
    }
    // Nothing here would ever take such a parcel off the list again.
    slot.elsewhere = family.scope().isElsewhere(slot);
    return slot.elsewhere ? slot : slots.putIfAbsent(key, slot);
  }

  @SuppressWarnings("ReferenceEquality")
  private synchronized Slot<T> add(K key, Slot<T> slot, @Nullable Tombstone ifNotRemembered) {
    slot.tombstone = freed.getOrDefault(key, ifNotRemembered);
    Slot<T> listed = slots.putIfAbsent(key, slot);
    if (listed == slot && liveParcels++ == 0) {
      family.scope().list(this);
    }
    return listed;
  }

  /** Makes the next parcel with this key start as freed. */
  public synchronized void rememberFree(Object key, Tombstone mark) {
    freed.putLast(key, mark);
    if (freed.size() > REMEMBERED_FREES) {
      freed.pollFirstEntry();
    }
  }

  /** Takes a freed parcel out. The scope has no use for a space that has none left. */
  synchronized void remove(Slot<T> slot) {
    slots.remove(slot);
    if (--liveParcels == 0) {
      family.scope().unlist(this);
    }
  }

  private int readersOf(K key, Slot<T> slot) {
    ToIntFunction<? super K> counts = readers;
    if (counts == null) {
      return Slot.REWRITABLE;
    }
    Predicate<? super K> keeps = kept;
    if (keeps != null && keeps.test(key)) {
      return Slot.KEPT;
    }
    int count = counts.applyAsInt(key);
    if (count < 0 || count == Integer.MAX_VALUE) {
      throw new IllegalArgumentException(slot + " cannot have " + count + " readers");
    }
    return count;
  }

  @Override
  public DataSpace<K, T> owner(Function<? super K, Place> owner) {
    checkUnused("owner");
    this.owner = Objects.requireNonNull(owner, "owner");
    return this;
  }

  @Override
  public DataSpace<K, T> once(ToIntFunction<? super K> readers) {
    checkUnused("once");
    if (family.scope().isShared()) {
      throw new IllegalStateException(
          "Only a graph's own spaces can be once: make " + this + " from the graph");
    }
    this.readers = Objects.requireNonNull(readers, "readers");
    return this;
  }

  @Override
  public DataSpace<K, T> once() {
    return once(_ -> 0).keep(_ -> true);
  }

  @Override
  public DataSpace<K, T> keep(Predicate<? super K> kept) {
    checkUnused("keep");
    if (readers == null) {
      throw new IllegalStateException("Call once on " + this + " before keep");
    }
    this.kept = Objects.requireNonNull(kept, "kept");
    return this;
  }

  private void checkUnused(String option) {
    if (used) {
      throw new IllegalStateException(
          "Call " + option + " on " + this + " before using any of its parcels");
    }
  }

  @Override
  public String toString() {
    return family.name();
  }
}
