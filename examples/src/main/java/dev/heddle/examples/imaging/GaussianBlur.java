package dev.heddle.examples.imaging;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.cluster.Owners;
import dev.heddle.graph.TaskFailedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Blurs a TIFF stack of any depth, on cores, on devices, and under {@code mpirun} on ranks. */
@Command(
    name = "GaussianBlur",
    customSynopsis = "GaussianBlur IN.tif OUT.tif --sigma Z,Y,X [--float] [--tile Z,Y,X]",
    description = "Blurs a grey TIFF stack with a 3-D Gaussian.",
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class GaussianBlur implements Callable<Integer> {
  private static final int MAX_SIGMA = 1000;

  @Spec private CommandSpec command;

  @Parameters(index = "0", paramLabel = "IN.tif", description = "The stack to read.")
  private Path input;

  @Parameters(index = "1", paramLabel = "OUT.tif", description = "The stack to create or replace.")
  private Path output;

  @Option(
      names = "--sigma",
      required = true,
      split = ",",
      paramLabel = "Z,Y,X",
      hideParamSyntax = true,
      description = "Standard deviations in voxels, or one for all axes. 0 leaves an axis alone.")
  private double[] sigma;

  @Option(
      names = "--float",
      description = "Write 32-bit floats, rather than round to the input's type.")
  private boolean floats;

  @Option(
      names = "--tile",
      split = ",",
      paramLabel = "Z,Y,X",
      hideParamSyntax = true,
      defaultValue = "16,128,256",
      description = "The voxels of one task (default: ${DEFAULT-VALUE}).")
  private long[] tile;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  @SuppressWarnings("unused") // picocli acts on it
  private boolean help;

  private GaussianBlur() {}

  /** Exits with 0, with 1 after a failure, or with 2 for wrong arguments. */
  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return new CommandLine(new GaussianBlur())
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler(
            (thrown, line, _) -> {
              Throwable reason =
                  thrown instanceof TaskFailedException
                          && thrown.getCause() instanceof IOException ofFile
                      ? ofFile
                      : thrown;
              line.getErr()
                  .println(
                      "GaussianBlur: " + Objects.toString(reason.getMessage(), reason.toString()));
              return 1;
            });
  }

  @Override
  public Integer call() throws IOException {
    double[] sigmas = sigma.length == 1 ? new double[] {sigma[0], sigma[0], sigma[0]} : sigma;
    require(
        sigmas.length == 3 && Arrays.stream(sigmas).allMatch(s -> s >= 0 && s <= MAX_SIGMA),
        "--sigma takes one or three numbers from 0 to " + MAX_SIGMA + ", such as 1.5 or 1,2.5,2.5");
    require(
        tile.length == 3
            && Arrays.stream(tile).allMatch(extent -> extent > 0)
            && (double) tile[0] * tile[1] * tile[2] <= Integer.MAX_VALUE,
        "--tile takes three positive numbers, whose product is less than 2^31");

    try (var in = new StackReader(input);
        var out = new StackWriter(output, floats ? in.format().asFloats() : in.format())) {
      require(
          !Files.exists(output) || !Files.isSameFile(input, output),
          "The output would replace the input");
      try (Heddle heddle = Heddle.start()) {
        var owner = Owners.blockCyclic(heddle.ranks(), tile[0], tile[1]);
        StackFilter.blur(heddle, in, out, sigmas, tile, owner);
        if (heddle.rank() == 0) {
          Statistics done = heddle.statistics();
          command
              .commandLine()
              .getOut()
              .printf(
                  "Wrote %s to %s%nRank 0 of %d ran %d tasks, %d of them on a device, in %d MiB%n",
                  out.format(),
                  output,
                  heddle.ranks(),
                  done.tasks(),
                  done.launchTasks(),
                  Math.ceilDiv(done.peakBytes(), 1 << 20));
        }
      }
    }
    return 0;
  }

  private void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new ParameterException(command.commandLine(), otherwise);
    }
  }
}
