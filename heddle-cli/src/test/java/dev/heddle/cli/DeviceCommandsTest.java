package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.FakeMachine;
import dev.heddle.testkit.Requires;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Devices in {@code topology}, {@code doctor} and {@code tune}. */
class DeviceCommandsTest {
  private static final Link NEAR_0 = new Link(0, 5e-6, 25e9, 25e9);
  private static final Link FAR_0 = new Link(0, 7e-6, 15e9, 15e9);
  private static final Link NEAR_1 = new Link(1, 5.1e-6, 25e9, 25e9);

  @TempDir Path folder;

  @Test
  void topologyListsThisMachinesDevicesButNotInASnapshot() {
    String name = openClDevice();
    FakeMachine.of(folder, 1, 2, 1);

    assertThat(Invocation.heddle("topology").out()).contains("Device 0 (opencl): " + name);
    assertThat(Invocation.heddle("topology --json").json()).containsValues("opencl", name);
    assertThat(Invocation.heddle("topology --json --sysroot", folder).out())
        .contains("\"devices\":[]");
  }

  @Test
  void doctorSaysWhatADeviceLacks() throws Exception {
    String name = openClDevice();

    assertThat(Invocation.heddle("doctor").out()).contains(name).doesNotContain("trial kernel");
    assertThat(heddle("HEDDLE_OPENCL_SVM=off", "doctor").output())
        .containsPattern("opencl.0 +degraded .*resident tasks run as launches\\R +Fix: ");
  }

  @Test
  void aMissingDriverIsOrdinaryUnlessItIsAskedFor() throws Exception {
    String noDrivers = "OCL_ICD_VENDORS=" + folder;

    ChildJvm doctor = heddle(noDrivers, "doctor");
    ChildJvm tune = heddle(noDrivers, "tune", "--device", "opencl");
    ChildJvm solve = heddle(noDrivers, "solve", "absent.mtx", "--device", "opencl");

    assertThat(solve.output())
        .containsIgnoringCase("opencl")
        .doesNotContain("absent.mtx")
        .hasLineCount(1);
    assertThat(solve.status()).isOne();
    assertThat(doctor.output()).containsPattern("opencl +absent .*\\R +Fix: .*pocl-opencl-icd");
    assertThat(doctor.status()).isZero();
    assertThat(tune.output()).startsWith("heddle: there is no device to tune; opencl: ");
    assertThat(tune.status()).isOne();
  }

  @Test
  void tuneMeasuresAndPrintsASettingThatHeddleReads() {
    openClDevice();

    Map<String, Object> json = Invocation.heddle("tune --device opencl --json").json();

    String[] setting = ((String) json.get("/setting")).split("=", 2);
    List<Integer> cpus =
        SettingValues.ids(Settings.empty().with(setting[0], setting[1]), "device-task-cpu-ids")
            .orElseThrow();
    assertThat(cpus).isSubsetOf(Topology.detect().allowedCpus());
    assertThat(json).containsEntry("/devices/0/cpu", (double) cpus.getFirst());
    assertThat((double) json.get("/devices/0/fromNodes/0/launchSeconds")).isPositive();
    assertThat((double) json.get("/devices/0/fromNodes/0/toDeviceBytesPerSecond")).isPositive();
    Invocation.heddle("tune --device metal").assertWrongUsage("metal");
  }

  @Test
  void theFastestNodeWinsAndTheAttachedOneBreaksATie() {
    FakeMachine.of(folder, 2, 3, 2);
    var choice = new CpuChoice(Topology.read(folder));

    assertThat(choice.next(List.of(FAR_0, NEAR_1), OptionalInt.of(0))).isEqualTo(3);
    assertThat(choice.next(List.of(NEAR_0, NEAR_1), OptionalInt.of(1))).isEqualTo(4);
    assertThat(choice.next(List.of(NEAR_0, NEAR_1), OptionalInt.empty())).isEqualTo(1);
  }

  @Test
  void devicesSpreadOverANodesCoresWithTheFirstWorkerLast() {
    FakeMachine.of(folder, 2, 3, 2);
    var choice = new CpuChoice(Topology.read(folder));

    for (int expected : new int[] {1, 2, 0, 1}) {
      assertThat(choice.next(List.of(NEAR_0), OptionalInt.empty())).isEqualTo(expected);
    }
  }

  static String openClDevice() {
    try (var survey = new DeviceSurvey(Topology.detect(), Settings.empty(), "opencl"::equals)) {
      Requires.component(!survey.devices().isEmpty(), "an OpenCL device: " + survey.absences());
      return survey.devices().getFirst().info().name();
    }
  }

  private static ChildJvm heddle(String variable, String... arguments) throws Exception {
    List<String> flags = List.of("--enable-native-access=ALL-UNNAMED");
    return ChildJvm.runUnder(
        List.of("env", variable), Duration.ofMinutes(1), flags, Main.class, arguments);
  }
}
