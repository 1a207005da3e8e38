package dev.heddle.graph;

import static dev.heddle.graph.Divergence.last;
import static dev.heddle.graph.Divergence.longs;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.time.LocalDate;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Ranks that differ are told so before they get a wrong result, and ranks that agree are not. */
class RankAgreementTest {
  private static void onRanks(int ranks, Consumer<Heddle> program) {
    String seed = String.valueOf(Seeds.seed("message delays") >>> 34);
    RankKeys.withCodecs(Heddle.builder())
        .settings(Settings.load().with("message-seed", seed).with("message-delay", "100us"))
        .device("none")
        .threads(1)
        .runOnRanks(
            ranks,
            heddle -> {
              program.accept(heddle);
              return 0;
            });
  }

  @ParameterizedTest
  @EnumSource
  void everyRankHearsOfADifference(Divergence divergence) {
    onRanks(3, heddle -> check(heddle, divergence));
  }

  @Test
  void soItDoesWhereWordPassesThroughATree() {
    onRanks(
        7,
        heddle -> {
          check(heddle, Divergence.VALUE_THAT_IS_ONLY_GOT);
          check(heddle, Divergence.KEYLESS_TASKS_IN_ANOTHER_ORDER);
          check(heddle, Divergence.A_TASK_THAT_ONLY_ONE_RANK_SUBMITS);
        });
  }

  private static void check(Heddle heddle, Divergence divergence) {
    divergence.run(new Divergence.Rank(heddle, false));
    Divergence.Rank rank = new Divergence.Rank(heddle, true);
    assertThatThrownBy(() -> divergence.run(rank), "%s", divergence)
        .as("%s", divergence)
        .isInstanceOf(GraphMismatchException.class);
    assertThat(rank.passed).isFalse();
  }

  @Test
  void keysOfAnyTypeAreCompared() {
    onRanks(2, RankAgreementTest::checkKeys);
  }

  private static void checkKeys(Heddle heddle) {
    for (IntFunction<Object> kind : RankKeys.kinds(heddle.rank())) {
      List<Object> keys = List.of(kind.apply(0), kind.apply(1));
      for (boolean ofParcels : List.of(true, false)) {
        useKeys(new Divergence.Rank(heddle, false), keys, ofParcels);
        assertThatThrownBy(
                () -> useKeys(new Divergence.Rank(heddle, true), keys, ofParcels), "%s", keys)
            .isInstanceOf(GraphMismatchException.class)
            .hasMessageContaining("They parted at call 1");
      }
    }
  }

  private static void useKeys(Divergence.Rank rank, List<Object> keys, boolean ofParcels) {
    rank.run(
        graph -> {
          var cells = graph.objectSpace("cell", Object.class, Integer.class);
          List<Integer> order = rank.order(0, 1);
          IntFunction<Parcel<Integer>> cell =
              n -> cells.at(ofParcels ? keys.get(n) : order.indexOf(n));
          for (int n : order) {
            rank.far(graph.task("number", ofParcels ? "same" : keys.get(n)))
                .run(write(cell.apply(n)).access(), out -> out.set(n));
          }
          order.forEach(n -> rank.expect(graph.get(cell.apply(n)), n));
        });
  }

  @Test
  void aKeyThatCannotBeComparedIsRefusedAndItsClassNamed() {
    Runnable lambda = () -> {};
    for (Object key : List.of(new Object(), List.of(new RankKeys.Account(1, 0)), lambda)) {
      Object culprit = key instanceof List<?> list ? list.getFirst() : key;
      onRanks(
          2,
          heddle ->
              assertThatThrownBy(() -> heddle.run(graph -> graph.task("t", key).run(() -> {})))
                  .isInstanceOf(GraphMismatchException.class)
                  .hasMessageContainingAll(
                      "cannot compare", culprit.getClass().getName(), "codec"));
    }
  }

  @Test
  void equalKeysWithDifferentBytesNameOneOnceParcel() {
    onRanks(
        3,
        heddle -> {
          var key = new RankKeys.Shift(RankKeys.days(0, heddle.rank()), heddle.rank());
          try (Graph graph = heddle.graph()) {
            var cell =
                graph.objectSpace("cell", RankKeys.Shift.class, Long.class).once(_ -> 1).at(key);
            graph.set(cell, 4L);
            assertThat(graph.get(cell)).isEqualTo(4);
          }
        });
  }

  @Test
  void oneRankTakesAnyKey() {
    onRanks(
        1,
        heddle -> {
          try (Graph graph = heddle.graph()) {
            var cell = graph.objectSpace("cell", Object.class, Long.class).at(new Object());
            graph.task("t", new Object()).run(write(cell).access(), out -> out.set(1L));
            assertThat(graph.get(cell)).isOne();
          }
        });
  }

  @Test
  void theReportNamesTheKeysTheParcelOrTheTasks() {
    onRanks(
        2,
        heddle -> {
          Divergence.Rank rank = new Divergence.Rank(heddle, true);
          List<Object> dates = List.of(LocalDate.of(2026, 1, 1), LocalDate.of(2026, 1, 2));
          assertThatThrownBy(() -> useKeys(rank, dates, false))
              .hasMessageContainingAll("rank 0: number[2026-01-01]", "rank 1: number[2026-01-02]");
          assertThatThrownBy(() -> Divergence.SET_OF_A_SEGMENT.run(rank))
              .hasMessageStartingWith("The contents of table differ between ranks 0 and 1");
          assertThatThrownBy(() -> Divergence.KEYLESS_TASKS_IN_ANOTHER_ORDER.run(rank))
              .hasMessageContainingAll("measure", "different orders", "keys");
        });
  }

  @Test
  void ranksInOneProcessTellApartAnyTwoLambdas() {
    List<Task.Body> bodies = List.of(() -> {}, () -> {});
    List<BinaryOperator<Long>> merges = List.of(Long::sum, Long::max);
    onRanks(
        2,
        heddle -> {
          int own = heddle.rank();
          assertThatThrownBy(() -> heddle.run(graph -> graph.task("t").run(bodies.get(own))))
              .isInstanceOf(GraphMismatchException.class);
          assertThatThrownBy(
                  () ->
                      heddle.run(
                          graph ->
                              graph
                                  .task("t", 0)
                                  .run(
                                      reduce(graph.value(0L), merges.get(own)).access(),
                                      share -> share.set(1L))))
              .isInstanceOf(GraphMismatchException.class);
        });
  }

  @Test
  void whatIsEachRanksOwnIsNoDifference() {
    onRanks(3, RankAgreementTest::useOwnParts);
  }

  private static void useOwnParts(Heddle heddle) {
    int ranks = heddle.ranks();
    long own = heddle.rank() + 1L;
    for (int extra = 0; extra < own; extra++) {
      var _ = heddle.value(0L);
    }
    Parcel<Long> total = heddle.value(0L);
    MemorySegment memory = longs(ranks, 0);
    memory.setAtIndex(JAVA_LONG, heddle.rank(), own);
    BinaryOperator<Long> sum = Long::sum;
    try (Graph graph = heddle.graph()) {
      TiledArray wrapped = graph.tiles("wrapped", memory, Layout.longs(ranks), 1);
      wrapped.owner(box -> Place.rank((int) box.lower(0)));
      var parts = graph.dataSpace("part", Integer.class, _ -> Layout.longs(own)).owner(Place::rank);
      Parcel<StringBuilder> log = graph.value(new StringBuilder("of rank " + heddle.rank()));
      for (int rank = 0; rank < ranks; rank++) {
        boolean mine = rank == heddle.rank();
        graph.set(parts.at(rank), mine ? longs(own, own) : MemorySegment.NULL);
        graph
            .task("add")
            .run(
                read(wrapped.tile(rank)),
                read(parts.at(rank)),
                reduce(total, sum).access(),
                (tile, part, share) -> share.set(mine ? last(tile) + last(part) + own : -1));
        graph.task("log").run(update(log), text -> text.append('.'));
      }
      graph
          .taskSpace("check", Integer.class)
          .owner(Place::rank)
          .define(
              (key, task) ->
                  task.run(
                      read(wrapped.tile(key)), tile -> assertThat(last(tile)).isEqualTo(key + 1L)))
          .createAll(List.of(0, 1, 2));
      assertThat(graph.get(total)).isEqualTo(3L * ranks * (ranks + 1) / 2);
      graph.await();
    }
  }

  @ParameterizedTest
  @EnumSource
  void soItIsBetweenProcesses(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(3, RankAgreementTest.class);
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output()).contains("checked on 3 ranks");
  }

  /** Runs one rank of an MPI job. */
  public static void main(String[] arguments) {
    try (Heddle heddle = RankKeys.withCodecs(Heddle.builder()).device("none").threads(1).start()) {
      // Identity hashes are a sequence that starts alike in every JVM.
      for (int skipped = 0; skipped <= heddle.rank(); skipped++) {
        var _ = System.identityHashCode(new Object());
      }
      checkKeys(heddle);
      for (Divergence divergence : Divergence.values()) {
        check(heddle, divergence);
      }
      useOwnParts(heddle);
      System.out.println("checked on " + heddle.ranks() + " ranks");
    }
  }
}
