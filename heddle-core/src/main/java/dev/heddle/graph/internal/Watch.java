package dev.heddle.graph.internal;

import dev.heddle.graph.Progress;
import dev.heddle.trace.internal.Flight;
import dev.heddle.trace.internal.Recorder;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Who is looking at a graph: a trace, the Flight Recorder, a progress listener. */
final class Watch {
  private static final AtomicInteger IDS = new AtomicInteger();

  /** Tells the graph from the others in a trace. */
  final int id = IDS.incrementAndGet();

  private final OpenGraph graph;
  private final Flight.@Nullable Interval flight;

  /** Set once, by the submitter. */
  volatile @Nullable ProgressReports progress;

  Watch(OpenGraph graph) {
    this.graph = graph;
    this.flight = graph.engine.flight.graph(graph.activity::tasksRun);
  }

  /** Has the graph make {@link WatchedTask}s exactly while anyone is looking. */
  synchronized void refresh() {
    Engine engine = graph.engine;
    graph.watched = progress != null || engine.pool.recorder() != null || engine.flight.isOn();
  }

  void onProgress(Duration period, Consumer<? super Progress> listener) {
    Objects.requireNonNull(listener, "listener");
    if (!period.isPositive()) {
      throw new IllegalArgumentException("The period must be positive, but is " + period);
    }
    if (progress != null) {
      throw new IllegalStateException("The graph already has a progress listener");
    }
    progress = new ProgressReports(period, listener);
    refresh();
  }

  /** Records a wait of the submitter that ends now. */
  void waited(String what, boolean forAll, long startNanos) {
    Recorder recorder = graph.engine.pool.recorder();
    if (recorder != null) {
      recorder.waited(what, forAll, Recorder.origin(id), startNanos);
    }
  }

  /** Sends the last events, before the graph's memory is freed. */
  void close(@Nullable Supplier<? extends Throwable> endedEarly) {
    Recorder recorder = graph.engine.pool.recorder();
    if (recorder != null) {
      recorder.readMemory(Recorder.NONE);
    }
    if (flight != null) {
      flight.end(endedEarly == null ? null : endedEarly.get());
    }
  }

  /** Waits for the last report, so the caller must hold no lock that the listener could want. */
  void endProgress() {
    ProgressReports reports = progress;
    if (reports != null) {
      reports.end();
    }
  }
}
