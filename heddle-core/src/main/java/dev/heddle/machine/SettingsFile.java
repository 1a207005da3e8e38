package dev.heddle.machine;

import dev.heddle.machine.internal.SettingValues;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a properties file one entry at a time, so that each value knows its line. It also takes
 * what people carry over from other formats: section headers, {@code export}, and comments after
 * values.
 */
final class SettingsFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final Pattern IGNORED = Pattern.compile("(?s)|[#!;].*|//.*|\\[[^\\]=]*]");
  private static final Pattern TRAILING_COMMENT = Pattern.compile("\\s#");
  private static final Pattern NAME = Pattern.compile("[A-Za-z][\\w.-]*");

  private SettingsFile() {}

  /** Returns the entries by canonical key; {@code origin} says who named the file, for errors. */
  static Map<String, Settings.Entry> read(Path file, String origin) {
    List<String> lines = lines(file, origin);
    Map<String, Settings.Entry> entries = new HashMap<>();
    int next = 0;
    while (next < lines.size()) {
      String source = "line " + (next + 1) + " of " + file;
      StringBuilder entry = new StringBuilder(lines.get(next++));
      if (!IGNORED.matcher(entry).matches()) {
        while (continues(lines.get(next - 1)) && next < lines.size()) {
          entry.deleteCharAt(entry.length() - 1).append(lines.get(next++));
        }
        parse(entry.toString(), source, entries);
      }
    }
    return entries;
  }

  private static List<String> lines(Path file, String origin) {
    String problem;
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length <= MAX_BYTES) {
        // Pasted text brings zero-width spaces, and DOS ends a file with Ctrl-Z.
        String text = Text.decode(bytes).replaceAll("[\\u200b\\ufeff\\x1a\\x00]", "");
        return text.lines().map(String::strip).toList();
      }
      problem = "is larger than 1 MiB";
    } catch (NoSuchFileException e) {
      problem = "does not exist";
    } catch (IOException e) {
      problem = Files.isDirectory(file) ? "is a folder" : "cannot be read (" + e + ")";
    }
    throw new IllegalArgumentException("The settings file " + file + origin + " " + problem + ".");
  }

  private static boolean continues(String line) {
    int start = line.length();
    while (start > 0 && line.charAt(start - 1) == '\\') {
      start--;
    }
    return (line.length() - start) % 2 == 1;
  }

  /** A comment follows a space, and has no quotation mark after it. */
  private static String withoutComment(String line) {
    Matcher comment = TRAILING_COMMENT.matcher(line);
    int afterQuotes = Math.max(line.lastIndexOf('"'), line.lastIndexOf('\'')) + 1;
    return comment.find(afterQuotes) ? line.substring(0, comment.start()).stripTrailing() : line;
  }

  private static void parse(String line, String source, Map<String, Settings.Entry> entries) {
    String entry = withoutComment(line).replaceFirst("^export\\s+(?=\\w)", "");
    Properties parsed = new Properties();
    try {
      parsed.load(new StringReader(entry));
    } catch (IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Cannot read " + source + ": write a backslash as \\\\.", e);
    }
    for (String key : parsed.stringPropertyNames()) {
      if (!NAME.matcher(key).matches() || key.equals(entry)) {
        throw new IllegalArgumentException(
            "Cannot read "
                + source
                + ": expected name = value, but found \""
                + SettingValues.shown(line)
                + "\".");
      }
      Settings.put(entries, key, parsed.getProperty(key, ""), source);
    }
  }
}
