package dev.heddle.machine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.machine.internal.SettingValues;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  @TempDir Path folder;

  private Settings fromFile(String text, Charset charset) throws IOException {
    Path file = Files.writeString(folder.resolve("heddle.properties"), text, charset);
    return Settings.load(new Properties(), Map.of(), file);
  }

  private static Settings of(String value) {
    return Settings.empty().with("x", value);
  }

  @Test
  void codeBeatsPropertiesWhichBeatTheEnvironmentWhichBeatsTheFile() throws IOException {
    Path file = Files.writeString(folder.resolve("f"), "a-1=file\nb-1=file\nc-1=file\nd-1=file");
    Properties properties = new Properties();
    properties.putAll(Map.of("heddle.a-1", "property", "heddle.b-1", "property", "d-1", "other"));
    Map<String, String> environment =
        Map.of("HEDDLE_A_1", "env", "HEDDLE_B_1", "env", "HEDDLE_C_1", "env", "HEDDLE_D_1", "");

    Settings settings = Settings.load(properties, environment, file).with("a-1", "code");

    assertThat(settings.keys())
        .map(key -> settings.get(key).orElseThrow())
        .containsExactly("code", "property", "env", "file");
    assertThat(settings.source("d-1")).hasValue("line 4 of " + file);
  }

  @Test
  void aNamedFileReplacesTheDefaultOneAndMustExist() throws IOException {
    Path usual = Files.writeString(folder.resolve("usual"), "threads=1\nmax-threads=1");
    Path named = folder.resolve("named");
    Map<String, String> environment = Map.of("HEDDLE_CONFIG", named.toString());

    assertThatThrownBy(() -> Settings.load(new Properties(), environment, usual))
        .hasMessageContainingAll(named.toString(), "HEDDLE_CONFIG", "does not exist");
    Files.writeString(named, "threads=2");
    Settings settings = Settings.load(new Properties(), environment, usual);
    assertThat(SettingValues.count(settings, "threads")).hasValue(2);
    assertThat(settings.get("max-threads")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "max-threads=12",
        "# mine\r\n\r\n  heddle.max-threads = 12  \r\n",
        "[runtime]\rmax_threads: \"12\" # enough\r",
        "export HEDDLE_MAX_THREADS='12'\n",
        "max-threads\u00a0=\u00a012\u200b\n\u001a",
        "max-threads = 1\nmax-threads = 1\\\n  2"
      })
  void filesReadAlikeHoweverTheyAreTyped(String text) throws IOException {
    Settings settings = fromFile(text, UTF_8);

    assertThat(settings.keys()).containsExactly("max-threads");
    assertThat(SettingValues.count(settings, "max-threads")).hasValue(12);
  }

  @ParameterizedTest
  @CsvSource({"UTF-8,true", "UTF-16LE,true", "UTF-16LE,false", "UTF-16BE,true", "ISO-8859-1,false"})
  void filesReadAlikeInEveryUsualEncoding(Charset charset, boolean mark) throws IOException {
    Settings settings = fromFile((mark ? "\ufeff" : "") + "busy-wait = 5 µs\n", charset);

    assertThat(SettingValues.duration(settings, "busy-wait")).hasValue(Duration.ofNanos(5_000));
  }

  @Test
  void errorsNameTheLine() {
    assertThatThrownBy(() -> fromFile("\nthreads", UTF_8))
        .hasMessageContainingAll("line 2", "name = value");
    assertThatThrownBy(() -> fromFile("{\"threads\": 2}", UTF_8)).hasMessageContaining("line 1");
    assertThatThrownBy(() -> fromFile("a=C:\\users", UTF_8)).hasMessageContaining("backslash");
    assertThatThrownBy(() -> SettingValues.count(fromFile("#\nthreads=two", UTF_8), "threads"))
        .hasMessageContainingAll("threads", "whole number", "line 2", "\"two\"");
  }

  @Test
  void valuesHaveUnitsAndListsKeepTheirOrder() {
    assertThat(SettingValues.bytes(of("4096"), "x")).hasValue(4096L);
    assertThat(SettingValues.bytes(of("1.5 GiB"), "x")).hasValue(3L << 29);
    assertThat(SettingValues.duration(of("0.5ms"), "x")).hasValue(Duration.ofNanos(500_000));
    assertThat(SettingValues.flag(of("Off"), "x")).hasValue(false);
    assertThat(SettingValues.choice(of("Core"), "x", Affinity.class)).hasValue(Affinity.CORE);
    assertThat(SettingValues.ids(of("32, 0,4-6,0"), "x")).hasValue(List.of(32, 0, 4, 5, 6, 0));
  }

  @Test
  void ambiguousValuesAreRefused() {
    for (String size : List.of("1,5g", "1.024", "-1", "8 bits", "99999999999t")) {
      assertThatThrownBy(() -> SettingValues.bytes(of(size), "x"))
          .hasMessageContainingAll("a size", size);
    }
    assertThatThrownBy(() -> SettingValues.duration(of("50"), "x")).hasMessageContaining("unit");
    assertThatThrownBy(() -> SettingValues.ids(of("0,,2"), "x")).hasMessageContaining("a list");
    assertThatThrownBy(() -> SettingValues.choice(of("true"), "x", Affinity.class))
        .hasMessageContaining("core, node, none");
  }
}
