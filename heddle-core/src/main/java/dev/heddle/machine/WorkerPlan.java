package dev.heddle.machine;

import dev.heddle.machine.internal.Ids;
import dev.heddle.machine.internal.SettingValues;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * How many workers to start on a machine, and where each runs. Immutable.
 *
 * <p>By default there is one worker for each allowed CPU; with {@link Affinity#CORE}, one for each
 * allowed core; and on a hybrid processor, one for each allowed performance core. A CPU quota
 * lowers that to its whole CPUs, but never below one.
 *
 * <p>Performance cores are taken first, then efficiency cores, then the cores' other hardware
 * threads. Pinned workers fill one node before the next; others are dealt to the nodes in turn.
 * More workers than CPUs start again from the first CPU.
 *
 * <p>Workers count from 0, and one that the plan lacks gives an {@link IndexOutOfBoundsException}.
 */
public final class WorkerPlan {
  private record Candidate(int cpu, int node, int threadOfCore, boolean performance) {
    int rank() {
      return 2 * threadOfCore + (performance ? 0 : 1);
    }
  }

  private final Topology topology;
  private final Affinity affinity;
  private final boolean efficiencyCores;
  private final int requested;
  private final int workers;
  private final List<Candidate> order;

  private WorkerPlan(Topology topology, Affinity affinity, boolean efficiencyCores, int requested) {
    this.topology = topology;
    this.affinity = affinity;
    this.efficiencyCores = efficiencyCores;
    this.requested = requested;
    List<Candidate> candidates = candidates(topology);
    workers =
        requested > 0 ? requested : Math.min(usable(candidates), topology.sustainableThreads());
    order = affinity == Affinity.CORE ? packed(candidates, workers) : dealt(candidates);
  }

  /** Returns the default plan for a machine. */
  public static WorkerPlan of(Topology topology, Affinity affinity) {
    return new WorkerPlan(topology, Objects.requireNonNull(affinity, "affinity"), false, 0);
  }

  /**
   * Returns the plan that the settings {@code affinity} (by default {@code node}), {@code threads},
   * {@code max-threads} and {@code efficiency-cores} ask for.
   *
   * @throws IllegalArgumentException if one of them cannot be read
   */
  public static WorkerPlan of(Topology topology, Settings settings) {
    WorkerPlan plan =
        new WorkerPlan(
            topology,
            SettingValues.choice(settings, "affinity", Affinity.class).orElse(Affinity.NODE),
            SettingValues.flag(settings, "efficiency-cores").orElse(false),
            SettingValues.count(settings, "threads").orElse(0));
    int most = SettingValues.count(settings, "max-threads").orElse(0);
    return plan.requested == 0 && most < plan.workers ? plan.withWorkers(most) : plan;
  }

  /**
   * Returns this plan with exactly {@code count} workers, or with the default number for 0.
   *
   * @throws IllegalArgumentException if {@code count} is negative
   */
  public WorkerPlan withWorkers(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("The number of workers cannot be negative: " + count);
    }
    return new WorkerPlan(topology, affinity, efficiencyCores, count);
  }

  /** Returns the number of workers. */
  public int workers() {
    return workers;
  }

  /** Returns the CPUs on which a worker may run: just one with {@link Affinity#CORE}. */
  public List<Integer> cpus(int worker) {
    Candidate home = home(worker);
    if (affinity == Affinity.CORE) {
      return List.of(home.cpu());
    }
    if (affinity == Affinity.NONE || workers == 1) {
      return topology.allowedCpus();
    }
    return topology.allowedCpus().stream()
        .filter(cpu -> topology.nodeOfCpu(cpu) == home.node())
        .toList();
  }

  /** Returns the id of a worker's node. With {@link Affinity#NONE} nothing keeps it there. */
  public int node(int worker) {
    return home(worker).node();
  }

  /**
   * Returns whether the workers outnumber the allowed CPUs or use up the CPU quota. An idle worker
   * that spins then takes time from one that has work.
   */
  public boolean isOversubscribed() {
    int cpus = topology.allowedCpus().size();
    double quota = topology.cpuQuota().orElse(cpus);
    return workers > cpus || (quota < cpus && workers >= quota);
  }

  /**
   * Moves the calling thread to a worker's CPUs. It does nothing if those are all that the process
   * may use, or with {@link Affinity#NONE}.
   *
   * @throws IllegalStateException on a virtual thread, if there is something to do
   */
  public ThreadBinding bindCurrentThread(int worker) {
    List<Integer> cpus = cpus(worker);
    if (affinity == Affinity.NONE
        || (cpus.equals(topology.allowedCpus()) && !topology.isNarrowed())) {
      return ThreadBinding.none();
    }
    int memoryNode = affinity == Affinity.CORE && topology.nodes().size() > 1 ? node(worker) : -1;
    return ThreadBinding.forWorker(
        cpus, memoryNode < 0 ? -1 : topology.nearestMemoryNode(memoryNode));
  }

  private Candidate home(int worker) {
    return order.get(Objects.checkIndex(worker, workers) % order.size());
  }

  private static List<Candidate> candidates(Topology topology) {
    BitSet allowed = Ids.of(topology.allowedCpus());
    List<Candidate> candidates = new ArrayList<>();
    for (Core core : topology.cores()) {
      int thread = 0;
      for (int cpu : core.cpus()) {
        if (allowed.get(cpu)) {
          candidates.add(
              new Candidate(cpu, topology.nodeOfCpu(cpu), thread++, core.isPerformance()));
        }
      }
    }
    candidates.sort(Comparator.comparingInt(Candidate::rank).thenComparingInt(Candidate::node));
    return candidates;
  }

  private int usable(List<Candidate> candidates) {
    boolean performanceOnly =
        topology.isHybrid() && !efficiencyCores && candidates.getFirst().performance();
    int count = 0;
    for (Candidate candidate : candidates) {
      boolean counts =
          performanceOnly
              ? candidate.rank() == 0
              : affinity != Affinity.CORE || candidate.threadOfCore() == 0;
      count += counts ? 1 : 0;
    }
    return count;
  }

  /** Moves to the front the first node whose best cores are enough for all workers. */
  private static List<Candidate> packed(List<Candidate> candidates, int workers) {
    int best = candidates.getFirst().rank();
    for (int first = 0; first <= candidates.size() - workers; first++) {
      Candidate last = candidates.get(first + workers - 1);
      if (last.rank() == best && last.node() == candidates.get(first).node()) {
        return List.copyOf(candidates.subList(first, first + workers));
      }
    }
    return candidates;
  }

  private static List<Candidate> dealt(List<Candidate> candidates) {
    Map<Integer, Integer> takenByNode = new HashMap<>();
    Map<Integer, Integer> roundByCpu = new HashMap<>();
    for (Candidate candidate : candidates) {
      roundByCpu.put(candidate.cpu(), takenByNode.merge(candidate.node(), 1, Integer::sum));
    }
    candidates.sort(
        Comparator.comparingInt(Candidate::rank)
            .thenComparingInt(candidate -> roundByCpu.getOrDefault(candidate.cpu(), 0)));
    return candidates;
  }
}
