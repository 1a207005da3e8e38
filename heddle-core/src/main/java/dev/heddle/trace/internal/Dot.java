package dev.heddle.trace.internal;

import java.io.IOException;
import java.io.Writer;
import java.util.List;

/** Writes the graph that ran, for Graphviz. */
final class Dot {
  private Dot() {}

  static void write(Run run, Writer out) throws IOException {
    out.write("digraph tasks {\n");
    out.write("  node [shape=box, style=rounded, fontname=\"sans-serif\", fontsize=11];\n");
    if (!run.omissions.isEmpty()) {
      out.write("  label=\"" + Names.dot(String.join(" ", run.omissions)) + "\";\n");
    }
    List<TaskSpan> tasks = run.nodes.stream().filter(Arrows::isDrawn).toList();
    for (TaskSpan task : tasks) {
      String where = run.sites.size() > 1 ? " on " + task.site.name : "";
      out.write("  t" + task.index + " [label=\"" + Names.dot(task.title()));
      out.write("\\n" + outcome(task) + where + "\"" + style(task) + "];\n");
    }
    for (TaskSpan task : tasks) {
      for (TaskSpan input : Arrows.into(task)) {
        String style = task.critical && input.critical ? " [penwidth=2.5]" : "";
        out.write("  t" + input.index + " -> t" + task.index + style + ";\n");
      }
    }
    out.write("}\n");
  }

  private static String outcome(TaskSpan task) {
    if (task.has(Recorder.SKIPPED)) {
      return "skipped";
    }
    return (task.has(Recorder.FAILED) ? "failed after " : "") + Figures.time(task.nanos());
  }

  private static String style(TaskSpan task) {
    String width = task.critical ? ", penwidth=2.5" : "";
    if (task.has(Recorder.FAILED)) {
      return width + ", color=red, fontcolor=red";
    }
    return task.ran() ? width : width + ", color=gray50, fontcolor=gray50";
  }
}
