package dev.heddle.linalg;

import static dev.heddle.linalg.io.FieldReader.quote;

import dev.heddle.linalg.io.FieldReader;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/**
 * What the banner and the size line of a Matrix Market file declare.
 *
 * @param indices how many indices precede each value: 0 in an array, 1 in a sparse vector, else 2
 * @param symmetric whether one triangle stands for both
 * @param rows the number of rows
 * @param columns the number of columns
 * @param entries the number of values that follow
 */
record MarketHeader(int indices, boolean symmetric, int rows, int columns, long entries) {
  private static final String EXAMPLE = "'%%MatrixMarket matrix coordinate real symmetric'";

  /** Reads up to and including the size line. */
  static MarketHeader read(FieldReader text, String source) throws IOException {
    return new Parser(text, source).parse();
  }

  private record Parser(FieldReader text, String source) {
    MarketHeader parse() throws IOException {
      List<String> banner = banner();
      boolean vector = oneOf(banner.get(1), "matrix", "vector").equals("vector");
      boolean array = oneOf(banner.get(2), "coordinate", "array").equals("array");
      switch (banner.get(3)) {
        case "pattern" -> throw wrong("a pattern file has no values, only positions");
        case "complex" -> throw wrong("the values are complex; only real ones are supported");
        case "double", "unsigned-integer" -> {}
        default -> oneOf(banner.get(3), "real", "integer");
      }
      boolean symmetric =
          switch (banner.get(4)) {
            case "skew-symmetric" -> throw wrong("skew-symmetric matrices are not supported");
            case "hermitian" -> true;
            default -> oneOf(banner.get(4), "general", "symmetric").equals("symmetric");
          };
      return sizes(vector, array, symmetric);
    }

    private List<String> banner() throws IOException {
      while (text.nextLine()) {
        String line = text.line().strip().toLowerCase(Locale.ROOT);
        if (text.fields() > 0) {
          throw wrong("expected a banner such as " + EXAMPLE + ", found " + quote(text.line()));
        }
        if (!line.contains("matrixmarket")) {
          continue;
        }
        List<String> words = List.of(line.replaceFirst("^%+\\s*", "").split("\\s+", -1));
        if (words.getFirst().equals("matrixmarket")) {
          if (words.size() != 5) {
            throw wrong(
                "the banner has %d words, not five as in %s".formatted(words.size(), EXAMPLE));
          }
          return words;
        }
      }
      throw new MatrixMarketException(
          source, 0, text.lineNumber() == 0 ? "it is empty" : "it has no banner like " + EXAMPLE);
    }

    private String oneOf(String word, String first, String second) throws MatrixMarketException {
      if (!word.equals(first) && !word.equals(second)) {
        throw wrong("the banner has %s in place of %s or %s".formatted(quote(word), first, second));
      }
      return word;
    }

    private MarketHeader sizes(boolean vector, boolean array, boolean symmetric)
        throws IOException {
      String form = (vector ? "rows" : "rows columns") + (array ? "" : " entries");
      if (!text.nextFields()) {
        throw wrong("truncated: it ends before the size line, '" + form + "'");
      }
      int dimensions = vector ? 1 : 2;
      if (text.fields() != dimensions + (array ? 0 : 1)) {
        throw wrong("expected the size line, '" + form + "', found " + quote(text.line()));
      }
      int rows = size(0, "rows");
      int columns = vector ? 1 : size(1, "columns");
      if (symmetric && rows != columns) {
        throw wrong(
            "the banner says symmetric, but %d x %d is not square".formatted(rows, columns));
      }
      if (!array) {
        return new MarketHeader(dimensions, symmetric, rows, columns, size(dimensions, "entries"));
      }
      long entries = symmetric ? rows * (rows + 1L) / 2 : (long) rows * columns;
      return new MarketHeader(0, symmetric, rows, columns, entries);
    }

    private int size(int field, String what) throws MatrixMarketException {
      long size = text.wholeNumber(field);
      if (size < 0) {
        throw wrong(quote(text.field(field)) + " is not a number of " + what);
      }
      if (size >= DenseMatrix.MAX_ARRAY_LENGTH) {
        throw wrong(
            "too large: the header claims %s %s, and a matrix holds fewer than %d"
                .formatted(quote(text.field(field)), what, DenseMatrix.MAX_ARRAY_LENGTH));
      }
      return (int) size;
    }

    private MatrixMarketException wrong(String problem) {
      return new MatrixMarketException(source, text.lineNumber(), problem);
    }
  }
}
