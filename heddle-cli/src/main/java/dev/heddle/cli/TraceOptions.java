package dev.heddle.cli;

import dev.heddle.Heddle;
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

  void addTo(OutputFiles outputs) throws IOException {
    outputs.add("--trace", trace);
    outputs.add("--report", report);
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
