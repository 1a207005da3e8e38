package dev.heddle.machine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.internal.SettingValues;
import dev.heddle.testkit.Fuzz;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Reads each input as a settings file and as a variable's value, and each value as every type. A
 * value that is taken must read the same when it is spelt plainly.
 */
class SettingsFuzzTest extends Fuzz {
  private static final String FILE =
      """
      # a comment
      [heddle]
      export HEDDLE_THREADS=4  # another
      memory-limit : "1.5 GiB"
      heddle.busy_wait = 50\\u00b5s
      cpus = [0, 32; \\
         4 - 7]
      """;

  private record Type<T>(
      BiFunction<Settings, String, Optional<T>> reader, Function<T, String> plain) {
    boolean accepts(Settings settings, String key) {
      T value;
      try {
        value = reader.apply(settings, key).orElseThrow();
      } catch (IllegalArgumentException refusal) {
        assertClear(refusal.getMessage(), key, settings.source(key).orElseThrow());
        return false;
      }
      assertThat(reader.apply(Settings.empty().with(key, plain.apply(value)), key)).contains(value);
      return true;
    }
  }

  private static final List<Type<?>> TYPES =
      List.of(
          new Type<>(SettingValues::count, String::valueOf),
          new Type<>(SettingValues::flag, String::valueOf),
          new Type<>(SettingValues::bytes, String::valueOf),
          new Type<>(SettingValues::duration, time -> time.toNanos() + "ns"),
          new Type<>(SettingValues::ids, String::valueOf),
          new Type<>((all, key) -> SettingValues.choice(all, key, Affinity.class), Enum::name));

  @Override
  protected List<byte[]> samples() {
    Stream<String> values = Stream.of("12", "off", "'.5 kb'", "2.25min", "0-3,8 9", "core");
    return Stream.concat(
            Stream.of(FILE.getBytes(UTF_8), FILE.replace("\n", "\r\n").getBytes(UTF_16)),
            values.map(value -> value.getBytes(UTF_8)))
        .toList();
  }

  @Override
  protected long allowedBytes(byte[] input) {
    return (32 << 20) + 1000L * input.length;
  }

  @Override
  protected int inputs() {
    return 1000;
  }

  @Override
  protected boolean accepts(byte[] input) throws Exception {
    Path file = folder().resolve("heddle.properties");
    Files.deleteIfExists(file);
    var environment = Map.of("HEDDLE_VALUE", new String(input, UTF_8));
    boolean asValue = hasReadableValue(Settings.load(new Properties(), environment, file));
    Settings settings;
    try {
      settings = Settings.load(new Properties(), Map.of(), Files.write(file, input));
    } catch (IllegalArgumentException refusal) {
      assertClear(refusal.getMessage(), file.toString());
      return asValue;
    }
    return hasReadableValue(settings) || asValue;
  }

  private static boolean hasReadableValue(Settings settings) {
    boolean any = false;
    // The runtime asks only for names of its own.
    for (String key : settings.keys().stream().filter(key -> key.length() < 40).limit(8).toList()) {
      for (Type<?> type : TYPES) {
        any |= type.accepts(settings, key);
      }
    }
    return any;
  }

  @Test
  void longRunsTakeLinearTimeAndMemory() throws Exception {
    int length = 1 << 19;
    for (String text :
        List.of(
            "a = 1" + " ".repeat(length) + "x",
            "a = 1" + " #".repeat(length / 2) + "'",
            "a = " + "\\\\\\\n".repeat(length / 4),
            "heddle-".repeat(length / 8) + "a = x",
            "9".repeat(length) + "k",
            "0-9999,".repeat(10_000) + "x")) {
      assertThat(feed(text.getBytes(UTF_8))).isFalse();
    }
  }

  @Test
  void aListMayNameEveryCpuThatLinuxAllows() throws Exception {
    assertThat(feed("0-8191".getBytes(UTF_8))).isTrue();
  }

  @Test
  void aNameWithThePrefixTwiceCanBeLookedUp() throws Exception {
    assertThat(feed("heddle.HEDDLE_THREADS = 3".getBytes(UTF_8))).isTrue();
  }

  @Test
  void aCommentMayHoldAnyCharacter() throws Exception {
    assertThat(feed("# Windows writes an ellipsis as \u0085 too\na = 1".getBytes(ISO_8859_1)))
        .isTrue();
    assertThat(feed("# one\u2028line\na = 1".getBytes(UTF_8))).isTrue();
  }

  @Test
  void aRefusedValueIsShownShortAndPlain() throws Exception {
    assertThat(feed(("\033[2J" + "x".repeat(5000)).getBytes(UTF_8))).isFalse();
  }
}
