package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cli.ranks.Job;
import dev.heddle.cli.selftest.Check;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class SelftestCommandTest {
  private static Report run(Duration limit, Check... checks) throws InterruptedException {
    var hidden = new ProgressBar(new PrintWriter(Writer.nullWriter()), false);
    return SelftestCommand.runAll(Job.alone(), List.of(checks), limit, hidden);
  }

  @Test
  void noCheckFailsOnThisMachine() {
    Map<String, Object> json = Invocation.heddle("selftest --device none --json").json();
    assertThat(json).containsValue("passed").doesNotContainValue("failed");
    assertThat(json.keySet())
        .filteredOn(pointer -> pointer.endsWith("/name"))
        .map(pointer -> (String) json.get(pointer))
        .doesNotHaveDuplicates()
        .allMatch(name -> name.matches("(graph|queue|memory|copy|device|cluster|collective)\\..+"));
  }

  @Test
  void checksCanBeChosenByGroupOrName() {
    assertThat(Invocation.heddle("selftest graph.stall cluster.halo").out())
        .containsPattern("^graph.stall +passed.*\ncluster.halo +passed.*\n\n.*--ranks");
    Invocation.heddle("selftest clust").assertWrongUsage("'clust'");
    Invocation.heddle("selftest --ranks 0").assertWrongUsage("--ranks must be at least 1");
  }

  @Test
  void aFailureIsReportedAndLaterChecksStillRun() throws InterruptedException {
    Check.Body wrong =
        () -> {
          throw new AssertionError("2 is not 3");
        };
    Report report =
        run(
            Duration.ofMinutes(1),
            new Check("copy.wrong", wrong),
            new Check("copy.fine", () -> {}));
    assertThat(report.failure()).isEqualTo("failed: copy.wrong");
    assertThat(report.text())
        .containsPattern("copy.wrong +failed .* 2 is not 3\ncopy.fine +passed");
  }

  @Test
  void aCheckThatHangsFails() throws InterruptedException {
    Report report =
        run(Duration.ofMillis(20), new Check("queue.hang", new CountDownLatch(1)::await));
    assertThat(report.failure()).isEqualTo("failed: queue.hang");
    assertThat(report.text()).contains("no answer in 20.0 ms");
  }
}
