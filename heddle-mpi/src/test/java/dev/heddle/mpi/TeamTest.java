package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TeamTest {
  /** One rank of an MPI job, which takes a seed. */
  static final class Rank {
    private Rank() {}

    public static void main(String[] arguments) throws InterruptedException {
      long seed = Long.parseLong(arguments[0]);
      try (Heddle heddle = Heddle.builder().threads(1).start()) {
        TeamContract.check(heddle, seed);
      }
      for (TeamFault fault : TeamFault.values()) {
        try (Heddle heddle =
            Heddle.builder().settings(fault.settings(Settings.empty())).threads(1).start()) {
          int culprit = Math.floorMod(seed++, heddle.ranks());
          System.out.println(fault + " " + fault.run(heddle, culprit).hashCode());
        }
      }
    }
  }

  private static Settings delayed(long seed) {
    return Settings.empty()
        .with("threads", "1")
        .with("message-delay", "300us")
        .with("message-seed", Integer.toString(Math.floorMod(seed, 1 << 30)));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void teamsKeepTheContractInOneProcess(int ranks) {
    long seed = Seeds.seed("team contract");
    var _ =
        Heddle.builder()
            .settings(delayed(seed))
            .runOnRanks(
                ranks,
                heddle -> {
                  TeamContract.check(heddle, seed);
                  return true;
                });
  }

  @ParameterizedTest
  @EnumSource
  void everyRankGetsOneReportThatNamesTheCulprit(TeamFault fault) {
    Settings settings = fault.settings(delayed(Seeds.seed(fault.name())));
    // Rank 0 leads the team, and so counts a vote that it may be missing from.
    for (int culprit : List.of(0, 2)) {
      List<String> reports =
          Heddle.builder().settings(settings).runOnRanks(3, heddle -> fault.run(heddle, culprit));
      assertThat(reports).containsOnly(reports.getFirst());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "OPENMPI,3,SHARED_MEMORY",
    "MPICH,3,SHARED_MEMORY",
    "OPENMPI,2,LOOPBACK",
    "MPICH,2,LOOPBACK"
  })
  void mpiKeepsTheContractAndGivesTheSameReports(MpiLauncher mpi, int ranks, Network network)
      throws Exception {
    Requires.fullCheck();
    String seed = Long.toString(Seeds.seed("teams on " + mpi));
    ChildJvm job = mpi.run(ranks, network, List.of(), Rank.class, seed);
    assertThat(job.status()).as(job.output()).isZero();
    for (TeamFault fault : TeamFault.values()) {
      List<String> reports = job.output().lines().filter(l -> l.startsWith(fault + " ")).toList();
      assertThat(reports).hasSize(ranks).containsOnly(reports.getFirst());
    }
  }

  @Test
  void aSlowRankIsLoggedAndWaitedFor() {
    CountDownLatch logged = new CountDownLatch(1);
    Logger log = Logger.getLogger("dev.heddle.cluster");
    log.setFilter(
        line -> {
          if (line.getMessage().matches("Collective 1 of the world has waited .* for rank 1")) {
            logged.countDown();
          }
          return false;
        });
    try {
      List<Boolean> waited =
          Heddle.builder()
              .settings(delayed(Seeds.seed("slow rank")).with("watchdog", "50ms"))
              .runOnRanks(
                  3,
                  heddle -> {
                    if (heddle.rank() == 1) {
                      logged.await();
                    }
                    heddle.world().barrier().await();
                    return logged.getCount() == 0;
                  });
      assertThat(waited).containsOnly(true);
    } finally {
      log.setFilter(null);
    }
  }

  @Test
  void aGathersInputMayLieOnlyInItsOwnPlaceInTheResult() {
    List<byte[]> results =
        Heddle.builder()
            .runOnRanks(
                2,
                heddle -> {
                  byte[] bytes = new byte[4];
                  MemorySegment all = MemorySegment.ofArray(bytes);
                  assertThatThrownBy(() -> heddle.world().allGather(all.asSlice(1, 2), all))
                      .isInstanceOf(IllegalArgumentException.class)
                      .hasMessageContaining("overlaps");
                  MemorySegment own = all.asSlice(2L * heddle.rank(), 2);
                  heddle.world().allGather(own.fill((byte) (heddle.rank() + 1)), all).await();
                  return bytes;
                });
    assertThat(results).allSatisfy(bytes -> assertThat(bytes).containsExactly(1, 1, 2, 2));
  }

  @Test
  void aRankThatThrowsEndsTheOthersCollectives() {
    IllegalStateException own = new IllegalStateException("no input");
    Throwable[] seen = new Throwable[1];
    assertThatThrownBy(
            () ->
                Heddle.builder()
                    .settings(delayed(Seeds.seed("throwing rank")))
                    .runOnRanks(
                        2,
                        heddle -> {
                          if (heddle.rank() == 1) {
                            throw own;
                          }
                          seen[0] = catchThrowable(heddle.world().barrier()::await);
                          return true;
                        }))
        .isSameAs(own);
    assertThat(seen[0]).cause().isInstanceOf(ClusterException.class).hasMessageContaining("rank 1");
  }
}
