package dev.heddle.linalg;

import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Scope;
import dev.heddle.graph.Graph;
import dev.heddle.linalg.kernel.View;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Tile;
import java.lang.foreign.MemorySegment;

/**
 * The parcels of one factor, in a scope that outlives the graphs that write and read them. They
 * have no owner, because each lives where the plan last has it written.
 */
final class FactorStorage implements AutoCloseable {
  private final Ranks ranks;
  private final FactorPlan plan;
  private final Scope scope;
  private final DataSpace<Integer, MemorySegment> parcels;

  FactorStorage(Ranks ranks, FactorPlan plan) {
    this.ranks = ranks;
    this.plan = plan;
    scope = ranks.heddle().scope();
    parcels = scope.dataSpace("L", Integer.class, key -> Layout.doubles(plan.entriesIn(key)));
  }

  Graph openGraph() {
    return ranks.heddle().graph();
  }

  Ranks ranks() {
    return ranks;
  }

  FactorPlan plan() {
    return plan;
  }

  DataSpace<Integer, MemorySegment> parcels() {
    return parcels;
  }

  /** Returns the rows of a tile from one place in the row lists up to another. */
  View rows(Operands operands, Tile tile, int start, int end) {
    return new View(
        operands.get(plan.parcelOf(tile)),
        (long) plan.originOf(tile) + start - tile.rowStart(),
        end - start,
        tile.width(),
        1,
        tile.height());
  }

  /** Returns the square at the top of a diagonal tile. */
  View diagonalBlock(Operands operands, Tile tile) {
    return rows(operands, tile, tile.rowStart(), tile.belowStart());
  }

  /** Returns the rows of a tile that lie below its panel's diagonal block. */
  View below(Operands operands, Tile tile) {
    return rows(operands, tile, tile.belowStart(), tile.rowEnd());
  }

  @Override
  public void close() {
    scope.close();
  }
}
