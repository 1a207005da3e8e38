package dev.heddle;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Ranks;
import dev.heddle.cluster.internal.TraceExchange;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.trace.Trace;
import dev.heddle.trace.internal.Clock;
import dev.heddle.trace.internal.Part;
import dev.heddle.trace.internal.RecordedTrace;
import dev.heddle.trace.internal.Recorder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A rank's traces from their start to their gathering on rank 0. Traces that overlap share one
 * recorder, and each takes the events from its own start on. Thread-safe.
 */
final class Tracing {
  private static final long USUAL_BYTES = 256L << 20;
  private static final long MOST_BYTES = 1L << 30;

  /** Analysing a trace takes several times the memory of recording it. */
  private static final int HEAPS_PER_TRACE = 16;

  /** One trace on this rank. */
  final class Session {
    private final int number;
    private final Recorder source;
    private final long startNanos = System.nanoTime();
    private final @Nullable CompletableFuture<Clock.Bounds> firstSurvey;

    private Session(int number, Recorder source) {
      this.number = number;
      this.source = source;
      this.firstSurvey = exchange == null || rank == 0 ? null : exchange.survey();
      source.readMemory(Recorder.NONE);
    }

    /** Ends the recording, and returns this rank's part, on its own clock. */
    Part stop() {
      source.readMemory(Recorder.NONE);
      release();
      return new Part(rank, Clock.SAME, source.since(startNanos));
    }

    /** Sends this rank's part to rank 0, unless this is rank 0 or cannot reach it. */
    void deliver(Part own) {
      Clock clock = firstSurvey == null ? null : fit(firstSurvey);
      if (clock != null) {
        Objects.requireNonNull(exchange).deliver(number, new Part(rank, clock, own.events()));
      }
    }

    /** Returns a trace of these parts alone. */
    Trace join(List<Part> parts, List<String> omissions) {
      try {
        return new RecordedTrace(ranks, parts, omissions);
      } catch (IllegalArgumentException damaged) {
        throw new ClusterException(String.valueOf(damaged.getMessage()), damaged);
      }
    }

    /** Returns the trace: on rank 0, with the other ranks' parts, for which it may wait. */
    Trace gather(Part own, boolean waits) {
      List<Part> parts = new ArrayList<>(List.of(own));
      List<String> omissions = new ArrayList<>();
      long deadline = System.nanoTime() + (waits ? patience.toNanos() : 0);
      for (int other = 1; exchange != null && rank == 0 && other < ranks; other++) {
        try {
          parts.add(await(exchange.collect(number, other), deadline));
        } catch (ExecutionException e) {
          omissions.add("Rank %d is missing. %s".formatted(other, e.getCause()));
        } catch (TimeoutException e) {
          omissions.add("Rank %d is missing: it did not end the same trace.".formatted(other));
        }
      }
      if (rank != 0) {
        omissions.add("This is rank %d alone; rank 0 has all ranks.".formatted(rank));
      }
      return join(parts, omissions);
    }
  }

  private final int rank;
  private final int ranks;
  private final @Nullable TraceExchange exchange;
  private final Duration patience;
  private final int workers;
  private final long limitBytes;
  private final Recorder.Places places;
  private final Consumer<@Nullable Recorder> install;

  // Guarded by this monitor.
  private @Nullable Recorder recorder;
  private int sessions;
  private @Nullable Session programs;
  private int startedByProgram;

  /**
   * Sets its handlers on the ranks' messenger.
   *
   * @param limitBytes for all ranks together, since rank 0 ends up with everything
   * @param patience how long to wait for another rank
   * @param install is given each recorder, and null when recording ends
   */
  Tracing(
      @Nullable Ranks job,
      Duration patience,
      int workers,
      long limitBytes,
      Recorder.Places places,
      Consumer<@Nullable Recorder> install) {
    this.rank = job == null ? 0 : job.rank();
    this.ranks = job == null ? 1 : job.size();
    this.exchange = job == null ? null : new TraceExchange(job.messenger());
    this.patience = patience;
    this.workers = workers;
    this.limitBytes = limitBytes / ranks;
    this.places = places;
    this.install = install;
  }

  /** Reads the setting {@code trace-memory}. */
  static long limitBytes(Settings settings) {
    long usual = Math.min(USUAL_BYTES, Runtime.getRuntime().maxMemory() / HEAPS_PER_TRACE);
    long bytes = SettingValues.bytes(settings, "trace-memory").orElse(usual);
    if (bytes > MOST_BYTES) {
      throw new IllegalArgumentException(
          "The setting trace-memory must be at most 1g, but %s gives \"%s\"."
              .formatted(
                  settings.source("trace-memory").orElseThrow(),
                  settings.get("trace-memory").orElseThrow()));
    }
    return bytes;
  }

  /** Starts the trace that settings ask for. */
  Session startForFiles() {
    return start(0);
  }

  synchronized void startForProgram() {
    if (programs != null) {
      throw new IllegalStateException("A trace has been started already: call stopTrace first");
    }
    programs = start(++startedByProgram);
  }

  Trace stopForProgram() {
    Session session;
    synchronized (this) {
      session = programs;
      programs = null;
    }
    if (session == null) {
      throw new IllegalStateException("There is no trace to stop: call startTrace first");
    }
    Part own = session.stop();
    session.deliver(own);
    return session.gather(own, true);
  }

  private synchronized Session start(int number) {
    Recorder shared = recorder != null ? recorder : new Recorder(workers, limitBytes, places);
    Session session = new Session(number, shared);
    recorder = shared;
    sessions++;
    install.accept(shared);
    return session;
  }

  private synchronized void release() {
    if (--sessions == 0) {
      recorder = null;
      install.accept(null);
    }
  }

  /** Returns how this rank's clock relates to rank 0's, or null if that cannot be reached. */
  private @Nullable Clock fit(CompletableFuture<Clock.Bounds> first) {
    long deadline = System.nanoTime() + patience.toNanos();
    try {
      Clock.Bounds atStart = await(first, deadline);
      return Clock.fit(atStart, await(Objects.requireNonNull(exchange).survey(), deadline));
    } catch (ExecutionException | TimeoutException unreachable) {
      return null;
    }
  }

  /** Waits, and gives the result up if the deadline or an interrupt, which is kept, comes first. */
  private static <T> T await(CompletableFuture<T> result, long deadlineNanos)
      throws ExecutionException, TimeoutException {
    try {
      return result.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new ExecutionException(e);
    } finally {
      result.cancel(false);
    }
  }
}
