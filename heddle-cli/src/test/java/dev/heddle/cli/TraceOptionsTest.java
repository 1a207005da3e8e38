package dev.heddle.cli;

import static dev.heddle.cli.Invocation.heddle;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceOptionsTest {
  @TempDir Path folder;

  @Test
  void bothFilesAreWrittenAndTheResultIsStillOneObject() {
    Path trace = folder.resolve("trace.json");
    Path report = folder.resolve("report.html");
    assertThat(heddle("solve poisson2d:30 --json --trace", trace, "--report", report).json())
        .containsEntry("/n", 900.0);
    assertThat(trace).content().contains("\"traceEvents\"");
    assertThat(report).content().containsIgnoringCase("<!doctype html>");
    assertThat(folder.toFile().list()).hasSize(2);
  }

  @Test
  void theTraceOfAJobHoldsEveryRank() {
    Requires.fullCheck();
    MpiLauncher.OPENMPI.require();
    Path trace = folder.resolve("trace.json");
    assertThat(heddle("solve poisson2d:30 --json --ranks 2 --trace", trace).json()).isNotEmpty();
    assertThat(trace).content().containsIgnoringCase("rank 0").containsIgnoringCase("rank 1");
  }

  @Test
  void neitherReplacesAnInputOrAnotherOutput() throws IOException {
    String text = "%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 4\n";
    Path matrix = Files.writeString(folder.resolve("a.mtx"), text);
    Path x = folder.resolve("x");
    heddle("solve", matrix, "--trace", matrix).assertRefused("also an input");
    heddle("solve", matrix, "--out", x, "--report", folder.resolve("./x"))
        .assertRefused("both --out and --report");
    heddle("solve", matrix, "--report", folder.resolve("none/r")).assertRefused("no folder");
    heddle("solve", matrix, "--trace -").assertWrongUsage("--trace needs a file");
    assertThat(matrix).hasContent(text);
    assertThat(folder.toFile().list()).containsExactly("a.mtx");
  }
}
