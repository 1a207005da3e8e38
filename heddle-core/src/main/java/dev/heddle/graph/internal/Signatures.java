package dev.heddle.graph.internal;

import static dev.heddle.graph.internal.Program.mix;

import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.SlotSpace;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Hashes what a call says, for the {@link Program}. It leaves out what cannot change a result and
 * may differ between ranks: devices, priorities, scratch memory and completion stages. It belongs
 * to the submitter.
 *
 * <p>A parcel is known by its key, its name and how many of that name the graph made before. Shared
 * data cannot be counted so, since a rank may have made more for its local graphs; there the order
 * counts in which this graph's parcels of one name were made.
 */
final class Signatures {
  private final Cluster cluster;
  final Bodies bodies;

  /** The hash of each shared space, and of each shared parcel that stands alone. */
  private final Map<Object, Long> sharedFamilies = new WeakHashMap<>(4);

  /** The same hashes, by name and serial number. */
  private final Map<String, NavigableMap<Long, Long>> namesakes = new HashMap<>();

  Signatures(Cluster cluster) {
    this.cluster = cluster;
    this.bodies = new Bodies(cluster);
  }

  long ofParcel(Chain<?> chain) {
    Whereabouts<?> where = chain.whereabouts();
    if (where.signature == 0) {
      Whereabouts.Id id = where.holder() == Whereabouts.EVERY_RANK ? null : where.id;
      long hash = compute(chain.slot);
      // What an earlier graph wrote is known by that write.
      where.signature = id == null ? hash : mix(mix(hash, id.graph()), id.number());
    }
    return where.signature;
  }

  /** Forgets a freed parcel that stands alone, at the same call on every rank. */
  void forget(Slot<?> slot) {
    NavigableMap<Long, Long> used = namesakes.get(slot.familyName());
    if (sharedFamilies.remove(slot) != null && used != null) {
      used.remove(slot.familySerial());
      if (used.isEmpty()) {
        namesakes.remove(slot.familyName());
      }
    }
  }

  private long compute(Slot<?> slot) {
    long family;
    if (slot.scope().isShared()) {
      family = ofSharedFamily(slot);
    } else {
      // The twin of a shared parcel has that one's serial number. A stand-in is a once parcel.
      boolean counted = slot.isOnce() || !slot.isTwin();
      family = Fingerprint.ofFamily(slot.familyName(), counted ? slot.familySerial() : 0);
    }
    return mix(family, Fingerprint.ofKey(cluster, slot.key()));
  }

  private long ofSharedFamily(Slot<?> slot) {
    SlotSpace<?, ?> space = slot.space();
    Object family = space != null ? space : slot;
    Long hash = sharedFamilies.get(family);
    if (hash == null) {
      NavigableMap<Long, Long> used =
          namesakes.computeIfAbsent(slot.familyName(), _ -> new TreeMap<>());
      Map.Entry<Long, Long> older = used.lowerEntry(slot.familySerial());
      hash =
          mix(
              Fingerprint.ofFamily(slot.familyName(), ~used.size()),
              older == null ? 0 : older.getValue());
      used.put(slot.familySerial(), hash);
      sharedFamilies.put(family, hash);
    }
    return hash;
  }

  /**
   * Returns the hash of one binding of a task on {@code rank}, or 0 if it doesn't count.
   *
   * @param chain that of its rewritable parcel, if it has one
   */
  long ofUse(Binding<?> binding, @Nullable Chain<?> chain, int rank) {
    long hash = 0;
    Slot<?> slot = binding.slot();
    if (slot != null) {
      hash = chain != null ? mix(ofParcel(chain), chain.whereabouts().holder()) : compute(slot);
      hash = mix(hash, (binding.writes() ? 2 : 0) + (binding.readsContents() ? 1 : 0));
      // A local graph may have written a shared parcel on some ranks only.
      if (chain != null
          && (binding.readsContents() || !binding.writes())
          && rank != OnceTraffic.homeOf(chain.slot)) {
        hash = mix(hash, chain.whereabouts().blank ? 1 : 0);
      }
    }
    return switch (binding) {
      case Temporary.Gather gather -> cluster.fingerprintOf(gather.layout());
      case Event.AfterTask after -> after.earlier.sequence >> Program.SEQUENCE_SHIFT;
      case Output.Take<?> take -> mix(hash, compute(take.from));
      case RankReduction.Contribution<?> share ->
          mix(
              hash,
              share.merge instanceof ValueMerge values
                  ? Fingerprint.ofKey(cluster, values.operator)
                  : bodies.ofMerge(share.merge));
      default -> hash;
    };
  }
}
