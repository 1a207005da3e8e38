/**
 * Everything about a Cholesky factor that follows from the pattern alone.
 *
 * <p>The stages, each built on the last: {@link EliminationForest}, {@link Supernodes}, {@link
 * RowStructure}, {@link Tiling}, and {@link FactorPlan} with its {@link Placement}. The first two
 * take about as much memory as the matrix and tell how large the factor is; the rest grow with the
 * factor. Nothing here depends on the number of workers, and nothing changes once built. The number
 * of ranks decides only where and when a product is computed.
 */
@NullMarked
package dev.heddle.linalg.symbolic;

import org.jspecify.annotations.NullMarked;
