package dev.heddle.data.internal;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Finds the values whose extents may share a byte with a given one, in a time that depends on how
 * many lie near it and not on how many there are. For one thread at a time.
 *
 * <p>It is a hierarchical grid. An extent of up to 2^k bytes is filed on level k, in the cell of
 * 2^k bytes where it starts. Within a cell, extents of one period are sorted by phase, which keeps
 * the columns of a matrix and the fields of an array of structs apart.
 */
public final class ExtentIndex<V> {
  private record Entry<V>(Extent extent, V value) {}

  /** The extents of one period in one cell. */
  private static final class Row<V> {
    final NavigableMap<Long, Set<Entry<V>>> byPhase = new TreeMap<>();

    // Bounds on all that it has held.
    long widest;
    long start = Long.MAX_VALUE;
    long end = Long.MIN_VALUE;
  }

  /** By level, cell and period. */
  private final Map<Integer, NavigableMap<Long, Map<Long, Row<V>>>> levels = new HashMap<>();

  private static int levelOf(Extent extent) {
    return Long.SIZE - Long.numberOfLeadingZeros(extent.end() - extent.start() - 1);
  }

  public void add(Extent extent, V value) {
    int level = levelOf(extent);
    Row<V> row =
        levels
            .computeIfAbsent(level, _ -> new TreeMap<>())
            .computeIfAbsent(extent.start() >> level, _ -> new HashMap<>(2))
            .computeIfAbsent(extent.period(), _ -> new Row<>());
    row.widest = Math.max(row.widest, extent.width());
    row.start = Math.min(row.start, extent.start());
    row.end = Math.max(row.end, extent.end());
    row.byPhase
        .computeIfAbsent(extent.phase(), _ -> new HashSet<>(2))
        .add(new Entry<>(extent, value));
  }

  /** Removes what {@link #add} added, if a full heap let it, and whatever that leaves empty. */
  public void remove(Extent extent, V value) {
    int level = levelOf(extent);
    var cells = levels.get(level);
    var rows = cells == null ? null : cells.get(extent.start() >> level);
    Row<V> row = rows == null ? null : rows.get(extent.period());
    Set<Entry<V>> entries = row == null ? null : row.byPhase.get(extent.phase());
    if (cells == null || rows == null || row == null || entries == null) {
      return;
    }
    entries.remove(new Entry<>(extent, value));
    if (entries.isEmpty()) {
      row.byPhase.remove(extent.phase());
    }
    if (row.byPhase.isEmpty()) {
      rows.remove(extent.period());
    }
    if (rows.isEmpty()) {
      cells.remove(extent.start() >> level);
    }
    if (cells.isEmpty()) {
      levels.remove(level);
    }
  }

  /** Adds to {@code found} every value that shares a byte with the extent, and some near misses. */
  public void findNear(Extent extent, Set<V> found) {
    levels.forEach(
        (level, cells) -> {
          long first = (extent.start() >> level) - 1;
          for (var rows : cells.subMap(first, true, (extent.end() - 1) >> level, true).values()) {
            rows.forEach((period, row) -> findInRow(extent, period, row, found));
          }
        });
  }

  private void findInRow(Extent extent, long period, Row<V> row, Set<V> found) {
    if (row.end <= extent.start() || extent.end() <= row.start) {
      return;
    }
    long width = period == extent.period() ? extent.width() : extent.end() - extent.start();
    if (width >= period) {
      collect(extent, row.byPhase.values(), found);
      return;
    }
    // An extent's bytes may run past the end of a period into the next.
    for (int turn = -1; turn <= 1; turn++) {
      long phase = Math.floorMod(extent.start(), period) + turn * period;
      var near = row.byPhase.subMap(phase - row.widest, false, phase + width, false);
      collect(extent, near.values(), found);
    }
  }

  private void collect(Extent extent, Collection<Set<Entry<V>>> candidates, Set<V> found) {
    for (Set<Entry<V>> entries : candidates) {
      for (Entry<V> entry : entries) {
        if (entry.extent.start() < extent.end() && extent.start() < entry.extent.end()) {
          found.add(entry.value);
        }
      }
    }
  }
}
