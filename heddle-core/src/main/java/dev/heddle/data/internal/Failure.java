package dev.heddle.data.internal;

import org.jspecify.annotations.Nullable;

/**
 * What a failed task leaves in its outputs, and its dependants pass on to theirs.
 *
 * @param sequence the task's place in submission order
 * @param rank where the task ran if the failure has crossed ranks, and else {@link Places#ANY}
 */
public record Failure(
    String taskName, @Nullable Object taskKey, long sequence, int rank, Throwable cause) {
  /** Makes a failure of this rank. */
  public Failure(String taskName, @Nullable Object taskKey, long sequence, Throwable cause) {
    this(taskName, taskKey, sequence, Places.ANY, cause);
  }
}
