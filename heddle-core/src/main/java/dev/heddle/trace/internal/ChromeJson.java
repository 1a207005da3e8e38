package dev.heddle.trace.internal;

import static dev.heddle.trace.internal.Names.json;

import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * Writes Chrome's trace event format, one event to a line. A site is a process, a row a thread, and
 * an arrow a flow.
 */
final class ChromeJson {
  /** With more, a viewer is swamped, and each task keeps only the arrow that it waited for last. */
  private static final long MOST_ARROWS = 500_000;

  private final Run run;
  private final List<Row> rows;
  private final Writer out;
  private final StringBuilder line = new StringBuilder();
  private String separator = "";

  private ChromeJson(Run run, List<Row> rows, Writer out) {
    this.run = run;
    this.rows = rows;
    this.out = out;
  }

  static void write(Judgement verdict, List<Row> rows, Writer out) throws IOException {
    Run run = verdict.run;
    boolean allArrows =
        run.nodes.stream().mapToLong(n -> Arrows.into(n).size()).sum() <= MOST_ARROWS;
    List<String> omissions = new ArrayList<>(run.omissions);
    if (!allArrows) {
      omissions.add("Each task has only the arrow from the input that ended last.");
    }
    out.write("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    ChromeJson writer = new ChromeJson(run, rows, out);
    writer.writeSites();
    writer.writeRows();
    writer.writeArrows(allArrows);
    out.write("\n],\"metadata\":{\"verdict\":" + json(verdict.toString()));
    out.write(",\"omissions\":" + omissions.stream().map(Names::json).toList());
    out.write(",\"clockErrorNanos\":" + run.clockErrorNanos + "}}\n");
  }

  private void writeSites() throws IOException {
    for (int index = 0; index < run.sites.size(); index++) {
      Site site = run.sites.get(index);
      int process = index + 1;
      String title = site.description.isEmpty() ? site.name : site.name + ": " + site.description;
      begin("M", "process_name", process).append(",\"args\":{\"name\":").append(json(title));
      end("}");
      begin("M", "process_sort_index", process).append(",\"args\":{\"sort_index\":").append(index);
      end("}");
      for (Site.Reading reading : run.memoryOf(site)) {
        begin("C", "memory", process);
        time("ts", reading.nanos() - run.start);
        line.append(",\"args\":{\"bytes\":").append(reading.bytes());
        end("}");
      }
    }
  }

  private void writeRows() throws IOException {
    for (int index = 0; index < rows.size(); index++) {
      Row row = rows.get(index);
      beginIn("M", "thread_name", index).append(",\"args\":{\"name\":").append(json(row.name()));
      end("}");
      beginIn("M", "thread_sort_index", index).append(",\"args\":{\"sort_index\":").append(index);
      end("}");
      for (Span span : row.spans()) {
        writeSpan(span);
      }
    }
  }

  private void writeSpan(Span span) throws IOException {
    beginIn("X", span.name, span.row).append(",\"cat\":\"").append(span.type.word).append('"');
    time("ts", span.start - run.start);
    time("dur", span.nanos());
    List<String> arguments = new ArrayList<>();
    if (span.key != null) {
      arguments.add("\"key\":" + json(span.key));
    }
    if (span.bytes > 0) {
      arguments.add("\"bytes\":" + span.bytes);
    }
    if (span instanceof TaskSpan task) {
      arguments.add("\"queuedNanos\":" + (task.start - task.ready()));
      if (task.has(Recorder.FAILED | Recorder.SKIPPED)) {
        arguments.add(task.has(Recorder.FAILED) ? "\"failed\":true" : "\"skipped\":true");
      }
      if (task.critical) {
        arguments.add("\"critical\":true");
      }
    }
    end(arguments.isEmpty() ? "" : ",\"args\":{" + String.join(",", arguments) + "}");
  }

  /** A flow's end belongs to the slice around it, and a flow must not go back in time. */
  private void writeArrows(boolean all) throws IOException {
    long id = 0;
    for (TaskSpan task : run.nodes) {
      List<TaskSpan> inputs = Arrows.into(task);
      if (!all && inputs.size() > 1) {
        inputs = List.of(Collections.max(inputs, Comparator.comparingLong(input -> input.end)));
      }
      for (TaskSpan input : inputs) {
        if (input.start < task.start) {
          long leaves = Math.max(input.start, Math.min(input.end, task.start) - 1);
          writeFlow("s", ++id, input, leaves);
          writeFlow("f", id, task, task.start);
        }
      }
    }
  }

  private void writeFlow(String phase, long id, TaskSpan task, long nanos) throws IOException {
    beginIn(phase, "needs", task.row).append(",\"cat\":\"dependency\",\"id\":").append(id);
    time("ts", nanos - run.start);
    end(phase.equals("f") ? ",\"bp\":\"e\"" : "");
  }

  private StringBuilder beginIn(String phase, String name, int row) {
    // A thread whose id is its process's would be shown as the main one.
    int thread = run.sites.size() + 1 + row;
    int process = run.sites.indexOf(rows.get(row).site()) + 1;
    return begin(phase, name, process).append(",\"tid\":").append(thread);
  }

  private StringBuilder begin(String phase, String name, int process) {
    line.setLength(0);
    line.append(separator).append("\n{\"ph\":\"").append(phase).append("\",\"name\":");
    separator = ",";
    return line.append(json(name)).append(",\"pid\":").append(process);
  }

  /** Appends a time in microseconds, exactly. */
  private void time(String field, long nanos) {
    line.append(",\"").append(field).append("\":").append(nanos / 1000).append('.');
    line.append(nanos / 100 % 10).append(nanos / 10 % 10).append(nanos % 10);
  }

  private void end(String rest) throws IOException {
    out.append(line.append(rest).append('}'));
  }
}
