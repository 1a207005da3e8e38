package dev.heddle.examples;

import static dev.heddle.examples.ParallelGzip.CHUNK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.heddle.Heddle;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Seeds;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParallelGzipTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, CHUNK_BYTES, 10 * CHUNK_BYTES + 17})
  void dataThatCannotShrinkComesBackWhole(int length) throws IOException {
    assertComesBackWhole(Heddle.builder(), length);
  }

  @Test
  void soItDoesInCheckingMode() throws IOException {
    assertComesBackWhole(Heddle.builder().checking(true), 10 * CHUNK_BYTES + 17);
  }

  private static void assertComesBackWhole(Heddle.Builder options, int length) throws IOException {
    byte[] data = new byte[length];
    Seeds.random("ParallelGzipTest").nextBytes(data);
    var packed = new ByteArrayOutputStream();
    try (Heddle heddle = options.threads(2).start()) {
      ParallelGzip.compress(heddle, new ByteArrayInputStream(data), packed);
    }
    try (var in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
      assertThat(in.readAllBytes()).isEqualTo(data);
    }
  }

  @Test
  void aStreamFourTimesTheHeapIsWrittenInOrder(@TempDir Path folder) throws Exception {
    Path plain = folder.resolve("numbered");
    try (OutputStream out = Files.newOutputStream(plain)) {
      ByteBuffer page = ByteBuffer.allocate(1 << 16);
      for (int number = 0; number < 1024; number++) {
        out.write(page.putInt(0, number).array());
      }
    }
    List<String> flags = List.of("-Xmx16m", "-Dheddle.threads=2", "-Dheddle.memory-limit=16777216");
    var child = ChildJvm.run(Duration.ofSeconds(60), flags, ParallelGzip.class, plain.toString());
    assertThat(child.status()).as(child.output()).isZero();

    Path unpacked = folder.resolve("unpacked");
    try (var in = new GZIPInputStream(Files.newInputStream(folder.resolve("numbered.gz")))) {
      Files.copy(in, unpacked);
    }
    assertThat(Files.mismatch(plain, unpacked)).isEqualTo(-1);
  }

  @Test
  void aFailedWriteReachesTheCaller() throws IOException {
    OutputStream closed = OutputStream.nullOutputStream();
    closed.close();
    var in = new ByteArrayInputStream(new byte[20 * CHUNK_BYTES]);
    try (Heddle heddle = Heddle.start()) {
      assertThatIOException().isThrownBy(() -> ParallelGzip.compress(heddle, in, closed));
    }
  }
}
