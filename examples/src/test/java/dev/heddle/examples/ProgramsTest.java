package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProgramsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          dev.heddle.examples.DenseCholesky;   L is 1.0\\R.*same bits: true
          dev.heddle.examples.SmithWaterman;   scores 10\\d\\d
          dev.heddle.examples.Jacobi;          centre is at 2[45][.,]\\d
          dev.heddle.examples.MonteCarloRisk;  workers 1(: .+\\R)workers 2\\1workers 4\\1
          dev.heddle.examples.InferenceServer; \\d+ of 1000 requests
          """)
  void runsOnAPlainJvmAndPrintsItsResult(Class<?> program, String expected) throws Exception {
    var child = ChildJvm.run(Duration.ofSeconds(60), List.of(), program);
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(child.output()).containsPattern(expected);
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
