package dev.heddle.graph;

import org.jspecify.annotations.Nullable;

/**
 * A task threw; the cause is what it threw. If several did, this is the one submitted first, and
 * some of the others are suppressed in it. On another rank than the task's, the cause is a {@link
 * dev.heddle.cluster.RemoteRankException}.
 */
public final class TaskFailedException extends GraphException {
  private static final long serialVersionUID = 1;

  private final String taskName;
  private final transient @Nullable Object taskKey;

  private final int rank;

  /** Makes the exception for a graph of one rank. */
  public TaskFailedException(String taskName, @Nullable Object taskKey, Throwable cause) {
    this(taskName, taskKey, 0, "", cause);
  }

  /** Makes the exception for a graph of several ranks. */
  public TaskFailedException(String taskName, @Nullable Object taskKey, int rank, Throwable cause) {
    this(taskName, taskKey, rank, " on rank " + rank, cause);
  }

  private TaskFailedException(
      String taskName, @Nullable Object taskKey, int rank, String where, Throwable cause) {
    super(
        "Task %s%s failed%s: %s"
            .formatted(taskName, taskKey == null ? "" : "[" + taskKey + "]", where, cause));
    this.rank = rank;
    this.taskName = taskName;
    this.taskKey = taskKey;
    initCause(cause);
  }

  /** Returns the name of the task, or of its task space. */
  public String taskName() {
    return taskName;
  }

  /** Returns the rank that ran the task, or 0 if its graph has only one. */
  public int rank() {
    return rank;
  }

  /**
   * Returns the task's key, or null if it has none. On another rank than the task's, a key that is
   * neither an {@code Integer} nor a {@code Long} is its text.
   */
  public @Nullable Object taskKey() {
    return taskKey;
  }
}
