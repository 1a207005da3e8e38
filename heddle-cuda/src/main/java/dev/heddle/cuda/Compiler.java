package dev.heddle.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Language;
import dev.heddle.machine.Settings;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes what the driver loads. PTX stays as it is; CUDA C goes through NVRTC, which is loaded when
 * it is first needed. A card's capability is 10 × major + minor.
 */
final class Compiler {
  private final Settings settings;
  private final int driverVersion;

  /** Guarded by this. */
  private @Nullable Nvrtc nvrtc;

  Compiler(Settings settings, int driverVersion) {
    this.settings = settings;
    this.driverVersion = driverVersion;
  }

  String identity(Language language, int capability) {
    return isPtx(language)
        ? "PTX"
        : nvrtc() + " " + String.join(" ", options(language, capability));
  }

  byte[] compile(Language language, String source, int capability) {
    return isPtx(language)
        ? source.getBytes(UTF_8)
        : nvrtc().compile(source, options(language, capability));
  }

  /** Returns a sentence, after a space, if NVRTC is too new for the driver, and else nothing. */
  synchronized String versionAdvice() {
    int major = driverVersion / 1000;
    return nvrtc == null || nvrtc.major() <= major
        ? ""
        : " The driver is of CUDA %s and need not load what %s (%s) makes: point the setting nvrtc at an NVRTC %s."
            .formatted(major, nvrtc, nvrtc.location(), major);
  }

  private List<String> options(Language language, int capability) {
    return List.of(
        "--gpu-architecture=" + target(nvrtc().architectures(), capability),
        "--std=c++17",
        "--device-as-default-execution-space",
        // The defaults for division, square roots and subnormal numbers are exact already.
        "--fmad=" + (language != Language.EXACT_CUDA),
        // Costs a kernel nothing, and lets profilers and sanitisers name its lines.
        "--generate-line-info",
        // Else NVRTC changes a limit of the whole process while it runs.
        "-modify-stack-limit=false");
  }

  /**
   * Chooses machine code where NVRTC knows the card's generation, because a driver refuses PTX from
   * any later release, but takes a cubin from all of its major release. A card of a generation that
   * NVRTC does not know gets PTX, and has a driver that is newer than NVRTC.
   */
  static String target(List<Integer> known, int capability) {
    int best = known.stream().filter(each -> each <= capability).reduce(0, Math::max);
    if (best == 0) {
      throw new DeviceException(
          "This NVRTC makes no code for a card of compute capability %s.%s: point the setting nvrtc at an older one."
              .formatted(capability / 10, capability % 10));
    }
    return (best / 10 == capability / 10 ? "sm_" : "compute_") + best;
  }

  private synchronized Nvrtc nvrtc() {
    if (nvrtc == null) {
      nvrtc = new NvrtcSearch(driverVersion / 1000).find(settings, System.getenv());
    }
    return nvrtc;
  }

  private static boolean isPtx(Language language) {
    if (language == Language.OPENCL) {
      throw new DeviceException("A CUDA device does not run OpenCL C.");
    }
    return language == Language.PTX;
  }
}
