package dev.heddle.graph.internal;

import dev.heddle.copy.Box;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one graph between its ranks. The {@link Exchange} carries them, in no particular
 * order. A {@code sequence} is that of the task which caused the note; the note waits until its
 * receiver has come as far in the program, and so knows the spaces and parcels that it names.
 */
@SuppressWarnings("ArrayRecordComponent") // Notes are neither compared nor shared.
final class Notes {
  private Notes() {}

  /** A message about one graph. */
  interface Note {
    /** Returns how many graphs the ranks had opened before this one. */
    long graph();

    default long sequence() {
      return 0;
    }
  }

  /**
   * Contents, in the payload, or a failure, for a transfer that both ranks know by its number.
   *
   * @param check the sender's hash of the parcel's form and, unless the transfer was asked for, of
   *     the program up to it
   * @param digest the sender's {@link Digest}, if that is all that the transfer is for
   */
  record Data(long graph, long number, long check, long digest, @Nullable RemoteFailure failure)
      implements Note {}

  /** Asks for a parcel as it was at a {@code define}, as the {@link Data} with this number. */
  record Fetch(long graph, long sequence, Whereabouts.Id parcel, int epoch, long number)
      implements Note {}

  /**
   * Asks for the {@link Digest} of a parcel as it was at a {@code define}, as the {@link Data} with
   * this number. It names the parcel by the hashes of its family and key, and a tile by its box.
   */
  record Compare(
      long graph,
      long sequence,
      boolean shared,
      long family,
      long key,
      @Nullable Box tile,
      int epoch,
      long number)
      implements Note {}

  /** Creates a task of a space, or reports one; the origin says which. */
  record Create(long graph, long sequence, long space, byte[] key, KeyedTasks.Origin origin)
      implements Note {}

  /** A step of the protocol of {@link OnceTraffic}. */
  record Once(
      long graph,
      long sequence,
      OnceTraffic.Step step,
      long space,
      byte[] key,
      int argument,
      @Nullable RemoteFailure failure)
      implements Note {}

  /** A subtree's sums in a wave of {@link Termination}. */
  record Tally(
      long graph,
      long sent,
      long settled,
      long changes,
      boolean finished,
      boolean agreed,
      long hash,
      List<RemoteFailure> failures)
      implements Note {}

  /** The end of a wave. */
  record Verdict(long graph, Termination.Outcome outcome, List<RemoteFailure> failures)
      implements Note {}

  /** Says that a subtree has made these calls, in a round of {@link Agreement}. */
  record Calls(long graph, long round, long hash, long process, Bodies.Summary bodies)
      implements Note {}

  /** Ends a round in which all ranks have made the same calls. */
  record Agreed(long graph, long round) implements Note {}

  /** The token of {@link Prodding}; {@code calls} is how far the asker has come. */
  record Prod(long graph, int asker, long calls, boolean secondLap) implements Note {}

  /** Asks rank 0 to hold an {@link Inquiry}. */
  record Complaint(long graph) implements Note {}

  /** Asks for an {@link Account}; if {@code stalled}, nothing of the graph runs on any rank. */
  record Question(long graph, boolean stalled) implements Note {}

  /** One rank's latest calls, and what its tasks lack. */
  record Account(
      long graph,
      long calls,
      long roots,
      List<Program.Call> latest,
      String lacks,
      boolean starving,
      List<RemoteFailure> failures)
      implements Note {}

  /**
   * Ends the graph early.
   *
   * @param awaits how many waits for everything had succeeded on the sender
   */
  record End(
      long graph, long awaits, Ending.Kind kind, String message, List<RemoteFailure> failures)
      implements Note {}

  /** Says that a rank closes its runtime, and so will never open this graph or a later one. */
  record Leaving(long graph) implements Note {}
}
