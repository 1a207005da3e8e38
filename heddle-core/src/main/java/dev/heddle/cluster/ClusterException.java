package dev.heddle.cluster;

/** The ranks cannot be joined, or can no longer work together. */
public final class ClusterException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Takes a message that names the cause. */
  public ClusterException(String message) {
    super(message);
  }

  /** Takes a message that names the cause, and the cause. */
  public ClusterException(String message, Throwable cause) {
    super(message, cause);
  }
}
