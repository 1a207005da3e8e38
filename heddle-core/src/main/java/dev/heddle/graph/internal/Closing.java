package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphTimeoutException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The close of a graph: it ends on all ranks together, waits until nothing uses its memory, reports
 * what its submitter forgot, and frees everything.
 */
final class Closing {
  private final OpenGraph graph;

  private Closing(OpenGraph graph) {
    this.graph = graph;
  }

  static void close(OpenGraph graph) {
    new Closing(graph).close();
  }

  private void close() {
    boolean ownedAndWell = graph.owner() != null && !graph.hasEnded();
    Supplier<GraphException> endedEarly = graph.ending;
    RuntimeException parted = graph.exchange == null ? null : closeWithOtherRanks(graph.exchange);
    graph.end(Closing::closedEarly);
    graph.awaitStillness();
    graph.watch.endProgress();
    graph.turn.lock();
    try {
      if (!graph.closed) {
        graph.closed = true;
        graph.activity.report(graph.submitter.runner);
        graph.watch.close(endedEarly);
        try (Release _ = this::release) {
          if (ownedAndWell && !graph.lastWaitThrew) {
            if (parted != null) {
              throw parted;
            }
            checkNothingForgotten();
          }
        }
      }
    } finally {
      graph.turn.unlock();
    }
  }

  private static GraphException closedEarly() {
    return new GraphCancelledException("The graph was closed before it finished");
  }

  /**
   * Waits for all ranks to close, unless this one is plainly giving up, and returns why they did
   * not.
   */
  private @Nullable RuntimeException closeWithOtherRanks(Exchange ranks) {
    if (Engine.callerMustNotWait()) {
      return null;
    } else if (graph.finishedForGood) {
      graph.turn.lock();
    } else if (!graph.turn.tryLock()) {
      return null;
    }
    try {
      if (!graph.hasEnded() && !graph.submitter.unawaited) {
        if (ranks.router.unsettled && !graph.lastWaitThrew && !graph.isBetweenReplays()) {
          // On one rank the last get would have waited for the readers of earlier versions too.
          graph.finishAll();
        }
        ranks.beginClosing();
        graph.waits.awaitAllRanksClosing();
        ranks.router.confirmMoves();
        var _ = graph.endHere(Closing::closedEarly);
      }
      return null;
    } catch (GraphCancelledException | GraphTimeoutException late) {
      // These are no news to a graph that is closing, on one rank or on several.
      return null;
    } catch (GraphException | IllegalStateException parted) {
      return parted;
    } finally {
      graph.turn.unlock();
    }
  }

  private void checkNothingForgotten() {
    graph.submitter.checkAllSubmitted();
    graph.failures.report(true);
    if (graph.submitter.unawaited
        || graph.submitter.hasRoots()
        || graph.activity.unfinishedOfUser() > 0
        || graph.parcels.leavesSharedUnfinished()) {
      throw new IllegalStateException(
          "The graph was closed without waiting for its tasks, so they were cancelled: call await");
    }
    if (graph.exchange != null && graph.exchange.router.unsettled) {
      // The graph was cut short while closing, and claims may still be on their way.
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

  /** Lets a failure of {@link #release} join an earlier one, and not replace it. */
  private interface Release extends AutoCloseable {
    @Override
    void close();
  }

  private void release() {
    graph.memoryQueue.clear();
    graph.outside.abandonStages();
    Failures lost = new Failures(Places.ANY);
    graph.memory().whileOpen(() -> graph.transfers.handBackWrapped(lost));
    graph.parcels.close(() -> new Failure("(unfinished)", null, -1, graph.whyEnded()));
    graph.closeScope();
    if (graph.exchange != null) {
      graph.exchange.close();
    }
    graph.engine.closed(graph);
    lost.report(true);
  }
}
