package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Seeds;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.Pocl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class DeviceStencilTest {
  private static final int SIDE = 12;

  @ParameterizedTest
  @CsvSource({"3, 9, 16m", "1, 4, 16m", "12, 1, 16m", "4, 5, 16k"})
  void twoDevicesGiveTheBitsOfAPlainLoop(int depth, int steps, String memory) {
    assertMatchesPlainLoop(Pocl.devices(2).with("device-memory", memory), depth, steps);
  }

  @Test
  void soTheyDoInCheckingMode() {
    assertMatchesPlainLoop(
        Pocl.devices(2).with("device-memory", "16k").with("checking", "true"), 4, 5);
  }

  @Test
  void twoCudaCardsGiveThemToo() {
    try (var cuda = new CudaStandIn().set("devices", 2)) {
      assertMatchesPlainLoop(cuda.settings().with("device", "cuda"), 3, 3);
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 0", "2, 0", "3, 0", "4, 0", "3, 2"})
  void ranksGiveThemToo(int ranks, int devices) {
    double[] start = Seeds.random("DeviceStencilTest").doubles(SIDE * SIDE * SIDE).toArray();
    double[] expected = stepPlainly(start, 7);
    OnRanks.share(
        devices == 0
            ? Settings.empty().with("device", "none")
            : Pocl.devices(devices).with("device-memory", "16m"),
        ranks,
        heddle -> {
          double[] cube = start.clone();
          DeviceStencil.diffuse(heddle, cube, SIDE, 2, 7);
          assertThat(cube).isEqualTo(expected);
          assertThat(heddle.statistics().launchTasks() > 0).isEqualTo(devices > 0);
        });
  }

  @Test
  void theProgramLosesNoHeat() throws Exception {
    Settings settings = Pocl.devices(2);
    List<String> options = new ArrayList<>(List.of("--enable-native-access=ALL-UNNAMED"));
    for (String key : settings.keys()) {
      options.add("-Dheddle." + key + "=" + settings.get(key).orElseThrow());
    }
    var child = ChildJvm.run(Duration.ofSeconds(100), options, DeviceStencil.class);
    assertThat(child.output()).containsPattern("Devices: 2. .* [01][.,]\\d+ of the 1000[.,]000 ");
    assertThat(child.status()).isZero();
  }

  private static void assertMatchesPlainLoop(Settings settings, int depth, int steps) {
    double[] cube = Seeds.random("DeviceStencilTest").doubles(SIDE * SIDE * SIDE).toArray();
    double[] expected = stepPlainly(cube, steps);
    try (Heddle heddle = Heddle.builder().settings(settings).start()) {
      DeviceStencil.diffuse(heddle, cube, SIDE, depth, steps);
      assertThat(heddle.statistics().launchTasks()).isEqualTo((long) SIDE / depth * steps);
    }
    assertThat(cube).isEqualTo(expected);
  }

  private static double[] stepPlainly(double[] u, int steps) {
    double[] next = new double[u.length];
    for (int z = 0; z < SIDE; z++) {
      for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
          double sum = u[at(x - 1, y, z)] + u[at(x + 1, y, z)];
          sum = sum + u[at(x, y - 1, z)] + u[at(x, y + 1, z)];
          sum = sum + u[at(x, y, z - 1)] + u[at(x, y, z + 1)];
          next[at(x, y, z)] = (2 * u[at(x, y, z)] + sum) / 8;
        }
      }
    }
    return steps == 1 ? next : stepPlainly(next, steps - 1);
  }

  private static int at(int x, int y, int z) {
    return (Math.floorMod(z, SIDE) * SIDE + Math.floorMod(y, SIDE)) * SIDE + Math.floorMod(x, SIDE);
  }
}
