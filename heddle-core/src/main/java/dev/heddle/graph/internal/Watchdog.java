package dev.heddle.graph.internal;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Logs a snapshot when a graph is at work or waited for and finishes nothing, and again at doubling
 * intervals. It has a thread of its own, since any other may be the stuck one. That thread ticks
 * while a graph is open, and counts ticks, so a process that was paused blames nobody.
 *
 * <p>A graph of several ranks is reported by rank 0 alone, on any rank's alarm, and only if no rank
 * has finished one of its tasks lately.
 */
final class Watchdog {
  private static final int TICKS_PER_PATIENCE = 4;
  private static final long SHORTEST_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /** Says that a rank has seen no progress in a graph for this long. */
  record Alarm(long graph, long nanos) {}

  /** For how long a graph has finished nothing. The watchdog's thread writes it. */
  static final class Stillness {
    private volatile long progress = -1;
    private volatile long nanos;

    /** The part of that time in which progress was to be expected, and its value at the report. */
    private long overdueNanos;

    private long reportedNanos;
  }

  private final Engine engine;
  private final long patienceNanos;
  private final long tickNanos;

  // Guarded by this monitor.
  private @Nullable Thread thread;
  private @Nullable Alarm alarm;

  /** Cleared by whoever unparks the thread; set by the thread before it looks for work. */
  private volatile boolean dormant = true;

  private volatile boolean stopped;

  /** The time since the last report on all ranks. The thread's. */
  private long silentNanos = Long.MAX_VALUE / 2;

  /** Makes a watchdog that first speaks after {@code patience}, or never if that is 0. */
  Watchdog(Engine engine, Duration patience) {
    this.engine = engine;
    this.patienceNanos = TimeUnit.NANOSECONDS.convert(patience);
    this.tickNanos = Math.max(SHORTEST_TICK_NANOS, Math.ceilDiv(patienceNanos, TICKS_PER_PATIENCE));
  }

  /** Makes it tick. A graph is opened under the monitor that the search for work then takes. */
  void wake() {
    if (dormant && patienceNanos > 0) {
      rouse();
    }
  }

  private synchronized void rouse() {
    if (thread == null && !stopped) {
      Thread fresh = engine.pool.newThread("watchdog", this::watch);
      fresh.start();
      thread = fresh;
    }
    dormant = false;
    LockSupport.unpark(thread);
  }

  /** Takes an alarm on rank 0, for the next tick. */
  void hear(Alarm raised) {
    synchronized (this) {
      if (alarm == null || raised.nanos > alarm.nanos) {
        alarm = raised;
      }
    }
    wake();
  }

  synchronized void stop() {
    stopped = true;
    LockSupport.unpark(thread);
  }

  /** Returns a time for which the graph is known to have finished nothing. Any thread. */
  static long stillNanos(OpenGraph graph, List<Runner> runners) {
    return progressOf(graph, runners) == graph.stillness.progress ? graph.stillness.nanos : 0;
  }

  /** Runners report their counts only now and then, which for long tasks is rarely. */
  private static long progressOf(OpenGraph graph, List<Runner> runners) {
    long progress = graph.activity.tasksRun() + graph.waits.inlineTasks;
    for (Runner runner : runners) {
      progress += runner.graph == graph ? runner.ran : 0;
    }
    return progress + (graph.exchange == null ? 0 : graph.exchange.ended.get());
  }

  private void watch() {
    while (!stopped) {
      Thread.interrupted();
      if (dormant) {
        LockSupport.park(this);
        continue;
      }
      long start = System.nanoTime();
      for (long left = tickNanos; left > 0 && !stopped; ) {
        LockSupport.parkNanos(this, left);
        Thread.interrupted();
        left = tickNanos - (System.nanoTime() - start);
      }
      try {
        tick();
      } catch (OutOfMemoryError _) {
        // Nothing depends on a tick.
      } catch (RuntimeException | Error thrown) {
        engine.pool.report(thrown);
      }
      dormant = true;
      if (engine.hasOpenGraphs() || hasAlarm()) {
        dormant = false;
      }
    }
  }

  private synchronized boolean hasAlarm() {
    return alarm != null;
  }

  private synchronized @Nullable Alarm takeAlarm() {
    Alarm taken = alarm;
    alarm = null;
    return taken;
  }

  private void tick() {
    List<Runner> runners = List.copyOf(ThreadState.runners().values());
    long overdueHere = 0;
    for (OpenGraph graph : engine.openGraphs()) {
      long overdue = observe(graph, progressOf(graph, runners));
      if (overdue > 0 && graph.exchange != null && !graph.hasEnded()) {
        engine.census.raise(new Alarm(graph.exchange.id, overdue));
      } else {
        overdueHere = Math.max(overdueHere, overdue);
      }
    }
    if (overdueHere > 0) {
      log(overdueHere, engine.census.ofThisRank());
    }
    silentNanos = Math.min(silentNanos + tickNanos, Long.MAX_VALUE / 2);
    Alarm raised = takeAlarm();
    // The ranks raise the same alarm at about the same time.
    if (raised != null && silentNanos > raised.nanos / TICKS_PER_PATIENCE + tickNanos) {
      Census.Result result = engine.census.take(raised.graph, Census.PATIENCE);
      if (result.stillNanos() >= patienceNanos / 2) {
        silentNanos = 0;
        log(raised.nanos, result.text());
      }
    }
  }

  /** Counts a tick, and returns for how long the graph is overdue if it is time to say so. */
  private long observe(OpenGraph graph, long progress) {
    Stillness still = graph.stillness;
    boolean moved = progress != still.progress;
    still.nanos = moved ? 0 : still.nanos + tickNanos;
    still.progress = progress;
    boolean expected = graph.reentered || graph.activity.hasRunners() || graph.outside.hasBodies();
    if (moved || !expected) {
      still.overdueNanos = 0;
      still.reportedNanos = 0;
      return 0;
    }
    still.overdueNanos += tickNanos;
    if (still.overdueNanos < Math.max(patienceNanos, 2 * still.reportedNanos)) {
      return 0;
    }
    still.reportedNanos = still.overdueNanos;
    return still.overdueNanos;
  }

  private void log(long nanos, String snapshot) {
    if (!stopped) {
      System.getLogger("dev.heddle.graph")
          .log(
              System.Logger.Level.WARNING,
              "A graph has finished no task for " + Survey.time(nanos) + ".\n" + snapshot);
    }
  }
}
