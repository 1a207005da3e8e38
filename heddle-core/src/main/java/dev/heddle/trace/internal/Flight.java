package dev.heddle.trace.internal;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A runtime's link to the JDK's Flight Recorder. This class does nothing, and stands in where the
 * module {@code jdk.jfr} is absent. Thread-safe.
 */
public sealed class Flight implements AutoCloseable permits RecordingFlight {
  public static final Flight NONE = new Flight();

  /** What a periodic event reports. */
  public record Counters(
      long tasks, long deviceTasks, long evictions, long usedBytes, long peakBytes) {}

  /** A task or a graph that has begun. */
  public interface Interval {
    /** Ends it. The failure is what a task threw, or why a graph ended early. */
    void end(@Nullable Throwable failure);
  }

  Flight() {}

  /** Links a runtime, which is told whenever {@link #isOn} changes. */
  public static Flight open(int rank, Supplier<Counters> counters, Runnable changed) {
    boolean present =
        ModuleLayer.boot()
            .findModule("jdk.jfr")
            .filter(Flight.class.getModule()::canRead)
            .isPresent();
    return present ? RecordingFlight.listen(rank, counters, changed) : NONE;
  }

  /** Returns whether a recording is running. */
  public boolean isOn() {
    return false;
  }

  /** Begins a task's event, or returns null if none is wanted. A device of -1 is the host. */
  public @Nullable Interval task(String name, @Nullable Object key, int device) {
    return null;
  }

  /** Begins a graph's event, or returns null if none is wanted. */
  public @Nullable Interval graph(Supplier<Long> tasksRun) {
    return null;
  }

  @Override
  public void close() {}
}
