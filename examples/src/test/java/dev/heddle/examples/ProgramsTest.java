package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ProgramsTest {
  private static final Map<String, String> EXPECTED =
      Map.of(
          DenseCholesky.class.getName(), "L is 1.0\\R.*same bits: true",
          SmithWaterman.class.getName(), "scores 10\\d\\d",
          Jacobi.class.getName(), "centre is at 2[45][.,]\\d",
          MonteCarloRisk.class.getName(), "workers 1(: .+\\R)workers 2\\1workers 4\\1",
          InferenceServer.class.getName(), "\\d+ of 1000 requests");

  private static final List<String> FOR_RANKS =
      List.of(
          Jacobi.class.getName(), MonteCarloRisk.class.getName(), DeviceStencil.class.getName());

  private static Map<String, String> alone;

  @BeforeAll
  static void runOnAPlainJvm() throws Exception {
    alone = run(List.of(), Stream.concat(EXPECTED.keySet().stream(), FOR_RANKS.stream()));
  }

  @Test
  void eachPrintsItsResult() {
    EXPECTED.forEach(
        (program, expected) -> assertThat(alone.get(program)).containsPattern(expected));
  }

  @Test
  void soItDoesInCheckingMode() throws Exception {
    Requires.fullCheck();
    List<String> flags =
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-Dheddle.checking=true",
            "-Djava.util.logging.SimpleFormatter.format=log: %5$s%n");
    run(flags, EXPECTED.keySet().stream())
        .forEach(
            (program, output) -> {
              assertThat(output).contains("is in checking mode").doesNotContain("declares");
              assertThat(output.replaceAll("log: .*\\R", ""))
                  .containsPattern(EXPECTED.get(program));
            });
  }

  @ParameterizedTest
  @EnumSource
  void twoRanksPrintTheSameAsOneProcess(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job =
        mpi.run(
            2,
            Network.SHARED_MEMORY,
            List.of("-Dheddle.device=none"),
            InTurn.class,
            FOR_RANKS.toArray(String[]::new));
    assertThat(alone).containsAllEntriesOf(InTurn.outputs(FOR_RANKS, job.status(), job.output()));
  }

  private static Map<String, String> run(List<String> flags, Stream<String> programs)
      throws Exception {
    List<String> classes = programs.distinct().sorted().toList();
    var child =
        ChildJvm.run(Duration.ofSeconds(100), flags, InTurn.class, classes.toArray(String[]::new));
    return InTurn.outputs(classes, child.status(), child.output());
  }
}
