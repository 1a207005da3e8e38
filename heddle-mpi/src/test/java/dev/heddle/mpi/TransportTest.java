package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TransportTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void theInProcessTransportKeepsTheContract(int ranks) throws Exception {
    long seed = Seeds.seed("in-process contract");
    List<List<Transport>> networks =
        IntStream.range(0, 3)
            .mapToObj(n -> Transports.inProcess(ranks, seed + n, Duration.ofMillis(1)))
            .toList();
    List<CompletableFuture<Void>> all = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      int own = rank;
      var next = networks.iterator();
      all.add(
          CompletableFuture.runAsync(
              () -> Contract.check(() -> next.next().get(own), seed),
              Thread.ofPlatform().daemon()::start));
    }
    for (CompletableFuture<Void> rank : all) {
      rank.get();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "OPENMPI,2,SHARED_MEMORY", "OPENMPI,4,SHARED_MEMORY", "OPENMPI,2,LOOPBACK",
        "OPENMPI,4,LOOPBACK",
    "MPICH,2,SHARED_MEMORY", "MPICH,4,SHARED_MEMORY", "MPICH,2,LOOPBACK", "MPICH,4,LOOPBACK"
  })
  void mpiKeepsTheContractAndLeavesJavaItsExceptions(MpiLauncher mpi, int ranks, Network network)
      throws Exception {
    if (ranks > 2 || network == Network.LOOPBACK) {
      Requires.fullCheck();
    }
    String seed = Long.toString(Seeds.seed(mpi + " contract"));
    assertPassed(mpi.run(ranks, network, List.of(), RankProgram.class, "contract", seed), ranks);
  }

  @ParameterizedTest
  @EnumSource
  void aPayloadMayExceedTwoGibibytes(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    assertPassed(mpi.run(2, RankProgram.class, "huge"), 2);
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,MPICH", "MPICH,OPENMPI"})
  void anotherMpisLauncherIsAnError(MpiLauncher launcher, MpiLauncher library) throws Exception {
    Requires.fullCheck();
    library.require();
    List<String> flags = List.of("-Dheddle.mpi=" + library.setting());
    ChildJvm job = launcher.run(2, Network.SHARED_MEMORY, flags, RankProgram.class, "connect");
    assertThat(job.output()).contains("belongs to another MPI").doesNotContain("passed");
    assertThat(job.status()).isNotZero();
  }

  @ParameterizedTest
  @EnumSource
  void aRankThatDiesEndsTheJob(MpiLauncher mpi) throws Exception {
    Requires.fullCheck();
    ChildJvm job = mpi.run(2, RankProgram.class, "die");
    assertThat(job.output()).doesNotContain("passed", "Exception");
    assertThat(job.status()).isNotZero();
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 5})
  void mpichOverTcpEndsWhenOneRankPollsLongerThanTheOthers(int ranks) throws Exception {
    Requires.fullCheck();
    ChildJvm job =
        MpiLauncher.MPICH.run(ranks, Network.LOOPBACK, List.of(), RankProgram.class, "linger");
    assertPassed(job, ranks);
    assertThat(job.output()).doesNotContain("Heddle: rank");
  }

  @Test
  void aRankThatIsSlowToExitIsReportedAndWaitedFor() throws Exception {
    Requires.fullCheck();
    ChildJvm job = MpiLauncher.MPICH.run(2, RankProgram.class, "dawdle");
    assertPassed(job, 2);
    assertThat(job.output()).contains("rank 0 has waited 1500 ms for rank 1 to exit");
  }

  @Test
  void finalizingThatNeverEndsIsGivenUp() throws Exception {
    Requires.fullCheck();
    ChildJvm job = MpiLauncher.OPENMPI.run(2, RankProgram.class, "strand");
    assertThat(job.output()).containsPattern("rank 0 exits, although MPI_Finalize .* 1500 ms");
    assertThat(job.status()).isNotZero();
  }

  @Test
  void ranksOfDifferentVersionsDoNotConnect() throws Exception {
    Requires.fullCheck();
    ChildJvm job = MpiLauncher.MPICH.run(2, RankProgram.class, "versions");
    assertThat(job.output())
        .contains("Rank 0 runs Heddle 1.0, but rank 1 runs 1.1")
        .doesNotContain("passed");
    assertThat(job.status()).isNotZero();
  }

  private static void assertPassed(ChildJvm job, int ranks) {
    assertThat(job.status()).as(job.output()).isZero();
    assertThat(job.output().split("This rank passed", -1)).hasSize(ranks + 1);
  }
}
