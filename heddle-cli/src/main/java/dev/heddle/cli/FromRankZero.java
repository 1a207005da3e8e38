package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.data.DataSpace;
import dev.heddle.graph.Graph;
import dev.heddle.linalg.DenseMatrix;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.machine.Place;
import org.jspecify.annotations.Nullable;

/**
 * Gives all ranks a matrix that rank 0 has read, since the others may lack the file, and a pipe can
 * be read only once. Every rank calls, the others with null.
 */
final class FromRankZero {
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Symmetric(int[] columnStarts, int[] rowIndices, double[] values) {}

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Dense(int rows, int columns, double[] values) {}

  private FromRankZero() {}

  static SymmetricMatrix symmetric(Heddle heddle, @Nullable SymmetricMatrix a) {
    if (a != null && heddle.ranks() == 1) {
      return a;
    }
    Symmetric own =
        a == null
            ? new Symmetric(new int[0], new int[0], new double[0])
            : new Symmetric(a.columnStarts(), a.rowIndices(), a.values());
    Symmetric all = share(heddle, Symmetric.class, own);
    return SymmetricMatrix.ofLowerColumns(all.columnStarts, all.rowIndices, all.values);
  }

  static DenseMatrix dense(Heddle heddle, @Nullable DenseMatrix b) {
    if (b != null && heddle.ranks() == 1) {
      return b;
    }
    Dense own =
        b == null ? new Dense(0, 0, new double[0]) : new Dense(b.rows(), b.columns(), b.toArray());
    Dense all = share(heddle, Dense.class, own);
    return DenseMatrix.wrap(all.rows, all.columns, all.values);
  }

  private static <T> T share(Heddle heddle, Class<T> type, T own) {
    try (Graph graph = heddle.graph()) {
      DataSpace<Integer, T> input = graph.objectSpace("input", Integer.class, type);
      input.owner(Place::rank);
      graph.set(input.at(0), own);
      return graph.get(input.at(0));
    }
  }
}
