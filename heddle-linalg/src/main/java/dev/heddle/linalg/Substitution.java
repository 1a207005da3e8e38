package dev.heddle.linalg;

import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.linalg.kernel.Kernels;
import dev.heddle.linalg.kernel.View;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Panel;
import dev.heddle.linalg.symbolic.ParcelSet;
import dev.heddle.linalg.symbolic.Step;
import dev.heddle.linalg.symbolic.Tile;
import dev.heddle.linalg.symbolic.Tiling;
import dev.heddle.linalg.symbolic.Update;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Forward and backward substitution for one batch of right-hand sides, as a graph.
 *
 * <p>The unknowns are cut like the factor's columns: a piece has the number of the parcel that
 * holds its diagonal blocks. It is stored transposed, with a row for each right-hand side, as if
 * those were further rows of the matrix. Going forward is then the factorisation's own steps on
 * those rows. Going backward, each tile gathers the unknowns of its rows and takes them from its
 * panel's. Either way a task changes one piece, so separate branches of the forest run in parallel.
 *
 * <p>Every task runs where its part of the factor lies, so only pieces pass between ranks. A piece
 * ends with its diagonal block, and that rank alone has its unknowns until they are shared.
 */
final class Substitution {
  /** Enough right-hand sides to hide the cost of reading the factor. */
  private static final int BATCH = 96;

  private static final int[] EVERY_SIDE = IntStream.range(0, BATCH).toArray();

  private final FactorStorage storage;
  private final FactorPlan plan;
  private final Tiling tiling;
  private final Kernels kernels;
  private final Graph graph;
  private final DenseMatrix b;
  private final DenseMatrix x;
  private final int firstSide;
  private final int sides;
  private final DataSpace<Integer, MemorySegment> pieces;

  // Used only while submitting.
  private final ParcelSet parcelsRead;
  private final ParcelSet piecesRead;

  static DenseMatrix solve(FactorStorage storage, Kernels kernels, DenseMatrix b) {
    DenseMatrix x = DenseMatrix.zeros(b.rows(), b.columns());
    for (int first = 0; first < b.columns() && b.rows() > 0; first += BATCH) {
      try (Graph graph = storage.openGraph()) {
        new Substitution(storage, kernels, graph, b, x, first).run();
      }
    }
    if (storage.ranks().count() > 1) {
      Solutions.share(storage, b, x);
    }
    return x;
  }

  private Substitution(
      FactorStorage storage,
      Kernels kernels,
      Graph graph,
      DenseMatrix b,
      DenseMatrix x,
      int first) {
    this.storage = storage;
    this.plan = storage.plan();
    this.tiling = plan.tiling();
    this.kernels = kernels;
    this.graph = graph;
    this.b = b;
    this.x = x;
    firstSide = first;
    sides = Math.min(BATCH, b.columns() - first);
    pieces = graph.dataSpace("x", Integer.class, this::layoutOf);
    parcelsRead = new ParcelSet(plan.parcelCount());
    piecesRead = new ParcelSet(plan.parcelCount());
  }

  private Layout layoutOf(int piece) {
    Panel last = plan.tilesIn(piece).getLast().panel();
    return Layout.doubles(last.firstColumn() + last.width() - firstColumnOf(piece), sides);
  }

  private int firstColumnOf(int piece) {
    return plan.tilesIn(piece).getFirst().panel().firstColumn();
  }

  private void run() {
    for (Step step : plan.steps()) {
      if (plan.tilesIn(step.parcel()).getFirst().isDiagonal()) {
        submitForward(step);
      }
    }
    int[] order = plan.placement().order();
    for (int at = order.length - 1; at >= 0; at--) {
      submitBackward(order[at]);
    }
    graph.await();
  }

  /** Submits a task for each run of the step's parcels that lie on one rank. */
  private void submitForward(Step step) {
    for (Update update : step.updates()) {
      if (update.isLower()) {
        parcelsRead.add(plan.parcelOf(update.right()));
      }
    }
    int piece = step.parcel();
    if (step.kind() == Step.Kind.FACTOR) {
      parcelsRead.add(piece);
    }
    int[] parcels = parcelsRead.drain(-1);
    if (parcels.length == 0 && step.first()) {
      submitForward(step, parcels, step.rank(), true);
    }
    int start = 0;
    for (int end = 1; end <= parcels.length; end++) {
      int rank = plan.placement().ownerOf(parcels[start]);
      if (end == parcels.length || plan.placement().ownerOf(parcels[end]) != rank) {
        submitForward(step, Arrays.copyOfRange(parcels, start, end), rank, start == 0);
        start = end;
      }
    }
  }

  private void submitForward(Step step, int[] parcels, int rank, boolean firstOfStep) {
    for (int parcel : parcels) {
      piecesRead.add(pieceOf(parcel));
    }
    int piece = step.parcel();
    boolean first = step.first() && firstOfStep;
    Task task = storage.ranks().task(graph, "Forward", piece, rank);
    var factor = new Operands(task, storage.parcels(), parcels);
    var unknowns = Operands.withOutput(task, pieces, piecesRead.drain(piece), piece, first);
    task.run(() -> forward(step, first, factor, unknowns));
  }

  private int pieceOf(int parcel) {
    return plan.diagonalParcel(plan.tilesIn(parcel).getFirst().panel());
  }

  /** Does as much of a step as needs only these parcels of the factor. */
  private void forward(Step step, boolean first, Operands factor, Operands unknowns) {
    List<Update> updates = step.updates();
    int[] columns = new int[tiling.maxHeight()];
    int next = 0;
    for (Tile tile : plan.tilesIn(step.parcel())) {
      View own = unknownsOf(unknowns, tile.panel());
      if (first) {
        copyIn(tile.panel(), own);
      }
      while (next < updates.size() && updates.get(next).target().number() == tile.number()) {
        Update update = updates.get(next++);
        if (update.isLower() && factor.reads(plan.parcelOf(update.right()))) {
          tiling.locateColumns(update, columns);
          View known = unknownsOf(unknowns, update.right().panel());
          View l = storage.rows(factor, update.right(), update.rightStart(), update.rightEnd());
          kernels.scatter(own, EVERY_SIDE, columns, known, l, false);
        }
      }
      if (factor.reads(step.parcel())) {
        kernels.solve(own, storage.diagonalBlock(factor, tile));
      }
    }
  }

  private void submitBackward(int parcel) {
    List<Tile> tiles = plan.tilesIn(parcel);
    int tallest = 1;
    for (Tile tile : tiles) {
      tallest = Math.max(tallest, tile.height());
      for (int at = tile.belowStart(); at < tile.rowEnd(); at = tiling.endOfPanelRun(tile, at)) {
        piecesRead.add(plan.diagonalParcel(tiling.panelOf(tiling.rows()[at])));
      }
    }
    int piece = pieceOf(parcel);
    Task task = storage.ranks().task(graph, "Backward", parcel, plan.placement().ownerOf(parcel));
    var factor = new Operands(task, storage.parcels(), new int[] {parcel});
    var unknowns = Operands.withOutput(task, pieces, piecesRead.drain(piece), piece, false);
    Access<MemorySegment> scratch = task.use(Use.scratch(Layout.doubles(tallest, sides)));
    task.run(
        () -> {
          for (Tile tile : tiles.reversed()) {
            backward(tile, factor, unknowns, scratch.get());
          }
        });
  }

  private void backward(Tile tile, Operands factor, Operands unknowns, MemorySegment scratch) {
    View own = unknownsOf(unknowns, tile.panel());
    View below = storage.below(factor, tile);
    View known = View.dense(scratch, 0, sides, below.rows());
    gather(tile, unknowns, known);
    kernels.update(own, known, below.transposed(), false);
    if (tile.isDiagonal()) {
      // Counted from the far corner, the transpose of a lower triangle is lower again.
      View flipped = storage.diagonalBlock(factor, tile).mirrored().transposed().mirrored();
      kernels.solve(own.mirrored(), flipped);
      copyOut(tile.panel(), own);
    }
  }

  private void gather(Tile tile, Operands unknowns, View into) {
    int[] rows = tiling.rows();
    int at = tile.belowStart();
    while (at < tile.rowEnd()) {
      Panel panel = tiling.panelOf(rows[at]);
      View from = unknownsOf(unknowns, panel);
      for (; at < tile.rowEnd() && rows[at] < panel.firstColumn() + panel.width(); at++) {
        for (int side = 0; side < sides; side++) {
          into.set(side, at - tile.belowStart(), from.get(side, rows[at] - panel.firstColumn()));
        }
      }
    }
  }

  private View unknownsOf(Operands unknowns, Panel panel) {
    int piece = plan.diagonalParcel(panel);
    long origin = (long) (panel.firstColumn() - firstColumnOf(piece)) * sides;
    return View.dense(unknowns.get(piece), origin, sides, panel.width());
  }

  private void copyIn(Panel panel, View own) {
    for (int side = 0; side < sides; side++) {
      for (int j = 0; j < panel.width(); j++) {
        own.set(side, j, b.get(tiling.order()[panel.firstColumn() + j], firstSide + side));
      }
    }
  }

  /** Panels have no unknown in common, so tasks write to separate entries of the result. */
  private void copyOut(Panel panel, View own) {
    for (int side = 0; side < sides; side++) {
      for (int j = 0; j < panel.width(); j++) {
        x.set(tiling.order()[panel.firstColumn() + j], firstSide + side, own.get(side, j));
      }
    }
  }
}
