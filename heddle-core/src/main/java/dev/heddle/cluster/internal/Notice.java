package dev.heddle.cluster.internal;

import dev.heddle.copy.internal.ElementType;
import java.util.List;

/** What ranks tell each other about one collective. {@link BallotBox} explains the votes. */
sealed interface Notice {
  RoundId key();

  /**
   * Names a team on every rank.
   *
   * @param digest of its members
   * @param ordinal counts the teams of the same members from 1
   */
  record TeamId(long digest, int ordinal) {
    static final TeamId WORLD = new TeamId(0, 0);

    /** Stands for any team in which this rank has no member. */
    static final TeamId FOREIGN = new TeamId(0, -1);
  }

  /**
   * Names a collective on every rank.
   *
   * @param graph the graph that it belongs to, or {@link #DIRECT}
   * @param number its position there, or among the team's direct calls
   */
  record RoundId(TeamId team, long graph, long number) {
    static final long DIRECT = -1;

    /** Stands for any graph, in a team of one rank. */
    static final long LOCAL = -2;

    boolean isDirect() {
      return graph == DIRECT;
    }
  }

  /**
   * What a member's device has room for.
   *
   * @param hardware equal for members that share that room, or empty if it is not used up
   * @param asked the blocks that the member wants, or 0 if it is only asking
   */
  record Room(String hardware, int asked, int limit) {
    static final Room UNLIMITED = new Room("", 0, Integer.MAX_VALUE);
  }

  /**
   * One member's vote.
   *
   * @param call what must be the same on all members
   * @param objection why the member cannot take part, or empty
   * @param array the type of the Java array that holds its data, if one does
   */
  record Vote(
      int member, String who, String call, String objection, Room room, ElementType array) {}

  /** The votes of a rank's members, for the leader of a team on so many ranks. */
  record Ballot(RoundId key, String title, int ranks, List<Vote> votes) implements Notice {}

  /** From the leader to a rank that is late: say so if you will never vote. */
  record Summons(RoundId key) implements Notice {}

  /** From the leader to the ranks that wait: who is late. */
  record Roll(RoundId key, String missing) implements Notice {}

  /** To the leader: a rank will not vote, or waits no longer. */
  record Quit(RoundId key, String reason) implements Notice {}

  /**
   * From the leader: go ahead.
   *
   * @param least the smallest {@link Room} of any member
   * @param groupKey for forming the team's group, if that is still to do
   * @param stageBytes how much data a rank moves at a time, on which all must agree
   */
  record Consent(RoundId key, int least, int groupKey, int stageBytes) implements Notice {}

  /**
   * From the leader: nobody goes ahead.
   *
   * @param outOfStep whether the ranks have made different calls
   */
  record Refusal(RoundId key, String report, boolean outOfStep) implements Notice {}

  /** Carries bytes from one member's kernel to another's. */
  record Bytes(RoundId key, int from, int to) implements Notice {}

  /** How a member's kernel has ended. */
  enum Outcome {
    SUCCEEDED,
    FAILED,
    /** Because another member failed. */
    ABORTED
  }

  /** Tells every rank that a member's kernel has ended. */
  record Ended(RoundId key, int member, Outcome outcome, String detail) implements Notice {}
}
