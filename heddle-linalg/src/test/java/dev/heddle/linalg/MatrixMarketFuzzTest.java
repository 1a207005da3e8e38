package dev.heddle.linalg;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.linalg.io.Decimals;
import dev.heddle.linalg.io.FieldReader;
import dev.heddle.linalg.io.PlainText;
import dev.heddle.testkit.Fuzz;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

/** Reads each input as a matrix and as right-hand sides. What is taken must survive a rewrite. */
class MatrixMarketFuzzTest extends Fuzz {
  private static final String BANNER = "%%MatrixMarket matrix ";
  private static final String SYMMETRIC =
      BANNER + "coordinate real symmetric\n% a\n3 3 5\n1 1 4.5\n2 1 -1e-3\n2 2 3\n3 3 .5\n3 3 7\n";
  private static final Pattern JAVAS_NUMBER =
      Pattern.compile("(?<!\\S)[+-]?\\d++\\.?\\d*+([eE][+-]?\\d++)?(?!\\S)");

  /** A short file may rightly stand for a huge matrix of zeros, which is not worth the time. */
  private static final int MOST_VALUES = 1 << 12;

  @Override
  protected List<byte[]> samples() throws IOException {
    return List.of(
        SYMMETRIC.getBytes(UTF_8),
        SYMMETRIC.getBytes(UTF_16),
        gzip(SYMMETRIC.getBytes(UTF_8)),
        bytes(BANNER + "coordinate integer general\r\n2 2 4\r\n1 1 4\r\n1 2 1\r\n2 1 1\r\n2 2 3"),
        bytes(BANNER + "coordinate real general\n40 3 2\n7 1 0.1-100\n4.0e1 3 1.5D+3 % b\n"),
        bytes(BANNER + "array real symmetric\n2 2\n1.7976931348623157e308\n4.9e-324\n-0\n"),
        bytes(BANNER + "array real general\n2 2\n9007199254740993\n1e23\n0.30000000000000004\n4\n"),
        bytes("\uFEFF%%MatrixMarket vector coordinate real general\n9\u00a01\n3\t\u22122\n"),
        bytes("%%MatrixMarket vector array real general\n3\n1 2 3\n"));
  }

  /** The first term is for the 2²⁰ rows that a matrix may have beyond what its entries fill. */
  @Override
  protected long allowedBytes(byte[] input) {
    boolean gzipped = input.length > 0 && input[0] == 0x1f;
    return (64 << 20) + (gzipped ? 1000L : 1) * 2000 * input.length;
  }

  @Override
  protected boolean accepts(byte[] input) throws IOException {
    checkNumbers(input);
    boolean symmetric = acceptsSymmetric(input);
    return acceptsDense(input) || symmetric;
  }

  private static void checkNumbers(byte[] input) {
    for (var number = JAVAS_NUMBER.matcher(new String(input, ISO_8859_1)); number.find(); ) {
      double parsed = Decimals.parse(input, number.start(), number.end());
      if (Double.compare(parsed, Double.parseDouble(number.group())) != 0) {
        throw new AssertionError(number.group() + " is read as " + parsed);
      }
    }
  }

  private static boolean acceptsSymmetric(byte[] input) throws IOException {
    SymmetricMatrix a;
    try {
      a = MatrixMarket.readSymmetric(stream(input), "a.mtx");
    } catch (IOException refusal) {
      return refuses(refusal);
    }
    if (a.size() <= MOST_VALUES) {
      // This checks the order and range of the indices, and that the values are finite.
      var _ = SymmetricMatrix.ofLowerColumns(a.columnStarts(), a.rowIndices(), a.values());
      var written = new ByteArrayOutputStream();
      MatrixMarket.write(a, written);
      SymmetricMatrix again = MatrixMarket.readSymmetric(stream(written.toByteArray()), "again");
      assertThat(again.columnStarts()).isEqualTo(a.columnStarts());
      assertThat(again.rowIndices()).isEqualTo(a.rowIndices());
      assertThat(Arrays.equals(again.values(), a.values())).isTrue();
    }
    return true;
  }

  private static boolean acceptsDense(byte[] input) throws IOException {
    DenseMatrix b;
    try {
      var header = MarketHeader.read(new FieldReader(PlainText.open(stream(input))), "a.mtx");
      if (header.indices() > 0 && (long) header.rows() * header.columns() > MOST_VALUES) {
        return false;
      }
    } catch (IOException refusedBelow) {
      // The reader words it.
    }
    try {
      b = MatrixMarket.readDense(stream(input), "a.mtx");
    } catch (IOException refusal) {
      return refuses(refusal);
    }
    var written = new ByteArrayOutputStream();
    MatrixMarket.write(b, written);
    DenseMatrix again = MatrixMarket.readDense(stream(written.toByteArray()), "again");
    assertThat(again.rows()).isEqualTo(b.rows());
    assertThat(Arrays.equals(again.toArray(), b.toArray())).isTrue();
    return true;
  }

  private static boolean refuses(IOException refusal) {
    assertClear(refusal.getMessage(), "a.mtx");
    if (!(refusal instanceof MatrixMarketException)) {
      assertThat(refusal).hasMessageEndingWith("unpack it first");
    }
    return false;
  }

  @Test
  void aClaimOfTwoBillionEntriesTakesNoMemory() throws Exception {
    for (String claim :
        List.of(
            "coordinate real symmetric\n2000000000 2000000000 2000000000\n1 1 1\n",
            "coordinate real symmetric\n9000000 9000000 9000000\n9000000 1 1\n",
            "array real general\n2000000000 1\n1\n",
            "array real general\n50000000 1\n1\n")) {
      assertThat(feed(bytes(BANNER + claim))).isFalse();
    }
  }

  @Test
  void sparseRightHandSidesTakeNoMemoryUntilAllIsRead() {
    byte[] truncated = bytes(BANNER + "coordinate real general\n20000000 1 2\n20000000 1 1\n");
    long before = allocatedBytes();
    assertThatThrownBy(() -> MatrixMarket.readDense(stream(truncated), "b.mtx"))
        .hasMessageContaining("truncated");
    assertThat(allocatedBytes() - before).isLessThan(32 << 20);
  }

  @Test
  void manyEmptyGzipMembersDoNotOverflowTheStack() throws Exception {
    var file = new ByteArrayOutputStream();
    byte[] empty = gzip(new byte[0]);
    for (int n = 0; n < 100_000; n++) {
      file.write(empty);
    }
    file.write(gzip(bytes(SYMMETRIC)));
    assertThat(MatrixMarket.readSymmetric(stream(file.toByteArray()), "a").get(2, 2))
        .isEqualTo(7.5);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  private static InputStream stream(byte[] bytes) {
    return new ByteArrayInputStream(bytes);
  }

  private static byte[] gzip(byte[] plain) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(packed)) {
      out.write(plain);
    }
    return packed.toByteArray();
  }

  @Test
  void blankLinesBeforeTheBannerCostLittle() throws Exception {
    String file = "\n".repeat(1 << 17) + "%%MatrixMarket vector array real general\n2\n1 2\n";
    assertThat(feed(file.getBytes(ISO_8859_1))).isTrue();
  }
}
