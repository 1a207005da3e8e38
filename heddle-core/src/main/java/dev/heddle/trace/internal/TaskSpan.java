package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node of the graph that ran: a task, a transfer between ranks, or the end of a wait for all of a
 * graph's tasks.
 */
final class TaskSpan extends Span {
  private static final int[] NO_USES = {};

  /** Where it ran; for a transfer, where it went. */
  final Site site;

  final int flags;
  long submitted;

  // As recorded.
  int id;
  int creator;
  long origin;
  int[] uses = NO_USES;
  int useCount;

  /** What it depends on. */
  List<TaskSpan> inputs = List.of();

  /** What its submitter had last waited for. */
  @Nullable TaskSpan awaited;

  /** When its submitter had last stopped waiting for anything. */
  long resumed = Long.MIN_VALUE;

  boolean hasDependants;
  boolean critical;

  /** Its place in {@link Run#nodes}. */
  int index;

  TaskSpan(
      Type type, String name, @Nullable String key, long start, long end, Site site, int flags) {
    super(type, name, key, start, end);
    this.site = site;
    this.flags = flags;
    this.submitted = start;
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** Returns whether it is one of the program's tasks, and its body was called. */
  boolean ran() {
    return type == Type.TASK && !has(Recorder.SKIPPED);
  }

  void dependOn(@Nullable TaskSpan earlier) {
    if (earlier != null && earlier != this) {
      if (inputs.isEmpty()) {
        inputs = new ArrayList<>(3);
      }
      inputs.add(earlier);
      earlier.hasDependants = true;
    }
  }

  /** Returns when the last of its inputs ended, or {@link Long#MIN_VALUE}. */
  long inputsEnd() {
    long latest = Long.MIN_VALUE;
    for (TaskSpan input : inputs) {
      latest = Math.max(latest, input.end);
    }
    return latest;
  }

  /** Returns from when it could have run. */
  long ready() {
    return has(Recorder.EXTERNAL) ? start : Math.min(start, Math.max(submitted, inputsEnd()));
  }
}
