package dev.heddle.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class OversizedGridTest {
  @Test
  void oneBlockTooManyHangsABareLaunchAndIsRefusedByACollectiveOne() throws Exception {
    var _ = OpenCl.twoSubDevices();

    ChildJvm child =
        ChildJvm.runUnder(
            List.of("env", "POCL_MAX_PTHREAD_COUNT=3"),
            Duration.ofSeconds(100),
            List.of("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"),
            OversizedGridProgram.class);

    assertThat(child.status()).as(child.output()).isZero();
    assertThat(child.output())
        .containsSubsequence(
            "largest grid: 3",
            "collective 3: ended []",
            "collective 4: ",
            "at most 3 such blocks run at once",
            "bare 3: ended",
            "bare 4: hangs with 3 arrived");
  }
}
