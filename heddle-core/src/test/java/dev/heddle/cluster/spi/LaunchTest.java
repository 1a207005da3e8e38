package dev.heddle.cluster.spi;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.testkit.ChildJvm;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchTest {
  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
          ALONE,          1, 0, HOME=/
          ALONE,          1, 0, PMI_SIZE=many
          ONLY_RANK,      1, 0, OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0 PMIX_RANK=0
          ONE_OF_SEVERAL, 4, 2, OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=2 PMIX_RANK=2
          ONE_OF_SEVERAL, 11, 10, PMI_SIZE=11 PMI_RANK=10
          ONE_OF_SEVERAL, 2, 0, PMI_ID=0 MPI_LOCALNRANKS=2
          ONE_OF_SEVERAL, 1, 0, PMIX_RANK=0
          ONE_OF_SEVERAL, 12, 3, PALS_RANKID=3 PMIX_RANK=3 PALS_LOCAL_SIZE=12
          ONE_OF_SEVERAL, 6, 5, ALPS_APP_PE=5
          ONE_OF_SEVERAL, 2, 1, MP_CHILD=1
          ONE_OF_SEVERAL, 4, 1, MV2_COMM_WORLD_SIZE=4 MV2_COMM_WORLD_RANK=1
          ONE_OF_SEVERAL, 4, 1, MPIRUN_NPROCS=4 MPIRUN_RANK=1
          ONE_OF_SEVERAL, 4, 1, MPI_NRANKS=4 MPI_RANKID=1
          ONE_OF_SEVERAL, 6, 0, JSM_NAMESPACE_SIZE=6 JSM_NAMESPACE_RANK=0 PMIX_RANK=0
          ONE_OF_SEVERAL, 3, 2, FLUX_JOB_SIZE=3 FLUX_TASK_RANK=2
          ALONE,          1, 0, FLUX_JOB_SIZE=1 FLUX_TASK_RANK=0 PALS_RANKID=0
          ONE_OF_SEVERAL, 8, 3, SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=3
          ONE_OF_SEVERAL, 8, 0, SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=0 PMIX_RANK=0
          # A batch script, and srun --pty bash
          ALONE,          1, 0, SLURM_NTASKS=8 SLURM_PROCID=0
          ALONE,          1, 0, SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0
          ALONE,          1, 0, SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PALS_RANKID=0
          ALONE,          1, 0, SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0
          # Other launchers inside a step
          ONE_OF_SEVERAL, 8, 5, SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 PMI_SIZE=8 PMI_RANK=5
          ONLY_RANK,      1, 0, SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 PMI_SIZE=1 PMI_RANK=0
          ONE_OF_SEVERAL, 1, 0, SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMI_ID=0
          ONE_OF_SEVERAL, 1, 0, SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMIX_RANK=0 PMIX_NAMESPACE=prte@1
          """)
  void theEnvironmentTellsTheJob(Launch.Kind kind, int leastSize, int rank, String variables) {
    Map<String, String> environment =
        Stream.of(variables.split(" "))
            .map(variable -> variable.split("="))
            .collect(toMap(pair -> pair[0], pair -> pair[1]));
    Launch launch = Launch.of(environment);
    assertThat(launch.kind()).isEqualTo(kind);
    assertThat(launch.leastSize()).isEqualTo(leastSize);
    assertThat(launch.rank()).isEqualTo(rank);

    environment.keySet().removeIf(Launch::isLaunchersVariable);
    assertThat(Launch.of(environment).evidence()).isEmpty();
  }

  static final class Program {
    private Program() {}

    public static void main(String[] arguments) {
      try (Heddle heddle = Heddle.start()) {
        System.out.println("one of " + heddle.ranks());
      }
    }
  }

  @Test
  void aRankWithoutTheModuleFailsUnlessCopiesAreAskedFor() throws Exception {
    ChildJvm refused = run("env", "PMI_SIZE=3", "PMI_RANK=0");
    assertThat(refused.output())
        .contains("PMI_SIZE=3", "heddle-mpi", "cluster=none")
        .doesNotContain("one of");
    assertThat(refused.status()).isNotZero();
    assertThat(run("env", "PMI_SIZE=3", "PMI_RANK=0", "HEDDLE_CLUSTER=none").output())
        .contains("one of 1");
  }

  private static ChildJvm run(String... wrapper) throws Exception {
    return ChildJvm.runUnder(List.of(wrapper), Duration.ofSeconds(50), List.of(), Program.class);
  }
}
