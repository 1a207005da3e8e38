package dev.heddle.graph.internal;

import dev.heddle.data.internal.DenseSlot;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Exclusive access to a parcel's contents. */
abstract class Output<T> extends Binding<T> {
  final Slot<T> target;
  final Start start;

  Output(TaskNode task, Slot<T> target, Start start) {
    super(task);
    this.target = target;
    this.start = start;
    task.mayNeed(target.largestBuffer());
  }

  @Override
  long bytesNeeded() {
    return target.bytesToWrite();
  }

  @Override
  final Start start() {
    return start;
  }

  final boolean keepsContents() {
    return start == Start.CONTENTS;
  }

  @Override
  void open() {
    open(start);
  }

  @SuppressWarnings("ReferenceEquality")
  final void open(Start as) {
    T opened = target.openWrite(buffer, as);
    // A replay finds the same value each time, and spares the cache line and the collector a write.
    if (value != opened) {
      value = opened;
    }
    if (buffer != null && target.keepsBuffer()) {
      buffer = null;
    }
  }

  @Override
  void checkReplacement(T replacement) {
    target.checkReplacement(value, replacement);
  }

  @Override
  void commit(Runner runner) {
    target.commit(value);
  }

  /**
   * Ends the write of {@code version}. A failed one keeps no memory; but wrapped memory keeps what
   * earlier tasks wrote, also where that is still on a device.
   */
  final void produce(Runner runner, Version version, @Nullable Failure failure) {
    if (failure != null && !target.isWrapped()) {
      target.discard(runner.workerId);
    }
    version.produce(runner, failure);
  }

  @Override
  final Slot<T> slot() {
    return target;
  }

  @Override
  boolean readsContents() {
    return keepsContents();
  }

  @Override
  final boolean writes() {
    return true;
  }

  /** Makes the next version of a rewritable parcel, in place, once the one before has drained. */
  static class InOrder<T> extends Output<T> {
    final Chain<T> chain;
    private Version before = Version.SUCCEEDED;
    private Version after = Version.SUCCEEDED;

    InOrder(TaskNode task, Chain<T> chain, Start start) {
      super(task, chain.slot, start);
      this.chain = chain;
    }

    @Override
    final boolean isPlain() {
      return getClass() == InOrder.class;
    }

    @Override
    final void check() {
      chain.noteUse(task, true);
      after = new Version(task.graph.parcels.epoch);
      task.graph.submitter.witness = after;
    }

    @Override
    final int link(Runner runner) {
      chain.closeGroup();
      chain.prepareWrite(keepsContents());
      before = chain.current;
      int waits = chain.awaitUsers(task);
      if (after.isProduced()) {
        // A chore, which has not been checked.
        after = new Version(task.graph.parcels.epoch);
      }
      chain.advance(after);
      return waits;
    }

    @Override
    @Nullable Failure resolve() {
      return keepsContents() ? orIfFreed(before.failureIn(task.graph)) : null;
    }

    @Override
    final void warm() {
      after.warmWaiters();
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      produce(runner, after, failure);
    }

    @Override
    final Version produces() {
      return after;
    }

    @Override
    final @Nullable String lack() {
      boolean waits = !before.isProduced() || before.successor == task;
      return waits ? "the earlier tasks that use " + target : null;
    }
  }

  /** Orders itself like a write but leaves the contents unopened, for the engine's own tasks. */
  static class Barrier<T> extends InOrder<T> {
    Barrier(TaskNode task, Chain<T> chain, Start start) {
      super(task, chain, start);
    }

    @Override
    final long bytesNeeded() {
      return Slot.NO_BUFFER;
    }

    @Override
    final void open() {}

    @Override
    final boolean readsContents() {
      return false;
    }

    /** Discards the contents unless they are to be kept. */
    @Override
    void commit(Runner runner) {
      if (!keepsContents()) {
        target.discard(runner.workerId);
      }
    }
  }

  /** Writes a single-assignment parcel. */
  static class OfOnce<T> extends Output<T> {
    private final OnceCell cell;

    OfOnce(TaskNode task, Slot<T> target, Start start) {
      super(task, target, start);
      this.cell = task.graph.parcels.cellOf(target);
    }

    @Override
    final boolean isPlain() {
      return getClass() == OfOnce.class;
    }

    @Override
    void check() {
      cell.claimWrite(task);
    }

    @Override
    void withdraw() {
      cell.withdrawWrite();
    }

    @Override
    int link(Runner runner) {
      return 0;
    }

    @Override
    void forEachFollower(Consumer<TaskNode> action) {
      cell.forEachWaiter(action);
    }

    @Override
    final void warm() {
      cell.warmWaiters();
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      cell.producer = (short) runner.workerId;
      produce(runner, cell, failure);
      cell.endUse(runner);
    }
  }

  /** Writes a single-assignment parcel in the memory of another, as that one's last reader. */
  static final class Take<T> extends OfOnce<T> {
    // For a parcel whose home is elsewhere, these become its replica when the task is linked.
    Slot<T> from;
    private Version fromCell;
    private final OnceTraffic.@Nullable Name remoteName;

    Take(TaskNode task, Slot<T> from, Slot<T> to) {
      super(task, to, Start.CONTENTS);
      this.from = from;
      this.fromCell = from.isElsewhere() ? Version.SUCCEEDED : task.graph.parcels.cellOf(from);
      this.remoteName = from.isElsewhere() ? task.graph.exchange().once.nameOf(from) : null;
    }

    @Override
    void check() {
      super.check();
      try {
        if (fromCell instanceof OnceCell cell) {
          cell.claimTake(task);
        }
      } catch (IllegalStateException refused) {
        super.withdraw();
        throw refused;
      }
    }

    @Override
    void withdraw() {
      super.withdraw();
      if (fromCell instanceof OnceCell cell) {
        cell.withdrawTake();
      }
    }

    @Override
    int link(Runner runner) {
      if (remoteName != null) {
        Replica<T> replica =
            task.graph.exchange().once.claim(runner, task, from, remoteName, OnceTraffic.Step.TAKE);
        from = replica.slot;
        fromCell = replica;
      }
      fromCell.successor = task;
      fromCell.release(runner);
      return 1;
    }

    @Override
    @Nullable Failure resolve() {
      // From here on the contents are the target's, wherever they are.
      if (target.isBlank() && target instanceof DenseSlot dense) {
        dense.takeOver((DenseSlot) from);
      }
      return fromCell.failure;
    }

    @Override
    long bytesNeeded() {
      return Slot.NO_BUFFER;
    }

    @Override
    void open() {
      if (target instanceof DenseSlot) {
        super.open();
      } else {
        value = from.openRead(null);
      }
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      fromCell.drainedForGood(runner);
      super.finish(runner, failure);
    }

    @Override
    @Nullable String lack() {
      if (!fromCell.isProduced()) {
        return fromCell.describeLack();
      }
      Object count = fromCell instanceof OnceCell cell ? cell.describeCount() : from;
      return fromCell.successor == task ? "the other readers of " + count : null;
    }
  }
}
