package dev.heddle.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.heddle.machine.internal.Ids;
import dev.heddle.testkit.Requires;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Real machines from hwloc's test suite, against the answers that hwloc gives for them. */
class SnapshotTest {
  /** Most of the files, and so of the time. Ten memory blocks stay, to be passed over. */
  private static final List<String> UNREAD =
      List.of(
          "cache",
          "cpuidle",
          "memory[0-9][0-9]*",
          "power",
          "msi_irqs",
          "usb[0-9]*",
          "net",
          "infiniband*",
          "host[0-9]*",
          "ata[0-9]*");

  @TempDir static Path unpacked;

  @TestFactory
  Stream<DynamicTest> everySnapshotGivesItsKnownAnswers() throws IOException {
    Path index = Requires.data("topologies/index.tsv");
    List<String[]> rows =
        Files.readAllLines(index).stream().map(row -> row.split("\t", -1)).toList();
    assertThat(rows).hasSizeGreaterThan(1);
    return rows.stream()
        .skip(1)
        .map(
            row -> {
              Map<String, String> known = new HashMap<>();
              IntStream.range(0, row.length).forEach(i -> known.put(rows.getFirst()[i], row[i]));
              return dynamicTest(
                  row[0], () -> check(unpack(index.resolveSibling(row[0]), known), known));
            });
  }

  private static Topology unpack(Path archive, Map<String, String> known) throws Exception {
    List<String> command =
        new ArrayList<>(List.of("tar", "-xjf", archive.toString(), "-C", unpacked.toString()));
    UNREAD.forEach(pattern -> command.add("--exclude=" + pattern));
    Process tar = new ProcessBuilder(command).redirectErrorStream(true).start();
    String complaint = tar.inputReader().lines().collect(Collectors.joining(" "));
    Requires.component(tar.waitFor() == 0, "tar with bzip2: " + complaint);
    return Topology.read(unpacked.resolve(known.get("top_dir")));
  }

  private static void check(Topology machine, Map<String, String> known) {
    assertThat(machine.notes()).isEmpty();
    assertThat(Ids.format(machine.onlineCpus())).isEqualTo(known.get("online_cpus"));
    assertThat(Ids.format(machine.allowedCpus())).isEqualTo(known.get("allowed_cpus"));
    assertThat(machine.cores()).hasSize(Integer.parseInt(known.get("cores")));
    assertThat(machine.packageCount()).isEqualTo(Integer.parseInt(known.get("packages")));
    assertThat(machine.cpuQuota()).isEmpty();
    assertThat(machine.nodes().stream().map(node -> node.id() + "=" + Ids.format(node.cpus())))
        .containsExactly(known.get("cpus_per_node").split(" ", -1));
    assertThat(nodes(machine, NumaNode::isMemoryAllowed)).isEqualTo(known.get("allowed_node_ids"));
    assertThat(nodes(machine, node -> !node.hasMemory())).isEqualTo(known.get("memoryless_nodes"));
    checkWorkers(machine, known);
    checkDevices(machine, known.get("pci_display_or_accelerator"));
  }

  private static void checkWorkers(Topology machine, Map<String, String> known) {
    boolean hybrid = !known.get("performance_cpus").isEmpty();
    assertThat(Ids.format(machine.performanceCpus()))
        .isEqualTo(known.get(hybrid ? "performance_cpus" : "online_cpus"));
    assertThat(WorkerPlan.of(machine, Affinity.NONE).workers())
        .hasToString(known.get(hybrid ? "performance_cores" : "allowed_count"));
    List<Integer> pinned = WorkerPlanTest.pinnedCpus(WorkerPlan.of(machine, Affinity.CORE));
    assertThat(pinned).isSubsetOf(machine.allowedCpus()).isSubsetOf(machine.performanceCpus());
    assertThat(machine.cores())
        .filteredOn(core -> !Collections.disjoint(core.cpus(), pinned))
        .hasSameSizeAs(pinned)
        .hasSize(Integer.parseInt(known.get(hybrid ? "performance_cores" : "allowed_cores")));
  }

  private static void checkDevices(Topology machine, String known) {
    List<PciDevice> devices =
        machine.pciDevices().stream().filter(PciDevice::isAccelerator).toList();
    String found = devices.stream().map(SnapshotTest::describe).collect(Collectors.joining("; "));
    assertThat(devices.isEmpty() ? "none" : found)
        .isEqualTo(known.replaceAll(" \\w+ near", " near"));
    assertThat(
            nodes(machine, node -> node.isGpuMemory() && node.freeBytes().orElseThrow() > 1L << 30))
        .isEqualTo(
            Ids.format(devices.stream().flatMap(d -> d.memoryNode().stream().boxed()).toList()));
  }

  private static String describe(PciDevice device) {
    int node = device.node().orElse(-1);
    return device.memoryNode().isPresent()
        ? "%s near node %d, memory is node %d"
            .formatted(device.address(), node, device.memoryNode().getAsInt())
        : "%s class %04x [%04x:%04x] node %d"
            .formatted(
                device.address(),
                device.classCode(),
                device.vendorId().orElseThrow(),
                device.deviceId().orElseThrow(),
                node);
  }

  private static String nodes(Topology machine, Predicate<NumaNode> filter) {
    return Ids.format(machine.nodes().stream().filter(filter).map(NumaNode::id).toList());
  }
}
