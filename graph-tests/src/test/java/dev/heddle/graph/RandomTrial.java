package dev.heddle.graph;

import static dev.heddle.graph.RandomProgram.PARCELS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.data.Scope;
import dev.heddle.device.Device;
import dev.heddle.graph.RandomProgram.Affine;
import dev.heddle.graph.RandomProgram.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One random program, run as a graph or as replays and compared with its sequential model. On
 * several ranks, each makes the same trial.
 */
final class RandomTrial {
  static final int REPLAYS = 6;

  // Options, to be set before the run.

  List<Device> devices;

  /** Whether the graph is this rank's alone. Not for replays. */
  boolean local;

  /** Whether something may end the run early, or fail tasks that the model does not. */
  boolean disturbed;

  /** Tells the causes of such failures. */
  Predicate<Throwable> injected = _ -> false;

  /**
   * Whether they may strike a task's definition. What that task was to write is then unknown, and a
   * wait for it blames whichever task failed first.
   */
  boolean losesDefinitions;

  /** The deadline of the graph, or of each replay. */
  @Nullable Duration timeout;

  /** Is told how to cancel the run, as soon as that is possible. */
  Consumer<Runnable> onOpen = _ -> {};

  Runnable onBody = () -> {};

  /** Runs all the calls of Heddle. What they gave is checked afterwards. */
  Consumer<Runnable> around = Runnable::run;

  /** Runs each step of a program, and each replay. */
  Consumer<Runnable> aroundStep = Runnable::run;

  boolean dawdles = true;
  boolean reportsProgress;

  private final Heddle heddle;
  private final SplittableRandom random;
  private final boolean withFailures;
  private SequentialModel model;
  private RandomProgramRun run;

  /** What each task saw in the graph, or in each replay that has ended. */
  private final List<long[]> seen = new ArrayList<>();

  private final List<long[]> expected = new ArrayList<>();

  RandomTrial(Heddle heddle, long seed, boolean withFailures) {
    this.heddle = heddle;
    this.random = new SplittableRandom(seed);
    this.withFailures = withFailures;
    devices = heddle.devices();
  }

  /** Returns how many bodies started while another was running. */
  int overlaps() {
    return run.overlaps.get();
  }

  /** Returns whether a wait has reported an injected failure. */
  boolean wasStruck() {
    return run != null && run.struck;
  }

  /** Like {@link #wasStruck}, or a wait or the end had more failures than it reports. */
  boolean mayBeStruck(Throwable end) {
    return wasStruck()
        || (run != null && run.mayHideFailures)
        || end.getSuppressed().length >= RandomProgramRun.MOST_SUPPRESSED
        || Arrays.stream(end.getSuppressed()).anyMatch(injected);
  }

  private int ranks() {
    return local ? 1 : heddle.ranks();
  }

  private void prepare(RandomProgram program, Graph graph, Scope scope) {
    run = new RandomProgramRun(program, graph, scope, devices, ranks());
    run.injected = injected;
    run.onBody = onBody;
    run.aroundStep = aroundStep;
    run.dawdles = dawdles;
  }

  private Graph open() {
    if (timeout == null) {
      return local ? heddle.localGraph() : heddle.graph();
    }
    return local ? heddle.localGraph(timeout) : heddle.graph(timeout);
  }

  /** Runs a program of so many steps. If it ends early, what it gave until then is checked. */
  RandomTrial runGraph(int length) {
    RandomProgram program = new RandomProgram(random, length, withFailures);
    model = new SequentialModel(program);
    try {
      around.accept(() -> submit(program));
    } finally {
      checkNothingIsWrong(program.tasks);
    }
    seen.add(run.seen);
    expected.add(model.seen);
    checkNothingIsMissing();
    return this;
  }

  private void submit(RandomProgram program) {
    try (Scope shared = heddle.scope();
        Graph graph = open()) {
      onOpen.accept(graph::cancel);
      if (reportsProgress) {
        graph.onProgress(Duration.ofMillis(1), _ -> {});
      }
      prepare(program, graph, random.nextBoolean() && !local ? shared : graph);
      run.submitAll(graph, program.steps);
      run.fetchHashes(graph::get);
    }
  }

  /**
   * Replays a recording, while parcels are set and read in between, failures come and go, and
   * ordinary graphs change and move the shared parcels.
   */
  void runReplays() {
    RandomProgram program = new RandomProgram(random, withFailures);
    // A short recording leaves more to the state in which it finds the parcels.
    List<Step> recorded = program.recordable(random.nextBoolean() ? 120 : random.nextInt(1, 20));
    int recordedTasks = program.tasks;
    List<Step> interlude = program.recordable(5);
    model = new SequentialModel(program);
    try {
      around.accept(() -> recordAndReplay(program, recorded, recordedTasks, interlude));
    } finally {
      checkNothingIsWrong(recordedTasks);
    }
    checkNothingIsMissing();
  }

  private void recordAndReplay(
      RandomProgram program, List<Step> recorded, int recordedTasks, List<Step> interlude) {
    boolean sharing = random.nextBoolean();
    // An early end reaches the ranks at different calls, and those on other graphs must match.
    boolean withInterludes = sharing && !(disturbed && ranks() > 1);
    try (Scope shared = heddle.scope();
        Recording recording =
            heddle.record(
                graph -> {
                  prepare(program, graph, sharing ? shared : graph);
                  run.submitAll(graph, recorded);
                })) {
      assertThat(run.bodies).as("bodies run while recording").hasValue(0);
      onOpen.accept(recording::cancel);
      for (int replay = 0; replay < REPLAYS; replay++) {
        run.plannedFailures = random.nextBoolean();
        model.plannedFailures = run.plannedFailures;
        if (withInterludes && random.nextBoolean()) {
          runInModel(interlude);
          try (Graph graph = heddle.graph()) {
            run.submitAll(graph, interlude);
            run.await(graph::await);
          }
        }
        aroundStep.accept(() -> replay(recording, recorded));
        checkNothingIsWrong(recordedTasks);
        seen.add(Arrays.copyOf(run.seen, recordedTasks));
        expected.add(Arrays.copyOf(model.seen, recordedTasks));
      }
    }
  }

  /** The model goes first, so that it is never behind a run that ends early. */
  private void replay(Recording recording, List<Step> recorded) {
    for (int parcel : someParcels()) {
      var put = new RandomProgram.Put(parcel, Affine.of(random.nextLong()));
      model.runAll(List.of(put));
      run.set(recording::set, put);
    }
    Arrays.fill(run.seen, 0);
    runInModel(recorded);
    run.await(timeout == null ? recording::replay : () -> recording.replay(timeout));
    run.fetchHashes(recording::get);
    for (int parcel : someParcels()) {
      model.runAll(List.of(new RandomProgram.Get(parcel)));
      run.get(recording::get, parcel);
    }
  }

  private void runInModel(List<Step> steps) {
    model.runAll(steps);
    model.runAll(List.of(new RandomProgram.Await()));
  }

  /** Returns no parcels, a few, or all. */
  private int[] someParcels() {
    int tenths = List.of(0, 2, 2, 10).get(random.nextInt(4));
    return IntStream.range(0, PARCELS).filter(_ -> random.nextInt(10) < tenths).toArray();
  }

  /** A failure only takes results away, so whatever a wait gave or a task read is the model's. */
  private void checkNothingIsWrong(int tasks) {
    if (run == null) {
      return;
    }
    for (int wait = 0; wait < run.answers.size(); wait++) {
      Object answer = run.answers.get(wait);
      if (!answer.equals(model.answers.get(wait)) && !isExcused(answer)) {
        throw new AssertionError(
            "Wait %d gave %s, not %s".formatted(wait, answer, model.answers.get(wait)));
      }
    }
    for (int task = 0; task < tasks; task++) {
      if (run.seen[task] != 0 && run.seen[task] != model.seen[task]) {
        throw new AssertionError(
            "Task %d read %d, not %d".formatted(task, run.seen[task], model.seen[task]));
      }
    }
  }

  private boolean isExcused(Object answer) {
    return answer.equals(RandomProgramRun.INJECTED)
        || (losesDefinitions && (answer.equals(SequentialModel.FAILED) || answer.equals("failed")));
  }

  private void checkNothingIsMissing() {
    assertThat(run.answers.size()).as("waits").isEqualTo(model.answers.size());
    // Ranks may disagree on whether a disturbance came in time, and so on whether to compare.
    if (run.struck || (disturbed && (ranks() > 1 || run.mayHideFailures))) {
      return;
    }
    List<Report> reports = reportsOfAllRanks(new Report(seen, run.bodies.get()));
    for (int i = 0; i < expected.size(); i++) {
      long[] merged = new long[expected.get(i).length];
      for (Report report : reports) {
        long[] own = report.seen.get(i);
        Arrays.setAll(merged, task -> own[task] != 0 ? own[task] : merged[task]);
      }
      assertThat(Arrays.mismatch(merged, expected.get(i)))
          .as("the first task that did not run in run %d", i)
          .isEqualTo(-1);
    }
    if (devices.isEmpty()) {
      assertThat(reports.stream().mapToLong(Report::bodies).sum())
          .as("bodies run")
          .isEqualTo(model.bodies);
    }
  }

  record Report(List<long[]> seen, int bodies) {}

  private List<Report> reportsOfAllRanks(Report own) {
    if (ranks() == 1) {
      return List.of(own);
    }
    List<Report> all = new ArrayList<>();
    try (Graph graph = heddle.graph()) {
      var reports = graph.objectSpace("report", Integer.class, Report.class);
      reports.owner(Owners.cyclic(ranks()));
      for (int rank = 0; rank < ranks(); rank++) {
        graph.set(reports.at(rank), own);
        all.add(graph.get(reports.at(rank)));
      }
    }
    return all;
  }
}
