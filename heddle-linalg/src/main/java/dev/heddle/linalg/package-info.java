/**
 * Solves sparse symmetric positive definite systems on a {@link dev.heddle.Heddle} runtime.
 *
 * {@snippet :
 * SymmetricMatrix a = MatrixMarket.readSymmetric(Path.of("stiffness.mtx"));
 * try (Heddle heddle = Heddle.start();
 *     CholeskyFactor factor = SparseCholesky.analyze(heddle, a).factor(a)) {
 *   double[] displacements = factor.solve(loads);
 * }
 * }
 *
 * <p>{@link dev.heddle.linalg.TileKernels} offers the dense kernels to other graphs. The rules in
 * {@link dev.heddle} hold here too.
 */
@NullMarked
package dev.heddle.linalg;

import org.jspecify.annotations.NullMarked;
