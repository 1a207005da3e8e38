package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.AllocationFaults;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Running out of heap may cost a runtime its devices, and never its host or its memory. */
public class DeviceExhaustionTest {
  private static final int ROUNDS = Integer.getInteger("heddle.test.rounds", 20);
  private static final int PARCELS = 6;
  private static final Layout KILOBYTE = Layout.longs(128);
  private static final Grid ONE = Grid.of(1, 1);
  private static final Kernel COUNT =
      Kernel.of("count", "KERNEL void count(GLOBAL long* x) { x[0] += 1; }");

  /** Counts in more parcels than the device holds, by launches, resident tasks and the host. */
  private static void count(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      List<Parcel<MemorySegment>> parcels = new ArrayList<>();
      for (int i = 0; i < PARCELS; i++) {
        parcels.add(graph.parcel("count" + i, KILOBYTE));
      }
      for (var parcel : parcels) {
        graph.task("host").run(write(parcel), x -> x.set(JAVA_LONG, 0, 1));
        graph.task("launch").kernel(COUNT, ONE, update(parcel)).run();
        graph.task("resident").resident().kernel(COUNT, ONE, update(parcel)).run();
        graph.task("follower").resident().kernel(COUNT, ONE, update(parcel)).run();
      }
      for (var parcel : parcels.subList(1, PARCELS)) {
        assertThat(graph.get(parcel).get(JAVA_LONG, 0)).isEqualTo(4);
      }
      graph.await();
    }
  }

  @ParameterizedTest
  @EnumSource
  void anAllocationMayFailAnywhere(Backend backend) throws Exception {
    Logger log = Logger.getLogger("dev.heddle");
    log.setLevel(Level.OFF);
    try {
      var rounds =
          (LongConsumer)
              new AllocationFaults()
                  .loadClass(Shortages.class.getName())
                  .getConstructor(String.class)
                  .newInstance(backend.name());
      rounds.accept(Seeds.seed(backend.name()));
    } finally {
      AllocationFaults.disarm();
      log.setLevel(null);
    }
  }

  @ParameterizedTest
  @EnumSource
  void anErrorInALaunchBodyCostsOnlyItsTask(Backend backend) {
    backend.run(
        heddle -> {
          try (Graph graph = heddle.graph()) {
            graph
                .task("overflow")
                .launch(
                    _ -> {
                      throw new StackOverflowError();
                    })
                .run();
            assertThatThrownBy(graph::await).hasCauseInstanceOf(StackOverflowError.class);
          }
          count(heddle);
        });
  }

  /** Runs among the classes that have the faults. */
  public record Shortages(String backend) implements LongConsumer {
    @Override
    public void accept(long seed) {
      var random = new SplittableRandom(seed);
      Backend.valueOf(backend)
          .withSettings(
              settings -> {
                int struck = 0;
                for (int round = 0; round < ROUNDS; round++) {
                  struck += inTime(new FutureTask<>(() -> round(settings, random))) ? 1 : 0;
                }
                assertThat(struck).as("rounds that met the shortage").isPositive();
              });
    }

    private static boolean inTime(FutureTask<Boolean> round) {
      Thread.ofPlatform().daemon().start(round);
      try {
        return round.get(60, TimeUnit.SECONDS);
      } catch (Exception e) {
        var failed = new AssertionError("A fault or a hang", e);
        if (AllocationFaults.first() != null) {
          failed.addSuppressed(AllocationFaults.first());
        }
        throw failed;
      }
    }

    private static boolean round(Settings settings, SplittableRandom random) throws Exception {
      try (Heddle heddle =
          Heddle.builder()
              .settings(settings.with("device-memory", "4096"))
              .threads(random.nextInt(1, 4))
              .start()) {
        boolean struck;
        try (Scope scope = heddle.scope()) {
          var kept = scope.parcel("kept", KILOBYTE);
          heddle.run(
              graph -> {
                graph.task("launch").kernel(COUNT, ONE, write(kept)).run();
                graph.task("fetch").run(read(kept), _ -> {});
              });
          count(heddle);
          AllocationFaults.disarm();
          count(heddle);
          AllocationFaults.arm(
              random.nextLong(AllocationFaults.count()),
              random.nextBoolean() ? 1 : random.nextInt(2, 12));
          countOrHearWhyNot(heddle);
          struck = AllocationFaults.disarm() != null;
          countOrHearWhyNot(heddle);
          try (Graph graph = heddle.graph()) {
            graph.task("either").at(Place.device(0)).kernel(COUNT, ONE, update(kept)).run(() -> {});
            assertThat(graph.get(kept).get(JAVA_LONG, 0)).isBetween(1L, 2L);
          }
        }
        // An eviction that outlives its graph keeps its buffer for a moment.
        for (int looks = 0; heddle.statistics().usedBytes() != 0 && looks < 20_000; looks++) {
          Thread.sleep(1);
        }
        assertThat(heddle.statistics().usedBytes()).as("bytes in use").isZero();
        return struck;
      }
    }

    private static void countOrHearWhyNot(Heddle heddle) {
      try {
        count(heddle);
      } catch (RuntimeException | OutOfMemoryError thrown) {
        if (!mentionsShortage(thrown)) {
          throw thrown;
        }
      }
    }

    private static boolean mentionsShortage(Throwable thrown) {
      return thrown != null
          && (thrown.toString().contains("OutOfMemoryError")
              || mentionsShortage(thrown.getCause()));
    }
  }
}
