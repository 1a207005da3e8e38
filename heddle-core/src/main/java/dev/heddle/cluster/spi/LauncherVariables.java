package dev.heddle.cluster.spi;

import dev.heddle.cluster.spi.Launch.Kind;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The variables by which each launcher tells a process its rank, and if it does, the job's size.
 * Launchers nest and imitate each other, so the first that is present counts: an MPI's own before a
 * scheduler's, because an mpirun inside an allocation starts its helpers with srun.
 */
enum LauncherVariables {
  OPEN_MPI("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_"),
  MVAPICH("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_"),
  /** Hydra, which also starts Intel MPI, and whatever else speaks PMI-1 or PMI-2. */
  PMI("PMI_RANK", "PMI_SIZE", "PMI_"),
  HYDRA_PORT("PMI_ID", "", "PMI_"),
  MPIRUN_RSH("MPIRUN_RANK", "MPIRUN_NPROCS", "MPIRUN_"),
  PLATFORM_MPI("MPI_RANKID", "MPI_NRANKS", "MPI_RANKID"),
  JSRUN("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_"),
  POE("MP_CHILD", "", "MP_CHILD"),
  FLUX("FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_"),
  PALS("PALS_RANKID", "", "PALS_"),
  APRUN("ALPS_APP_PE", "", "ALPS_"),
  PMIX("PMIX_RANK", "", "PMIX_"),
  SLURM("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_");

  private static final int ABSENT = -1;
  private static final String SLURMS_NAMESPACES = "slurm.pmix";

  private final String rankName;
  private final String sizeName;

  /** Begins the names of the variables that go with these. */
  private final String prefix;

  LauncherVariables(String rankName, String sizeName, String prefix) {
    this.rankName = rankName;
    this.sizeName = sizeName;
    this.prefix = prefix;
  }

  static boolean covers(String name) {
    return Stream.of(values())
        .anyMatch(launcher -> name.startsWith(launcher.prefix) || name.equals(launcher.sizeName));
  }

  /** Returns the launch that this launcher's variables describe, or null if they describe none. */
  @Nullable Launch read(Map<String, String> environment) {
    int rank = number(environment, rankName);
    int size = number(environment, sizeName);
    boolean mpich =
        switch (this) {
          case MVAPICH, PMI, HYDRA_PORT, MPIRUN_RSH, PALS, APRUN -> true;
          default -> false;
        };
    if (size > 0) {
      // A scheduler's step of one task is also what an interactive shell runs in.
      Kind single = this == SLURM || this == FLUX ? Kind.ALONE : Kind.ONLY_RANK;
      Kind kind = size > 1 ? Kind.ONE_OF_SEVERAL : single;
      return new Launch(kind, sizeName + "=" + size, Math.max(rank, 0), size, true, mpich);
    }
    // A batch script has Slurm's rank, but no step.
    if (rank == ABSENT || this == SLURM || isSetBySlurm(environment, rank)) {
      return null;
    }
    int onThisHost =
        Math.max(number(environment, "MPI_LOCALNRANKS"), number(environment, "PALS_LOCAL_SIZE"));
    int leastSize = Math.max(rank + 1, onThisHost);
    return new Launch(Kind.ONE_OF_SEVERAL, rankName + "=" + rank, rank, leastSize, false, mpich);
  }

  /** Slurm's plugins set some others' ranks, and then its own size holds. */
  private boolean isSetBySlurm(Map<String, String> environment, int rank) {
    return this != HYDRA_PORT
        && number(environment, SLURM.sizeName) > 0
        && number(environment, SLURM.rankName) == rank
        && environment
            .getOrDefault("PMIX_NAMESPACE", SLURMS_NAMESPACES)
            .startsWith(SLURMS_NAMESPACES);
  }

  private static int number(Map<String, String> environment, String name) {
    String text = environment.get(name);
    return text != null && text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : ABSENT;
  }
}
