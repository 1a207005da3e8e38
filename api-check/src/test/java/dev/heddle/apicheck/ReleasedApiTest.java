package dev.heddle.apicheck;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.apicheck.Breaks.Version;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the modules with an API as they were at the release, and compares today's with them. */
class ReleasedApiTest {
  private static final String COMMIT_FILE = "api-check/released-commit";

  /** A module's folder, and any class of it. Each comes after those that it requires. */
  private record Published(String folder, String className) {}

  private static final List<Published> MODULES =
      List.of(
          new Published("heddle-core", "dev.heddle.Heddle"),
          new Published("heddle-linalg", "dev.heddle.linalg.SparseCholesky"));

  /** A class of each library that the released sources need. */
  private static final List<String> LIBRARIES =
      List.of(
          "org.jspecify.annotations.NullMarked",
          "org.jctools.queues.MessagePassingQueue",
          "org.jctools.queues.varhandle.MpscVarHandleArrayQueue");

  @TempDir Path work;

  @Test
  void nothingReleasedIsBroken() throws Exception {
    Requires.fullCheck();
    String commit = Files.readString(Requires.checkout().resolve(COMMIT_FILE)).strip();
    List<Path> oldJars = new ArrayList<>();
    for (String library : LIBRARIES) {
      oldJars.add(locationOf(library));
    }
    List<Path> newJars = new ArrayList<>(oldJars);
    List<String> breaks = new ArrayList<>();
    for (Published module : MODULES) {
      Path oldJar = Jars.compile(sourcesAt(commit, module.folder()), oldJars, work);
      Path newJar = Jars.of(locationOf(module.className()), work);
      breaks.addAll(Breaks.between(new Version(oldJar, oldJars), new Version(newJar, newJars)));
      oldJars.add(oldJar);
      newJars.add(newJar);
    }
    assertThat(breaks)
        .withFailMessage("The API of commit %s is broken:%n%s", commit, String.join("\n", breaks))
        .isEmpty();
  }

  private Path sourcesAt(String commit, String module) throws IOException, InterruptedException {
    Path zip = work.resolve(module + ".zip");
    Process git =
        new ProcessBuilder(
                "git", "archive", "--output=" + zip, commit + ":" + module + "/src/main/java")
            .directory(Requires.checkout().toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(git.getInputStream().readAllBytes(), UTF_8);
    assertThat(git.waitFor())
        .withFailMessage(
            "Commit %s, which %s names, is not in this checkout. In a shallow clone, run"
                + " `git fetch --unshallow`. Git said: %s",
            commit, COMMIT_FILE, output)
        .isZero();
    try (FileSystem archive = FileSystems.newFileSystem(zip);
        Stream<Path> entries = Files.walk(archive.getPath("/"))) {
      for (Path entry : entries.toList()) {
        Files.copy(entry, work.resolve(module + entry));
      }
    }
    return work.resolve(module);
  }

  private static Path locationOf(String className)
      throws ClassNotFoundException, URISyntaxException {
    return Path.of(
        Class.forName(className).getProtectionDomain().getCodeSource().getLocation().toURI());
  }
}
