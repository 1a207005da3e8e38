package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.Start;
import dev.heddle.machine.Place;
import dev.heddle.memory.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tasks that each contribute to one parcel. Contribution i is leaf i of a binary tree; the second
 * of two siblings to arrive merges them and carries the result up. What is left when all have
 * finished is one subtree for each set bit of their count, and the closing task folds those from
 * the left. So the order of merges depends on the count alone.
 */
final class Reduction<T> implements Group {
  private static final long MAX_DISTANCE = 1024;
  private static final long DISTANCE_BYTES = 32 << 20;

  /**
   * The merged leaves from {@code first} up to {@code first + width}. A left one grows in place.
   */
  private static final class Subtree<T> {
    long first;
    long width;
    @Nullable T value;
    @Nullable Buffer buffer;

    T value() {
      return Objects.requireNonNull(value);
    }
  }

  private static final Comparator<Subtree<?>> LEFT_TO_RIGHT =
      Comparator.comparingLong(tree -> tree.first);

  private final OpenGraph graph;
  private final Chain<T> chain;
  private final BinaryOperator<T> merge;
  private final Start start;
  private final long bytes;
  final Admission admission;

  /** Each member releases this once. */
  private final Version tally = Version.produced(null);

  /** Belongs to the submitter. */
  private int members;

  // Guarded by this monitor.
  /** From left to right. Admission keeps it short. */
  private final List<Subtree<T>> unpaired = new ArrayList<>();

  private @Nullable Failure failure;

  private Reduction(OpenGraph graph, Chain<T> chain, BinaryOperator<T> merge) {
    this.graph = graph;
    this.chain = chain;
    this.merge = merge;
    this.start = ValueMerge.startOfShare(merge);
    this.bytes = bytesOf(chain.slot);
    long affordable = Math.min(MAX_DISTANCE, DISTANCE_BYTES / Math.max(1, bytes));
    this.admission = new Admission(Math.max(affordable, 4L * graph.engine.pool.workers()));
  }

  private static long bytesOf(Slot<?> slot) {
    return slot instanceof NativeSlot ? slot.layout().byteSize() : Slot.NO_BUFFER;
  }

  @Override
  public Chain<T> chain() {
    return chain;
  }

  @Override
  public void open() {
    graph.parcels.reductions.add(this);
  }

  @Override
  public void close() {
    TaskNode task = TaskNode.chore(graph, "reduce", chain.slot);
    task.add(new Event.AfterDrain(task, tally, members));
    task.add(new Total(task));
    task.submitChore();
  }

  /** Adds a subtree, merging it upward for as long as its sibling is there. */
  private void add(Subtree<T> leaf, int worker) {
    Subtree<T> tree = leaf;
    try {
      for (Subtree<T> sibling = pairOrKeep(tree); sibling != null; sibling = pairOrKeep(tree)) {
        Subtree<T> right = tree.first < sibling.first ? sibling : tree;
        tree = tree.first < sibling.first ? tree : sibling;
        try {
          tree.value = apply(tree.value(), right.value());
          tree.width *= 2;
        } finally {
          release(right, worker);
        }
      }
    } catch (Throwable thrown) {
      release(tree, worker);
      throw thrown;
    }
  }

  private synchronized @Nullable Subtree<T> pairOrKeep(Subtree<T> tree) {
    int place = -1 - Collections.binarySearch(unpaired, tree, LEFT_TO_RIGHT);
    int beside = (tree.first & tree.width) == 0 ? place : place - 1;
    if (beside >= 0 && beside < unpaired.size()) {
      Subtree<T> other = unpaired.get(beside);
      if (other.first == (tree.first ^ tree.width) && other.width == tree.width) {
        return unpaired.remove(beside);
      }
    }
    unpaired.add(place, tree);
    return null;
  }

  /** Merges; the result of merging segments always lies in the left one. */
  private static <T> T apply(Slot<T> parcel, BinaryOperator<T> merge, T left, T right) {
    T result = Objects.requireNonNull(merge.apply(left, right), "The merge returned null");
    if (!(parcel instanceof NativeSlot)) {
      return result;
    }
    if (!result.equals(left)) {
      ((MemorySegment) left).copyFrom((MemorySegment) result);
    }
    return left;
  }

  private T apply(T left, T right) {
    return apply(chain.slot, merge, left, right);
  }

  /**
   * Opens an output and merges a later value into it; a blank one just takes that value, or adds it
   * to zeros, so that a sum of nothing is 0.0 and not -0.0.
   */
  static <T> void mergeInto(Output<T> output, T later, BinaryOperator<T> merge) {
    boolean takesValue = output.target.isBlank() && !ValueMerge.isSum(merge);
    output.open(takesValue ? Start.ANYTHING : Start.CONTENTS);
    if (!takesValue) {
      output.value = apply(output.target, merge, Objects.requireNonNull(output.value), later);
    } else if (output.value instanceof MemorySegment contents) {
      contents.copyFrom((MemorySegment) later);
    } else {
      output.value = later;
    }
  }

  /** Throws unless a task may {@code set} this as its contribution. */
  static <T> void checkContribution(TaskNode task, Slot<T> parcel, T contribution) {
    if (parcel instanceof NativeSlot) {
      throw new IllegalStateException(
          task + " contributes to " + parcel + " by filling its segment, not by set");
    }
    parcel.checkReplacement(null, contribution);
  }

  private void release(Subtree<T> tree, int worker) {
    Buffer buffer = tree.buffer;
    tree.value = null;
    tree.buffer = null;
    if (buffer != null) {
      graph.memory().release(buffer, worker);
    }
  }

  /** Frees what has not been merged. No member may be running. */
  void discard(int worker) {
    for (Subtree<T> tree = takeLast(); tree != null; tree = takeLast()) {
      release(tree, worker);
    }
  }

  private synchronized @Nullable Subtree<T> takeLast() {
    return unpaired.isEmpty() ? null : unpaired.removeLast();
  }

  private synchronized void fail(Failure outcome) {
    if (failure == null || outcome.sequence() < failure.sequence()) {
      failure = outcome;
    }
  }

  private synchronized @Nullable Failure failure() {
    return failure;
  }

  /** Merges the total into the parcel. */
  private final class Total extends Output.InOrder<T> {
    Total(TaskNode task) {
      super(task, Reduction.this.chain, Start.CONTENTS);
    }

    @Override
    boolean refusesFreed() {
      return false;
    }

    @Override
    @Nullable Failure resolve() {
      Failure inherited = super.resolve();
      return inherited != null ? inherited : failure();
    }

    @Override
    void open() {
      // Every member has finished, so the list is this task's.
      T total = unpaired.getFirst().value();
      for (int i = 1; i < unpaired.size(); i++) {
        total = apply(total, unpaired.get(i).value());
      }
      mergeInto(this, total, merge);
    }

    @Override
    void finish(Runner runner, @Nullable Failure outcome) {
      discard(runner.workerId);
      if (!(task instanceof RecordedTask)) {
        graph.parcels.reductions.remove(Reduction.this);
      }
      super.finish(runner, outcome);
    }

    @Override
    void rearm() {
      admission.restart();
      synchronized (Reduction.this) {
        failure = null;
      }
    }
  }

  /** One task's contribution. */
  static final class Member<T> extends Binding<T> implements Gate {
    private final Chain<T> chain;
    private final BinaryOperator<T> merge;
    private final Subtree<T> leaf = new Subtree<>();
    long index;

    @SuppressWarnings("NullAway.Init") // set by link
    private Reduction<T> group;

    Member(TaskNode task, Chain<T> chain, BinaryOperator<T> merge) {
      super(task);
      this.chain = chain;
      this.merge = merge;
      task.mayNeed(chain.slot.largestBuffer());
    }

    @Override
    void check() {
      chain.noteUse(task, true);
    }

    @Override
    @SuppressWarnings("unchecked") // a chain's group has the chain's type
    int link(Runner runner) {
      if (chain.group instanceof Reduction<?> open
          && open.merge.equals(merge)
          && open.members < Integer.MAX_VALUE) {
        group = (Reduction<T>) open;
      } else {
        group = new Reduction<>(task.graph, chain, merge);
        chain.openGroup(group);
      }
      index = group.members++;
      task.extras().addGate(this);
      return 0;
    }

    /** Comes before every lock, so that a task never holds one while it waits for its turn. */
    @Override
    public long order() {
      return -1;
    }

    @Override
    public boolean enter() {
      return group.admission.enter(this);
    }

    @Override
    long bytesNeeded() {
      return group.bytes;
    }

    @Override
    Start start() {
      return group.start;
    }

    @Override
    void fillIdentity(MemorySegment memory) {
      ((ValueMerge) group.merge).fillIdentity(memory);
    }

    @Override
    @SuppressWarnings("unchecked") // only a parcel of segments reserves a buffer
    void open() {
      if (buffer != null) {
        MemorySegment share = NativeSlot.slice(buffer, group.bytes);
        if (group.start == Start.IDENTITY) {
          fillIdentity(share);
        } else {
          share.fill((byte) 0);
        }
        value = (T) share;
      }
    }

    @Override
    void checkReplacement(T replacement) {
      checkContribution(task, chain.slot, replacement);
    }

    @Override
    void commit(Runner runner) {
      if (value == null) {
        throw new IllegalStateException(
            "The task reduces into " + chain.slot + " but did not call set on its Access");
      }
      leaf.first = index;
      leaf.width = 1;
      leaf.value = value;
      leaf.buffer = buffer;
      buffer = null;
      group.add(leaf, runner.workerId);
    }

    @Override
    void finish(Runner runner, @Nullable Failure outcome) {
      if (outcome != null) {
        group.fail(outcome);
      }
      for (TaskNode due = group.admission.finished(this); due != null; ) {
        runner.ready(due);
        due = group.admission.nextDue();
      }
      group.tally.release(runner);
    }

    @Override
    Version holds() {
      return group.tally;
    }

    @Override
    void forEachFollower(Consumer<TaskNode> action) {
      // Another thread may find the task while it is being linked.
      if (group != null) {
        group.admission.parkedBehind(index).forEach(action);
        super.forEachFollower(action);
      }
    }

    @Override
    Slot<T> slot() {
      return chain.slot;
    }

    /** Contributors run where their other data is, not all at the total's owner. */
    @Override
    @Nullable Place owner() {
      return null;
    }
  }
}
