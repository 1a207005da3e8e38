package dev.heddle.linalg;

import java.util.Arrays;

/** A growing list of (row, column, value) entries, in any order and with repeats. */
final class Triplets {
  /** Takes entries from a file. */
  interface Sink {
    void accept(int row, int column, double value) throws MatrixMarketException;
  }

  private int[] rows = new int[16];
  private int[] columns = new int[16];
  private double[] values = new double[16];
  private int count;

  int count() {
    return count;
  }

  void add(int row, int column, double value) {
    if (count == rows.length) {
      grow();
    }
    rows[count] = row;
    columns[count] = column;
    values[count++] = value;
  }

  /** Gives the entries in the order in which they were added. */
  void forEach(Sink sink) throws MatrixMarketException {
    for (int entry = 0; entry < count; entry++) {
      sink.accept(rows[entry], columns[entry], values[entry]);
    }
  }

  private void grow() {
    if (count == DenseMatrix.MAX_ARRAY_LENGTH) {
      throw new IllegalStateException("a matrix holds at most " + count + " entries");
    }
    int capacity = (int) Math.min(2L * count, DenseMatrix.MAX_ARRAY_LENGTH);
    rows = Arrays.copyOf(rows, capacity);
    columns = Arrays.copyOf(columns, capacity);
    values = Arrays.copyOf(values, capacity);
  }

  /**
   * Returns the matrix whose lower triangle these entries are. Two stable counting sorts order them
   * in linear time, so repeats are summed in the order in which they were added.
   */
  SymmetricMatrix toLowerTriangle(int size) {
    int[] next = starts(rows, size);
    int[] byRow = new int[count];
    for (int entry = 0; entry < count; entry++) {
      byRow[next[rows[entry]]++] = entry;
    }
    int[] starts = starts(columns, size);
    System.arraycopy(starts, 0, next, 0, size);
    int[] sortedRows = new int[count];
    double[] sums = new double[count];
    for (int entry : byRow) {
      int column = columns[entry];
      int at = next[column];
      if (at > starts[column] && sortedRows[at - 1] == rows[entry]) {
        sums[at - 1] += values[entry];
      } else {
        sortedRows[at] = rows[entry];
        sums[at] = values[entry];
        next[column]++;
      }
    }
    int kept = 0;
    for (int column = 0; column < size; column++) {
      int length = next[column] - starts[column];
      if (kept < starts[column]) {
        System.arraycopy(sortedRows, starts[column], sortedRows, kept, length);
        System.arraycopy(sums, starts[column], sums, kept, length);
      }
      starts[column] = kept;
      kept += length;
    }
    starts[size] = kept;
    return kept == count
        ? new SymmetricMatrix(starts, sortedRows, sums)
        : new SymmetricMatrix(starts, Arrays.copyOf(sortedRows, kept), Arrays.copyOf(sums, kept));
  }

  private int[] starts(int[] keys, int size) {
    int[] starts = new int[size + 1];
    for (int entry = 0; entry < count; entry++) {
      starts[keys[entry] + 1]++;
    }
    for (int key = 0; key < size; key++) {
      starts[key + 1] += starts[key];
    }
    return starts;
  }
}
