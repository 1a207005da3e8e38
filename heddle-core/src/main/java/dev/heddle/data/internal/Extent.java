package dev.heddle.data.internal;

import dev.heddle.copy.Accessor;
import dev.heddle.copy.Box;
import dev.heddle.copy.Field;
import dev.heddle.copy.Layout;
import java.util.ArrayList;
import java.util.List;

/**
 * Addresses that cover some of a parcel's points: from {@code start} up to {@code end}, the first
 * {@code width} bytes of every {@code period}. With a period of 0, it is all of them.
 */
public record Extent(long start, long end, long period, long width) {
  /** Returns extents that cover a layout's points in memory at this address, and little else. */
  static List<Extent> of(Layout layout, long address) {
    List<Extent> extents = new ArrayList<>(1);
    for (Box box : layout.boxes()) {
      Extent open = null;
      for (Field field : layout.fields()) {
        Extent next = of(layout.field(field.id()), field.byteSize(), box, address);
        if (open != null && open.period == next.period && open.touches(next)) {
          next = open.with(next);
        } else if (open != null) {
          extents.add(open.simplified());
        }
        open = next;
      }
      if (open != null) {
        extents.add(open.simplified());
      }
    }
    return extents;
  }

  /** Takes the period from the outermost axis that has more than one point. */
  private static Extent of(Accessor values, long valueBytes, Box box, long address) {
    long[] first = new long[box.dimensions()];
    long[] last = new long[box.dimensions()];
    int outer = -1;
    for (int axis = first.length - 1; axis >= 0; axis--) {
      first[axis] = box.lower(axis);
      last[axis] = box.upper(axis) - 1;
      outer = box.extent(axis) > 1 ? axis : outer;
    }
    long start = address + offset(values, first);
    long end = address + offset(values, last) + valueBytes;
    if (outer < 0) {
      return new Extent(start, end, 0, valueBytes);
    }
    first[outer]++;
    long period = address + offset(values, first) - start;
    return new Extent(start, end, period, end - start - (box.extent(outer) - 1) * period);
  }

  private static long offset(Accessor values, long[] point) {
    return switch (point.length) {
      case 1 -> values.offset(point[0]);
      case 2 -> values.offset(point[0], point[1]);
      default -> values.offset(point[0], point[1], point[2]);
    };
  }

  private boolean touches(Extent other) {
    return other.start <= end && start <= other.end;
  }

  private Extent with(Extent other) {
    long least = Math.min(start, other.start);
    long firstEnd = Math.max(start + width, other.start + other.width);
    return new Extent(least, Math.max(end, other.end), period, firstEnd - least);
  }

  private Extent simplified() {
    return width >= period ? new Extent(start, end, 0, end - start) : this;
  }

  /** Returns where it starts within its period. */
  long phase() {
    return period == 0 ? 0 : Math.floorMod(start, period);
  }
}
