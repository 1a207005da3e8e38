package dev.heddle.machine;

import dev.heddle.machine.internal.Ids;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A machine's cores, NUMA nodes and devices, and the share of them that a process may use.
 *
 * <p>Reading needs no native access. Where a file is missing or odd, a plain assumption takes its
 * place and {@link #notes()} says which. There is always at least one allowed CPU and one node.
 * CPUs and nodes go by the kernel's numbers, and lists of them are ascending and unmodifiable. Safe
 * for any thread.
 */
public final class Topology {
  private static volatile int jvmProcessorLimit;

  private final Path root;
  private final List<Integer> onlineCpus;
  private final List<Integer> offlineCpus;
  private final List<Integer> allowedCpus;
  private final List<Integer> performanceCpus;
  private final List<Core> cores;
  private final List<NumaNode> nodes;
  private final int[] nodeByCpu;
  private final OptionalDouble cpuQuota;
  private final OptionalLong memoryLimitBytes;
  private final int processorLimit;
  private final List<String> notes;
  private final boolean narrowed;

  private Topology(Sysroot files, BitSet online, boolean live) {
    root = files.root();
    Cgroups cgroups = new Cgroups(files);
    onlineCpus = Ids.toList(online);
    offlineCpus = Ids.toList(CpuReader.offline(files, online));
    allowedCpus = Ids.toList(allowed(files, online, cgroups));
    cpuQuota = cgroups.cpuQuota();
    memoryLimitBytes = cgroups.memoryLimitBytes();

    BitSet allowedMemory = files.parseField(Sysroot.STATUS, "Mems_allowed_list", Ids::parseList);
    nodes =
        new NodeReader(files)
            .read(
                online,
                allowedMemory != null ? allowedMemory : cgroups.memoryNodes(),
                Set.copyOf(PciReader.gpuMemoryNodes(files).values()));
    nodeByCpu = new int[online.length()];
    Arrays.fill(nodeByCpu, -1);
    nodes.forEach(node -> node.cpus().forEach(cpu -> nodeByCpu[cpu] = node.id()));

    List<BitSet> siblings = CpuReader.cores(files, online);
    int[] packages = CpuReader.packages(files, siblings);
    BitSet performance = CoreKinds.performanceCpus(files, online, siblings, packages);
    performanceCpus = Ids.toList(performance);
    List<Core> found = new ArrayList<>();
    for (int i = 0; i < packages.length; i++) {
      List<Integer> cpus = Ids.toList(siblings.get(i));
      int first = cpus.getFirst();
      found.add(new CoreInfo(cpus, packages[i], nodeByCpu[first], performance.get(first)));
    }
    cores = List.copyOf(found);
    double explained = Math.min(allowedCpus.size(), cpuQuota.orElse(Double.MAX_VALUE));
    processorLimit = live ? jvmProcessorLimit(files, explained) : Integer.MAX_VALUE;
    notes = files.notes();
    narrowed = false;
  }

  private Topology(Topology whole, List<Integer> allowedCpus, OptionalDouble cpuQuota) {
    this.allowedCpus = allowedCpus;
    this.cpuQuota = cpuQuota;
    narrowed = whole.narrowed || !allowedCpus.equals(whole.allowedCpus);
    root = whole.root;
    onlineCpus = whole.onlineCpus;
    offlineCpus = whole.offlineCpus;
    performanceCpus = whole.performanceCpus;
    cores = whole.cores;
    nodes = whole.nodes;
    nodeByCpu = whole.nodeByCpu;
    memoryLimitBytes = whole.memoryLimitBytes;
    processorLimit = whole.processorLimit;
    notes = whole.notes;
  }

  /** Reads this machine as it is now. The answer is the same on a pinned thread. */
  public static Topology detect() {
    Sysroot files = new Sysroot(Path.of("/"));
    BitSet online = CpuReader.online(files);
    if (online.isEmpty()) {
      online.set(0, Runtime.getRuntime().availableProcessors());
      files.note("This system has no sysfs; the JVM's count of processors is used.");
    }
    return new Topology(files, online, true);
  }

  /**
   * Reads a snapshot: a folder with copies of a Linux machine's {@code sys} and {@code proc}.
   *
   * @throws IllegalArgumentException if the folder is missing or describes no CPU
   */
  public static Topology read(Path sysroot) {
    Sysroot files = new Sysroot(sysroot.toAbsolutePath());
    if (!files.isFolder("")) {
      throw new IllegalArgumentException(
          sysroot + " is not a folder. A snapshot is an unpacked copy of /sys and /proc.");
    }
    BitSet online = CpuReader.online(files);
    if (online.isEmpty()) {
      String hint =
          files.children("").stream()
              .filter(child -> files.isFolder(child + "/" + CpuReader.FOLDER))
              .map(child -> " Did you mean " + sysroot.resolve(child) + "?")
              .findFirst()
              .orElse("");
      throw new IllegalArgumentException(
          sysroot + " is no snapshot of a machine: " + CpuReader.FOLDER + " lists no CPU." + hint);
    }
    return new Topology(files, online, false);
  }

  private static BitSet allowed(Sysroot files, BitSet online, Cgroups cgroups) {
    // This is the mask of the launcher's first thread, which runs no Java code and is never pinned.
    BitSet mask = files.parseField(Sysroot.STATUS, Sysroot.CPU_MASK, Ids::parseList);
    if (mask == null) {
      mask = files.parseField(Sysroot.STATUS, "Cpus_allowed", Ids::parseMask);
    }
    return narrow(files, narrow(files, online, mask, "affinity mask"), cgroups.cpus(), "cpuset");
  }

  private static BitSet narrow(Sysroot files, BitSet cpus, @Nullable BitSet limit, String name) {
    if (limit == null) {
      return cpus;
    }
    if (!limit.intersects(cpus)) {
      files.note("The " + name + " names no usable CPU; it is ignored.");
      return cpus;
    }
    return Ids.intersection(cpus, limit);
  }

  /**
   * Returns the count given by -XX:ActiveProcessorCount, which shows as one lower than the kernel
   * explains. It is asked once, before Heddle pins anything: in a container the JVM caches what a
   * pinned thread was told, and gives that to other threads too.
   */
  private static int jvmProcessorLimit(Sysroot files, double explained) {
    if (jvmProcessorLimit == 0) {
      int count = Runtime.getRuntime().availableProcessors();
      jvmProcessorLimit = count < explained && !files.isCallerPinned() ? count : Integer.MAX_VALUE;
    }
    return jvmProcessorLimit;
  }

  /** Returns the CPUs (hardware threads) that are switched on. */
  public List<Integer> onlineCpus() {
    return onlineCpus;
  }

  /** Returns the CPUs that are fitted but switched off. */
  public List<Integer> offlineCpus() {
    return offlineCpus;
  }

  /** Returns the online CPUs that the process's cpuset and affinity mask let it use. */
  public List<Integer> allowedCpus() {
    return allowedCpus;
  }

  /**
   * Returns the online CPUs of performance cores: all online CPUs, unless the machine is hybrid.
   */
  public List<Integer> performanceCpus() {
    return performanceCpus;
  }

  /** Returns whether the machine has both performance and efficiency cores. */
  public boolean isHybrid() {
    return performanceCpus.size() < onlineCpus.size();
  }

  /** Returns the cores that have an online CPU, in the order of their first CPUs. */
  public List<Core> cores() {
    return cores;
  }

  /** Returns the number of packages (sockets) that have an online CPU. */
  public int packageCount() {
    return cores.stream().mapToInt(Core::packageIndex).max().orElse(0) + 1;
  }

  /** Returns all NUMA nodes, by id. */
  public List<NumaNode> nodes() {
    return nodes;
  }

  /**
   * Returns the node numbered {@code id}.
   *
   * @throws IllegalArgumentException if there is none
   */
  public NumaNode node(int id) {
    for (NumaNode node : nodes) {
      if (node.id() == id) {
        return node;
      }
    }
    String known = Ids.format(nodes.stream().map(NumaNode::id).toList());
    throw new IllegalArgumentException(
        "There is no NUMA node " + id + "; this machine has " + known);
  }

  /**
   * Returns the id of a CPU's node.
   *
   * @throws IllegalArgumentException if the CPU is not online
   */
  public int nodeOfCpu(int cpu) {
    if (cpu < 0 || cpu >= nodeByCpu.length || nodeByCpu[cpu] < 0) {
      throw new IllegalArgumentException(
          "CPU " + cpu + " is not online; this machine has " + Ids.format(onlineCpus));
    }
    return nodeByCpu[cpu];
  }

  /**
   * Returns {@code node} if this process may use its memory, or else the nearest node where it may.
   *
   * @throws IllegalArgumentException if there is no such node
   */
  public int nearestMemoryNode(int node) {
    NumaNode from = node(node);
    return from.isMemoryAllowed()
        ? node
        : nodes.stream()
            .filter(NumaNode::isMemoryAllowed)
            .min(
                Comparator.comparing(NumaNode::isGpuMemory)
                    .thenComparingInt(to -> from.distanceTo(to.id())))
            .orElse(from)
            .id();
  }

  /** Returns the tightest CPU quota of the process's cgroup and its ancestors, in CPUs. */
  public OptionalDouble cpuQuota() {
    return cpuQuota;
  }

  /**
   * Returns the tightest memory limit of the process's cgroup and its ancestors. That includes
   * {@code memory.high}, above which the kernel throttles the process.
   */
  public OptionalLong memoryLimitBytes() {
    return memoryLimitBytes;
  }

  /** Returns the PCI devices, by address. Each call reads them again. */
  public List<PciDevice> pciDevices() {
    return PciReader.devices(new Sysroot(root), nodes);
  }

  /** Returns a sentence for each thing that could not be read, with what is assumed instead. */
  public List<String> notes() {
    return notes;
  }

  /**
   * Returns this machine as one of several equal tenants should use it: with its part of the
   * allowed CPUs and of the CPU quota. The parts are disjoint runs of whole cores, node after node,
   * or of CPUs if cores are too few. If those are too few as well, every tenant may use all of
   * them, under a quota of less than one CPU.
   *
   * @param index which tenant, from 0
   * @throws IndexOutOfBoundsException unless that is below {@code count}
   */
  public Topology share(int index, int count) {
    Objects.checkIndex(index, count);
    if (count > allowedCpus.size()) {
      double time = Math.min(allowedCpus.size(), cpuQuota.orElse(Double.MAX_VALUE));
      return new Topology(this, allowedCpus, OptionalDouble.of(time / count));
    }
    return new Topology(
        this,
        CpuShares.of(this, index, count),
        cpuQuota.stream().map(quota -> quota / count).findAny());
  }

  /** Tells whether the process may use more CPUs than this share of them. */
  boolean isNarrowed() {
    return narrowed;
  }

  /** Returns how many threads can run all the time without being throttled; at least 1. */
  int sustainableThreads() {
    return Math.min(processorLimit, Math.max(1, (int) cpuQuota.orElse(Integer.MAX_VALUE)));
  }

  @Override
  public String toString() {
    return "Topology[cores=%d, nodes=%d, online=%s, allowed=%s]"
        .formatted(cores.size(), nodes.size(), Ids.format(onlineCpus), Ids.format(allowedCpus));
  }
}
