package dev.heddle.linalg;

import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Tiling;
import java.util.Arrays;
import java.util.List;

/** Completes a solution of which each rank has computed some rows. */
final class Solutions {
  /** As many columns cross at a time as have about this many entries. */
  private static final int ENTRIES_AT_A_TIME = 1 << 22;

  /** One rank's rows of some columns, column after column. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Part(int rightHandSideHash, double[] entries) {}

  private Solutions() {}

  /** Gives every rank the rows of {@code x} whose diagonal blocks lie on the others. */
  static void share(FactorStorage storage, DenseMatrix b, DenseMatrix x) {
    Ranks ranks = storage.ranks();
    FactorPlan plan = storage.plan();
    Tiling tiling = plan.tiling();
    int[] order = tiling.order();
    int[] rankOfRow = new int[order.length];
    for (int at = 0; at < order.length; at++) {
      rankOfRow[order[at]] = plan.placement().ownerOf(plan.diagonalParcel(tiling.panelOf(at)));
    }
    int ownRows = (int) Arrays.stream(rankOfRow).filter(rank -> rank == ranks.own()).count();
    int hash = Arrays.hashCode(b.rawValues());
    int step = Math.max(1, ENTRIES_AT_A_TIME / Math.max(1, x.rows()));
    for (int first = 0; first < x.columns(); first += step) {
      int end = Math.min(first + step, x.columns());
      double[] own = new double[ownRows * (end - first)];
      for (int column = first, next = 0; column < end; column++) {
        for (int row = 0; row < x.rows(); row++) {
          if (rankOfRow[row] == ranks.own()) {
            own[next++] = x.get(row, column);
          }
        }
      }
      List<Part> parts = ranks.gather(Part.class, new Part(hash, own));
      Ranks.requireAlike(parts, Part::rightHandSideHash, "right-hand side");
      int[] next = new int[ranks.count()];
      for (int column = first; column < end; column++) {
        for (int row = 0; row < x.rows(); row++) {
          int rank = rankOfRow[row];
          x.set(row, column, parts.get(rank).entries[next[rank]++]);
        }
      }
    }
  }
}
