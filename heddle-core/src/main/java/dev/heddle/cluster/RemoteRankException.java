package dev.heddle.cluster;

import org.jspecify.annotations.Nullable;

/**
 * Stands for an exception that was thrown on another rank. It has that exception's message, the top
 * of its stack trace and its causes; the exception itself cannot cross, because Heddle never loads
 * a class that a message names.
 */
public final class RemoteRankException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String className;

  /** Makes the exception. */
  public RemoteRankException(String className, @Nullable String message) {
    super(message);
    this.className = className;
  }

  /** Returns the name of the original exception's class. */
  public String className() {
    return className;
  }

  /** Returns what the original's {@code toString} returns by default. */
  @Override
  @SuppressWarnings("OverrideThrowableToString") // so that a stack trace reads like the original
  public String toString() {
    return getMessage() == null ? className : className + ": " + getMessage();
  }
}
