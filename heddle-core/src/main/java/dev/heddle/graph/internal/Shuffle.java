package dev.heddle.graph.internal;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Holds a graph's ready tasks in checking mode, so that the seed alone decides their order.
 *
 * <p>Each task gets a random rank. The submitter, when it has to wait, releases the ready task of
 * the lowest rank and lets the graph go quiet before it looks again ({@link Waits}). So tasks
 * overlap neither each other nor submission, and no race can change what is ready. Ranks that are
 * kept, unlike a fresh draw at each step, let one task be overtaken by any number of others.
 *
 * <p>A correct program may need overlap, and must not hang. If the submitter stays away, the graph
 * goes <em>loose</em> until its next wait, and tasks run as they ordinarily do.
 *
 * <p>Guarded by the monitor of the graph's {@link Activity}.
 */
final class Shuffle {
  /** How long a blocking body, or a submitter that is elsewhere, may keep ready tasks waiting. */
  static final Duration PATIENCE = Duration.ofSeconds(1);

  private record Held(long rank, long arrival, TaskNode task) {}

  final Checking checking;
  private final OpenGraph graph;
  private final Activity activity;
  private final PriorityQueue<Held> held =
      new PriorityQueue<>(Comparator.comparingLong(Held::rank).thenComparingLong(Held::arrival));
  private long arrivals;
  private long draws;
  private boolean loose;
  private boolean timing;

  Shuffle(OpenGraph graph, Activity activity, Checking checking) {
    this.graph = graph;
    this.activity = activity;
    this.checking = checking;
  }

  /** Takes a ready task, and returns false if it is to be queued at once. */
  boolean holds(TaskNode task) {
    if (task.lane() == TaskNode.Lane.ERRAND) {
      return false;
    }
    boolean startTimer;
    synchronized (activity) {
      long arrival = arrivals++;
      // A task of a space shares its sequence number with its creator.
      long dice = draw(task.isKeyed() ? ~arrival : task.sequence);
      if (!(task.body instanceof CheckedBody)) {
        task.plain = false;
        task.body = new CheckedBody(checking, task, dice);
      }
      if (loose) {
        return false;
      }
      held.add(new Held(dice, arrival, task));
      startTimer = !timing;
      timing = true;
    }
    activity.signal();
    if (startTimer) {
      lookLater(signsOfLife());
    }
    return true;
  }

  private long draw(long number) {
    return new SplittableRandom(Program.mix(Program.mix(0, checking.seed), number)).nextLong();
  }

  int held() {
    synchronized (activity) {
      return held.size();
    }
  }

  void waitBegins() {
    synchronized (activity) {
      loose = false;
    }
  }

  /** Removes the task that is to run next, if there is one. */
  @Nullable TaskNode next() {
    synchronized (activity) {
      draws++;
      return held.isEmpty() ? null : held.remove().task;
    }
  }

  void warnOfOverlap(String cause) {
    checking.warn(cause, cause + ", so tasks overlap and the seed may not repeat their order");
  }

  private long signsOfLife() {
    synchronized (activity) {
      return draws + graph.submitter.submitted();
    }
  }

  private void lookLater(long signs) {
    var _ = graph.engine.schedule(() -> look(signs), PATIENCE);
  }

  private void look(long earlierSigns) {
    List<TaskNode> due = new ArrayList<>();
    long signs;
    synchronized (activity) {
      signs = signsOfLife();
      if (held.isEmpty() || graph.hasEnded()) {
        timing = false;
        return;
      }
      if (signs == earlierSigns && !graph.waits.isWaiting()) {
        timing = false;
        loose = true;
        while (!held.isEmpty()) {
          due.add(held.remove().task);
        }
        activity.attach();
      }
    }
    if (due.isEmpty()) {
      lookLater(signs);
      return;
    }
    Runner runner = new Runner(graph, null);
    try {
      if (!graph.hasEnded()) {
        due.forEach(runner::queue);
      }
    } catch (Throwable unexpected) {
      graph.broke(unexpected);
    } finally {
      activity.detach(runner);
    }
    warnOfOverlap("A graph's thread has neither submitted nor waited for a second");
  }
}
