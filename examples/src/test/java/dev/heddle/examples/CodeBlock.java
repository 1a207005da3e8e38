package dev.heddle.examples;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A fenced block of a Markdown page.
 *
 * @param line where its fence is, counted from 1
 * @param note the HTML comment right before it, or ""
 * @param output the {@code text} block right after it, or null
 */
record CodeBlock(Path page, int line, String language, String code, String note, String output) {
  private static final Pattern FENCED =
      Pattern.compile(
          "(?:<!--(?<note>(?:(?!-->).)*+)-->\\s*?)?^ *(?<fence>```+|~~~+) *(?<language>\\S*)[^\n]*\n(?<code>.*?)(?:^ *\\k<fence> *$|\\z)",
          Pattern.MULTILINE | Pattern.DOTALL);
  private static final Pattern OUTPUT = Pattern.compile("\\s*```text\n(.*?)```", Pattern.DOTALL);

  static List<CodeBlock> allOf(Path page) throws IOException {
    String text = Files.readString(page);
    List<CodeBlock> blocks = new ArrayList<>();
    for (Matcher found = FENCED.matcher(text); found.find(); ) {
      Matcher output = OUTPUT.matcher(text).region(found.end(), text.length());
      blocks.add(
          new CodeBlock(
              page,
              (int) text.substring(0, found.end("fence")).lines().count(),
              found.group("language"),
              found.group("code"),
              Objects.toString(found.group("note"), "").strip(),
              output.lookingAt() ? output.group(1) : null));
    }
    return blocks;
  }

  boolean isProgram() {
    return code.contains("void main()");
  }

  /** Returns a name for its class, from which a compiler's message leads back to it. */
  String className() {
    return page.getFileName().toString().replaceAll("\\W", "_") + "_line_" + line;
  }

  @Override
  public String toString() {
    return page.getFileName() + ":" + line;
  }
}
