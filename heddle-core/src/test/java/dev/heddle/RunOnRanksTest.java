package dev.heddle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.ClusterException;
import dev.heddle.machine.Settings;
import java.io.IOException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class RunOnRanksTest {
  private final Heddle.Builder builder = Heddle.builder().settings(Settings.empty());

  @Test
  void everyRankGivesItsResult() {
    assertThat(builder.runOnRanks(64, heddle -> heddle.rank() + " of " + heddle.ranks()))
        .isEqualTo(IntStream.range(0, 64).mapToObj(rank -> rank + " of 64").toList());
    assertThat(builder.runOnRanks(1, Heddle::ranks)).containsExactly(1);
    assertThat(builder.<Void>runOnRanks(2, _ -> null)).hasSize(2).containsOnlyNulls();
  }

  @Test
  void oneRanksExceptionEndsTheOthersWhereverTheyWait() {
    IOException root = new IOException("no input");
    assertThatThrownBy(
            () ->
                builder.runOnRanks(
                    3,
                    heddle -> {
                      if (heddle.rank() == 2) {
                        throw root;
                      }
                      new CountDownLatch(heddle.rank()).await();
                      return 0;
                    }))
        .isInstanceOf(CompletionException.class)
        .hasCause(root)
        .hasSuppressedException(new InterruptedException());
  }

  @Test
  void aJobThatIsInsistedOnNeedsItsModule() {
    assertThatThrownBy(() -> builder.cluster("mpi").start())
        .isInstanceOf(ClusterException.class)
        .hasMessageContaining("heddle-mpi");
    assertThatThrownBy(() -> builder.cluster("many").start())
        .hasMessageContaining("auto, mpi, none");
  }
}
