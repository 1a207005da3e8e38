package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Deals a recording's tasks out to {@link Track}s. A task's level is the length of the longest path
 * to it. Each level is cut into equal blocks in program order, where neighbours tend to share data,
 * and block i of every level goes to track i. All tracks run by rising level, so none can wait for
 * another in a circle.
 */
final class TrackPlanner {
  private final List<RecordedTask> tasks;

  // By a task's index in the list.
  private final List<List<Integer>> predecessors = new ArrayList<>();
  private final int[] trackOf;
  private final int[] positionOf;
  private final boolean[] awaited;

  private TrackPlanner(List<RecordedTask> tasks) {
    this.tasks = tasks;
    this.trackOf = new int[tasks.size()];
    this.positionOf = new int[tasks.size()];
    this.awaited = new boolean[tasks.size()];
  }

  /** Plans at most {@code workers} tracks for tasks that each come after their predecessors. */
  static List<Track.Plan> plan(List<RecordedTask> tasks, int workers) {
    TrackPlanner planner = new TrackPlanner(tasks);
    List<List<Integer>> tracks = planner.deal(planner.levels(), workers);
    List<Waits> waits = tracks.stream().map(track -> planner.waits(track, tracks.size())).toList();
    return IntStream.range(0, tracks.size())
        .mapToObj(i -> planner.plan(tracks.get(i), waits.get(i)))
        .toList();
  }

  private List<List<Integer>> levels() {
    Map<RecordedTask, List<Integer>> before = HashMap.newHashMap(tasks.size());
    List<List<Integer>> levels = new ArrayList<>();
    int[] levelOf = new int[tasks.size()];
    for (int task = 0; task < tasks.size(); task++) {
      List<Integer> earlier = before.remove(tasks.get(task));
      predecessors.add(earlier == null ? List.of() : earlier);
      for (int predecessor : predecessors.getLast()) {
        levelOf[task] = Math.max(levelOf[task], levelOf[predecessor] + 1);
      }
      if (levelOf[task] == levels.size()) {
        levels.add(new ArrayList<>());
      }
      Integer index = task;
      levels.get(levelOf[task]).add(index);
      for (RecordedTask next : tasks.get(task).successors()) {
        before.computeIfAbsent(next, _ -> new ArrayList<>(3)).add(index);
      }
    }
    return levels;
  }

  private List<List<Integer>> deal(List<List<Integer>> levels, int workers) {
    int count = Math.min(workers, levels.stream().mapToInt(List::size).max().orElse(0));
    List<List<Integer>> tracks = new ArrayList<>();
    IntStream.range(0, count).forEach(_ -> tracks.add(new ArrayList<>()));
    for (List<Integer> level : levels) {
      for (int i = 0; i < level.size(); i++) {
        int task = level.get(i);
        trackOf[task] = (int) ((long) i * count / level.size());
        positionOf[task] = tracks.get(trackOf[task]).size();
        tracks.get(trackOf[task]).add(task);
      }
    }
    return tracks;
  }

  /** As in {@link Track.Plan}, but each entry is the task that it waits for. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Waits(int[] starts, List<Integer> entries) {}

  /** Keeps only the waits that no earlier one of the same track implies. */
  private Waits waits(List<Integer> track, int trackCount) {
    int[] starts = new int[track.size() + 1];
    List<Integer> entries = new ArrayList<>();
    int[] known = new int[trackCount];
    Arrays.fill(known, -1);
    for (int at = 0; at < track.size(); at++) {
      int task = track.get(at);
      List<Integer> latestFirst = new ArrayList<>(predecessors.get(task));
      latestFirst.sort((one, other) -> positionOf[other] - positionOf[one]);
      for (int earlier : latestFirst) {
        if (trackOf[earlier] != trackOf[task] && positionOf[earlier] > known[trackOf[earlier]]) {
          known[trackOf[earlier]] = positionOf[earlier];
          awaited[earlier] = true;
          entries.add(earlier);
        }
      }
      starts[at + 1] = entries.size();
    }
    return new Waits(starts, entries);
  }

  private Track.Plan plan(List<Integer> track, Waits waits) {
    boolean[] publishes = new boolean[track.size()];
    track.forEach(task -> publishes[positionOf[task]] = awaited[task]);
    return new Track.Plan(
        track.stream().map(tasks::get).toArray(RecordedTask[]::new),
        waits.starts,
        waits.entries.stream().mapToInt(task -> trackOf[task]).toArray(),
        waits.entries.stream().mapToInt(task -> positionOf[task] + 1).toArray(),
        publishes);
  }
}
