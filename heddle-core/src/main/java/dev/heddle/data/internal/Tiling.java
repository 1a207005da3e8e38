package dev.heddle.data.internal;

import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A regular grid of tiles over an array's bounds. */
public final class Tiling implements TiledArray {
  private final Layout layout;
  private final Box bounds;
  private final long[] tileExtents;
  private final @Nullable MemorySegment wrapped;
  private final SlotSpace<Box, MemorySegment> tiles;

  Tiling(Store scope, String name, Layout layout, @Nullable MemorySegment wrapped, long[] extents) {
    this.layout = layout;
    this.bounds = layout.bounds();
    this.tileExtents = extents.clone();
    this.wrapped = wrapped;
    if (tileExtents.length != bounds.dimensions()
        || Arrays.stream(tileExtents).anyMatch(e -> e < 1)) {
      throw new IllegalArgumentException(
          "%s needs %d positive tile extent(s), not %s"
              .formatted(name, bounds.dimensions(), Arrays.toString(tileExtents)));
    }
    if (layout.boxes().stream().mapToLong(Box::volume).sum() != bounds.volume()) {
      throw new IllegalArgumentException(name + " cannot be tiled: its layout has gaps");
    }
    this.tiles = scope.register(new SlotSpace<>(scope, name, Box.class, this::makeTile));
  }

  private Slot<MemorySegment> makeTile(Slot.Family<MemorySegment> family, Box box) {
    List<Box> touched = box.dimensions() == bounds.dimensions() ? boxes(box) : List.of();
    if (touched.size() != 1 || !touched.getFirst().equals(box)) {
      throw new IllegalArgumentException(
          "%s is not a tile of %s, which has tiles of %s over %s"
              .formatted(box, this, Arrays.toString(tileExtents), bounds));
    }
    Layout dense = layout.dense(box);
    if (wrapped == null) {
      return new DenseSlot(family, box, dense, null);
    }
    OptionalLong offset = layout.contiguousOffset(box);
    return offset.isPresent()
        ? new DenseSlot(family, box, dense, wrapped.asSlice(offset.getAsLong(), dense.byteSize()))
        : new StridedSlot(family, box, layout, wrapped);
  }

  /** Computes each box on demand. */
  @Override
  public List<Box> boxes(Box region) {
    Box inside = bounds.intersect(Objects.requireNonNull(region, "region"));
    if (inside.isEmpty()) {
      return List.of();
    }
    long[] first = new long[bounds.dimensions()];
    long[] counts = new long[bounds.dimensions()];
    for (int axis = 0; axis < first.length; axis++) {
      first[axis] = (inside.lower(axis) - bounds.lower(axis)) / tileExtents[axis];
      long last = (inside.upper(axis) - 1 - bounds.lower(axis)) / tileExtents[axis];
      counts[axis] = last - first[axis] + 1;
    }
    long total = Box.of(counts).volume();
    if (total > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(this + " has too many tiles in " + region + ": " + total);
    }
    return new AbstractList<>() {
      @Override
      public Box get(int index) {
        long rest = Objects.checkIndex(index, total);
        long[] indices = new long[first.length];
        for (int axis = first.length - 1; axis >= 0; axis--) {
          indices[axis] = first[axis] + rest % counts[axis];
          rest /= counts[axis];
        }
        return boxAt(indices);
      }

      @Override
      public int size() {
        return (int) total;
      }
    };
  }

  private Box boxAt(long[] indices) {
    Box box = null;
    for (int axis = 0; axis < indices.length; axis++) {
      long lower = bounds.lower(axis) + indices[axis] * tileExtents[axis];
      long upper = lower + Math.min(tileExtents[axis], bounds.upper(axis) - lower);
      box = box == null ? Box.range(lower, upper) : box.by(lower, upper);
    }
    return Objects.requireNonNull(box);
  }

  @Override
  public Layout layout() {
    return layout;
  }

  @Override
  public List<Box> boxes() {
    return boxes(bounds);
  }

  @Override
  public Slot<MemorySegment> at(Box tile) {
    return tiles.at(tile);
  }

  @Override
  public Slot<MemorySegment> tile(long... indices) {
    boolean exists = indices.length == bounds.dimensions();
    for (int axis = 0; exists && axis < indices.length; axis++) {
      long count = Math.ceilDiv(bounds.extent(axis), tileExtents[axis]);
      exists = indices[axis] >= 0 && indices[axis] < count;
    }
    if (!exists) {
      throw new IllegalArgumentException(this + " has no tile " + Arrays.toString(indices));
    }
    return at(boxAt(indices));
  }

  @Override
  public TiledArray owner(Function<? super Box, Place> owner) {
    tiles.owner(owner);
    return this;
  }

  @Override
  public String toString() {
    return tiles.toString();
  }
}
