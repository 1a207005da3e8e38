package dev.heddle.trace.internal;

import static dev.heddle.trace.internal.Figures.bytes;
import static dev.heddle.trace.internal.Figures.count;
import static dev.heddle.trace.internal.Figures.figure;
import static dev.heddle.trace.internal.Figures.percent;
import static dev.heddle.trace.internal.Figures.time;

import dev.heddle.trace.Bottleneck;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A verdict in plain words.
 *
 * @param finding the numbers behind the headline
 * @param advice what to try
 */
record Wording(String headline, String finding, String advice) {
  static Wording of(Judgement verdict) {
    if (verdict.timesByName.isEmpty()) {
      return new Wording("No task ran", "The trace has no task that began and ended in it.", "");
    }
    Wording cause =
        switch (verdict.bottleneck()) {
          case NONE -> none(verdict);
          case CRITICAL_PATH -> criticalPath(verdict);
          case TRANSFERS -> transfers(verdict);
          case IMBALANCE -> imbalance(verdict);
          case SMALL_TASKS -> smallTasks(verdict);
          case PROGRAM -> program(verdict);
          case MEMORY -> memory(verdict);
        };
    String finding =
        "In %s, %s spent %s of the time in tasks. %s%s"
            .formatted(
                time(verdict.nanos()),
                count(verdict.losses.capacity(), unit(verdict)),
                percent(verdict.utilization()),
                cause.finding,
                failures(verdict.run));
    return new Wording(cause.headline, Names.visible(finding), Names.visible(cause.advice));
  }

  /** Returns what a share of the time is called. */
  static String label(Bottleneck cause) {
    return switch (cause) {
      case NONE -> "other";
      case CRITICAL_PATH -> "waiting for earlier tasks";
      case TRANSFERS -> "waiting for data";
      case IMBALANCE -> "uneven work";
      case SMALL_TASKS -> "overhead on small tasks";
      case PROGRAM -> "waiting for the program";
      case MEMORY -> "waiting for memory";
    };
  }

  static String unit(Judgement verdict) {
    return verdict.losses.ofDevices ? "device" : "worker";
  }

  private static String lost(Judgement verdict) {
    Bottleneck cause = verdict.bottleneck();
    return percent(verdict.lostTo(cause)) + " went to " + label(cause);
  }

  private static String failures(Run run) {
    List<TaskSpan> failed = run.tasks().filter(task -> task.has(Recorder.FAILED)).toList();
    return failed.isEmpty()
        ? ""
        : " %s failed, first %s."
            .formatted(count(failed.size(), "task"), quote(failed.getFirst().title()));
  }

  private static String quote(String name) {
    return "“" + name + "”";
  }

  private static Wording none(Judgement verdict) {
    double other = verdict.lostTo(Bottleneck.NONE);
    if (other > verdict.utilization() / 2) {
      return new Wording(
          "No bottleneck in the graph",
          "In %s of it, tasks were ready and had not started, which points outside the graph:"
                  .formatted(percent(other))
              + " to compilers, the garbage collector or other processes.",
          "Trace a longer run, or a second one in the same process, on a quiet machine.");
    }
    var heaviest =
        Collections.max(
            verdict.timesByName.entrySet(), Comparator.comparingLong(e -> e.getValue().getSum()));
    long all = verdict.timesByName.values().stream().mapToLong(times -> times.getSum()).sum();
    return new Wording(
        "No bottleneck",
        "No single cause took much of the rest.",
        "Add %ss or make the tasks faster, starting with %s, which has %s of the work."
            .formatted(
                unit(verdict),
                quote(heaviest.getKey()),
                percent((double) heaviest.getValue().getSum() / Math.max(1, all))));
  }

  private static Wording criticalPath(Judgement verdict) {
    CriticalPath path = verdict.path;
    Map<String, Long> byName =
        path.steps().stream()
            .collect(Collectors.groupingBy(step -> step.name, Collectors.summingLong(Span::nanos)));
    var heaviest = Collections.max(byName.entrySet(), Map.Entry.comparingByValue());
    return new Wording(
        "Bound by the critical path",
        "%s: the longest chain, of %s, takes %s, and no number of %ss can beat that."
            .formatted(
                lost(verdict),
                count(path.steps().stream().filter(TaskSpan::ran).count(), "task"),
                time(path.nanos()),
                unit(verdict)),
        ("Split or speed up %s, which has %s of the chain, and give the chain's tasks a higher"
                + " priority. Where the order of updates doesn't matter, declare reduce.")
            .formatted(
                quote(heaviest.getKey()),
                percent((double) heaviest.getValue() / Math.max(1, path.nanos()))));
  }

  private static Wording transfers(Judgement verdict) {
    Run run = verdict.run;
    String busiest =
        run.routes.values().stream()
            .max(Comparator.comparingLong(Route::busyNanos))
            .map(
                route ->
                    " The busiest way, from %s to %s, carried %s in %s."
                        .formatted(
                            route.from.name,
                            route.to.name,
                            bytes(route.bytes()),
                            time(route.busyNanos())))
            .orElse("");
    int evictions = run.sites.stream().mapToInt(site -> site.evictions.size()).sum();
    if (evictions > 0) {
      busiest += " Devices ran out of room, with " + count(evictions, "eviction") + ".";
    }
    return new Wording(
        "Bound by transfers",
        lost(verdict) + "." + busiest,
        (evictions > 0 ? "Raise device-memory, or finish with a parcel before the next. " : "")
            + "Run tasks where their data is, read only the boxes or fields that they need, and"
            + " give each place other tasks to run while data moves.");
  }

  private static Wording imbalance(Judgement verdict) {
    double placement = verdict.losses.share(Losses.Cause.PLACEMENT);
    if (2 * placement > verdict.lostTo(Bottleneck.IMBALANCE)) {
      Losses losses = verdict.losses;
      Site most = Collections.max(losses.judged, Comparator.comparingDouble(losses::utilization));
      Site least = Collections.min(losses.judged, Comparator.comparingDouble(losses::utilization));
      return new Wording(
          "Bound by imbalance",
          "%s: tasks queued at one place while another had none. The busiest, %s, worked %s of the time, and %s worked %s."
              .formatted(
                  lost(verdict),
                  most.name,
                  percent(losses.utilization(most)),
                  least.name,
                  percent(losses.utilization(least))),
          "Choose owners that spread the work of every stage, such as cyclic ones.");
    }
    TaskSpan straggler =
        verdict.path.steps().stream()
            .filter(TaskSpan::ran)
            .max(Comparator.comparingLong(task -> task.nanos() - verdict.meanOf(task)))
            .orElseThrow();
    return new Wording(
        "Bound by imbalance",
        "%s: %s took %s, %s times the mean for its name. The critical path takes %s, and would take %s with even tasks."
            .formatted(
                lost(verdict),
                quote(straggler.title()),
                time(straggler.nanos()),
                figure((double) straggler.nanos() / Math.max(1, verdict.meanOf(straggler))),
                time(verdict.path.nanos()),
                time(verdict.evenPathNanos)),
        "Split the longest tasks, or start them first with a higher priority.");
  }

  private static Wording smallTasks(Judgement verdict) {
    boolean devices = verdict.losses.ofDevices;
    return new Wording(
        "Bound by tasks that are too small",
        "%s: the median task took only %s.".formatted(lost(verdict), time(verdict.medianNanos)),
        "Merge tasks until each takes %s or more%s."
            .formatted(
                time(devices ? Judgement.SMALL_ON_DEVICE_NANOS : Judgement.SMALL_ON_HOST_NANOS),
                devices ? ", or mark them resident" : ", with larger tiles or a larger grain"));
  }

  private static Wording program(Judgement verdict) {
    Run run = verdict.run;
    String finding = lost(verdict) + ", which had not yet submitted the next tasks.";
    String advice =
        "Move the program's own work into tasks, and submit ahead rather than wait for each step.";
    long copying =
        run.nodes.stream().filter(node -> node.has(Recorder.INLINE)).mapToLong(Span::nanos).sum()
            / run.ranks;
    if (2.0 * copying > verdict.lostTo(Bottleneck.PROGRAM) * verdict.nanos()) {
      finding += " It spent " + time(copying) + " copying in get and set.";
      advice = "Wrap the program's memory, or fill and read parcels in tasks.";
    }
    long external = run.tasks().filter(task -> task.has(Recorder.EXTERNAL)).count();
    if (external > 0) {
      finding +=
          " That includes waits for the CompletionStages of " + count(external, "task") + ".";
    }
    return new Wording("Bound by the program", finding, advice);
  }

  private static Wording memory(Judgement verdict) {
    long starved = verdict.run.tasks().filter(task -> task.has(Recorder.STARVED)).count();
    return new Wording(
        "Bound by memory",
        "%s: %s were ready and did not fit.".formatted(lost(verdict), count(starved, "task")),
        "Raise memory-limit, free parcels sooner, or make tasks need less at once.");
  }
}
