package dev.heddle.linalg;

import java.util.Arrays;
import java.util.Objects;

/**
 * A mutable matrix stored column by column: right-hand sides and solutions. Indices start at 0. Not
 * safe for concurrent modification.
 *
 * <p>An index outside the matrix gives an {@link IndexOutOfBoundsException}. A shape that is
 * negative, has more entries than an array holds, or is not that of the given array gives an {@link
 * IllegalArgumentException}.
 */
public final class DenseMatrix {
  /** The longest array that every JVM can allocate. */
  static final int MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;

  private final int rows;
  private final int columns;
  private final double[] values;

  private DenseMatrix(int rows, int columns, double[] values) {
    this.rows = rows;
    this.columns = columns;
    this.values = values;
  }

  /** Returns a matrix of zeros. */
  public static DenseMatrix zeros(int rows, int columns) {
    return new DenseMatrix(rows, columns, new double[entries(rows, columns)]);
  }

  /** Returns a single column that holds a copy of {@code values}. */
  public static DenseMatrix ofColumn(double... values) {
    return new DenseMatrix(values.length, 1, values.clone());
  }

  /**
   * Returns a view of an array, without copying it: entry (i, j) is {@code columnMajor[i + j *
   * rows]}, and a change to either shows in the other.
   */
  public static DenseMatrix wrap(int rows, int columns, double[] columnMajor) {
    if (columnMajor.length != entries(rows, columns)) {
      throw new IllegalArgumentException(
          columnMajor.length + " values do not fill a " + rows + " x " + columns + " matrix");
    }
    return new DenseMatrix(rows, columns, columnMajor);
  }

  private static int entries(int rows, int columns) {
    long entries = (long) rows * columns;
    if (rows < 0 || columns < 0 || entries > MAX_ARRAY_LENGTH) {
      throw new IllegalArgumentException("a dense matrix cannot be " + rows + " x " + columns);
    }
    return (int) entries;
  }

  /** Returns the number of rows. */
  public int rows() {
    return rows;
  }

  /** Returns the number of columns. */
  public int columns() {
    return columns;
  }

  /** Returns one entry. */
  public double get(int row, int column) {
    return values[offset(row, column)];
  }

  /** Replaces one entry. */
  public void set(int row, int column, double value) {
    values[offset(row, column)] = value;
  }

  /** Returns a copy of one column. */
  public double[] column(int column) {
    int start = Objects.checkIndex(column, columns) * rows;
    return Arrays.copyOfRange(values, start, start + rows);
  }

  /** Returns a copy of all entries, column by column. */
  public double[] toArray() {
    return values.clone();
  }

  /** The entries themselves, column by column. */
  double[] rawValues() {
    return values;
  }

  private int offset(int row, int column) {
    return Objects.checkIndex(row, rows) + Objects.checkIndex(column, columns) * rows;
  }

  @Override
  public String toString() {
    return "DenseMatrix[" + rows + " x " + columns + "]";
  }
}
