package dev.heddle.bench.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Row;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.Pocl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class DeviceSuiteTest {
  private static final DeviceSuite.Sizes TINY = new DeviceSuite.Sizes(20, 5, 5, 1 << 16, 32);

  @Test
  void everyRowGetsRightAnswersOnOpenCl() throws Exception {
    measureAll("opencl", Pocl.devices(1));
  }

  @Test
  void everyRowGetsRightAnswersOnCuda() throws Exception {
    Requires.fullCheck();
    try (var cuda = new CudaStandIn()) {
      measureAll("cuda", cuda.settings().with("device", "cuda"));
    }
  }

  @Test
  void withoutADeviceTheSuiteIsRefusedOrLeftOutOfAll() throws Exception {
    Settings none = Settings.empty().with("device", "none");
    assertThatThrownBy(() -> new DeviceSuite().run(bench("device", none)))
        .hasMessageContaining("no device");

    Bench all = bench(Bench.ALL, none);
    new DeviceSuite().run(all);
    assertThat(all.rows()).isEmpty();
  }

  /** Each sample checks its own result. */
  private static void measureAll(String backend, Settings settings) throws Exception {
    Bench bench = bench("device", settings);
    try (var bare = new BareDevice(backend, settings)) {
      new DeviceSuite.Rows(bench, bare, TINY).measure();
    }
    assertThat(bench.rows())
        .allMatch(row -> row.comparison().ratio() > 0)
        .map(Row::name)
        .containsExactly(
            "device.dispatch",
            "device.cholesky",
            "device.copy.in",
            "device.copy.out",
            "device.stencil");
  }

  private static Bench bench(String selection, Settings settings) {
    return new Bench(selection, true, 2, settings, (_, _) -> {});
  }
}
