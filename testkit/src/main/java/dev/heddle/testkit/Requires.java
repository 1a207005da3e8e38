package dev.heddle.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Assumptions;

/** Skips a test whose component is missing, or fails it under {@code ./check --all}. */
public final class Requires {
  private Requires() {}

  /** Goes on only if {@code present}; {@code what} names the component and how to get it. */
  public static void component(boolean present, String what) {
    if (present) {
      return;
    }
    if (Boolean.getBoolean("heddle.test.require-all")) {
      Assertions.fail("The full check needs " + what);
    }
    System.err.println("SKIPPED: needs " + what);
    Assumptions.abort("needs " + what);
  }

  /** Skips a slow test, except under {@code ./check --all}. */
  public static void fullCheck() {
    Assumptions.assumeTrue(
        Boolean.getBoolean("heddle.test.require-all"), "slow: ./check --all runs it");
  }

  /** Returns a program on the {@code PATH}; {@code what} names it and how to get it. */
  public static Path program(String name, String what) {
    Optional<Path> found =
        Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
            .map(folder -> Path.of(folder, name))
            .filter(Files::isExecutable)
            .findFirst();
    component(found.isPresent(), what);
    return found.orElseThrow();
  }

  /**
   * Returns a file or folder of third-party test data, which is kept outside the project: under
   * {@code $HEDDLE_TEST_DATA}, or else in {@code shared/data} beside the checkout.
   */
  public static Path data(String relativePath) {
    String configured = System.getenv("HEDDLE_TEST_DATA");
    Path base = configured != null ? Path.of(configured) : checkout().resolve("../shared/data");
    Path path = base.resolve(relativePath).normalize();
    component(Files.exists(path), "the test data " + path + " (set HEDDLE_TEST_DATA)");
    return path;
  }

  /** Returns the root folder of the project. */
  public static Path checkout() {
    return Path.of(System.getProperty("heddle.test.root", ".")).toAbsolutePath();
  }
}
