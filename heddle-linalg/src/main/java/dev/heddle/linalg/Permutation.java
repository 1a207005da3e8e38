package dev.heddle.linalg;

import dev.heddle.linalg.ordering.Adjacency;
import dev.heddle.linalg.ordering.Metis;
import dev.heddle.linalg.ordering.MinimumDegree;
import dev.heddle.linalg.symbolic.EliminationForest;
import dev.heddle.linalg.symbolic.Pattern;
import java.util.stream.IntStream;

/**
 * A fill-reducing renumbering of a matrix.
 *
 * @param ordering the method that found it; never {@link Ordering#AUTO}
 * @param order the original index of each pivot in turn; not postordered
 */
@SuppressWarnings("ArrayRecordComponent") // Handed over once and never compared.
record Permutation(Ordering ordering, int[] order) {
  // METIS takes several times as long as minimum degree. That pays only where the factor is both
  // much fuller than the matrix and costly per entry. CHOLMOD uses the same two thresholds.
  private static final double LEAST_FILL_FOR_METIS = 5;
  private static final double LEAST_FLOPS_PER_ENTRY_FOR_METIS = 500;

  /**
   * Orders a matrix. The result depends on its pattern alone.
   *
   * @throws UnsupportedOperationException if METIS is asked for and cannot be loaded
   */
  static Permutation of(SymmetricMatrix matrix, Ordering ordering) {
    return switch (ordering) {
      case NATURAL -> new Permutation(ordering, IntStream.range(0, matrix.size()).toArray());
      case AMD -> new Permutation(ordering, new MinimumDegree(graph(matrix)).order());
      case METIS -> new Permutation(ordering, Metis.order(graph(matrix)));
      case AUTO -> best(matrix);
    };
  }

  /**
   * Like {@link #of}, on rank 0 for all ranks. Their own METIS could be another version or missing,
   * and draws on random numbers that it shares with its whole process.
   */
  static Permutation agreedAmong(Ranks ranks, SymmetricMatrix matrix, Ordering ordering) {
    var found = new Permutation(Ordering.AUTO, new int[0]);
    try {
      if (ranks.own() == 0) {
        found = of(matrix, ordering);
      }
    } finally {
      found = ranks.gather(Permutation.class, found).getFirst();
    }
    if (found.ordering == Ordering.AUTO) {
      throw new IllegalStateException("rank 0 failed to order the matrix");
    }
    return found;
  }

  private static Permutation best(SymmetricMatrix matrix) {
    Adjacency graph = graph(matrix);
    var minimumDegree = new MinimumDegree(graph);
    double entries = minimumDegree.factorEntries();
    if (entries > LEAST_FILL_FOR_METIS * matrix.storedEntries()
        && minimumDegree.flops() > LEAST_FLOPS_PER_ENTRY_FOR_METIS * entries
        && Metis.whyUnavailable().isEmpty()) {
      int[] dissection = Metis.order(graph);
      var pattern = new Pattern(matrix.rawColumnStarts(), matrix.rawRowIndices());
      if (new EliminationForest(pattern, dissection).flops() < minimumDegree.flops()) {
        return new Permutation(Ordering.METIS, dissection);
      }
    }
    return new Permutation(Ordering.AMD, minimumDegree.order());
  }

  private static Adjacency graph(SymmetricMatrix matrix) {
    return new Adjacency(matrix.rawColumnStarts(), matrix.rawRowIndices());
  }
}
