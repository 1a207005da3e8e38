package dev.heddle.bench;

import dev.heddle.Heddle;
import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Measurement;
import dev.heddle.cli.bench.Sample;
import dev.heddle.cli.bench.Suite;
import dev.heddle.cli.ranks.Launcher;
import dev.heddle.cluster.ClusterException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Two ranks on this host, beside plain MPI in C and beside one rank. Both jobs come from one
 * launcher and stay up, so they stay warm; each sleeps while the other is measured.
 */
public final class ClusterSuite implements Suite {
  /**
   * How much work a sample has.
   *
   * @param hops of the counter
   * @param bytes of fields, unless that takes more messages than a tenth of the hops
   * @param side of the matrix's grid
   */
  record Sizes(int hops, long bytes, int side) {}

  private static final int MANY_FIELDS = 4096;
  private static final int FIELD_BYTES = 256;
  private static final int WARMUPS = 8;

  private final Sizes sizes;

  /** Made by the service loader. */
  public ClusterSuite() {
    this(new Sizes(20_000, 512 << 20, 40));
  }

  ClusterSuite(Sizes sizes) {
    this.sizes = sizes;
  }

  @Override
  public String name() {
    return "cluster";
  }

  @Override
  public void run(Bench bench) throws Exception {
    Launcher launcher;
    try {
      launcher = Launcher.find(bench.settings());
    } catch (ClusterException noMpi) {
      if (bench.selects(Bench.ALL)) {
        return;
      }
      throw noMpi;
    }
    int workers = Math.max(1, bench.threads() / 2);
    Path errors = Files.createTempFile("heddle-ranks", ".log");
    try (var ranks =
        new PeerProcess(launcher.ranksOf(2, ClusterRanks.class, String.valueOf(workers)), errors)) {
      try (PeerProgram program = compile(launcher);
          PeerProcess plain = program.startRanks(launcher, 2)) {
        new Messages(bench, ranks, plain, launcher.flavour().title()).measure();
      } catch (PeerMissingException missing) {
        new Messages(bench, ranks, null, missing.getMessage()).measure();
      }
      solve(bench, ranks, workers);
    } finally {
      Files.delete(errors);
    }
  }

  private static PeerProgram compile(Launcher launcher)
      throws PeerMissingException, IOException, InterruptedException {
    // Debian has both MPIs in one folder, where the plain name may be the other's.
    String mpi = launcher.flavour().name().toLowerCase(Locale.ROOT);
    Path own = launcher.program().resolveSibling("mpicc." + mpi);
    Path compiler = Files.isExecutable(own) ? own : launcher.program().resolveSibling("mpicc");
    return PeerProgram.compileBy(
        compiler.toString(), "lib" + mpi + "-dev", List.of("mpi_messages.c"));
  }

  private void solve(Bench bench, PeerProcess ranks, int workers) throws Exception {
    if (bench.wants("cluster.solve")) {
      try (Heddle one = Heddle.builder().threads(2 * workers).device("none").start()) {
        DoubleSupplier alone = ClusterRanks.factoring(one, sizes.side);
        bench
            .row("cluster.solve", "s", "one rank")
            .atMost(1.3)
            .rounds(bench.quick() ? 5 : 2 * WARMUPS, bench.quick() ? 3 : 11)
            .note(() -> "2 ranks of %d worker(s) beside 1 of %d".formatted(workers, 2 * workers))
            .compare(
                () -> ranks.ask("factor " + sizes.side)[0],
                () -> {
                  double seconds = alone.getAsDouble();
                  ClusterRanks.settle();
                  return seconds;
                });
      }
    }
  }

  /** The rows whose peer is the C driver. */
  private final class Messages {
    private final Bench bench;
    private final PeerProcess ranks;
    private final @Nullable PeerProcess plain;

    /** Which MPI it is, or why there is no peer. */
    private final String note;

    Messages(Bench bench, PeerProcess ranks, @Nullable PeerProcess plain, String note) {
      this.bench = bench;
      this.ranks = ranks;
      this.plain = plain;
      this.note = note;
    }

    void measure() throws Exception {
      String hops = "hops " + sizes.hops;
      boolean anyFields =
          Stream.of("fields", "packed", "sweep").anyMatch(row -> bench.wants("cluster." + row));
      if (anyFields || bench.wants("cluster.latency")) {
        warmUp(hops);
      }
      compare(
          bench
              .row("cluster.latency", "µs", "MPI ping-pong in C")
              .rounds(WARMUPS, pairs())
              .atMost(8.0),
          hops,
          hops,
          seconds -> seconds * 1e6 / sizes.hops);
      if (anyFields) {
        // The smallest messages that take the path of large ones.
        warmUp("fields " + sizes.hops / 5 + " 40 256 40");
        warmUp("fields " + sizes.hops / 5 + " 40 256 80");
      }
      // A new size of message sends the JIT back to work, on a core that a rank needs.
      fields(
          row("cluster.fields").rounds(3 * WARMUPS, pairs()).atLeast(0.6),
          MANY_FIELDS,
          FIELD_BYTES,
          MANY_FIELDS);
      fields(row("cluster.packed"), MANY_FIELDS, FIELD_BYTES, 2 * MANY_FIELDS);
      for (int fieldBytes : new int[] {8, FIELD_BYTES, 4096}) {
        for (int count = 1; count <= MANY_FIELDS; count *= 16) {
          Measurement row = row("cluster.sweep." + fieldBytes + "B." + count);
          fields(bench.quick() ? row.rounds(1, 3) : row, count, fieldBytes, count);
        }
      }
    }

    /** Code that runs once a message is compiled only after tens of thousands of them. */
    private void warmUp(String request) throws IOException {
      for (int round = 0; round < WARMUPS; round++) {
        var _ = ranks.ask(request);
      }
    }

    private int pairs() {
      return bench.quick() ? 9 : 25;
    }

    private Measurement row(String name) {
      return bench.row(name, "GB/s", "one contiguous MPI message");
    }

    private void fields(Measurement row, int count, int fieldBytes, int sourceCount)
        throws Exception {
      long bytes = (long) count * fieldBytes;
      int rounds = Math.clamp(sizes.bytes / bytes, 2, sizes.hops / 10);
      compare(
          row.detail("fields", () -> count).detail("fieldBytes", () -> fieldBytes),
          "fields " + rounds + " " + count + " " + fieldBytes + " " + sourceCount,
          "stream " + rounds + " " + bytes,
          seconds -> 1e-9 * rounds * bytes / seconds);
    }

    private void compare(Measurement row, String ours, String theirs, DoubleUnaryOperator figure)
        throws Exception {
      Sample heddle = () -> figure.applyAsDouble(ranks.ask(ours)[0]);
      PeerProcess peer = plain;
      if (peer == null) {
        row.withoutPeer(heddle, note);
      } else {
        row.note(() -> note).compare(heddle, () -> figure.applyAsDouble(peer.ask(theirs)[0]));
      }
    }
  }
}
