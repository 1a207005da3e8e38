package dev.heddle.graph.internal;

import dev.heddle.data.internal.Start;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;

/**
 * A reduction in a graph of several ranks, as ordinary routed tasks. Each contribution is a parcel
 * of its own, and the merges form the very tree of {@link Reduction}, each on the rank of its left
 * part. So the bits are those of one rank, and neighbours on one rank merge without a message. It
 * belongs to the submitter.
 */
final class RankReduction<T> implements Group {
  private record Subtree<T>(Chain<T> parcel, long width) {}

  private final OpenGraph graph;
  private final Chain<T> total;
  final BinaryOperator<T> merge;

  /** One subtree for each set bit of the count, the widest first. */
  private final List<Subtree<T>> unpaired = new ArrayList<>();

  private RankReduction(OpenGraph graph, Chain<T> total, BinaryOperator<T> merge) {
    this.graph = graph;
    this.total = total;
    this.merge = merge;
  }

  @Override
  public Chain<T> chain() {
    return total;
  }

  @Override
  public void open() {}

  private void add(Chain<T> contribution) {
    Subtree<T> tree = new Subtree<>(contribution, 1);
    while (!unpaired.isEmpty() && unpaired.getLast().width == tree.width) {
      Subtree<T> left = unpaired.removeLast();
      absorb(left.parcel, tree.parcel);
      tree = new Subtree<>(left.parcel, 2 * left.width);
    }
    unpaired.add(tree);
  }

  @Override
  public void close() {
    Chain<T> first = unpaired.getFirst().parcel;
    unpaired.stream().skip(1).forEach(tree -> absorb(first, tree.parcel));
    absorb(total, first);
  }

  /** Merges a part into a parcel, which takes it as it is if it is blank, and frees the part. */
  private void absorb(Chain<T> parcel, Chain<T> part) {
    TaskNode task = TaskNode.chore(graph, "reduce", total.slot);
    Input<T> later = task.add(new RoutedRead<>(task, part));
    task.add(
        new Output.InOrder<>(task, parcel, Start.CONTENTS) {
          @Override
          boolean refusesFreed() {
            return false;
          }

          @Override
          void open() {
            Reduction.mergeInto(this, Objects.requireNonNull(later.value), merge);
          }
        });
    Router router = graph.exchange().router;
    router.route(task);
    router.discard(part);
  }

  /** One task's contribution. */
  static final class Contribution<T> extends Output.InOrder<T> {
    final Chain<T> total;
    final BinaryOperator<T> merge;

    Contribution(TaskNode task, Chain<T> total, BinaryOperator<T> merge) {
      super(
          task,
          task.graph.parcels.chainOf(total.slot.twinIn(task.graph)),
          ValueMerge.startOfShare(merge));
      this.total = total;
      this.merge = merge;
    }

    @Override
    void fillIdentity(MemorySegment memory) {
      ((ValueMerge) merge).fillIdentity(memory);
    }

    @Override
    void open() {
      super.open();
      if (start == Start.IDENTITY) {
        fillIdentity((MemorySegment) Objects.requireNonNull(value));
      }
    }

    /** Returns whether it belongs to the group that is open on its parcel. */
    boolean continuesGroup() {
      return total.group instanceof RankReduction<?> open && open.merge.equals(merge);
    }

    /** Adds it to its group, once its task has been routed. */
    @SuppressWarnings("unchecked") // a chain's group has the chain's type
    void join() {
      if (!continuesGroup()) {
        total.openGroup(new RankReduction<>(task.graph, total, merge));
      }
      ((RankReduction<T>) Objects.requireNonNull(total.group)).add(chain);
    }

    @Override
    void checkReplacement(T replacement) {
      Reduction.checkContribution(task, total.slot, replacement);
    }
  }
}
