package dev.heddle.graph.internal;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides, for all ranks of a graph, what a lone rank sees in its {@link Activity}: that nothing
 * more can happen.
 *
 * <p>It counts in waves (Mattern's four-counter method) over the cluster's tree, so no rank has
 * more than a few neighbours. A rank adds its counts to its children's while its submitter waits
 * and nothing of the graph runs there. If everything begun has settled, and the next wave finds the
 * same sums, then all ranks were still between the two and no note is under way. A send whose
 * payload the receiver holds counts as settled: it cannot end unless something else happens first.
 *
 * <p>If all ranks then wait for everything and have finished, the wait is over. Otherwise the
 * bounds give way in the order that {@link Waits} describes, each only if the one before moved
 * nothing, and last of all an {@link Inquiry} reports the stall.
 */
final class Termination {
  /** Waves are paced, so that a run which often waits for messages sends few of its own. */
  private static final long SHORTEST_PAUSE_NANOS = 50_000;

  private static final long LONGEST_PAUSE_NANOS = 2_000_000;
  private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** What a wave found. */
  enum Outcome {
    BUSY,
    MAYBE_STILL,
    FINISHED,
    USE_RESERVES,
    WIDEN_WINDOWS
  }

  private final OpenGraph graph;
  private final Exchange exchange;
  private final Cluster cluster;
  private final int[] children;

  // Guarded by this monitor.
  private final List<Notes.Tally> tallies = new ArrayList<>();
  private Notes.@Nullable Verdict verdict;
  private Notes.@Nullable End earlyEnd;
  private long awaits;

  // Belong to the submitter.
  private boolean counted;
  private boolean confirming;
  private long pauseNanos = LONGEST_PAUSE_NANOS;
  private long pauseStart;
  private long relaxations;
  private @Nullable Future<?> alarm;
  private long alarmNanos;
  private @Nullable Version allClosing;

  // Belong to the submitter of rank 0.
  private Notes.@Nullable Tally previous;
  private Notes.@Nullable Tally lastStill;
  private Outcome lastRemedy = Outcome.BUSY;
  private boolean hurried;

  Termination(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
    this.cluster = exchange.cluster;
    this.children = cluster.children();
  }

  void waitBegins(boolean forEverything) {
    pauseStart = System.nanoTime();
    if (forEverything && graph.parcels.spacesActive) {
      pauseNanos = Math.min(pauseNanos, SHORTEST_PAUSE_NANOS);
    }
  }

  /** Returns and forgets what the last wave found, if it has ended. */
  @Nullable Outcome takeOutcome() {
    Notes.Verdict news;
    synchronized (this) {
      news = verdict;
      verdict = null;
    }
    if (news == null) {
      return null;
    }
    counted = false;
    pauseStart = System.nanoTime();
    confirming = news.outcome() == Outcome.MAYBE_STILL;
    pauseNanos =
        switch (news.outcome()) {
          case BUSY -> Math.clamp(2 * pauseNanos, SHORTEST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
          case MAYBE_STILL -> pauseNanos;
          case FINISHED -> LONGEST_PAUSE_NANOS;
          case USE_RESERVES, WIDEN_WINDOWS -> 0;
        };
    news.failures().forEach(failure -> graph.failures.add(failure.toFailure()));
    return news.outcome();
  }

  void relaxed() {
    relaxations++;
  }

  /**
   * Takes this rank's part in the wave if it is due, or else arranges for the submitter to be
   * woken.
   *
   * @param ended the exchange's count as read before the graph was found quiet
   * @param finished whether the submitter waits for everything, and has no task left
   * @param mayCount false while other graphs may free the memory that this one lacks
   */
  void quiet(long ended, boolean finished, boolean mayCount) {
    long now = System.nanoTime();
    // Without task spaces, a rank that has finished stays so.
    long pause = confirming || (finished && !graph.parcels.spacesActive) ? 0 : pauseNanos;
    long left = mayCount ? pauseStart + pause - now : LONGEST_PAUSE_NANOS;
    List<Notes.Tally> below = counted || left > 0 ? null : takeTallies();
    if (below != null) {
      counted = true;
      Notes.Tally sum = below.stream().reduce(ownTally(ended, finished), Termination::add);
      if (cluster.rank == 0) {
        judge(sum);
      } else {
        cluster.post(cluster.parent(), sum);
      }
    }
    wakeWithin(now, counted || left <= 0 ? TICK_NANOS : left);
  }

  private void wakeWithin(long now, long nanos) {
    if (alarm == null
        || alarmNanos - now <= 0
        || alarmNanos - (now + nanos) > SHORTEST_PAUSE_NANOS) {
      close();
      alarmNanos = now + nanos;
      alarm = graph.engine.schedule(graph.activity::signal, Duration.ofNanos(nanos));
    }
  }

  private synchronized @Nullable List<Notes.Tally> takeTallies() {
    if (tallies.size() < children.length) {
      return null;
    }
    List<Notes.Tally> taken = List.copyOf(tallies);
    tallies.clear();
    return taken;
  }

  private Notes.Tally ownTally(long ended, boolean finished) {
    return new Notes.Tally(
        exchange.id,
        exchange.begun.get(),
        ended + exchange.heldOffers(),
        ended + relaxations + graph.activity.tasksRun() + exchange.program.calls(),
        finished,
        true,
        exchange.program.hash() + exchange.program.roots(),
        finished ? RemoteFailure.of(graph.failures.list(), cluster.rank) : List.of());
  }

  private static Notes.Tally add(Notes.Tally one, Notes.Tally other) {
    return new Notes.Tally(
        one.graph(),
        one.sent() + other.sent(),
        one.settled() + other.settled(),
        one.changes() + other.changes(),
        one.finished() && other.finished(),
        one.agreed() && other.agreed() && one.hash() == other.hash(),
        one.hash(),
        RemoteFailure.earliest(one.failures(), other.failures()));
  }

  private static boolean isSame(Notes.@Nullable Tally earlier, Notes.Tally later) {
    return earlier != null
        && earlier.sent() == later.sent()
        && earlier.settled() == later.settled()
        && earlier.changes() == later.changes();
  }

  private void judge(Notes.Tally sum) {
    boolean confirms = isSame(previous, sum);
    previous = sum;
    Outcome outcome;
    if (sum.sent() != sum.settled()) {
      outcome = Outcome.BUSY;
    } else if (!confirms) {
      outcome = Outcome.MAYBE_STILL;
    } else if (sum.finished() && sum.agreed()) {
      outcome = Outcome.FINISHED;
    } else if (!isSame(lastStill, sum)) {
      outcome = Outcome.USE_RESERVES;
    } else if (lastRemedy == Outcome.USE_RESERVES) {
      outcome = Outcome.WIDEN_WINDOWS;
    } else {
      exchange.inquiry.begin(true);
      return;
    }
    if (confirms && sum.sent() == sum.settled()) {
      lastStill = sum;
      lastRemedy = outcome;
    }
    // Balanced sums are common in a run that hops between ranks, and must not set the pace.
    boolean hasty = outcome == Outcome.MAYBE_STILL && hurried;
    hurried = outcome == Outcome.MAYBE_STILL && !hasty;
    accept(
        new Notes.Verdict(
            exchange.id,
            hasty ? Outcome.BUSY : outcome,
            outcome == Outcome.FINISHED ? sum.failures() : List.of()));
  }

  void accept(Notes.Tally tally) {
    synchronized (this) {
      tallies.add(tally);
    }
    graph.activity.signal();
  }

  void accept(Notes.Verdict news) {
    for (int child : children) {
      cluster.post(child, news);
    }
    synchronized (this) {
      verdict = news;
    }
    graph.activity.signal();
  }

  synchronized long awaits() {
    return awaits;
  }

  /** Ends the graph, though not before a wait that has succeeded on the sender does so here. */
  void accept(Notes.End end) {
    synchronized (this) {
      if (end.awaits() > awaits) {
        earlyEnd = end;
        return;
      }
    }
    graph.endHere(Ending.reason(end, graph.failures));
  }

  /** Notes that a wait for everything has succeeded. */
  void awaited() {
    Notes.End end;
    synchronized (this) {
      awaits++;
      end = earlyEnd;
      earlyEnd = null;
    }
    if (end != null) {
      accept(end);
    }
  }

  /** Takes the last round of the {@link Agreement}. */
  void closeWhen(Version agreed) {
    allClosing = agreed;
  }

  boolean areAllClosing() {
    return allClosing != null && allClosing.isProduced();
  }

  void close() {
    if (alarm != null) {
      alarm.cancel(false);
    }
  }
}
