package dev.heddle.machine;

import dev.heddle.machine.internal.Ids;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The small text files of sysfs and procfs under one root. A missing file reads as null. So does an
 * unreadable or malformed one, which also leaves a note. For one thread.
 */
final class Sysroot {
  static final String STATUS = "proc/self/status";
  static final String THREAD_STATUS = "proc/thread-self/status";
  static final String CPU_MASK = "Cpus_allowed_list";

  private static final int MAX_FILE_BYTES = 16 << 20;
  private static final int MAX_QUOTED_CHARS = 40;
  private static final Pattern PARTICULARS = Pattern.compile("\\d+|\".*\"");

  private final Path root;

  /** By subject, so that a fault which every CPU shares is reported once. */
  private final Map<String, String> notes = new LinkedHashMap<>();

  Sysroot(Path root) {
    this.root = root;
  }

  Path root() {
    return root;
  }

  List<String> notes() {
    return List.copyOf(notes.values());
  }

  void note(String message) {
    notes.putIfAbsent(PARTICULARS.matcher(message).replaceAll(""), message);
  }

  /** Returns whether the calling thread's CPUs differ from those of its process. */
  boolean isCallerPinned() {
    String ofThread = field(THREAD_STATUS, CPU_MASK);
    return ofThread != null && !ofThread.equals(field(STATUS, CPU_MASK));
  }

  boolean isFolder(String folder) {
    Path path = resolve(folder);
    return path != null && Files.isDirectory(path);
  }

  /** Returns null for what could lead out of the root, since files name the folders of groups. */
  private @Nullable Path resolve(String file) {
    if (file.startsWith("/") || ("/" + file + "/").contains("/../")) {
      return null;
    }
    try {
      return root.resolve(file);
    } catch (InvalidPathException e) {
      return null;
    }
  }

  @Nullable String text(String file) {
    Path path = resolve(file);
    if (path == null || !Files.isRegularFile(path)) {
      return null;
    }
    try (InputStream in = Files.newInputStream(path)) {
      return Text.decode(in.readNBytes(MAX_FILE_BYTES)).replace("\0", "").strip();
    } catch (IOException e) {
      note("/" + file + " cannot be read (" + e.getClass().getSimpleName() + "); it is ignored.");
      return null;
    }
  }

  List<String> lines(String file) {
    String text = text(file);
    return text == null ? List.of() : text.lines().map(String::strip).toList();
  }

  /** Returns what follows {@code name:} on the first line that has it as a word. */
  @Nullable String field(String file, String name) {
    for (String line : lines(file)) {
      int colon = line.indexOf(':');
      String label = colon < 0 ? "" : line.substring(0, colon).strip();
      if (label.equals(name) || label.endsWith(" " + name)) {
        return line.substring(colon + 1).strip();
      }
    }
    return null;
  }

  /** Reads a file with a parser that throws IllegalArgumentException at what it cannot read. */
  <T> @Nullable T parse(String file, Function<String, T> parser) {
    return parse(file, text(file), parser);
  }

  <T> @Nullable T parseField(String file, String name, Function<String, T> parser) {
    return parse(file, field(file, name), parser);
  }

  private <T> @Nullable T parse(String file, @Nullable String text, Function<String, T> parser) {
    if (text == null) {
      return null;
    }
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      String shown = text.substring(0, Math.min(text.length(), MAX_QUOTED_CHARS));
      shown = shown.replaceAll("\\p{Cc}", " ");
      note("/" + file + " holds \"" + shown + "\", which makes no sense there; it is ignored.");
      return null;
    }
  }

  /** Returns the first set among files of {@code folder}; those named like lists are lists. */
  @Nullable BitSet ids(String folder, String... names) {
    for (String name : names) {
      BitSet ids =
          parse(folder + "/" + name, name.endsWith("list") ? Ids::parseList : Ids::parseMask);
      if (ids != null) {
        return ids;
      }
    }
    return null;
  }

  @Nullable BitSet list(String file) {
    return parse(file, Ids::parseList);
  }

  @Nullable Long number(String file) {
    return parse(file, Long::valueOf);
  }

  /** Returns the names in a folder, sorted. */
  List<String> children(String folder) {
    List<String> names = new ArrayList<>();
    if (isFolder(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(root.resolve(folder))) {
        entries.forEach(entry -> names.add(String.valueOf(entry.getFileName())));
      } catch (IOException | DirectoryIteratorException e) {
        note("/" + folder + " cannot be listed; it is ignored.");
      }
    }
    names.sort(null);
    return names;
  }

  /** Returns the numbers of a folder's entries such as {@code cpu12}. */
  BitSet numbered(String folder, String prefix) {
    BitSet ids = new BitSet();
    for (String name : children(folder)) {
      String digits = name.startsWith(prefix) ? name.substring(prefix.length()) : "";
      if (!digits.isEmpty()
          && digits.length() <= 5
          && digits.chars().allMatch(c -> c >= '0' && c <= '9')
          && Integer.parseInt(digits) < Ids.LIMIT) {
        ids.set(Integer.parseInt(digits));
      }
    }
    return ids;
  }
}
