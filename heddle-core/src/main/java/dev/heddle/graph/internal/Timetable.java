package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.queue.internal.Pool;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fixed order for the replays of a recording whose tasks are too short for counters and queues: a
 * {@link Track} for each worker.
 *
 * <p>It cannot balance the load, so it is used only while it pays. Each replay is timed. The next
 * one follows the timetable if the tasks were short, unless the workers have lately lost more time
 * on their tracks than scheduling would cost; then it rests for more and more replays. The fields
 * belong to the submitter.
 */
final class Timetable {
  /** Longer tasks gain less than a twentieth from a fixed order. */
  private static final long SHORT_TASK_NANOS = 8_000;

  /** About what a task costs that is scheduled dynamically on several workers. */
  private static final long SCHEDULING_NANOS = 400;

  /** The longest rest is about two to this power replays. */
  private static final int MAX_STRIKES = 6;

  private final Track[] tracks;
  private final int tasks;
  private final boolean always;
  private boolean tasksAreShort;

  /** How many replays in a row have lost too much time on the tracks. */
  private int strikes;

  private int rest;

  private Timetable(OpenGraph graph, List<RecordedTask> tasks) {
    this.tasks = tasks.size();
    this.always = graph.engine.replayOrder == ReplayOrder.FIXED;
    List<Track.Plan> plans = TrackPlanner.plan(tasks, graph.engine.pool.workers());
    this.tracks = new Track[plans.size()];
    for (int i = 0; i < tracks.length; i++) {
      tracks[i] = new Track(graph, plans.get(i), tracks);
      for (RecordedTask task : plans.get(i).tasks()) {
        task.track = tracks[i];
      }
    }
  }

  /** Returns null unless any worker may run any of the tasks, with nothing else to wait for. */
  static @Nullable Timetable of(OpenGraph graph, List<RecordedTask> tasks) {
    boolean possible =
        graph.exchange == null
            && graph.engine.replayOrder != ReplayOrder.DYNAMIC
            && !tasks.isEmpty()
            && tasks.stream().allMatch(Timetable::fits);
    return possible ? new Timetable(graph, tasks) : null;
  }

  private static boolean fits(RecordedTask task) {
    return task.simple && (task.chore || task.band == Pool.NORMAL) && task.node() == Places.ANY;
  }

  /** Returns whether the next replay should follow it. */
  boolean pays() {
    return always || (tasksAreShort && rest == 0);
  }

  void start(Runner submitter) {
    for (Track track : tracks) {
      track.rewind();
    }
    for (Track track : tracks) {
      track.queue(submitter);
    }
  }

  /** Learns from a replay that has succeeded. */
  void replayed(boolean onTracks, long elapsedNanos, int workers) {
    long spent = elapsedNanos * workers;
    long busy = onTracks ? 0 : spent;
    if (onTracks) {
      for (Track track : tracks) {
        busy += track.busyNanos();
      }
      strikes = (spent - busy) / tasks > SCHEDULING_NANOS ? Math.min(strikes + 1, MAX_STRIKES) : 0;
      // One strike is often noise.
      rest = strikes < 2 ? 0 : 1 << strikes;
    } else if (rest > 0) {
      rest--;
    }
    tasksAreShort = busy / tasks < SHORT_TASK_NANOS;
  }
}
