package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphTimeoutException;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.JvmExit;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The close of a graph: it finishes what a {@code get} has left, ends on all ranks together, waits
 * until nothing uses its memory, reports what its submitter has not heard of, and frees everything.
 */
final class Closing {
  private final OpenGraph graph;

  /** Why the graph had ended before the close. */
  private final @Nullable Supplier<GraphException> endedEarly;

  private final boolean endWasKnown;

  // How far it has come, since a step that finds the heap full is tried again.
  private boolean waited;
  private @Nullable RuntimeException interrupted;
  private final Failures notHandedBack = new Failures(Places.ANY, () -> false);
  private @Nullable RuntimeException unheard;
  private @Nullable OutOfMemoryError unexamined;

  private Closing(OpenGraph graph) {
    this.graph = graph;
    this.endedEarly = graph.ending.reason();
    this.endWasKnown = graph.isEndKnown();
  }

  static void close(OpenGraph graph) {
    Closing closing = null;
    for (long start = System.nanoTime(); ; ) {
      try {
        closing = closing != null ? closing : new Closing(graph);
        closing.takeSteps();
        break;
      } catch (OutOfMemoryError full) {
        // Bodies that still ran would use up the reserve.
        graph.broke(full);
        var _ = graph.activity.awaitRunners(graph.outside, JvmExit.LOOK_MILLIS);
        HeapReserve.prepareRetry(full, start);
      }
    }
    closing.report();
  }

  /** Every step may be repeated. */
  private void takeSteps() {
    if (!waited) {
      waited = true;
      interrupted = finish();
    }
    graph.end(Closing::closedEarly);
    boolean still = graph.awaitStillness();
    graph.watch.endProgress();
    graph.turn.lock();
    try {
      if (!graph.closed) {
        graph.closed = true;
        examine();
      }
      if (still && !graph.released) {
        release();
        graph.released = true;
      }
    } finally {
      graph.turn.unlock();
    }
  }

  private void examine() {
    try {
      graph.activity.report(graph.submitter.runner);
      graph.watch.close(endedEarly);
      throwWhatIsUnheard();
    } catch (RuntimeException news) {
      unheard = news;
    } catch (OutOfMemoryError full) {
      unexamined = endWasKnown ? null : full;
    }
  }

  private void report() {
    RuntimeException lost = notHandedBack.peek();
    if (unheard != null && lost != null) {
      unheard.addSuppressed(lost);
    }
    if (unheard != null) {
      throw unheard;
    } else if (lost != null) {
      throw lost;
    } else if (unexamined != null) {
      // Not the error itself: the JVM reuses those, and an exception cannot suppress itself.
      GraphException unknown =
          new GraphException(
              "The heap was full when the graph closed, so tasks may have been dropped");
      unknown.initCause(unexamined);
      throw unknown;
    }
  }

  private static GraphException closedEarly() {
    return new GraphCancelledException("The graph was closed before it finished");
  }

  /**
   * Waits for the tasks that a {@code get} did not, and for all ranks to close, unless this one is
   * plainly giving up. Returns what ended those waits early.
   */
  private @Nullable RuntimeException finish() {
    Exchange ranks = graph.exchange;
    if (graph.lastWaitThrew && graph.owner() != null && !Engine.callerMustNotWait()) {
      // Tasks that could only be skipped are no loss, whether or not a worker has come to them.
      graph.waits.awaitSkips();
    }
    if ((ranks == null && !graph.finishesOnClose) || Engine.callerMustNotWait()) {
      return null;
    } else if (graph.finishedForGood) {
      graph.turn.lock();
    } else if (!graph.turn.tryLock()) {
      return null;
    }
    try {
      if (!graph.hasEnded() && !graph.submitter.unawaited) {
        boolean unfinished = ranks == null || ranks.router.unsettled;
        if (unfinished && !graph.lastWaitThrew && !graph.isBetweenReplays()) {
          graph.finishAll();
        }
        if (ranks != null) {
          ranks.beginClosing();
          graph.waits.awaitAllRanksClosing();
          ranks.router.confirmMoves();
          graph.endHere(Closing::closedEarly);
        }
      }
      return null;
    } catch (GraphException | IllegalStateException ended) {
      return ended;
    } catch (OutOfMemoryError full) {
      graph.broke(full);
      unexamined = full;
      return null;
    } finally {
      graph.turn.unlock();
    }
  }

  private void throwWhatIsUnheard() {
    if (endWasKnown || unexamined != null || graph.ending.wasCancelled()) {
      return;
    }
    RuntimeException end = endedEarly != null ? graph.ending.exception() : interrupted;
    if (end != null) {
      // A cancellation or a deadline that cost nothing is no news.
      boolean harmless =
          graph.lastWaitThrew
              || end instanceof GraphCancelledException
              || end instanceof GraphTimeoutException;
      if (!harmless || dropsTasks(graph) || graph.failures.unseen() != null) {
        throw end;
      }
    }
    if (endedEarly == null) {
      checkNothingForgotten();
    }
  }

  private static boolean dropsTasks(OpenGraph graph) {
    return graph.activity.unfinishedOfUser() + (int) graph.submitter.runner.unfinished > 0
        || graph.submitter.hasRoots()
        || graph.failures.wasAnyCutShort();
  }

  /** Returns what the close of the runtime has cost a graph that it ended, if anything. */
  static @Nullable RuntimeException lossOf(OpenGraph graph) {
    RuntimeException failed = graph.failures.unseen();
    return failed != null || !dropsTasks(graph)
        ? failed
        : new IllegalStateException(
            "The runtime was closed while a graph had unfinished tasks, so they were cancelled:"
                + " first await the graph, or cancel it");
  }

  private void checkNothingForgotten() {
    graph.submitter.checkAllSubmitted();
    RuntimeException failed = graph.failures.unseen();
    if (failed != null) {
      throw failed;
    }
    if ((graph.submitter.unawaited && graph.owner() != null)
        || dropsTasks(graph)
        || graph.parcels.leavesSharedUnfinished()) {
      throw new IllegalStateException(
          "The graph was closed without waiting for its tasks, so they were cancelled:"
              + " call await, or cancel to drop them");
    }
    if (graph.lastWaitThrew
        || graph.owner() == null
        || (graph.exchange != null && graph.exchange.router.unsettled)) {
      // Readers may be missing because of a failure, and claims may still be on their way.
      return;
    }
    List<String> unread =
        graph.parcels.liveCells().stream()
            .filter(OnceCell::lacksReaders)
            .map(OnceCell::describeCount)
            .toList();
    if (!unread.isEmpty()) {
      throw new IllegalStateException(
          "Once parcels had too few readers:" + Diagnosis.list(unread, unread.size()));
    }
  }

  private void release() {
    graph.memoryQueue.clear();
    graph.outside.abandonStages();
    graph.memory().whileOpen(() -> graph.transfers.handBackWrapped(notHandedBack));
    graph.parcels.close(() -> new Failure("(unfinished)", null, -1, graph.whyEnded()));
    graph.closeScope();
    if (graph.exchange != null) {
      graph.exchange.close();
    }
    graph.engine.closed(graph);
    graph.waits.closed();
  }
}
