package dev.heddle.graph;

import static dev.heddle.graph.Fixture.ONE_LONG;
import static dev.heddle.graph.Fixture.load;
import static dev.heddle.graph.Fixture.store;
import static dev.heddle.graph.Use.commute;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.scratch;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.Scope;
import dev.heddle.queue.Threads;
import dev.heddle.testkit.AllocationFaults;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Running out of heap or stack costs a graph, and never its memory or the runtime. */
public class ExhaustionTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 100);
  private static final int N = 20;

  /** Each gives N. */
  public enum Job {
    ORDERED {
      @Override
      long run(Heddle heddle) {
        try (Scope scope = heddle.scope();
            Graph graph = heddle.graph()) {
          var count = scope.parcel("count", ONE_LONG);
          var steps = graph.dataSpace("steps", Integer.class, _ -> Layout.longs(4096));
          for (int i = 0; i < N; i++) {
            graph
                .task("make", i)
                .run(write(steps.at(i)), scratch(ONE_LONG), (out, _) -> store(out, 1));
            graph
                .task("add", i)
                .run(
                    read(steps.at(i)),
                    i < N / 2 ? update(count) : commute(count),
                    ExhaustionTest::add);
            graph.free(steps.at(i));
          }
          return load(graph.get(count));
        }
      }
    },
    REDUCED {
      @Override
      long run(Heddle heddle) {
        try (Graph graph = heddle.graph(Duration.ofHours(1))) {
          var tiles = graph.tiles("tiles", Layout.longs(N), 1);
          graph.set(
              tiles, MemorySegment.ofArray(IntStream.range(0, N).mapToLong(_ -> 1).toArray()));
          var sum = graph.parcel("sum", ONE_LONG);
          for (var box : tiles.boxes()) {
            graph
                .task("add", box)
                .run(read(tiles, box.grow(1)), reduce(sum, Reduction.SUM), ExhaustionTest::add);
          }
          return load(graph.get(sum));
        }
      }
    },
    SPACE {
      @Override
      long run(Heddle heddle) {
        try (Graph graph = heddle.graph()) {
          var counts = graph.dataSpace("counts", Integer.class, _ -> ONE_LONG).once(_ -> 1);
          graph.task("first").run(write(counts.at(0)), _ -> {});
          var step = graph.taskSpace("step", Integer.class);
          step.define(
              (n, task) ->
                  task.then(
                          () -> {
                            if (n + 1 < N) {
                              step.create(n + 1);
                            }
                          })
                      .run(
                          read(counts.at(n)),
                          write(counts.at(n + 1)),
                          (in, out) -> store(out, load(in) + 1)));
          step.createAll(List.of(0));
          return load(graph.get(counts.at(N)));
        }
      }
    },
    OUTSIDE {
      @Override
      long run(Heddle heddle) {
        try (Graph graph = heddle.graph()) {
          var count = graph.parcel("count", ONE_LONG);
          var stage = new CompletableFuture<Boolean>();
          for (int i = 0; i < N; i++) {
            (i < N - 2 ? graph.task("add", i) : graph.task("add", i).after(stage))
                .blocking()
                .run(commute(count), sum -> store(sum, load(sum) + 1));
          }
          stage.complete(true);
          graph.future().join();
          return load(graph.get(count));
        }
      }
    },
    COPIED {
      @Override
      long run(Heddle heddle) {
        try (Graph graph = heddle.graph()) {
          Layout large = Layout.longs(150_000);
          var from = graph.parcel("from", large);
          var to = graph.parcel("to", large);
          graph.task("fill").run(write(from), out -> store(out, N));
          graph.copy(from, to, CopyPlan.of(large, large));
          return load(graph.get(to));
        }
      }
    },
    STARVED {
      @Override
      long run(Heddle heddle) {
        var count = new AtomicLong();
        heddle.run(
            graph -> {
              for (int i = 0; i < N; i++) {
                var large = graph.parcel("large", Layout.bytes(heddle.memoryLimitBytes() / 5));
                graph.task("make", i).run(Use.overwrite(large), _ -> count.incrementAndGet());
                graph.free(large);
              }
            });
        return count.get();
      }
    },
    REPLAYED {
      @Override
      long run(Heddle heddle) {
        try (Scope scope = heddle.scope()) {
          var count = scope.parcel("count", ONE_LONG);
          try (Recording recording =
              heddle.record(
                  graph -> {
                    for (int i = 0; i < N / 4; i++) {
                      graph.task("add", i).run(update(count), sum -> store(sum, load(sum) + 1));
                    }
                  })) {
            for (int i = 0; i < 4; i++) {
              recording.replay();
            }
            return load(recording.get(count));
          }
        }
      }
    },
    LOOP {
      @Override
      long run(Heddle heddle) {
        var count = new AtomicLong();
        heddle.parallelFor(0, N, _ -> count.incrementAndGet());
        return count.get();
      }
    };

    abstract long run(Heddle heddle);
  }

  private static void add(MemorySegment term, MemorySegment sum) {
    store(sum, load(sum) + load(term));
  }

  private static Heddle start(SplittableRandom random) {
    return Heddle.builder()
        .device("none")
        .threads(random.nextInt(1, 4))
        .donate(random.nextBoolean())
        .window(random.nextBoolean() ? 12 : 4096)
        .memoryLimit(4 << 20)
        .start();
  }

  /** Holds that the memory is free, that every worker is served, and that the job runs again. */
  private static void checkRecovered(Heddle heddle, Job job) {
    assertThat(heddle.statistics().usedBytes()).as("bytes in use").isZero();
    var workers = new CountDownLatch(heddle.workers());
    heddle.parallelFor(0, heddle.workers(), _ -> assertThat(Threads.meet(workers)).isTrue());
    assertThat(job.run(heddle)).isEqualTo(N);
  }

  private static boolean isCausedBy(Class<?> type, Throwable thrown) {
    return thrown != null && (type.isInstance(thrown) || isCausedBy(type, thrown.getCause()));
  }

  @ParameterizedTest
  @EnumSource
  void anAllocationMayFailAnywhere(Job job) throws Exception {
    Logger log = Logger.getLogger("dev.heddle.queue");
    log.setLevel(Level.OFF);
    try {
      var rounds =
          (LongConsumer)
              new AllocationFaults()
                  .loadClass(Shortages.class.getName())
                  .getConstructor(String.class)
                  .newInstance(job.name());
      rounds.accept(Seeds.seed(job.name()));
    } finally {
      AllocationFaults.disarm();
      log.setLevel(null);
    }
  }

  /** Runs among the classes that have the faults. */
  public record Shortages(String jobName) implements LongConsumer {
    @Override
    public void accept(long seed) {
      var random = new SplittableRandom(seed);
      try (Heddle heddle = start(random)) {
        AllocationFaults.INITIALISED.clear();
        assertThat(Job.valueOf(jobName).run(heddle)).isEqualTo(N);
        assertThat(AllocationFaults.INITIALISED)
            .as("classes that a full heap could break for good")
            .noneMatch(name -> name.matches("dev.heddle.(graph|data|loop|queue).*"));
      }
      int struck = 0;
      for (int done = 0; done < ROUNDS; done += 10) {
        SplittableRandom own = random.split();
        Future<Integer> rounds = Threads.onAnotherThread(() -> tenRounds(own));
        try {
          struck += rounds.get(30, TimeUnit.SECONDS);
        } catch (Exception e) {
          var failed = new AssertionError(e instanceof TimeoutException ? "A hang" : "A fault", e);
          if (AllocationFaults.first() != null) {
            failed.addSuppressed(AllocationFaults.first());
          }
          throw failed;
        }
      }
      assertThat(struck).as("rounds that met the shortage").isGreaterThan(ROUNDS / 4);
    }

    private int tenRounds(SplittableRandom random) {
      Job job = Job.valueOf(jobName);
      int struck = 0;
      try (Heddle heddle = start(random)) {
        // A runtime's first run allocates more than those that meet the faults.
        assertThat(job.run(heddle)).isEqualTo(N);
        AllocationFaults.disarm();
        assertThat(job.run(heddle)).isEqualTo(N);
        long allocations = AllocationFaults.count();
        for (int round = 0; round < 10; round++) {
          AllocationFaults.arm(
              (long) Math.pow((double) allocations, Math.sqrt(random.nextDouble())) - 1,
              random.nextBoolean() ? 1 : random.nextInt(2, 12));
          try {
            assertThat(job.run(heddle)).isEqualTo(N);
          } catch (RuntimeException | OutOfMemoryError thrown) {
            if (!isCausedBy(OutOfMemoryError.class, thrown)) {
              throw thrown;
            }
          }
          struck += AllocationFaults.disarm() == null ? 0 : 1;
          checkRecovered(heddle, job);
        }
      }
      return struck;
    }
  }

  @ParameterizedTest
  @EnumSource
  void theStackMayEndAnywhere(Job job) throws Exception {
    var random = Seeds.random(job.name());
    var outcome = new CompletableFuture<Integer>();
    Runnable rounds =
        () -> {
          try (Heddle heddle = start(random)) {
            assertThat(job.run(heddle)).isEqualTo(N);
            int overflows = climbBack(heddle, job);
            checkRecovered(heddle, job);
            outcome.complete(overflows);
          } catch (Throwable thrown) {
            outcome.completeExceptionally(thrown);
          }
        };
    Thread.ofPlatform().daemon().stackSize(256 << 10).start(rounds);
    assertThat(outcome.get(60, TimeUnit.SECONDS)).isPositive();
  }

  /**
   * Tries the job in every frame from the end of the stack back, until it has succeeded often.
   * Returns how often it failed.
   */
  private static int climbBack(Heddle heddle, Job job) {
    int[] tally = new int[3];
    climbBack(heddle, job, tally);
    assertThat(tally[2]).as("wrong results").isZero();
    return tally[0];
  }

  @SuppressWarnings("InfiniteRecursion") // The end of the stack ends it.
  private static void climbBack(Heddle heddle, Job job, int[] failedRightWrong) {
    try {
      climbBack(heddle, job, failedRightWrong);
    } catch (StackOverflowError _) {
      // This is the end of the stack.
    }
    try {
      if (failedRightWrong[1] < 20) {
        failedRightWrong[job.run(heddle) == N ? 1 : 2]++;
      }
    } catch (StackOverflowError _) {
      failedRightWrong[0]++;
    } catch (RuntimeException thrown) {
      failedRightWrong[isCausedBy(StackOverflowError.class, thrown) ? 0 : 2]++;
    }
  }

  @Test
  void aScopeClosesWholeOrNotAtAllNearTheEndOfTheStack() throws Exception {
    try (Heddle heddle = Heddle.builder().threads(1).start()) {
      Scope scope = heddle.scope();
      heddle.run(
          graph ->
              IntStream.range(0, N)
                  .forEach(
                      i ->
                          graph
                              .task("fill")
                              .run(write(scope.parcel("p", Layout.longs(1 + 100 * i))), _ -> {})));
      assertThat(heddle.statistics().usedBytes()).isPositive();
      Thread.ofPlatform().stackSize(256 << 10).start(() -> closeOnTheWayBack(scope)).join();
      assertThat(heddle.statistics().usedBytes()).isZero();
    }
  }

  @SuppressWarnings("InfiniteRecursion") // The end of the stack ends it.
  private static void closeOnTheWayBack(Scope scope) {
    try {
      closeOnTheWayBack(scope);
    } catch (StackOverflowError _) {
      scope.close();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"-XX:+UseG1GC", "-XX:+UseSerialGC"})
  void aGraphThatFillsTheHeapItselfFreesIt(String collector) throws Exception {
    ChildJvm child =
        ChildJvm.run(Duration.ofSeconds(100), List.of("-Xmx24m", collector), FillsTheHeap.class);
    assertThat(child.status()).as(child.output()).isZero();
    assertThat(child.output()).contains("recovered");
  }

  static final class FillsTheHeap {
    public static void main(String[] arguments) {
      try (Heddle heddle = Heddle.builder().threads(2).device("none").start()) {
        for (int round = 0; round < 2; round++) {
          try (Graph graph = heddle.graph()) {
            var kept = graph.objectSpace("kept", Integer.class, Object.class);
            for (int i = 0; i < Integer.MAX_VALUE; i++) {
              graph.task("make", i).run(write(kept.at(i)).access(), out -> out.set(new long[100]));
            }
          } catch (RuntimeException | OutOfMemoryError expected) {
            IO.println(expected.getClass());
          }
          if (Job.ORDERED.run(heddle) != N) {
            return;
          }
        }
      }
      IO.println("recovered");
    }
  }
}
