package dev.heddle.graph.internal;

import java.util.concurrent.TimeUnit;

/**
 * Lets the engine's bounds give way when no wave of {@link Termination} can end, because some rank
 * has left the graph to itself: it waits for another graph, say, or for a stage that the program
 * completes later. On one rank, the call that is stuck here would have relaxed the bounds first.
 *
 * <p>A rank that a bound may be holding up, and that has been still for a while, sends a token
 * round the ranks. Each passes it on only if it is idle and has made at least the asker's calls,
 * and so is not merely slow. If it comes back, the asker relaxes its bounds, and a second lap has
 * the others use their memory reserves. The intervals double while nothing moves.
 */
final class Prodding {
  private static final long FIRST_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final OpenGraph graph;
  private final Exchange exchange;
  private volatile boolean allIdle;

  // Belong to the submitter.
  private long progressSeen = -1;
  private long stillSince;
  private long intervalNanos;

  Prodding(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
  }

  /** Asks if that is due, for a submitter that has found its graph quiet. */
  void quiet(long progress) {
    long now = System.nanoTime();
    if (progress != progressSeen) {
      progressSeen = progress;
      intervalNanos = FIRST_INTERVAL_NANOS;
      stillSince = now;
    } else if (now - stillSince >= intervalNanos) {
      intervalNanos *= 2;
      stillSince = now;
      passOn(new Notes.Prod(exchange.id, exchange.rank, exchange.reached(), false));
    }
  }

  /** Returns whether a token has come back, and forgets that. */
  boolean takeAllIdle() {
    boolean found = allIdle;
    if (found) {
      allIdle = false;
    }
    return found;
  }

  private void passOn(Notes.Prod token) {
    exchange.cluster.post((exchange.rank + 1) % exchange.cluster.size, token);
  }

  void accept(Notes.Prod token) {
    if (token.asker() == exchange.rank) {
      if (!token.secondLap()) {
        allIdle = true;
        graph.activity.signal();
        passOn(new Notes.Prod(exchange.id, exchange.rank, token.calls(), true));
      }
    } else if (token.secondLap()) {
      graph.memoryQueue.useReserveUnasked();
      passOn(token);
    } else if (exchange.reached() >= token.calls()
        && !graph.activity.hasRunners()
        && !graph.outside.hasBodies()) {
      passOn(token);
    }
  }
}
