package dev.heddle.graph;

import static dev.heddle.graph.SoakLife.logUniform;
import static dev.heddle.testkit.device.Pocl.devices;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.graph.SoakLife.Memory;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Seccomp;
import dev.heddle.testkit.device.CudaStandIn;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;
import org.opentest4j.TestAbortedException;

/**
 * One round of the soak: several runtimes in turn, with every choice drawn from its seed.
 *
 * @param fault strikes every trial, or null to draw one for each
 */
record SoakRound(SoakRound.Kind kind, long seed, @Nullable SoakFault fault) {
  /** Room for 12 parcels, of which one task may need 10. */
  private static final long TINY_DEVICE_BYTES = 12 * 256;

  /** What the pool maps for a chunk, with room to align it, where pages have 4 KiB. */
  private static final int CHUNK_MAPPING_BYTES = (4 << 20) - 4096;

  private static final Path TRACE_FILE = Path.of("target", "soak-trace.json");

  enum Kind {
    THREADS(12, 4, 12, 400),
    LONG(100, 4, 40, 4000),
    RANKS(12, 2, 8, 300),
    CUDA(5, 3, 4, 200),
    OPENCL(4, 2, 4, 200),
    OPENCL_RANKS(2, 1, 3, 150),
    /** Starts a job whose processes run rounds of {@link #MPI_RANK}. */
    MPI(9, 0, 0, 0),
    MPI_RANK(0, 2, 10, 300),
    CYCLES(2, 100, 0, 8),
    RANK_CYCLES(2, 20, 0, 8),
    CUDA_CYCLES(1, 10, 0, 8),
    OPENCL_CYCLES(1, 5, 0, 8);

    /** Its part of the time. */
    final int share;

    final int runtimes;
    final int mostTrials;
    final int mostSteps;

    Kind(int share, int runtimes, int mostTrials, int mostSteps) {
      this.share = share;
      this.runtimes = runtimes;
      this.mostTrials = mostTrials;
      this.mostSteps = mostSteps;
    }

    /** Returns false if a component is missing, which is then named on the standard error. */
    boolean isAvailable() {
      try {
        switch (this) {
          case CUDA, CUDA_CYCLES -> standIn();
          case OPENCL, OPENCL_RANKS, OPENCL_CYCLES -> pocl();
          case MPI -> List.of(MpiLauncher.values()).forEach(MpiLauncher::require);
          default -> {}
        }
        return true;
      } catch (TestAbortedException missing) {
        return false;
      }
    }

    boolean usesStandIn() {
      return this == CUDA || this == CUDA_CYCLES;
    }

    static Kind parse(String text) {
      for (Kind kind : values()) {
        if (kind.toString().equals(text)) {
          return kind;
        }
      }
      throw new IllegalArgumentException("\"" + text + "\" is none of " + List.of(values()));
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  /** Loaded once, since a library stays for good. */
  private static @Nullable CudaStandIn standIn;

  private static @Nullable Settings pocl;

  static SoakRound parse(String text) {
    String[] parts = text.split(":", -1);
    if (parts.length != 2) {
      throw new IllegalArgumentException("A round is KIND:SEED, not \"" + text + "\"");
    }
    return new SoakRound(Kind.parse(parts[0]), Long.parseLong(parts[1]), null);
  }

  SoakRound with(@Nullable SoakFault only) {
    return new SoakRound(kind, seed, only);
  }

  /**
   * Runs the round, on a thread of its own for each runtime.
   *
   * @param warm whether a round has initialised the classes of the soak and those that it needs of
   *     the JDK, which a full heap or stack would otherwise break for good
   */
  void run(SoakTally tally, HangWatch watch, boolean warm) throws Exception {
    SplittableRandom random = new SplittableRandom(seed);
    if (kind == Kind.MPI) {
      runJob(random, tally);
    }
    for (int runtime = 0; runtime < kind.runtimes && !isLastOfJob(tally); runtime++) {
      SplittableRandom own = random.split();
      watch.run(() -> runRuntime(own, tally, watch, warm));
      watch.forget();
    }
  }

  /** Ranks that lose touch abandon MPI with their buffers, so a full heap ends a job's rounds. */
  boolean isLastOfJob(SoakTally tally) {
    return kind == Kind.MPI_RANK && tally.get(SoakTally.FULL_HEAPS) > 0;
  }

  private Object runRuntime(SplittableRandom random, SoakTally tally, HangWatch watch, boolean warm)
      throws Exception {
    CudaStandIn cuda = kind.usesStandIn() ? standIn() : null;
    Memory memory =
        List.of(Memory.values()).get(Math.max(0, random.nextInt(-2, Memory.values().length)));
    var plan =
        new SoakLife.Plan(
            random.nextLong(),
            kind.mostTrials == 0 ? 0 : random.nextInt(1, kind.mostTrials + 1),
            kind.mostSteps,
            memory,
            random.nextInt(4) == 0,
            fault,
            warm);
    Heddle.Builder options = options(random, cuda);
    if (memory == Memory.LIMITED) {
      options.memoryLimit(logUniform(random, 512, 64 << 10));
    } else if (memory == Memory.EXHAUSTED) {
      Seccomp.refuseMappings(CHUNK_MAPPING_BYTES);
    }
    if (kind.mostTrials == 0 && random.nextInt(8) == 0) {
      options.trace(TRACE_FILE);
    }
    int ranks =
        switch (kind) {
          case RANKS, RANK_CYCLES -> random.nextInt(2, 5);
          case OPENCL_RANKS -> 2;
          default -> 1;
        };
    var shared = new SoakLife.Shared(ranks, cuda, tally, watch);
    Heddle.RankProgram<Object> program =
        heddle -> {
          new SoakLife(heddle, plan, shared).run();
          return plan;
        };
    try (cuda) {
      if (ranks > 1) {
        return options.runOnRanks(ranks, program);
      }
      try (Heddle heddle = options.start()) {
        return program.run(heddle);
      }
    } catch (Exception | AssertionError e) {
      // The close repeats that the ranks lost touch. Anything worse would have come first.
      if (e instanceof ClusterException && SoakFault.FULL_HEAP.explainsFailure(e)) {
        tally.add(SoakTally.LOST_TOUCH, 1);
        return plan;
      }
      throw new AssertionError("On %d rank(s), with %s".formatted(ranks, plan), e);
    }
  }

  private Heddle.Builder options(SplittableRandom random, @Nullable CudaStandIn cuda) {
    Settings settings =
        switch (kind) {
          case CUDA, CUDA_CYCLES -> cuda.settings().with("device", "cuda");
          case OPENCL, OPENCL_RANKS, OPENCL_CYCLES -> pocl();
          default -> Settings.empty().with("device", "none");
        };
    Heddle.Builder options =
        Heddle.builder()
            .settings(
                settings
                    .with("message-seed", String.valueOf(random.nextInt(1 << 30)))
                    .with("message-delay", random.nextBoolean() ? "0us" : "300us")
                    .with("busy-wait", List.of("0", "0", "5us", "50us").get(random.nextInt(4)))
                    // A hang is the watch's to report, and must not end in an exception first.
                    .with("rank-timeout", "60min"))
            .cluster(kind == Kind.MPI_RANK ? "mpi" : "none")
            .threads(random.nextInt(1, kind == Kind.THREADS ? 9 : 4))
            .donate(random.nextBoolean())
            .window(random.nextBoolean() ? 4096 : random.nextInt(1, 40))
            .deviceMemory(random.nextInt(4) > 0 ? TINY_DEVICE_BYTES : 1 << 20);
    return random.nextInt(16) == 0 ? options.checkingSeed(random.nextInt(1 << 30)) : options;
  }

  private static synchronized CudaStandIn standIn() {
    if (standIn == null) {
      standIn = new CudaStandIn().set("devices", 2);
    }
    return standIn;
  }

  private static synchronized Settings pocl() {
    if (pocl == null) {
      pocl = devices(2);
    }
    return pocl;
  }

  /** The job's processes watch themselves for hangs and leaks, and its launcher has a limit. */
  private void runJob(SplittableRandom random, SoakTally tally) throws Exception {
    MpiLauncher mpi = anyOf(MpiLauncher.values(), random);
    var network = anyOf(MpiLauncher.Network.values(), random);
    int ranks = random.nextInt(2, 4);
    String[] arguments =
        fault == null ? new String[] {"" + seed} : new String[] {"" + seed, "" + fault};
    ChildJvm job = mpi.run(ranks, network, Soak.JVM_FLAGS, Soak.Rank.class, arguments);
    List<String> tallies = job.output().lines().filter(l -> l.startsWith(Soak.Rank.TALLY)).toList();
    if (tallies.stream().anyMatch(line -> line.contains(SoakTally.LOST_TOUCH))) {
      // The first rank to exit without the others makes the launcher end them.
      assertThat(job.output()).as("%s over %s", mpi, network).doesNotContain("AssertionError");
    } else {
      assertThat(job.status()).as("%s over %s: %s", mpi, network, job.output()).isZero();
      assertThat(tallies).as("%s", job.output()).hasSize(ranks);
    }
    tallies.forEach(tally::addAll);
  }

  private static <T> T anyOf(T[] choices, SplittableRandom random) {
    return choices[random.nextInt(choices.length)];
  }

  @Override
  public String toString() {
    return kind + ":" + seed + (fault == null ? "" : " --fault " + fault);
  }
}
