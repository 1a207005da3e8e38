package dev.heddle.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.spi.Transport;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Ids;
import dev.heddle.testkit.FakeMachine;
import dev.heddle.testkit.Seeds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(30)
class NeighboursTest {
  @TempDir Path root;

  private Topology boundTo(String cpus) {
    FakeMachine.of(root, 2, 4, 1).file("proc/self/status", "Cpus_allowed_list:\t" + cpus);
    return Topology.read(root);
  }

  private List<String> shares(String... masks) {
    List<CompletableFuture<Topology>> shares = new ArrayList<>();
    for (Transport rank :
        Transports.inProcess(masks.length, Seeds.seed("shares"), Duration.ofMillis(1))) {
      Topology machine = boundTo(masks[rank.rank()]);
      shares.add(
          CompletableFuture.supplyAsync(
              () -> Neighbours.divide(machine, rank, Duration.ofSeconds(20)),
              Thread.ofPlatform().daemon()::start));
    }
    return shares.stream().map(share -> Ids.format(share.join().allowedCpus())).toList();
  }

  @Test
  void ranksDivideOnlyWhatTheLauncherLeftInCommon() {
    assertThat(shares("0-7", "0-7")).containsExactly("0-3", "4-7");
    assertThat(shares("4-7", "0-3")).containsExactly("4-7", "0-3");
    assertThat(shares("0-2", "4-7", "0-2", "0-2")).containsExactly("0", "4-7", "1", "2");
  }

  @Test
  void aRankThatStaysAwayIsNamed() {
    Transport first = Transports.inProcess(2, 0, Duration.ZERO).getFirst();
    assertThatThrownBy(() -> Neighbours.divide(boundTo("0-7"), first, Duration.ofMillis(200)))
        .hasMessage("Rank 1 did not start within 200 ms");
  }
}
