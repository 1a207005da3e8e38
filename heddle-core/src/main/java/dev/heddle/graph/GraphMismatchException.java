package dev.heddle.graph;

/** The ranks did not all make the same calls on a graph. The message says where they parted. */
public final class GraphMismatchException extends GraphException {
  private static final long serialVersionUID = 1;

  /** Makes the exception. */
  public GraphMismatchException(String message) {
    super(message);
  }
}
