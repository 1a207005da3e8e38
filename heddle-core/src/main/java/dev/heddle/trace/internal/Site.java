package dev.heddle.trace.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A rank's host or one of its devices, and what happened there. */
final class Site {
  /** How much memory was in use at a time. */
  record Reading(long nanos, long bytes) {}

  final int rank;

  /** {@link Recorder#NONE} for the host. */
  final int device;

  /** Tells it from the run's other sites. */
  final String name;

  /** The device's own name, or the number of workers. */
  String description = "";

  /** The tasks of each worker. A device has one list, of tasks that may overlap. */
  final List<List<Span>> tasks;

  /** When each worker was not idle. */
  final List<List<Span>> awake;

  /** The tasks that ran on no worker. */
  final List<Span> elsewhere = new ArrayList<>();

  final List<Span> waits = new ArrayList<>();
  final List<Span> evictions = new ArrayList<>();
  final List<Reading> memory = new ArrayList<>();

  Site(int rank, int device, String name, int workers) {
    this.rank = rank;
    this.device = device;
    this.name = name;
    this.tasks = lists(workers);
    this.awake = lists(workers);
  }

  private static List<List<Span>> lists(int count) {
    return Stream.<List<Span>>generate(ArrayList::new).limit(count).toList();
  }

  boolean isDevice() {
    return device != Recorder.NONE;
  }

  /** Returns how many tasks at once keep it busy. */
  int capacity() {
    return tasks.size();
  }
}
