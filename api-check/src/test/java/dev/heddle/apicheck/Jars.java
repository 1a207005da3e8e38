package dev.heddle.apicheck;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes modular jars with the JDK's own tools. */
final class Jars {
  private Jars() {}

  /** Compiles the module in {@code sources} into a jar in the folder {@code work}. */
  static Path compile(Path sources, List<Path> modulePath, Path work) throws IOException {
    Path classes = Files.createTempDirectory(work, "classes");
    List<String> arguments = new ArrayList<>(List.of("-proc:none", "-d", classes.toString()));
    if (!modulePath.isEmpty()) {
      arguments.add("--module-path");
      arguments.add(
          modulePath.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator)));
    }
    try (Stream<Path> files = Files.walk(sources)) {
      files.map(Path::toString).filter(name -> name.endsWith(".java")).forEach(arguments::add);
    }
    run("javac", arguments.toArray(String[]::new));
    return of(classes, work);
  }

  /**
   * Returns {@code classes} if it is a jar, and else packs that folder into one in {@code work}.
   */
  static Path of(Path classes, Path work) throws IOException {
    if (!Files.isDirectory(classes)) {
      return classes;
    }
    Path jar = Files.createTempDirectory(work, "jar").resolve("module.jar");
    run(
        "jar",
        "--create",
        "--no-compress",
        "--file",
        jar.toString(),
        "-C",
        classes.toString(),
        ".");
    return jar;
  }

  private static void run(String tool, String... arguments) {
    StringWriter output = new StringWriter();
    PrintWriter writer = new PrintWriter(output);
    int status = ToolProvider.findFirst(tool).orElseThrow().run(writer, writer, arguments);
    assertThat(status).as("%s: %s", tool, output).isZero();
  }
}
