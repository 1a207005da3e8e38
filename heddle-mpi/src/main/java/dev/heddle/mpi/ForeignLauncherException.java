package dev.heddle.mpi;

/**
 * The cause of a failure to join that rank 0 is sure to meet too: the launcher is another MPI's.
 */
public final class ForeignLauncherException extends Exception {
  private static final long serialVersionUID = 1;

  ForeignLauncherException() {
    super("each process is a world of its own");
  }
}
