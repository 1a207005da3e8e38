package dev.heddle.trace.internal;

import java.util.List;

/** The dependencies that are drawn: from task to task, straight across a transfer. */
final class Arrows {
  private Arrows() {}

  /** Returns whether a node is a task or a chore. */
  static boolean isDrawn(TaskSpan node) {
    return node.type == Span.Type.TASK || node.type == Span.Type.CHORE;
  }

  /** Returns where the arrows to a span come from. */
  static List<TaskSpan> into(Span span) {
    if (!(span instanceof TaskSpan task) || !isDrawn(task)) {
      return List.of();
    }
    return task.inputs.stream().anyMatch(input -> !isDrawn(input))
        ? task.inputs.stream().map(in -> isDrawn(in) ? in : in.inputs.getFirst()).toList()
        : task.inputs;
  }
}
