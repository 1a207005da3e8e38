package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * Lets ranks that are connecting again wait for one that is still busy between two runtimes, and
 * only for that. Any thread.
 *
 * <p>Every rank answers, from MPI's main thread, how many connections it has begun. A rank that has
 * waited a while asks the others in turn, and keeps asking the first that is behind. Each answer
 * renews its patience. So that runs out if a rank is dead, cut off or exiting, or if all are there
 * and connecting stands still.
 */
final class Lobby {
  /** How often to {@link #serve} within the patience. A first message may take several rounds. */
  static final int ROUNDS = 32;

  private static final int QUESTIONS_PER_PATIENCE = 8;
  private static final int QUESTION_TAG = 0;
  private static final int ANSWER_TAG = 1;

  // Guarded by this object's lock.
  private final Transport transport;
  private final MemorySegment answer = Arena.ofAuto().allocate(JAVA_LONG);
  private long connections;
  private boolean closed;

  // The wait under way. The ranks before the suspect have begun to connect.
  private boolean waiting;
  private int suspect;
  private boolean asking;
  private int quietSpans;

  /** Takes a transport that nothing else uses. */
  Lobby(Transport transport) {
    this.transport = transport;
    listen();
  }

  private void listen() {
    transport.receive(
        Transport.ANY_RANK,
        QUESTION_TAG,
        MemorySegment.NULL,
        (source, _) -> {
          MemorySegment count = Arena.ofAuto().allocateFrom(JAVA_LONG, connections);
          transport.send(source, ANSWER_TAG, count, () -> {});
          listen();
        });
  }

  /** Answers the questions that have come, and tells whether to go on doing so. */
  synchronized boolean serve() {
    // Open MPI reports in one poll what it has found in the one before.
    for (int empty = 0; empty < 2 && !closed; ) {
      empty = transport.poll() ? 0 : empty + 1;
    }
    return !closed;
  }

  /** Waits for the first step of a connection, which all ranks must come to. */
  void await(BooleanSupplier complete, Duration patience) {
    begin();
    Duration span = patience.dividedBy(QUESTIONS_PER_PATIENCE);
    long reportAt = QUESTIONS_PER_PATIENCE;
    for (long spans = 1; !Naps.until(() -> serve() && complete.getAsBoolean(), span); spans++) {
      int late = inquire(patience);
      if (spans == reportAt && late < transport.size()) {
        reportAt *= 2;
        String line =
            "Rank %d has waited %d ms for rank %d to start a runtime"
                .formatted(transport.rank(), span.multipliedBy(spans).toMillis(), late);
        System.getLogger("dev.heddle.cluster").log(Level.WARNING, line);
      }
    }
    synchronized (this) {
      waiting = false;
    }
  }

  private synchronized void begin() {
    if (closed) {
      throw new ClusterException("This process is exiting");
    }
    connections++;
    waiting = true;
    suspect = 0;
    quietSpans = 0;
  }

  /** Asks again, and returns the rank that is waited for; or throws. */
  private synchronized int inquire(Duration patience) {
    if (++quietSpans >= QUESTIONS_PER_PATIENCE) {
      String who =
          suspect < transport.size()
              ? "rank " + suspect + " is exiting or out of reach"
              : "all have begun";
      throw new ClusterException(
          "Not all of %d ranks connected within %d ms: %s"
              .formatted(transport.size(), patience.toMillis(), who));
    }
    ask();
    return suspect;
  }

  private void ask() {
    suspect += suspect == transport.rank() ? 1 : 0;
    if (asking || closed || suspect == transport.size()) {
      return;
    }
    asking = true;
    transport.receive(suspect, ANSWER_TAG, answer, (source, _) -> answered(source));
    transport.send(suspect, QUESTION_TAG, MemorySegment.NULL, () -> {});
  }

  private void answered(int source) {
    asking = false;
    quietSpans = 0;
    if (source == suspect && answer.get(JAVA_LONG, 0) >= connections) {
      suspect++;
      if (waiting) {
        ask();
      }
    }
  }

  /** Stops answering, which tells the others that this rank will not connect again. */
  synchronized void close() {
    serve();
    closed = true;
    transport.close();
  }
}
