package dev.heddle.mpi;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchTest {
  @ParameterizedTest
  @CsvSource({
    "HOME=/,                                                    false, 1, 0",
    "OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0,             true,  1, 0",
    "PMI_SIZE=11 PMI_RANK=10,                                   true, 11, 10",
    "SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=3,                     true,  8, 3",
    "SLURM_NTASKS=8 SLURM_PROCID=0,                             false, 1, 0", // a batch script
    "SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0,                     false, 1, 0", // srun --pty bash
    "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 PMI_SIZE=8 PMI_RANK=5, true, 8, 5", // mpiexec in a job
    "PMI_SIZE=many,                                             false, 1, 0"
  })
  void theEnvironmentTellsTheJob(String variables, boolean isJob, int size, int rank) {
    Launch launch =
        Launch.of(
            Stream.of(variables.split(" "))
                .map(variable -> variable.split("="))
                .collect(toMap(pair -> pair[0], pair -> pair[1])));
    assertThat(launch.isJob()).isEqualTo(isJob);
    assertThat(launch.size()).isEqualTo(size);
    assertThat(launch.rank()).isEqualTo(rank);
  }
}
