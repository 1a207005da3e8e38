package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Finds the steady heat of a square plate whose rim is held fixed, by Jacobi sweeps over tiles.
 * Under {@code mpirun} each rank keeps a band of tiles, and only their halos cross.
 */
public final class Jacobi {
  private Jacobi() {}

  /** Sweeps until no point changes by more than the tolerance, and returns how often it did. */
  static int solve(Heddle heddle, double[] plate, int side, int tileSide, double tolerance) {
    try (Graph graph = heddle.graph()) {
      Layout layout = Layout.doubles(side, side);
      Box interior = layout.bounds().grow(-1);
      var bands = Owners.block(side, heddle.ranks(), (Box tile) -> tile.lower(0));
      TiledArray current = graph.tiles("even", layout, tileSide, tileSide).owner(bands);
      TiledArray next = graph.tiles("odd", layout, tileSide, tileSide).owner(bands);
      Parcel<Double> residual = graph.value(0.0);
      graph.set(current, MemorySegment.ofArray(plate));

      int sweeps = 0;
      do {
        graph.set(residual, 0.0);
        for (Box tile : current.boxes()) {
          Task task = graph.task("relax", tile);
          var halo = task.use(read(current, tile.grow(1)));
          var out = task.use(overwrite(next.at(tile)));
          var change = task.use(reduce(residual, Math::max));
          task.run(() -> change.set(relax(halo, out, interior)));
        }
        TiledArray swept = next;
        next = current;
        current = swept;
        sweeps++;
      } while (graph.get(residual) > tolerance);

      graph.get(current, MemorySegment.ofArray(plate));
      return sweeps;
    }
  }

  /** Gives each interior point the mean of its neighbours, and returns the largest change. */
  private static double relax(Access<MemorySegment> halo, Access<MemorySegment> out, Box interior) {
    var before = halo.layout().field(0).asDouble();
    var after = out.layout().field(0).asDouble();
    MemorySegment u = halo.get();
    Box tile = out.layout().bounds();
    if (!interior.contains(tile)) {
      CopyPlan.of(halo.layout(), out.layout()).run(u, out.get()); // keeps the rim
    }
    Box free = tile.intersect(interior);
    double largest = 0;
    for (long i = free.lower(0); i < free.upper(0); i++) {
      for (long j = free.lower(1); j < free.upper(1); j++) {
        double vertical = before.get(u, i - 1, j) + before.get(u, i + 1, j);
        double horizontal = before.get(u, i, j - 1) + before.get(u, i, j + 1);
        double mean = (vertical + horizontal) / 4;
        largest = Math.max(largest, Math.abs(mean - before.get(u, i, j)));
        after.set(out.get(), i, j, mean);
      }
    }
    return largest;
  }

  /** Holds one edge at 100 degrees and the others at 0, so that the centre tends to 25. */
  public static void main(String[] args) {
    int side = 17;
    double[] plate = new double[side * side];
    Arrays.fill(plate, 0, side, 100);
    try (Heddle heddle = Heddle.start()) {
      int sweeps = solve(heddle, plate, side, 6, 1e-2);
      if (heddle.rank() == 0) {
        System.out.printf("After %d sweeps the centre is at %s%n", sweeps, plate[plate.length / 2]);
      }
    }
  }
}
