package dev.heddle.graph;

/**
 * The ranks of a graph differ in their calls or in contents that each has of its own, or were given
 * a key that they cannot compare. The message says where.
 */
public final class GraphMismatchException extends GraphException {
  private static final long serialVersionUID = 1;

  /** Makes the exception. */
  public GraphMismatchException(String message) {
    super(message);
  }
}
