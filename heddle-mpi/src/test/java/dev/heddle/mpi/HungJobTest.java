package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.MpiLauncher.Network;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A test's job that hangs explains itself, and leaves nothing running. */
class HungJobTest {
  /** Hangs where no signal but a kill ends it. */
  static final class Rank {
    private Rank() {}

    public static void main(String[] arguments) {
      Runtime.getRuntime().addShutdownHook(new Thread(Rank::neverReturn));
    }

    private static void neverReturn() {
      try {
        Thread.sleep(Duration.ofMinutes(3));
      } catch (InterruptedException e) {
        throw new AssertionError(e);
      }
    }
  }

  @Test
  @Timeout(90)
  void theFailureHasEveryRanksStacksAndTheRanksAreKilled() throws Exception {
    Requires.fullCheck();
    List<String> launcher = MpiLauncher.MPICH.prefix(2, Network.SHARED_MEMORY);
    Throwable failure =
        catchThrowable(
            () ->
                ChildJvm.runUnder(
                    launcher, Duration.ofSeconds(5), MpiLauncher.JVM_FLAGS, Rank.class));
    assertThat(failure).hasMessageContaining("did not end within PT5S");
    String report = failure.getMessage();
    assertThat(report.split("Full thread dump")).as(report).hasSize(3);
    assertThat(report).contains("Rank.neverReturn");
    List<MatchResult> processes =
        Pattern.compile("Process (\\d+): ").matcher(report).results().toList();
    assertThat(processes).hasSizeGreaterThan(2);
    for (MatchResult process : processes) {
      // A killed orphan that nobody reaps stays listed, but has no program.
      while (ProcessHandle.of(Long.parseLong(process.group(1)))
          .flatMap(handle -> handle.info().command())
          .isPresent()) {
        Thread.sleep(10);
      }
    }
  }
}
