package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A read of one version of a parcel. */
abstract class Input<T> extends Binding<T> {
  /** Where the contents are. */
  Slot<T> source;

  Version version = Version.SUCCEEDED;

  /** False if the task only depends on the parcel, or another binding copies from it. */
  boolean opens = true;

  /** Whether the task reaches the contents by itself although they are left unopened. */
  boolean readsUnopened;

  /** Whether the version counts this reader among its holds. */
  boolean counted;

  /** Whether its own task writes the next version; see {@link Halos}. */
  boolean rewritten;

  Input(TaskNode task, Slot<T> slot) {
    super(task);
    this.source = slot;
  }

  /** Returns the kind of read that suits the parcel and the task. */
  static <T> Input<T> of(TaskNode task, Slot<T> slot) {
    if (slot.isOnce()) {
      return slot.isElsewhere()
          ? task.graph.exchange().once.read(task, slot)
          : new OfOnce<>(task, slot, task.graph.parcels.cellOf(slot));
    }
    Chain<T> chain = task.graph.parcels.chainOf(slot);
    chain.holdMemory(task.name, false);
    Exchange exchange = task.graph.exchange;
    if (task.space == null) {
      return exchange == null ? new InOrder<>(task, chain) : new RoutedRead<>(task, chain);
    }
    int epoch = task.space.epoch();
    if (exchange != null) {
      int holder = chain.whereabouts().holderAsOf(epoch);
      if (holder != exchange.rank && holder != Whereabouts.EVERY_RANK) {
        return exchange.fetches.read(task, chain, epoch, holder);
      }
    }
    return asDefined(task, chain, epoch);
  }

  /** Returns a read of what this rank had at the {@code define} that ended {@code epoch}. */
  static <T> Input<T> asDefined(TaskNode task, Chain<T> chain, int epoch) {
    return new AsDefined<>(task, chain.asOf(epoch), chain.slot);
  }

  @Override
  @Nullable Failure resolve() {
    return orIfFreed(version.failureIn(task.graph));
  }

  @Override
  final long bytesNeeded() {
    return opens ? source.bytesToRead() : Slot.NO_BUFFER;
  }

  @Override
  final void open() {
    checkReadable();
    if (opens) {
      value = source.openRead(buffer);
    }
  }

  /** Returns the contents to a body on the {@link ShortPath}. */
  @SuppressWarnings("NullAway") // a signal's type is Void, whose only value is null
  final T readInPlace() {
    return source.openRead(null);
  }

  /** Throws if the contents that the task should see are gone. */
  void checkReadable() {}

  @Override
  final boolean readsContents() {
    return opens || readsUnopened;
  }

  @Override
  final void warm() {
    if (counted) {
      held().warmHolds();
    }
  }

  @Override
  final @Nullable Version holds() {
    return counted ? held() : null;
  }

  /** Returns where a counted reader is counted. */
  Version held() {
    return version;
  }

  @Override
  final Slot<T> slot() {
    return source;
  }

  @Override
  @Nullable String lack() {
    return version.isProduced() ? null : source + ", which an earlier task has yet to write";
  }

  /** Reads what the latest ordered writer so far leaves. */
  static class InOrder<T> extends Input<T> {
    final Chain<T> chain;

    /** Set if the chain counts this reader. */
    private @Nullable Version count;

    InOrder(TaskNode task, Chain<T> chain) {
      super(task, chain.slot);
      this.chain = chain;
    }

    @Override
    final boolean isPlain() {
      return true;
    }

    @Override
    void check() {
      if (!rewritten) {
        chain.noteUse(task, false);
      }
    }

    @Override
    int link(Runner runner) {
      chain.closeGroup();
      version = chain.current;
      count = rewritten ? null : chain.addReader(task.graph.submitter.witness);
      counted = count != null;
      return version.await(task);
    }

    @Override
    final Version held() {
      return count != null ? count : version;
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      if (counted) {
        held().release(runner);
      }
    }
  }

  /** Reads a single-assignment parcel. */
  private static final class OfOnce<T> extends Input<T> {
    OfOnce(TaskNode task, Slot<T> slot, OnceCell cell) {
      super(task, slot);
      this.version = cell;
      this.counted = true;
    }

    private OnceCell cell() {
      return (OnceCell) version;
    }

    @Override
    boolean isPlain() {
      return true;
    }

    @Override
    void check() {
      cell().claimRead(task);
    }

    @Override
    void withdraw() {
      cell().withdrawRead();
    }

    @Override
    int link(Runner runner) {
      return cell().await(task);
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      cell().endUse(runner);
    }

    @Override
    @Nullable String lack() {
      return cell().isProduced() ? null : cell().describeLack();
    }
  }

  /** Reads a rewritable parcel as it was when the task's space was defined. */
  private static final class AsDefined<T> extends Input<T> {
    private final Snapshot<T> snapshot;
    private boolean resolved;
    private @Nullable AtomicInteger pin;

    AsDefined(TaskNode task, Snapshot<T> snapshot, Slot<T> slot) {
      super(task, slot);
      this.snapshot = snapshot;
      this.version = snapshot.version;
    }

    @Override
    int link(Runner runner) {
      return version.await(task);
    }

    @Override
    @Nullable Failure resolve() {
      if (!resolved) {
        resolved = true;
        pin = snapshot.pins.pin();
        if (pin == null) {
          source = snapshot.copy;
        }
      }
      return orIfFreed(
          pin != null || version.failure != null ? version.failure : snapshot.copyFailure);
    }

    @Override
    void forEachFollower(Consumer<TaskNode> action) {
      if (pin != null) {
        version.forSuccessor(action);
      }
    }

    @Override
    void checkReadable() {
      if (pin == null) {
        snapshot.checkCopied();
      }
    }

    @Override
    void unresolve(Runner runner) {
      if (pin != null) {
        finish(runner, null);
        pin = null;
        resolved = false;
      }
    }

    @Override
    void finish(Runner runner, @Nullable Failure failure) {
      if (pin != null && snapshot.pins.unpin(pin)) {
        version.release(runner);
      }
    }
  }
}
