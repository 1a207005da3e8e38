package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.Requires;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs {@code ./heddle} in a small checkout of its own. Maven cannot run inside Maven's own test
 * run, so a script stands in for it and delivers a jar that points at this test's class path.
 */
class LauncherTest {
  @TempDir Path folder;
  private Path checkout;
  private Path source;

  @BeforeEach
  void createCheckout() throws IOException {
    checkout = folder.resolve("my checkout");
    for (String directory : List.of("scripts", "bench/src/main", "heddle-cli/src/main")) {
      Files.createDirectories(checkout.resolve(directory));
    }
    for (String file :
        List.of(
            "heddle",
            "scripts/launch.sh",
            "scripts/toolchain.sh",
            "pom.xml",
            "bench/pom.xml",
            "heddle-cli/pom.xml")) {
      Files.copy(
          Requires.checkout().resolve(file),
          checkout.resolve(file),
          StandardCopyOption.COPY_ATTRIBUTES);
    }
    source = Files.writeString(checkout.resolve("heddle-cli/src/main/A.java"), "first");

    var manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest
        .getMainAttributes()
        .put(
            Attributes.Name.CLASS_PATH,
            Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(entry -> Path.of(entry).toUri().toString())
                .collect(Collectors.joining(" ")));
    new JarOutputStream(Files.newOutputStream(folder.resolve("all.jar")), manifest).close();
    Path maven =
        Files.writeString(
            folder.resolve("mvn"),
            """
            #!/bin/sh
            echo maven ran
            ! grep -q broken heddle-cli/src/main/A.java || exit 1
            mkdir -p target/launcher/lib bench/target
            cp ../all.jar bench/target/heddle-bench.jar
            # A current stamp spares the test the seconds that a class archive takes.
            [ -e ../archive ] || touch -r "$JAVA_HOME/lib/modules" target/launcher/lib/classes.stamp
            """);
    Files.setPosixFilePermissions(maven, PosixFilePermissions.fromString("rwx------"));
  }

  /** Runs the launcher with arguments and redirections in the shell's syntax. */
  private Invocation launch(String arguments) throws Exception {
    var command = List.of("bash", "-c", "'my checkout/heddle' " + arguments);
    Path out = folder.resolve("out");
    var builder =
        new ProcessBuilder(command).directory(folder.toFile()).redirectOutput(out.toFile());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("LC_ALL", "C");
    builder.environment().merge("PATH", folder.toString(), (old, ours) -> ours + ":" + old);
    builder.environment().keySet().removeAll(List.of("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS"));
    Process process = builder.start();
    String err = process.errorReader().readAllAsString();
    return new Invocation(process.waitFor(), Files.readString(out), err);
  }

  private List<String> listing() throws IOException {
    try (Stream<Path> files = Files.walk(checkout)) {
      return files.map(file -> file + " " + file.toFile().lastModified()).sorted().toList();
    }
  }

  @Test
  void writesToAnyFileNameButNotOverItsOwnStandardStreams() throws Exception {
    String name = "$'caf\\xc3\\xa9'";
    assertThat(launch("solve poisson2d:1 --out " + name + " && mv " + name + " a.mtx").status())
        .isZero();
    launch("solve - --out a.mtx < a.mtx").assertRefused("also an input");
    launch("solve poisson2d:1 --out /dev/stdout >> a.mtx").assertRefused("standard output");
    assertThat(launch("solve a.mtx --json").json()).containsEntry("/n", 1.0);
  }

  @Test
  void turnsTheVectorApiOnWithoutAWarning() throws Exception {
    Invocation doctor = launch("doctor");
    assertThat(doctor.out()).containsPattern("vector-api +ok").doesNotContain("--add-modules");
    assertThat(doctor.err()).doesNotContain("WARNING");
  }

  @Test
  void ranksThatStartTogetherBuildOnceAndADamagedClassArchiveIsHarmless() throws Exception {
    Requires.fullCheck();
    Files.createFile(folder.resolve("archive"));
    Invocation three = launch("-V & 'my checkout/heddle' -V & 'my checkout/heddle' -V; wait");
    assertThat(three.err()).containsOnlyOnce("maven ran");
    assertThat(three.out()).hasLineCount(3);

    Path archive = checkout.resolve("target/launcher/lib/classes.jsa");
    assertThat(archive).isNotEmptyFile();
    Files.delete(archive);
    Files.writeString(archive, "no class archive");
    assertThat(launch("solve poisson2d:2 --json").json()).containsEntry("/n", 4.0);
  }

  @Test
  void buildsOnlyWhenSourcesChangeAndOtherwiseWritesNothing() throws Exception {
    Invocation first = launch("--version");
    assertThat(first.err()).contains("maven ran");
    assertThat(first.out()).startsWith("heddle ").hasLineCount(1);

    Files.setLastModifiedTime(source, FileTime.fromMillis(System.currentTimeMillis() + 60_000));
    List<String> before = listing();
    assertThat(launch("bench scripted --json").json()).containsEntry("/rows/0/ratio", 0.75);
    Invocation wrong = launch("bench 'two words'");
    wrong.assertWrongUsage("'two words'");
    assertThat(wrong.err()).startsWith("heddle: ");
    assertThat(listing()).isEqualTo(before);

    Files.writeString(source, "broken");
    Invocation failed = launch("--version");
    assertThat(failed.err()).contains("maven ran", "the build failed");
    assertThat(failed.out()).isEmpty();
    assertThat(failed.status()).isEqualTo(1);
  }
}
