package dev.heddle.graph;

import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each replay of a recorded {@code set} starts from the value as it was. */
@Timeout(60)
class RecordedSetTest {
  private record Pair(Object first, int second) {}

  private static final class Constant {
    private final String text = "a";

    @Override
    public String toString() {
      return text;
    }
  }

  private final Heddle heddle = Heddle.builder().threads(2).start();
  private final Parcel<Object> any = heddle.value("nothing");

  @AfterEach
  void close() {
    heddle.close();
  }

  private static void change(Graph graph, Parcel<Object> parcel) {
    graph.task("change").run(update(parcel), _ -> {});
  }

  @Test
  void arraysAreCopiedAtEveryDepthAndKeepTheirSharing() {
    Parcel<int[][]> grid = heddle.value(new int[0][]);
    int[] row = {1};
    try (Recording recording =
        heddle.record(
            graph -> {
              graph.set(grid, new int[][] {row, row, null});
              row[0] = 100;
              graph.task("grow").run(update(grid), rows -> rows[0][0]++);
            })) {
      for (int i = 0; i < 3; i++) {
        recording.replay();
        assertThat(recording.get(grid)).isEqualTo(new int[][] {{2}, {2}, null});
        recording.get(grid)[1][0] = 50;
      }
    }
  }

  @Test
  void aSupplierMakesEachReplaysValue() {
    Parcel<List<String>> list = heddle.value(new ArrayList<>());
    Parcel<MemorySegment> count = heddle.parcel("count", Layout.ints(1));
    var calls = new AtomicInteger();
    try (Recording recording =
        heddle.record(
            graph -> {
              graph.setFrom(list, ArrayList::new);
              graph.setFrom(
                  count, () -> MemorySegment.ofArray(new int[] {calls.incrementAndGet()}));
              graph.task("add").run(update(list), words -> words.add("word"));
            })) {
      for (int i = 1; i <= 3; i++) {
        recording.replay();
        assertThat(recording.get(list)).containsExactly("word");
        assertThat(recording.get(count).get(JAVA_INT, 0)).isEqualTo(i);
      }
    }
    heddle.run(
        graph -> {
          graph.setFrom(list, () -> List.of("once"));
          assertThat(graph.get(list)).containsExactly("once");
        });
  }

  @Test
  void aSupplierThatGivesNothingFailsTheReplay() {
    try (Recording recording = heddle.record(graph -> graph.setFrom(any, () -> null))) {
      assertThatThrownBy(recording::replay)
          .isInstanceOf(TaskFailedException.class)
          .hasMessageContaining("null");
    }
  }

  @Test
  void anObjectThatARecordedTaskCouldChangeIsRefused() {
    BinaryOperator<Object> first = (a, _) -> a;
    List<BiConsumer<Graph, Parcel<Object>>> changes =
        List.of(
            RecordedSetTest::change,
            (graph, p) -> graph.task("commute").run(commute(p), _ -> {}),
            (graph, p) -> graph.task("reduce").run(reduce(p, first).access(), s -> s.set("")));
    List<Object> mutable =
        List.of(
            new ArrayList<>(),
            new AtomicInteger(),
            new Object[] {new BitSet()},
            new Pair(new int[1], 0),
            List.of(new BitSet()),
            Map.of("a", new int[1]),
            Optional.of(new ArrayList<>()));
    for (Object value : mutable) {
      for (var change : changes) {
        assertThatIllegalStateException()
            .isThrownBy(
                () ->
                    heddle.record(
                        graph -> {
                          graph.set(any, value);
                          change.accept(graph, any);
                        }))
            .withMessageContainingAll(value.getClass().getSimpleName(), "setFrom");
      }
    }
  }

  @Test
  void soIsOneThatTheNextReplayCouldChange() {
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                heddle.record(
                    graph -> {
                      change(graph, any);
                      graph.set(any, new ArrayList<>());
                    }))
        .withMessageContainingAll("change", "setFrom");
  }

  @Test
  void soIsOneThatATaskOfAnotherRankCouldChange() {
    BinaryOperator<Object> first = (a, _) -> a;
    Heddle.RankProgram<Recording> program =
        rank -> {
          var there = rank.objectSpace("there", Integer.class, Object.class).owner(Place::rank);
          return rank.record(
              graph -> {
                graph.set(there.at(1), new ArrayList<>());
                graph.task("add").run(reduce(there.at(1), first).access(), _ -> {});
              });
        };
    assertThatIllegalStateException()
        .isThrownBy(() -> InProcess.options().runOnRanks(2, program))
        .withMessageContaining("setFrom");
  }

  @Test
  void immutableValuesMayBeUpdated() {
    Stream.of(
            1.5,
            "text",
            DayOfWeek.MONDAY,
            BigDecimal.TEN,
            Duration.ZERO,
            ZonedDateTime.now(ZoneId.of("Europe/Paris")),
            new UUID(1, 2),
            Box.of(3),
            new Constant(),
            new Pair(new Pair(null, 1), 2),
            List.of(Set.of(1), Map.of("a", Optional.of(2L)), List.of(1, 2, 3)))
        .forEach(
            value -> {
              try (Recording recording =
                  heddle.record(
                      graph -> {
                        graph.set(any, value);
                        change(graph, any);
                      })) {
                recording.replay();
                assertThat(recording.get(any)).isSameAs(value);
              }
            });
  }

  @Test
  void anObjectThatIsOnlyReadIsKept() {
    List<String> table = new ArrayList<>(List.of("entry"));
    Parcel<Object> seen = heddle.value("nothing");
    try (Recording recording =
        heddle.record(
            graph -> {
              graph.set(any, table);
              graph.task("look").run(read(any), write(seen).access(), (t, s) -> s.set("" + t));
              graph.task("replace").run(write(any).access(), out -> out.set(new ArrayList<>()));
              change(graph, any);
            })) {
      recording.replay();
      recording.replay();
      assertThat(recording.get(seen)).isEqualTo("[entry]");
    }
  }

  @Test
  void aValueMadeWhileRecordingIsOnlyTheFirstContents() {
    List<Parcel<int[]>> made = new ArrayList<>();
    try (Recording recording =
        heddle.record(
            graph -> {
              made.add(graph.value(new int[1]));
              graph.task("count").run(update(made.getFirst()), count -> count[0]++);
            })) {
      recording.replay();
      recording.replay();
      assertThat(recording.get(made.getFirst())).containsExactly(2);
    }
  }
}
