package dev.heddle.trace.internal;

import dev.heddle.trace.Bottleneck;
import java.io.IOException;
import java.io.Writer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Writes the JSON that the report's script reads. Times are nanoseconds from the timeline's start.
 * The spans of all rows come as columns, of differences where those are shorter.
 */
final class ReportData {
  private final Judgement verdict;
  private final Run run;
  private final List<Row> rows;
  private final Writer out;

  ReportData(Judgement verdict, List<Row> rows, Writer out) {
    this.verdict = verdict;
    this.run = verdict.run;
    this.rows = rows;
    this.out = out;
  }

  void write() throws IOException {
    out.write("{\"nanos\":" + (run.end - run.start));
    out.write(",\"clockError\":" + run.clockErrorNanos);
    out.write(",\"verdict\":" + verdict());
    array("sites", run.sites, this::site);
    array("routes", List.copyOf(run.routes.values()), ReportData::route);
    array("rows", rows, this::row);
    List<Span.Type> types = List.of(Span.Type.values());
    array("types", types, type -> text(type.word));
    List<Span> spans = rows.stream().flatMap(row -> row.spans().stream()).toList();
    Map<String, Integer> names = new LinkedHashMap<>();
    array("name", spans, span -> names.computeIfAbsent(span.name, _ -> names.size()));
    array("names", List.copyOf(names.keySet()), ReportData::text);
    array("key", spans, span -> span.key == null ? 0 : text(span.key));
    array("type", spans, span -> types.indexOf(span.type));
    array("gap", spans, s -> s.start - (s.number == 0 ? run.start : spans.get(s.number - 1).end));
    array("length", spans, Span::nanos);
    array("bytes", spans, span -> span.bytes);
    array("queued", spans, span -> span instanceof TaskSpan task ? task.start - task.ready() : 0);
    array("outcome", spans, ReportData::outcome);
    array("inputCount", spans, span -> Arrows.into(span).size());
    List<Integer> inputs =
        spans.stream()
            .flatMap(s -> Arrows.into(s).stream().map(in -> s.number - in.number))
            .toList();
    array("inputs", inputs, difference -> difference);
    array("path", verdict.path.steps().stream().filter(Arrows::isDrawn).toList(), s -> s.number);
    out.write("}");
  }

  private static int outcome(Span span) {
    if (span instanceof TaskSpan task && task.has(Recorder.FAILED | Recorder.SKIPPED)) {
      return task.has(Recorder.FAILED) ? 1 : 2;
    }
    return 0;
  }

  private String verdict() {
    List<String> losses =
        Arrays.stream(Bottleneck.values())
            .map(
                c ->
                    object(
                        "cause",
                        text(c.name()),
                        "label",
                        text(Wording.label(c)),
                        "share",
                        verdict.lostTo(c)))
            .toList();
    long away =
        verdict.path.steps().stream().filter(s -> !Arrows.isDrawn(s)).mapToLong(Span::nanos).sum();
    return object(
        "bottleneck", text(verdict.bottleneck().name()),
        "unit", text(Wording.unit(verdict)),
        "elapsed", verdict.nanos(),
        "utilisation", verdict.utilization(),
        "median", verdict.medianNanos,
        "path", verdict.path.nanos(),
        "pathInTransfers", away,
        "losses", losses);
  }

  private String site(Site site) {
    List<Site.Reading> memory = run.memoryOf(site);
    return object(
        "name", text(site.name),
        "description", text(site.description),
        "capacity", site.capacity(),
        "device", site.isDevice(),
        "utilisation", verdict.losses.utilization(site),
        "memoryAt", memory.stream().map(reading -> reading.nanos() - run.start).toList(),
        "memory", memory.stream().map(Site.Reading::bytes).toList());
  }

  private static String route(Route route) {
    return object(
        "from", text(route.from.name),
        "to", text(route.to.name),
        "count", route.carriers().size(),
        "bytes", route.bytes(),
        "busy", route.busyNanos());
  }

  private String row(Row row) {
    return object(
        "site", run.sites.indexOf(row.site()),
        "name", text(row.name()),
        "works", row.works(),
        "count", row.spans().size());
  }

  private static String text(String text) {
    return Names.json(Names.visible(text));
  }

  /** Returns an object of fields and values in turn. A value's {@code toString} must be JSON. */
  private static String object(Object... members) {
    return IntStream.range(0, members.length / 2)
        .mapToObj(i -> "\"" + members[2 * i] + "\":" + members[2 * i + 1])
        .collect(Collectors.joining(",", "{", "}"));
  }

  private <T> void array(String field, List<T> items, Function<T, Object> toJson)
      throws IOException {
    out.write(",\"" + field + "\":[");
    String separator = "";
    for (T item : items) {
      out.write(separator);
      out.write(toJson.apply(item).toString());
      separator = ",";
    }
    out.write("]");
  }
}
