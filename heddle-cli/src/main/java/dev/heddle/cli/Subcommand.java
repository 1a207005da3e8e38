package dev.heddle.cli;

import dev.heddle.cli.ranks.Ending;
import dev.heddle.cli.ranks.Job;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.mpi.ForeignLauncherException;
import dev.heddle.mpi.MpiConnector;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/**
 * What every command shares: it computes a {@link Report}, and this class prints it or the error.
 * In a job of several ranks, that happens once, on rank 0.
 */
abstract class Subcommand implements Callable<Integer> {
  private static final Duration JOIN_LIMIT = Duration.ofMinutes(1);

  @SuppressWarnings("NullAway.Init") // Set by picocli.
  @Spec
  private CommandSpec spec;

  @Option(names = "--json", order = 100, description = "Print one JSON object.")
  private boolean json;

  @Option(names = "--stack-trace", order = 101, description = "On failure, show where it arose.")
  private boolean stackTrace;

  private Job job = Job.alone();

  /** Returns how many ranks to start on this host, unless a launcher has started this process. */
  int localRanks() {
    return 1;
  }

  /**
   * Refuses what is cheap to refuse. It runs before {@link #run} on every rank, and before that in
   * the process that starts local ranks, which alone knows where the standard streams lead.
   */
  void checkOptions() throws Exception {}

  /** Does the work. Whatever it throws becomes a short message and exit status 1. */
  abstract Report run(ProgressBar progress) throws Exception;

  /** Returns an exception that, thrown from {@link #run}, ends with exit status 2. */
  final ParameterException wrongUsage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }

  /** Returns an option's value after refusing one below 1 as wrong usage. */
  final int atLeastOne(String option, int value) {
    if (value < 1) {
      throw wrongUsage(option + " must be at least 1, not " + value);
    }
    return value;
  }

  /** Returns the processes that run this command. Each of them calls {@link #run}. */
  final Job job() {
    return job;
  }

  @Override
  public final Integer call() {
    try {
      Launch launch = Launch.current();
      if (!launch.isJob() && localRanks() > 1) {
        checkOptions();
        return new LocalRanks(spec.commandLine(), stackTrace).run(localRanks());
      }
      if (launch.isOneOfSeveral()) {
        job = join(Settings.load());
      }
      boolean watched = !json && job.rank() == 0 && ProgressBar.onTerminal();
      var progress = new ProgressBar(spec.commandLine().getErr(), watched);
      return job.run(
          () -> attempt(progress),
          ending -> {
            progress.close();
            print(ending);
          });
    } catch (Exception | Error failure) {
      if (failure.getCause() instanceof ForeignLauncherException && Main.leavesItToRank0()) {
        return ExitCode.OK;
      }
      Ending ending = ending(failure);
      print(ending);
      return ending.status();
    }
  }

  private static Job join(Settings settings) {
    return settings.get("cluster").filter("none"::equalsIgnoreCase).isPresent()
        ? Job.alone()
        : Job.over(
            new MpiConnector()
                .connect(SettingValues.duration(settings, "rank-timeout").orElse(JOIN_LIMIT)));
  }

  private Ending attempt(ProgressBar progress) {
    try {
      checkOptions();
      Report report = run(progress);
      String output = json ? Json.write(report.json()) : report.text().stripTrailing();
      String failure = report.failure();
      return failure == null
          ? new Ending(ExitCode.OK, output, "", false)
          : new Ending(ExitCode.SOFTWARE, output, failure, false);
    } catch (Exception | Error failure) {
      return ending(failure);
    }
  }

  private Ending ending(Throwable failure) {
    if (failure instanceof ParameterException wrong) {
      return new Ending(ExitCode.USAGE, "", Main.explain(wrong), false);
    }
    var complaint = new StringWriter().append(Failures.describe(failure));
    if (stackTrace) {
      failure.printStackTrace(new PrintWriter(complaint.append('\n')));
    }
    return new Ending(
        ExitCode.SOFTWARE, "", complaint.toString().stripTrailing(), Failures.isKnockOn(failure));
  }

  private void print(Ending ending) {
    if (!ending.output().isEmpty()) {
      spec.commandLine().getOut().println(ending.output());
      spec.commandLine().getOut().flush();
    }
    if (!ending.complaint().isEmpty()) {
      spec.commandLine().getErr().println("heddle: " + ending.complaint());
      spec.commandLine().getErr().flush();
    }
  }
}
