package dev.heddle.graph.internal;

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
   * @param check the sender's hash of the program up to this transfer, or 0 if it was asked for
   */
  record Data(long graph, long number, long check, @Nullable RemoteFailure failure)
      implements Note {}

  /** Asks for a parcel as it was at a {@code define}, as the {@link Data} with this number. */
  record Fetch(long graph, long sequence, Whereabouts.Id parcel, int epoch, long number)
      implements Note {}

  /** Creates a task of a space; if {@code settled}, its definition has chosen the receiver. */
  record Create(long graph, long sequence, long space, byte[] key, boolean settled)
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

  /** Going up, says that a subtree is closing the graph; going down, that all ranks are. */
  record Closing(long graph, long hash) implements Note {}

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
