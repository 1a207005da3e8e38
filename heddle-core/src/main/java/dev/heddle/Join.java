package dev.heddle;

import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.loop.internal.Loops;
import dev.heddle.loop.internal.Strand;
import dev.heddle.queue.internal.StackRoom;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** A call of {@code join}, as a loop of two leaves. */
final class Join<A extends @Nullable Object, B extends @Nullable Object> extends ParallelLoop {
  private static final String NAME = "join";
  private static final Partition SIDES = Partition.of(0, 2, 2);

  private final Callable<A> first;
  private final Callable<B> second;

  @SuppressWarnings("NullAway.Init") // set by its leaf
  private A firstResult;

  @SuppressWarnings("NullAway.Init") // likewise
  private B secondResult;

  private Join(Callable<A> first, Callable<B> second) {
    super(NAME, SIDES);
    this.first = first;
    this.second = second;
  }

  static <A extends @Nullable Object, B extends @Nullable Object> Heddle.Joined<A, B> run(
      Loops loops, Callable<A> first, Callable<B> second) {
    Objects.requireNonNull(first, "first");
    Objects.requireNonNull(second, "second");
    A one;
    B other;
    Strand strand = loops.saturatedStrand();
    if (strand != null) {
      int side = 0;
      try {
        one = first.call();
        if (strand.isCancelled()) {
          throw cancellation(loops);
        }
        side = 1;
        other = second.call();
      } catch (Throwable thrown) {
        noteFailure(thrown);
        // A class that the exception first needs on a full stack would be broken for good.
        StackRoom.check();
        throw failure(side, thrown);
      }
    } else {
      Join<A, B> join = new Join<>(first, second);
      join.runOn(loops);
      one = join.firstResult;
      other = join.secondResult;
    }
    return new Heddle.Joined<>(one, other);
  }

  @Override
  protected void runLeaf(int leaf) {
    try {
      if (leaf == 0) {
        firstResult = first.call();
      } else {
        secondResult = second.call();
      }
    } catch (Throwable thrown) {
      fail(leaf, thrown);
    }
  }

  @Override
  RuntimeException exception(long side, Throwable cause) {
    return failure(side, cause);
  }

  /** What an inner join threw passes through, so that the cause is near at any depth. */
  private static RuntimeException failure(long side, Throwable cause) {
    if (cause instanceof TaskFailedException inner && inner.taskName().equals(NAME)) {
      return inner;
    }
    return cause instanceof GraphCancelledException cancelled
        ? cancelled
        : new TaskFailedException(NAME, side, cause);
  }
}
