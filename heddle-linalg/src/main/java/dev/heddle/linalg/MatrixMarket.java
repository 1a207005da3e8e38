package dev.heddle.linalg;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.heddle.linalg.io.FieldReader;
import dev.heddle.linalg.io.PlainText;
import java.io.BufferedWriter;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.zip.ZipException;

/**
 * Reads and writes real matrices in the Matrix Market exchange format.
 *
 * <p>Readers take the coordinate and the array form, plain or gzipped. Repeated entries are summed.
 * A file that is wrong or ambiguous gives a {@link MatrixMarketException} that names the cause and
 * the line or entry. Writers spell each value so that it reads back with the same bits. Streams are
 * left open. Any number of threads may call these methods at once.
 */
public final class MatrixMarket {
  private interface Form<M> {
    M read(MarketReader reader) throws IOException;
  }

  private MatrixMarket() {}

  /**
   * Reads a symmetric matrix. The file may store either triangle or both; where it has both, they
   * must agree to rounding.
   */
  public static SymmetricMatrix readSymmetric(Path file) throws IOException {
    return read(file, MarketReader::readSymmetric);
  }

  /** Like {@link #readSymmetric(Path)}, to the end of a stream that messages call {@code name}. */
  public static SymmetricMatrix readSymmetric(InputStream in, String name) throws IOException {
    return read(in, name, MarketReader::readSymmetric);
  }

  /** Reads a matrix of any shape, such as right-hand sides. */
  public static DenseMatrix readDense(Path file) throws IOException {
    return read(file, MarketReader::readDense);
  }

  /** Like {@link #readDense(Path)}, to the end of a stream that messages call {@code name}. */
  public static DenseMatrix readDense(InputStream in, String name) throws IOException {
    return read(in, name, MarketReader::readDense);
  }

  /** Writes the lower triangle in coordinate form. */
  public static void write(SymmetricMatrix matrix, OutputStream out) throws IOException {
    int size = matrix.size();
    int[] starts = matrix.rawColumnStarts();
    Writer text = new BufferedWriter(new OutputStreamWriter(out, US_ASCII));
    text.write("%%MatrixMarket matrix coordinate real symmetric\n");
    text.write(size + " " + size + " " + matrix.storedEntries() + "\n");
    for (int column = 0; column < size; column++) {
      for (int at = starts[column]; at < starts[column + 1]; at++) {
        int row = matrix.rawRowIndices()[at];
        text.write((row + 1) + " " + (column + 1) + " " + matrix.rawValues()[at] + "\n");
      }
    }
    text.flush();
  }

  /**
   * Writes an array.
   *
   * @throws IllegalArgumentException before writing anything, if a value is not finite
   */
  public static void write(DenseMatrix matrix, OutputStream out) throws IOException {
    double[] values = matrix.rawValues();
    for (int at = 0; at < values.length; at++) {
      SymmetricMatrix.checkFinite(at % matrix.rows(), at / matrix.rows(), values[at]);
    }
    Writer text = new BufferedWriter(new OutputStreamWriter(out, US_ASCII));
    text.write("%%MatrixMarket matrix array real general\n");
    text.write(matrix.rows() + " " + matrix.columns() + "\n");
    for (double value : values) {
      text.write(value + "\n");
    }
    text.flush();
  }

  private static <M> M read(Path file, Form<M> form) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return read(in, file.toString(), form);
    }
  }

  private static <M> M read(InputStream in, String name, Form<M> form) throws IOException {
    Objects.requireNonNull(in, "in");
    Objects.requireNonNull(name, "name");
    var borrowed =
        new FilterInputStream(in) {
          @Override
          public void close() {}
        };
    try (InputStream text = PlainText.open(borrowed)) {
      return form.read(new MarketReader(new FieldReader(text), name));
    } catch (MatrixMarketException e) {
      throw e;
    } catch (EOFException | ZipException e) {
      String fault = e instanceof EOFException ? "truncated" : "damaged: " + e.getMessage();
      throw new MatrixMarketException(name, 0, "the gzip data is " + fault);
    } catch (IOException e) {
      throw new IOException("cannot read " + name + ": " + e.getMessage(), e);
    }
  }
}
