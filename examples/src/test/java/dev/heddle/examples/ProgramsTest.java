package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProgramsTest {
  static List<Arguments> programs() {
    return List.of(
        Arguments.of(DenseCholesky.class, "L is 1.0\\R.*same bits: true"),
        Arguments.of(SmithWaterman.class, "scores 10\\d\\d"),
        Arguments.of(Jacobi.class, "centre is at 2[45][.,]\\d"),
        Arguments.of(MonteCarloRisk.class, "workers 1(: .+\\R)workers 2\\1workers 4\\1"),
        Arguments.of(InferenceServer.class, "\\d+ of 1000 requests"));
  }

  @ParameterizedTest
  @MethodSource("programs")
  void runsOnAPlainJvmAndPrintsItsResult(Class<?> program, String expected) throws Exception {
    assertThat(run(List.of(), program)).containsPattern(expected);
  }

  @ParameterizedTest
  @MethodSource("programs")
  void soItDoesInCheckingMode(Class<?> program, String expected) throws Exception {
    Requires.fullCheck();
    String output =
        run(
            List.of(
                "-Dheddle.checking=true", "-Djava.util.logging.SimpleFormatter.format=log: %5$s%n"),
            program);
    assertThat(output).contains("is in checking mode").doesNotContain("declares");
    assertThat(output.replaceAll("log: .*\\R", "")).containsPattern(expected);
  }

  private static String run(List<String> flags, Class<?> program) throws Exception {
    var child = ChildJvm.run(Duration.ofSeconds(100), flags, program);
    assertThat(child.status()).as(child.output()).isZero();
    return child.output();
  }

  @ParameterizedTest
  @ValueSource(classes = {Jacobi.class, MonteCarloRisk.class, DeviceStencil.class})
  void printsTheSameUnderEitherMpiAsAlone(Class<?> program) throws Exception {
    Requires.fullCheck();
    List<String> flags = List.of("-Dheddle.device=none");
    var alone = ChildJvm.run(Duration.ofSeconds(60), flags, program);
    assertThat(alone.status()).as(alone.output()).isZero();
    for (MpiLauncher mpi : MpiLauncher.values()) {
      assertThat(mpi.run(2, Network.SHARED_MEMORY, flags, program)).as("%s", mpi).isEqualTo(alone);
    }
  }
}
