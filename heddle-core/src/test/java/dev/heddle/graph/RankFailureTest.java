package dev.heddle.graph;

import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.InProcess.longs;
import static dev.heddle.graph.InProcess.options;
import static dev.heddle.graph.InProcess.thrownOnRanks;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.cluster.Owners;
import dev.heddle.cluster.RemoteRankException;
import dev.heddle.copy.Layout;
import dev.heddle.machine.Place;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RankFailureTest {
  @Test
  void aTasksExceptionReachesEveryRankWithItsNameRankAndCause() {
    List<Throwable> thrown =
        thrownOnRanks(
            options(),
            6,
            (heddle, graph) -> {
              var cells = longs(heddle, graph, "cell");
              graph
                  .task("price", 7)
                  .run(
                      write(cells.at(5)),
                      _ -> {
                        throw new StackOverflowError("é".repeat(50_000)) {
                          @Override
                          public synchronized Throwable getCause() {
                            return new ArithmeticException("deep");
                          }
                        };
                      });
              graph.task("after").run(read(cells.at(5)), write(cells.at(1)), (_, _) -> {});
            });
    for (int rank = 0; rank < 6; rank++) {
      var failed = (TaskFailedException) thrown.get(rank);
      assertThat(failed).hasMessageStartingWith("Task price[7] failed on rank 5:");
      assertThat(List.of(failed.taskName(), failed.taskKey(), failed.rank()))
          .containsExactly("price", 7, 5);
      assertThat(failed.getSuppressed()).isEmpty();
      assertThat(failed.getCause())
          .isInstanceOf(rank == 5 ? StackOverflowError.class : RemoteRankException.class)
          .hasMessageStartingWith("ééé");
      if (failed.getCause() instanceof RemoteRankException remote) {
        assertThat(remote.className()).isEqualTo(thrown.get(5).getCause().getClass().getName());
      }
      assertThat(failed.getCause().getCause()).hasToString("java.lang.ArithmeticException: deep");
      assertThat(failed.getCause().getStackTrace()[0].getFileName())
          .isEqualTo("RankFailureTest.java");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRankThatWithholdsATaskIsNamedOnEveryRank(boolean tasksShareData) {
    List<Throwable> thrown =
        thrownOnRanks(
            options().window(8),
            4,
            (heddle, graph) -> {
              var cells = longs(heddle, graph, "cell");
              for (int step = 1; step < 40; step++) {
                if (step != 18 || heddle.rank() != 2) {
                  var input = cells.at(tasksShareData ? step - 1 : step + 100);
                  graph.task("step", step).run(read(input), write(cells.at(step)), (_, _) -> {});
                }
              }
            });
    assertThat(thrown).hasOnlyElementsOfType(GraphMismatchException.class);
    assertThat(thrown.stream().map(Throwable::getMessage).distinct())
        .singleElement()
        .asString()
        .contains("call 18", "rank 2: step[19]", "step[18]");
  }

  @Test
  void ranksThatDisagreeOnAnOwnerGetAnErrorAndNoData() {
    List<Throwable> thrown =
        thrownOnRanks(
            options(),
            2,
            (heddle, graph) -> {
              var cell = longs(heddle, graph, "cell").at(heddle.rank());
              graph.task("fill").run(write(cell), out -> store(out, 1));
              graph.get(cell);
            });
    assertThat(thrown)
        .allSatisfy(e -> assertThat(e).hasMessageContaining("the data or the place differs"));
  }

  @Test
  void aRankThatLeavesAfterAGetIsNamed() {
    List<Throwable> thrown =
        options()
            .runOnRanks(
                3,
                heddle ->
                    catchThrowable(
                        () -> {
                          try (Graph graph = heddle.graph()) {
                            graph.get(graph.value(1));
                            if (heddle.rank() != 1) {
                              graph.await();
                            }
                          }
                        }));
    assertThat(thrown).allSatisfy(e -> assertThat(e).hasMessageContaining("rank 1: close"));
  }

  @Test
  void aRankThatClosesItsRuntimeEndsTheGraphsThatItNeverOpened() {
    List<Throwable> thrown =
        options()
            .runOnRanks(
                7,
                heddle ->
                    heddle.rank() == 6 ? new Error() : catchThrowable(() -> heddle.run(_ -> {})));
    assertThat(thrown.subList(0, 6))
        .allSatisfy(e -> assertThat(e).hasMessageStartingWith("Rank 6 closed its runtime"));
  }

  @Test
  void aStallAcrossRanksNamesTheParcelThatNobodyWrites() {
    List<Throwable> thrown =
        thrownOnRanks(
            options(),
            3,
            (heddle, graph) -> {
              var u = longs(heddle, graph, "u").once(_ -> 1);
              TaskSpace<Integer> relax = graph.taskSpace("relax", Integer.class);
              relax.define(
                  (key, task) -> task.run(read(u.at(key + 1)), write(u.at(key)), (_, _) -> {}));
              relax.createAll(List.of(0, 1));
            });
    assertThat(thrown).hasOnlyElementsOfType(GraphStalledException.class);
    assertThat(thrown.getLast().getMessage())
        .containsSubsequence(
            "On rank 2", "u[2], which no task writes", "relax[1] waits for u[2]", "from rank 2");
  }

  @Test
  void aReaderTooManyOnAnotherRankIsAnError() {
    List<Throwable> thrown =
        thrownOnRanks(
            options(),
            2,
            (heddle, graph) -> {
              var only = longs(heddle, graph, "u").once(_ -> 1).at(0);
              graph.task("first").at(Place.rank(1)).run(read(only), _ -> {});
              graph.task("second").at(Place.rank(1)).run(read(only), _ -> {});
            });
    assertThat(thrown)
        .allSatisfy(e -> assertThat(e).hasMessageContaining("u[0] declares 1 reader(s)"));
  }

  @Test
  void anObjectWithoutACodecFailsItsReadersAndSaysWhy() {
    List<Throwable> thrown =
        thrownOnRanks(
            options(),
            2,
            (_, graph) -> {
              var text = graph.value(new StringBuilder());
              graph.task("write").run(update(text), builder -> builder.append("x"));
              graph.task("read").at(Place.rank(1)).run(read(text), _ -> {});
            });
    assertThat(thrown).allSatisfy(e -> assertThat(e).hasMessageContaining("needs a codec"));
  }

  @Test
  void aParcelThatDoesNotFitOnOneRankFailsAll() {
    List<Throwable> thrown =
        thrownOnRanks(
            options().memoryLimit(3 << 20),
            2,
            (heddle, graph) -> {
              var big = graph.dataSpace("big", Integer.class, _ -> Layout.bytes(2 << 20));
              big.owner(Owners.cyclic(heddle.ranks()));
              graph.task("make").run(write(big.at(0)), _ -> {});
              graph.task("use").run(read(big.at(0)), write(big.at(1)), (_, _) -> {});
            });
    assertThat(thrown).hasOnlyElementsOfType(MemoryLimitException.class);
    assertThat(thrown.getFirst()).hasMessageContaining("On rank 1: No task fits");
  }

  @Test
  void oneRanksDeadlineEndsTheGraphOnAll() {
    List<Throwable> thrown =
        options()
            .runOnRanks(
                3,
                heddle -> {
                  Duration timeout = Duration.ofMillis(heddle.rank() == 1 ? 50 : 100_000);
                  try (Graph graph = heddle.graph(timeout)) {
                    return catchThrowable(
                        () -> {
                          graph.task("never").after(new CompletableFuture<>()).run(() -> {});
                          graph.await();
                        });
                  }
                });
    assertThat(thrown).hasOnlyElementsOfType(GraphTimeoutException.class);
    assertThat(thrown.getFirst()).hasMessageEndingWith("(on rank 1)");
  }

  @Test
  void closingAfterAGetRunsTheOtherRanksReadersAndReportsToAll() {
    List<Throwable> thrown =
        options()
            .runOnRanks(
                3,
                heddle ->
                    catchThrowable(
                        () -> {
                          try (Graph graph = heddle.graph()) {
                            var state = longs(heddle, graph, "state").at(0);
                            graph.task("first").run(write(state), out -> store(out, 1));
                            graph
                                .task("checkpoint")
                                .at(Place.rank(1))
                                .after(
                                    new CompletableFuture<>()
                                        .completeOnTimeout(0, 100, TimeUnit.MILLISECONDS))
                                .run(read(state), in -> Objects.checkIndex(load(in), 0));
                            graph.task("second").run(update(state), out -> store(out, 2));
                            graph.get(state);
                          }
                        }));
    assertThat(thrown)
        .allSatisfy(e -> assertThat(e).hasMessageStartingWith("Task checkpoint failed on rank 1"));
  }

  @Test
  void aPlaceOnAMissingRankIsRefused() {
    try (Fixture fixture = new Fixture()) {
      assertThatThrownBy(() -> fixture.graph.task("far").at(Place.rank(1)))
          .hasMessage("The runtime has no rank 1: it has 1 rank(s)");
    }
  }

  @Test
  void whatATaskTookOverForAnotherRankIsFreedIfTheGraphEndsBeforeItIsSent() {
    var _ =
        thrownOnRanks(
            options(),
            2,
            (heddle, graph) -> {
              var cells = longs(heddle, graph, "cell").once(key -> 1 - key);
              graph.task("make").run(write(cells.at(0)), _ -> {});
              Task take = graph.task("take").at(Place.rank(0));
              take.run(Use.take(cells.at(0), cells.at(1)), _ -> graph.cancel());
            });
  }
}
