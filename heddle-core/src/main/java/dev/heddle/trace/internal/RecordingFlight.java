package dev.heddle.trace.internal;

import java.util.function.Supplier;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Recording;
import jdk.jfr.RecordingState;
import org.jspecify.annotations.Nullable;

/**
 * Sends events while a recording runs. Until one does, it touches no event's class, since that
 * would start the Flight Recorder and delay the runtime's start.
 */
final class RecordingFlight extends Flight {
  private final int rank;
  private final Supplier<Counters> counters;
  private final Runnable changed;
  private final Runnable periodic = this::sendCounters;
  private final FlightRecorderListener listener =
      new FlightRecorderListener() {
        @Override
        public void recorderInitialized(FlightRecorder recorder) {
          FlightEvents.register();
          FlightRecorder.addPeriodicEvent(FlightEvents.Statistics.class, periodic);
          look(recorder);
        }

        @Override
        public void recordingStateChanged(Recording recording) {
          look(FlightRecorder.getFlightRecorder());
        }
      };

  private volatile boolean on;

  private RecordingFlight(int rank, Supplier<Counters> counters, Runnable changed) {
    this.rank = rank;
    this.counters = counters;
    this.changed = changed;
  }

  static Flight listen(int rank, Supplier<Counters> counters, Runnable changed) {
    RecordingFlight flight = new RecordingFlight(rank, counters, changed);
    FlightRecorder.addListener(flight.listener);
    return flight;
  }

  private void look(FlightRecorder recorder) {
    // Two threads may look at once, so the last to write makes sure that its answer still holds.
    boolean running;
    do {
      running = isRunning(recorder);
      on = running;
    } while (running != isRunning(recorder));
    changed.run();
  }

  private static boolean isRunning(FlightRecorder recorder) {
    return recorder.getRecordings().stream().anyMatch(r -> r.getState() == RecordingState.RUNNING);
  }

  @Override
  public boolean isOn() {
    return on;
  }

  @Override
  public @Nullable Interval task(String name, @Nullable Object key, int device) {
    return on ? FlightEvents.Task.begin(rank, name, key, device) : null;
  }

  @Override
  public @Nullable Interval graph(Supplier<Long> tasksRun) {
    return on ? FlightEvents.Graph.begin(rank, tasksRun) : null;
  }

  private void sendCounters() {
    FlightEvents.Statistics.send(rank, counters.get());
  }

  @Override
  public void close() {
    FlightRecorder.removeListener(listener);
    if (FlightRecorder.isInitialized()) {
      FlightRecorder.removePeriodicEvent(periodic);
    }
  }
}
