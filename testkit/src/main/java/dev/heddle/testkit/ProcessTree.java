package dev.heddle.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** A process that a test started, with all that it has started in turn. */
final class ProcessTree {
  private static final Duration STACKS_LIMIT = Duration.ofSeconds(15);

  private ProcessTree() {}

  private static List<ProcessHandle> membersOf(Process root) {
    return Stream.concat(Stream.of(root.toHandle()), root.descendants()).toList();
  }

  /** Names each process, and adds the stacks of those that are JVMs. */
  static String stacksOf(Process root) throws IOException, InterruptedException {
    StringBuilder report = new StringBuilder();
    for (ProcessHandle member : membersOf(root)) {
      String program = member.info().command().orElse("ended");
      report.append("Process %d: %s\n".formatted(member.pid(), program));
      if (program.endsWith("/java")) {
        report.append(stacksOfJvm(member.pid()));
      }
    }
    return report.toString();
  }

  private static String stacksOfJvm(long pid) throws IOException, InterruptedException {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    if (!Files.isExecutable(jcmd)) {
      return "No stacks without " + jcmd + "\n";
    }
    Path log = Files.createTempFile("heddle-stacks", ".log");
    Process asking =
        new ProcessBuilder(jcmd.toString(), Long.toString(pid), "Thread.print")
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      return asking.waitFor(STACKS_LIMIT)
          ? Files.readString(log)
          : "No stacks within " + STACKS_LIMIT + "\n";
    } finally {
      asking.destroyForcibly();
      Files.delete(log);
    }
  }

  /** Kills them all. They are listed first, since an orphan is nobody's descendant. */
  static void kill(Process root) {
    if (root.isAlive()) {
      membersOf(root).forEach(ProcessHandle::destroyForcibly);
    }
  }
}
