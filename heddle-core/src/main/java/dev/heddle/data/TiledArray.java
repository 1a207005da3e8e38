package dev.heddle.data;

import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Tiling;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;

/**
 * An array of one to three dimensions, cut into tiles that are parcels. A task writes whole tiles
 * and may read any box. Tiles at the upper edges are smaller where the sizes don't divide. A body
 * always sees a tile densely packed, in the array's coordinates. Any thread may use this handle,
 * until its {@link Scope} closes.
 */
public sealed interface TiledArray permits Tiling {
  /** Returns the layout of the whole array. */
  Layout layout();

  /** Returns the box of every tile, with the last axis varying fastest. */
  List<Box> boxes();

  /**
   * Returns the whole box of every tile that shares a point with {@code region}, in the same order.
   * The region may reach beyond the array.
   *
   * @throws IllegalArgumentException if it has another number of dimensions
   */
  List<Box> boxes(Box region);

  /**
   * Returns the tile that has exactly this box.
   *
   * @throws IllegalArgumentException if none has
   */
  Parcel<MemorySegment> at(Box tile);

  /**
   * Returns a tile by its number on each axis, counted from 0.
   *
   * @throws IllegalArgumentException if there is no such tile
   */
  Parcel<MemorySegment> tile(long... indices);

  /** Says where each tile lives, as {@link DataSpace#owner} does. */
  TiledArray owner(Function<? super Box, Place> owner);
}
