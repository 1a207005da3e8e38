package dev.heddle.linalg;

import java.util.Arrays;
import java.util.Objects;

/**
 * An immutable sparse symmetric matrix of finite values. Indices start at 0.
 *
 * <p>It stores the lower triangle in compressed columns: column j holds the entries from {@code
 * columnStarts()[j]} up to {@code columnStarts()[j + 1]}, in rising order of row. A stored zero is
 * part of the pattern.
 *
 * <p>An index outside the matrix gives an {@link IndexOutOfBoundsException}. A value that is not
 * finite, a size that no matrix can have and an operand of the wrong shape give an {@link
 * IllegalArgumentException}.
 */
public final class SymmetricMatrix {
  private final int[] columnStarts;
  private final int[] rowIndices;
  private final double[] values;

  /** Takes the arrays over. The caller vouches for the pattern. */
  SymmetricMatrix(int[] columnStarts, int[] rowIndices, double[] values) {
    this.columnStarts = columnStarts;
    this.rowIndices = rowIndices;
    this.values = values;
  }

  /** Starts a matrix of {@code size} rows and columns, to be assembled entry by entry. */
  public static Builder builder(int size) {
    return new Builder(size);
  }

  /**
   * Copies a lower triangle that is already in compressed columns.
   *
   * @throws IllegalArgumentException if the arrays are not in the form this class describes
   */
  public static SymmetricMatrix ofLowerColumns(
      int[] columnStarts, int[] rowIndices, double[] values) {
    var matrix = new SymmetricMatrix(columnStarts.clone(), rowIndices.clone(), values.clone());
    matrix.checkPattern();
    return matrix.checkValues();
  }

  /** Returns the five-point Laplacian on a square grid: 4 on the diagonal, -1 per neighbour. */
  public static SymmetricMatrix poisson2d(int side) {
    return laplacian(side, 2);
  }

  /** Returns the seven-point Laplacian on a cubic grid: 6 on the diagonal, -1 per neighbour. */
  public static SymmetricMatrix poisson3d(int side) {
    return laplacian(side, 3);
  }

  private static SymmetricMatrix laplacian(int side, int dimensions) {
    if (side < 1) {
      throw new IllegalArgumentException("a grid needs at least 1 point a side, not " + side);
    }
    double points = Math.pow(side, dimensions);
    double entries = points + dimensions * (points - points / side);
    if (entries > DenseMatrix.MAX_ARRAY_LENGTH) {
      throw new IllegalArgumentException(
          "a grid of " + side + " points a side is too large: a matrix holds under 2^31 entries");
    }
    int size = (int) points;
    int[] starts = new int[size + 1];
    int[] rows = new int[(int) entries];
    double[] values = new double[rows.length];
    int at = 0;
    for (int point = 0; point < size; point++) {
      rows[at] = point;
      values[at++] = 2 * dimensions;
      for (int stride = 1; stride < size; stride *= side) {
        if (point / stride % side < side - 1) {
          rows[at] = point + stride;
          values[at++] = -1;
        }
      }
      starts[point + 1] = at;
    }
    return new SymmetricMatrix(starts, rows, values);
  }

  /** Returns the number of rows, which is also the number of columns. */
  public int size() {
    return columnStarts.length - 1;
  }

  /** Returns the number of entries stored, on and below the diagonal. */
  public int storedEntries() {
    return rowIndices.length;
  }

  /** Returns an entry of either triangle; 0 if it is not stored. */
  public double get(int row, int column) {
    int first = Math.min(Objects.checkIndex(row, size()), Objects.checkIndex(column, size()));
    int at =
        Arrays.binarySearch(
            rowIndices, columnStarts[first], columnStarts[first + 1], Math.max(row, column));
    return at < 0 ? 0 : values[at];
  }

  /** Returns a copy of the offset of each column's first entry, followed by the entry count. */
  public int[] columnStarts() {
    return columnStarts.clone();
  }

  /** Returns a copy of the row of each stored entry. */
  public int[] rowIndices() {
    return rowIndices.clone();
  }

  /** Returns a copy of the value of each stored entry. */
  public double[] values() {
    return values.clone();
  }

  /**
   * Returns a matrix of the same pattern with a copy of other values, in the order of {@link
   * #values()}. One analysis serves both matrices.
   */
  public SymmetricMatrix withValues(double[] values) {
    return new SymmetricMatrix(columnStarts, rowIndices, values.clone()).checkValues();
  }

  /** Returns the product of this matrix and {@code x}. */
  public DenseMatrix multiply(DenseMatrix x) {
    int size = size();
    if (x.rows() != size) {
      throw new IllegalArgumentException(
          "cannot multiply a matrix of " + size + " columns by one of " + x.rows() + " rows");
    }
    double[] in = x.rawValues();
    double[] out = new double[in.length];
    for (int base = 0; base < in.length; base += size) {
      for (int column = 0; column < size; column++) {
        double sum = 0;
        for (int at = columnStarts[column]; at < columnStarts[column + 1]; at++) {
          int row = rowIndices[at];
          sum += values[at] * in[base + row];
          if (row != column) {
            out[base + row] += values[at] * in[base + column];
          }
        }
        out[base + column] += sum;
      }
    }
    return DenseMatrix.wrap(size, x.columns(), out);
  }

  /**
   * Returns how well {@code x} solves A x = b: max|b − Ax| / (‖A‖∞ max|x| + max|b|), for the worst
   * column. A stable solver gives a small multiple of 10⁻¹⁶. It is NaN if {@code x} or {@code b}
   * holds a value that is not finite.
   */
  public double backwardError(DenseMatrix x, DenseMatrix b) {
    if (x.rows() != b.rows() || x.columns() != b.columns()) {
      throw new IllegalArgumentException("x and b differ in shape: " + x + " and " + b);
    }
    DenseMatrix product = multiply(x);
    double norm = infinityNorm();
    double worst = 0;
    for (int column = 0; column < x.columns(); column++) {
      double residual = 0;
      double largestX = 0;
      double largestB = 0;
      for (int row = 0; row < x.rows(); row++) {
        residual = Math.max(residual, Math.abs(b.get(row, column) - product.get(row, column)));
        largestX = Math.max(largestX, Math.abs(x.get(row, column)));
        largestB = Math.max(largestB, Math.abs(b.get(row, column)));
      }
      if (residual != 0) {
        worst = Math.max(worst, residual / (norm * largestX + largestB));
      }
    }
    return worst;
  }

  private double infinityNorm() {
    double[] sums = new double[size()];
    double norm = 0;
    for (int column = 0; column < sums.length; column++) {
      for (int at = columnStarts[column]; at < columnStarts[column + 1]; at++) {
        sums[column] += Math.abs(values[at]);
        if (rowIndices[at] != column) {
          sums[rowIndices[at]] += Math.abs(values[at]);
        }
      }
      norm = Math.max(norm, sums[column]);
    }
    return norm;
  }

  // The arrays themselves, which the package must not change. withValues shares the first two.

  int[] rawColumnStarts() {
    return columnStarts;
  }

  int[] rawRowIndices() {
    return rowIndices;
  }

  double[] rawValues() {
    return values;
  }

  private void checkPattern() {
    int size = size();
    if (size < 0 || columnStarts[0] != 0 || columnStarts[size] != rowIndices.length) {
      throw new IllegalArgumentException(
          "columnStarts must run from 0 to the number of entries, " + rowIndices.length);
    }
    for (int column = 0; column < size; column++) {
      if (columnStarts[column] > columnStarts[column + 1]) {
        throw new IllegalArgumentException("columnStarts falls after column " + column);
      }
    }
    for (int column = 0; column < size; column++) {
      int least = column;
      for (int at = columnStarts[column]; at < columnStarts[column + 1]; at++) {
        if (rowIndices[at] < least || rowIndices[at] >= size) {
          throw new IllegalArgumentException(
              "column %d holds row %d: its rows must rise from the diagonal and stay below %d"
                  .formatted(column, rowIndices[at], size));
        }
        least = rowIndices[at] + 1;
      }
    }
  }

  private SymmetricMatrix checkValues() {
    if (values.length != rowIndices.length) {
      throw new IllegalArgumentException(
          values.length + " values were given for " + rowIndices.length + " entries");
    }
    for (int column = 0; column < size(); column++) {
      for (int at = columnStarts[column]; at < columnStarts[column + 1]; at++) {
        checkFinite(rowIndices[at], column, values[at]);
      }
    }
    return this;
  }

  static void checkFinite(int row, int column, double value) {
    if (!Double.isFinite(value)) {
      throw new IllegalArgumentException("entry (" + row + ", " + column + ") is " + value);
    }
  }

  @Override
  public String toString() {
    return "SymmetricMatrix[" + size() + " x " + size() + ", " + storedEntries() + " stored]";
  }

  /** Assembles a matrix from entries in any order. For one thread at a time. */
  public static final class Builder {
    private final int size;
    private final Triplets entries = new Triplets();

    private Builder(int size) {
      if (size < 0 || size >= DenseMatrix.MAX_ARRAY_LENGTH) {
        throw new IllegalArgumentException("a matrix cannot have " + size + " rows");
      }
      this.size = size;
    }

    /**
     * Adds {@code value} to the entry (row, column), which is also the entry (column, row): give
     * each off-diagonal contribution once, in either triangle. Contributions are summed in order.
     *
     * @throws IndexOutOfBoundsException if the entry lies outside the matrix
     * @throws IllegalArgumentException if the value is not finite
     */
    public Builder add(int row, int column, double value) {
      Objects.checkIndex(row, size);
      Objects.checkIndex(column, size);
      checkFinite(row, column, value);
      entries.add(Math.max(row, column), Math.min(row, column), value);
      return this;
    }

    /** Returns the sum of what has been added so far. */
    public SymmetricMatrix build() {
      return entries.toLowerTriangle(size).checkValues();
    }
  }
}
