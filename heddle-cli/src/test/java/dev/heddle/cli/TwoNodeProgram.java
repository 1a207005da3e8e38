package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cli.selftest.Check;
import dev.heddle.cli.selftest.Checks;
import dev.heddle.machine.Affinity;
import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Settings;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.Topology;
import dev.heddle.machine.WorkerPlan;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.PageKind;
import dev.heddle.memory.Placement;
import dev.heddle.memory.PlacementException;
import dev.heddle.memory.Residency;
import dev.heddle.queue.WorkQueue;
import dev.heddle.testkit.Seccomp;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * What runs inside the guest: two nodes of two CPUs and eight HugeTLB pages each, and a PCI device
 * on node 1. Nothing may be skipped there.
 */
final class TwoNodeProgram {
  private static final long MIB = 1 << 20;

  private TwoNodeProgram() {}

  public static void main(String[] arguments) throws Exception {
    List<Check> checks = new ArrayList<>(Checks.all(Settings.empty(), false));
    checks.removeIf(check -> !check.name().startsWith("memory."));
    checks.add(new Check("the topology", TwoNodeProgram::topology));
    checks.add(new Check("bound workers", TwoNodeProgram::workers));
    checks.add(new Check("huge pages on nodes", TwoNodeProgram::hugePages));
    // The filter and the move to another group cannot be undone.
    checks.add(new Check("first touch in a container", TwoNodeProgram::firstTouch));
    checks.add(new Check("placement in a container", named("memory.placement").body()));
    checks.add(new Check("a parent group's limits", () -> limits(Path.of(arguments[0]))));
    for (Check check : checks) {
      check.body().run();
      System.out.println("passed: " + check.name());
    }
  }

  private static Check named(String name) {
    return Checks.all(Settings.empty(), false).stream()
        .filter(check -> check.name().equals(name))
        .findAny()
        .orElseThrow();
  }

  private static void topology() {
    Topology machine = Topology.detect();
    assertThat(machine.notes()).isEmpty();
    assertThat(machine.nodes()).map(NumaNode::cpus).containsExactly(List.of(0, 1), List.of(2, 3));
    assertThat(machine.node(0).distanceTo(1)).isEqualTo(21);
    assertThat(machine.pciDevices()).anyMatch(device -> device.node().orElse(-1) == 1);
  }

  private static void workers() {
    assertThat(cpusOfWorkers(Affinity.NODE))
        .containsExactly(List.of(0, 1), List.of(2, 3), List.of(0, 1), List.of(2, 3));
    assertThat(cpusOfWorkers(Affinity.CORE))
        .containsExactly(List.of(0), List.of(1), List.of(2), List.of(3));
  }

  private static List<List<Integer>> cpusOfWorkers(Affinity affinity) {
    try (WorkQueue queue =
        WorkQueue.builder().topology(Topology.detect()).affinity(affinity).donate(false).start()) {
      return IntStream.range(0, queue.workers())
          .mapToObj(
              worker ->
                  CompletableFuture.supplyAsync(
                          ThreadBinding::currentCpus, task -> queue.executeOn(worker, task))
                      .join())
          .toList();
    }
  }

  private static void hugePages() {
    for (PageKind kind : List.of(PageKind.DEFAULT, PageKind.TRANSPARENT_HUGE, PageKind.HUGETLB)) {
      assertPlacements(kind);
    }
    // The machine has enough pages for this, but node 1 has not: writing would raise SIGBUS.
    assertThatThrownBy(() -> place(Placement.bind(1), PageKind.HUGETLB, 20 * MIB))
        .isInstanceOf(PlacementException.class)
        .hasMessageContaining("HugeTLB");
    assertThat(place(Placement.prefer(1), PageKind.HUGETLB, 32 * MIB))
        .isEqualTo(Map.of(0, 16 * MIB, 1, 16 * MIB));
  }

  private static void firstTouch() {
    Seccomp.refuseMemoryPolicies();
    try (var _ = ThreadBinding.toNode(0)) {
      for (PageKind kind : PageKind.values()) {
        assertPlacements(kind);
      }
      assertThat(ThreadBinding.currentCpus()).containsExactly(0, 1);
    }
  }

  private static void assertPlacements(PageKind kind) {
    assertThat(place(Placement.bind(1), kind, 8 * MIB))
        .as("%s", kind)
        .isEqualTo(Map.of(1, 8 * MIB));
    assertThat(place(Placement.interleave(0, 1), kind, 8 * MIB))
        .as("%s", kind)
        .isEqualTo(Map.of(0, 4 * MIB, 1, 4 * MIB));
    assertThat(place(Placement.split(Map.of(0, 0.25, 1, 0.75)), kind, 8 * MIB))
        .as("%s", kind)
        .isEqualTo(Map.of(0, 2 * MIB, 1, 6 * MIB));
  }

  private static Map<Integer, Long> place(Placement placement, PageKind kind, long bytes) {
    try (Arena arena = NumaArena.builder().placement(placement).pages(kind).openConfined()) {
      return Residency.of(arena.allocate(bytes, 2 * MIB).fill((byte) 1)).bytesByNode();
    }
  }

  private static void limits(Path group) throws Exception {
    Files.writeString(group.resolve("cgroup.procs"), Long.toString(ProcessHandle.current().pid()));

    Topology machine = Topology.detect();
    assertThat(machine.cpuQuota()).hasValue(1.5);
    assertThat(machine.allowedCpus()).containsExactly(1, 2);
    assertThat(machine.nearestMemoryNode(0)).isEqualTo(1);
    assertThat(WorkerPlan.of(machine, Affinity.NODE).workers()).isEqualTo(1);
    assertThat(cpusOfWorkers(Affinity.CORE)).containsExactly(List.of(1));
  }
}
