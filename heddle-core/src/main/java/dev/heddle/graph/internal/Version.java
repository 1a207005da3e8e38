package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.queue.internal.Handles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One state of a parcel, or any other event that tasks wait for. It has two moments.
 *
 * <p><b>Produced.</b> A waiter takes the first free one of three fields, or else pushes itself on a
 * stack. The producer puts a marker in each in turn until it finds one free, and wakes those that
 * it took out. The markers release the contents and {@link #failure} to whoever sees a marker. The
 * fields save the producer a cache miss for each waiter, which a list would cost.
 *
 * <p><b>Drained.</b> The submitter counts an ordinary version's readers (but see {@link
 * Chain#addReader}) privately, while each reader that finishes subtracts one from {@code holds},
 * which so stays at or below zero. The next writer then adds the count. Whoever brings {@code
 * holds} to zero after that has seen the last reader finish, and a reader costs no atomic
 * increment.
 */
class Version {
  private static final Object PRODUCED = new Object();
  private static final VarHandle FIRST =
      Handles.field(MethodHandles.lookup(), "first", Object.class);
  private static final VarHandle SECOND =
      Handles.field(MethodHandles.lookup(), "second", Object.class);
  private static final VarHandle THIRD =
      Handles.field(MethodHandles.lookup(), "third", Object.class);
  private static final VarHandle MORE = Handles.field(MethodHandles.lookup(), "more", Object.class);
  private static final VarHandle HOLDS = Handles.field(MethodHandles.lookup(), "holds", int.class);

  /** Is produced, has not failed, and is never counted. */
  static final Version SUCCEEDED = produced(null);

  /** How many task spaces had been defined when its writer was submitted. */
  final int epoch;

  private record Waiter(TaskNode task, @Nullable Waiter older) {}

  // Each is null, a waiting task, or PRODUCED; the last has a Waiter in place of a task.
  private volatile @Nullable Object first;
  private volatile @Nullable Object second;
  private volatile @Nullable Object third;
  private volatile @Nullable Object more;

  private volatile int holds;

  @Nullable Failure failure;

  /** The task that waits for the drain; written before its own change to {@code holds}. */
  @Nullable TaskNode successor;

  Version(int epoch) {
    this.epoch = epoch;
  }

  static Version produced(@Nullable Failure failure) {
    Version version = new Version(0);
    version.failure = failure;
    FIRST.set(version, PRODUCED);
    return version;
  }

  /**
   * Returns the failure without touching this object, whose line others write, if there is none.
   */
  final @Nullable Failure failureIn(OpenGraph graph) {
    return graph.failures.isTainted() ? failure : null;
  }

  final boolean isProduced() {
    return first == PRODUCED;
  }

  /** Makes a task wait for production, and returns the number of waits: 0 or 1. */
  final int await(TaskNode task) {
    Object seen = first;
    if (seen == null) {
      seen = FIRST.compareAndExchange(this, (Object) null, (Object) task);
    }
    if (seen instanceof TaskNode && seen != task) {
      seen = second;
      seen = seen != null ? seen : SECOND.compareAndExchange(this, (Object) null, (Object) task);
    }
    if (seen instanceof TaskNode && seen != task) {
      seen = third;
      seen = seen != null ? seen : THIRD.compareAndExchange(this, (Object) null, (Object) task);
    }
    // A task that is here already needs no second wait.
    return seen == null || (seen != PRODUCED && seen != task && push(task)) ? 1 : 0;
  }

  private boolean push(TaskNode task) {
    for (Object head = more; head != PRODUCED; head = more) {
      if (MORE.compareAndSet(this, head, (Object) new Waiter(task, (Waiter) head))) {
        return true;
      }
    }
    return false;
  }

  final void warmHolds() {
    var _ = holds;
    TaskNode next = successor;
    if (next != null) {
      next.warm();
    }
  }

  final void warmWaiters() {
    if (first instanceof TaskNode one) {
      one.warm();
    }
    if (second instanceof TaskNode two) {
      two.warm();
    }
    if (third instanceof TaskNode three) {
      three.warm();
    }
  }

  /** Wakes the newest waiter first, so that a worker's deque gives the older ones back first. */
  final void produce(Runner runner, @Nullable Failure outcome) {
    if (outcome != null) {
      runner.graph.failures.taint();
      failure = outcome;
    }
    if (closeFirst() instanceof TaskNode one) {
      if (closeSecond() instanceof TaskNode two) {
        if (closeThird() instanceof TaskNode three) {
          Waiter newest = (Waiter) (Object) MORE.getAndSet(this, PRODUCED);
          for (Waiter waiter = newest; waiter != null; waiter = waiter.older) {
            waiter.task.satisfy(runner);
          }
          three.satisfy(runner);
        }
        two.satisfy(runner);
      }
      one.satisfy(runner);
    }
  }

  // Only the producer changes a field that holds a task, so only a free one needs an atomic swap.

  private @Nullable Object closeFirst() {
    Object seen = first;
    if (seen == null) {
      return FIRST.getAndSet(this, PRODUCED);
    }
    FIRST.setRelease(this, PRODUCED);
    return seen;
  }

  private @Nullable Object closeSecond() {
    Object seen = second;
    if (seen == null) {
      return SECOND.getAndSet(this, PRODUCED);
    }
    SECOND.setRelease(this, PRODUCED);
    return seen;
  }

  private @Nullable Object closeThird() {
    Object seen = third;
    if (seen == null) {
      return THIRD.getAndSet(this, PRODUCED);
    }
    THIRD.setRelease(this, PRODUCED);
    return seen;
  }

  /** Makes a task wait until {@code readers} have released, and returns the number of waits. */
  final int awaitDrain(TaskNode task, int readers) {
    successor = task;
    if ((int) HOLDS.getAndAdd(this, readers) + readers != 0) {
      return 1;
    }
    successor = null;
    return 0;
  }

  /** Forgets the waiters and holds of a recording's version, while no task can touch it. */
  void reset(boolean produced) {
    first = produced ? PRODUCED : null;
    second = null;
    third = null;
    more = null;
    holds = 0;
    successor = null;
  }

  /** Sets the holds of an unpublished version whose readers are known from the start. */
  final void presetHolds(int count) {
    HOLDS.set(this, count);
  }

  /** Adds holds, for a caller that has one. */
  final void addHolds(int count) {
    HOLDS.getAndAdd(this, count);
  }

  final void release(Runner runner) {
    if ((int) HOLDS.getAndAdd(this, -1) == 1) {
      TaskNode next = successor;
      if (next == null) {
        drainedForGood(runner);
      } else {
        successor = null;
        next.satisfy(runner);
      }
    }
  }

  /** Called when the last hold ends and no task takes the contents over. */
  void drainedForGood(Runner runner) {}

  /** Says what a task that waits for this to be produced lacks. */
  String describeLack() {
    return "an earlier task";
  }

  /** Visits the task that waits for the drain, if there is one. */
  final void forSuccessor(Consumer<TaskNode> action) {
    TaskNode next = successor;
    if (next != null) {
      action.accept(next);
    }
  }

  /** Visits the tasks that wait here. While the graph runs, some may be missed or have gone on. */
  final void forEachWaiter(Consumer<TaskNode> action) {
    for (Object waiter : new @Nullable Object[] {first, second, third, successor}) {
      if (waiter instanceof TaskNode task) {
        action.accept(task);
      }
    }
    if (more instanceof Waiter newest) {
      for (Waiter waiter = newest; waiter != null; waiter = waiter.older) {
        action.accept(waiter.task);
      }
    }
  }
}
