package dev.heddle.graph.internal;

import dev.heddle.data.internal.DenseSlot;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import org.jspecify.annotations.Nullable;

/**
 * {@link Execution} for the usual task: its bindings are plain reads and writes, its data is on the
 * host, and nothing in its graph has failed. The inputs are then neither resolved nor opened, since
 * the body's accesses go straight to the parcels, and no call on a binding is virtual.
 */
final class ShortPath {
  private ShortPath() {}

  /**
   * Runs or parks a plain task, or returns false, having changed nothing, if it is not so simple.
   */
  static boolean tryRun(Runner runner, TaskNode task) {
    if (task.graph.failures.isTainted()) {
      return false;
    }
    boolean needsMemory = false;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Input<?> input) {
        if (!input.source.isAtHand()) {
          return false;
        }
      } else if (binding instanceof Output<?> output && !output.target.isAtHand()) {
        if (output.keepsContents() && output.target.isFreed()) {
          return false;
        } else if (output.target instanceof DenseSlot dense && !dense.hasBeenOnDevice()) {
          needsMemory = true;
        } else if (!(output.target instanceof ObjectSlot<?>)) {
          return false;
        }
      }
    }
    if (!needsMemory || reserve(runner, task)) {
      runner.running = task;
      Throwable thrown = runBody(runner, task);
      if (thrown == null) {
        task.succeeded(runner);
      } else {
        Execution.conclude(runner, task, thrown);
      }
    }
    return true;
  }

  private static boolean reserve(Runner runner, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Output<?> output) {
        long bytes = output.target.bytesToWrite();
        if (bytes != Slot.NO_BUFFER && !Execution.reserve(runner, task, output, bytes)) {
          return false;
        }
      }
    }
    return true;
  }

  /** Runs the body, keeps its results and runs its follow-up action. Returns what any threw. */
  static @Nullable Throwable runBody(Runner runner, TaskNode task) {
    try {
      for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
        if (binding instanceof Output<?> output) {
          output.open(output.start);
        } else if (binding instanceof Handle<?> handle) {
          handle.open();
        }
      }
      task.readsInPlace = true;
      task.inBody = true;
      task.body.run();
      task.inBody = false;
      task.readsInPlace = false;
      for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
        if (binding instanceof Output<?> output) {
          output.commit(runner);
        }
      }
      if (task.then != null) {
        task.then.run();
      }
      return null;
    } catch (Throwable thrown) {
      task.inBody = false;
      task.readsInPlace = false;
      return thrown;
    }
  }

  /** Produces the outputs of a task that has succeeded, and releases its inputs. */
  static void release(Runner runner, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Input<?> input) {
        input.warm();
      } else if (binding instanceof Output<?> output) {
        output.warm();
      }
    }
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Input<?> input) {
        if (input.counted) {
          input.finish(runner, null);
        }
      } else if (binding instanceof Output<?> output) {
        output.finish(runner, null);
      }
    }
  }
}
