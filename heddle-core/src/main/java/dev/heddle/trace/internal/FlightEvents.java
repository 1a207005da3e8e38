package dev.heddle.trace.internal;

import java.util.List;
import java.util.function.Supplier;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import org.jspecify.annotations.Nullable;

/** The Flight Recorder's events. Their names and fields are public API. */
@SuppressWarnings("UnusedVariable") // the Flight Recorder reads the fields
final class FlightEvents {
  private FlightEvents() {}

  /** Makes the events known now, rather than at their first use, under some lock of the engine. */
  static void register() {
    List.of(Task.class, TaskFailure.class, Graph.class).forEach(FlightRecorder::register);
  }

  private static @Nullable String text(@Nullable Object label) {
    return label == null ? null : Names.of(label);
  }

  @Category("Heddle")
  @StackTrace(false)
  abstract static class OfRank extends Event {
    @Label("Rank")
    int rank;
  }

  abstract static class OfTask extends OfRank {
    @Label("Name")
    @Nullable String name;

    @Label("Key")
    @Nullable String key;

    @Label("Device")
    @Description("The device's index, or -1 for the host")
    int device;

    final void send(int onRank, String taskName, @Nullable Object taskKey, int onDevice) {
      if (shouldCommit()) {
        rank = onRank;
        name = text(taskName);
        key = text(taskKey);
        device = onDevice;
        commit();
      }
    }
  }

  @Name("dev.heddle.Task")
  @Label("Task")
  @Threshold("1 ms")
  static final class Task extends OfTask {
    static Flight.Interval begin(int rank, String name, @Nullable Object key, int device) {
      Task event = new Task();
      event.begin();
      return failure -> {
        event.end();
        event.send(rank, name, key, device);
        if (failure != null) {
          TaskFailure failed = new TaskFailure();
          failed.cause = text(failure);
          failed.send(rank, name, key, device);
        }
      };
    }
  }

  @Name("dev.heddle.TaskFailure")
  @Label("Task Failure")
  static final class TaskFailure extends OfTask {
    @Label("Cause")
    @Nullable String cause;
  }

  @Name("dev.heddle.Graph")
  @Label("Graph")
  @Description("A graph from its opening to its close")
  @StackTrace(true)
  @Threshold("1 ms")
  static final class Graph extends OfRank {
    @Label("Tasks Run")
    long tasks;

    @Label("Failure")
    @Description("Why the graph ended early, if it did")
    @Nullable String failure;

    static Flight.Interval begin(int rank, Supplier<Long> tasksRun) {
      Graph event = new Graph();
      event.begin();
      return failure -> {
        event.rank = rank;
        event.tasks = tasksRun.get();
        event.failure = text(failure);
        event.commit();
      };
    }
  }

  @Name("dev.heddle.Statistics")
  @Label("Runtime Statistics")
  @Period("1 s")
  static final class Statistics extends OfRank {
    @Label("Tasks Run")
    long tasks;

    @Label("Tasks Run on Devices")
    long deviceTasks;

    @Label("Evictions")
    long evictions;

    @Label("Memory in Use")
    @DataAmount
    long usedBytes;

    @Label("Peak Memory")
    @DataAmount
    long peakBytes;

    static void send(int rank, Flight.Counters counters) {
      Statistics event = new Statistics();
      event.rank = rank;
      event.tasks = counters.tasks();
      event.deviceTasks = counters.deviceTasks();
      event.evictions = counters.evictions();
      event.usedBytes = counters.usedBytes();
      event.peakBytes = counters.peakBytes();
      event.commit();
    }
  }
}
