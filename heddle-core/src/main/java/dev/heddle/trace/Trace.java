package dev.heddle.trace;

import dev.heddle.trace.internal.RecordedTrace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * The tasks, copies, messages, evictions and idle time of a run, on one clock. It holds the tasks
 * that were submitted and ended while it was recorded, failed and skipped ones too.
 *
 * <p>Immutable, and independent of its runtime. Each method that writes creates or replaces its
 * file whole, or leaves it as it was and throws an exception that names it.
 */
public sealed interface Trace permits RecordedTrace {
  /** Returns what held the run back. */
  Verdict verdict();

  /** Returns the number of the program's tasks in the trace. */
  long tasks();

  /**
   * Says in words what the trace lacks: events beyond the setting {@code trace-memory}, and ranks
   * that gave none. Empty if it is complete.
   */
  List<String> omissions();

  /**
   * Writes the trace in Chrome's JSON format, which Perfetto opens; compressed if the file's name
   * ends in {@code .gz}.
   */
  void writeJson(Path file) throws IOException;

  /** Writes one HTML page, with the verdict and a timeline, that needs no other file or network. */
  void writeReport(Path file) throws IOException;

  /** Writes the tasks and their dependencies in Graphviz's DOT language. */
  void writeDot(Path file) throws IOException;
}
