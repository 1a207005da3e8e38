package dev.heddle.graph.internal;

import dev.heddle.machine.internal.Ids;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Finds out why the ranks of a graph cannot go on, and ends it with one report. Rank 0 asks every
 * rank for its latest calls and for what its tasks lack. If the calls differ, that is the cause.
 */
final class Inquiry {
  private final OpenGraph graph;
  private final Exchange exchange;
  private final AtomicBoolean complained = new AtomicBoolean();

  // On rank 0; guarded by this monitor.
  private boolean begun;
  private boolean stalled;
  private final Map<Integer, Notes.Account> accounts = new TreeMap<>();

  Inquiry(OpenGraph graph, Exchange exchange) {
    this.graph = graph;
    this.exchange = exchange;
  }

  /** Reports that some rank's program differs from this one's. */
  void complain() {
    if (!complained.getAndSet(true)) {
      exchange.cluster.post(0, new Notes.Complaint(exchange.id));
    }
  }

  void begin(boolean nothingRuns) {
    synchronized (this) {
      if (begun) {
        return;
      }
      begun = true;
      stalled = nothingRuns;
    }
    for (int rank = 0; rank < exchange.cluster.size; rank++) {
      exchange.cluster.post(rank, new Notes.Question(exchange.id, nothingRuns));
    }
  }

  void answer(Notes.Question question) {
    boolean starving = question.stalled() && !graph.memoryQueue.isEmpty();
    String lacks =
        starving ? Diagnosis.memory(graph) : question.stalled() ? Diagnosis.stuckTasks(graph) : "";
    List<RemoteFailure> failures = RemoteFailure.of(graph.failures.list(), exchange.rank);
    Notes.Account account;
    synchronized (exchange.program) {
      Program program = exchange.program;
      account =
          new Notes.Account(
              exchange.id,
              program.calls(),
              program.roots(),
              program.latest(),
              lacks,
              starving,
              failures);
    }
    exchange.cluster.post(0, account);
  }

  void accept(int source, Notes.Account account) {
    boolean nothingRuns;
    synchronized (this) {
      accounts.put(source, account);
      if (accounts.size() < exchange.cluster.size) {
        return;
      }
      nothingRuns = stalled;
    }
    String mismatch = findMismatch();
    if (mismatch == null && nothingRuns) {
      mismatch = findOtherRoots();
    }
    if (mismatch != null || !nothingRuns) {
      String report = Objects.requireNonNullElse(mismatch, "");
      exchange.endEverywhere(
          Ending.Kind.MISMATCHED, "The ranks did not make the same calls." + report, List.of());
    } else if (accounts.values().stream().anyMatch(Notes.Account::starving)) {
      exchange.endEverywhere(Ending.Kind.OUT_OF_MEMORY, lacks(true).strip(), List.of());
    } else {
      exchange.endEverywhere(
          Ending.Kind.STALLED,
          "The graph has stalled: no task can run." + lacks(false),
          accounts.values().stream()
              .map(Notes.Account::failures)
              .reduce(List.of(), RemoteFailure::earliest));
    }
  }

  /** Lists the ranks with a root cause first: those with a task that waits for no other rank. */
  private String lacks(boolean starving) {
    List<String> parts =
        accounts.entrySet().stream()
            .filter(entry -> entry.getValue().starving() == starving)
            .filter(entry -> !entry.getValue().lacks().isEmpty())
            .sorted(Comparator.comparing(entry -> !entry.getValue().lacks().contains("no task")))
            .map(entry -> "On rank " + entry.getKey() + ":" + indent(entry.getValue().lacks()))
            .toList();
    return Diagnosis.list(parts, parts.size());
  }

  private static String indent(String text) {
    return (text.startsWith("\n") ? "" : " ") + text.replace("\n", "\n  ");
  }

  /** Describes the first remembered call on which some ranks differ, if there is one. */
  private @Nullable String findMismatch() {
    TreeMap<Long, Map<Integer, Program.Call>> byNumber = new TreeMap<>();
    accounts.forEach(
        (rank, account) -> {
          long number = account.calls() - account.latest().size();
          for (Program.Call call : account.latest()) {
            byNumber.computeIfAbsent(++number, _ -> new TreeMap<>()).put(rank, call);
          }
        });
    for (var entry : byNumber.entrySet()) {
      Map<Program.Call, List<Integer>> versions = new LinkedHashMap<>();
      entry
          .getValue()
          .forEach(
              (rank, call) -> versions.computeIfAbsent(call, _ -> new ArrayList<>()).add(rank));
      if (versions.size() > 1) {
        long number = entry.getKey();
        Set<Integer> before = byNumber.getOrDefault(number - 1, Map.of()).keySet();
        return describe(
            number, number == 1 || before.containsAll(entry.getValue().keySet()), versions);
      }
    }
    return null;
  }

  /** Describes ranks that have come to rest with different roots, unless something else is why. */
  private @Nullable String findOtherRoots() {
    Map<Long, List<Integer>> versions = new LinkedHashMap<>();
    accounts.forEach(
        (rank, account) ->
            versions.computeIfAbsent(account.roots(), _ -> new ArrayList<>()).add(rank));
    if (versions.size() == 1
        || accounts.values().stream()
            .anyMatch(one -> one.starving() || !one.failures().isEmpty())) {
      return null;
    }
    return " The roots of their task spaces, or the owners of those, differ between "
        + String.join(" and ", versions.values().stream().map(Inquiry::name).toList());
  }

  private static String describe(
      long number, boolean first, Map<Program.Call, List<Integer>> versions) {
    boolean alike = versions.keySet().stream().map(Program.Call::text).distinct().count() == 1;
    List<String> lines =
        versions.entrySet().stream()
            .sorted(Comparator.comparingInt(version -> version.getValue().size()))
            .map(version -> name(version.getValue()) + ": " + version.getKey().text())
            .toList();
    return " They parted at call %d%s%s:%s"
        .formatted(
            number,
            first ? "" : " or before",
            alike && first
                ? ", where the data or the place differs, or the body of a task without a key"
                : "",
            Diagnosis.list(lines, lines.size()));
  }

  static String name(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + Ids.format(ranks);
  }
}
