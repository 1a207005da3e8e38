package dev.heddle.bench;

import dev.heddle.cli.ranks.Launcher;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One of our C or C++ drivers for a peer library, compiled into a temporary folder. The sources are
 * the resources in {@code dev/heddle/bench/peers}.
 */
public final class PeerProgram implements AutoCloseable {
  private final Path folder;
  private final Path executable;

  private PeerProgram(Path folder, String source) {
    this.folder = folder;
    this.executable = folder.resolve(source.substring(0, source.lastIndexOf('.')));
  }

  /**
   * Compiles a driver with {@code -O3 -march=native}, by {@code cc} or {@code c++}.
   *
   * @param install the Debian packages that hold the peer, for the message when it is missing
   * @param sources the driver's file name, followed by the headers of ours that it includes
   * @param flags further flags; {@code pkg-config:NAME} stands for that package's flags
   */
  public static PeerProgram compile(String install, List<String> sources, String... flags)
      throws PeerMissingException, IOException, InterruptedException {
    return compileBy(sources.getFirst().endsWith(".c") ? "cc" : "c++", install, sources, flags);
  }

  /** Like {@link #compile}, by a given compiler. */
  static PeerProgram compileBy(
      String compiler, String install, List<String> sources, String... flags)
      throws PeerMissingException, IOException, InterruptedException {
    String driver = sources.getFirst();
    var program = new PeerProgram(Files.createTempDirectory("heddle-peer"), driver);
    try {
      for (String source : sources) {
        program.extract(source);
      }
      List<String> command = new ArrayList<>();
      command.add(compiler);
      command.addAll(List.of("-O3", "-march=native", "-o", program.executable.toString(), driver));
      for (String flag : flags) {
        if (flag.startsWith("pkg-config:")) {
          String name = flag.substring(flag.indexOf(':') + 1);
          String found =
              program.runTool(List.of("pkg-config", "--cflags", "--libs", name), install);
          Stream.of(found.split("\\s+")).filter(word -> !word.isEmpty()).forEach(command::add);
        } else {
          command.add(flag);
        }
      }
      program.runTool(command, install);
      return program;
    } catch (PeerMissingException | IOException | InterruptedException e) {
      program.close();
      throw e;
    }
  }

  /** Starts the driver in its temporary folder, with these additions to the environment. */
  public PeerProcess start(Map<String, String> environment, String... arguments)
      throws IOException {
    List<String> command = new ArrayList<>(List.of(executable.toString()));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(environment);
    return new PeerProcess(builder, Files.createTempFile(folder, "stderr", ".log"));
  }

  /** Starts the driver as the ranks of an MPI job. */
  PeerProcess startRanks(Launcher launcher, int ranks) throws IOException {
    ProcessBuilder job = launcher.ranksOf(ranks, List.of(executable.toString()));
    return new PeerProcess(job, Files.createTempFile(folder, "stderr", ".log"));
  }

  /** Returns the temporary folder, where input files for the driver may go too. */
  public Path folder() {
    return folder;
  }

  private void extract(String source) throws IOException {
    try (InputStream text = PeerProgram.class.getResourceAsStream("peers/" + source)) {
      if (text == null) {
        throw new IOException("the driver " + source + " is not among the resources");
      }
      Files.copy(text, folder.resolve(source));
    }
  }

  private String runTool(List<String> command, String install)
      throws PeerMissingException, IOException, InterruptedException {
    Process tool;
    try {
      tool =
          new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    } catch (IOException notFound) {
      throw missing("g++ pkg-config " + install, command.getFirst() + " was not found");
    }
    List<String> output = tool.inputReader().readAllLines();
    if (tool.waitFor() != 0) {
      throw missing(
          install,
          output.stream()
              .filter(line -> line.contains("error") || line.contains("cannot find"))
              .findFirst()
              .orElse(output.isEmpty() ? command.getFirst() + " failed" : output.getFirst()));
    }
    return String.join(" ", output);
  }

  private static PeerMissingException missing(String install, String cause) {
    return new PeerMissingException(
        "the peer is not installed (" + cause + "): install " + install);
  }

  /** Deletes the folder. */
  @Override
  public void close() throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.toList().reversed()) {
        Files.delete(file);
      }
    }
  }
}
