package dev.heddle.machine.internal;

import dev.heddle.machine.Settings;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads settings by type. A value that cannot be read gives an {@link IllegalArgumentException}
 * that names the setting, the value and its source.
 */
public final class SettingValues {
  private static final Pattern QUANTITY =
      Pattern.compile("\\+?(\\d{1,40}(?:\\.\\d{1,40})?|\\.\\d{1,40})\\s*(\\p{L}*)");
  private static final int MOST_SHOWN = 60;
  private static final List<String> QUOTES = List.of("\"\"", "''", "“”", "‘’");

  private SettingValues() {}

  /** Returns a setting that is a whole number, 0 or more. */
  public static Optional<Integer> count(Settings settings, String key) {
    return parse(settings, key, "a whole number, 0 or more", SettingValues::parseCount);
  }

  /** Returns a setting that is true or false, yes or no, on or off, or 1 or 0. */
  public static Optional<Boolean> flag(Settings settings, String key) {
    return parse(settings, key, "true or false", SettingValues::parseFlag);
  }

  /**
   * Returns a size such as {@code 4096}, {@code 8m} or {@code 1.5 GiB}; units are powers of 1024.
   */
  public static Optional<Long> bytes(Settings settings, String key) {
    return parse(settings, key, "a size such as 512m or 1.5g", SettingValues::parseBytes);
  }

  /**
   * Returns a time with a unit ({@code ns}, {@code us}, {@code ms}, {@code s} or {@code min}), or
   * 0.
   */
  public static Optional<Duration> duration(Settings settings, String key) {
    return parse(
        settings, key, "a time with a unit, such as 50us or 2ms", SettingValues::parseDuration);
  }

  /** Returns a list of CPUs or nodes such as {@code 0,32,4-7}, in the order written. */
  public static Optional<List<Integer>> ids(Settings settings, String key) {
    return parse(settings, key, "a list such as 0,32,4-7", SettingValues::parseIds);
  }

  /** Returns a setting that names a constant of {@code type}, in either case. */
  public static <E extends Enum<E>> Optional<E> choice(
      Settings settings, String key, Class<E> type) {
    Map<String, E> choices = new TreeMap<>();
    for (E constant : type.getEnumConstants()) {
      choices.put(constant.name().toLowerCase(Locale.ROOT).replace('_', '-'), constant);
    }
    return parse(
        settings,
        key,
        "one of " + String.join(", ", choices.keySet()),
        text -> Enum.valueOf(type, text.toUpperCase(Locale.ROOT).replace('-', '_')));
  }

  private static <T> Optional<T> parse(
      Settings settings, String key, String expected, Function<String, T> parser) {
    Optional<String> text = settings.get(key);
    try {
      return text.map(parser);
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new IllegalArgumentException(
          "The setting %s must be %s, but %s gives \"%s\"."
              .formatted(
                  key, expected, settings.source(key).orElseThrow(), shown(text.orElseThrow())),
          e);
    }
  }

  /** Makes a piece of the input short and harmless enough to show in a message. */
  public static String shown(String text) {
    String start = text.length() > MOST_SHOWN ? text.substring(0, MOST_SHOWN) + "..." : text;
    return start.replaceAll("\\p{Cc}", " ");
  }

  /** Takes one pair of quotes, if there is one, from around a value. */
  public static String unquote(String text) {
    int last = text.length() - 1;
    boolean quoted = last > 0 && QUOTES.contains("" + text.charAt(0) + text.charAt(last));
    return quoted ? text.substring(1, last).strip() : text;
  }

  private static int parseCount(String text) {
    int count = Integer.parseInt(text);
    if (count < 0) {
      throw new IllegalArgumentException("negative");
    }
    return count;
  }

  private static boolean parseFlag(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on", "1" -> true;
      case "false", "no", "off", "0" -> false;
      default -> throw new IllegalArgumentException("neither true nor false");
    };
  }

  private static long parseBytes(String text) {
    Matcher quantity = quantity(text);
    int shift =
        switch (quantity.group(2)) {
          case "", "b" -> 0;
          case "k", "kb", "ki", "kib" -> 10;
          case "m", "mb", "mi", "mib" -> 20;
          case "g", "gb", "gi", "gib" -> 30;
          case "t", "tb", "ti", "tib" -> 40;
          default -> throw new IllegalArgumentException("unknown unit");
        };
    return shift == 0 ? Long.parseLong(quantity.group(1)) : scale(quantity, 1L << shift);
  }

  private static Duration parseDuration(String text) {
    if (text.equals("0")) {
      return Duration.ZERO;
    }
    Matcher quantity = quantity(text);
    long nanos =
        switch (quantity.group(2)) {
          case "ns" -> 1;
          case "us", "µs", "μs" -> 1_000;
          case "ms" -> 1_000_000;
          case "s" -> 1_000_000_000;
          case "min" -> 60_000_000_000L;
          default -> throw new IllegalArgumentException("unknown unit");
        };
    return Duration.ofNanos(scale(quantity, nanos));
  }

  private static List<Integer> parseIds(String text) {
    String bare =
        text.replaceAll("\\s+", " ").replaceAll("^\\[ ?| ?]$", "").replaceAll(" ?- ?", "-");
    List<Integer> ids = new ArrayList<>();
    for (String part : bare.split(" ?[,;] ?| ", -1)) {
      if (part.isEmpty()) {
        throw new IllegalArgumentException("an empty entry would shift those after it");
      }
      ids.addAll(Ids.toList(Ids.parseList(part)));
      if (ids.size() > Ids.LIMIT) {
        throw new IllegalArgumentException("longer than any machine's list");
      }
    }
    return List.copyOf(ids);
  }

  private static Matcher quantity(String text) {
    Matcher quantity = QUANTITY.matcher(text.toLowerCase(Locale.ROOT));
    if (!quantity.matches()) {
      throw new IllegalArgumentException("not a number and a unit");
    }
    return quantity;
  }

  private static long scale(Matcher quantity, long unit) {
    return new BigDecimal(quantity.group(1))
        .multiply(BigDecimal.valueOf(unit))
        .toBigInteger()
        .longValueExact();
  }
}
