package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cli.ranks.Job;
import dev.heddle.cli.selftest.Check;
import dev.heddle.cli.selftest.Checks;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.Pocl;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The checks of {@code heddle selftest} that need a device. */
class DeviceSelftestTest {
  private static List<String> outcomes(Settings settings) throws InterruptedException {
    List<Check> checks =
        Checks.all(settings, false).stream()
            .filter(check -> check.name().matches("device\\..*|collective\\.kernel-.*"))
            .toList();
    var hidden = new ProgressBar(new PrintWriter(Writer.nullWriter()), false);
    return SelftestCommand.runAll(Job.alone(), checks, Duration.ofMinutes(1), hidden)
        .text()
        .lines()
        .toList();
  }

  @Test
  void allPassOnTwoOpenClDevices() throws InterruptedException {
    assertThat(outcomes(Pocl.devices(2))).isNotEmpty().allMatch(line -> line.contains(" passed "));
  }

  @Test
  void allPassOnTwoCudaCards() throws InterruptedException {
    Requires.fullCheck();
    try (var cuda = new CudaStandIn().set("devices", 2)) {
      assertThat(outcomes(cuda.settings().with("device", "cuda")))
          .isNotEmpty()
          .allMatch(line -> line.contains(" passed "));
    }
  }

  @Test
  void withoutADeviceEachIsSkippedWithTheReason() throws InterruptedException {
    assertThat(outcomes(Settings.empty().with("device", "none")))
        .isNotEmpty()
        .allMatch(line -> line.matches(".* skipped .* the choice of device is none"));
  }

  @Test
  void aNamedBackEndThatIsMissingIsAnError() throws Exception {
    var child =
        ChildJvm.run(
            Duration.ofMinutes(1),
            List.of("--enable-native-access=ALL-UNNAMED", "-Dheddle.cuda-driver=target/absent.so"),
            Main.class,
            "selftest",
            "--device",
            "cuda");
    assertThat(child.output()).contains("heddle: ", "absent.so").doesNotContain("passed");
    assertThat(child.status()).isEqualTo(1);
  }
}
