package dev.heddle.linalg.symbolic;

import java.util.List;

/**
 * One task of a factorisation. For each tile of its parcel in turn it loads the matrix's values if
 * it is the first, applies its updates to that tile, and finishes the tile unless it only updates.
 *
 * @param kind what it does after the updates
 * @param parcel the one parcel it changes
 * @param rank where it runs
 * @param first whether it is the first task of that parcel
 * @param updates by rising target
 * @param reads the other parcels it needs, rising
 * @param cost an estimate of its time, in flops
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
public record Step(
    Kind kind, int parcel, int rank, boolean first, List<Update> updates, int[] reads, long cost) {

  /** The three tasks of a tiled Cholesky factorisation. */
  public enum Kind {
    /** Factors diagonal blocks, and solves for any rows below them in the same tile. */
    FACTOR,
    /** Solves a tile with the factored diagonal block of its panel. */
    SOLVE,
    /** Only subtracts products. */
    UPDATE
  }
}
