package dev.heddle.trace.internal;

import dev.heddle.trace.Bottleneck;
import dev.heddle.trace.Verdict;
import dev.heddle.trace.internal.Losses.Cause;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** Sorts a run's {@link Losses} into bottlenecks. It uses medians, which a busy machine spares. */
public final class Judgement implements Verdict {
  /** A cause that loses less of the time than this is no bottleneck. */
  private static final double NOTEWORTHY = 0.15;

  // Tasks below these are small: about twenty times what a task or a launch costs.
  static final long SMALL_ON_HOST_NANOS = 20_000;
  static final long SMALL_ON_DEVICE_NANOS = 200_000;

  /** No small task costs more than this many times the above; any more is a pause or a compiler. */
  private static final int GREATEST_COST = 3;

  final Run run;
  final Losses losses;
  final CriticalPath path;

  /** The critical path if the tasks of each name were equally long. */
  final long evenPathNanos;

  /** Of the tasks on the judged sites. */
  final long medianNanos;

  final Map<String, LongSummaryStatistics> timesByName;
  private final Map<Bottleneck, Double> lost = new EnumMap<>(Bottleneck.class);
  private final Bottleneck bottleneck;

  Judgement(Run run) {
    this.run = run;
    losses = new Losses(run);
    path = CriticalPath.of(run, Span::nanos);
    path.steps().forEach(step -> step.critical = true);
    timesByName =
        run.tasks()
            .filter(TaskSpan::ran)
            .collect(Collectors.groupingBy(t -> t.name, Collectors.summarizingLong(Span::nanos)));
    evenPathNanos = CriticalPath.of(run, node -> node.ran() ? meanOf(node) : node.nanos()).nanos();
    long[] times =
        run.tasks()
            .filter(task -> task.ran() && task.site.isDevice() == losses.ofDevices)
            .mapToLong(Span::nanos)
            .toArray();
    medianNanos = median(times);
    sortLosses(times.length);
    var worst =
        Collections.max(
            lost.entrySet().stream().filter(entry -> entry.getKey() != Bottleneck.NONE).toList(),
            Map.Entry.comparingByValue());
    bottleneck = worst.getValue() < NOTEWORTHY ? Bottleneck.NONE : worst.getKey();
  }

  long meanOf(TaskSpan task) {
    return Math.round(Objects.requireNonNull(timesByName.get(task.name)).getAverage());
  }

  private static long median(long[] values) {
    Arrays.sort(values);
    return values.length == 0 ? 0 : values[values.length / 2];
  }

  private void sortLosses(int tasks) {
    long smallNanos = losses.ofDevices ? SMALL_ON_DEVICE_NANOS : SMALL_ON_HOST_NANOS;
    double scheduling = losses.share(Cause.SCHEDULING);
    double submitting = losses.share(Cause.SUBMITTING);
    double ofScheduling = 0;
    double ofSubmitting = 0;
    if (medianNanos < smallNanos) {
      double most = (double) tasks * GREATEST_COST * smallNanos / Math.max(1, nanos());
      ofScheduling = Math.min(scheduling, most);
      ofSubmitting = submitsWithin(smallNanos) ? Math.min(submitting, most - ofScheduling) : 0;
    }
    double waiting = losses.share(Cause.DEPENDENCIES);
    double ofStragglers = hasStragglers() ? waiting : 0;
    lost.put(Bottleneck.CRITICAL_PATH, waiting - ofStragglers);
    lost.put(Bottleneck.IMBALANCE, losses.share(Cause.PLACEMENT) + ofStragglers);
    lost.put(Bottleneck.TRANSFERS, losses.share(Cause.TRANSFERS));
    lost.put(Bottleneck.SMALL_TASKS, ofScheduling + ofSubmitting);
    lost.put(Bottleneck.PROGRAM, losses.share(Cause.PROGRAM) + submitting - ofSubmitting);
    lost.put(Bottleneck.MEMORY, losses.share(Cause.MEMORY));
    lost.put(Bottleneck.NONE, nanos() == 0 ? 1 : scheduling - ofScheduling);
  }

  /** Returns whether the critical path is long mostly because it has unusually long tasks. */
  boolean hasStragglers() {
    return 2 * evenPathNanos < path.nanos();
  }

  /** Returns whether one submission typically follows another within a time. */
  private boolean submitsWithin(long nanos) {
    long[] times =
        run.tasks()
            .filter(task -> task.creator == 0)
            .mapToLong(t -> t.submitted)
            .sorted()
            .toArray();
    long[] gaps = new long[Math.max(0, times.length - 1)];
    Arrays.setAll(gaps, i -> times[i + 1] - times[i]);
    return median(gaps) < nanos;
  }

  long nanos() {
    return losses.end - losses.start;
  }

  @Override
  public Bottleneck bottleneck() {
    return bottleneck;
  }

  @Override
  public double utilization() {
    return losses.share(Cause.WORK);
  }

  @Override
  public double lostTo(Bottleneck cause) {
    return Objects.requireNonNull(lost.get(cause), "cause");
  }

  @Override
  public Duration elapsed() {
    return Duration.ofNanos(nanos());
  }

  @Override
  public Duration criticalPath() {
    return Duration.ofNanos(path.nanos());
  }

  @Override
  public String toString() {
    Wording words = Wording.of(this);
    return (words.headline() + ". " + words.finding() + " " + words.advice()).strip();
  }
}
