package dev.heddle.data.internal;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What one of several ranks notes about its data, in order to compare that with the other ranks'.
 * Each graph has one, and the shared scopes of a runtime have one between them. It keeps no data
 * alive. Any thread.
 */
public final class Registry {
  /** A program that makes up names without end counts only the latest. */
  private static final int MOST_NAMES = 4096;

  // Guarded by this monitor.
  private final LinkedHashMap<String, Long> counts = new LinkedHashMap<>();
  private final Set<Object> made = Collections.newSetFromMap(new WeakHashMap<>());
  private final Map<Slot<?>, Long> digests = new WeakHashMap<>();

  Registry() {}

  /** Returns how many spaces and lone parcels of this name were made before. */
  synchronized long nextSerial(String name) {
    Long earlier = counts.remove(name);
    long serial = earlier == null ? 0 : earlier;
    counts.put(name, serial + 1);
    if (counts.size() > MOST_NAMES) {
      counts.pollFirstEntry();
    }
    return serial;
  }

  synchronized void add(Object spaceOrSlot) {
    made.add(spaceOrSlot);
  }

  /** Returns each {@link SlotSpace}, and each {@link Slot} that stands alone. */
  public synchronized List<Object> made() {
    return List.copyOf(made);
  }

  /** Returns the digest of a parcel's contents, if one has been kept since they last changed. */
  public synchronized @Nullable Long digestOf(Slot<?> slot) {
    return digests.get(slot);
  }

  public synchronized void keepDigest(Slot<?> slot, long digest) {
    digests.put(slot, digest);
  }

  public synchronized void forgetDigest(Slot<?> slot) {
    digests.remove(slot);
  }
}
