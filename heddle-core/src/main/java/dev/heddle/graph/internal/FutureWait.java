package dev.heddle.graph.internal;

import dev.heddle.graph.GraphException;
import dev.heddle.queue.internal.HeapReserve;
import java.util.concurrent.CompletableFuture;

/**
 * The wait behind {@link OpenGraph#future}, on a thread of its own. It comes before any other
 * thread's wait, so a {@code get} leaves no task for the close to drop, and all ranks see the calls
 * in one order.
 */
final class FutureWait {
  final CompletableFuture<Void> future = new CompletableFuture<>();

  private final OpenGraph graph;
  private final CompletableFuture<Void> hasTurn = new CompletableFuture<>();
  private final Thread waiter = Thread.ofVirtual().name("heddle-graph-future").unstarted(this::run);

  FutureWait(OpenGraph graph) {
    this.graph = graph;
    var _ =
        future.whenComplete(
            (_, _) -> {
              if (future.isCancelled()) {
                graph.cancel();
              }
            });
  }

  void start() {
    try {
      waiter.start();
    } catch (VirtualMachineError error) {
      hasTurn.complete(null);
      throw graph.brokeInCall(error);
    }
  }

  /** Returns once this wait has taken the graph's {@link OpenGraph#turn}. */
  void letGoFirst() {
    hasTurn.join();
  }

  private void run() {
    try {
      awaitGraph();
    } catch (Throwable thrown) {
      fail(thrown);
      return;
    }
    future.complete(null);
  }

  private void awaitGraph() {
    try {
      graph.turn.lock();
    } finally {
      hasTurn.complete(null);
    }
    try {
      graph.await();
    } finally {
      graph.turn.unlock();
    }
  }

  private void fail(Throwable thrown) {
    for (long start = System.nanoTime(); !future.isDone(); ) {
      try {
        // A close that came first shows as the cancellation that it caused.
        boolean cutShort = graph.hasEnded() && !(thrown instanceof GraphException);
        future.completeExceptionally(cutShort ? graph.whyEnded() : thrown);
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }
}
