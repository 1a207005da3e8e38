package dev.heddle.bench;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.cli.ranks.VectorModule;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Layout;
import dev.heddle.graph.Graph;
import dev.heddle.linalg.Ordering;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.DoubleSupplier;

/**
 * Heddle's side of {@link ClusterSuite}: two ranks that serve a {@link PeerProcess}. Each answer is
 * the seconds that the work took.
 */
public final class ClusterRanks {
  private static final int NAP_MILLIS = 30;
  private static final int MOST_NAPS = 100;

  private final Heddle heddle;
  private final Map<String, DoubleSupplier> work = new HashMap<>();

  private ClusterRanks(Heddle heddle) {
    this.heddle = heddle;
  }

  /** Takes the number of workers of each rank. */
  public static void main(String[] arguments) throws InterruptedException {
    VectorModule.load();
    try (Heddle heddle =
        Heddle.builder().threads(Integer.parseInt(arguments[0])).device("none").start()) {
      var ranks = new ClusterRanks(heddle);
      for (String request = ranks.next(); !request.isEmpty(); request = ranks.next()) {
        double seconds = ranks.work.computeIfAbsent(request, ranks::prepare).getAsDouble();
        settle();
        heddle.run(_ -> {});
        if (heddle.rank() == 0) {
          System.out.println(seconds);
        }
      }
    }
  }

  /**
   * Waits for the JIT compiler, which would otherwise take a core from the next sample, or its
   * peer.
   */
  static void settle() throws InterruptedException {
    long used = cpuMillis();
    for (int naps = 0; naps < MOST_NAPS; naps++) {
      Thread.sleep(NAP_MILLIS);
      long before = used;
      used = cpuMillis();
      if (used - before < NAP_MILLIS / 2) {
        return;
      }
    }
  }

  private static long cpuMillis() {
    return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO).toMillis();
  }

  /** Returns rank 0's next line on every rank, or nothing at the end. */
  private String next() {
    String line = heddle.rank() == 0 ? Objects.requireNonNullElse(IO.readln(), "") : "";
    try (Graph graph = heddle.graph()) {
      var request =
          graph.objectSpace("request", Integer.class, String.class).owner(_ -> Place.rank(0)).at(0);
      graph.set(request, line);
      return graph.get(request);
    }
  }

  private DoubleSupplier prepare(String request) {
    String[] words = request.split(" ");
    int[] numbers = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
    return switch (words[0]) {
      case "hops" -> () -> hops(numbers[0]);
      case "fields" -> fields(numbers[0], numbers[1], numbers[2], numbers[3]);
      case "factor" -> factoring(heddle, numbers[0]);
      default -> throw new IllegalArgumentException("unknown request: " + request);
    };
  }

  /** The ranks take turns to increment one parcel. */
  private double hops(int count) {
    try (Graph graph = heddle.graph()) {
      var counter = graph.dataSpace("counter", Integer.class, _ -> Layout.bytes(Long.BYTES)).at(0);
      graph
          .task("start")
          .at(Place.rank(1))
          .run(overwrite(counter), out -> out.set(JAVA_LONG, 0, 0));
      graph.await();
      long start = System.nanoTime();
      for (int hop = 0; hop < count; hop++) {
        graph.task("hop").at(Place.rank(hop % 2)).run(update(counter), ClusterRanks::increment);
      }
      graph.await();
      double seconds = (System.nanoTime() - start) * 1e-9;
      check(graph.get(counter), 0, count);
      return seconds;
    }
  }

  /** Rank 0 changes a parcel again and again, and each version's fields go to rank 1, shuffled. */
  private DoubleSupplier fields(int rounds, int count, int fieldBytes, int sourceCount) {
    var fields = new PermutedFields(count, fieldBytes);
    List<Layout> layouts = List.of(fields.layout(sourceCount), fields.layout(count));
    CopyPlan plan = fields.planFrom(layouts.getFirst());
    return () -> fields(rounds, fields, layouts, plan);
  }

  private double fields(int rounds, PermutedFields fields, List<Layout> layouts, CopyPlan plan) {
    try (Graph graph = heddle.graph()) {
      var parcels = graph.dataSpace("fields", Integer.class, layouts::get).owner(Owners.cyclic(2));
      graph.task("fill").run(overwrite(parcels.at(0)), ClusterRanks::number);
      graph.task("fill").run(overwrite(parcels.at(1)), out -> out.fill((byte) -1));
      graph.await();
      long start = System.nanoTime();
      for (int round = 0; round < rounds; round++) {
        graph.task("stamp").run(update(parcels.at(0)), ClusterRanks::increment);
        graph.copy(parcels.at(0), parcels.at(1), plan);
      }
      graph.await();
      double seconds = (System.nanoTime() - start) * 1e-9;
      MemorySegment copied = graph.get(parcels.at(1));
      for (long word = 0; word < fields.bytes() / Long.BYTES; word++) {
        check(copied, word, fields.origin(word) == 0 ? rounds : fields.origin(word));
      }
      return seconds;
    }
  }

  /** Returns what factors {@code poisson3d} of a side on all of a runtime's ranks, and times it. */
  static DoubleSupplier factoring(Heddle heddle, int side) {
    SymmetricMatrix a = SymmetricMatrix.poisson3d(side);
    Ordering ordering = Ordering.METIS.whyUnavailable().isEmpty() ? Ordering.METIS : Ordering.AMD;
    SparseCholesky cholesky = SparseCholesky.builder().ordering(ordering).analyze(heddle, a);
    return () -> {
      // The ranks start together.
      heddle.run(_ -> {});
      return Factoring.seconds(cholesky, a);
    };
  }

  private static void increment(MemorySegment words) {
    words.set(JAVA_LONG, 0, words.get(JAVA_LONG, 0) + 1);
  }

  private static void number(MemorySegment words) {
    for (long word = 0; word < words.byteSize() / Long.BYTES; word++) {
      words.setAtIndex(JAVA_LONG, word, word);
    }
  }

  private static void check(MemorySegment words, long word, long expected) {
    long found = words.getAtIndex(JAVA_LONG, word);
    if (found != expected) {
      throw new IllegalStateException("word " + word + " is " + found + ", not " + expected);
    }
  }
}
