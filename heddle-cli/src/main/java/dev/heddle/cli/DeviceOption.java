package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.device.DeviceException;
import dev.heddle.machine.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --device}, for a command that otherwise uses whatever a runtime finds. */
final class DeviceOption {
  enum Choice {
    NONE,
    AUTO,
    OPENCL,
    CUDA
  }

  @Option(
      names = "--device",
      paramLabel = "none|auto|opencl|cuda",
      order = 3,
      description = "The back end. Default: auto, which is CUDA if there is a card, else OpenCL.")
  private @Nullable Choice choice;

  /**
   * Returns the process's settings with this choice.
   *
   * @throws DeviceException if they name a back end that has no device
   */
  Settings settings() {
    Settings settings = Settings.load();
    if (choice != null) {
      settings = settings.with("device", Json.name(choice));
    }
    if (settings.get("device").isPresent()) {
      Heddle.builder().settings(settings).cluster("none").start().close();
    }
    return settings;
  }
}
