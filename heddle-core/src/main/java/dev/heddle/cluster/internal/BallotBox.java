package dev.heddle.cluster.internal;

import dev.heddle.cluster.internal.Notice.Ballot;
import dev.heddle.cluster.internal.Notice.RoundId;
import dev.heddle.cluster.internal.Notice.Vote;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Decides the votes of the teams that this rank leads, whether or not it has made their calls or
 * even the teams. Owned by the {@link TeamLoop}.
 *
 * <ol>
 *   <li>Each rank sends a {@link Ballot} when all of its members are ready, and waits.
 *   <li>With the last ballot, the leader sends every rank the same {@link Notice.Consent} or {@link
 *       Notice.Refusal}. A rank that has voted does what that says even if it has quit since, which
 *       is why all go ahead or none does, and MPI never sees a call that has no match.
 *   <li>If ballots are late, it summons the missing ranks and tells the waiting ones who they are.
 *   <li>A rank {@linkplain Notice.Quit quits} when its time is up or its graph has ended, or
 *       answers a summons so once it has closed. That refuses the vote, unless it is decided. A
 *       rank's notices arrive in order, so its quit never overtakes its ballot.
 * </ol>
 */
final class BallotBox {
  private static final long ROLL_CALL_NANOS = 20_000_000;

  private static final class Poll {
    final Map<Integer, Ballot> ballots = new HashMap<>();
    final Set<Integer> summoned = new HashSet<>();
    final Ballot first;
    long calledNanos = System.nanoTime();
    String toldMissing = "";
    int toldRanks;

    Poll(Ballot first) {
      this.first = first;
    }
  }

  private final Teams teams;
  private final Map<RoundId, Poll> polls = new HashMap<>();
  private int consents;

  BallotBox(Teams teams) {
    this.teams = teams;
  }

  boolean isEmpty() {
    return polls.isEmpty();
  }

  void clear() {
    polls.clear();
  }

  void accept(int source, Ballot ballot) {
    RoundId key = ballot.key();
    String earlier = teams.reportOf(key);
    if (earlier != null) {
      teams.send(source, new Notice.Refusal(key, earlier, true));
      return;
    }
    Poll poll = polls.computeIfAbsent(key, _ -> new Poll(ballot));
    poll.ballots.put(source, ballot);
    if (poll.ballots.size() == ballot.ranks()) {
      List<Vote> votes = poll.ballots.values().stream().flatMap(b -> b.votes().stream()).toList();
      // Distinct from other leaders' keys, and from this one's recent ones.
      int groupKey = consents++ * teams.ranks + teams.rank;
      int stageBytes = Shipment.stageBytes(teams.messenger);
      Notice verdict = new Count(votes).verdict(key, ballot.title(), groupKey, stageBytes);
      decide(poll, poll.ballots.keySet(), verdict);
    }
  }

  void accept(int source, Notice.Quit quit) {
    RoundId key = quit.key();
    Poll poll = polls.get(key);
    if (poll == null) {
      return;
    }
    List<Integer> missing = missing(poll);
    // Beside a rank that will never vote, those that are merely late do not matter.
    boolean waited = poll.ballots.containsKey(source);
    String report =
        "%s, %s, was never called by %s: rank %d %s"
            .formatted(
                poll.first.title(),
                poll.first.votes().getFirst().call(),
                names(waited ? missing : List.of(source)),
                source,
                quit.reason());
    Set<Integer> told = new TreeSet<>(poll.ballots.keySet());
    told.add(source);
    if (key.isDirect()) {
      told.addAll(missing);
    }
    decide(poll, told, new Notice.Refusal(key, report, true));
  }

  private void decide(Poll poll, Collection<Integer> ranks, Notice verdict) {
    polls.remove(poll.first.key());
    if (verdict instanceof Notice.Refusal refusal) {
      // A ballot may already be on its way, ahead of this rank's own copy of the refusal.
      teams.remember(refusal);
    }
    // The waiting ranks come last: once they close, nothing more can be sent.
    for (boolean waiting : new boolean[] {false, true}) {
      for (int rank : ranks) {
        if (poll.ballots.containsKey(rank) == waiting) {
          teams.send(rank, verdict);
        }
      }
    }
  }

  /** Looks into the votes that are late. */
  void callRolls() {
    for (Poll poll : polls.values()) {
      if (System.nanoTime() - poll.calledNanos >= ROLL_CALL_NANOS) {
        poll.calledNanos = System.nanoTime();
        callRoll(poll);
      }
    }
  }

  private void callRoll(Poll poll) {
    RoundId key = poll.first.key();
    List<Integer> missing = missing(poll);
    for (int rank : missing) {
      if (poll.summoned.add(rank)) {
        teams.send(rank, new Notice.Summons(key));
      }
    }
    Notice.Roll roll = new Notice.Roll(key, names(missing));
    if (!roll.missing().equals(poll.toldMissing) || poll.ballots.size() != poll.toldRanks) {
      poll.toldMissing = roll.missing();
      poll.toldRanks = poll.ballots.size();
      poll.ballots.keySet().forEach(rank -> teams.send(rank, roll));
    }
  }

  /** A leader that does not know the team knows only that it is missing itself. */
  private List<Integer> missing(Poll poll) {
    OpenTeam team = teams.find(poll.first.key().team());
    return team == null
        ? List.of(teams.rank)
        : team.roster.ranks.stream().filter(rank -> !poll.ballots.containsKey(rank)).toList();
  }

  private static String names(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + Roster.list(ranks);
  }
}
