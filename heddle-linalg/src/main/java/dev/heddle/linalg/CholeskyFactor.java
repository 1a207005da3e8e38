package dev.heddle.linalg;

import dev.heddle.linalg.kernel.Kernels;

/**
 * A factored matrix, from {@link SparseCholesky#factor}. It holds native memory until it or its
 * runtime is closed. Any number of threads may solve with it at once. On several ranks each holds
 * its share, and all must make the same calls in the same order.
 */
public final class CholeskyFactor implements AutoCloseable {
  private final FactorStorage storage;
  private final Kernels kernels;
  private final double logDeterminant;
  private volatile boolean closed;

  CholeskyFactor(FactorStorage storage, Kernels kernels, double logDeterminant) {
    this.storage = storage;
    this.kernels = kernels;
    this.logDeterminant = logDeterminant;
  }

  /**
   * Returns the X for which A X = B, whole on every rank. Many columns at once are much faster than
   * one after another.
   *
   * @throws IllegalArgumentException if B has another number of rows than A, or differs between
   *     ranks
   * @throws IllegalStateException if this factor is closed
   */
  public DenseMatrix solve(DenseMatrix b) {
    if (closed) {
      throw new IllegalStateException("the factor is closed");
    }
    int size = storage.plan().tiling().order().length;
    if (b.rows() != size) {
      throw new IllegalArgumentException(
          "the right-hand side has " + b.rows() + " rows, but the matrix has " + size);
    }
    return Substitution.solve(storage, kernels, b);
  }

  /** Returns the x for which A x = b, like {@link #solve(DenseMatrix)} for one column. */
  public double[] solve(double[] b) {
    return solve(DenseMatrix.wrap(b.length, 1, b)).rawValues();
  }

  /** Returns the natural logarithm of A's determinant. This works after closing too. */
  public double logDeterminant() {
    return logDeterminant;
  }

  /**
   * Frees the factor's memory. Closing again does nothing.
   *
   * @throws IllegalStateException if another thread is still solving
   */
  @Override
  public void close() {
    storage.close();
    closed = true;
  }
}
