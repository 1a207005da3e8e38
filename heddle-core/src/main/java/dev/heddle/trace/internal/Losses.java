package dev.heddle.trace.internal;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Where the time of the workers went, or of the devices if they were the busier. It looks at the
 * run at thousands of evenly spaced moments, and asks of each worker that ran no task then what it
 * was lacking.
 */
final class Losses {
  enum Cause {
    /** None: it ran a task. */
    WORK,
    /** It was between two tasks, or a task was ready and had not started. */
    SCHEDULING,
    /** A submitter was in the middle of submitting. */
    SUBMITTING,
    /** A submitter had come out of a wait and not yet submitted, or the graph waited for others. */
    PROGRAM,
    TRANSFERS,
    MEMORY,
    /** Ready tasks queued at another site. */
    PLACEMENT,
    /** Every unfinished task waited for a running one. */
    DEPENDENCIES
  }

  private static final int MOST_MOMENTS = 1 << 14;
  private static final int FEWEST_MOMENTS = 1 << 10;
  private static final int MOMENTS_OF_ALL_SITES = 1 << 20;

  /** How many of some intervals cover each moment. */
  private final class Cover {
    final int[] counts = new int[moments + 1];

    void add(long from, long to) {
      if (from < to) {
        counts[momentAfter(from)]++;
        counts[momentAfter(to)]--;
      }
    }

    void addAll(List<Span> spans) {
      spans.forEach(span -> add(span.start, span.end));
    }

    /** Ends the adding. */
    void sum() {
      for (int moment = 1; moment < moments; moment++) {
        counts[moment] += counts[moment - 1];
      }
    }

    boolean any(int moment) {
      return counts[moment] > 0;
    }
  }

  private final class State {
    final Cover working = new Cover();
    final Cover moving = new Cover();
    final Cover awake = new Cover();
    final Cover ready = new Cover();
    final Cover starved = new Cover();
    final Cover fetching = new Cover();

    // A task whose inputs were there had not been submitted, before and after the first of a batch.
    final Cover unbegun = new Cover();
    final Cover unsubmitted = new Cover();

    List<Cover> covers() {
      return List.of(working, moving, awake, ready, starved, fetching, unbegun, unsubmitted);
    }
  }

  /** The tasks that one thread submitted between two waits. */
  private record Batch(int rank, int thread, long resumed) {}

  final long start;
  final long end;

  /** Whether the shares are of the devices' time. */
  final boolean ofDevices;

  /** The sites whose time the shares are of. */
  final List<Site> judged;

  private final int moments;
  private final Map<Site, State> states = new LinkedHashMap<>();
  private final Cover anyRunning;
  private final Cover anyMoving;
  private final Cover anyReady;
  private final Map<Integer, Cover> submitting = new HashMap<>();
  private final Map<Cause, Long> tally = new EnumMap<>(Cause.class);

  Losses(Run run) {
    List<TaskSpan> tasks = run.nodes.stream().filter(Arrows::isDrawn).toList();
    start = tasks.stream().mapToLong(task -> task.submitted).min().orElse(0);
    long last = tasks.stream().mapToLong(task -> task.end).max().orElse(0);
    end = Math.max(start, Math.min(last, run.wholeUntil));
    int sites = Math.max(1, run.sites.size());
    moments = Math.clamp(MOMENTS_OF_ALL_SITES / sites, FEWEST_MOMENTS, MOST_MOMENTS);
    anyRunning = new Cover();
    anyMoving = new Cover();
    anyReady = new Cover();
    for (Site site : run.sites) {
      states.put(site, new State());
      submitting.computeIfAbsent(site.rank, _ -> new Cover());
    }
    coverSites(run);
    coverTasks(tasks);
    states.values().forEach(state -> state.covers().forEach(Cover::sum));
    submitting.values().forEach(Cover::sum);
    List.of(anyRunning, anyMoving, anyReady).forEach(Cover::sum);
    List<Site> hosts = run.sites.stream().filter(s -> !s.isDevice() && s.capacity() > 0).toList();
    List<Site> devices =
        run.sites.stream().filter(s -> s.isDevice() && !s.tasks.getFirst().isEmpty()).toList();
    ofDevices = occupation(devices) > occupation(hosts);
    judged = ofDevices ? devices : hosts;
    judge(judged);
  }

  double share(Cause cause) {
    long total = tally.values().stream().mapToLong(Long::longValue).sum();
    return total == 0 ? 0 : (double) tally.getOrDefault(cause, 0L) / total;
  }

  /** Returns the share of a site's time that went to tasks. */
  double utilization(Site site) {
    long work = IntStream.range(0, moments).mapToLong(moment -> working(site, moment)).sum();
    return (double) work / moments / Math.max(1, site.capacity());
  }

  /** Returns how many workers or devices the shares are of. */
  int capacity() {
    return judged.stream().mapToInt(Site::capacity).sum();
  }

  private int momentAfter(long nanos) {
    double along = (double) (Math.clamp(nanos, start, end) - start) / Math.max(1, end - start);
    return (int) Math.round(along * moments);
  }

  private State state(Site site) {
    return Objects.requireNonNull(states.get(site));
  }

  private Cover submitting(Site site) {
    return Objects.requireNonNull(submitting.get(site.rank));
  }

  private void coverSites(Run run) {
    for (Site site : run.sites) {
      State state = state(site);
      site.awake.forEach(state.awake::addAll);
      for (List<Span> tasks : site.tasks) {
        for (Span span : tasks) {
          boolean moves = span instanceof TaskSpan task && task.has(Recorder.MOVES);
          (moves ? state.moving : state.working).add(span.start, span.end);
        }
      }
    }
    for (Route route : run.routes.values()) {
      anyMoving.addAll(route.moves);
      state(route.to).fetching.addAll(route.moves);
      if (route.from.isDevice()) {
        state(route.from).fetching.addAll(route.moves);
      }
    }
  }

  private void coverTasks(List<TaskSpan> tasks) {
    Map<Batch, LongSummaryStatistics> batches = new HashMap<>();
    for (TaskSpan task : tasks) {
      // A get or a set is the program's own work.
      if (!task.has(Recorder.INLINE)) {
        (task.has(Recorder.MOVES) ? anyMoving : anyRunning).add(task.start, task.end);
      }
      anyReady.add(task.ready(), task.start);
      State state = state(task.site);
      (task.has(Recorder.STARVED) ? state.starved : state.ready).add(task.ready(), task.start);
      if (task.creator == 0) {
        batches
            .computeIfAbsent(batchOf(task), _ -> new LongSummaryStatistics())
            .accept(task.submitted);
      }
    }
    for (TaskSpan task : tasks) {
      if (task.creator == 0 && task.type == Span.Type.TASK) {
        long first = Objects.requireNonNull(batches.get(batchOf(task))).getMin();
        // Before its first wait, a thread is known to be busy only from its first submission on.
        long from =
            Math.max(task.inputsEnd(), task.resumed == Long.MIN_VALUE ? first : task.resumed);
        state(task.site).unbegun.add(from, first);
        state(task.site).unsubmitted.add(Math.max(from, first), task.submitted);
      }
    }
    batches.forEach(
        (batch, times) ->
            Objects.requireNonNull(submitting.get(batch.rank)).add(times.getMin(), times.getMax()));
  }

  private static Batch batchOf(TaskSpan task) {
    return new Batch(task.site.rank, (int) task.origin, task.resumed);
  }

  /** Returns the mean share of the time that these sites ran tasks or, if devices, copied. */
  private double occupation(List<Site> sites) {
    double sum = 0;
    for (Site site : sites) {
      State state = state(site);
      for (int moment = 0; moment < moments; moment++) {
        int copies = site.isDevice() ? state.fetching.counts[moment] : 0;
        sum += Math.min(1, (double) (state.working.counts[moment] + copies) / site.capacity());
      }
    }
    return sites.isEmpty() ? 0 : sum / sites.size();
  }

  private void judge(List<Site> sites) {
    for (int moment = 0; moment < moments && start < end; moment++) {
      boolean backlog = false;
      for (Site site : sites) {
        backlog |= state(site).ready.any(moment) && working(site, moment) == site.capacity();
      }
      for (Site site : sites) {
        judge(site, moment, backlog);
      }
    }
  }

  private int working(Site site, int moment) {
    return Math.min(site.capacity(), state(site).working.counts[moment]);
  }

  /** Says why each worker of a site did what it did. {@code backlog}: some full site had more. */
  private void judge(Site site, int moment, boolean backlog) {
    State state = state(site);
    int left = site.capacity();
    left -= charge(Cause.WORK, working(site, moment));
    left -= charge(Cause.TRANSFERS, Math.min(left, state.moving.counts[moment]));
    int inTasks = site.capacity() - left;
    int between = Math.clamp(state.awake.counts[moment] - inTasks, 0, left);
    boolean fetching = state.fetching.any(moment);
    if (fetching && !state.ready.any(moment)) {
      // With no task to go to, a worker that is awake is there for the transfer.
      between = 0;
    }
    left -= charge(Cause.SCHEDULING, between);
    if (fetching || state.starved.any(moment)) {
      charge(fetching ? Cause.TRANSFERS : Cause.MEMORY, left);
      return;
    }
    int unstarted = Math.clamp(state.ready.counts[moment] - between, 0, left);
    left -= charge(submitting(site).any(moment) ? Cause.SUBMITTING : Cause.SCHEDULING, unstarted);
    charge(whyNothingIsReady(state, moment, backlog), left);
  }

  private Cause whyNothingIsReady(State state, int moment, boolean backlog) {
    if (state.unbegun.any(moment)) {
      return Cause.PROGRAM;
    } else if (state.unsubmitted.any(moment)) {
      return Cause.SUBMITTING;
    } else if (backlog) {
      return Cause.PLACEMENT;
    } else if (anyRunning.any(moment)) {
      return Cause.DEPENDENCIES;
    } else if (anyMoving.any(moment)) {
      return Cause.TRANSFERS;
    }
    return anyReady.any(moment) ? Cause.SCHEDULING : Cause.PROGRAM;
  }

  private int charge(Cause cause, int workers) {
    if (workers > 0) {
      tally.merge(cause, (long) workers, Long::sum);
    }
    return workers;
  }
}
