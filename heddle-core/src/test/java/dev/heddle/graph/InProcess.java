package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.Statistics;
import dev.heddle.cluster.Owners;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Scope;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.BiConsumer;

/** Runs a graph on in-process ranks whose messages overtake each other. */
final class InProcess {
  private InProcess() {}

  static Heddle.Builder options() {
    String seed = String.valueOf(Seeds.seed("message delays") >>> 34);
    return Heddle.builder()
        .settings(Settings.load().with("message-seed", seed).with("message-delay", "100us"))
        .device("none")
        .threads(1);
  }

  /** Returns each rank's counters after its graph has closed. */
  static List<Statistics> onRanks(
      Heddle.Builder options, int ranks, BiConsumer<Heddle, Graph> program) {
    return options.runOnRanks(
        ranks,
        heddle -> {
          heddle.run(graph -> program.accept(heddle, graph));
          return heddle.statistics();
        });
  }

  /** Returns what each rank's graph threw, having seen that the ranks still work together. */
  static List<Throwable> thrownOnRanks(
      Heddle.Builder options, int ranks, BiConsumer<Heddle, Graph> program) {
    return options.runOnRanks(
        ranks,
        heddle -> {
          Throwable thrown =
              catchThrowable(() -> heddle.run(graph -> program.accept(heddle, graph)));
          assertThat(thrown).as("the failure on rank %d", heddle.rank()).isNotNull();
          assertThat(heddle.statistics().usedBytes()).isZero();
          try (Graph next = heddle.graph()) {
            var last = longs(heddle, next, "next").at(ranks - 1);
            next.task("next").run(Use.write(last), out -> Fixture.store(out, 5));
            assertThat(Fixture.load(next.get(last))).isEqualTo(5);
          }
          return thrown;
        });
  }

  /** Returns a space of one long for each key, dealt round the ranks. */
  static DataSpace<Integer, MemorySegment> longs(Heddle heddle, Scope scope, String name) {
    return scope
        .dataSpace(name, Integer.class, _ -> Fixture.ONE_LONG)
        .owner(Owners.cyclic(heddle.ranks()));
  }
}
