package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One line of the timeline.
 *
 * @param works whether its tasks count toward its site's utilisation
 * @param spans in order, and without overlaps
 */
record Row(Site site, String name, boolean works, List<Span> spans) {
  /** Lays a run out, and numbers its spans. */
  static List<Row> of(Run run) {
    List<Row> rows = new ArrayList<>();
    for (Site site : run.sites) {
      for (int worker = 0; worker < site.capacity(); worker++) {
        List<Span> spans = new ArrayList<>(site.tasks.get(worker));
        if (!site.isDevice()) {
          spans.addAll(idle(run, site.awake.get(worker), spans));
        }
        pack(rows, site, site.isDevice() ? "kernels" : "worker " + worker, true, spans);
      }
      pack(rows, site, "other threads", false, site.elsewhere);
      pack(rows, site, "program", false, site.waits);
      pack(rows, site, "evictions", false, site.evictions);
      for (Route route : run.routes.values()) {
        // A device's copies stand under it, whichever way they go.
        boolean inward = route.to.isDevice() && !route.from.isDevice();
        if ((inward ? route.to : route.from) == site) {
          String way = inward ? "from host" : "to " + nameFrom(site, route.to);
          pack(rows, site, way, false, route.moves);
          pack(rows, site, "messages " + way, false, route.messages);
        }
      }
    }
    int number = 0;
    for (int row = 0; row < rows.size(); row++) {
      for (Span span : rows.get(row).spans) {
        span.row = row;
        span.number = number++;
      }
    }
    return rows;
  }

  private static String nameFrom(Site here, Site there) {
    if (here.rank != there.rank) {
      return there.name;
    }
    return there.isDevice() ? "device " + there.device : "host";
  }

  /** Returns the times when a worker was neither awake nor, which implies that, in a task. */
  private static List<Span> idle(Run run, List<Span> awake, List<Span> tasks) {
    List<Span> idle = new ArrayList<>();
    long last = Math.clamp(run.wholeUntil, run.start, run.end);
    long from = run.start;
    for (Span busy : Stream.concat(awake.stream(), tasks.stream()).sorted(Span.BY_START).toList()) {
      if (from < Math.min(busy.start, last)) {
        idle.add(new Span(Span.Type.IDLE, "idle", null, from, Math.min(busy.start, last)));
      }
      from = Math.max(from, busy.end);
    }
    if (from < last) {
      idle.add(new Span(Span.Type.IDLE, "idle", null, from, last));
    }
    return idle;
  }

  /** Adds as few rows as hold the spans. */
  private static void pack(List<Row> rows, Site site, String name, boolean works, List<Span> all) {
    List<Span> sorted = new ArrayList<>(all);
    sorted.sort(Span.BY_START.thenComparing(Comparator.comparingLong(span -> span.end)));
    int first = rows.size();
    for (Span span : sorted) {
      int row = first;
      while (row < rows.size() && rows.get(row).spans.getLast().end > span.start) {
        row++;
      }
      if (row == rows.size()) {
        String numbered = row == first ? name : name + " (" + (row - first + 1) + ")";
        rows.add(new Row(site, numbered, works, new ArrayList<>()));
      }
      rows.get(row).spans.add(span);
    }
  }
}
