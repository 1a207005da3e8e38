package dev.heddle.cli;

import dev.heddle.Heddle;
import dev.heddle.machine.Settings;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --trace} and {@code --report}, for a command whose work runs on one runtime. */
final class TraceOptions {
  @Option(
      names = "--trace",
      paramLabel = "FILE",
      order = 60,
      description = "Write a trace of all ranks that Perfetto opens; gzipped if FILE ends in .gz.")
  private @Nullable Path trace;

  @Option(
      names = "--report",
      paramLabel = "FILE",
      order = 61,
      description = "Write an HTML report that says what bounds the run.")
  private @Nullable Path report;

  /** Adds the files that the options name, or else the settings. */
  void addTo(OutputFiles outputs) throws IOException {
    Settings settings = Settings.load();
    outputs.add(
        "--trace", trace != null ? trace : settings.get("trace").map(Path::of).orElse(null));
    outputs.add(
        "--report", report != null ? report : settings.get("report").map(Path::of).orElse(null));
  }

  /** Has the runtime write the files when it closes, also after a failure. */
  Heddle.Builder applyTo(Heddle.Builder runtime) {
    if (trace != null) {
      runtime.trace(trace);
    }
    if (report != null) {
      runtime.report(report);
    }
    return runtime;
  }
}
