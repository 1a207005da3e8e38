package dev.heddle.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.cli.ranks.VectorModule;
import dev.heddle.cluster.spi.Launch;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code heddle} command. Exits with 0 when done, 1 on failure and 2 on wrong usage. */
@Command(
    name = "heddle",
    description = "Runs task graphs on every core, and solves sparse systems with them.",
    synopsisSubcommandLabel = "COMMAND")
public final class Main {
  private static final List<Class<? extends Subcommand>> COMMANDS =
      List.of(
          SolveCommand.class,
          TopologyCommand.class,
          DoctorCommand.class,
          SelftestCommand.class,
          TuneCommand.class,
          BenchCommand.class);

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      order = Integer.MAX_VALUE,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  private Main() {}

  /** Runs one command and exits. */
  public static void main(String[] arguments) {
    System.exit(runProcess(new FileOutputStream(FileDescriptor.out), arguments));
  }

  /** Runs the one command of this process, and returns its exit status. */
  static int runProcess(OutputStream output, String... arguments) {
    // Done by the time the arguments are parsed, if there is a second core.
    Thread.ofPlatform().name("heddle-vector-module").daemon().start(VectorModule::load);
    Locale.setDefault(Locale.ROOT); // The messages are English, so their numbers are too.
    // Loading these costs every start some time, and no option has such a type.
    System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
    System.setProperty("picocli.disable.closures", "true");
    var out = new PrintWriter(output, false, UTF_8);
    return run(out, new PrintWriter(System.err, true, System.err.charset()), arguments);
  }

  /** Runs one command and returns its exit status. */
  static int run(PrintWriter out, PrintWriter err, String... arguments) {
    var command =
        withCommandsFor(arguments)
            .setOut(out)
            .setErr(err)
            .setExpandAtFiles(false)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExecutionStrategy(Main::execute)
            .setParameterExceptionHandler(Main::explainUsage);
    String release = Main.class.getPackage().getImplementationVersion();
    command.getCommandSpec().version("heddle " + Objects.requireNonNullElse(release, "unpackaged"));
    int status = command.execute(arguments);
    if (out.checkError()) {
      err.println("heddle: cannot write to standard output");
      status = CommandLine.ExitCode.SOFTWARE;
    }
    err.flush();
    return status;
  }

  /** Reading a command's options takes a while, so one that is named is read alone. */
  private static CommandLine withCommandsFor(String[] arguments) {
    var main = new CommandLine(new Main());
    for (Class<? extends Subcommand> command : COMMANDS) {
      if (arguments.length > 0
          && command.getAnnotation(Command.class).name().equals(arguments[0])) {
        return main.addSubcommand(command);
      }
    }
    COMMANDS.forEach(main::addSubcommand);
    return main;
  }

  /**
   * Returns whether this is a launcher's process other than the first. What all of them would say
   * alike before they have joined, these leave unsaid. They also exit with 0, or the launcher would
   * kill rank 0 before it has spoken; the job gets its status from rank 0.
   */
  static boolean leavesItToRank0() {
    return Launch.current().rank() != 0;
  }

  private static int execute(ParseResult parsed) {
    boolean asksForHelp =
        parsed.asCommandLineList().stream()
            .anyMatch(level -> level.isUsageHelpRequested() || level.isVersionHelpRequested());
    VectorModule.load();
    return asksForHelp && leavesItToRank0()
        ? CommandLine.ExitCode.OK
        : new CommandLine.RunLast().execute(parsed);
  }

  private static int explainUsage(ParameterException wrong, String[] arguments) {
    if (leavesItToRank0()) {
      return CommandLine.ExitCode.OK;
    }
    CommandLine command = wrong.getCommandLine();
    if (arguments.length == 0) {
      command.usage(command.getErr());
    } else {
      command.getErr().println("heddle: " + explain(wrong));
    }
    return CommandLine.ExitCode.USAGE;
  }

  /** Returns what is wrong, and where to read more. */
  static String explain(ParameterException wrong) {
    var suggestions = new StringWriter();
    UnmatchedArgumentException.printSuggestions(wrong, new PrintWriter(suggestions));
    String name = wrong.getCommandLine().getCommandSpec().qualifiedName();
    return wrong.getMessage() + "\n" + suggestions + "See '" + name + " --help'.";
  }
}
