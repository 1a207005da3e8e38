package dev.heddle.machine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.FakeMachine;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkerPlanTest {
  @TempDir Path root;

  static List<Integer> pinnedCpus(WorkerPlan plan) {
    return IntStream.range(0, plan.workers()).boxed().flatMap(i -> plan.cpus(i).stream()).toList();
  }

  private WorkerPlan plan(Affinity affinity) {
    return WorkerPlan.of(Topology.read(root), affinity);
  }

  @ParameterizedTest
  @CsvSource({"50000, 1, true", "200000, 2, true", "290000, 2, false", "6400000, 8, false"})
  void aQuotaOnAParentGroupCapsTheWorkersButNeverToZero(int micros, int workers, boolean scarce) {
    FakeMachine.of(root, 1, 8, 1)
        .inCgroup("/parent/child")
        .file("sys/fs/cgroup/parent/cpu.max", micros + " 100000")
        .file("sys/fs/cgroup/parent/child/cpu.max", "max 100000");

    for (Affinity affinity : Affinity.values()) {
      assertThat(plan(affinity).workers()).isEqualTo(workers);
      assertThat(plan(affinity).isOversubscribed()).isEqualTo(scarce);
    }
  }

  @Test
  void tenantsTakeWholeCoresThenCpusThenTime() {
    FakeMachine.of(root, 2, 2, 2);
    Topology machine = Topology.read(root);

    assertThat(machine.share(1, 2).allowedCpus()).containsExactly(2, 3, 6, 7);
    assertThat(machine.share(0, 3).allowedCpus()).containsExactly(0, 4);
    assertThat(machine.share(1, 8).allowedCpus()).containsExactly(4);
    for (int count = 1; count <= 9; count++) {
      int tenants = count;
      List<WorkerPlan> plans =
          IntStream.range(0, count)
              .mapToObj(index -> WorkerPlan.of(machine.share(index, tenants), Affinity.NODE))
              .toList();
      assertThat(plans.stream().mapToInt(WorkerPlan::workers).sum()).isEqualTo(Math.max(8, count));
      assertThat(plans).allMatch(plan -> plan.isOversubscribed() == (tenants > 8));
    }
  }

  @Test
  void tenantsDivideAQuota() {
    FakeMachine.of(root, 1, 16, 1).inCgroup("/").file("sys/fs/cgroup/cpu.max", "400000 100000");

    assertThat(WorkerPlan.of(Topology.read(root).share(1, 2), Affinity.NODE).workers())
        .isEqualTo(2);
  }

  @Test
  void aSparseCpusetGivesAWorkerForEachCpuAndPinsOnlyThere() {
    FakeMachine.of(root, 2, 32, 1)
        .inCgroup("/")
        .file("sys/fs/cgroup/cpuset.cpus.effective", "12,52");

    assertThat(plan(Affinity.NONE).workers()).isEqualTo(2);
    assertThat(pinnedCpus(plan(Affinity.CORE))).containsExactly(12, 52);
    assertThat(pinnedCpus(plan(Affinity.NODE))).containsExactly(12, 52);
    assertThat(pinnedCpus(plan(Affinity.CORE).withWorkers(3))).containsExactly(12, 52, 12);
  }

  @Test
  void aCpusetOfSecondThreadsStillHasAWorkerForEachCore() {
    FakeMachine.of(root, 1, 4, 2).file("proc/self/status", "Cpus_allowed_list:\t1,5-7");

    assertThat(pinnedCpus(plan(Affinity.CORE))).containsExactly(1, 6, 7);
    assertThat(plan(Affinity.NONE).workers()).isEqualTo(4);
  }

  @ParameterizedTest
  @CsvSource({"2, 18", "4, 48", "10, 55"})
  void largeMachinesHaveAWorkerForEveryCpu(int nodes, int coresPerNode) {
    FakeMachine.of(root, nodes, coresPerNode, 2);
    int cpus = nodes * coresPerNode * 2;

    assertThat(plan(Affinity.NODE).workers()).isEqualTo(cpus);
    assertThat(plan(Affinity.CORE).workers()).isEqualTo(cpus / 2);
    assertThat(pinnedCpus(plan(Affinity.CORE).withWorkers(cpus)))
        .isEqualTo(IntStream.range(0, cpus).boxed().toList());
  }

  @Test
  void aHybridWithoutSmtUsesItsPerformanceCoresUnlessAskedForAll() {
    FakeMachine files =
        FakeMachine.of(root, 1, 24, 1).file("sys/devices/cpu_core/cpus", "0-3,20-23");

    assertThat(plan(Affinity.NONE).workers()).isEqualTo(8);
    assertThat(pinnedCpus(plan(Affinity.CORE))).containsExactly(0, 1, 2, 3, 20, 21, 22, 23);
    Settings all = Settings.empty().with("affinity", "core").with("efficiency-cores", "true");
    assertThat(pinnedCpus(WorkerPlan.of(Topology.read(root), all)))
        .hasSize(24)
        .startsWith(0, 1, 2, 3, 20, 21, 22, 23, 4);

    files.file("proc/self/status", "Cpus_allowed_list:\t8-10");
    assertThat(pinnedCpus(plan(Affinity.CORE))).containsExactly(8, 9, 10);
  }

  @Test
  void pinnedWorkersShareANodeIfOneHasRoomAndOthersSpreadOverAll() {
    FakeMachine.of(root, 2, 4, 1).file("proc/self/status", "Cpus_allowed_list:\t2-7");

    assertThat(pinnedCpus(plan(Affinity.CORE).withWorkers(3))).containsExactly(4, 5, 6);
    WorkerPlan spread = plan(Affinity.NODE);
    assertThat(IntStream.range(0, 6).map(spread::node)).containsExactly(0, 1, 0, 1, 1, 1);
    assertThat(spread.cpus(0)).containsExactly(2, 3);
    assertThat(plan(Affinity.NONE).cpus(0)).containsExactly(2, 3, 4, 5, 6, 7);
  }

  @Test
  void aMaximumCapsTheDefaultButNotAGivenCount() {
    Topology machine = Topology.read(FakeMachine.of(root, 1, 4, 2).root());
    Settings capped = Settings.empty().with("max-threads", "6");

    assertThat(WorkerPlan.of(machine, capped).workers()).isEqualTo(6);
    assertThat(WorkerPlan.of(machine, capped.with("affinity", "core")).workers()).isEqualTo(4);
    assertThat(WorkerPlan.of(machine, capped.with("threads", "7")).workers()).isEqualTo(7);
  }
}
