package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.machine.Settings;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a launcher left in the environment, which is known before MPI starts.
 *
 * @param sizeVariable the variable that gives the job's size, or empty without a launcher
 * @param size how many processes the launcher started
 * @param rank which of them this is
 */
public record Launch(String sizeVariable, int size, int rank) {
  private record Variables(String size, String rank) {}

  /** Slurm's come last, because an mpirun inside an allocation starts its helpers with srun. */
  private static final List<Variables> VARIABLES =
      List.of(
          new Variables("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
          new Variables("PMI_SIZE", "PMI_RANK"),
          new Variables("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"));

  /** Reads an environment. A size that is no number counts as none. */
  public static Launch of(Map<String, String> environment) {
    for (Variables names : VARIABLES) {
      int size = number(environment.getOrDefault(names.size, ""));
      if (size > 0) {
        return new Launch(names.size, size, number(environment.getOrDefault(names.rank, "")));
      }
    }
    return new Launch("", 1, 0);
  }

  private static int number(String text) {
    return text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : 0;
  }

  /** Returns the variable that gives the job's size, with its value, or nothing. */
  public String evidence() {
    return sizeVariable.isEmpty() ? "" : sizeVariable + "=" + size;
  }

  /**
   * Returns whether this process is a rank of a job. A Slurm step of one task is not, since that is
   * also what an interactive shell runs in.
   */
  public boolean isJob() {
    return size > 1 || !(sizeVariable.isEmpty() || sizeVariable.startsWith("SLURM_"));
  }

  boolean isOneOfSeveral() {
    return size > 1;
  }

  /** Returns the libraries to try: those of the setting {@code mpi}, or the launcher's first. */
  List<String> libraries() {
    Stream<Flavour> byLauncher =
        sizeVariable.startsWith("PMI_")
            ? Stream.of(Flavour.MPICH, Flavour.OPENMPI)
            : Stream.of(Flavour.OPENMPI, Flavour.MPICH);
    return Flavour.chosenBy(Settings.load())
        .map(Stream::of)
        .orElse(byLauncher)
        .flatMap(flavour -> flavour.libraries.stream())
        .toList();
  }

  /** Refuses a world of one rank in a job of several, which another MPI's launcher gives. */
  void checkWorld(int worldSize, String library) {
    if (worldSize == 1 && isOneOfSeveral()) {
      throw new ClusterException(
          ("The launcher started several processes (%s), but %s finds this one alone: the launcher"
                  + " belongs to another MPI. Use this library's mpirun, put the launcher's library"
                  + " on LD_LIBRARY_PATH, correct the setting mpi, or give srun the matching --mpi"
                  + " option.")
              .formatted(evidence(), library),
          new ForeignLauncherException());
    }
  }

  /** The cause of a failure to join that every process of the job meets alike. */
  public static final class ForeignLauncherException extends Exception {
    private static final long serialVersionUID = 1;

    private ForeignLauncherException() {
      super("each process is a world of its own");
    }
  }
}
