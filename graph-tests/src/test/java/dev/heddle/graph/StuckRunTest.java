package dev.heddle.graph;

import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.LogLines;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What snapshots and the watchdog say of graphs that make no progress. */
class StuckRunTest {
  private static final Layout WORD = Layout.longs(1);
  private static final String REPORT = "A graph has finished no task";

  private final CompletableFuture<Void> release = new CompletableFuture<>();
  @AutoClose private final LogLines log = new LogLines();

  @AfterEach
  void releaseBodies() {
    release.complete(null);
  }

  private void hang() {
    release.join();
  }

  private static Heddle.Builder options() {
    return Heddle.builder().device("none").threads(2).donate(false);
  }

  private static Heddle.Builder watched(String patience) {
    return options().settings(Settings.empty().with("watchdog", patience));
  }

  /** Waits for a snapshot that has all the texts, in this order. */
  private static String awaitSnapshot(Heddle heddle, String... texts) throws InterruptedException {
    Pattern wanted =
        Pattern.compile(
            Arrays.stream(texts).map(Pattern::quote).collect(Collectors.joining(".*")),
            Pattern.DOTALL);
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(40);
    String snapshot = heddle.snapshot();
    while (!wanted.matcher(snapshot).find() && System.nanoTime() < deadline) {
      Thread.sleep(5);
      snapshot = heddle.snapshot();
    }
    assertThat(snapshot).containsSubsequence(texts);
    return snapshot;
  }

  /** Submits to a graph, checks its snapshot, and lets it finish. */
  private String check(Heddle.Builder options, Consumer<Graph> program, String... texts)
      throws InterruptedException {
    try (Heddle heddle = options.start();
        Graph graph = heddle.graph()) {
      String snapshot;
      try {
        program.accept(graph);
        snapshot = awaitSnapshot(heddle, texts);
      } finally {
        release.complete(null);
        graph.await();
      }
      return snapshot;
    }
  }

  /** Ends the wait of the bodies once the watchdog has said something, and returns that. */
  private CompletableFuture<String> releaseOnReport(String text) {
    var report = new CompletableFuture<String>();
    Thread.startVirtualThread(
        () -> {
          try {
            report.complete(log.await(text));
          } catch (InterruptedException e) {
            report.completeExceptionally(e);
          }
          release.complete(null);
        });
    return report;
  }

  @Test
  void aRunningTaskComesWithItsStackAndBeforeThoseThatWaitForIt() throws Exception {
    check(
        options(),
        graph -> {
          var x = graph.parcel("x", WORD);
          var y = graph.parcel("y", WORD);
          Task first = graph.task("load", 7).run(read(x), write(y), (_, _) -> hang());
          graph.task("overwrite").run(write(x), _ -> {});
          graph.task("use").run(read(y), _ -> {});
          graph.task("reuse").run(read(x), _ -> {});
          graph.task("last").after(first).run(() -> {});
        },
        "A graph has 5 unfinished task(s)\n",
        "load[7] runs on thread",
        "StuckRunTest.hang(",
        "overwrite waits for load[7] to read x",
        "use waits for load[7] to write y",
        "last waits for the task load[7]",
        "reuse waits for overwrite to write x",
        "is not waiting for it");
  }

  @Test
  void tasksAtACommuteGateNameItsHolder() throws Exception {
    var entered = new CompletableFuture<Void>();
    check(
        options(),
        graph -> {
          var sum = graph.parcel("sum", WORD);
          graph
              .task("holder")
              .run(
                  commute(sum),
                  _ -> {
                    entered.complete(null);
                    hang();
                  });
          entered.join();
          graph.task("next").run(commute(sum), _ -> {});
          graph.task("total").run(read(sum), _ -> {});
        },
        "holder runs",
        "next waits for holder to end its turn at sum",
        "total waits for commute[sum] to write sum");
  }

  @Test
  void contributorsThatAreTooFarAheadNameTheOldest() throws Exception {
    BinaryOperator<Integer> add = Integer::sum;
    check(
        options(),
        graph -> {
          var sum = graph.value(0);
          var started = new CompletableFuture<Void>();
          for (int i = 0; i < 1026; i++) {
            boolean first = i == 0;
            graph
                .task("part", i)
                .run(
                    reduce(sum, add).access(),
                    out -> {
                      if (first) {
                        started.complete(null);
                        hang();
                      }
                      out.set(1);
                    });
            started.join();
          }
        },
        "3 unfinished",
        "part[0] runs",
        "part[1024] waits for part[0] to contribute to");
  }

  @Test
  void whatNoTaskIsBringingIsNamed() throws Exception {
    check(
        options().memoryLimit(4 << 20),
        graph -> {
          var entered = new CompletableFuture<Void>();
          Layout half = Layout.bytes(2 << 20);
          graph
              .task("hog")
              .run(
                  Use.scratch(half),
                  _ -> {
                    entered.complete(null);
                    hang();
                  });
          entered.join();
          graph.task("hungry").run(Use.scratch(half), _ -> {});
          graph.task("download").after(release).run(() -> {});
          var late = graph.signalSpace("late", Integer.class).once().at(0);
          graph.task("orphan").after(late).run(() -> {});
          var maker = graph.taskSpace("maker", Integer.class);
          maker.define((_, task) -> task.run(write(late), _ -> {}));
          graph.task("trigger").after(release).run(() -> maker.create(0));
        },
        "hog runs",
        "orphan waits for late[0], which no task writes",
        "download waits for a CompletionStage",
        "hungry waits for 2097152 bytes of memory");
  }

  @Test
  void namesCannotForgeLinesAndManyTasksTakeFewOfThem() throws Exception {
    Object spiteful =
        new Object() {
          @Override
          public String toString() {
            throw new UnsupportedOperationException();
          }
        };
    String snapshot =
        check(
            options().window(100_000),
            graph -> {
              var x = graph.parcel("x\r\nRank 3:", WORD);
              graph.task("a\nRank 9:\u001b[2J", "k".repeat(100_000)).run(update(x), _ -> hang());
              graph.task("odd", spiteful).run(update(x), _ -> {});
              for (int i = 0; i < 50_000; i++) {
                graph.task("step\n", i).run(update(x), _ -> {});
              }
            },
            "a␊Rank 9:␛[2J[kkk",
            "toString threw",
            "step␊[2] waits for step␊[1] to write x␍␊Rank 3:",
            "and at least");
    assertThat(snapshot).hasSizeLessThan(10_000).doesNotContain("\r", "\u001b", "\nRank");
  }

  @Test
  void ofManyBodiesAtOneLockItsHolderComesFirst() throws Exception {
    Object lock = new Object();
    var held = new CompletableFuture<Void>();
    check(
        options(),
        graph -> {
          for (int i = 0; i < 20; i++) {
            graph
                .task("victim", i)
                .blocking()
                .after(held)
                .run(
                    () -> {
                      synchronized (lock) {
                        hang();
                      }
                    });
          }
          graph
              .task("holder")
              .run(
                  () -> {
                    synchronized (lock) {
                      held.complete(null);
                      hang();
                    }
                  });
        },
        "holder runs",
        "victim[0] runs on thread",
        "(BLOCKED)",
        "and 17 more at the same place");
  }

  @Test
  void theWatchdogSpeaksWhenTheWaitingThreadItselfSpinsInABody() {
    var report = releaseOnReport("spin[1] runs on thread \"" + Thread.currentThread().getName());
    try (Heddle heddle = watched("50ms").threads(1).donate(true).start();
        Graph graph = heddle.graph()) {
      // A pause before the wait lets a stand-in take the task, so that one only ends.
      Thread waiter = Thread.currentThread();
      while (!report.isDone()) {
        graph
            .task("spin", 1)
            .run(
                () -> {
                  while (Thread.currentThread().equals(waiter) && !release.isDone()) {
                    Thread.onSpinWait();
                  }
                });
        graph.await();
      }
    }
    assertThat(report.join()).startsWith(REPORT).contains("(RUNNABLE)", "StuckRunTest.lambda$");
  }

  @Test
  void itSpeaksOfAReplay() {
    var report = releaseOnReport("first runs");
    try (Heddle heddle = watched("50ms").start()) {
      var x = heddle.parcel("x", WORD);
      Consumer<Graph> step =
          graph -> {
            graph.task("first").run(update(x), _ -> hang());
            graph.task("second").run(read(x), _ -> {});
          };
      try (Recording recording = heddle.record(step)) {
        recording.replay();
      }
    }
    assertThat(report.join()).contains("second waits for first to write x");
  }

  @Test
  void itSpeaksOfAWaitForTheOutsideWhichIsNoError() {
    var report = releaseOnReport("download waits for a CompletionStage");
    try (Heddle heddle = watched("50ms").start();
        Graph graph = heddle.graph()) {
      var x = graph.value(0);
      graph.task("download").after(release).run(write(x).access(), out -> out.set(4));
      assertThat(graph.get(x)).isEqualTo(4);
    }
    assertThat(report.join()).containsSubsequence("waits in get or set", "StuckRunTest.itSpeaks");
  }

  @Test
  void itSpeaksWhileACloseWaitsForABody() {
    var report = releaseOnReport("it has ended");
    var entered = new CompletableFuture<Void>();
    try (Heddle heddle = watched("50ms").start()) {
      heddle
          .graph()
          .task("deaf")
          .run(
              () -> {
                entered.complete(null);
                hang();
              });
      entered.join();
    }
    assertThat(report.join()).contains("deaf runs");
  }

  @Test
  void itIsSilentWhileTasksFinishOrNothingIsAskedAndThenSleeps() throws Exception {
    try (Heddle heddle = watched("1s").threads(1).start()) {
      var watchdog = new CompletableFuture<Thread>();
      try (Graph idle = heddle.graph();
          Graph graph = heddle.graph()) {
        // Fewer tasks than a worker runs before it reports its count.
        var x = graph.parcel("x", WORD);
        for (int i = 0; i < 50; i++) {
          graph.task("slow", i).run(update(x), _ -> Thread.sleep(35));
        }
        graph.await();
        idle.await();
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().endsWith("-watchdog"))
            .forEach(watchdog::complete);
      }
      while (watchdog.resultNow().getState() != Thread.State.WAITING) {
        Thread.sleep(10);
      }
      assertThat(log.containing(REPORT)).isEmpty();
      assertThat(heddle.snapshot()).isEqualTo("No graph is open.");
    }
  }

  @Test
  void aKernelThatDoesNotEndIsNamedWithItsTask() throws Exception {
    // A CPU device shares the host's addresses.
    Kernel spin =
        Kernel.of(
            "spin",
            """
            KERNEL void spin(long flag, GLOBAL long* x) {
              while (*(volatile GLOBAL long*) flag == 0) {}
              *x = 1;
            }
            """);
    MemorySegment flag = WORD.allocate(Arena.ofAuto());
    var _ = release.thenRun(() -> flag.set(JAVA_LONG, 0, 1));
    var report = releaseOnReport("endless has kernel spin on");
    Settings settings = dev.heddle.testkit.device.Pocl.devices(1).with("watchdog", "50ms");
    try (Heddle heddle = Heddle.builder().settings(settings).start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", WORD);
      graph.task("endless").kernel(spin, Grid.of(1, 1), flag.address(), write(x)).run();
      graph.task("print").run(read(x), _ -> {});
      graph.await();
    }
    assertThat(report.join()).contains("print waits for endless to write x");
  }

  /** Makes the last rank's only worker hang in a task whose output rank 0 needs. */
  private void hangOnLastRank(Heddle heddle, Graph graph) {
    var x = graph.parcel("x", WORD);
    graph.task("make").at(Place.rank(heddle.ranks() - 1)).run(write(x), _ -> hang());
    graph.task("use").at(Place.rank(0)).run(read(x), _ -> {});
  }

  @Test
  void oneRankSeesAllAndTheStuckOneComesFirst() {
    options()
        .threads(1)
        .donate(true)
        .runOnRanks(
            3,
            heddle -> {
              try (Graph graph = heddle.graph()) {
                hangOnLastRank(heddle, graph);
                if (heddle.rank() == 1) {
                  try {
                    awaitSnapshot(
                        heddle,
                        "Rank 2:",
                        "make runs on thread",
                        "StuckRunTest.hang(",
                        "send[x] waits for make to write x",
                        "Rank 1:",
                        "is not waiting for it",
                        "Rank 0:",
                        "receive[x] waits for x from rank 2",
                        "use waits for receive[x] to write x",
                        "waits for all tasks");
                  } finally {
                    release.complete(null);
                  }
                }
                graph.await();
              }
              return 0;
            });
  }

  @Test
  void aSendThatIsNotTakenIsShownAndSoIsTheRankThatHasNoGraph() {
    options()
        .runOnRanks(
            2,
            heddle -> {
              if (heddle.rank() == 1) {
                hang();
              }
              try (Graph graph = heddle.graph()) {
                var x = graph.parcel("x", Layout.bytes(1 << 20));
                graph.task("make").at(Place.rank(0)).run(write(x), _ -> {});
                graph.task("use").at(Place.rank(1)).run(read(x), _ -> {});
                if (heddle.rank() == 0) {
                  try {
                    awaitSnapshot(
                        heddle,
                        "send[x] waits for rank 1 to take it",
                        "No graph of all ranks is open",
                        "StuckRunTest.hang(");
                  } finally {
                    release.complete(null);
                  }
                }
                graph.await();
              }
              return 0;
            });
  }

  @Test
  void aCollectiveNamesTheMemberThatIsLate() {
    options()
        .runOnRanks(
            2,
            heddle -> {
              try (Graph graph = heddle.graph()) {
                var x = graph.dataSpace("x", Integer.class, _ -> WORD).owner(Place::rank);
                graph.task("make").run(write(x.at(1)), _ -> hang());
                graph.barrier(heddle.world(), x::at);
                graph.task("use").run(read(x.at(0)), _ -> {});
                if (heddle.rank() == 0) {
                  try {
                    awaitSnapshot(
                        heddle,
                        "make runs",
                        "is not ready",
                        "barrier[1] waits for make to write x[1]",
                        "Rank 0:",
                        "barrier[0] is in its collective",
                        "use waits for barrier[0] to write x[0]");
                  } finally {
                    release.complete(null);
                  }
                }
                graph.await();
              }
              return 0;
            });
  }

  @Test
  void aRankThatCannotAnswerIsNamed() {
    var entered = new CountDownLatch(1);
    // The rank's answer needs this key's text.
    Object key =
        new Object() {
          @Override
          public String toString() {
            hang();
            return "key";
          }
        };
    options()
        .runOnRanks(
            2,
            heddle -> {
              if (heddle.rank() == 1) {
                try (Graph graph = heddle.localGraph()) {
                  graph.task("mute", key).after(release).run(() -> {});
                  entered.countDown();
                  graph.await();
                }
                return 0;
              }
              entered.await();
              String snapshot = heddle.snapshot(Duration.ofMillis(100));
              release.complete(null);
              assertThat(snapshot).startsWith("No answer came from rank 1.\nRank 0:");
              return 0;
            });
  }

  @Test
  void theWatchdogGivesOneReportOfAllRanksAndOfManyShowsAFew() {
    var report = releaseOnReport("make runs");
    watched("200ms")
        .threads(1)
        .runOnRanks(
            10,
            heddle -> {
              heddle.run(graph -> hangOnLastRank(heddle, graph));
              return 0;
            });
    assertThat(report.join())
        .containsSubsequence(REPORT, "Rank 9:", "make runs", "Not shown: ranks");
    assertThat(log.containing("make runs")).hasSizeLessThan(4);
  }

  @Test
  void aRankThatWaitsWhileAnotherFinishesTasksIsNotStuck() {
    watched("1s")
        .runOnRanks(
            2,
            heddle -> {
              try (Graph graph = heddle.graph()) {
                var x = graph.parcel("x", WORD);
                IntStream.range(0, 60)
                    .forEach(
                        i ->
                            graph
                                .task("slow", i)
                                .at(Place.rank(1))
                                .run(update(x), _ -> Thread.sleep(35)));
                graph.await();
              }
              return 0;
            });
    assertThat(log.containing(REPORT)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void theWatchdogReportsAllRanksOfAnMpiJob(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(2, StuckRunTest.class);
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output())
        .containsSubsequence(REPORT, "Rank 1:", "make runs", "Rank 0:", "use waits");
  }

  /** Runs one rank of a job that hangs until rank 0 has logged why, and cancels the graph. */
  public static void main(String[] arguments) throws InterruptedException {
    try (var log = new LogLines();
        Heddle heddle = watched("200ms").threads(1).donate(true).start();
        Graph graph = heddle.graph()) {
      var x = graph.parcel("x", WORD);
      Task make = graph.task("make").at(Place.rank(1));
      make.run(
          write(x),
          _ -> {
            while (!make.cancelled()) {
              Thread.sleep(5);
            }
          });
      graph.task("use").at(Place.rank(0)).run(read(x), _ -> {});
      if (heddle.rank() == 0) {
        System.out.println(log.await("make runs"));
        graph.cancel();
      }
      assertThatThrownBy(graph::await).isInstanceOf(GraphCancelledException.class);
    }
  }
}
