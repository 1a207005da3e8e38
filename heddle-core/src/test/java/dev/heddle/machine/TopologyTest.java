package dev.heddle.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.testkit.FakeMachine;
import dev.heddle.testkit.Seeds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyTest {
  @TempDir Path root;

  @Test
  void theTightestAncestorsLimitsWin() {
    FakeMachine.of(root, 1, 8, 1)
        .inCgroup("/pods/pod/app")
        .file("sys/fs/cgroup/pods/cpu.max", "600000 100000")
        .file("sys/fs/cgroup/pods/memory.max", "4096")
        .file("sys/fs/cgroup/pods/pod/cpu.max", "125000 50000")
        .file("sys/fs/cgroup/pods/pod/cpuset.cpus.effective", "2-5")
        .file("sys/fs/cgroup/pods/pod/app/cpu.max", "max 100000")
        .file("sys/fs/cgroup/pods/pod/app/memory.max", "max")
        .file("sys/fs/cgroup/pods/other/cpu.max", "1000 100000");

    Topology machine = Topology.read(root);

    assertThat(machine.cpuQuota()).hasValue(2.5);
    assertThat(machine.memoryLimitBytes()).hasValue(4096);
    assertThat(machine.allowedCpus()).containsExactly(2, 3, 4, 5);
    assertThat(machine.notes()).isEmpty();
  }

  @Test
  void theLevelAtWhichTheKernelThrottlesIsAMemoryLimit() {
    FakeMachine.of(root, 1, 2, 1)
        .inCgroup("/slice/service")
        .file("sys/fs/cgroup/slice/memory.high", "4096")
        .file("sys/fs/cgroup/slice/service/memory.high", "max")
        .file("sys/fs/cgroup/slice/service/memory.max", "8192");

    assertThat(Topology.read(root).memoryLimitBytes()).hasValue(4096);
  }

  @Test
  void versionOneLimitsAreFoundBesideAnEmptyVersionTwoHierarchy() {
    FakeMachine.of(root, 1, 8, 1)
        .file(
            "proc/mounts",
            "cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0",
            "cgroup /sys/fs/cgroup/cpuset cgroup rw,cpuset 0 0",
            "cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0",
            "cgroup /my\\040groups cgroup rw,cpu,cpuacct 0 0")
        .file("proc/self/cgroup", "3:cpuset:/x", "2:cpu,cpuacct:/a:b/c", "1:memory:/", "0::/y")
        .file("my groups/a:b/cpu.cfs_quota_us", "300000")
        .file("my groups/a:b/cpu.cfs_period_us", "200000")
        .file("my groups/a:b/c/cpu.cfs_quota_us", "-1")
        .file("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");

    assertThat(Topology.read(root).cpuQuota()).hasValue(1.5);
    assertThat(Topology.read(root).memoryLimitBytes()).isEmpty();
  }

  @Test
  void aContainerThatSeesOnlyItsOwnGroupFindsItsQuota() {
    FakeMachine machine =
        FakeMachine.of(root, 1, 8, 1)
            .file(
                "proc/self/mountinfo",
                "1 0 0:9 /docker/ab /sys/fs/cgroup rw shared:4 - cgroup2 none rw")
            .file("sys/fs/cgroup/cpu.max", "400000 100000")
            .file("sys/fs/cgroup/app/cpu.max", "300000 100000");

    machine.file("proc/self/cgroup", "0::/docker/ab/app");
    assertThat(Topology.read(root).cpuQuota()).hasValue(3);
    machine.file("proc/self/cgroup", "0::/../../outside");
    assertThat(Topology.read(root).cpuQuota()).hasValue(4);
  }

  @Test
  void theAffinityMaskAndTheCpusetBothApply() {
    FakeMachine.of(root, 3, 4, 1)
        .inCgroup("/")
        .file("sys/fs/cgroup/cpuset.cpus.effective", "2-9")
        .file("proc/self/status", "Cpus_allowed_list:\t0-3,8-255", "Mems_allowed_list:\t2");

    Topology machine = Topology.read(root);

    assertThat(machine.allowedCpus()).containsExactly(2, 3, 8, 9);
    assertThat(machine.node(0).isMemoryAllowed()).isFalse();
    assertThat(machine.nearestMemoryNode(0)).isEqualTo(2);
  }

  @Test
  void distancesFollowTheOrderOfNodesWhoseIdsHaveGaps() {
    FakeMachine.of(root, 1, 2, 1)
        .file("sys/devices/system/node/node0/distance", "10 80")
        .file("sys/devices/system/node/node250/distance", "81 10");

    Topology machine = Topology.read(root);

    assertThat(machine.node(0).distanceTo(250)).isEqualTo(80);
    assertThat(machine.node(250).distanceTo(0)).isEqualTo(81);
    assertThatThrownBy(() -> machine.node(1)).hasMessageContaining("has 0,250");
  }

  @Test
  void aGpusNodeComesFromSysfsAndItsFreeMemoryIsReadAfresh() {
    String memory = "sys/devices/system/node/node2/meminfo";
    FakeMachine files =
        FakeMachine.of(root, 2, 2, 1)
            .file("sys/bus/pci/devices/0000:17:00.0/class", "0x030200")
            .file("sys/bus/pci/devices/0000:17:00.0/numa_node", "-1")
            .file("sys/bus/pci/devices/0000:ca:00.0/class", "0x030200")
            .file("sys/bus/pci/devices/0000:ca:00.0/numa_node", "1")
            .file(
                "proc/driver/nvidia/gpus/0000:17:00.0/numa_status", "Node: -1", "Status: disabled")
            .file("proc/driver/nvidia/gpus/0000:ca:00.0/numa_status", "Node: 2", "Status: online")
            .file(memory, "Node 2 MemTotal: 64 kB", "Node 2 MemFree: 60 kB");

    Topology machine = Topology.read(root);
    files.file(memory, "Node 2 MemTotal: 64 kB", "Node 2 MemFree: 4 kB");

    assertThat(machine.pciDevices())
        .map(PciDevice::node)
        .containsExactly(OptionalInt.empty(), OptionalInt.of(1));
    assertThat(machine.nodes()).map(NumaNode::isGpuMemory).containsExactly(false, false, true);
    assertThat(machine.node(2).freeBytes()).hasValue(4096);
  }

  @Test
  void favouredCoresAndSocketsOfDifferentSpeedAreNoHybrid() {
    FakeMachine files = FakeMachine.of(root, 2, 2, 1);
    for (int cpu = 0; cpu < 4; cpu++) {
      files.cpuFile(cpu, "cpu_capacity", cpu == 0 ? "1024" : "980");
      files.cpuFile(cpu, "cpufreq/cpuinfo_max_freq", cpu < 2 ? "3000000" : "2000000");
    }

    assertThat(Topology.read(root).isHybrid()).isFalse();
  }

  @Test
  void baseClocksAloneMakeNoHybrid() {
    FakeMachine.of(root, 1, 2, 1)
        .cpuFile(0, "cpufreq/base_frequency", "2700000")
        .cpuFile(1, "cpufreq/base_frequency", "2100000");

    assertThat(Topology.read(root).isHybrid()).isFalse();
  }

  @Test
  void withoutAListOfOnlineCpusEachCpusFolderTells() {
    new FakeMachine(root)
        .cpuFile(0, "topology/thread_siblings", "00000003")
        .cpuFile(1, "topology/thread_siblings", "00000003")
        .cpuFile(1, "online", "0")
        .cpuFile(2, "crash_notes", "0");

    assertThat(Topology.read(root).onlineCpus()).containsExactly(0);
    assertThat(Topology.read(root).offlineCpus()).containsExactly(1, 2);
  }

  @Test
  void threeKindsOfCoreAreCutAtTheWidestGap() {
    FakeMachine files = FakeMachine.of(root, 1, 4, 1);
    List<String> capacities = List.of("380", "380", "870", "1024");
    for (int cpu = 0; cpu < 4; cpu++) {
      files.cpuFile(cpu, "cpu_capacity", capacities.get(cpu));
    }

    assertThat(Topology.read(root).performanceCpus()).containsExactly(2, 3);
  }

  @Test
  void oddFilesDegradeWithAReason() {
    FakeMachine.of(root, 2, 2, 1)
        .inCgroup("/")
        .file("sys/fs/cgroup/cpu.max", "half")
        .file("sys/fs/cgroup/cpuset.cpus.effective", "40-47")
        .file("sys/devices/system/node/node1/cpulist", "2-");

    Topology machine = Topology.read(root);

    assertThat(machine.cpuQuota()).isEmpty();
    assertThat(machine.allowedCpus()).hasSize(4);
    assertThat(machine.node(0).cpus()).hasSize(4);
    assertThat(String.join("\n", machine.notes()))
        .contains(
            "cpu.max holds \"half\"", "cpuset names no usable CPU", "CPU 2 is in no NUMA node");
  }

  @Test
  void aKernelWithoutNumaOrTopologyFilesIsOneNodeOfPlainCores() {
    new FakeMachine(root).file("sys/devices/system/cpu/online", "0-63");

    Topology machine = Topology.read(root);

    assertThat(machine.cores()).hasSize(64);
    assertThat(machine.nodes())
        .singleElement()
        .extracting(NumaNode::cpus)
        .isEqualTo(machine.onlineCpus());
    assertThat(machine.notes()).hasSize(2);
  }

  @Test
  void noDamageToItsFilesMakesAMachineUnusable() throws IOException {
    FakeMachine.of(root, 2, 2, 2)
        .inCgroup("/a")
        .file("sys/fs/cgroup/a/cpu.max", "200000 100000")
        .file("sys/fs/cgroup/a/cpuset.cpus.effective", "1-6")
        .file("sys/fs/cgroup/a/cpuset.mems.effective", "1")
        .file("sys/bus/pci/devices/0/class", "0x030000")
        .file("sys/bus/pci/devices/0/numa_node", "1");
    List<Path> files;
    try (Stream<Path> all = Files.walk(root)) {
      files = all.filter(Files::isRegularFile).sorted().toList();
    }
    List<String> junk =
        List.of(
            "",
            "\0",
            "-1",
            "0",
            "7-3",
            "0-99999999999",
            "3,,",
            "0 0",
            "70",
            "0::",
            "0:://",
            "cgroup",
            "é");
    SplittableRandom random = Seeds.random("damaged sysfs");
    for (int round = 0; round < 300; round++) {
      Path file = files.get(random.nextInt(files.size()));
      String original = Files.readString(file);
      Files.writeString(file, junk.get(random.nextInt(junk.size())));

      Topology machine = Topology.read(root);
      WorkerPlan plan = WorkerPlan.of(machine, Affinity.CORE);
      assertThat(WorkerPlanTest.pinnedCpus(plan)).isNotEmpty().isSubsetOf(machine.allowedCpus());
      assertThat(machine.node(machine.nearestMemoryNode(plan.node(0))).isMemoryAllowed()).isTrue();
      assertThat(machine.pciDevices()).hasSizeLessThan(2);
      if (random.nextInt(20) > 0) {
        Files.writeString(file, original);
      }
    }
  }

  @Test
  void aFolderThatIsNoSnapshotIsRefusedWithAHint() {
    FakeMachine.of(root.resolve("inner"), 1, 1, 1);

    assertThatThrownBy(() -> Topology.read(root))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("Did you mean " + root.resolve("inner"));
    assertThatThrownBy(() -> Topology.read(root.resolve("none")))
        .hasMessageContaining("not a folder");
  }
}
