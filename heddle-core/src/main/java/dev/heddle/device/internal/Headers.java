package dev.heddle.device.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The files that a source includes, directly or not, as they were at one moment. Immutable once
 * made.
 *
 * <p>Conditions are not evaluated, so it may count too many. A name is looked for where compilers
 * look without being told: beside the file that includes it, and in the working directory.
 */
final class Headers {
  static final Headers NONE = new Headers("", Instant.EPOCH);

  private static final Pattern INCLUDE =
      Pattern.compile("^#\\s*(include|import|embed)|__has_include");
  private static final Pattern NAME = Pattern.compile("[\"<]([^\"<>\n]+)[\">]");

  /** A macro that an include might use for its name. */
  private static final Pattern ALIAS = Pattern.compile("^#\\s*define\\s+\\w+\\s+[\"<]");

  /** Within this time, a coarse file system may give a second edit the first one's stamp. */
  private static final Duration CLOCK_GRAIN = Duration.ofSeconds(2);

  /** What the file system said of each place that was looked at; nothing if no file was there. */
  private final Map<Path, Map<String, Object>> stamps = new HashMap<>();

  private final Set<Path> seen = new HashSet<>();
  private final Instant now;
  private final String digest;
  private boolean complete = true;
  private boolean settled = true;

  Headers(String source, Instant now) {
    this.now = now;
    List<String> contents = new ArrayList<>();
    scan(source, Path.of(""), contents);
    digest = contents.isEmpty() ? "" : BinaryCache.key(contents.toArray(String[]::new));
  }

  static boolean isInclude(Token token) {
    return token.isDirective() && INCLUDE.matcher(token.text()).find();
  }

  /** Returns a hash of the files' names and contents, which is empty if there are none. */
  String digest() {
    return digest;
  }

  /** Returns whether every include names a file that was found. */
  boolean areComplete() {
    return complete;
  }

  /** Returns true only if no file has changed, appeared or gone, and reads none of them. */
  boolean areUntouched() {
    return settled
        && stamps.entrySet().stream().allMatch(was -> stampOf(was.getKey()).equals(was.getValue()));
  }

  private void scan(String text, Path folder, List<String> contents) {
    for (Token token : Token.split(text)) {
      boolean include = isInclude(token);
      if (include || ALIAS.matcher(token.text()).find()) {
        boolean found = false;
        for (String name : NAME.matcher(token.text()).results().map(at -> at.group(1)).toList()) {
          found |= read(folder, name, contents);
          found |= read(Path.of(""), name, contents);
        }
        complete &= found || !include;
      }
    }
  }

  /** Returns whether there is such a file. */
  private boolean read(Path folder, String name, List<String> contents) {
    try {
      Path file = folder.resolve(name).toAbsolutePath();
      // Before the contents, so that an edit in between counts as a later one.
      Map<String, Object> stamp = stamps.computeIfAbsent(file, Headers::stampOf);
      if (!Files.isRegularFile(file)) {
        return false;
      }
      settled &=
          stamp.get("ctime") instanceof FileTime changed
              && changed.toInstant().plus(CLOCK_GRAIN).isBefore(now);
      Path home = file.resolveSibling(".").toRealPath();
      if (seen.add(home.resolve(file.getFileName()))) {
        byte[] bytes = Files.readAllBytes(file);
        contents.add(file.toString());
        contents.add(new String(bytes, ISO_8859_1));
        scan(new String(bytes, UTF_8), home, contents);
      }
      return true;
    } catch (IOException | InvalidPathException unreadable) {
      return false;
    }
  }

  private static Map<String, Object> stampOf(Path file) {
    try {
      return Files.exists(file) ? Files.readAttributes(file, "unix:ctime,ino,size") : Map.of();
    } catch (IOException gone) {
      return Map.of();
    }
  }
}
