package dev.heddle.machine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.machine.internal.Ids;
import dev.heddle.testkit.FakeMachine;
import dev.heddle.testkit.Fuzz;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/**
 * Reads a machine of which one file is the input: the first byte says which, and the rest is its
 * content. Whatever that is, the machine must be consistent, and have a place for a worker.
 */
class TopologyFuzzTest extends Fuzz {
  private static final String CPU = "sys/devices/system/cpu/";
  private static final String NODE = "sys/devices/system/node/";
  private static final String GROUP = "sys/fs/cgroup/a/b/";
  private static final String PCI = "sys/bus/pci/devices/0000:01:00.0/";
  private static final String MOUNTS = "proc/self/mountinfo";
  private static final String GROUPS = "proc/self/cgroup";

  private static final Map<String, String> FILES = new TreeMap<>();

  static {
    FILES.put(CPU + "online", "0-1,2");
    FILES.put(CPU + "present", "0-3");
    FILES.put(CPU + "cpu0/topology/core_cpus_list", "0,2");
    FILES.put(CPU + "cpu0/topology/package_cpus", "00000000,00000005");
    FILES.put(CPU + "cpu0/cpu_capacity", "1024");
    FILES.put(CPU + "cpu1/topology/thread_siblings", "2");
    FILES.put(CPU + "cpu1/cpu_capacity", "512");
    FILES.put(NODE + "has_memory", "0-1");
    FILES.put(NODE + "node0/cpulist", "0,2");
    FILES.put(NODE + "node0/distance", "10 21");
    FILES.put(NODE + "node0/meminfo", "Node 0 MemTotal: 4096 kB\nNode 0 MemFree: 1024 kB");
    FILES.put(NODE + "node1/cpumap", "00,00000002");
    FILES.put(NODE + "node1/distance", "21 10");
    FILES.put(Sysroot.STATUS, "Cpus_allowed:\t7\nCpus_allowed_list:\t0-2\nMems_allowed_list:\t0");
    FILES.put(GROUPS, "3:memory:/c\n0::/a/b");
    FILES.put(
        MOUNTS,
        """
        30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw
        31 24 0:27 /c /sys/fs/old\\040one rw - cgroup cgroup rw,memory
        """);
    FILES.put(GROUP + "cpu.max", "150000 100000");
    FILES.put(GROUP + "cpuset.cpus.effective", "0-2");
    FILES.put("sys/fs/cgroup/a/cpu.cfs_quota_us", "250000");
    FILES.put("sys/fs/old one/memory.limit_in_bytes", "1073741824");
    FILES.put(PCI + "class", "0x030200");
    FILES.put(PCI + "local_cpulist", "1");
    FILES.put("proc/driver/nvidia/gpus/0000:01:00.0/numa_status", "Node: 1\nStatus: online");
  }

  private static final List<String> NAMES = List.copyOf(FILES.keySet());

  private Path root;

  private static byte[] input(String file, String content) {
    return ((char) NAMES.indexOf(file) + content).getBytes(ISO_8859_1);
  }

  @Override
  protected List<byte[]> samples() {
    return NAMES.stream().map(name -> input(name, FILES.get(name))).toList();
  }

  /** A list of a few bytes may name as many CPUs as Linux allows, and each has files to read. */
  @Override
  protected long allowedBytes(byte[] input) {
    return (input.length > 0 && name(input).equals(CPU + "online") ? 400 << 20 : 32 << 20)
        + 2000L * input.length;
  }

  @Override
  protected int inputs() {
    return 300;
  }

  private static String name(byte[] input) {
    return NAMES.get(Byte.toUnsignedInt(input[0]) % NAMES.size());
  }

  private Path root() throws Exception {
    if (root == null) {
      root = folder().resolve("root");
      FILES.forEach(new FakeMachine(root)::file);
    }
    return root;
  }

  @Override
  protected boolean accepts(byte[] input) throws Exception {
    if (input.length == 0) {
      return false;
    }
    String content = new String(input, 1, input.length - 1, ISO_8859_1);
    checkList(content);
    Path file = Files.writeString(root().resolve(name(input)), content, ISO_8859_1);
    try {
      Topology machine = Topology.read(root());
      check(machine);
      return machine.notes().isEmpty();
    } finally {
      Files.writeString(file, FILES.get(name(input)));
    }
  }

  private static void checkList(String text) {
    BitSet ids;
    try {
      ids = Ids.parseList(text);
    } catch (IllegalArgumentException refusal) {
      return;
    }
    if (!ids.isEmpty()) {
      assertThat(Ids.parseList(Ids.format(Ids.toList(ids)))).isEqualTo(ids);
    }
  }

  private static void check(Topology machine) {
    machine.notes().forEach(note -> assertClear(note));
    List<Integer> inCores = new ArrayList<>();
    List<Integer> inNodes = new ArrayList<>();
    machine.cores().forEach(core -> inCores.addAll(core.cpus()));
    for (NumaNode node : machine.nodes()) {
      inNodes.addAll(node.cpus());
      assertThat(machine.node(machine.nearestMemoryNode(node.id())).isMemoryAllowed()).isTrue();
      assertThat(node.totalBytes().orElse(0)).isNotNegative();
      machine.nodes().forEach(other -> assertThat(node.distanceTo(other.id())).isNotNegative());
    }
    inCores.sort(null);
    inNodes.sort(null);
    assertThat(inCores).isEqualTo(machine.onlineCpus());
    assertThat(inNodes).isEqualTo(machine.onlineCpus());
    assertThat(machine.cpuQuota().orElse(1)).isPositive();
    assertThat(machine.memoryLimitBytes().orElse(1)).isPositive();
    machine.pciDevices().forEach(device -> device.node().ifPresent(machine::node));
    for (Affinity affinity : Affinity.values()) {
      WorkerPlan plan = WorkerPlan.of(machine, affinity);
      BitSet last = Ids.of(plan.cpus(plan.workers() - 1));
      assertThat(last.isEmpty()).isFalse();
      assertThat(Ids.intersection(last, Ids.of(machine.allowedCpus()))).isEqualTo(last);
    }
  }

  @Test
  void aMillionCpusAreNoMachine() throws Exception {
    assertThat(feed(input(CPU + "online", "0-1048575"))).isFalse();
    assertThat(feed(input(NODE + "node1/cpumap", "ffffffff,".repeat(40_000) + "2"))).isFalse();
  }

  @Test
  void aNegativeDistanceIsIgnored() throws Exception {
    assertThat(feed(input(NODE + "node0/distance", "10 -21"))).isFalse();
  }

  @Test
  void longPathsOfControlGroupsTakeLinearTimeAndMemory() throws Exception {
    feed(input(GROUPS, "0::" + "/a".repeat(20_000)));
    feed(input(MOUNTS, "1 1 0:1 / /a" + "/".repeat(300_000) + "b rw - cgroup2 cgroup2 rw"));
  }

  @Test
  void aSnapshotsMountsLeadNowhereElse() throws Exception {
    Path outside = Files.createDirectories(folder().resolve("outside")).toAbsolutePath();
    Files.writeString(outside.resolve("cpu.max"), "50000 100000");
    for (String[] mountAndGroup :
        new String[][] {{"/../outside", "/"}, {"/", outside.toString()}}) {
      FakeMachine machine =
          FakeMachine.of(folder().resolve("snapshot"), 1, 1, 1)
              .file("proc/mounts", "cgroup2 " + mountAndGroup[0] + " cgroup2 rw 0 0")
              .file(GROUPS, "0::" + mountAndGroup[1]);
      assertThat(Topology.read(machine.root()).cpuQuota()).isEmpty();
    }
  }
}
