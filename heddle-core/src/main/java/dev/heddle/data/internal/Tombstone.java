package dev.heddle.data.internal;

import org.jspecify.annotations.Nullable;

/**
 * Marks a parcel that has been freed.
 *
 * @param graph stands for the graph that freed it, without keeping that alive
 * @param unwrittenEpochs how many task spaces that graph had defined when the parcel was first
 *     written. Those still see it as zeros.
 */
public record Tombstone(@Nullable Object graph, int unwrittenEpochs) {
  /** For a parcel that no task space sees as never written. */
  public static final Tombstone PLAIN = new Tombstone(null, 0);
}
