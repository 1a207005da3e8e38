package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.queue.internal.Handles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The only version of a single-assignment parcel. Any thread may link a task to it. It starts with
 * one hold for its writer and one for each declared reader, and the last to end frees the parcel.
 */
class OnceCell extends Version {
  private static final VarHandle WRITER =
      Handles.field(MethodHandles.lookup(), "writer", TaskNode.class);
  private static final VarHandle READS = Handles.field(MethodHandles.lookup(), "reads", int.class);
  private static final VarHandle TAKEN =
      Handles.field(MethodHandles.lookup(), "taken", boolean.class);

  private final Slot<?> slot;
  private final int declared;

  /** The worker that wrote it, from its production on. */
  short producer = Places.ANY;

  private volatile @Nullable TaskNode writer;
  private volatile int reads;

  @SuppressWarnings("unused") // through TAKEN
  private volatile boolean taken;

  OnceCell(Slot<?> slot) {
    super(0);
    this.slot = slot;
    this.declared = slot.readers();
    presetHolds(declared + 1);
  }

  void claimWrite(TaskNode task) {
    TaskNode earlier = (TaskNode) WRITER.compareAndExchange(this, (TaskNode) null, task);
    if (earlier == null) {
      return;
    }
    boolean again = earlier != task && task.isKeyed() && earlier.toString().equals(task.toString());
    throw new IllegalStateException(
        again
            ? task + " was created twice"
            : "%s is a once parcel, but both %s and %s write it".formatted(slot, earlier, task));
  }

  void claimRead(Object task) {
    if (declared != Slot.KEPT && (int) READS.getAndAdd(this, 1) >= declared) {
      withdrawRead();
      throw new IllegalStateException(
          "%s declares %d reader(s), and %s is one too many".formatted(slot, declared, task));
    }
  }

  void claimTake(Object task) {
    claimRead(task);
    if (!TAKEN.compareAndSet(this, false, true)) {
      withdrawRead();
      throw new IllegalStateException(task + " takes " + slot + ", which another task has taken");
    }
  }

  void withdrawWrite() {
    writer = null;
  }

  void withdrawRead() {
    if (declared != Slot.KEPT) {
      READS.getAndAdd(this, -1);
    }
  }

  void withdrawTake() {
    TAKEN.setVolatile(this, false);
    withdrawRead();
  }

  /** Lets a read that has been claimed stand for more holds, each of which is ended. */
  void share(int more) {
    if (declared != Slot.KEPT) {
      addHolds(more);
    }
  }

  /** Ends the hold of the writer or of a reader. */
  void endUse(Runner runner) {
    if (declared != Slot.KEPT) {
      release(runner);
    }
  }

  @Override
  void drainedForGood(Runner runner) {
    slot.discard(runner.workerId);
    slot.retire();
  }

  @Nullable TaskNode writer() {
    return writer;
  }

  /** Returns whether it was written for readers that have not all come. */
  boolean lacksReaders() {
    return writer != null && reads < declared;
  }

  String describeCount() {
    return "%s, which declares %d reader(s) and has had %d".formatted(slot, declared, reads);
  }

  @Override
  String describeLack() {
    TaskNode known = writer;
    if (known != null) {
      return slot + ", which " + known + " is to write";
    }
    String freed =
        declared == Slot.KEPT ? "" : " (or it was freed after its " + declared + " reader(s))";
    return slot + ", which no task writes" + freed;
  }
}
