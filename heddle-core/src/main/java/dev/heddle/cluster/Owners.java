package dev.heddle.cluster;

import dev.heddle.copy.Box;
import dev.heddle.machine.Place;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * Ownership functions that spread keys over ranks. They are pure, and safe for any thread.
 *
 * {@snippet :
 * int ranks = heddle.ranks();
 * accounts.owner(Owners.cyclic(ranks));                          // Integer or Long keys
 * cells.owner(Owners.block(width, ranks, Cell::column));         // record keys
 * tiles.owner(Owners.blockCyclic(ranks, Tile::row, Tile::column));
 * image.owner(Owners.block(height, ranks, box -> box.lower(0))); // a tiled array, in bands
 * matrix.owner(Owners.blockCyclic(ranks, 256, 256));             // one with tiles of that size
 * }
 *
 * <p>Every method throws {@link IllegalArgumentException} for a count or size that isn't positive.
 */
public final class Owners {
  private Owners() {}

  /** Like {@link #block(long, int, ToLongFunction)}, for keys that are their own index. */
  public static Function<Number, Place> block(long count, int ranks) {
    return block(count, ranks, Number::longValue);
  }

  /**
   * Gives each rank one run of the indices from 0 up to but excluding {@code count}. The runs
   * differ in length by at most one, and the longer come first. The function throws {@link
   * IllegalArgumentException} for any other index.
   */
  public static <K> Function<K, Place> block(
      long count, int ranks, ToLongFunction<? super K> index) {
    requirePositive("count", count);
    requirePositive("ranks", ranks);
    Objects.requireNonNull(index, "index");
    long length = count / ranks;
    long longerRuns = count % ranks;
    long inLongerRuns = longerRuns * (length + 1);
    return key -> {
      long at = index.applyAsLong(key);
      if (at < 0 || at >= count) {
        throw new IllegalArgumentException(
            "The key %s has the index %d, outside 0 to %d".formatted(key, at, count - 1));
      }
      return Place.rank((int) (at < inLongerRuns ? at / (length + 1) : (at - longerRuns) / length));
    };
  }

  /** Like {@link #cyclic(int, ToLongFunction)}, for keys that are their own index. */
  public static Function<Number, Place> cyclic(int ranks) {
    return cyclic(ranks, Number::longValue);
  }

  /** Deals indices to the ranks in turn: an index's rank is its floor modulus by {@code ranks}. */
  public static <K> Function<K, Place> cyclic(int ranks, ToLongFunction<? super K> index) {
    requirePositive("ranks", ranks);
    Objects.requireNonNull(index, "index");
    return key -> Place.rank(Math.floorMod(index.applyAsLong(key), ranks));
  }

  /**
   * Repeats a grid of the ranks over the rows and columns of a matrix of blocks. The grid is as
   * square as {@code ranks} allows, no taller than wide, and numbered row by row.
   */
  public static <K> Function<K, Place> blockCyclic(
      int ranks, ToLongFunction<? super K> row, ToLongFunction<? super K> column) {
    requirePositive("ranks", ranks);
    Objects.requireNonNull(row, "row");
    Objects.requireNonNull(column, "column");
    int height = gridHeight(ranks);
    int width = ranks / height;
    return key ->
        Place.rank(
            Math.floorMod(row.applyAsLong(key), height) * width
                + Math.floorMod(column.applyAsLong(key), width));
  }

  /**
   * Like {@link #blockCyclic(int, ToLongFunction, ToLongFunction)}, for the tiles of an array of
   * two or three dimensions. A tile belongs to the block that holds its first point.
   *
   * @param blockRows a block's extent on axis 0, usually a tile's
   * @param blockColumns its extent on axis 1
   */
  public static Function<Box, Place> blockCyclic(int ranks, long blockRows, long blockColumns) {
    requirePositive("blockRows", blockRows);
    requirePositive("blockColumns", blockColumns);
    return blockCyclic(
        ranks,
        box -> Math.floorDiv(box.lower(0), blockRows),
        box -> Math.floorDiv(box.lower(1), blockColumns));
  }

  private static int gridHeight(int ranks) {
    int height = (int) Math.sqrt(ranks);
    while (ranks % height != 0) {
      height--;
    }
    return height;
  }

  private static void requirePositive(String name, long value) {
    if (value < 1) {
      throw new IllegalArgumentException(name + " must be at least 1, but is " + value);
    }
  }
}
