package dev.heddle.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Refuses, before the work starts, a file that could not be written or would replace another. */
final class OutputFiles {
  private static final String STANDARD_STREAM = "-";

  private final Subcommand command;
  private final List<String> inputs;
  private final Map<Path, String> optionByFile = new HashMap<>();

  /** Takes the names of the command's input files, where {@code -} is standard input. */
  OutputFiles(Subcommand command, List<String> inputs) {
    this.command = command;
    this.inputs = inputs;
  }

  /** Checks the file of an option, if it was given. */
  void add(String option, @Nullable Path file) throws IOException {
    if (file == null) {
      return;
    }
    if (file.toString().equals(STANDARD_STREAM)) {
      throw command.wrongUsage(option + " needs a file: standard output carries the results");
    }
    String problem = problemWith(option, file);
    if (problem != null) {
      throw new IOException("cannot write " + file + ": " + problem);
    }
  }

  private @Nullable String problemWith(String option, Path file) throws IOException {
    Path folder = file.toAbsolutePath().resolveSibling("");
    boolean exists = Files.exists(file);
    if (Files.isDirectory(file)) {
      return "it is a folder";
    } else if (!Files.isDirectory(folder)) {
      return "there is no folder " + folder;
    } else if (!Files.isWritable(exists ? file : folder)) {
      return "permission denied";
    } else if (exists && !Files.isRegularFile(file)) {
      return null;
    }
    for (String input : inputs) {
      if (isSameFile(file, input.equals(STANDARD_STREAM) ? "/dev/stdin" : input)) {
        return "it is also an input, which would be lost";
      }
    }
    if (isSameFile(file, "/dev/stdout")) {
      return "standard output goes there too";
    }
    Path real = exists ? file.toRealPath() : folder.toRealPath().resolve(file.getFileName());
    String other = optionByFile.putIfAbsent(real, option);
    return other == null ? null : "both " + other + " and " + option + " name it";
  }

  private static boolean isSameFile(Path file, String name) throws IOException {
    Path other = Path.of(name);
    return Files.exists(file) && Files.exists(other) && Files.isSameFile(file, other);
  }
}
