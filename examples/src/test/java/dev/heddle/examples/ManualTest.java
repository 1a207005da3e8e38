package dev.heddle.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.Requires;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Holds the manual to the code. A {@code java} block is one of three things:
 *
 * <ul>
 *   <li>a program, with {@code void main()}. It is compiled as it stands, and must print the {@code
 *       text} block after it;
 *   <li>an excerpt, after {@code <!-- from PATH -->}, which that source file must contain;
 *   <li>statements, which are compiled with the API imported, a {@code heddle} and a {@code graph}.
 *       {@code <!-- given int n; Team team; -->} before the block declares what else they use.
 * </ul>
 */
class ManualTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  private static final String IMPORTS =
      """
      import module java.base;
      import static dev.heddle.graph.Use.*;
      import static java.lang.foreign.ValueLayout.*;
      import dev.heddle.*;
      """
          + Stream.of("cluster copy data device graph linalg machine memory queue trace".split(" "))
              .map(name -> "import dev.heddle." + name + ".*;\n")
              .collect(Collectors.joining());

  @TempDir Path folder;

  @Test
  void everyBlockCompilesAndEveryProgramPrintsWhatTheManualSays() throws Exception {
    List<CodeBlock> java =
        blocks().stream().filter(block -> block.language().equals("java")).toList();
    assertThat(java)
        .anyMatch(block -> block.page().endsWith("README.md") && block.isProgram())
        .anyMatch(block -> !block.isProgram());
    assertThat(compile(java)).as("the compiler's messages").isEmpty();

    List<CodeBlock> programs = java.stream().filter(CodeBlock::isProgram).toList();
    Map<String, String> printed = run(programs.stream().map(CodeBlock::className).toList());
    assertThat(programs)
        .allSatisfy(block -> assertThat(printed.get(block.className())).isEqualTo(block.output()));
  }

  @Test
  void statementsThatDoNotCompileAreFound() throws IOException {
    String page =
        "1. Then:\n\n   <!-- given int n; -->\n   ~~~ java\n   graph.noSuchMethod(n);\n   ~~~\n";
    assertThat(compile(CodeBlock.allOf(Files.writeString(folder.resolve("bad.md"), page))))
        .contains("bad_md_line_4", "noSuchMethod(int)", "1 error");
  }

  @Test
  void noJavaHidesUnderAnotherLabel() throws IOException {
    assertThat(blocks())
        .filteredOn(block -> !block.language().equals("java"))
        .allSatisfy(
            block -> {
              assertThat(block.language())
                  .isIn("", "text", "sh", "console", "properties", "xml", "kotlin");
              assertThat(block.code()).doesNotContainPattern("(?m)\\);\\s*(//.*)?$");
            });
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    Pattern link = Pattern.compile("]\\((?!https?:)([^)#]*)#?([^)]*)\\)");
    for (Path page : pages()) {
      for (MatchResult found : link.matcher(Files.readString(page)).results().toList()) {
        Path target = found.group(1).isEmpty() ? page : page.resolveSibling(found.group(1));
        assertThat(target).as("a link of %s", page).exists();
        if (!found.group(2).isEmpty()) {
          assertThat(anchors(target)).as("%s of %s", found.group(), page).contains(found.group(2));
        }
      }
    }
  }

  @Test
  void theReadmeLinksEveryPage() throws IOException {
    String readme = Files.readString(pages().getFirst());
    pages().stream()
        .skip(1)
        .forEach(page -> assertThat(readme).contains("(docs/" + page.getFileName()));
  }

  private static Stream<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line ->
                line.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").strip().replace(' ', '-'));
  }

  private static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.walk(Requires.checkout().resolve("docs"))) {
      return Stream.concat(
              Stream.of(Requires.checkout().resolve("README.md")),
              docs.filter(page -> page.toString().endsWith(".md")).sorted())
          .toList();
    }
  }

  private static List<CodeBlock> blocks() throws IOException {
    List<CodeBlock> blocks = new ArrayList<>();
    for (Path page : pages()) {
      blocks.addAll(CodeBlock.allOf(page));
    }
    return blocks;
  }

  /** Returns the compiler's errors. */
  private String compile(List<CodeBlock> blocks) throws IOException {
    List<String> arguments = new ArrayList<>(List.of("-proc:none", "-cp", CLASS_PATH));
    for (CodeBlock block : blocks) {
      if (block.note().startsWith("from ")) {
        Path source = block.page().resolveSibling(block.note().substring("from ".length()));
        assertThat(source).as("%s", block).content().containsIgnoringWhitespaces(block.code());
      } else {
        arguments.add(
            Files.writeString(folder.resolve(block.className() + ".java"), sourceOf(block))
                .toString());
      }
    }
    var messages = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, messages, messages, arguments.toArray(String[]::new));
    return status == 0
        ? ""
        : "Status " + status + ": " + messages.toString(Charset.defaultCharset());
  }

  private static String sourceOf(CodeBlock block) {
    return block.isProgram()
        ? block.code()
        : "%sHeddle heddle; Graph graph; %s\nvoid main() throws Exception {\n%s}\n"
            .formatted(IMPORTS, block.note().replaceFirst("^given ", ""), block.code());
  }

  /** Runs the programs with no JVM flag, as a reader would. */
  private Map<String, String> run(List<String> classes) throws IOException, InterruptedException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    var builder =
        new ProcessBuilder(
            java, "-cp", folder + File.pathSeparator + CLASS_PATH, InTurn.class.getName());
    builder.command().addAll(classes);
    Path log = folder.resolve("output");
    Process process =
        builder
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(process.waitFor(Duration.ofSeconds(100))).as("the programs end").isTrue();
      return InTurn.outputs(classes, process.exitValue(), Files.readString(log));
    } finally {
      process.destroyForcibly();
    }
  }
}
