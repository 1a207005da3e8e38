package dev.heddle.linalg;

import static dev.heddle.linalg.io.FieldReader.quote;

import dev.heddle.linalg.Triplets.Sink;
import dev.heddle.linalg.io.FieldReader;
import java.io.IOException;
import java.util.Arrays;

/** Reads one Matrix Market file. Memory grows with what the file holds, not with what it claims. */
final class MarketReader {
  /** The least heap that an entry takes while it is sorted: its triplet, index and final form. */
  private static final int BYTES_PER_SPARSE_ENTRY = 32;

  /** Up to this size a matrix is cheap to hold however few entries it has. */
  private static final int MAX_EMPTY_ROWS = 1 << 20;

  private final FieldReader text;
  private final String source;
  private final MarketHeader header;
  private double[] dense = new double[0];

  MarketReader(FieldReader text, String source) throws IOException {
    this.text = text;
    this.source = source;
    this.header = MarketHeader.read(text, source);
  }

  SymmetricMatrix readSymmetric() throws IOException {
    int size = header.rows();
    if (size != header.columns()) {
      throw wrong("the matrix is not square: it is " + size + " x " + header.columns());
    }
    if (size - 2 * header.entries() > MAX_EMPTY_ROWS) {
      throw wrong(
          "the header claims %d rows, too large a size for %d entries to fill"
              .formatted(size, header.entries()));
    }
    boolean array = header.indices() == 0;
    requireRoom(header.entries(), array ? Double.BYTES : BYTES_PER_SPARSE_ENTRY);
    var lower = new Triplets();
    var upper = new Triplets();
    readEntries(
        (row, column, value) -> {
          if (row == column || !array || value != 0) {
            (row >= column ? lower : upper)
                .add(Math.max(row, column), Math.min(row, column), value);
          }
        });
    return new Triangles(source, lower.toLowerTriangle(size), upper.toLowerTriangle(size))
        .join(header.symmetric());
  }

  DenseMatrix readDense() throws IOException {
    int rows = header.rows();
    requireRoom((long) rows * header.columns(), Double.BYTES);
    int length = rows * header.columns();
    if (header.symmetric()) {
      SymmetricMatrix matrix = readSymmetric();
      dense = zeros(length);
      Arrays.setAll(dense, at -> matrix.get(at % rows, at / rows));
    } else if (header.indices() == 0) {
      readEntries((row, column, value) -> append(row + column * rows, value, length));
    } else {
      var entries = new Triplets();
      readEntries(entries::add);
      dense = zeros(length);
      entries.forEach(this::add);
    }
    return DenseMatrix.wrap(rows, header.columns(), dense);
  }

  /** Makes room for the entries that a file leaves out, of which a short one may have billions. */
  private double[] zeros(int length) throws MatrixMarketException {
    try {
      return new double[length];
    } catch (OutOfMemoryError full) {
      throw new MatrixMarketException(
          source, 0, "too large: the Java heap has no room for " + length + " entries (-Xmx)");
    }
  }

  private void append(int at, double value, int length) {
    if (at == dense.length) {
      dense = Arrays.copyOf(dense, (int) Math.min(2L * at + 1, length));
    }
    dense[at] = value;
  }

  private void add(int row, int column, double value) throws MatrixMarketException {
    int at = row + column * header.rows();
    // Adding to an untouched zero would lose the sign of -0.0.
    dense[at] = dense[at] == 0 ? value : dense[at] + value;
    if (Double.isInfinite(dense[at])) {
      throw new MatrixMarketException(
          source,
          0,
          "the values given for row %d, column %d add up to infinity"
              .formatted(row + 1, column + 1));
    }
  }

  private void requireRoom(long entries, int bytesEach) throws MatrixMarketException {
    long heap = Runtime.getRuntime().maxMemory();
    String claim = "too large: the header claims " + entries + " entries, ";
    if (entries > DenseMatrix.MAX_ARRAY_LENGTH) {
      throw wrong(claim + "and a matrix holds at most " + DenseMatrix.MAX_ARRAY_LENGTH);
    }
    if (entries * bytesEach > heap) {
      throw wrong(
          claim
              + "which need %d MiB of memory; the Java heap is limited to %d MiB (-Xmx)"
                  .formatted((entries * bytesEach) >> 20, heap >> 20));
    }
  }

  private void readEntries(Sink sink) throws IOException {
    if (header.indices() == 0) {
      readArray(sink);
    } else {
      for (long entry = 0; entry < header.entries(); entry++) {
        requireLine(entry);
        readCoordinate(sink);
      }
    }
    if (text.nextFields()) {
      throw surplus();
    }
  }

  private void readCoordinate(Sink sink) throws MatrixMarketException {
    int indices = header.indices();
    if (text.fields() != indices + 1) {
      throw wrong(
          "expected '%s value', found %s%s"
              .formatted(
                  indices == 1 ? "row" : "row column",
                  quote(text.line()),
                  text.fields() <= indices ? ", which is truncated or not split by spaces" : ""));
    }
    int row = index(0, "row", header.rows());
    int column = indices == 1 ? 0 : index(1, "column", header.columns());
    sink.accept(row, column, value(indices));
  }

  private void readArray(Sink sink) throws IOException {
    int row = 0;
    int column = 0;
    for (long entry = 0; entry < header.entries(); ) {
      requireLine(entry);
      if (text.fields() > 1 && header.columns() > 1) {
        // The format goes column by column, but such a line looks like a row.
        throw wrong("an array needs one value a line, column by column, not " + quote(text.line()));
      }
      for (int field = 0; field < text.fields(); field++) {
        if (entry++ == header.entries()) {
          throw surplus();
        }
        sink.accept(row, column, value(field));
        if (++row == header.rows()) {
          column++;
          row = header.symmetric() ? column : 0;
        }
      }
    }
  }

  private void requireLine(long entriesRead) throws IOException {
    if (!text.nextFields()) {
      throw wrong(
          "truncated: it ends after %d of the %d entries that the header declares"
              .formatted(entriesRead, header.entries()));
    }
  }

  private int index(int field, String kind, int limit) throws MatrixMarketException {
    long index = text.wholeNumber(field);
    if (index < 1 || index > limit) {
      boolean whole = index >= 0 || text.number(field) < 0;
      throw wrong(
          "%s index %s is %s: indices run from 1 to %d"
              .formatted(
                  kind,
                  quote(text.field(field)),
                  whole ? "out of range" : "not a whole number",
                  limit));
    }
    return (int) index - 1;
  }

  private double value(int field) throws MatrixMarketException {
    double value = text.number(field);
    if (!Double.isFinite(value)) {
      throw wrong("the value " + quote(text.field(field)) + " " + fault(text.field(field), value));
    }
    return value;
  }

  private static String fault(String written, double value) {
    if (Double.isInfinite(value)) {
      return "is too large for a double";
    }
    if (written.matches("(?i)[+-]?(nan.*|inf|infinity)")) {
      return "is not finite: NaN and infinity are not allowed";
    }
    return "is not a number" + (written.contains(",") ? ": use a decimal point and no commas" : "");
  }

  private MatrixMarketException surplus() {
    return wrong(
        "surplus entry: the header declares %d entries, but more follow: %s"
            .formatted(header.entries(), quote(text.line())));
  }

  private MatrixMarketException wrong(String problem) {
    return new MatrixMarketException(source, text.lineNumber(), problem);
  }
}
