package dev.heddle.cli;

import static dev.heddle.cli.Invocation.heddle;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An output that cannot be written costs none of the others. */
@EnabledOnOs(OS.LINUX)
@Timeout(120)
class FullDeviceTest {
  private static final List<String> OUTPUTS = List.of("out", "trace", "report");

  @TempDir Path folder;

  private Path full(String name) throws IOException {
    return Files.createSymbolicLink(folder.resolve(name), Path.of("/dev/full"));
  }

  private void solveWithFull(String failing, String command) throws IOException {
    List<Object> arguments = new ArrayList<>(List.of(command));
    for (String output : OUTPUTS) {
      arguments.add("--" + output);
      arguments.add(failing.contains(output) ? full(output) : folder.resolve(output));
    }
    Invocation run = heddle(arguments.toArray());

    assertThat(run.status()).isEqualTo(1);
    assertThat(run.out()).contains("backward error");
    assertThat(run.out().contains("solution")).isEqualTo(!failing.contains("out"));
    for (String output : OUTPUTS) {
      Path file = folder.resolve(output);
      if (failing.contains(output)) {
        assertThat(run.err()).containsOnlyOnce("cannot write " + file + ": ");
      } else {
        assertThat(file).isNotEmptyFile();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"out", "trace", "report", "trace report", "out trace report"})
  void theOthersAreWrittenAndEachFailureNamesItsFile(String failing) throws IOException {
    solveWithFull(failing, "solve poisson2d:5");
  }

  @Test
  void soItIsOnSeveralRanks() throws IOException {
    Requires.fullCheck();
    MpiLauncher.OPENMPI.require();
    solveWithFull("report", "solve poisson2d:5 --ranks 2");
  }

  @Test
  void aSolveThatFailsAlsoSaysThatItsReportIsMissing() throws IOException {
    String negative = "%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 -4\n";
    Path matrix = Files.writeString(folder.resolve("a.mtx"), negative);
    Path report = full("report");
    Invocation run = heddle("solve", matrix, "--report", report);
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.err()).contains("positive definite", "cannot write " + report);
  }
}
