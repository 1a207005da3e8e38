package dev.heddle;

import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.loop.internal.Loop;
import dev.heddle.loop.internal.Loops;
import dev.heddle.queue.internal.Failures;
import java.util.Comparator;
import java.util.List;

/**
 * A loop of the API: steps that are dealt evenly among its leaves, and the exceptions it ends in.
 */
abstract class ParallelLoop extends Loop {
  /** The steps of each leaf. */
  final Partition steps;

  ParallelLoop(String name, Partition steps) {
    super(name, steps.parts());
    this.steps = steps;
  }

  /** Returns the number of indices, which is 0 if they are in the wrong order. */
  static long count(int from, int to) {
    return Math.max(0, (long) to - from);
  }

  @Override
  public final synchronized void fail(long index, Throwable cause) {
    super.fail(index, cause);
    noteFailure(cause);
  }

  /** Restores an interrupt that a body threw. An inner loop has done so on the thread it struck. */
  static void noteFailure(Throwable thrown) {
    if (Failures.isInterrupt(thrown) && !(thrown instanceof TaskFailedException)) {
      Loops.restoreInterrupt();
    }
  }

  static GraphCancelledException cancellation(Loops loops) {
    return new GraphCancelledException(
        loops.isClosed()
            ? "The loop's runtime was closed"
            : "The thread that waited was interrupted");
  }

  /** Like {@link #runOn(Loops)}, and tells a profile how long so many indices took. */
  final void runOn(Loops loops, BodyProfile profile, long count) {
    long start = System.nanoTime();
    runOn(loops);
    if (count > 0) {
      profile.noteWork(count, (System.nanoTime() - start) * loops.workers());
    }
  }

  /** Runs the loop, and throws what ended it early. */
  final void runOn(Loops loops) {
    if (loops.isClosed() && !loops.isCallerInside()) {
      throw new IllegalStateException("The Heddle runtime is closed");
    }
    boolean cancelled = leaves > 0 && !loops.run(this);
    if (cancelled || hasFailed()) {
      throw whyEnded(cancelled, loops);
    }
  }

  /** Returns the cancellation or else the failure at the lowest index, with the others in it. */
  private RuntimeException whyEnded(boolean cancelled, Loops loops) {
    List<RuntimeException> all =
        failures().stream()
            .filter(failure -> !(cancelled && failure.cause() instanceof GraphCancelledException))
            .sorted(Comparator.comparingLong(Failure::index))
            .map(failure -> exception(failure.index(), failure.cause()))
            .toList();
    RuntimeException first = cancelled ? cancellation(loops) : all.getFirst();
    all.stream().filter(other -> !other.equals(first)).forEach(first::addSuppressed);
    return first;
  }

  RuntimeException exception(long index, Throwable cause) {
    return new TaskFailedException(name, index, cause);
  }
}
