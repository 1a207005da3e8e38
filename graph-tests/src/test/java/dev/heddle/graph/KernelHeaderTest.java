package dev.heddle.graph;

import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** No cache, in memory, on disk or in the driver, outlives an edit of a header. */
class KernelHeaderTest {
  @TempDir Path folder;

  private Path save(String name, String text) {
    try {
      Path file = folder.resolve(name);
      Files.createDirectories(file.getParent());
      return Files.writeString(file, text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Settings cached(Settings settings) {
    return settings.with("kernel-cache", folder.resolve("cache").toString());
  }

  private static int gain(Heddle heddle, Kernel kernel) {
    try (Graph graph = heddle.graph()) {
      var out = graph.parcel("out", Layout.ints(1));
      graph.task("gain").kernel(kernel, Grid.of(1, 1), write(out)).resident().run();
      return graph.get(out).get(JAVA_INT, 0);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aNestedHeaderIsReadAgainByTheSameRuntimeAndByTheNext(Backend backend) {
    Path outer = save("outer.h", "#include \"parts/gain.h\"\n");
    Kernel kernel =
        backend.plain(
            "gain",
            "#include \"%s\"\n__kernel void gain(__global int* out) { *out = GAIN; }"
                .formatted(outer));
    backend.run(
        this::cached,
        heddle -> {
          assertThatThrownBy(() -> gain(heddle, kernel)).hasMessageContaining("parts/gain.h");
          save("parts/gain.h", "#define GAIN 2\n");
          assertThat(gain(heddle, kernel)).isEqualTo(2);
          save("parts/gain.h", "#define GAIN 3\n");
          assertThat(gain(heddle, kernel)).isEqualTo(3);
        });
    save("parts/gain.h", "#define GAIN 5\n");
    backend.run(this::cached, heddle -> assertThat(gain(heddle, kernel)).isEqualTo(5));
    backend.run(this::cached, heddle -> assertThat(gain(heddle, kernel)).isEqualTo(5));
    assertThat(folder.resolve("cache").toFile().list()).as("a binary for each version").hasSize(3);
  }

  @ParameterizedTest
  @EnumSource
  void aPortableKernelNoticesAHeaderThatAMacroNames(Backend backend) {
    Path header = save("gain.h", "#define GAIN 2\n");
    Kernel kernel =
        Kernel.of(
            "gain",
            "#define FILE \"%s\"\n#include FILE\nKERNEL void gain(GLOBAL int* out) { *out = GAIN; }"
                .formatted(header));
    backend.run(
        this::cached,
        heddle -> {
          assertThat(gain(heddle, kernel)).isEqualTo(2);
          save("gain.h", "#define GAIN 3\n");
          assertThat(gain(heddle, kernel)).isEqualTo(3);
        });
  }
}
