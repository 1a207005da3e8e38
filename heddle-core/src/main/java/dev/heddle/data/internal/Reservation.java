package dev.heddle.data.internal;

import dev.heddle.queue.AsyncValue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that one task needs on one device. It is granted whole.
 *
 * @param band the task's priority; of the lowest band's reservations, the first to arrive is next
 * @param owner the task's graph, which may withdraw it
 * @param granted ends when every need has its buffer, or fails if they can never have them
 */
public record Reservation(
    int device, List<Need> needs, int band, Store owner, AsyncValue<@Nullable Void> granted) {
  /** Makes a reservation that has not been granted. */
  public Reservation(int device, List<Need> needs, int band, Store owner) {
    this(device, needs, band, owner, AsyncValue.<@Nullable Void>pending());
  }

  /** Returns the need for a replica of the parcel, if there is one. */
  public @Nullable Need needOf(NativeSlot slot) {
    for (int i = 0; i < needs.size(); i++) {
      if (slot.equals(needs.get(i).slot)) {
        return needs.get(i);
      }
    }
    return null;
  }
}
