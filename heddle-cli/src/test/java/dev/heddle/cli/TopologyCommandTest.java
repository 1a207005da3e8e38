package dev.heddle.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.testkit.FakeMachine;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyCommandTest {
  @TempDir Path root;

  @BeforeEach
  void writeMachine() {
    FakeMachine.of(root, 2, 2, 2)
        .inCgroup("/")
        .file("sys/fs/cgroup/cpu.max", "450000 100000")
        .file("sys/fs/cgroup/cpuset.cpus.effective", "1-3,5-7")
        .file("sys/devices/system/node/node1/meminfo", "Node 1 MemTotal: 16777216 kB")
        .file("sys/bus/pci/devices/0000:ca:00.0/class", "0x030200")
        .file("sys/bus/pci/devices/0000:ca:00.0/vendor", "0x10de")
        .file("sys/bus/pci/devices/0000:ca:00.0/device", "0x2330")
        .file("sys/bus/pci/devices/0000:ca:00.0/numa_node", "1");
  }

  @Test
  void scriptsGetCpusAsListsOfNumbers() {
    Invocation run = Invocation.heddle("topology", "--sysroot", root, "--json");

    assertThat(run.json())
        .containsEntry("/cores", 4.0)
        .containsEntry("/cpuQuota", 4.5)
        .containsEntry("/unpinnedWorkers", 4.0)
        .containsEntry("/devices/0/node", 1.0)
        .containsEntry("/devices/0/vendorId", "10de")
        .containsEntry("/pciDevices/0/deviceId", "2330")
        .containsEntry("/pciDevices/0/classCode", "0302");
    assertThat(run.out())
        .contains(
            "\"onlineCpus\":[0,1,2,3,4,5,6,7]",
            "\"performanceCpus\":[0,1,2,3,4,5,6,7]",
            "\"allowedCpus\":[1,2,3,5,6,7]",
            "\"pinnedWorkers\":[1,2,3]",
            "{\"id\":1,\"cpus\":[2,3,6,7],\"gpuMemory\":false");
  }

  @Test
  void peopleGetATree() {
    assertThat(Invocation.heddle("topology", "--sysroot", root).out())
        .containsIgnoringNewLines(
            """
            Machine: 2 packages, 2 NUMA nodes, 4 cores, 8 CPUs
            ├─ Package 0
            │  └─ Node 0: memory
            │     ├─ 1 core: CPUs 1,5
            │     └─ 1 core: CPUs 0,4 (not allowed)
            └─ Package 1
               └─ Node 1: 16.0 GiB of memory
                  ├─ 2 cores: CPUs 2-3,6-7
                  └─ PCI 0000:ca:00.0: GPU or display [10de:2330]
            """)
        .contains("3, on CPUs 1-3");
  }

  @Test
  void aWrongFolderIsRefused() {
    Invocation.heddle("topology", "--sysroot", root.resolve("sys")).assertRefused("no snapshot");
  }
}
