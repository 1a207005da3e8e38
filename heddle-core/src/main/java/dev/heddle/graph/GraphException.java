package dev.heddle.graph;

/**
 * A graph did not finish its work. A subclass says why. This class itself stands for any other
 * cause, such as ranks that lost touch.
 */
public sealed class GraphException extends RuntimeException
    permits GraphCancelledException,
        GraphMismatchException,
        GraphStalledException,
        GraphTimeoutException,
        MemoryLimitException,
        TaskFailedException {
  private static final long serialVersionUID = 1;

  /** Makes the exception. */
  public GraphException(String message) {
    super(message);
  }
}
