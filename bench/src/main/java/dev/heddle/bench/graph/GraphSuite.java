package dev.heddle.bench.graph;

import static dev.heddle.bench.graph.Contender.COUNTERS;
import static dev.heddle.bench.graph.Contender.FUTURES;
import static dev.heddle.bench.graph.Contender.OPENMP;
import static dev.heddle.bench.graph.Contender.ORDERED;
import static dev.heddle.bench.graph.Contender.REPLAY;
import static dev.heddle.bench.graph.Contender.SERIAL;
import static dev.heddle.bench.graph.Contender.SPACES;
import static dev.heddle.bench.graph.Contender.STARPU;
import static dev.heddle.bench.graph.Contender.TBB;

import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Measurement;
import dev.heddle.cli.bench.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The smallest tasks at which Heddle and its peers still reach 75% of the machine's peak.
 *
 * <p>The rows directly under {@code graph} use a stencil. Each other pattern repeats them under a
 * name of its own, such as {@code graph.fft.spaces}; a quick run has those only if they are named.
 * A full run also plots the efficiency curves.
 */
public final class GraphSuite implements Suite {
  private static final String MAIN_GROUP = "graph";
  private static final int STEPS = 1000;

  private record Pairing(String name, Contender heddle, Contender peer, @Nullable Double target) {}

  private static final List<Pairing> PAIRINGS =
      List.of(
          new Pairing("ordered.openmp", ORDERED, OPENMP, 0.2),
          new Pairing("ordered.starpu", ORDERED, STARPU, 0.1),
          new Pairing("spaces", SPACES, TBB, 0.8),
          new Pairing("replay", REPLAY, COUNTERS, 1.0),
          new Pairing("futures", ORDERED, FUTURES, null),
          new Pairing("forkjoin", SPACES, COUNTERS, null));

  @Override
  public String name() {
    return MAIN_GROUP;
  }

  @Override
  public void run(Bench bench) throws Exception {
    Map<String, Contest> contests = new LinkedHashMap<>();
    try (var drivers = new Drivers(bench.threads())) {
      for (var entry : patterns(bench.threads()).entrySet()) {
        String group = entry.getKey();
        boolean extra = isExtra(bench, group);
        if (!selected(bench, group).isEmpty() && !(extra && bench.quick())) {
          int rounds = extra ? 3 : bench.quick() ? 9 : 15;
          contests.put(group, play(bench, group, entry.getValue(), rounds, drivers));
        }
      }
    }
    String plotNote = "";
    if (!bench.quick() && !contests.isEmpty()) {
      plotNote = plot(List.copyOf(contests.values()));
    }
    for (var contest : contests.entrySet()) {
      for (Pairing pairing : selected(bench, contest.getKey())) {
        addRow(bench, contest.getKey(), pairing, contest.getValue(), plotNote);
        plotNote = "";
      }
    }
  }

  /** Returns where the curves are, or why they are missing, which is not worth the measurements. */
  private static String plot(List<Contest> contests) {
    Path file = Path.of(System.getProperty("java.io.tmpdir"));
    try {
      file = Files.createTempFile("heddle-metg-", ".svg");
      Files.writeString(file, EfficiencyPlot.svg(contests));
      return "the efficiency curves are in " + file;
    } catch (IOException e) {
      return "cannot write the efficiency curves to " + file + ": " + e;
    }
  }

  /** Two threads get widths of 8 and 2; more threads get as many columns each. */
  private static Map<String, TaskPattern> patterns(int threads) {
    int narrow = Math.max(2, threads);
    int width = 4 * narrow;
    Map<String, TaskPattern> patterns = new LinkedHashMap<>();
    patterns.put(MAIN_GROUP, TaskPattern.stencil(width, STEPS));
    patterns.put("graph.narrow", TaskPattern.stencil(narrow, 4 * STEPS));
    patterns.put("graph.no-communication", TaskPattern.noCommunication(width, STEPS));
    patterns.put("graph.tree", TaskPattern.tree(width, STEPS));
    patterns.put("graph.fft", TaskPattern.fft(width, STEPS));
    patterns.put("graph.all-to-all", TaskPattern.allToAll(width, STEPS));
    return patterns;
  }

  /** A pattern that follows the main one, and was not asked for by name, gets less time. */
  private static boolean isExtra(Bench bench, String group) {
    return !group.equals(MAIN_GROUP) && bench.selects(MAIN_GROUP);
  }

  private static List<Pairing> selected(Bench bench, String group) {
    return PAIRINGS.stream().filter(pair -> bench.selects(group + "." + pair.name())).toList();
  }

  private static Contest play(
      Bench bench, String group, TaskPattern pattern, int rounds, Drivers drivers)
      throws Exception {
    bench.report(group, 0);
    Set<Contender> contenders =
        bench.quick() ? EnumSet.noneOf(Contender.class) : EnumSet.of(SERIAL);
    for (Pairing pairing : selected(bench, group)) {
      contenders.addAll(List.of(pairing.heddle(), pairing.peer()));
    }
    var contest = new Contest(pattern, contenders, drivers, bench.threads());
    contest.warmUp(Duration.ofMillis(isExtra(bench, group) ? 700 : 1500));
    for (int round = 0; round < rounds; round++) {
      bench.report(group, (round + 1.0) / (rounds + 2));
      contest.playRound(round);
    }
    if (!bench.quick()) {
      contest.completeCurves();
    }
    return contest;
  }

  private static void addRow(
      Bench bench, String group, Pairing pairing, Contest contest, String plotNote)
      throws Exception {
    Measurement row = bench.row(group + "." + pairing.name(), "µs METG", pairing.peer().label());
    if (group.equals(MAIN_GROUP) && pairing.target() != null) {
      row.atMost(pairing.target());
    }
    row.detail("pattern", contest.pattern()::toString);
    double[] heddle = contest.metgMicros(pairing.heddle());
    Optional<String> whyMissing = contest.whyMissing(pairing.peer());
    if (whyMissing.isPresent()) {
      row.rounds(0, 1).withoutPeer(() -> Measurement.median(heddle), whyMissing.get());
      return;
    }
    List<String> notes = new ArrayList<>();
    for (Contender side : List.of(pairing.heddle(), pairing.peer())) {
      String prefix = side == pairing.heddle() ? "heddle" : "peer";
      row.detail(prefix + "KernelNanos", () -> contest.kernelNanos(side));
      row.detail(prefix + "Curve", () -> pointsOf(contest.curve(side)));
      if (!contest.curve(side).reachedThreshold()) {
        notes.add(side.label() + " never reached 75%, so its METG is larger than shown");
      }
    }
    if (!plotNote.isEmpty()) {
      notes.add(plotNote);
    }
    row.note(() -> String.join("; ", notes)).record(heddle, contest.metgMicros(pairing.peer()));
  }

  private static List<List<Double>> pointsOf(Curve curve) {
    return curve.points().stream()
        .map(point -> List.of(point.granularityMicros(), point.efficiency()))
        .toList();
  }
}
