package dev.heddle.graph.internal;

import dev.heddle.trace.internal.Names;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Says what one graph is doing on this rank, from any thread and while it runs.
 *
 * <p>Tasks pay nothing for this: it reads what runners and tasks keep anyway, changes nothing, and
 * takes only the engine's brief locks. The fields of other threads may be stale, so a graph that
 * moves gives a blurred picture, and one that is stuck an exact one.
 */
final class Survey {
  static final long NO_GRAPH = -1;

  private static final int MAX_LINES_PER_RANK = 200;

  /** How likely something is to be the root cause, the likeliest first. */
  enum Concern {
    RUNS,
    LACKS,
    /** Its thread is not waiting for it, so others may be waiting for that thread. */
    UNATTENDED,
    WAITS,
  }

  /** What one rank, or one of its graphs, has to say. */
  record Part(Concern concern, long stillNanos, String text) {}

  private final OpenGraph graph;
  private final Set<Runner> runners = new HashSet<>();
  private final Map<Thread, TaskNode> running = new HashMap<>();
  private final List<String> lines = new ArrayList<>();

  private Survey(OpenGraph graph, Map<Thread, Runner> all) {
    this.graph = graph;
    runners.add(graph.submitter.runner);
    all.forEach(
        (thread, runner) -> {
          TaskNode task = runner.current();
          if (runner.graph == graph) {
            runners.add(runner);
            if (task != null) {
              running.put(thread, task);
            }
          }
        });
  }

  /**
   * Surveys every open graph.
   *
   * @param asked the graph of several ranks whose stillness is wanted
   * @param program the thread to show if no such graph is open
   */
  static Part of(Engine engine, long asked, @Nullable Thread program) {
    Map<Thread, Runner> runners = ThreadState.runners();
    List<Part> parts = new ArrayList<>();
    long stillNanos = Long.MAX_VALUE;
    boolean anySpans = false;
    for (OpenGraph graph : engine.openGraphs()) {
      Part part = new Survey(graph, runners).describe();
      parts.add(part);
      anySpans |= graph.exchange != null;
      if (graph.exchange != null && graph.exchange.id == asked) {
        stillNanos = part.stillNanos;
      }
    }
    if (program != null && !anySpans) {
      List<String> lines = new ArrayList<>();
      lines.add("No graph of all ranks is open. It was started by " + Stacks.name(program));
      lines.addAll(Stacks.ofProgram(program));
      parts.add(new Part(Concern.UNATTENDED, 0, String.join("\n  ", lines)));
    }
    if (parts.isEmpty()) {
      return new Part(Concern.WAITS, stillNanos, "No graph is open.");
    }
    parts.sort(Comparator.comparing(Part::concern).thenComparingLong(part -> -part.stillNanos));
    return new Part(parts.getFirst().concern, stillNanos, join(parts));
  }

  private static String join(List<Part> parts) {
    List<String> texts = new ArrayList<>();
    long lines = 0;
    for (Part part : parts) {
      if (lines >= MAX_LINES_PER_RANK) {
        texts.add("and " + (parts.size() - texts.size()) + " more graph(s)");
        break;
      }
      texts.add(part.text);
      lines += part.text.lines().count();
    }
    return String.join("\n", texts);
  }

  private Part describe() {
    long stillNanos = Watchdog.stillNanos(graph, List.copyOf(runners));
    String goal = graph.waits.describeGoal();
    lines.add(headline(stillNanos, goal != null));
    lines.addAll(Stacks.ofBodies(running));
    Waiters waiters = new Waiters(graph, running.values());
    lines.addAll(waiters.describe());
    Thread owner = graph.owner();
    if (owner != null && !running.containsKey(owner)) {
      lines.add(
          "Its " + Stacks.name(owner) + (goal == null ? " is not waiting for it" : " " + goal));
      Stacks.ofProgram(owner).forEach(frame -> lines.add("  " + frame));
    }
    Concern concern;
    if (!running.isEmpty() || waiters.anyOnDevices) {
      concern = Concern.RUNS;
    } else if (waiters.anyLacks) {
      concern = Concern.LACKS;
    } else {
      concern = goal == null ? Concern.UNATTENDED : Concern.WAITS;
    }
    // This is the one way out, so no name can start a line of its own.
    List<String> safe = lines.stream().map(Names::visible).toList();
    return new Part(concern, stillNanos, String.join("\n  ", safe));
  }

  private String headline(long stillNanos, boolean submitterRests) {
    long unfinished = graph.activity.unfinishedOfUser();
    long ready = graph.activity.queued() - (submitterRests ? 0 : 1);
    for (Runner runner : runners) {
      unfinished += (int) runner.unfinished;
      ready += runner.queued;
    }
    ready += graph.shuffle == null ? 0 : graph.shuffle.held();
    return (graph.exchange == null ? "A graph" : "Graph " + graph.exchange.id)
        + " has "
        + Math.max(0, unfinished)
        + " unfinished task(s)"
        + (ready > 0 ? "; " + ready + " could start" : "")
        + (stillNanos > 0 ? "; none has finished for " + time(stillNanos) : "")
        + (graph.hasEnded() ? "; it has ended, and closes when nothing of it runs" : "");
  }

  static String time(long nanos) {
    long millis = TimeUnit.NANOSECONDS.toMillis(nanos);
    return millis < 10_000 ? millis + " ms" : millis / 1000 + " s";
  }
}
