package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Use;
import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.Topology;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.PageKind;
import dev.heddle.memory.Placement;
import dev.heddle.memory.PlacementException;
import dev.heddle.memory.Residency;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Checks the allocator, and asks the kernel whether pages are where they were meant to be. */
final class MemoryChecks {
  private static final long BYTES = 8 << 20;
  private static final long LOCKED_BYTES = 64 << 10;

  private MemoryChecks() {}

  static List<Check> all() {
    return List.of(
        new Check("memory.arena", MemoryChecks::arena),
        new Check(
            "memory.hugetlb", () -> resident(NumaArena.builder().pages(PageKind.HUGETLB), 1 << 20)),
        new Check("memory.locked", () -> resident(NumaArena.builder().locked(true), LOCKED_BYTES)),
        new Check("memory.pool", MemoryChecks::pool),
        new Check("memory.affinity", MemoryChecks::affinity),
        new Check("memory.placement", MemoryChecks::placement));
  }

  private static void arena() {
    for (PageKind kind : List.of(PageKind.DEFAULT, PageKind.SMALL, PageKind.TRANSPARENT_HUGE)) {
      MemorySegment segment;
      try (Arena arena = NumaArena.builder().pages(kind).openConfined()) {
        segment = arena.allocate(BYTES, Long.BYTES);
        holdsData(segment);
      }
      require(refusesAccess(segment), "a segment could be read after its arena was closed");
    }
  }

  private static boolean refusesAccess(MemorySegment segment) {
    try {
      long _ = segment.get(JAVA_LONG, 0);
      return false;
    } catch (IllegalStateException closed) {
      return true;
    }
  }

  private static void holdsData(MemorySegment segment) {
    int step = 1024;
    for (long at = 0; at < segment.byteSize(); at += step) {
      require(segment.get(JAVA_LONG, at) == 0, "fresh memory is not zero");
      segment.set(JAVA_LONG, at, ~at);
    }
    for (long at = 0; at < segment.byteSize(); at += step) {
      require(segment.get(JAVA_LONG, at) == ~at, "memory does not hold what was written");
    }
  }

  /** Such memory has its pages before anything touches it. */
  private static void resident(NumaArena.Builder builder, long bytes) throws Check.Skipped {
    try (Arena arena = builder.openConfined()) {
      MemorySegment segment = arena.allocate(bytes, Long.BYTES);
      Residency residency = Residency.of(segment);
      require(residency.absentBytes() == 0, "not all pages are in memory: " + residency);
      holdsData(segment);
    } catch (PlacementException e) {
      throw new Check.Skipped(e.reason());
    }
  }

  private static void affinity() throws Check.Skipped {
    List<Integer> allowed = Topology.detect().allowedCpus();
    try (ThreadBinding binding = ThreadBinding.toCpus(List.of(allowed.getLast()))) {
      if (binding.failure().isPresent()) {
        throw new Check.Skipped(binding.failure().get());
      }
      require(
          ThreadBinding.currentCpus().equals(List.of(allowed.getLast())),
          "the thread is not pinned");
    }
    require(ThreadBinding.currentCpus().containsAll(allowed), "the thread stayed pinned");
  }

  private static void placement() throws Exception {
    Topology machine = Topology.detect();
    List<Integer> nodes =
        machine.nodes().stream()
            .filter(node -> node.isMemoryAllowed() && !node.isGpuMemory())
            .map(NumaNode::id)
            .toList();
    if (nodes.size() < 2) {
      throw new Check.Skipped("this process may use the memory of only one NUMA node");
    }
    int first = nodes.getFirst();
    int last = nodes.getLast();
    try {
      for (int node : nodes) {
        expect(Placement.bind(node), Map.of(node, BYTES));
        if (!Collections.disjoint(machine.node(node).cpus(), machine.allowedCpus())) {
          firstTouchFrom(node);
        }
      }
      expect(Placement.interleave(first, last), Map.of(first, BYTES / 2, last, BYTES / 2));
      expect(
          Placement.split(Map.of(first, 3, last, 1)),
          Map.of(first, BYTES / 4 * 3, last, BYTES / 4));
      ownedParcels(first, last);
    } catch (PlacementException e) {
      throw new Check.Skipped(e.reason());
    }
  }

  /** Each parcel is written from the other node, so that first touch would put it wrong. */
  private static void ownedParcels(int first, int last) {
    record Key(int owner, int writer, long bytes) {}
    Map<Key, Residency> found = new ConcurrentHashMap<>();
    try (Heddle heddle = Check.alone().settings(Settings.empty()).start();
        Graph graph = heddle.graph()) {
      var parcels =
          graph
              .dataSpace("owned", Key.class, key -> Layout.bytes(key.bytes()))
              .owner(key -> Place.node(key.owner()));
      for (long bytes : new long[] {64, 100_000, BYTES}) {
        for (Key key : List.of(new Key(first, last, bytes), new Key(last, first, bytes))) {
          graph
              .task("fill", key)
              .at(Place.node(key.writer()))
              .run(
                  Use.overwrite(parcels.at(key)),
                  data -> found.put(key, Residency.of(data.fill((byte) 1))));
        }
      }
      graph.await();
    }
    require(found.size() == 6, "not every task ran");
    found.forEach(
        (key, residency) ->
            require(
                residency.bytesOn(key.owner()) == key.bytes(),
                "a parcel of node " + key.owner() + " is at " + residency));
  }

  /** Ten thousand parcels pass through a limit that holds a few hundred of them. */
  private static void pool() {
    int count = 10_000;
    Layout layout = Layout.bytes(4096);
    try (Heddle heddle = Check.alone().memoryLimit(1 << 20).start();
        Graph graph = heddle.graph()) {
      var links = graph.dataSpace("link", Integer.class, _ -> layout);
      for (int i = 0; i < count; i++) {
        graph
            .task("count", i)
            .run(
                Use.read(links.at(i)),
                Use.write(links.at(i + 1)),
                (from, to) -> to.set(JAVA_LONG, 0, from.get(JAVA_LONG, 0) + 1));
        graph.free(links.at(i));
      }
      long counted = graph.get(links.at(count)).get(JAVA_LONG, 0);
      graph.await();
      require(counted == count, "recycled parcels counted to " + counted + ", not " + count);
    }
  }

  private static void firstTouchFrom(int node) {
    try (ThreadBinding binding = ThreadBinding.toNode(node)) {
      if (binding.failure().isEmpty()) {
        expect(Placement.firstTouch(), Map.of(node, BYTES));
      }
    }
  }

  private static void expect(Placement placement, Map<Integer, Long> bytesByNode) {
    try (Arena arena =
        NumaArena.builder().placement(placement).pages(PageKind.SMALL).openConfined()) {
      Residency residency = Residency.of(arena.allocate(BYTES).fill((byte) 1));
      require(residency.bytesByNode().equals(bytesByNode), placement + " gave " + residency);
    }
  }
}
