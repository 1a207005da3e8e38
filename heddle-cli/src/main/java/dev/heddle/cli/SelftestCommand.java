package dev.heddle.cli;

import dev.heddle.cli.ranks.Job;
import dev.heddle.cli.selftest.Check;
import dev.heddle.cli.selftest.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code heddle selftest}: runs every check, also after one has failed or hung. */
@Command(name = "selftest", description = "Run real work on this machine and check the answers.")
final class SelftestCommand extends RankedSubcommand {
  private static final Duration LIMIT_PER_CHECK = Duration.ofMinutes(1);
  private static final String ALONE =
      "\nThe checks of ranks ran inside this process. With --ranks N they run over MPI.";

  /** Of the ranks' outcomes of one check, the first in this order counts. */
  private enum Status {
    FAILED,
    /** A failure that may only follow from another rank's. */
    ECHOED,
    PASSED,
    SKIPPED
  }

  private record Outcome(Status status, String reason) {
    static Outcome parse(String text) {
      int space = text.indexOf(' ');
      return new Outcome(Status.valueOf(text.substring(0, space)), text.substring(space + 1));
    }

    String text() {
      return status + " " + reason;
    }
  }

  @Parameters(
      paramLabel = "CHECKS",
      description = "Groups such as cluster, or checks such as cluster.large. Default: all.")
  private List<String> selection = List.of();

  @Mixin DeviceOption device = new DeviceOption();

  @Override
  Report run(ProgressBar progress) throws InterruptedException {
    List<Check> checks = selected(Checks.all(device.settings(), job().ranks() > 1));
    Report report = runAll(job(), checks, LIMIT_PER_CHECK, progress);
    return job().ranks() > 1 || checks.stream().noneMatch(Check::spansRanks)
        ? report
        : new Report(report.json(), report.text() + ALONE, report.failure());
  }

  private List<Check> selected(List<Check> checks) {
    for (String name : selection) {
      if (checks.stream().noneMatch(check -> check.isIn(name))) {
        throw wrongUsage("no check or group of checks is named '" + name + "'");
      }
    }
    return checks.stream()
        .filter(check -> selection.isEmpty() || selection.stream().anyMatch(check::isIn))
        .toList();
  }

  static Report runAll(Job job, List<Check> checks, Duration limitPerCheck, ProgressBar progress)
      throws InterruptedException {
    var table = new Table(2);
    List<Map<String, Object>> rows = new ArrayList<>();
    List<String> failed = new ArrayList<>();
    for (Check check : checks) {
      progress.show(check.name(), (double) rows.size() / checks.size());
      long start = System.nanoTime();
      Outcome own =
          check.spansRanks() || job.isFirstOnHost()
              ? attempt(check, limitPerCheck)
              : new Outcome(Status.SKIPPED, "another rank checks this host");
      Outcome outcome = Outcome.parse(job.agree(own.text(), SelftestCommand::merge));
      double seconds = (System.nanoTime() - start) / 1e9;
      table.row(check.name(), Json.name(outcome.status), Units.seconds(seconds), outcome.reason);
      Map<String, Object> row = new LinkedHashMap<>();
      row.put("name", check.name());
      row.put("status", outcome.status);
      row.put("seconds", seconds);
      if (outcome.status != Status.PASSED) {
        row.put("reason", outcome.reason);
      }
      rows.add(row);
      if (outcome.status == Status.FAILED) {
        failed.add(check.name());
      }
    }
    return new Report(
        new TreeMap<>(Map.of("checks", rows, "ranks", job.ranks())),
        table.toString(),
        failed.isEmpty() ? null : "failed: " + String.join(", ", failed));
  }

  private static String merge(List<String> texts) {
    List<Outcome> outcomes = texts.stream().map(Outcome::parse).toList();
    Outcome first = Collections.min(outcomes, Comparator.comparing(Outcome::status));
    if (first.status == Status.PASSED || first.status == Status.SKIPPED) {
      return first.text();
    }
    String where = outcomes.size() == 1 ? "" : "rank " + outcomes.indexOf(first) + ": ";
    return new Outcome(Status.FAILED, where + first.reason).text();
  }

  private static Outcome attempt(Check check, Duration limit) throws InterruptedException {
    var work =
        new FutureTask<>(
            () -> {
              check.body().run();
              return new Outcome(Status.PASSED, "");
            });
    Thread.ofPlatform().name(check.name()).daemon().start(work);
    try {
      return work.get(limit.toNanos(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      work.cancel(true);
      return new Outcome(Status.FAILED, "no answer in " + Units.seconds(limit.toMillis() / 1e3));
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      Status failure = Failures.isKnockOn(cause) ? Status.ECHOED : Status.FAILED;
      Status status = cause instanceof Check.Skipped ? Status.SKIPPED : failure;
      return new Outcome(status, Failures.describe(cause));
    }
  }
}
