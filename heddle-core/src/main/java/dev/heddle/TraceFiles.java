package dev.heddle;

import dev.heddle.machine.Settings;
import dev.heddle.machine.io.WholeFile;
import dev.heddle.trace.Trace;
import dev.heddle.trace.internal.Part;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The trace of a runtime's whole life that the settings {@code trace} and {@code report} ask for.
 * Rank 0 writes it when the runtime closes, or else when the JVM ends. Thread-safe.
 */
final class TraceFiles implements AutoCloseable {
  private interface Output {
    void write(Path file) throws IOException;
  }

  private final @Nullable Path json;
  private final @Nullable Path report;
  private final boolean writes;
  private final Thread onShutdown = new Thread(this::writeWhatThereIs, "heddle-trace");

  // Guarded by this monitor.
  private Tracing.@Nullable Session session;
  private @Nullable Part own;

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

  /** Ends the recording, while messages can still be sent. */
  void stop() {
    Tracing.Session running;
    synchronized (this) {
      running = own == null ? session : null;
    }
    if (running != null) {
      Part part = running.stop();
      synchronized (this) {
        own = part;
      }
    }
  }

  /** Writes the files, once the messenger has closed and so every part that will come is here. */
  @Override
  public synchronized void close() {
    Tracing.Session ended = session;
    Part part = own;
    session = null;
    own = null;
    if (ended != null && writes) {
      try {
        write(part == null ? ended.cutShort() : ended.gather(part, false));
      } finally {
        WholeFile.changeHooks(() -> Runtime.getRuntime().removeShutdownHook(onShutdown));
      }
    }
  }

  private void writeWhatThereIs() {
    try {
      close();
    } catch (UncheckedIOException e) {
      System.getLogger("dev.heddle").log(System.Logger.Level.WARNING, e.getMessage());
    }
  }

  /** Writes one file even if the other fails. */
  private void write(Trace trace) {
    try {
      write("trace", json, trace::writeJson);
    } finally {
      write("report", report, trace::writeReport);
    }
  }

  private static void write(String what, @Nullable Path file, Output output) {
    // An interrupt that ended the run would close the file's channel too.
    boolean interrupted = Thread.interrupted();
    try {
      if (file != null) {
        output.write(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot write the " + what + " " + file + ": " + e, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
