package dev.heddle.cluster.internal;

/**
 * Sizes the pieces that are pulled from one rank. Guarded by the messenger's lock.
 *
 * <p>MPI tells nothing of a message until all of it has arrived, and frames queue behind it. So a
 * slow link can be told from a dead one only if what is in flight takes far less than the patience.
 * As with TCP's congestion window, that amount starts small, follows the measured rate, and starts
 * small again after a pause. On a fast network it soon holds a whole payload.
 */
final class Pace {
  private static final long FIRST_WINDOW_BYTES = 128 << 10;
  private static final long LEAST_PIECE_BYTES = 16 << 10;
  private static final int MOST_GROWTH = 4;

  /** A window should take this fraction of the patience. */
  private static final int TARGET_FRACTION = 16;

  /** Bounds the window, so that it arrives in time on a link that suddenly falls to 1 MB/s. */
  private static final long SLOWEST_NANOS_PER_BYTE = 1000;

  /**
   * A piece that has been asked for.
   *
   * @param windowBytes the window at that time
   * @param isCut whether the window kept it from being longer
   */
  record Piece(int bytes, long windowBytes, boolean isCut, long startNanos) {}

  private long windowBytes = FIRST_WINDOW_BYTES;
  private long latestNanos;

  /**
   * Begins a piece.
   *
   * @param sharers the pulls under way from all ranks, which share this rank's end of the network
   */
  Piece next(long wantedBytes, int sharers, long patienceNanos) {
    long now = System.nanoTime();
    if (now - latestNanos > patienceNanos / TARGET_FRACTION) {
      windowBytes = Math.min(windowBytes, FIRST_WINDOW_BYTES);
    }
    long bytes = Math.min(wantedBytes, Math.max(LEAST_PIECE_BYTES, windowBytes / sharers));
    return new Piece((int) bytes, windowBytes, bytes < wantedBytes, now);
  }

  /**
   * Ends a piece.
   *
   * @param sharers the pulls under way from the same rank, this one among them
   */
  void arrived(Piece piece, int sharers, long patienceNanos) {
    latestNanos = System.nanoTime();
    double speedUp =
        (double) patienceNanos / TARGET_FRACTION / Math.max(1, latestNanos - piece.startNanos);
    // A short piece that is quick says nothing about longer ones.
    if (piece.isCut || speedUp < 1) {
      long most = Math.min(MOST_GROWTH * piece.windowBytes, patienceNanos / SLOWEST_NANOS_PER_BYTE);
      long fitting = (long) (speedUp * piece.bytes * sharers);
      windowBytes = Math.max(LEAST_PIECE_BYTES, Math.min(fitting, most));
    }
  }
}
