package dev.heddle.trace.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.machine.internal.WholeFile;
import dev.heddle.trace.Trace;
import dev.heddle.trace.Verdict;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;

/** A run, analysed and laid out. */
public final class RecordedTrace implements Trace {
  private interface Text {
    void writeTo(Writer out) throws IOException;
  }

  private final Run run;
  private final Judgement verdict;
  private final List<Row> rows;

  /**
   * Joins the parts that some of the ranks gave.
   *
   * @param omissions a sentence about each rank that gave none
   */
  public RecordedTrace(int ranks, List<Part> parts, List<String> omissions) {
    run = Run.of(ranks, parts, omissions);
    verdict = new Judgement(run);
    rows = Row.of(run);
  }

  @Override
  public Verdict verdict() {
    return verdict;
  }

  @Override
  public long tasks() {
    return run.tasks().count();
  }

  @Override
  public List<String> omissions() {
    return List.copyOf(run.omissions);
  }

  @Override
  public void writeJson(Path file) throws IOException {
    WholeFile.writeOrGzip(file, encoded(out -> ChromeJson.write(verdict, rows, out)));
  }

  @Override
  public void writeReport(Path file) throws IOException {
    WholeFile.write(file, encoded(out -> Report.write(verdict, rows, out)));
  }

  @Override
  public void writeDot(Path file) throws IOException {
    WholeFile.write(file, encoded(out -> Dot.write(run, out)));
  }

  private static WholeFile.Content encoded(Text text) {
    return bytes -> {
      try (Writer out = new BufferedWriter(new OutputStreamWriter(bytes, UTF_8))) {
        text.writeTo(out);
      }
    };
  }

  @Override
  public String toString() {
    return "A trace of " + Figures.count(tasks(), "task");
  }
}
