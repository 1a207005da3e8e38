package dev.heddle.data.internal;

import dev.heddle.device.internal.DeviceBuffer;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.TreeMap;

/**
 * Whose data lies in the free parts of a device's memory, as far as that is known. An {@code
 * overwrite} that gets its own scope's needs no clearing. Guarded as its {@link DeviceShelf} is.
 */
final class Leftovers {
  /** Less is cleared sooner than it is kept track of. */
  private static final long LEAST_BYTES = 64 * 1024;

  private record Range(long end, WeakReference<Store> scope) {}

  private final TreeMap<Long, Range> byStart = new TreeMap<>();

  /** Notes a buffer that is being freed, every byte of which a scope has filled. */
  void add(DeviceBuffer buffer, Store scope) {
    if (buffer.byteSize() >= LEAST_BYTES) {
      long end = buffer.offset() + buffer.byteSize();
      byStart.put(buffer.offset(), new Range(end, new WeakReference<>(scope)));
    }
  }

  /** Forgets what lay in a new buffer, and returns whether all of that was this scope's. */
  boolean take(DeviceBuffer buffer, Store scope) {
    long start = buffer.offset();
    long end = start + buffer.byteSize();
    boolean own = false;
    for (Map.Entry<Long, Range> last;
        (last = byStart.lowerEntry(end)) != null && last.getValue().end > start; ) {
      Range range = last.getValue();
      own = last.getKey() <= start && range.end >= end && range.scope.refersTo(scope);
      byStart.remove(last.getKey());
    }
    return own;
  }
}
