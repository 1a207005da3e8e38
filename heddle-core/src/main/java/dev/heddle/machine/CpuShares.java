package dev.heddle.machine;

import dev.heddle.machine.internal.Ids;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Divides the allowed CPUs as {@link Topology#share} describes. */
final class CpuShares {
  private CpuShares() {}

  /** Returns one part's CPUs. There are at least {@code count} to divide. */
  static List<Integer> of(Topology topology, int index, int count) {
    List<List<Integer>> fast = allowedCores(topology, true);
    List<List<Integer>> slow = allowedCores(topology, false);
    List<List<Integer>> all = Stream.concat(fast.stream(), slow.stream()).toList();
    Stream<List<Integer>> own;
    if (fast.size() >= count) {
      own = Stream.concat(part(fast, index, count), part(slow, index, count));
    } else if (all.size() >= count) {
      own = part(all, index, count);
    } else {
      own = part(all.stream().flatMap(List::stream).map(List::of).toList(), index, count);
    }
    return own.flatMap(List::stream).sorted().toList();
  }

  private static List<List<Integer>> allowedCores(Topology topology, boolean performance) {
    BitSet allowed = Ids.of(topology.allowedCpus());
    return topology.cores().stream()
        .filter(core -> core.isPerformance() == performance)
        .map(core -> core.cpus().stream().filter(allowed::get).toList())
        .filter(cpus -> !cpus.isEmpty())
        .sorted(Comparator.comparingInt(cpus -> topology.nodeOfCpu(cpus.getFirst())))
        .toList();
  }

  private static <T> Stream<T> part(List<T> all, int index, int count) {
    return all.subList(index * all.size() / count, (index + 1) * all.size() / count).stream();
  }
}
