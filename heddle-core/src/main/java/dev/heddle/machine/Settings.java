package dev.heddle.machine;

import dev.heddle.machine.internal.SettingValues;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Named settings, each from the strongest source that has it. Immutable.
 *
 * <p>The setting {@code memory-limit} comes from, strongest first: {@link #with code}; the system
 * property {@code heddle.memory-limit}; the environment variable {@code HEDDLE_MEMORY_LIMIT}; and
 * the file named by {@code HEDDLE_CONFIG}, or else {@code heddle.properties} in the working folder.
 * An empty value counts as none.
 *
 * <p>Values are kept as text. Whatever starts with these settings reads those that it needs, and
 * throws {@link IllegalArgumentException} with the name, value and source of one that it cannot.
 */
public final class Settings {
  private static final Pattern PREFIXES = Pattern.compile("^(?:heddle-\\p{javaWhitespace}*+)++");
  private static final String FILE_KEY = "config";
  private static final String DEFAULT_FILE = "heddle.properties";

  record Entry(String value, String source) {}

  private final SortedMap<String, Entry> entries;

  private Settings(SortedMap<String, Entry> entries) {
    this.entries = entries;
  }

  /**
   * Reads this process's system properties, environment and settings file.
   *
   * @throws IllegalArgumentException if the file is malformed, or is named but cannot be read
   */
  public static Settings load() {
    return load(System.getProperties(), System.getenv(), Path.of(DEFAULT_FILE));
  }

  static Settings load(Properties properties, Map<String, String> environment, Path defaultFile) {
    TreeMap<String, Entry> entries = new TreeMap<>();
    environment.forEach(
        (name, value) -> {
          if (name.startsWith("HEDDLE_")) {
            put(entries, name, value, "the environment variable " + name);
          }
        });
    for (String name : properties.stringPropertyNames()) {
      if (name.startsWith("heddle.")) {
        put(entries, name, properties.getProperty(name, ""), "the system property " + name);
      }
    }
    Entry named = entries.get(FILE_KEY);
    if (named != null) {
      SettingsFile.read(Path.of(named.value()), ", named by " + named.source() + ",")
          .forEach(entries::putIfAbsent);
    } else if (Files.exists(defaultFile)) {
      SettingsFile.read(defaultFile, "").forEach(entries::putIfAbsent);
    }
    return new Settings(entries);
  }

  /** Returns no settings at all, for code that must not depend on its surroundings. */
  public static Settings empty() {
    return new Settings(new TreeMap<>());
  }

  /** Returns these settings with one set from code, which overrides every other source. */
  public Settings with(String key, String value) {
    TreeMap<String, Entry> changed = new TreeMap<>(entries);
    put(changed, key, value, "code");
    return new Settings(changed);
  }

  /** Returns the names of the settings that have a value, sorted. */
  public List<String> keys() {
    return List.copyOf(entries.keySet());
  }

  /** Returns where a setting's value comes from, in words. */
  public Optional<String> source(String key) {
    return Optional.ofNullable(entries.get(canonical(key))).map(Entry::source);
  }

  /** Returns a setting's value as it was written, without any quotes around it. */
  public Optional<String> get(String key) {
    return Optional.ofNullable(entries.get(canonical(key))).map(Entry::value);
  }

  static void put(Map<String, Entry> entries, String key, String value, String source) {
    String text = SettingValues.unquote(value.strip());
    if (!text.isEmpty()) {
      entries.put(canonical(key), new Entry(text, source));
    }
  }

  /** Gives {@code HEDDLE_MEMORY_LIMIT} and {@code heddle.memory-limit} one spelling. */
  static String canonical(String key) {
    String name = key.strip().toLowerCase(Locale.ROOT).replace('_', '-').replace('.', '-');
    // However often the prefix comes, so that each name in keys() is its own spelling.
    return PREFIXES.matcher(name).replaceFirst("");
  }
}
