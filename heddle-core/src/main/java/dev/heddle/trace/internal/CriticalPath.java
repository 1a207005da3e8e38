package dev.heddle.trace.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The longest chain of dependent nodes. A task also depends on what its submitter had waited for.
 *
 * @param steps first to last, without the ends of waits
 */
record CriticalPath(List<TaskSpan> steps, long nanos) {
  private static final long UNSEEN = -1;
  private static final long OPEN = -2;

  /** Returns the longest chain if each node took the given time. */
  static CriticalPath of(Run run, ToLongFunction<TaskSpan> time) {
    long[] longest = new long[run.nodes.size()];
    int[] previous = new int[longest.length];
    Arrays.fill(longest, UNSEEN);
    int last = -1;
    // Depth first, since an error of the ranks' clocks can start a node before its input.
    ArrayDeque<TaskSpan> stack = new ArrayDeque<>();
    for (TaskSpan root : run.nodes) {
      stack.push(root);
      while (!stack.isEmpty()) {
        TaskSpan node = stack.element();
        List<TaskSpan> before = before(node);
        if (longest[node.index] == UNSEEN) {
          longest[node.index] = OPEN;
          before.stream().filter(input -> longest[input.index] == UNSEEN).forEach(stack::push);
        } else if (stack.pop() == node && longest[node.index] == OPEN) {
          long reach = 0;
          previous[node.index] = -1;
          for (TaskSpan input : before) {
            long through = longest[input.index] - overlap(input, node, time);
            if (longest[input.index] >= 0 && through >= reach) {
              reach = through;
              previous[node.index] = input.index;
            }
          }
          longest[node.index] = reach + time.applyAsLong(node);
          last = last < 0 || longest[node.index] > longest[last] ? node.index : last;
        }
      }
    }
    List<TaskSpan> steps = new ArrayList<>();
    for (int at = last; at >= 0; at = previous[at]) {
      if (run.nodes.get(at).type != Span.Type.WAIT) {
        steps.add(run.nodes.get(at));
      }
    }
    return new CriticalPath(steps.reversed(), last < 0 ? 0 : longest[last]);
  }

  private static List<TaskSpan> before(TaskSpan node) {
    if (node.awaited == null) {
      return node.inputs;
    }
    List<TaskSpan> all = new ArrayList<>(node.inputs);
    all.add(node.awaited);
    return all;
  }

  /** A task that is created in the middle of a body needs only the first part of that body. */
  private static long overlap(TaskSpan input, TaskSpan node, ToLongFunction<TaskSpan> time) {
    return Math.clamp(input.end - node.start, 0, time.applyAsLong(input));
  }
}
