package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.data.internal.Tombstone;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One version of a rewritable parcel, as task spaces see it.
 *
 * <p>Their tasks read it in place, and pin it only while they run: a pin taken earlier could make
 * the next ordered writer wait for a task that waits for that writer. Before that writer, the
 * engine submits a task that copies the contents and then bars new pins. Later readers get the
 * copy, and the writer starts when the last pin has gone.
 */
final class Snapshot<T> {
  final Version version;
  final Slot<T> copy;
  private final Slot<T> original;

  /** The epoch in which the next version was submitted. */
  volatile int endEpoch = Integer.MAX_VALUE;

  final Pins pins = new Pins();

  private boolean lost;

  /** Why the copy could not be made; written before the pins are barred. */
  @Nullable Failure copyFailure;

  Snapshot(Slot<T> original, Version version) {
    this.original = original;
    this.version = version;
    this.copy = original.twinIn(original.scope());
  }

  /** Returns the view of a parcel that had been freed, or else never been written. */
  static <T> Snapshot<T> blank(Slot<T> slot, boolean freed) {
    Snapshot<T> snapshot = new Snapshot<>(slot, Version.SUCCEEDED);
    if (freed) {
      snapshot.copy.free(Tombstone.PLAIN, Places.ANY);
    }
    var _ = snapshot.pins.bar();
    return snapshot;
  }

  boolean covers(int epoch) {
    return version.epoch <= epoch && epoch < endEpoch;
  }

  void checkCopied() {
    if (lost) {
      throw changedInPlace();
    }
  }

  private IllegalStateException changedInPlace() {
    return new IllegalStateException(
        ("The object in %s is read by a task space and updated in place after its define."
                + " Call await in between, or write a new object")
            .formatted(original));
  }

  /** Submits the task that saves the contents, ahead of a write that may be {@code inPlace}. */
  void submitCopy(OpenGraph graph, Chain<T> chain, boolean inPlace) {
    TaskNode task = TaskNode.chore(graph, "snapshot", original);
    chain.addCountedReader();
    task.add(
        new Saving(task, inPlace && !(original instanceof NativeSlot) && !original.isSignal()));
    task.submitChore();
  }

  void discard() {
    copy.discard(Places.ANY);
  }

  /** Holds the version until the copy is made and the pins have gone. */
  private final class Saving extends Binding<T> {
    private final boolean cannotCopy;

    Saving(TaskNode task, boolean cannotCopy) {
      super(task);
      this.cannotCopy = cannotCopy;
    }

    @Override
    int link(Runner runner) {
      return version.await(task);
    }

    @Override
    void forEachFollower(Consumer<TaskNode> action) {
      version.forSuccessor(action);
    }

    @Override
    Slot<T> slot() {
      return original;
    }

    @Override
    boolean readsContents() {
      return true;
    }

    @Override
    long bytesNeeded() {
      return original.isBlank() ? Slot.NO_BUFFER : copy.bytesToWrite();
    }

    @Override
    void open() {
      lost = true;
      if (cannotCopy) {
        return;
      }
      if (original.isFreed()) {
        copy.free(Tombstone.PLAIN, Places.ANY);
      } else if (!original.isBlank()) {
        T contents = copy.openWrite(buffer, Start.ANYTHING);
        buffer = null;
        copy.commit(contents instanceof MemorySegment into ? fill(into) : original.openRead(null));
      }
      lost = false;
    }

    @SuppressWarnings("unchecked") // T is MemorySegment
    private T fill(MemorySegment into) {
      return (T) into.asSlice(0, ((NativeSlot) (Slot<?>) original).copyAllTo(into));
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      copyFailure = failure;
      boolean unread = pins.bar();
      // A reader that came after the bar fails itself, so either order is an error.
      if (cannotCopy && pins.wasEverAsked()) {
        task.graph.failures.add(task.failure(changedInPlace()));
      }
      if (unread) {
        version.release(runner);
      }
    }
  }
}
