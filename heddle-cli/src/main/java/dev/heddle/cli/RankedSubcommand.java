package dev.heddle.cli;

import picocli.CommandLine.Option;

/** A command that takes {@code --ranks}. A runtime that it starts spans the ranks of its job. */
abstract class RankedSubcommand extends Subcommand {
  /** Far beyond any host's cores: a slip of the finger must not start a million JVMs. */
  private static final int MOST_RANKS = 1024;

  @Option(
      names = "--ranks",
      paramLabel = "N",
      order = 50,
      description =
          "Start N ranks on this host through MPI. Under mpirun or srun, the command joins that job"
              + " instead.")
  private int ranks = 1;

  @Override
  final int localRanks() {
    if (ranks > MOST_RANKS) {
      throw wrongUsage("--ranks starts at most " + MOST_RANKS + " on one host, not " + ranks);
    }
    return atLeastOne("--ranks", ranks);
  }
}
