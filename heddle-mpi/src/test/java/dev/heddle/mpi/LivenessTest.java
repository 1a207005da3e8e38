package dev.heddle.mpi;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Place;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A job ends for a dead link, and never for being slow. */
class LivenessTest {
  private static final Duration PATIENCE = Duration.ofSeconds(3);
  private static final List<String> FLAGS =
      List.of("-Dheddle.rank-timeout=" + PATIENCE.toSeconds() + "s", "-Xmx128m");

  /** Each rank sends 5 MB a second. */
  private static final String RATE = "40mbit";

  /** What takes longer than the patience to send. */
  private static final int LONG_BYTES = 20 << 20;

  /** One rank. The argument says what the job does. */
  static final class Rank {
    private Rank() {}

    public static void main(String[] arguments) throws Exception {
      try (Heddle heddle = Heddle.start()) {
        // Connections are made when they are first used.
        send(heddle, 1, 8, () -> null);
        switch (arguments[0]) {
          case "busy" -> Thread.sleep(heddle.rank() == 0 ? 3 * PATIENCE.toMillis() / 2 : 0);
          case "busy-between", "leave-between" -> {}
          case "one" -> send(heddle, 1, LONG_BYTES, () -> null);
          case "many" -> send(heddle, 40, LONG_BYTES / 40, () -> null);
          case "collective" -> reduce(heddle, LONG_BYTES);
          case "broadcast" -> heddle.world().broadcast(0, Arena.ofAuto().allocate(1 << 20)).await();
          case "cut-before-message" -> send(heddle, 1, 8, () -> cut(0, 2, 0));
          case "cut-in-transfer" -> send(heddle, 1, LONG_BYTES, () -> cut(0, 2, 1000));
          case "cut-in-collective" -> {
            // Neither the votes nor the ring use this link.
            var _ = heddle.rank() == 0 ? cut(1, 3, 1000) : null;
            reduce(heddle, LONG_BYTES);
          }
          default -> throw new IllegalArgumentException(arguments[0]);
        }
      }
      if (arguments[0].endsWith("between")) {
        boolean late = Launch.current().rank() == 1;
        if (late && arguments[0].startsWith("leave")) {
          return;
        }
        Thread.sleep(late ? 3 * PATIENCE.toMillis() / 2 : 0);
        Heddle.start().close();
      }
      System.out.println("This rank passed");
    }

    /** Sends parcels from rank 0 to the one opposite, which only receives. */
    private static void send(Heddle heddle, int parcels, int bytes, Callable<?> first) {
      try (Graph graph = heddle.graph()) {
        for (int n = 0; n < parcels; n++) {
          var parcel = graph.parcel("parcel " + n, Layout.bytes(bytes));
          graph
              .task("make", n)
              .at(Place.rank(0))
              .run(
                  write(parcel),
                  data -> {
                    first.call();
                    data.fill((byte) 7);
                  });
          graph
              .task("use", n)
              .at(Place.rank(heddle.ranks() / 2))
              .run(read(parcel), data -> assertThat(data.get(JAVA_BYTE, bytes - 1)).isPositive());
        }
        graph.await();
      }
    }

    private static void reduce(Heddle heddle, int bytes) throws InterruptedException {
      MemorySegment data = Arena.ofAuto().allocate(bytes, Double.BYTES);
      heddle.world().allReduce(data, JAVA_DOUBLE, Reduction.SUM).await();
    }

    private static Thread cut(int one, int other, long afterMillis) throws InterruptedException {
      Thread cutter =
          Thread.ofPlatform()
              .start(
                  () -> {
                    try {
                      Thread.sleep(afterMillis);
                      Namespaces.cut(one, other);
                    } catch (Exception e) {
                      throw new AssertionError(e);
                    }
                  });
      if (afterMillis == 0) {
        cutter.join();
      }
      return cutter;
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRankThatIsBusyOutsideAnyGraphIsWaitedFor(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    assertPassed(mpi.run(2, Network.SHARED_MEMORY, FLAGS, Rank.class, "busy"), 2);
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,SHARED_MEMORY", "MPICH,LOOPBACK"})
  void aRankThatIsBusyBetweenRuntimesIsWaitedFor(MpiLauncher mpi, Network network)
      throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(3, network, FLAGS, Rank.class, "busy-between");
    assertPassed(job, 3);
    assertThat(job.output()).doesNotContain("UCX");
  }

  @ParameterizedTest
  @EnumSource
  void aRankThatExitsInsteadOfStartingARuntimeEndsTheJob(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(3, Network.SHARED_MEMORY, FLAGS, Rank.class, "leave-between");
    assertThat(job.output()).contains("rank 1 is exiting or out of reach");
    assertThat(job.status()).isNotZero();
  }

  @ParameterizedTest
  @CsvSource({"MPICH,one", "OPENMPI,one", "MPICH,many", "OPENMPI,collective"})
  void aTransferMayTakeLongerThanTheTimeout(MpiLauncher mpi, String job) throws Exception {
    assertPassed(Namespaces.run(mpi, 2, RATE, FLAGS, Rank.class, job), 2);
  }

  @Test
  void soMayABroadcastWhoseCopiesShareOneLink() throws Exception {
    assertPassed(
        Namespaces.run(MpiLauncher.OPENMPI, 4, "5mbit", FLAGS, Rank.class, "broadcast"), 4);
  }

  @ParameterizedTest
  @CsvSource({
    "OPENMPI, cut-before-message, [02]",
    "MPICH,   cut-in-transfer,    [02]",
    "OPENMPI, cut-in-transfer,    [02]",
    "MPICH,   cut-in-collective,  [13]"
  })
  void aDeadLinkEndsTheJob(MpiLauncher mpi, String job, String ends) throws Exception {
    ChildJvm ended = Namespaces.run(mpi, 4, RATE, FLAGS, Rank.class, job);
    assertThat(ended.output())
        .containsPattern("Rank %s reports: rank %<s has been silent for 3000 ms".formatted(ends))
        .doesNotContain("passed");
    assertThat(ended.status()).isNotZero();
  }

  private static void assertPassed(ChildJvm job, int ranks) {
    assertThat(job.status()).as(job.output()).isZero();
    assertThat(job.output().split("This rank passed", -1)).hasSize(ranks + 1);
  }
}
