package dev.heddle.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import dev.heddle.testkit.FakeMachine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PoolOptionsTest {
  @TempDir Path sysroot;

  private WorkQueue.Builder onEightCpusUnder(String parentQuota) {
    FakeMachine.of(sysroot, 1, 8, 1)
        .inCgroup("/parent/child")
        .file("sys/fs/cgroup/parent/cpu.max", parentQuota + " 100000");
    return WorkQueue.builder().settings(Settings.empty()).topology(Topology.read(sysroot));
  }

  private static void expect(WorkQueue.Builder builder, int workers, long busyWaitMicros) {
    try (WorkQueue queue = builder.start()) {
      assertThat(queue.workers()).isEqualTo(workers);
      assertThat(Pool.of(queue).options().busyWaitNanos()).isEqualTo(busyWaitMicros * 1000);
    }
  }

  @Test
  void aParentsQuotaCapsTheWorkersAndShortensSpinning() throws Exception {
    expect(onEightCpusUnder("max"), 8, 1000);
    expect(onEightCpusUnder("300000"), 3, 20);
    expect(onEightCpusUnder("50000"), 1, 20);
  }

  @Test
  void theMaximumCapsOnlyACountThatIsLeftOpen() throws Exception {
    expect(onEightCpusUnder("max").maxThreads(3), 3, 1000);
    expect(onEightCpusUnder("max").maxThreads(3).threads(5), 5, 1000);
  }

  @Test
  void workersSpreadOverTheNodesOfTheTopology() throws Exception {
    FakeMachine.of(sysroot, 2, 2, 1);
    try (WorkQueue queue =
        WorkQueue.builder().topology(Topology.read(sysroot)).threads(2).start()) {
      assertThat(Pool.of(queue).nodes()).containsExactly(0, 1);
      assertThat(queue.submitOn(1, () -> Worker.current().node()).await()).isEqualTo(1);
    }
  }

  @Test
  void codeOverridesSettings() throws Exception {
    Settings settings = Settings.empty().with("threads", "3").with("busy-wait", "2ms");
    expect(onEightCpusUnder("max").settings(settings), 3, 2000);
    expect(onEightCpusUnder("max").settings(settings).threads(2).busyWait(Duration.ZERO), 2, 0);
  }

  @Test
  void badOptionsAreNamed() {
    WorkQueue.Builder builder = WorkQueue.builder();
    assertThatThrownBy(() -> builder.threads(-1)).hasMessageContainingAll("threads", "-1");
    assertThatThrownBy(() -> builder.threads(1_000_000)).hasMessageContaining("32767");
    assertThatThrownBy(() -> builder.maxThreads(0)).hasMessageContaining("maxThreads");
    assertThatThrownBy(() -> builder.busyWait(Duration.ofMillis(-1)))
        .hasMessageContaining("busyWait");
    assertThatThrownBy(() -> builder.name(" ")).hasMessageContaining("name");
    assertThatThrownBy(builder.settings(Settings.empty().with("threads", "many"))::start)
        .hasMessageContainingAll("threads", "many");
  }

  @Test
  void theHandlerHearsOfFailuresAndAnInterruptDoesNotOutliveItsTask() throws Exception {
    List<String> heard = new CopyOnWriteArrayList<>();
    try (WorkQueue queue =
        WorkQueue.builder()
            .threads(1)
            .name("mine")
            .uncaughtExceptionHandler((t, e) -> heard.add(t.getName() + " " + e.getMessage()))
            .start()) {
      queue.execute(
          () -> {
            Thread.currentThread().interrupt();
            throw new AssertionError("broke");
          });
      assertThat(queue.submit(Thread::interrupted).await()).isFalse();
    }
    assertThat(heard).containsExactly("mine-worker-0 broke");
  }

  @Test
  void efficiencyCoresGetWorkersWhenAskedFor() throws Exception {
    FakeMachine.of(sysroot, 1, 6, 1).file("sys/devices/cpu_core/cpus", "0-1");
    WorkQueue.Builder hybrid =
        WorkQueue.builder().settings(Settings.empty()).topology(Topology.read(sysroot));
    expect(hybrid, 2, 1000);
    expect(hybrid.efficiencyCores(true), 6, 1000);
  }
}
