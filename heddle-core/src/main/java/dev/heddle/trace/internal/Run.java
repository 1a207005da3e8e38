package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.Stream;

/**
 * All ranks' events, with times on rank 0's clock. It does not change once {@link #of} returns it.
 */
final class Run {
  /** What the two ends of a transfer agree on. */
  record TransferId(int receiver, long id) {}

  /** The task at one end of a transfer. */
  record End(TaskSpan task, long bytes) {}

  final int ranks;
  final List<Site> sites = new ArrayList<>();
  final Map<List<Site>, Route> routes = new LinkedHashMap<>();
  final List<String> omissions;

  /** In the order of their starts. */
  final List<TaskSpan> nodes = new ArrayList<>();

  final Map<TransferId, End> sends = new HashMap<>();
  final Map<TransferId, End> receives = new HashMap<>();

  /** The timeline's first and last moments. */
  long start;

  long end;

  /** Until when no rank dropped an event. */
  long wholeUntil = Long.MAX_VALUE;

  long clockErrorNanos;

  private final Map<List<Integer>, Site> sitesByPlace = new HashMap<>();

  private Run(int ranks, List<String> omissions) {
    this.ranks = ranks;
    this.omissions = new ArrayList<>(omissions);
  }

  static Run of(int ranks, List<Part> parts, List<String> omissions) {
    Run run = new Run(ranks, omissions);
    List<PartReader> readers = parts.stream().map(part -> new PartReader(run, part)).toList();
    readers.forEach(PartReader::readEvents);
    run.joinTransfers();
    run.routes.values().forEach(Route::serialise);
    run.sites.sort(
        Comparator.<Site>comparingInt(site -> site.rank).thenComparingInt(site -> site.device));
    run.nodes.sort(Span.BY_START);
    for (int index = 0; index < run.nodes.size(); index++) {
      run.nodes.get(index).index = index;
    }
    run.measure();
    return run;
  }

  /** Returns a site, which gets this many workers if it is new. */
  Site site(int rank, int device, int workers) {
    return sitesByPlace.computeIfAbsent(
        List.of(rank, device),
        _ -> {
          String name = device == Recorder.NONE ? "host" : "device " + device;
          if (ranks > 1) {
            name = "rank " + rank + (device == Recorder.NONE ? "" : ", " + name);
          }
          Site site = new Site(rank, device, name, workers);
          sites.add(site);
          return site;
        });
  }

  Route route(Site from, Site to) {
    return routes.computeIfAbsent(List.of(from, to), _ -> new Route(from, to));
  }

  /** Puts a node between the two ends of each transfer, for the time that the data is away. */
  private void joinTransfers() {
    receives.forEach(
        (id, receive) -> {
          End send = sends.get(id);
          if (send == null) {
            return;
          }
          TaskSpan arrival = receive.task;
          // A transfer that waited for its receiver to come that far was not under way.
          long wanted = arrival.creator == 0 ? arrival.ready() : Long.MIN_VALUE;
          long left = Math.min(Math.max(send.task.end, wanted), arrival.start);
          TaskSpan away =
              new TaskSpan(
                  Span.Type.TRANSFER,
                  "transfer",
                  arrival.key,
                  left,
                  arrival.start,
                  arrival.site,
                  0);
          away.bytes = send.bytes;
          away.dependOn(send.task);
          arrival.dependOn(away);
          nodes.add(away);
          Span drawn = new Span(away.type, away.name, away.key, away.start, away.end);
          drawn.bytes = away.bytes;
          route(send.task.site, arrival.site).moves.add(drawn);
        });
    sends.clear();
    receives.clear();
  }

  private void measure() {
    LongSummaryStatistics times = new LongSummaryStatistics();
    nodes.forEach(node -> times.accept(node.submitted));
    Stream.of(
            nodes.stream(),
            routes.values().stream().flatMap(Route::spans),
            sites.stream().flatMap(site -> site.waits.stream()),
            sites.stream().flatMap(site -> site.evictions.stream()))
        .<Span>flatMap(spans -> spans)
        .forEach(
            span -> {
              times.accept(span.start);
              times.accept(span.end);
            });
    start = times.getCount() == 0 ? 0 : times.getMin();
    end = times.getCount() == 0 ? 0 : times.getMax();
  }

  /** Returns a site's readings of memory in order, with those outside the timeline at its ends. */
  List<Site.Reading> memoryOf(Site site) {
    return site.memory.stream()
        .sorted(Comparator.comparingLong(Site.Reading::nanos))
        .map(reading -> new Site.Reading(Math.clamp(reading.nanos(), start, end), reading.bytes()))
        .toList();
  }

  /** Returns the program's tasks. */
  Stream<TaskSpan> tasks() {
    return nodes.stream().filter(node -> node.type == Span.Type.TASK);
  }
}
