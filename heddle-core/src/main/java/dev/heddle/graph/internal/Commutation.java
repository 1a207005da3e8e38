package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Start;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tasks that update one parcel in any order. An opening task waits for the earlier users; the
 * members count as readers of the version that it makes, and take turns by a lock; a closing task
 * waits for them as any writer would.
 */
final class Commutation<T> implements Group {
  private final OpenGraph graph;
  private final Chain<T> chain;
  private final long order;

  // Guarded by this monitor.
  private @Nullable TaskNode holder;
  private final ArrayDeque<TaskNode> queue = new ArrayDeque<>();

  /** Belongs to the holder of the lock, and then to the closing task. */
  private @Nullable Failure failure;

  private Commutation(OpenGraph graph, Chain<T> chain) {
    this.graph = graph;
    this.chain = chain;
    this.order = graph.submitter.nextSequence();
  }

  @Override
  public Chain<T> chain() {
    return chain;
  }

  @Override
  public void open() {
    TaskNode task = TaskNode.chore(graph, "commute", chain.slot);
    task.add(new Output.Barrier<>(task, chain, Start.CONTENTS));
    task.submitChore();
  }

  @Override
  public void close() {
    TaskNode task = TaskNode.chore(graph, "commute", chain.slot);
    task.add(
        new Output.Barrier<>(task, chain, Start.CONTENTS) {
          @Override
          @Nullable Failure resolve() {
            return failure != null ? failure : super.resolve();
          }

          @Override
          void rearm() {
            failure = null;
          }
        });
    task.submitChore();
  }

  private synchronized boolean lock(TaskNode task) {
    if (holder != null) {
      queue.add(task);
      return false;
    }
    holder = task;
    return true;
  }

  private synchronized @Nullable TaskNode unlock() {
    holder = queue.poll();
    return holder;
  }

  private synchronized List<TaskNode> queuedBehind(TaskNode task) {
    return holder == task ? List.copyOf(queue) : List.of();
  }

  /** One task's membership. */
  static final class Member<T> extends Output<T> implements Gate {
    private final Chain<T> chain;
    private Version opened = Version.SUCCEEDED;

    @SuppressWarnings("NullAway.Init") // set by link
    private Commutation<?> group;

    Member(TaskNode task, Chain<T> chain) {
      super(task, chain.slot, Start.CONTENTS);
      this.chain = chain;
    }

    @Override
    void check() {
      chain.noteUse(task, true);
    }

    @Override
    int link(Runner runner) {
      if (chain.group instanceof Commutation<?> open) {
        group = open;
      } else {
        group = new Commutation<>(task.graph, chain);
        chain.openGroup(group);
      }
      task.extras().addGate(this);
      opened = chain.addCountedReader();
      return opened.await(task);
    }

    @Override
    public long order() {
      return group.order;
    }

    @Override
    public boolean enter() {
      return group.lock(task);
    }

    @Override
    @Nullable Failure resolve() {
      return orIfFreed(opened.failure != null ? opened.failure : group.failure);
    }

    @Override
    void finish(Runner runner, @Nullable Failure outcome) {
      if (group.failure == null) {
        group.failure = outcome;
      }
      var _ = leave(runner);
      opened.release(runner);
    }

    @Override
    public boolean leave(Runner runner) {
      TaskNode next = group.unlock();
      if (next != null) {
        runner.ready(next);
      }
      return true;
    }

    @Override
    Version holds() {
      return opened;
    }

    @Override
    void forEachFollower(Consumer<TaskNode> action) {
      super.forEachFollower(action);
      // Another thread may find the task while it is being linked.
      if (group != null) {
        group.queuedBehind(task).forEach(action);
      }
    }

    @Override
    @Nullable String lack() {
      return opened.isProduced() ? null : "the earlier tasks that use " + target;
    }
  }
}
