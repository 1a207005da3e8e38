package dev.heddle.graph;

import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.queue.Threads;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tasks and graphs that wait for memory hold up none that is older. */
@Timeout(100)
class SharedMemoryLimitTest {
  private static final int MIB = 1 << 20;

  private static Heddle start(long limit) {
    return Heddle.builder().threads(2).memoryLimit(limit).start();
  }

  private static Parcel<MemorySegment> filled(Graph graph, Scope scope, long bytes) {
    var parcel = scope.parcel("filled", Layout.bytes(bytes));
    graph.task("fill").run(write(parcel), out -> out.fill((byte) 1));
    return parcel;
  }

  private static void awaitParked(Heddle heddle, int tasks) {
    Threads.eventually(
        tasks + " tasks wait for memory",
        () -> heddle.snapshot().split("bytes of memory", -1).length > tasks);
  }

  @ParameterizedTest
  @CsvSource({"2000, 2", "300, 12"})
  void manyGraphsThatEachFitAllFinish(int graphs, int parcels) throws Exception {
    var allOpen = new CountDownLatch(graphs);
    try (Heddle heddle = start(16 * MIB);
        var requests = Executors.newVirtualThreadPerTaskExecutor()) {
      Callable<Byte> request =
          () -> {
            try (Graph graph = heddle.graph()) {
              allOpen.countDown();
              allOpen.await();
              var last = filled(graph, graph, 64 << 10);
              for (int i = 1; i < parcels; i++) {
                var next = graph.parcel("next", last.layout());
                graph.task("map").run(read(last), write(next), (in, out) -> out.copyFrom(in));
                last = next;
              }
              return graph.get(last).get(JAVA_BYTE, 7);
            }
          };
      List<Future<Byte>> results = new ArrayList<>();
      for (int i = 0; i < graphs; i++) {
        results.add(requests.submit(request));
      }
      for (Future<Byte> result : results) {
        assertThat(result.get()).isEqualTo((byte) 1);
      }
      assertThat(heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void theOldestGraphGetsTheMemoryThatComesFree() throws Exception {
    List<Integer> order = new CopyOnWriteArrayList<>();
    try (Heddle heddle = start(8 * MIB)) {
      Scope hog = heddle.scope();
      heddle.run(graph -> filled(graph, hog, 7 * MIB));
      List<Graph> graphs = new ArrayList<>();
      for (int i = 0; i < 5; i++) {
        graphs.add(heddle.graph());
      }
      for (int i = 4; i >= 0; i--) {
        int age = i;
        graphs.get(i).task("large").run(Use.scratch(Layout.bytes(5 * MIB)), _ -> order.add(age));
      }
      awaitParked(heddle, 5);
      hog.close();
      Threads.eventually("all have run", () -> order.size() == 5);
      for (Graph graph : graphs) {
        graph.await();
        graph.close();
      }
    }
    assertThat(order).containsExactly(0, 1, 2, 3, 4);
  }

  @Test
  void ofGraphsThatHoldEachOthersMemoryOnlyTheYoungestFails() throws Exception {
    var bothHold = new CyclicBarrier(2);
    try (Heddle heddle = start(8 * MIB)) {
      List<Future<String>> outcomes = new ArrayList<>();
      for (int i = 0; i < 2; i++) {
        var opened = new CountDownLatch(1);
        outcomes.add(
            Threads.onAnotherThread(
                () -> {
                  try (Graph graph = heddle.graph()) {
                    opened.countDown();
                    filled(graph, graph, 3 * MIB);
                    graph.await();
                    bothHold.await();
                    filled(graph, graph, 3 * MIB);
                    graph.await();
                    return "finished";
                  } catch (MemoryLimitException e) {
                    return "refused";
                  }
                }));
        opened.await();
      }
      assertThat(List.of(outcomes.get(0).get(), outcomes.get(1).get()))
          .containsExactly("finished", "refused");
    }
  }

  @Test
  @Timeout(30)
  void graphsOfOneThreadDoNotWaitOutEachOthersTurn() {
    try (Heddle heddle = start(16 * MIB);
        Graph one = heddle.graph();
        Graph other = heddle.graph()) {
      heddle.run(graph -> filled(graph, heddle, 13 * MIB));
      for (int i = 0; i < 400; i++) {
        Graph graph = i % 2 == 0 ? one : other;
        assertThat(graph.get(filled(graph, graph, 64)).get(JAVA_BYTE, 0)).isEqualTo((byte) 1);
      }
    }
  }

  @Test
  @Timeout(30)
  void aGraphThatHasGivenTheReserveBackHoldsUpNoOther() throws Exception {
    var inStep = new CyclicBarrier(2);
    try (Heddle heddle = start(16 * MIB)) {
      heddle.run(graph -> filled(graph, heddle, 13 * MIB));
      Callable<Integer> replays =
          () -> {
            var count = new int[1];
            var scratch = Use.scratch(Layout.bytes(64));
            try (Recording step = heddle.record(g -> g.task("s").run(scratch, _ -> count[0]++))) {
              for (int i = 0; i < 400; i++) {
                inStep.await();
                step.replay();
              }
            }
            return count[0];
          };
      Future<Integer> other = Threads.onAnotherThread(replays);
      assertThat(replays.call() + other.get()).isEqualTo(800);
    }
  }

  @Test
  @Timeout(30)
  void aStreamOfSmallGraphsDoesNotStarveAnOlderLargeOne() throws Exception {
    var served = new CountDownLatch(1);
    var started = new Semaphore(0);
    try (Heddle heddle = start(16 * MIB)) {
      // Each keeps its memory for longer than a turn, so that they overlap.
      Callable<Boolean> stream =
          () -> {
            while (served.getCount() > 0) {
              try (Graph small = heddle.graph()) {
                small
                    .task("hold")
                    .blocking()
                    .run(
                        write(small.parcel("held", Layout.bytes(3 * MIB))),
                        _ -> {
                          started.release();
                          var _ = served.await(600, TimeUnit.MILLISECONDS);
                        });
                small.await();
              }
            }
            return true;
          };
      List<Future<Boolean>> streams = new ArrayList<>();
      try {
        for (int i = 0; i < 3; i++) {
          streams.add(Threads.onAnotherThread(stream));
          started.acquire();
          var _ = served.await(200, TimeUnit.MILLISECONDS);
        }
        heddle.run(large -> filled(large, large, 15 * MIB));
      } finally {
        served.countDown();
      }
      for (Future<Boolean> ended : streams) {
        assertThat(ended.get()).isTrue();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aGraphWaitsForTheMemoryOfOneThatPauses(boolean forAStage) throws Exception {
    try (Heddle heddle = start(16 * MIB)) {
      Future<Byte> second;
      try (Graph first = heddle.graph()) {
        filled(first, first, 10 * MIB);
        first.await();
        second =
            Threads.onAnotherThread(
                () -> {
                  try (Graph graph = heddle.graph()) {
                    return graph.get(filled(graph, graph, 10 * MIB)).get(JAVA_BYTE, 0);
                  }
                });
        awaitParked(heddle, 1);
        var pause = new CompletableFuture<Boolean>().completeOnTimeout(true, 1, TimeUnit.SECONDS);
        if (forAStage) {
          first.task("answer").after(pause).run(() -> {});
          first.await();
        }
        pause.get();
      }
      assertThat(second.get()).isEqualTo((byte) 1);
    }
  }

  @Test
  void aTaskThatWaitsForMemoryGivesUpItsTurnToCommute() {
    try (Heddle heddle = start(8 * MIB);
        Graph graph = heddle.graph()) {
      var turns = graph.value(new int[1]);
      var sum = graph.value(new int[1]);
      Task slow = graph.task("slow").blocking().run(() -> awaitParked(heddle, 1));
      for (int i = 0; i < 16; i++) {
        var parcel = graph.parcel("p" + i, Layout.bytes(MIB));
        Task make = graph.task("make", i);
        (i == 0 ? make.after(slow) : make)
            .run(commute(turns), write(parcel), (_, out) -> out.fill((byte) 1));
        graph
            .task("use", i)
            .run(read(parcel), update(sum), (in, total) -> total[0] += in.get(JAVA_BYTE, 0));
        graph.free(parcel);
      }
      assertThat(graph.get(sum)[0]).isEqualTo(16);
    }
  }

  @Test
  void aTaskOfASpaceThatWaitsForMemoryHoldsUpNoWriterOfItsInput() {
    try (Heddle heddle = start(8 * MIB);
        Graph graph = heddle.graph()) {
      Scope hog = heddle.scope();
      heddle.run(other -> filled(other, hog, 5 * MIB));
      var input = filled(graph, graph, 8);
      graph.await();
      var seen = new byte[1];
      graph
          .taskSpace("reader", Integer.class)
          .define(
              (_, task) ->
                  task.run(
                      read(input),
                      Use.scratch(Layout.bytes(5 * MIB)),
                      (in, _) -> seen[0] = in.get(JAVA_BYTE, 0)))
          .create(0);
      awaitParked(heddle, 1);
      graph.task("writer").then(hog::close).run(update(input), out -> out.fill((byte) 2));
      graph.await();
      assertThat(seen[0]).isEqualTo((byte) 1);
    }
  }
}
