package dev.heddle.graph.internal;

import dev.heddle.copy.Layout;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.device.DeviceMemory;
import dev.heddle.graph.Access;
import dev.heddle.machine.Place;
import dev.heddle.memory.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One task's tie to one thing that it uses or waits for. The engine calls the methods in the order
 * in which they stand here; a skipped or failed task goes straight to {@link #finish}.
 */
public abstract non-sealed class Binding<T> implements Access<T> {
  final TaskNode task;
  @Nullable Binding<?> nextOfTask;

  /** Reserved for this binding, and released when the task ends unless a slot has kept it. */
  @Nullable Buffer buffer;

  /** What the body sees. */
  @Nullable T value;

  Binding(TaskNode task) {
    this.task = task;
  }

  /** Returns whether {@link ShortPath} can stand in for the engine's steps on this binding. */
  boolean isPlain() {
    return false;
  }

  /** Refuses the task, if need be, before any of its bindings is linked. */
  void check() {}

  /** Takes back what {@link #check} claimed, because a later binding refused the task. */
  void withdraw() {}

  /** Ties the task to what it depends on, and returns how many waits that began. */
  abstract int link(Runner runner);

  /** Settles what to read, now that the waits are over, and returns its failure if it has one. */
  @Nullable Failure resolve() {
    return null;
  }

  /** Undoes {@link #resolve} for a task that has to wait for memory, and will resolve again. */
  void unresolve(Runner runner) {}

  /** Returns a failure that the binding inherits, or else that of reading a freed parcel. */
  final @Nullable Failure orIfFreed(@Nullable Failure inherited) {
    Slot<T> slot = slot();
    return inherited == null && slot != null && slot.isFreed() && refusesFreed()
        ? readOfFreed(slot)
        : inherited;
  }

  boolean refusesFreed() {
    return readsContents();
  }

  final Failure readOfFreed(Slot<?> slot) {
    return task.failure(
        new IllegalStateException(slot + " has been freed, and nothing has written it since"));
  }

  /** Returns the size of the buffer to reserve, or {@link Slot#NO_BUFFER}. */
  long bytesNeeded() {
    return Slot.NO_BUFFER;
  }

  /** Returns what its native data must hold when the body starts, wherever that runs. */
  Start start() {
    return Start.CONTENTS;
  }

  /** Fills host memory of the layout's size, for a binding that starts as an identity. */
  void fillIdentity(MemorySegment memory) {
    throw new IllegalStateException(describe() + " does not start as an identity");
  }

  /** Sets {@link #value} for the body. */
  void open() {}

  /** Keeps what a successful body did. */
  void commit(Runner runner) {}

  /**
   * Reads what {@link #finish} will change. Atomic updates wait for their cache lines one after
   * another, while reads overlap, so a pass of reads first costs one miss in place of many.
   */
  void warm() {}

  /** Produces the output or releases the input. It must not throw. */
  abstract void finish(Runner runner, @Nullable Failure failure);

  /** Undoes what a run left here, after {@link #finish}, so that a recorded task can run again. */
  void rearm() {}

  /** Returns the version that {@link #finish} produces, for a {@link Schedule}. */
  @Nullable Version produces() {
    return null;
  }

  /** Returns the version that {@link #finish} releases, for a {@link Schedule}. */
  @Nullable Version holds() {
    return null;
  }

  /** Returns the parcel, if this is a use of one. */
  @Nullable Slot<T> slot() {
    return null;
  }

  /** Returns whether the task needs the whole of the parcel's contents where it runs. */
  boolean readsContents() {
    return false;
  }

  boolean writes() {
    return false;
  }

  /** Returns the place that the data draws its task to, if there is one. */
  @Nullable Place owner() {
    Slot<T> slot = slot();
    return slot == null ? null : slot.owner();
  }

  /** Says what this binding still waits for, if anything. Any thread, as a {@link Survey} reads. */
  @Nullable String lack() {
    return null;
  }

  /** Visits the tasks that wait for this binding to finish. Any thread, likewise. */
  void forEachFollower(Consumer<TaskNode> action) {
    Version made = produces();
    if (made != null) {
      made.forEachWaiter(action);
    }
    Version held = holds();
    if (held != null) {
      held.forSuccessor(action);
    }
  }

  /** Throws unless the body may replace the value. */
  void checkReplacement(T replacement) {
    throw new IllegalStateException(
        task + " cannot set " + describe() + ", which it doesn't write");
  }

  String describe() {
    return String.valueOf(slot());
  }

  @Override
  public final T get() {
    if (task.readsInPlace && this instanceof Input<T> input) {
      return input.readInPlace();
    }
    T seen = value;
    if (seen == null || !task.inBody) {
      return absent();
    }
    return seen;
  }

  @SuppressWarnings("NullAway") // a signal's type is Void, whose only value is null
  private T absent() {
    checkInBody();
    Binding<T> copy = Halos.copyFor(this);
    if (copy != null) {
      return copy.get();
    }
    Slot<T> slot = slot();
    if (slot != null && slot.isSignal()) {
      return null;
    }
    if (task.isOnDevice() && Staging.takesDeviceBuffer(this)) {
      throw new IllegalStateException(task + " runs on a device: call onDevice for " + describe());
    }
    throw new IllegalStateException(
        task
            + " has no old value of "
            + describe()
            + " to get: declare an update, or use access() and call set");
  }

  @Override
  public final void set(T replacement) {
    Objects.requireNonNull(replacement, "A parcel cannot hold null");
    checkInBody();
    if (task.isOnDevice() && Staging.takesDeviceBuffer(this)) {
      throw new IllegalStateException(task + " runs on a device, and cannot trim " + describe());
    }
    checkReplacement(replacement);
    value = replacement;
  }

  @Override
  public final DeviceMemory onDevice() {
    checkInBody();
    Binding<T> data = Objects.requireNonNullElse(Halos.copyFor(this), this);
    DeviceMemory memory = task.offload == null ? null : task.offload.memoryOf(data);
    if (memory == null) {
      throw new IllegalStateException("Only a launch body finds " + describe() + " on a device");
    }
    return memory;
  }

  private void checkInBody() {
    if (!task.inBody) {
      throw new IllegalStateException(
          "An access to " + describe() + " works only while the body of " + task + " runs");
    }
  }

  @Override
  public Layout layout() {
    return Objects.requireNonNull(slot()).layout();
  }
}
