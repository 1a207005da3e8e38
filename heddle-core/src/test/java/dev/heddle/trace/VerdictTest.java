package dev.heddle.trace;

import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Tasks sleep rather than compute, so that other processes hardly change the shares. */
class VerdictTest {
  private static Heddle.Builder workers(int count) {
    return Heddle.builder().settings(Settings.empty()).threads(count);
  }

  private static Heddle.Builder distant() {
    Settings delayed =
        Settings.empty()
            .with("message-delay", "20ms")
            .with("message-seed", "" + (Seeds.seed("VerdictTest") >>> 33));
    return workers(1).settings(delayed);
  }

  private static Verdict judge(Heddle.Builder runtime, int ranks, Consumer<Graph> program) {
    return judge(runtime, ranks, (_, graph) -> program.accept(graph));
  }

  private static Verdict judge(
      Heddle.Builder runtime, int ranks, BiConsumer<Heddle, Graph> program) {
    Heddle.RankProgram<Verdict> twice =
        heddle -> {
          Verdict verdict = null;
          // The first run loads the classes.
          for (int run = 0; run < 2; run++) {
            heddle.startTrace();
            heddle.run(graph -> program.accept(heddle, graph));
            verdict = heddle.stopTrace().verdict();
          }
          return verdict;
        };
    Verdict verdict = runtime.runOnRanks(ranks, twice).getFirst();
    double lost = Arrays.stream(Bottleneck.values()).mapToDouble(verdict::lostTo).sum();
    assertThat(verdict.utilization() + lost).isCloseTo(1, within(1e-9));
    assertThat(verdict.criticalPath()).isPositive();
    return verdict;
  }

  private static void expect(Verdict verdict, Bottleneck cause, String... words) {
    assertThat(verdict.bottleneck()).as("%s", verdict).isEqualTo(cause);
    assertThat(verdict.toString()).contains(words);
  }

  @Test
  void aChainIsBoundByTheCriticalPath() {
    Verdict verdict =
        judge(
            workers(4),
            1,
            graph -> {
              var x = graph.value(new int[1]);
              for (int i = 0; i < 20; i++) {
                graph.task("link", i).run(update(x), _ -> Thread.sleep(10));
                graph.task("aside", i).run(() -> Thread.sleep(1));
              }
            });
    expect(verdict, Bottleneck.CRITICAL_PATH, "4 workers", "of 20 tasks", "“link”");
    assertThat(verdict.criticalPath()).isBetween(Duration.ofMillis(200), verdict.elapsed());
  }

  @Test
  void aChainThroughTheProgramsWaitsIsACriticalPathToo() {
    Verdict verdict =
        judge(
            workers(4),
            1,
            graph -> {
              for (int i = 0; i < 4; i++) {
                graph.task("stage", i).run(() -> Thread.sleep(40));
                graph.await();
              }
            });
    expect(verdict, Bottleneck.CRITICAL_PATH, "of 4 tasks");
  }

  @Test
  void aParcelThatBouncesBetweenDistantRanksIsBoundByTransfers() {
    Verdict verdict =
        judge(
            distant(),
            2,
            graph -> {
              var ball = graph.dataSpace("ball", Integer.class, _ -> Layout.longs(16)).at(0);
              for (int i = 0; i < 30; i++) {
                graph.task("hit", i).at(Place.rank(i % 2)).run(update(ball), _ -> Thread.sleep(1));
              }
            });
    expect(verdict, Bottleneck.TRANSFERS, "from rank");
  }

  @Test
  void aCollectiveThatMovesDataCountsAsATransfer() {
    Verdict verdict =
        judge(
            distant(),
            2,
            (heddle, graph) -> {
              var x = graph.dataSpace("x", Integer.class, _ -> Layout.longs(16)).owner(Place::rank);
              for (int i = 0; i < 12; i++) {
                graph.broadcast(heddle.world(), i % 2, x::at);
              }
            });
    expect(verdict, Bottleneck.TRANSFERS, "waiting for data");
  }

  @Test
  void oneLongTaskAmongShortOnesIsImbalance() {
    Verdict verdict =
        judge(
            workers(4),
            1,
            graph -> {
              for (int i = 0; i < 16; i++) {
                int millis = i == 5 ? 250 : 2;
                graph.task("piece", i).run(() -> Thread.sleep(millis));
              }
            });
    expect(verdict, Bottleneck.IMBALANCE, "“piece[5]”");
  }

  @Test
  void tasksThatCrowdOneRankAreImbalance() {
    Verdict verdict =
        judge(
            workers(1),
            3,
            graph -> {
              for (int i = 0; i < 20; i++) {
                graph.task("piece", i).at(Place.rank(1)).run(() -> Thread.sleep(10));
              }
            });
    expect(verdict, Bottleneck.IMBALANCE, "The busiest, rank 1");
  }

  @Test
  void emptyTasksAreTooSmall() {
    Verdict verdict =
        judge(
            workers(2),
            1,
            graph -> {
              for (int i = 0; i < 50_000; i++) {
                graph.task("speck").run(() -> {});
              }
            });
    expect(verdict, Bottleneck.SMALL_TASKS, "Merge tasks");
  }

  @Test
  void slowSubmissionIsTheProgramsAndNotTheSmallTasks() {
    Verdict verdict =
        judge(
            workers(2),
            1,
            graph -> {
              for (int i = 0; i < 20; i++) {
                LockSupport.parkNanos(5_000_000);
                graph.task("speck").run(() -> {});
              }
            });
    expect(verdict, Bottleneck.PROGRAM, "had not yet submitted");
  }

  @Test
  void tasksThatFitOnlyOneAtATimeAreBoundByMemory() {
    Verdict verdict =
        judge(
            workers(4).memoryLimit(3 << 20),
            1,
            graph -> {
              for (int i = 0; i < 8; i++) {
                graph.task("big", i).run(scratch(Layout.bytes(2 << 20)), _ -> Thread.sleep(20));
              }
            });
    expect(verdict, Bottleneck.MEMORY, "memory-limit");
  }

  @Test
  void busyWorkersHaveNoBottleneck() {
    Verdict verdict =
        judge(
            workers(2),
            1,
            graph -> {
              CountDownLatch both = new CountDownLatch(2);
              for (int i = 0; i < 2; i++) {
                graph
                    .task("long", i)
                    .run(
                        () -> {
                          both.countDown();
                          both.await();
                          Thread.sleep(300);
                        });
              }
            });
    expect(verdict, Bottleneck.NONE, "No bottleneck.", "“long”");
  }
}
