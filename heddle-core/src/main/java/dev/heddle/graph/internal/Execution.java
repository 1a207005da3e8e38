package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Store;
import dev.heddle.device.DeviceException;
import dev.heddle.machine.Place;
import dev.heddle.memory.internal.Buffer;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.trace.internal.Recorder;
import org.jspecify.annotations.Nullable;

/** The steps that take one ready task to its end. */
final class Execution {
  private Execution() {}

  /** Runs or skips the task, unless it has to be parked. */
  static void execute(Runner runner, TaskNode task) {
    try {
      if (admit(runner, task)) {
        conclude(runner, task, runBody(runner, task));
      }
    } catch (VirtualMachineError error) {
      abandon(runner, task);
      throw error;
    }
  }

  /**
   * Returns true if the body may run; otherwise the task has been skipped, parked or sent on its
   * way.
   */
  static boolean admit(Runner runner, TaskNode task) {
    if (!task.passGates()) {
      return false;
    }
    boolean needsMemory = false;
    Failure inherited = null;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      Failure failure = binding.resolve();
      if (failure != null && (inherited == null || failure.sequence() < inherited.sequence())) {
        inherited = failure;
      }
      needsMemory |= binding.bytesNeeded() != Slot.NO_BUFFER;
    }
    if (inherited != null) {
      if (!task.chore) {
        task.graph.failures.add(inherited);
      }
      task.noteEnd(runner, inherited, true);
      finish(runner, task, inherited);
      return false;
    }
    if (task.offload != null) {
      try {
        task.offload.place();
      } catch (DeviceException nowhere) {
        conclude(runner, task, nowhere);
        return false;
      }
    }
    if (needsMemory && !reserve(runner, task)) {
      return false;
    }
    return (!task.graph.engine.places.devicesAreOpen() && task.member() == null)
        || !Transit.begin(runner, task);
  }

  /** Reserves every buffer that the task needs, or none. */
  private static boolean reserve(Runner runner, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      long bytes = task.bytesNeeded(binding);
      if (bytes != Slot.NO_BUFFER && !reserve(runner, task, binding, bytes)) {
        return false;
      }
    }
    return true;
  }

  /** Reserves one buffer, or else parks or fails the task and returns false. */
  static boolean reserve(Runner runner, TaskNode task, Binding<?> binding, long bytes) {
    Engine engine = task.graph.engine;
    long ceiling =
        task.mayUseReserve() ? engine.memoryLimit : task.graph.memoryQueue.ordinaryCeiling(task);
    Place owner = binding.owner();
    int node = owner == null ? task.node() : owner.nodeId().orElse(task.node());
    try {
      binding.buffer =
          engine
              .memory
              .buffers()
              .tryAllocate(
                  scopeOfBuffer(binding).ownMemory(), bytes, node, runner.workerId, ceiling);
    } catch (RuntimeException | OutOfMemoryError refused) {
      conclude(runner, task, refused);
      return false;
    }
    if (binding.buffer == null) {
      task.note(Recorder.STARVED);
      long needed = rollBack(runner, task);
      task.stepBack(runner);
      task.graph.memoryQueue.park(task, needed);
      return false;
    }
    if (!task.graph.memoryQueue.hasAllocated) {
      task.graph.memoryQueue.hasAllocated = true;
    }
    return true;
  }

  /** A parcel's buffer comes from the parcel's scope, and any other from the task's graph. */
  private static Store scopeOfBuffer(Binding<?> binding) {
    return binding instanceof Output<?> output && output.target.keepsBuffer()
        ? output.target.scope()
        : binding.task.graph;
  }

  /** Gives back what the task has reserved, and returns the bytes that it needs in all. */
  private static long rollBack(Runner runner, TaskNode task) {
    long total = 0;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      long bytes = task.bytesNeeded(binding);
      long sum = total + (bytes == Slot.NO_BUFFER ? 0 : BufferPool.chargeFor(bytes));
      total = sum < 0 ? Long.MAX_VALUE : sum;
      if (binding.buffer != null) {
        // Not through HostMemory: waking other parked tasks for this could go round in circles.
        task.graph.memory().buffers().release(binding.buffer, runner.workerId);
        binding.buffer = null;
      }
    }
    return total;
  }

  /** Opens the data and runs the body, and returns what it threw. */
  static @Nullable Throwable runBody(Runner runner, TaskNode task) {
    try {
      runner.running = task;
      task.noteStart(runner.workerId);
      for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
        binding.open();
      }
      task.inBody = true;
      if (task.offload == null) {
        task.body.run();
      } else {
        long start = System.nanoTime();
        task.body.run();
        task.graph.engine.placer().finished(task.offload, System.nanoTime() - start);
      }
      return null;
    } catch (Throwable thrown) {
      return thrown;
    } finally {
      task.inBody = false;
    }
  }

  /** Keeps the results and runs the follow-up action, if the body succeeded, and finishes. */
  static void conclude(Runner runner, TaskNode task, @Nullable Throwable thrownByBody) {
    if (task.chore && task.putOff()) {
      runner.running = null;
      return;
    }
    try {
      settle(runner, task, thrownByBody);
    } catch (VirtualMachineError error) {
      abandon(runner, task);
      throw error;
    }
  }

  private static void settle(Runner runner, TaskNode task, @Nullable Throwable thrownByBody) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      binding.warm();
    }
    Throwable thrown = thrownByBody;
    if (thrown == null) {
      try {
        for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
          if (task.offload == null || !task.offload.keepsOnDevice(binding)) {
            binding.commit(runner);
          }
        }
        if (task.then != null) {
          task.then.run();
        }
      } catch (Throwable late) {
        thrown = late;
      }
    }
    if (thrown != null
        && runner.isHelping()
        && dev.heddle.queue.internal.Failures.isInterrupt(thrown)) {
      // The body took an interrupt that was meant for the thread's wait.
      task.graph.interrupted();
    }
    Failure failure = thrown == null ? null : task.failure(thrown);
    // What an inline task throws goes straight to its caller, and a chore may have been cut short.
    if (failure != null
        && task.lane() != TaskNode.Lane.INLINE
        && !(task.chore && task.graph.hasEnded())) {
      task.graph.failures.add(failure);
    }
    if (!task.chore) {
      runner.ran++;
    }
    if (task.offload != null && task.offload.isOnDevice()) {
      task.offload.count();
    }
    task.noteEnd(runner, failure, false);
    finish(runner, task, failure);
  }

  /** Releases the buffers of a task that the engine dropped in the middle of a step. */
  static void abandon(Runner runner, TaskNode task) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      releaseBuffer(runner, binding);
    }
  }

  private static void releaseBuffer(Runner runner, Binding<?> binding) {
    Buffer buffer = binding.buffer;
    if (buffer != null) {
      binding.buffer = null;
      binding.task.graph.memory().release(buffer, runner.workerId);
    }
  }

  private static void finish(Runner runner, TaskNode task, @Nullable Failure failure) {
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      releaseBuffer(runner, binding);
      binding.finish(runner, failure);
    }
    task.finished(runner, failure);
    runner.finished(task);
  }
}
