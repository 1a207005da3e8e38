package dev.heddle.machine;

import dev.heddle.machine.internal.Ids;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the NUMA nodes. Every online CPU ends up in exactly one. */
final class NodeReader {
  private static final String FOLDER = "sys/devices/system/node";
  private static final int LOCAL_DISTANCE = 10;
  private static final int USUAL_REMOTE_DISTANCE = 20;

  private final Sysroot files;

  NodeReader(Sysroot files) {
    this.files = files;
  }

  /** Returns the one node of a machine that reports none. */
  NumaNode wholeMachine(BitSet online) {
    MemInfo memInfo = new MemInfo(files.root(), "proc/meminfo");
    return new NodeInfo(
        0, Ids.toList(online), true, true, false, memInfo, Map.of(0, LOCAL_DISTANCE));
  }

  List<NumaNode> read(BitSet online, @Nullable BitSet allowedMemory, Set<Integer> gpuNodes) {
    List<Integer> ids = Ids.toList(files.numbered(FOLDER, "node"));
    if (ids.isEmpty()) {
      files.note("/" + FOLDER + " lists no NUMA nodes; the machine counts as one node.");
      return List.of(wholeMachine(online));
    }
    List<BitSet> cpus = cpus(ids, online);
    BitSet withMemory = withMemory(ids);
    BitSet allowed = withMemory;
    if (allowedMemory != null && allowedMemory.intersects(withMemory)) {
      allowed = Ids.intersection(allowedMemory, withMemory);
    } else if (allowedMemory != null) {
      files.note("The cpuset names no node with memory; all nodes count as allowed.");
    }
    List<NumaNode> nodes = new ArrayList<>();
    for (int i = 0; i < ids.size(); i++) {
      int id = ids.get(i);
      nodes.add(
          new NodeInfo(
              id,
              Ids.toList(cpus.get(i)),
              withMemory.get(id),
              allowed.get(id),
              gpuNodes.contains(id),
              memInfo(id),
              distances(id, ids)));
    }
    return List.copyOf(nodes);
  }

  private List<BitSet> cpus(List<Integer> ids, BitSet online) {
    List<BitSet> cpus = new ArrayList<>();
    BitSet left = (BitSet) online.clone();
    for (int id : ids) {
      BitSet listed = files.ids(folder(id), "cpulist", "cpumap");
      BitSet own =
          Ids.intersection(listed != null ? listed : files.numbered(folder(id), "cpu"), left);
      left.andNot(own);
      cpus.add(own);
    }
    for (int cpu : Ids.toList(left)) {
      int linked =
          ids.indexOf(files.numbered(CpuReader.FOLDER + "/cpu" + cpu, "node").nextSetBit(0));
      if (linked < 0) {
        files.note(
            "CPU " + cpu + " is in no NUMA node; such CPUs count as node " + ids.getFirst() + ".");
      }
      cpus.get(Math.max(linked, 0)).set(cpu);
    }
    return cpus;
  }

  private BitSet withMemory(List<Integer> ids) {
    BitSet listed = files.list(FOLDER + "/has_memory");
    BitSet nodes = new BitSet();
    for (int id : ids) {
      OptionalLong total = memInfo(id).bytes("MemTotal");
      nodes.set(id, total.isPresent() ? total.getAsLong() > 0 : listed == null || listed.get(id));
    }
    return nodes.isEmpty() ? Ids.of(ids) : nodes;
  }

  /** The file has one number for each node that exists, in order, whatever gaps their ids have. */
  private Map<Integer, Integer> distances(int from, List<Integer> ids) {
    List<Integer> row =
        files.parse(
            folder(from) + "/distance",
            text -> List.of(text.split("\\s+", -1)).stream().map(Integer::valueOf).toList());
    if (row != null
        && (row.size() != ids.size() || row.stream().anyMatch(distance -> distance < 0))) {
      row = null;
    }
    if (row == null && ids.size() > 1) {
      files.note(
          "Node " + from + " has no distance for each node; all others count as equally far.");
    }
    Map<Integer, Integer> distances = new HashMap<>();
    for (int i = 0; i < ids.size(); i++) {
      int assumed = ids.get(i) == from ? LOCAL_DISTANCE : USUAL_REMOTE_DISTANCE;
      distances.put(ids.get(i), row != null ? row.get(i) : assumed);
    }
    return Map.copyOf(distances);
  }

  private MemInfo memInfo(int id) {
    return new MemInfo(files.root(), folder(id) + "/meminfo");
  }

  private static String folder(int id) {
    return FOLDER + "/node" + id;
  }
}
