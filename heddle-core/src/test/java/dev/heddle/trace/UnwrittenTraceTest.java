package dev.heddle.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.testkit.ChildJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Every file of a trace that cannot be written is named. */
@EnabledOnOs(OS.LINUX)
@Timeout(120)
class UnwrittenTraceTest {
  private static final Path FULL = Path.of("/dev/full");

  @TempDir Path folder;

  @Test
  void eachFormatNamesItsFile() {
    try (Heddle heddle = Heddle.builder().threads(1).start()) {
      heddle.startTrace();
      Trace trace = heddle.stopTrace();
      for (Path file : List.of(FULL, folder.resolve("missing/file"))) {
        String start = "cannot write " + file + ": ";
        assertThatIOException()
            .isThrownBy(() -> trace.writeJson(file))
            .withMessageStartingWith(start);
        assertThatIOException()
            .isThrownBy(() -> trace.writeReport(file))
            .withMessageStartingWith(start);
        assertThatIOException()
            .isThrownBy(() -> trace.writeDot(file))
            .withMessageStartingWith(start);
      }
    }
  }

  @Test
  void closeNamesBothFiles() throws IOException {
    Path report = Files.createSymbolicLink(folder.resolve("report"), FULL);
    Heddle heddle = Heddle.builder().threads(1).trace(FULL).report(report).start();
    assertThatThrownBy(heddle::close)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll(FULL.toString(), report.toString());
  }

  @Test
  void aProgramThatNeverClosesIsToldWhenItEnds() throws Exception {
    Path report = folder.resolve("report");
    var child = ChildJvm.run(Duration.ofSeconds(60), List.of(), Careless.class, report.toString());
    assertThat(child.output()).contains("cannot write " + FULL);
    assertThat(report).isNotEmptyFile();
  }

  static final class Careless {
    public static void main(String[] arguments) {
      // A logging system that has started shuts down beside the hook that writes the files.
      System.getLogger("careless").log(System.Logger.Level.INFO, "started");
      var _ = Heddle.builder().threads(1).trace(FULL).report(Path.of(arguments[0])).start();
    }
  }
}
