package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What the launcher left in the environment.
 *
 * @param evidence the variable that gives the job's size, with its value, or empty
 * @param libraries the MPI libraries to try, the launcher's own first
 */
record Launch(String evidence, List<String> libraries) {
  static final List<String> OPEN_MPI = List.of("libmpi.so.40");
  static final List<String> MPICH = List.of("libmpich.so.12", "libmpi.so.12");

  static Launch of(Map<String, String> environment) {
    String evidence =
        Stream.of("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
            .filter(environment::containsKey)
            .map(name -> name + "=" + environment.get(name))
            .findFirst()
            .orElse("");
    var order =
        evidence.startsWith("PMI_") ? Stream.of(MPICH, OPEN_MPI) : Stream.of(OPEN_MPI, MPICH);
    return new Launch(evidence, order.flatMap(List::stream).toList());
  }

  boolean isOneOfSeveral() {
    return !evidence.isEmpty() && !evidence.endsWith("=1");
  }

  /** Refuses a world of one rank in a job of several, which another MPI's launcher gives. */
  void checkWorld(int size, String library) {
    if (size == 1 && isOneOfSeveral()) {
      throw new ClusterException(
          ("The launcher started several processes (%s), but %s finds this one alone: the launcher"
                  + " belongs to another MPI. Use this library's mpirun, put the launcher's library"
                  + " on LD_LIBRARY_PATH, or give srun the matching --mpi option.")
              .formatted(evidence, library));
    }
  }
}
