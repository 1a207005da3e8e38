package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * Lets a reduction's members start only within a distance of the oldest unfinished one. That bounds
 * the results that wait for their neighbours, whichever tasks are slow. Guarded by its monitor.
 */
final class Admission {
  private static final Comparator<Reduction.Member<?>> BY_INDEX =
      Comparator.comparingLong(member -> member.index);

  private long distance;
  private long oldest;
  private final PriorityQueue<Reduction.Member<?>> finishedEarly = new PriorityQueue<>(BY_INDEX);
  private final PriorityQueue<Reduction.Member<?>> parked = new PriorityQueue<>(BY_INDEX);

  /** Only rises while members are unfinished, so one below it may pass without the monitor. */
  private volatile long admittedBelow;

  Admission(long distance) {
    this.distance = distance;
    this.admittedBelow = distance;
  }

  boolean enter(Reduction.Member<?> member) {
    if (member.index < admittedBelow) {
      return true;
    }
    synchronized (this) {
      if (member.index < admittedBelow) {
        return true;
      }
      parked.add(member);
      return false;
    }
  }

  /** Records that a member has finished, and returns {@link #nextDue}. */
  synchronized @Nullable TaskNode finished(Reduction.Member<?> member) {
    if (member.index != oldest) {
      finishedEarly.add(member);
      return null;
    }
    oldest++;
    while (!finishedEarly.isEmpty() && finishedEarly.element().index == oldest) {
      finishedEarly.remove();
      oldest++;
    }
    admittedBelow = oldest + distance;
    return nextDue();
  }

  /** Takes a parked task that may start now. Whoever gets one asks again. */
  synchronized @Nullable TaskNode nextDue() {
    return parked.isEmpty() || parked.element().index >= admittedBelow
        ? null
        : parked.remove().task;
  }

  /** Admits and returns some parked tasks, because the oldest may depend on one. */
  synchronized List<TaskNode> widen() {
    if (!parked.isEmpty()) {
      distance = Math.max(2 * distance, parked.element().index - oldest + 1);
      admittedBelow = oldest + distance;
    }
    List<TaskNode> admitted = new ArrayList<>();
    for (TaskNode due = nextDue(); due != null; due = nextDue()) {
      admitted.add(due);
    }
    return admitted;
  }

  /** Returns the tasks that this one holds back, which only the oldest does. */
  synchronized List<TaskNode> parkedBehind(long index) {
    return index == oldest ? parked.stream().map(entry -> entry.task).toList() : List.of();
  }

  /** Starts over for a replay, once every member has finished. */
  synchronized void restart() {
    oldest = 0;
    admittedBelow = distance;
  }
}
