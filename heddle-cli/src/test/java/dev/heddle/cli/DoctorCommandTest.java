package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.ChildJvm;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class DoctorCommandTest {
  @Test
  void aWellStartedJvmHasNothingBroken() {
    assertThat(Invocation.heddle("doctor", "--json").json())
        .containsEntry("/findings/1/name", "native-access")
        .containsEntry("/findings/1/status", "ok")
        .doesNotContainValue("broken");
  }

  @Test
  void whatIsDegradedComesWithItsReasonAndItsFix() throws Exception {
    ChildJvm doctor =
        run(
            "--illegal-native-access=deny",
            "-Dheddle.threads=9",
            "-Dheddle.thraeds=2",
            "-Dheddle.device=none");

    assertThat(doctor.status()).as(doctor.output()).isZero();
    assertThat(doctor.output())
        .containsPattern("native-access +degraded .*\\R +Fix: .*--enable-native-access=ALL-UNNAMED")
        .containsPattern("vector-api +degraded .*\\R +Fix: .*--add-modules")
        .containsPattern("pinning +degraded +workers run unpinned")
        .containsPattern("settings.threads +ok +9, from the system property heddle.threads")
        .containsPattern("settings.device +ok +none")
        .containsPattern("settings.thraeds +degraded .* no such setting");
  }

  @Test
  void aSettingThatWouldStopTheRuntimeIsAFailure() throws Exception {
    ChildJvm doctor = run("--illegal-native-access=deny", "-Dheddle.busy-wait=soon");

    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.output())
        .containsPattern("settings +broken .*busy-wait.*\"soon\"")
        .contains("pinning");
  }

  private static ChildJvm run(String... flags) throws Exception {
    return ChildJvm.run(Duration.ofMinutes(1), List.of(flags), Main.class, "doctor");
  }
}
