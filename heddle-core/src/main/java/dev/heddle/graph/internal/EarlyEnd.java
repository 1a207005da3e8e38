package dev.heddle.graph.internal;

import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphMismatchException;
import dev.heddle.graph.TaskFailedException;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Why a graph has ended early, and who knows of it.
 *
 * <p>To end a graph is only to set {@link OpenGraph#ended}, which needs no heap. A runner reads it
 * after attaching and before each task, and {@code close} waits for the attached runners after
 * setting it, so no body starts once {@code close} frees memory. Tasks still in queues are dropped
 * when they are drawn. The further steps may be repeated, so {@code close} makes up for any that
 * failed.
 */
final class EarlyEnd {
  private static final long LOST_AFTER_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final OpenGraph graph;
  private final Supplier<GraphException> broken = this::whyBroken;

  /** Makes the exception; set once, under the activity's monitor. */
  private volatile @Nullable Supplier<GraphException> reason;

  /** What the engine itself threw first. */
  private volatile @Nullable Throwable breakage;

  private volatile long brokeNanos;
  private volatile boolean mustAnnounce;
  private volatile boolean cancelled;
  private volatile boolean thrown;

  EarlyEnd(OpenGraph graph) {
    this.graph = graph;
  }

  /** Ends the graph, unless it has ended already, here or on all its ranks. */
  void end(Supplier<GraphException> why, boolean onAllRanks) {
    synchronized (graph.activity) {
      if (reason == null) {
        reason = why;
        mustAnnounce = onAllRanks;
        graph.ended = true;
      }
    }
    graph.activity.signal();
    graph.outside.interruptBodies();
    graph.withdrawReservations();
    graph.collectives.abandon();
    if (graph.exchange != null) {
      graph.exchange.giveUp();
      announce(graph.exchange);
    }
  }

  private synchronized void announce(Exchange exchange) {
    if (mustAnnounce) {
      exchange.announce(plainException());
      mustAnnounce = false;
    }
  }

  /** Ends the graph because the engine itself threw. It works with a full heap. */
  void broke(Throwable cause) {
    if (breakage == null) {
      brokeNanos = System.nanoTime();
      breakage = cause;
    }
    try {
      end(broken, true);
    } catch (VirtualMachineError _) {
      // The graph has ended, and its close takes the remaining steps.
    }
    if (graph.exchange != null && cause instanceof OutOfMemoryError full) {
      try {
        graph.exchange.cluster.sever(full);
      } catch (VirtualMachineError _) {
        // The heap has been full for long, and the ranks will miss this one's heartbeats.
      }
    }
  }

  private GraphException whyBroken() {
    Throwable cause = breakage;
    if (cause instanceof GraphMismatchException mismatch) {
      return mismatch;
    }
    GraphException failed = new GraphException("The graph could not go on: " + cause);
    failed.initCause(cause);
    return failed;
  }

  /**
   * Returns whether the engine ran out of heap or stack so long ago that news still awaited was
   * lost then.
   */
  boolean hasLostWork() {
    return breakage instanceof VirtualMachineError
        && System.nanoTime() - brokeNanos > LOST_AFTER_NANOS;
  }

  @Nullable Supplier<GraphException> reason() {
    return reason;
  }

  GraphException plainException() {
    return Objects.requireNonNull(reason).get();
  }

  /** Returns the exception for the user, with any failure that no wait has thrown. */
  GraphException exception() {
    GraphException exception = plainException();
    TaskFailedException failed = graph.failures.unseen();
    if (failed != null
        && !(exception instanceof TaskFailedException)
        && exception.getSuppressed().length == 0) {
      exception.addSuppressed(failed);
    }
    return exception;
  }

  /** Notes that the user has asked to drop the graph's work. */
  void noteCancelled() {
    cancelled = true;
  }

  boolean wasCancelled() {
    return cancelled;
  }

  /** Notes that the submitter is told of the end. */
  void noteThrown() {
    thrown = true;
  }

  boolean wasThrown() {
    return thrown;
  }
}
