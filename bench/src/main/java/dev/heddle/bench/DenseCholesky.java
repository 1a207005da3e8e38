package dev.heddle.bench;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Priority;
import dev.heddle.linalg.TileKernels;
import java.lang.foreign.MemorySegment;

/** A tiled Cholesky factorisation of the dense matrix I + [1 / (1 + |i - j|)], as ordered tasks. */
final class DenseCholesky implements AutoCloseable {
  private static final int TILE = 512;

  private record Position(int row, int column) {}

  private final Heddle heddle;
  private final TileKernels kernels;
  private final int tiles;
  private final Scope scope;
  private final DataSpace<Position, MemorySegment> matrix;
  private double logDeterminant;

  /** Prepares a matrix whose size is a multiple of the tile's. */
  DenseCholesky(Heddle heddle, TileKernels kernels, int size) {
    this.heddle = heddle;
    this.kernels = kernels;
    tiles = size / TILE;
    scope = heddle.scope();
    matrix = scope.dataSpace("A", Position.class, _ -> Layout.doubles(TILE, TILE));
  }

  /** Fills the matrix, factors it and checks the factor; only the factoring is timed. */
  double factorSeconds() {
    try (Graph graph = heddle.graph()) {
      for (int j = 0; j < tiles; j++) {
        for (int i = j; i < tiles; i++) {
          int distance = (i - j) * TILE;
          graph.task("fill").run(overwrite(at(i, j)), tile -> fill(tile, distance));
        }
      }
      graph.await();
      long start = System.nanoTime();
      submit(graph);
      graph.await();
      double seconds = (System.nanoTime() - start) * 1e-9;
      check(graph);
      return seconds;
    }
  }

  /** Returns the logarithm of the determinant, from the latest factor. */
  double logDeterminant() {
    return logDeterminant;
  }

  private Parcel<MemorySegment> at(int row, int column) {
    return matrix.at(new Position(row, column));
  }

  private static double entry(int distance) {
    return distance == 0 ? 2 : 1.0 / (1 + Math.abs(distance));
  }

  private static void fill(MemorySegment tile, int distance) {
    for (int j = 0; j < TILE; j++) {
      for (int i = 0; i < TILE; i++) {
        tile.setAtIndex(JAVA_DOUBLE, i + (long) j * TILE, entry(distance + i - j));
      }
    }
  }

  private void submit(Graph graph) {
    for (int k = 0; k < tiles; k++) {
      graph
          .task("potrf")
          .priority(Priority.URGENT)
          .run(update(at(k, k)), a -> kernels.potrf(TILE, a));
      for (int i = k + 1; i < tiles; i++) {
        graph
            .task("trsm")
            .priority(Priority.HIGH)
            .run(read(at(k, k)), update(at(i, k)), (l, b) -> kernels.trsm(TILE, TILE, l, b));
      }
      for (int j = k + 1; j < tiles; j++) {
        // The next column is on the critical path.
        Priority priority = j == k + 1 ? Priority.HIGH : Priority.NORMAL;
        graph
            .task("syrk")
            .priority(priority)
            .run(read(at(j, k)), update(at(j, j)), (a, c) -> kernels.syrk(TILE, TILE, a, c));
        for (int i = j + 1; i < tiles; i++) {
          graph
              .task("gemm")
              .priority(priority)
              .run(
                  read(at(i, k)),
                  read(at(j, k)),
                  update(at(i, j)),
                  (a, b, c) -> kernels.gemm(TILE, TILE, TILE, a, b, c));
        }
      }
    }
  }

  /** Compares the row sums of L Lᵀ with those of the matrix, a column of tiles at a time. */
  private void check(Graph graph) {
    int size = tiles * TILE;
    double[] rowSums = new double[size];
    double[][] panel = new double[tiles][TILE * TILE];
    logDeterminant = 0;
    for (int k = 0; k < tiles; k++) {
      for (int i = k; i < tiles; i++) {
        graph.get(at(i, k), MemorySegment.ofArray(panel[i]));
      }
      for (int j = 0; j < TILE; j++) {
        logDeterminant += 2 * Math.log(panel[k][j + j * TILE]);
        double columnSum = 0;
        for (int row = k * TILE + j; row < size; row++) {
          columnSum += panel[row / TILE][row % TILE + j * TILE];
        }
        for (int row = k * TILE + j; row < size; row++) {
          rowSums[row] += columnSum * panel[row / TILE][row % TILE + j * TILE];
        }
      }
    }
    double expected = 0;
    for (int distance = 0; distance < size; distance++) {
      expected += entry(distance);
    }
    for (int row = 0; row < size; row++) {
      if (!(Math.abs(rowSums[row] - expected) < 1e-10)) {
        throw new IllegalStateException("the dense factor is wrong in row " + row);
      }
      expected += entry(row + 1) - entry(size - 1 - row);
    }
  }

  @Override
  public void close() {
    scope.close();
  }
}
