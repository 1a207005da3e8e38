package dev.heddle.linalg;

/** A Cholesky factorisation met a pivot that is not positive. */
public final class NotPositiveDefiniteException extends ArithmeticException {
  private static final long serialVersionUID = 1;

  /** The column of the pivot. */
  private final int column;

  NotPositiveDefiniteException(int column) {
    super(
        "the matrix is not positive definite: the pivot of column "
            + (column + 1)
            + " (counting from 1) is not positive");
    this.column = column;
  }

  /**
   * Returns the column at which the factorisation broke down, counted from 0 in the matrix as it
   * was given. It can depend on the ordering, but not on the number of threads or ranks.
   */
  public int column() {
    return column;
  }
}
