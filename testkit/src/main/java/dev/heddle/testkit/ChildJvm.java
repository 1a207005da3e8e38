package dev.heddle.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The outcome of a main class run in a JVM of its own, on the test's class path.
 *
 * @param status the exit status
 * @param output standard output and standard error together
 */
public record ChildJvm(int status, String output) {
  /**
   * Runs {@code main} with only the given JVM flags. If it outlasts {@code limit}, this fails with
   * the stacks of every JVM that it has started, and kills them all.
   */
  public static ChildJvm run(Duration limit, List<String> flags, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    return runUnder(List.of(), limit, flags, main, arguments);
  }

  /** Like {@link #run}, with the JVM started by a wrapper such as {@code taskset -c 0}. */
  public static ChildJvm runUnder(
      List<String> wrapper, Duration limit, List<String> flags, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(flags);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    Path log = Files.createTempFile("heddle-child", ".log");
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      if (!process.waitFor(limit)) {
        String stacks = ProcessTree.stacksOf(process);
        throw new AssertionError(
            "%s did not end within %s:\n%s\n%s"
                .formatted(main.getName(), limit, Files.readString(log), stacks));
      }
      return new ChildJvm(process.exitValue(), Files.readString(log));
    } finally {
      ProcessTree.kill(process);
      Files.delete(log);
    }
  }
}
