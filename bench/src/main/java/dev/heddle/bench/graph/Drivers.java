package dev.heddle.bench.graph;

import dev.heddle.Heddle;
import dev.heddle.bench.PeerMissingException;
import dev.heddle.bench.PeerProcess;
import dev.heddle.bench.PeerProgram;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ForkJoinPool;
import java.util.stream.Stream;

/** Starts each contender when it is first needed, and keeps it warm until closed. */
final class Drivers implements AutoCloseable {
  private static final int PROBE_ITERATIONS = 1 << 18;
  private static final int PROBES = 30;

  private final int threads;
  private final Heddle heddle;
  private final ForkJoinPool pool;
  private final ReplayDriver replay;
  private final List<PeerProgram> programs = new ArrayList<>();
  private final Map<Contender, PeerProcess> processes = new EnumMap<>(Contender.class);

  Drivers(int threads) {
    this.threads = threads;
    this.heddle = Heddle.builder().threads(threads).start();
    this.replay = new ReplayDriver(heddle);
    this.pool = new ForkJoinPool(threads);
  }

  Driver of(Contender contender) throws PeerMissingException, IOException, InterruptedException {
    return switch (contender) {
      case ORDERED -> HeddleDrivers.ordered(heddle);
      case SPACES -> HeddleDrivers.spaces(heddle);
      case REPLAY -> replay;
      case COUNTERS -> JdkDrivers.counters(pool);
      case FUTURES -> JdkDrivers.futures(pool);
      case SERIAL -> JdkDrivers.serial();
      case OPENMP, STARPU, TBB -> {
        PeerProcess process = process(contender);
        yield trial ->
            process.ask("graph " + trial.iterations() + " " + trial.pattern().encode())[0];
      }
    };
  }

  /**
   * Returns the least time that an iteration of the kernel takes in this contender's language.
   *
   * @throws IllegalStateException if the kernel gives another value there than in Java
   */
  double kernelMicros(Contender contender)
      throws PeerMissingException, IOException, InterruptedException {
    double expected = Trial.kernel(PROBE_ITERATIONS);
    double least = Double.POSITIVE_INFINITY;
    for (int probe = 0; probe < PROBES; probe++) {
      double[] answer =
          contender.isNative() ? process(contender).ask("kernel " + PROBE_ITERATIONS) : probeJava();
      if (answer[1] != expected) {
        throw new IllegalStateException(
            "The kernel of " + contender.label() + " gives " + answer[1] + ", not " + expected);
      }
      least = Math.min(least, answer[0]);
    }
    return least * 1e6 / PROBE_ITERATIONS;
  }

  private static double[] probeJava() {
    long start = System.nanoTime();
    double value = Trial.kernel(PROBE_ITERATIONS);
    return new double[] {(System.nanoTime() - start) * 1e-9, value};
  }

  private PeerProcess process(Contender peer)
      throws PeerMissingException, IOException, InterruptedException {
    PeerProcess process = processes.get(peer);
    if (process == null) {
      process = start(peer);
      processes.put(peer, process);
    }
    return process;
  }

  private PeerProcess start(Contender peer)
      throws PeerMissingException, IOException, InterruptedException {
    String count = Integer.toString(threads);
    return switch (peer) {
      case OPENMP ->
          compile("g++", "graph_openmp.c", "-fopenmp")
              .start(
                  Map.of(
                      "OMP_NUM_THREADS", count,
                      "OMP_WAIT_POLICY", "active",
                      "OMP_PROC_BIND", "true"));
      case STARPU -> {
        PeerProgram program = compile("libstarpu-dev", "graph_starpu.c", "pkg-config:starpu-1.3");
        yield program.start(
            Map.of(
                "STARPU_NCPU", count,
                "STARPU_NCUDA", "0",
                "STARPU_NOPENCL", "0",
                "STARPU_SILENT", "1",
                "STARPU_HOME", program.folder().toString()));
      }
      case TBB -> compile("libtbb-dev", "graph_tbb.cpp", "-ltbb").start(Map.of(), count);
      default -> throw new IllegalArgumentException(peer + " runs in this JVM");
    };
  }

  private PeerProgram compile(String install, String source, String... flags)
      throws PeerMissingException, IOException, InterruptedException {
    // Java never fuses a multiplication with an addition, so C must not.
    String[] all =
        Stream.concat(Stream.of("-ffp-contract=off"), Stream.of(flags)).toArray(String[]::new);
    programs.add(PeerProgram.compile(install, List.of(source, "graph_peer.h"), all));
    return programs.getLast();
  }

  @Override
  public void close() throws IOException {
    try (heddle;
        pool;
        replay) {
      for (PeerProcess process : processes.values()) {
        process.close();
      }
      for (PeerProgram program : programs) {
        program.close();
      }
    }
  }
}
