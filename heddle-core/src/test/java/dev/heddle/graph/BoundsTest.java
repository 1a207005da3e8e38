package dev.heddle.graph;

import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Requires;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Every fixed capacity gives the right answer or a loud error when it is exceeded. */
class BoundsTest {
  private static final long MIB = 1 << 20;

  @SuppressWarnings("UnnecessaryLambda") // one object, so that contributions share a tree
  private static final BinaryOperator<MemorySegment> ADD =
      (left, right) -> {
        store(left, load(left) + load(right));
        return left;
      };

  @Test
  void tenMillionTasksAndAMillionParcelsFitInASmallHeap() throws Exception {
    Requires.fullCheck();
    ChildJvm child = ChildJvm.run(Duration.ofSeconds(110), List.of("-Xmx64m"), Flood.class);
    assertThat(child.output().lines())
        .contains("ordered 10000000", "keyed 1000000", "freed 1000000", "flat true");
    assertThat(child.status()).isZero();
  }

  static final class Flood {
    public static void main(String[] args) {
      try (var f = new Fixture()) {
        var counters = f.longs("counter");
        for (int i = 0; i < 10_000_000; i++) {
          f.graph.task("count", i).run(update(counters.at(i % 8)), c -> store(c, load(c) + 1));
        }
        long sum = IntStream.range(0, 8).mapToLong(i -> load(f.graph.get(counters.at(i)))).sum();
        System.out.println("ordered " + sum);

        var temporary = f.heddle.dataSpace("temporary", Integer.class, _ -> Layout.longs(16));
        var total = f.longs("total").at(0);
        var handed = f.longs("handed").once(_ -> 1);
        var roots = f.graph.taskSpace("root", Integer.class);
        roots.define((i, task) -> task.run(write(handed.at(i)), out -> store(out, 1)));
        roots.createAll(() -> IntStream.range(0, 1_000_000).iterator());
        for (int i = 0; i < 1_000_000; i++) {
          f.graph.task("move").run(read(handed.at(i)), write(temporary.at(i)), Flood::move);
          f.graph.task("add").run(read(temporary.at(i)), reduce(total, ADD), Flood::move);
          f.graph.free(temporary.at(i));
        }
        f.graph.await();
        System.out.println("keyed " + (f.heddle.statistics().tasks() - 12_000_000));
        System.out.println("freed " + load(f.graph.get(total)));
        System.out.println("flat " + (f.heddle.statistics().peakBytes() < 8 * MIB));
      }
    }

    private static void move(MemorySegment from, MemorySegment to) {
      store(to, load(from));
    }
  }

  @Test
  void largeContributionsStayFewWhileTheFirstIsDelayed() {
    try (var f = new Fixture()) {
      var total = f.graph.parcel("total", Layout.bytes(4 * MIB));
      var others = new CountDownLatch(5);
      for (int i = 0; i < 300; i++) {
        Task task = f.graph.task("share", i);
        if (i == 0) {
          task.blocking().run(reduce(total, ADD), out -> delay(others, out));
        } else {
          task.then(others::countDown).run(reduce(total, ADD), out -> store(out, 1));
        }
      }
      assertThat(load(f.graph.get(total))).isEqualTo(300);
      assertThat(f.heddle.statistics().peakBytes()).isLessThanOrEqualTo(16 * 4 * MIB);
    }
  }

  private static void delay(CountDownLatch others, MemorySegment out) throws InterruptedException {
    others.await();
    Thread.sleep(100);
    store(out, 1);
  }

  @Test
  void theFirstContributorMayDependOnOneBeyondTheAdmittedDistance() {
    try (var f = new Fixture()) {
      var total = f.longs("total").at(0);
      var signal = f.graph.signalSpace("last", Integer.class).once().at(0);
      f.graph.task("first").after(signal).run(reduce(total, ADD), out -> store(out, 1));
      for (int i = 0; i < 1500; i++) {
        f.graph.task("middle").run(reduce(total, ADD), out -> store(out, 1));
      }
      f.graph.task("last").run(reduce(total, ADD), write(signal), (out, _) -> store(out, 1));
      assertThat(load(f.graph.get(total))).isEqualTo(1502);
    }
  }

  @Test
  void submissionWaitsAtTheWindow() {
    try (var f = new Fixture(Heddle.builder().window(16))) {
      var x = f.longs("x").at(0);
      var finished = new AtomicInteger();
      for (int submitted = 1; submitted <= 2000; submitted++) {
        f.graph.task("step").run(update(x), _ -> finished.incrementAndGet());
        assertThat(submitted - finished.get()).isLessThanOrEqualTo(16);
      }
      f.graph.await();
    }
  }

  @Test
  void aFullWindowSpillsWhenItsTasksWaitForLaterOnes() {
    try (var f = new Fixture(Heddle.builder().window(8))) {
      var u = f.longs("u").once(_ -> 1);
      for (int i = 200; i > 0; i--) {
        f.graph.task("step", i).run(take(u.at(i - 1), u.at(i)), v -> store(v, load(v) + 1));
      }
      f.graph.task("start").run(write(u.at(0)), out -> store(out, 0));
      assertThat(load(f.graph.get(u.at(200)))).isEqualTo(200);
    }
  }

  @Test
  void aFullWindowSpillsWhenTheSubmitterHasYetToCompleteTheStage() {
    try (var f = new Fixture(Heddle.builder().window(8))) {
      var gate = new CompletableFuture<Void>();
      var ran = new AtomicInteger();
      for (int i = 0; i < 12; i++) {
        f.graph.task("gated").after(gate).run(ran::incrementAndGet);
      }
      gate.complete(null);
      f.graph.await();
      assertThat(ran).hasValue(12);
    }
  }

  @Test
  void producersCannotTakeTheMemoryThatTheirConsumersNeed() {
    try (var f = new Fixture(Heddle.builder().memoryLimit(16 * MIB))) {
      var blocks = f.graph.dataSpace("block", Integer.class, _ -> Layout.bytes(MIB));
      var sum = f.longs("sum").at(0);
      f.graph
          .task("slow start")
          .blocking()
          .run(write(sum), out -> delay(new CountDownLatch(0), out));
      for (int i = 0; i < 200; i++) {
        f.graph.task("produce", i).run(write(blocks.at(i)), out -> store(out, 2));
        f.graph
            .task("consume", i)
            .run(
                read(blocks.at(i)),
                scratch(Layout.bytes(2 * MIB)),
                update(sum),
                (in, _, total) -> store(total, load(total) + load(in)));
        f.graph.free(blocks.at(i));
      }
      assertThat(load(f.graph.get(sum))).isEqualTo(401);
      assertThat(f.heddle.statistics().peakBytes()).isLessThanOrEqualTo(16 * MIB);
    }
  }

  @Test
  void whatCannotFitFailsWithTheSizesAndHolders() {
    try (var f = new Fixture(Heddle.builder().memoryLimit(8 * MIB))) {
      var tiles = f.graph.dataSpace("tile", Integer.class, _ -> Layout.bytes(MIB));
      for (int i = 0; i < 9; i++) {
        f.graph.task("fill", i).run(write(tiles.at(i)), _ -> {});
      }
      assertThatExceptionOfType(MemoryLimitException.class)
          .isThrownBy(f.graph::await)
          .withMessageContainingAll("limit is 8388608", "needs 1048576", "tile holds 8388608");
      f.graph.close();
      assertThatThrownBy(
              () -> f.heddle.run(g -> g.task("vast").run(scratch(Layout.bytes(1L << 62)), _ -> {})))
          .hasMessageContaining("vast needs " + (1L << 62));
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void aGraphWaitsForMemoryThatAnotherIsAboutToFree() throws Exception {
    try (var f = new Fixture(Heddle.builder().memoryLimit(8 * MIB))) {
      var holding = new CountDownLatch(1);
      Use<MemorySegment> most = scratch(Layout.bytes(5 * MIB));
      f.graph
          .task("holder")
          .run(
              most,
              _ -> {
                holding.countDown();
                Thread.sleep(400);
              });
      holding.await();
      f.heddle.run(second -> second.task("patient").run(most, _ -> {}));
      f.graph.await();
      assertThat(f.heddle.statistics().tasks()).isEqualTo(2);
    }
  }

  @Test
  void aParcelMayHaveVeryManyReadersAndATaskVeryManyInputs() {
    try (var f = new Fixture(Heddle.builder().window(1 << 20))) {
      var source = f.longs("source").at(0);
      var copies = f.longs("copy");
      var gate = new CompletableFuture<Void>();
      f.graph.task("source").after(gate).run(write(source), out -> store(out, 1));
      for (int i = 0; i < 100_000; i++) {
        f.graph.task("copy").run(read(source), write(copies.at(i)), (in, out) -> out.copyFrom(in));
      }
      Task sum = f.graph.task("sum");
      var inputs = IntStream.range(0, 100_000).mapToObj(i -> sum.use(read(copies.at(i)))).toList();
      sum.run(
          write(source), out -> store(out, inputs.stream().mapToLong(in -> load(in.get())).sum()));
      gate.complete(null);
      assertThat(load(f.graph.get(source))).isEqualTo(100_000);
    }
  }

  @Test
  void blockingTasksBeyondTheirThreadsWaitTheirTurn() {
    try (var f = new Fixture()) {
      for (int i = 0; i < 600; i++) {
        f.graph.task("nap", i).blocking().run(() -> Thread.sleep(20));
      }
      f.graph.await();
      assertThat(f.heddle.statistics().tasks()).isEqualTo(600);
    }
  }

  @Test
  void shortLivedParcelsReuseTheSameMemory() {
    try (var f = new Fixture(Heddle.builder().window(64))) {
      var temporary = f.longs("temporary");
      Set<Long> addresses = ConcurrentHashMap.newKeySet();
      for (int i = 0; i < 100_000; i++) {
        f.graph.task("use").run(write(temporary.at(i)), out -> addresses.add(out.address()));
        f.graph.free(temporary.at(i));
      }
      f.graph.await();
      assertThat(addresses).hasSizeLessThan(5000);
      assertThat(f.heddle.statistics().usedBytes()).isZero();
    }
  }

  @Test
  void anIdleGraphOrAWaitingCallerIsNoHopeOfMemory() {
    try (var f = new Fixture(Heddle.builder().memoryLimit(8 * MIB))) {
      Runnable hungry =
          () -> f.heddle.run(g -> g.task("hungry").run(scratch(Layout.bytes(4 * MIB)), _ -> {}));
      var held = f.graph.parcel("held", Layout.bytes(5 * MIB));
      f.graph.set(held, MemorySegment.ofArray(new byte[1]));
      f.graph.set(held, MemorySegment.ofArray(new byte[2]));
      assertThatThrownBy(hungry::run).isInstanceOf(MemoryLimitException.class);
      f.graph.task("caller").blocking().run(hungry::run);
      assertThatThrownBy(f.graph::await).hasCauseInstanceOf(MemoryLimitException.class);
    }
  }

  @Test
  void youngerTasksLeaveRoomForALargeOlderOne() {
    try (var f = new Fixture(Heddle.builder().memoryLimit(16 * MIB))) {
      var blocks = f.graph.dataSpace("block", Integer.class, _ -> Layout.bytes(MIB));
      Task slow = f.graph.task("slow").blocking().run(() -> Thread.sleep(100));
      Task large = f.graph.task("large").after(slow).run(scratch(Layout.bytes(6 * MIB)), _ -> {});
      for (int i = 0; i < 20; i++) {
        f.graph.task("make", i).run(write(blocks.at(i)), _ -> {});
        f.graph.task("use", i).after(large).run(read(blocks.at(i)), _ -> {});
        f.graph.free(blocks.at(i));
      }
      f.graph.await();
      assertThat(f.heddle.statistics().tasks()).isEqualTo(42);
    }
  }
}
