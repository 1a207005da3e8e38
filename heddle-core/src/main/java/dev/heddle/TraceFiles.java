package dev.heddle;

import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.WholeFile;
import dev.heddle.trace.Trace;
import dev.heddle.trace.internal.Part;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The trace of a runtime's whole life that the settings {@code trace} and {@code report} ask for.
 * Rank 0 writes it when the runtime closes, or else when the JVM ends. Thread-safe.
 */
final class TraceFiles implements AutoCloseable {
  private interface Output {
    void write(Trace trace, Path file) throws IOException;
  }

  private final @Nullable Path json;
  private final @Nullable Path report;
  private final boolean writes;
  private final Thread onShutdown = new Thread(this::writeWhatThereIs, "heddle-trace");

  // Guarded by this monitor.
  private Tracing.@Nullable Session session;
  private @Nullable Part own;
  private @Nullable List<Part> shared;

  TraceFiles(Settings settings, int rank) {
    this.json = settings.get("trace").map(Path::of).orElse(null);
    this.report = settings.get("report").map(Path::of).orElse(null);
    this.writes = rank == 0;
  }

  /**
   * Starts the trace if there is a file for it.
   *
   * @throws IllegalArgumentException if a file could not be written, which is better known now
   */
  synchronized void start(Tracing tracing) {
    if (json == null && report == null) {
      return;
    }
    if (writes) {
      checkWritable("trace", json);
      checkWritable("report", report);
      if (json != null && report != null && absolute(json).equals(absolute(report))) {
        throw new IllegalArgumentException("The trace and the report cannot both be " + json);
      }
      WholeFile.changeHooks(() -> Runtime.getRuntime().addShutdownHook(onShutdown));
    }
    session = tracing.startForFiles();
  }

  private static Path absolute(Path file) {
    return file.toAbsolutePath().normalize();
  }

  private static void checkWritable(String what, @Nullable Path file) {
    if (file == null) {
      return;
    }
    Path folder = file.toAbsolutePath().getParent();
    String problem = null;
    if (folder == null || Files.isDirectory(file)) {
      problem = "it is a folder";
    } else if (!Files.isDirectory(folder)) {
      problem = "there is no folder " + folder;
    } else if (!Files.isWritable(Files.exists(file) ? file : folder)) {
      problem = "permission is denied";
    }
    if (problem != null) {
      throw new IllegalArgumentException("Cannot write the " + what + " " + file + ": " + problem);
    }
  }

  /**
   * Has the part go to a list that the ranks of one process share, and not through messages, which
   * end when one of them throws. Closing then writes nothing; {@link #writeShared} does.
   */
  synchronized void share(List<Part> parts) {
    shared = parts;
  }

  /** Ends the recording, while messages can still be sent. */
  synchronized void stop() {
    if (session != null && own == null) {
      own = session.stop();
      if (shared != null) {
        shared.add(own);
      } else {
        session.deliver(own);
      }
    }
  }

  /** Writes the files, once the messenger has closed and so every part that will come is here. */
  @Override
  public synchronized void close() {
    Part part = own;
    if (shared == null && part != null) {
      end(ended -> ended.gather(part, false));
    }
  }

  /** Writes the files, once all the ranks that {@link #share} have closed. */
  synchronized void writeShared() {
    end(ended -> ended.join(List.copyOf(Objects.requireNonNull(shared)), List.of()));
  }

  /** A failure goes to the hook's uncaught exception handler, since logging may have shut down. */
  private synchronized void writeWhatThereIs() {
    String omission =
        "The process ended before the runtime was closed, so running tasks and any other ranks are missing.";
    end(ended -> ended.join(List.of(own != null ? own : ended.stop()), List.of(omission)));
  }

  private void end(Function<Tracing.Session, Trace> trace) {
    Tracing.Session ended = session;
    session = null;
    try {
      if (ended != null && writes) {
        write(() -> trace.apply(ended));
      }
    } finally {
      own = null;
      WholeFile.changeHooks(() -> Runtime.getRuntime().removeShutdownHook(onShutdown));
    }
  }

  /** Writes each file whatever becomes of the other, and then throws about all that failed. */
  private void write(Supplier<Trace> analysis) {
    Map<Path, Output> outputs = new LinkedHashMap<>();
    if (json != null) {
      outputs.put(json, Trace::writeJson);
    }
    if (report != null) {
      outputs.put(report, Trace::writeReport);
    }
    List<IOException> failures = new ArrayList<>();
    // An interrupt that ended the run would close the file's channel too.
    boolean interrupted = Thread.interrupted();
    try {
      Trace trace = analysis.get();
      outputs.forEach((file, output) -> write(trace, file, output, failures));
    } catch (OutOfMemoryError tooLong) {
      outputs.keySet().forEach(file -> failures.add(WholeFile.unwritten(file, tooLong)));
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    if (!failures.isEmpty()) {
      String all = failures.stream().map(IOException::getMessage).collect(Collectors.joining("; "));
      throw new UncheckedIOException(all, failures.getFirst());
    }
  }

  private static void write(Trace trace, Path file, Output output, List<IOException> failures) {
    try {
      output.write(trace, file);
    } catch (IOException e) {
      failures.add(e);
    } catch (RuntimeException | OutOfMemoryError e) {
      failures.add(WholeFile.unwritten(file, e));
    }
  }
}
