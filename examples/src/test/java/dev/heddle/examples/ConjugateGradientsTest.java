package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Team;
import dev.heddle.device.Device;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.testkit.device.Pocl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConjugateGradientsTest {
  /** No number of members divides it. */
  private static final int SIDE = 11;

  private final double[] loads =
      Seeds.random("ConjugateGradientsTest").doubles(SIDE * SIDE, -1, 1).toArray();

  private double[] solveAndCheck(Heddle heddle, Team team) throws InterruptedException {
    double[] solution =
        ConjugateGradients.solve(heddle, team, ConjugateGradients.grid(team), loads, SIDE);
    assertThat(ConjugateGradients.error(heddle, solution, loads, SIDE)).isLessThan(1e-9);
    return solution;
  }

  private double[] onEveryDevice(Settings settings) throws InterruptedException {
    try (Heddle heddle = Heddle.builder().settings(settings).start()) {
      return solveAndCheck(
          heddle, heddle.team(heddle.devices().stream().map(Device::place).toList()));
    }
  }

  @Test
  void twoRanksWhoseMessagesOvertakeEachOtherGetTheBitsOfTwoDevices() throws Exception {
    Settings settings = Pocl.devices(2).with("device-memory", "16m");
    String seed = Long.toString(Seeds.seed("messages") & Integer.MAX_VALUE);

    List<double[]> solutions =
        Heddle.builder()
            .settings(settings.with("message-delay", "100us").with("message-seed", seed))
            .runOnRanks(2, heddle -> solveAndCheck(heddle, heddle.world()));

    assertThat(solutions).containsOnly(onEveryDevice(settings));
  }

  @Test
  void threeCudaCardsAgreeWithTheDirectSolver() throws Exception {
    try (var cuda = new CudaStandIn().set("devices", 3).set("attribute 16", 1)) {
      double[] _ =
          onEveryDevice(
              cuda.settings().with("device", "cuda").with("kernel-cache", "target/kernel-cache"));
      assertThat(cuda.count("cooperative launches")).isEqualTo(3);
    }
  }

  /** The shell gives each rank's device a number of compute units, by a formula of its rank. */
  @ParameterizedTest(name = "{1} ranks of {0} with {2} units")
  @CsvSource({"MPICH, 1, 3, 3", "MPICH, 2, 4-rank, 3", "OPENMPI, 4, 2-rank%2, 1"})
  void theProgramRunsUnderMpiOnTheGridOfTheSmallestDevice(
      MpiLauncher mpi, int ranks, String units, int blocks) throws Exception {
    Requires.fullCheck();
    Settings settings = Pocl.devices(1).with("device-memory", "16m");
    List<String> launcher = new ArrayList<>(mpi.prefix(ranks, MpiLauncher.Network.SHARED_MEMORY));
    String script =
        "rank=${PMI_RANK:-$OMPI_COMM_WORLD_RANK}; POCL_MAX_PTHREAD_COUNT=$((%s)) exec \"$@\""
            .formatted(units);
    launcher.addAll(List.of("sh", "-c", script, "sh"));
    List<String> flags = new ArrayList<>(MpiLauncher.JVM_FLAGS);
    settings
        .keys()
        .forEach(key -> flags.add("-Dheddle." + key + "=" + settings.get(key).orElseThrow()));

    ChildJvm job =
        ChildJvm.runUnder(launcher, Duration.ofSeconds(110), flags, ConjugateGradients.class, "14");

    assertThat(job.status()).as(job.output()).isZero();
    assertThat(job.output())
        .contains("Members: %d, with %d blocks of 64 threads".formatted(ranks, blocks));
  }
}
