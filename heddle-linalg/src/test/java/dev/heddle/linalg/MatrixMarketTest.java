package dev.heddle.linalg;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Named.named;

import dev.heddle.testkit.Seeds;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class MatrixMarketTest {
  private static final String CLEAN =
      """
      %%MatrixMarket matrix coordinate real symmetric
      % café
      3 3 5
      1 1 4
      2 1 -1.5
      2 2 5
      3 2 0.25
      3 3 6
      """;

  /** Makes a file of the banner's last words and further lines, separated by semicolons. */
  private static byte[] file(String lines) {
    return ("%%MatrixMarket " + lines.replace(';', '\n') + "\n").getBytes(UTF_8);
  }

  private static SymmetricMatrix symmetric(byte[] file) throws IOException {
    return MatrixMarket.readSymmetric(new ByteArrayInputStream(file), "a.mtx");
  }

  private static DenseMatrix dense(byte[] file) throws IOException {
    return MatrixMarket.readDense(new ByteArrayInputStream(file), "b.mtx");
  }

  private static byte[] gzip(String... members) throws IOException {
    var bytes = new ByteArrayOutputStream();
    for (String member : members) {
      try (var out = new GZIPOutputStream(bytes)) {
        out.write(member.getBytes(UTF_8));
      }
    }
    return bytes.toByteArray();
  }

  private static void assertIsTheCleanMatrix(SymmetricMatrix matrix) {
    assertThat(matrix.columnStarts()).containsExactly(0, 2, 4, 5);
    assertThat(matrix.rowIndices()).containsExactly(0, 1, 1, 2, 2);
    assertThat(matrix.values()).containsExactly(4, -1.5, 5, 0.25, 6);
  }

  private static Named<byte[]> saved(String how, String text) {
    return named(how, text.getBytes(UTF_8));
  }

  static Stream<Named<byte[]>> spellings() throws IOException {
    return Stream.of(
        saved("clean", CLEAN),
        saved("byte-order mark", "\uFEFF" + CLEAN),
        saved("CRLF", CLEAN.replace("\n", "\r\n")),
        saved("CR", CLEAN.replace('\n', '\r')),
        saved("tabs", CLEAN.replace(' ', '\t')),
        saved("blank lines and indents", "\n" + CLEAN.replace("\n", " \n\n  ")),
        saved("no last newline", CLEAN.strip()),
        saved("DOS end mark", CLEAN + "\u001a"),
        saved("upper case", CLEAN.toUpperCase(Locale.ROOT)),
        saved("one percent sign", CLEAN.substring(1)),
        saved("comments anywhere", "% title\n" + CLEAN.replace("1 4\n", "1 4 % first\n% more\n")),
        saved("long comment", CLEAN.replace("café", "x".repeat(200_000))),
        saved("pasted from a page", CLEAN.replace(' ', '\u00A0').replace('-', '\u2212')),
        saved("D exponents", CLEAN.replace("-1.5", "-.15D+01").replace("0.25", "25d-2")),
        saved("indices as reals", CLEAN.replace("3 2 ", "3.0000e+00 2.0 ")),
        saved("hermitian", CLEAN.replace("symmetric", "hermitian")),
        named("Latin-1", CLEAN.replace(' ', '\u00A0').getBytes(ISO_8859_1)),
        named("UTF-16 BE", CLEAN.getBytes(UTF_16)),
        named("UTF-16 LE", ("\uFEFF" + CLEAN).getBytes(UTF_16LE)),
        named("UTF-16 unmarked", CLEAN.getBytes(UTF_16LE)),
        named("gzip", gzip(CLEAN)),
        named("gzip in two members", gzip(CLEAN.substring(0, 70), CLEAN.substring(70))));
  }

  @ParameterizedTest
  @MethodSource("spellings")
  void readsEverySpellingLikeTheCleanFile(byte[] file) throws IOException {
    assertIsTheCleanMatrix(symmetric(file));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "coordinate real symmetric;3 3 5;3 3 6;2 3 .25;1 2 -1.5;2 2 5;1 1 4",
        "coordinate real symmetric;3 3 5;1 1 4;1 2 -1.5;2 2 5;3 2 .25;3 3 6",
        "coordinate real symmetric;3 3 7;1 1 1;2 1 -1;2 2 5;3 2 .25;3 3 6;2 1 -.5;1 1 3",
        "coordinate real symmetric;3 3 7;1 1 4;2 1 -1.5;1 2 -1.5;2 2 5;3 2 .25;2 3 .25;3 3 6",
        "coordinate real symmetric;3 3 7;1 1 4;2 1 -1;2 1 -.5;1 2 -1.5;2 2 5;3 2 .25;3 3 6",
        "coordinate real general;3 3 7;1 1 4;2 1 -1.5;1 2 -1.5;2 2 5;3 2 .25;2 3 .25;3 3 6",
        "array real symmetric;3 3;4;-1.5;0;5;.25;6",
        "array real general;3 3;4;-1.5;0;-1.5;5;.25;0;.25;6"
      })
  void readsEveryStorageOfTheSameMatrix(String lines) throws IOException {
    assertIsTheCleanMatrix(symmetric(file("matrix " + lines)));
  }

  @Test
  void averagesTrianglesThatDifferByRounding() throws IOException {
    var matrix =
        symmetric(
            file(
                "matrix coordinate real general;3 3 6;1 1 4;2 2 4;3 3 4;"
                    + "2 1 1;1 2 1.0000000000000004;3 1 2e-17"));
    assertThat(matrix.get(0, 1)).isEqualTo(1.0000000000000002);
    assertThat(matrix.get(0, 2)).isEqualTo(1e-17);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          coordinate real symmetric;2 2 3;1 1 1;2 2 1        | 4 | ends after 2 of the 3 entries
          coordinate real symmetric;2 2 2;1 1 1;2 2          | 4 | truncated
          coordinate real symmetric;% nothing                | 2 | ends before the size line
          coordinate real symmetric;2 2 1;1 1 1;;2 2 1       | 5 | surplus
          coordinate real symmetric;2 2 1;1 1 1 0            | 3 | expected 'row column value'
          coordinate real symmetric;2 2 1;3 1 1              | 3 | row index '3' is out of range
          coordinate real symmetric;2 2 1;1 0 1              | 3 | column index '0' is out of range
          coordinate real symmetric;2 2 1;-1 1 1             | 3 | out of range
          coordinate real symmetric;2 2 1;4294967297 1 1     | 3 | out of range
          coordinate real symmetric;2 2 1;1.5 1 1            | 3 | not a whole number
          coordinate real symmetric;2 2 1;1 1 -nan           | 3 | NaN
          coordinate real symmetric;2 2 1;1 1 Inf            | 3 | not finite
          coordinate real symmetric;2 2 1;1 1 1e999          | 3 | too large for a double
          coordinate real symmetric;2 2 1;1 1 1,5            | 3 | decimal point
          coordinate real symmetric;1 1 2;1 1 1e308;1 1 1e308| 0 | add up to infinity
          coordinate real symmetric;2 2 2;2 1 1;1 2 3        | 0 | row 2, column 1 holds 1.0, but row 1, column 2 holds 3.0
          coordinate real symmetric;2 3 0                    | 2 | not square
          coordinate real symmetric;2 2                      | 2 | 'rows columns entries'
          coordinate real symmetric;-2 -2 1                  | 2 | not a number of rows
          coordinate real symmetric;2000000000 2000000000 1  | 2 | too large
          coordinate real symmetric;3 3 99999999999999999999 | 2 | too large
          array real general;1000000 1000000                 | 2 | too large
          array real general;2 2;1 0;0 1                     | 3 | one value a line
          array real symmetric;2 2;1;0;0;1                   | 6 | surplus
          coordinate real general;2 3 0                      | 2 | not square
          coordinate real general;2 2 3;1 1 2;2 1 1;2 2 2    | 0 | the banner must say symmetric
          coordinate real general;2 2 3;1 1 2;1 2 1;2 2 2    | 0 | the banner must say symmetric
          coordinate real general;2 2 3;1 1 1e30;2 1 1;2 2 2 | 0 | not symmetric
          coordinate real general;2 2 2;2 1 1;1 2 1.00000001 | 0 | not symmetric
          coordinate pattern symmetric;1 1 1;1 1             | 1 | no values
          coordinate complex hermitian;1 1 1;1 1 1 0         | 1 | complex
          coordinate real skew-symmetric;2 2 1;2 1 1         | 1 | skew-symmetric
          coordinate real symetric;1 1 1;1 1 1               | 1 | 'symetric'
          coordinate real;1 1 1;1 1 1                        | 1 | 4 words, not five
          """)
  void refusesWithTheCauseAndTheLine(String lines, long line, String cause) {
    byte[] unix = file("matrix " + lines);
    byte[] windows = new String(unix, UTF_8).replace("\n", "\r\n").getBytes(UTF_8);
    for (byte[] file : new byte[][] {unix, windows}) {
      assertThatExceptionOfType(MatrixMarketException.class)
          .isThrownBy(() -> symmetric(file))
          .withMessageStartingWith(line == 0 ? "a.mtx: " : "a.mtx, line " + line + ": ")
          .withMessageContaining(cause)
          .satisfies(e -> assertThat(e.line().orElse(0)).isEqualTo(line));
    }
  }

  @Test
  void saysWhatAnUnreadableFileIs() throws IOException {
    byte[] packed = gzip(CLEAN);
    byte[] wrongChecksum = packed.clone();
    wrongChecksum[packed.length - 6] ^= 1;
    assertRefused(new byte[0], "it is empty");
    assertRefused("3 3 1\n1 1 1\n".getBytes(UTF_8), "expected a banner");
    assertRefused(Arrays.copyOf(packed, packed.length - 3), "gzip data is truncated");
    assertRefused(wrongChecksum, "gzip data is damaged");
    assertRefused(gzip("a".repeat(257) + "ustar"), "tar archive");
    assertRefused("BZh91AY".getBytes(UTF_8), "bzip2");
    assertRefused("1".repeat(17 << 20).getBytes(UTF_8), "line 1 is longer");
  }

  private static void assertRefused(byte[] file, String cause) {
    assertThatIOException()
        .isThrownBy(() -> symmetric(file))
        .withMessageContaining("a.mtx")
        .withMessageContaining(cause);
  }

  @Test
  void readsAStreamThatArrivesByteByByteAndLeavesItOpen() throws IOException {
    var trickle =
        new ByteArrayInputStream(
            (CLEAN + "%\n".repeat(400)).replace("\n", "\r\n").getBytes(UTF_8)) {
          @Override
          public synchronized int read(byte[] into, int offset, int length) {
            return super.read(into, offset, Math.min(length, 1));
          }

          @Override
          public void close() {
            throw new AssertionError("closed");
          }
        };
    assertIsTheCleanMatrix(MatrixMarket.readSymmetric(trickle, "pipe"));
  }

  @ParameterizedTest
  @CsvSource({
    "matrix array integer general;2 2;1;2;3;4, 2, 1 2 3 4",
    "matrix array real general;3 1;1 2;3, 1, 1 2 3",
    "matrix array real symmetric;2 2;1;2;3, 2, 1 2 2 3",
    "matrix coordinate real general;3 2 3;2 1 1;1 2 5;2 1 1, 2, 0 2 0 5 0 0",
    "vector array real general;2;1;2, 1, 1 2",
    "vector coordinate real general;3 1;2 7, 1, 0 7 0"
  })
  void readsRightHandSidesInEveryForm(String lines, int columns, String values) throws IOException {
    DenseMatrix matrix = dense(file(lines));
    assertThat(matrix.columns()).isEqualTo(columns);
    assertThat(matrix.toArray())
        .containsExactly(Stream.of(values.split(" ")).mapToDouble(Double::parseDouble).toArray());
  }

  @Test
  void writtenFilesReadBackWithTheSameBits(@TempDir Path folder) throws IOException {
    var pattern = SymmetricMatrix.poisson2d(40);
    double[] values =
        Seeds.random("round trip")
            .longs()
            .mapToDouble(Double::longBitsToDouble)
            .filter(Double::isFinite)
            .limit(pattern.storedEntries())
            .toArray();
    values[0] = -0.0;
    Path file = folder.resolve("x.mtx");

    try (var out = Files.newOutputStream(file)) {
      MatrixMarket.write(DenseMatrix.wrap(values.length / 2, 2, values), out);
    }
    assertArrayEquals(values, MatrixMarket.readDense(file).toArray());

    try (var out = Files.newOutputStream(file)) {
      MatrixMarket.write(pattern.withValues(values), out);
    }
    SymmetricMatrix read = MatrixMarket.readSymmetric(file);
    assertArrayEquals(pattern.columnStarts(), read.columnStarts());
    assertArrayEquals(pattern.rowIndices(), read.rowIndices());
    assertArrayEquals(values, read.values());
  }

  @Test
  void writesNothingThatItCouldNotRead() {
    var out = new ByteArrayOutputStream();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> MatrixMarket.write(DenseMatrix.ofColumn(1, Double.NaN), out))
        .withMessage("entry (1, 0) is NaN");
    assertThat(out.size()).isZero();
  }
}
