package dev.heddle.graph;

import static dev.heddle.graph.Arrangement.rank;
import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A freed parcel cannot be read, and leaves nothing behind. */
@Timeout(60)
class FreeTest {
  private static final String FREED = " has been freed, and nothing has written it since";
  private static final Box FIRST = Box.range(0, 1);

  private static final List<BiConsumer<Graph, TiledArray>> READS =
      List.of(
          (graph, a) -> graph.task("t").run(read(a.at(FIRST)), _ -> {}),
          (graph, a) -> graph.task("t").run(update(a.at(FIRST)), _ -> {}),
          (graph, a) -> graph.task("t").run(commute(a.at(FIRST)), _ -> {}),
          (graph, a) -> graph.task("t").run(read(a.at(FIRST), a.layout().fields()), _ -> {}),
          (graph, a) ->
              graph.task("t").run(read(a, FIRST.grow(1)), update(a.tile(1)), (_, _) -> {}),
          (graph, a) -> graph.task("t").run(read(a, FIRST), write(a.at(FIRST)), (_, _) -> {}),
          (graph, a) ->
              graph.copy(
                  a.at(FIRST), graph.parcel("to", ONE_LONG), CopyPlan.of(ONE_LONG, ONE_LONG)));

  private static void assertFreed(Object parcel, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOf(TaskFailedException.class)
        .hasMessageContaining(parcel + FREED);
  }

  private static void fill(Heddle heddle, Graph graph, Parcel<MemorySegment> parcel, long value) {
    graph.task("fill").at(rank(heddle, 1)).run(write(parcel), out -> store(out, value));
  }

  @ParameterizedTest
  @EnumSource
  void everyKindOfReadFailsAndNamesTheParcel(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          for (BiConsumer<Graph, TiledArray> reads : READS) {
            var a = heddle.tiles("a", Layout.longs(2), 1);
            assertFreed(
                a.at(FIRST),
                () ->
                    arrangement.run(
                        heddle,
                        1,
                        graph -> {
                          fill(heddle, graph, a.at(FIRST), 1);
                          graph.free(a.at(FIRST));
                          reads.accept(graph, a);
                        }));
            var b = heddle.tiles("b", Layout.longs(2), 1).owner(_ -> rank(heddle, 1));
            heddle.run(graph -> graph.free(b.at(FIRST)));
            assertFreed(
                b.at(FIRST), () -> arrangement.run(heddle, 1, graph -> reads.accept(graph, b)));
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void getThrowsUntilTheParcelIsWrittenAgain(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          var x = heddle.parcel("x", ONE_LONG);
          var text = heddle.value("text");
          arrangement.run(
              heddle,
              2,
              graph -> {
                fill(heddle, graph, x, 1);
                graph.free(x);
                graph.free(text);
                graph.task("only waits").after(x).run(() -> {});
              });
          heddle.run(
              graph -> {
                assertThatIllegalStateException()
                    .isThrownBy(() -> graph.get(x))
                    .withMessage("x" + FREED);
                assertThatIllegalStateException()
                    .isThrownBy(() -> graph.get(text))
                    .withMessageEndingWith(FREED);
                fill(heddle, graph, x, 2);
                assertThat(load(graph.get(x))).isEqualTo(2);
              });
        });
  }

  @Test
  void aCopyThatFillsAFreedParcelWritesItAndAPartialOneFails() {
    try (var f = new Fixture()) {
      Layout pair = Layout.longs(2);
      var from = f.graph.parcel("from", pair);
      var to = f.graph.parcel("to", pair);
      fill(f.heddle, f.graph, from, 5);
      f.graph.free(to);
      f.graph.copy(from, to, CopyPlan.of(pair, pair));
      assertThat(load(f.graph.get(to))).isEqualTo(5);
      f.graph.free(to);
      f.graph.copy(from, to, CopyPlan.of(pair, pair, FIRST));
      assertFreed(to, f.graph::await);
    }
  }

  @Test
  void aReplayNoticesAFreeBetweenReplays() {
    try (Heddle heddle = Heddle.start()) {
      var x = heddle.parcel("x", ONE_LONG);
      try (Recording step = heddle.record(graph -> graph.task("t").run(update(x), _ -> {}))) {
        step.replay();
        heddle.run(graph -> graph.free(x));
        assertFreed(x, step::replay);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"GRAPH", "RANKS"})
  void aTaskSpaceSeesAParcelAsItWasAtItsDefine(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          for (boolean keyed : new boolean[] {false, true}) {
            for (boolean shared : new boolean[] {false, true}) {
              try (Graph graph = heddle.graph()) {
                Scope scope = shared ? heddle : graph;
                var x = keyed ? InProcess.longs(heddle, scope, "x").at(1) : single(scope);
                checkDefines(heddle, graph, x);
              }
            }
          }
        });
  }

  private static Parcel<MemorySegment> single(Scope scope) {
    return scope.parcel("x", ONE_LONG);
  }

  private static void checkDefines(Heddle heddle, Graph graph, Parcel<MemorySegment> x) {
    TaskSpace<Integer> unwritten = reader(graph, x, 0);
    fill(heddle, graph, x, 1);
    graph.free(x);
    TaskSpace<Integer> freed = reader(graph, x, -1);
    fill(heddle, graph, x, 2);
    TaskSpace<Integer> written = reader(graph, x, 2);
    graph.free(x);
    unwritten.create(0);
    written.create(0);
    graph.await();
    unwritten.create(1);
    graph.await();
    freed.create(0);
    assertThatThrownBy(graph::await).hasMessageMatching("(?s).*x.* has (been freed|changed).*");
    reader(graph, x, -1).create(0);
    fill(heddle, graph, x, 3);
    assertFreed(x, graph::await);
  }

  private static TaskSpace<Integer> reader(Graph graph, Parcel<MemorySegment> x, long expected) {
    TaskSpace<Integer> space = graph.taskSpace("reader", Integer.class);
    space.define((_, task) -> task.run(read(x), in -> assertThat(load(in)).isEqualTo(expected)));
    return space;
  }

  @Test
  void aSpaceRemembersItsLatestFreesAndAHandleItsOwn() {
    try (var f = new Fixture()) {
      var space = f.longs("x");
      var first = space.at(0);
      for (int i = 0; i <= 65_536; i++) {
        f.graph.free(space.at(i));
      }
      assertThatThrownBy(() -> f.graph.get(space.at(1))).hasMessage("x[1]" + FREED);
      assertThatThrownBy(() -> f.graph.get(first)).hasMessage("x[0]" + FREED);
      assertThat(load(f.graph.get(space.at(-1)))).isZero();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"GRAPH", "RANKS"})
  void freedParcelsOfEveryKindAndScopeCanBeCollected(Arrangement arrangement) {
    arrangement.with(
        heddle -> {
          try (Scope own = heddle.scope();
              Graph graph = heddle.graph()) {
            var kept = InProcess.longs(heddle, own, "kept");
            List<WeakReference<Object>> watched = new ArrayList<>();
            for (Scope scope : List.of(graph, own, heddle)) {
              for (boolean seenBySpace : new boolean[] {false, true}) {
                useAndFree(heddle, graph, single(scope), seenBySpace, watched);
                useAndFree(heddle, graph, kept.at(watched.size()), seenBySpace, watched);
                var tile = scope.tiles("brief", ONE_LONG, 1).tile(0);
                useAndFree(heddle, graph, tile, seenBySpace, watched);
              }
              watchSpace(graph, scope, watched);
            }
            graph.await();
            assertCollectedAfterMoreCalls(graph, watched);
          }
        });
  }

  private static void useAndFree(
      Heddle heddle,
      Graph graph,
      Parcel<MemorySegment> parcel,
      boolean seenBySpace,
      List<WeakReference<Object>> watched) {
    fill(heddle, graph, parcel, 1);
    if (seenBySpace) {
      graph.taskSpace("idle", Integer.class).define((_, task) -> task.run(() -> {}));
    }
    graph.free(parcel);
    watched.add(new WeakReference<>(parcel));
  }

  private static void watchSpace(Graph graph, Scope scope, List<WeakReference<Object>> watched) {
    var space = scope.dataSpace("brief", Integer.class, _ -> ONE_LONG);
    graph.free(space.at(0));
    watched.add(new WeakReference<>(space));
  }

  /** Among ranks, a graph remembers its latest calls. */
  private static void assertCollectedAfterMoreCalls(
      Graph graph, List<WeakReference<Object>> watched) {
    var other = single(graph);
    for (int i = 0; i < 1100; i++) {
      graph.free(other);
    }
    graph.await();
    System.gc();
    assertThat(watched.stream().map(WeakReference::get)).containsOnlyNulls();
  }

  @Test
  void aGraphLetsGoOfASharedParcelWithoutAWaitAndBehindASlowOne() {
    var slow = new CompletableFuture<Void>();
    try (var f = new Fixture()) {
      var first = single(f.heddle);
      f.graph.task("slow").after(slow).run(write(first), _ -> {});
      f.graph.free(first);
      List<WeakReference<Object>> watched = new ArrayList<>();
      useAndFree(f.heddle, f.graph, single(f.heddle), false, watched);
      while (!watched.getFirst().refersTo(null)) {
        var next = single(f.heddle);
        f.graph.set(next, MemorySegment.ofArray(new long[1]));
        f.graph.free(next);
        System.gc();
      }
      slow.complete(null);
      f.graph.await();
      assertThatThrownBy(() -> f.graph.get(first)).hasMessage("x" + FREED);
    }
  }
}
