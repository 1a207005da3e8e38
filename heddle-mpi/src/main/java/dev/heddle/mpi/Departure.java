package dev.heddle.mpi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.mpi.Mpi.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/**
 * Brings the ranks together before {@code MPI_Finalize}, so that it has nobody left to wait for and
 * can be given a time limit. For MPI's main thread, at exit.
 *
 * <p>MPICH on UCX needs more than a barrier (pmodels/mpich, pull request 6596). Its finalizing
 * flushes each connection that the rank has sent on, which over TCP takes an answer, and then waits
 * for the other ranks without answering theirs. So a rank hangs if another finishes flushing before
 * it has begun. Two steps rule that out:
 *
 * <ol>
 *   <li>Every rank sends to every other, so each needs an answer from all.
 *   <li>No rank goes on until all have stopped polling, since a poll would answer too early. A
 *       barrier of MPI's ends in a poll, so this one goes through the launcher's name service.
 * </ol>
 */
final class Departure {
  private static final int MPICH_COMM_SELF = 0x44000001;
  private static final int MPICH_INFO_NULL = 0x1c000000;

  private final Mpi mpi;
  private final long communicator;
  private final int rank;
  private final int size;

  // MPI may write to this memory until the process ends.
  private final Arena memory = Arena.global();
  private final MemorySegment word = memory.allocate(JAVA_LONG);
  private final MemorySegment status = memory.allocate(JAVA_LONG, 4);
  private final MemorySegment text = memory.allocate(Mpi.TEXT_BYTES);

  /** Takes a communicator of all ranks that nothing else uses. */
  Departure(Mpi mpi, long communicator, int rank, int size) {
    this.mpi = mpi;
    this.communicator = communicator;
    this.rank = rank;
    this.size = size;
  }

  /** Writes to standard error, because the JVM's logging shuts down in a hook of its own. */
  static void complain(int rank, String complaint) {
    System.err.println("Heddle: rank " + rank + " " + complaint);
  }

  /** Returns once all ranks are exiting. */
  void meet(Duration patience) {
    mpi.run(Call.GET_LIBRARY_VERSION, text.address(), word.address());
    if (text.getString(0).contains("ch4:ucx")) {
      meetWithoutPolling(greetEveryRank(patience), patience);
    } else {
      MemorySegment request = memory.allocate(JAVA_LONG);
      mpi.run(Call.IBARRIER, communicator, request.address());
      await(request.address(), "the other ranks", patience);
    }
  }

  /** Returns a random number of each rank, which tells its name from those of other jobs. */
  private MemorySegment greetEveryRank(Duration patience) {
    MemorySegment tokens = memory.allocate(JAVA_LONG, size);
    tokens.setAtIndex(JAVA_LONG, rank, ThreadLocalRandom.current().nextLong());
    long receives = memory.allocate(JAVA_LONG, size).address();
    long sends = memory.allocate(JAVA_LONG, size).address();
    for (int other = 0; other < size; other++) {
      if (other != rank) {
        start(Call.IRECV, wordAt(tokens.address(), other), other, wordAt(receives, other));
        start(Call.ISEND, wordAt(tokens.address(), rank), other, wordAt(sends, other));
      }
    }
    for (int other = 0; other < size; other++) {
      if (other != rank) {
        await(wordAt(receives, other), "rank " + other, patience);
        await(wordAt(sends, other), "rank " + other, patience);
      }
    }
    return tokens;
  }

  private static long wordAt(long array, int index) {
    return array + (long) index * Long.BYTES;
  }

  private void start(Call call, long token, int other, long request) {
    mpi.run(call, token, Long.BYTES, mpi.abi.bytes(), other, 0, communicator, request);
  }

  /** Never gives up: the other rank may be saving results, and leaving would end the job. */
  private void await(long request, String whom, Duration patience) {
    BooleanSupplier complete =
        () -> {
          mpi.run(Call.TEST, request, word.address(), status.address());
          return word.get(JAVA_INT, 0) != 0;
        };
    Duration waited = Duration.ZERO;
    for (Duration span = patience; !Naps.until(complete, span); span = waited) {
      waited = waited.plus(span);
      complain(rank, "has waited %d ms for %s to exit".formatted(waited.toMillis(), whom));
    }
  }

  /**
   * A rank publishes its name once its children in a binary tree have, and waits for the root's.
   */
  private void meetWithoutPolling(MemorySegment tokens, Duration patience) {
    // Since MPI 4, the errors of calls without a communicator go to this one.
    mpi.run(Call.COMM_SET_ERRHANDLER, MPICH_COMM_SELF, mpi.abi.errorsReturn());
    if (!publish(nameOf(tokens, rank) + "-probe")) {
      return; // This launcher has no name service.
    }
    // One deadline, so that no rank comes to MPI_Finalize much later than another.
    long deadlineNanos = System.nanoTime() + patience.toNanos();
    for (long child = 2L * rank + 1; child < Math.min(size, 2L * rank + 3); child++) {
      awaitName(tokens, (int) child, deadlineNanos);
    }
    if (publish(nameOf(tokens, rank))) {
      awaitName(tokens, 0, deadlineNanos);
    }
  }

  private static String nameOf(MemorySegment tokens, int owner) {
    return "heddle-exit-" + Long.toHexString(tokens.getAtIndex(JAVA_LONG, owner));
  }

  private boolean publish(String name) {
    long address = memory.allocateFrom(name).address();
    return mpi.code(Call.PUBLISH_NAME, address, MPICH_INFO_NULL, address) == 0;
  }

  private void awaitName(MemorySegment tokens, int owner, long deadlineNanos) {
    Duration patience = Duration.ofNanos(Math.max(0, deadlineNanos - System.nanoTime()));
    long name = memory.allocateFrom(nameOf(tokens, owner)).address();
    if (!Naps.until(
        () -> mpi.code(Call.LOOKUP_NAME, name, MPICH_INFO_NULL, text.address()) == 0, patience)) {
      complain(
          rank,
          "ends MPI after %d ms without word from rank %d".formatted(patience.toMillis(), owner));
    }
  }
}
