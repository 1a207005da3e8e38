package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.machine.Place;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state that few tasks have. It is kept apart because a small task's cost is mostly the cache
 * lines that it fills. It has the same owner as its task.
 */
final class Extras {
  private static final Comparator<Gate> GATE_ORDER = Comparator.comparingLong(Gate::order);

  TaskNode.Lane lane = TaskNode.Lane.WORKER;

  /** Whether it is a blocking task of the runtime's own, which waits only for the workers. */
  boolean waitsForWorkers;

  @Nullable Place place;
  int node = Places.ANY;

  /** The rank that it asks for; once it is submitted, the other rank that runs it. */
  int rank = Places.ANY;

  /** Set by a chore that cannot end with its body. Runs in place of the end, and sees to it. */
  @Nullable Runnable putOff;

  /** The sum of the large buffers that the task could need. */
  long footprint;

  boolean mayUseReserve;

  /** Set if the task is part of a collective. */
  @Nullable Member member;

  /** How often memory that seemed to fit was refused. */
  byte oddRefusals;

  private @Nullable List<Gate> gates;
  private int gatesPassed;

  void addGate(Gate gate) {
    if (gates == null) {
      gates = new ArrayList<>(2);
    }
    gates.add(gate);
  }

  void leaveGates(Runner runner) {
    while (gates != null && gatesPassed > 0 && gates.get(gatesPassed - 1).leave(runner)) {
      gatesPassed--;
    }
  }

  void rearm() {
    gatesPassed = 0;
    mayUseReserve = false;
    oddRefusals = 0;
  }

  /** Returns false if a gate has parked the task, which is then no longer the caller's. */
  boolean passGates() {
    List<Gate> all = gates;
    if (all == null) {
      return true;
    }
    if (gatesPassed == 0 && all.size() > 1) {
      all.sort(GATE_ORDER);
    }
    while (gatesPassed < all.size()) {
      if (!all.get(gatesPassed++).enter()) {
        return false;
      }
    }
    return true;
  }
}
