package dev.heddle.graph;

import dev.heddle.graph.SoakRound.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;

/**
 * Runs rounds of random programs under faults until the time is up, and stops at the first wrong
 * result, unexplained exception, hang or leak. {@code docs/development.md} describes it.
 */
final class Soak {
  static final List<String> JVM_FLAGS = List.of(Leaks.FLAG, FullHeap.FLAG);

  private static final String USAGE =
      "usage: ./check --soak MINUTES [--tasks N] [--seed N] [--kinds KIND,...] [--round KIND:SEED]"
          + " [--fault FAULT]";
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final Duration REPORT_PERIOD = Duration.ofSeconds(30);
  private static final int LOOKS_FOR_LEAKS = 40;

  /** Kept, since the logging system would forget its level with it. */
  private static final Logger LOG = Logger.getLogger("dev.heddle");

  private final Map<Kind, SoakTally> tallies = new EnumMap<>(Kind.class);
  private final HangWatch watch;

  /** A plain field, since a thread may end for want of heap. */
  private volatile Throwable uncaught;

  /** Null until a round of each kind has loaded the libraries that stay. */
  private Leaks leaks;

  private Soak(Duration patience) {
    watch = new HangWatch(patience);
    LOG.setLevel(Level.SEVERE);
    Thread.setDefaultUncaughtExceptionHandler((_, thrown) -> uncaught = thrown);
  }

  public static void main(String[] arguments) {
    Duration length;
    long seed = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
    List<Kind> kinds = Stream.of(Kind.values()).filter(kind -> kind.share > 0).toList();
    SoakRound only = null;
    SoakFault fault = null;
    long tasks = Long.MAX_VALUE;
    try {
      if (arguments.length % 2 == 0 || !arguments[0].matches("\\d{1,6}(\\.\\d+)?")) {
        throw new IllegalArgumentException("Give a number of minutes, and a value for each option");
      }
      length = Duration.ofMillis((long) (Double.parseDouble(arguments[0]) * 60_000));
      for (int i = 1; i < arguments.length; i += 2) {
        String value = arguments[i + 1];
        switch (arguments[i]) {
          case "--tasks" -> tasks = Long.parseLong(value);
          case "--seed" -> seed = Long.parseLong(value);
          case "--kinds" -> kinds = Stream.of(value.split(",", -1)).map(Kind::parse).toList();
          case "--round" -> only = SoakRound.parse(value);
          case "--fault" -> fault = SoakFault.parse(value);
          default -> throw new IllegalArgumentException("There is no option " + arguments[i]);
        }
      }
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage() + "\n" + USAGE);
      System.exit(2);
      return;
    }
    System.out.println("Soaking with " + (only == null ? "--seed " + seed : "--round " + only));
    SoakRound repeated = only;
    SoakFault always = fault;
    Function<Kind, SoakRound> drawn = only == null ? rounds(seed) : _ -> repeated;
    Function<Kind, SoakRound> rounds = drawn.andThen(round -> round.with(always));
    List<Kind> chosen = only == null ? kinds : List.of(only.kind());
    long enough = tasks;
    exitAfter(() -> new Soak(PATIENCE).run(chosen, rounds, length, enough));
  }

  interface Action {
    void run() throws Exception;
  }

  /** Ends the process at once after a failure, since a hang may hold up its shutdown hooks. */
  private static void exitAfter(Action action) {
    try {
      action.run();
    } catch (Throwable failure) {
      failure.printStackTrace(System.out);
      System.out.flush();
      Runtime.getRuntime().halt(1);
    }
  }

  /** Gives each kind its own sequence of rounds, so that timing changes only how many are run. */
  private static Function<Kind, SoakRound> rounds(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Map<Kind, SplittableRandom> seeds = new EnumMap<>(Kind.class);
    for (Kind kind : Kind.values()) {
      seeds.put(kind, random.split());
    }
    return kind -> new SoakRound(kind, seeds.get(kind).nextLong(Long.MAX_VALUE), null);
  }

  /** Runs two rounds of each kind, and then more until the time or the tasks are reached. */
  private void run(List<Kind> wanted, Function<Kind, SoakRound> rounds, Duration length, long tasks)
      throws Exception {
    long start = System.nanoTime();
    List<Kind> kinds = new ArrayList<>();
    for (Kind kind : wanted) {
      if (kind.isAvailable()) {
        run(rounds.apply(kind));
        kinds.add(kind);
      }
    }
    if (kinds.isEmpty()) {
      throw new IllegalStateException("None of " + wanted + " can run here");
    }
    leaks = new Leaks();
    for (Kind kind : kinds) {
      // A job looks for its own leaks.
      if (kind != Kind.MPI) {
        run(rounds.apply(kind));
      }
    }
    long reports = 0;
    for (Duration spent = since(start);
        spent.compareTo(length) < 0 && total(SoakTally.TASKS) < tasks;
        spent = since(start)) {
      if (spent.dividedBy(REPORT_PERIOD) > reports) {
        reports = spent.dividedBy(REPORT_PERIOD);
        System.out.printf("%d s: %,d tasks%n", spent.toSeconds(), total(SoakTally.TASKS));
      }
      run(rounds.apply(Collections.min(kinds, Comparator.comparingDouble(this::timePerShare))));
    }
    tallies.forEach((kind, tally) -> System.out.println(kind + ": " + tally));
    System.out.println("Bytes since the first rounds: " + leaks.growth());
    System.out.printf(
        "Passed: %,d tasks on %,d runtimes in %d s%n",
        total(SoakTally.TASKS), total(SoakTally.RUNTIMES), since(start).toSeconds());
  }

  private static Duration since(long nanos) {
    return Duration.ofNanos(System.nanoTime() - nanos);
  }

  private double timePerShare(Kind kind) {
    return tally(kind).get(SoakTally.MILLISECONDS) / (double) kind.share;
  }

  private SoakTally tally(Kind kind) {
    return tallies.computeIfAbsent(kind, _ -> new SoakTally());
  }

  private long total(String what) {
    return tallies.values().stream().mapToLong(tally -> tally.get(what)).sum();
  }

  private void run(SoakRound round) {
    long start = System.nanoTime();
    SoakTally tally = tally(round.kind());
    check(round, () -> round.run(tally, watch, leaks != null));
    tally.add(SoakTally.ROUNDS, 1);
    tally.add(SoakTally.MILLISECONDS, since(start).toMillis());
  }

  /** Runs the work of a round, and then looks for leaks. */
  private void check(SoakRound round, Action work) {
    blame(round, work);
    if (leaks != null && round.kind().usesStandIn()) {
      // It never frees a handle, so that none comes twice, and it keeps its own list of leaks.
      blame(round, leaks::excuseLibraries);
    }
    blame(round, this::checkNothingIsLeft);
  }

  private void checkNoThreadDied() {
    if (uncaught != null) {
      throw new AssertionError("A thread ended with an exception", uncaught);
    }
  }

  private void checkNothingIsLeft() throws Exception {
    checkNoThreadDied();
    List<String> found = leaks == null ? List.of() : leaks.find(LOOKS_FOR_LEAKS);
    if (!found.isEmpty()) {
      throw new AssertionError("Leaked: " + String.join("; ", found));
    }
  }

  /** Names the round if the action fails. */
  static void blame(SoakRound round, Action action) {
    try {
      action.run();
    } catch (Exception | AssertionError failure) {
      throw new AssertionError("To repeat this round: ./check --soak 1 --round " + round, failure);
    }
  }

  /** One process of a round on MPI. Its arguments are that round's seed and any fault. */
  static final class Rank {
    static final String TALLY = "tally ";
    private static final int ROUNDS = 5;

    private Rank() {}

    public static void main(String[] arguments) {
      SoakFault fault = arguments.length > 1 ? SoakFault.parse(arguments[1]) : null;
      SoakRound job = new SoakRound(Kind.MPI, Long.parseLong(arguments[0]), fault);
      exitAfter(
          () -> {
            Soak soak = new Soak(PATIENCE.dividedBy(2));
            SoakTally tally = new SoakTally();
            Function<Kind, SoakRound> rounds = rounds(job.seed());
            for (int round = 0; round < ROUNDS; round++) {
              SoakRound own = rounds.apply(Kind.MPI_RANK).with(fault);
              blame(job, () -> own.run(tally, soak.watch, soak.leaks != null));
              if (own.isLastOfJob(tally)) {
                blame(job, soak::checkNoThreadDied);
                break;
              }
              blame(job, soak::checkNothingIsLeft);
              if (soak.leaks == null) {
                soak.leaks = new Leaks();
              }
            }
            System.out.println(TALLY + tally);
          });
    }
  }
}
