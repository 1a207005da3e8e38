package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import dev.heddle.trace.internal.Flight;
import dev.heddle.trace.internal.Recorder;
import dev.heddle.trace.internal.Uses;
import org.jspecify.annotations.Nullable;

/**
 * A task of a graph that is being traced, recorded by the Flight Recorder or asked for progress.
 * Only such a graph and a recording make these, so other tasks carry none of the fields, and until
 * the first one exists the compiler drops the calls of the empty methods that this overrides.
 */
sealed class WatchedTask extends TaskNode permits RecordedTask {
  private static final int USES_PER_EVENT = 4;

  // Set before the task is linked, or between replays.
  private @Nullable Recorder recorder;
  private @Nullable ProgressReports progress;

  // These have the task's owner. Other tasks read the id after it has been linked.
  private int id;
  private int creator;
  private int flags;
  private long movedBytes;
  private int target = Recorder.NONE;
  private long transfer;
  private long origin;
  private long submittedNanos;
  private boolean started;
  private int startedOn;
  private long startNanos;
  private long endNanos;
  private Flight.@Nullable Interval flight;

  WatchedTask(OpenGraph graph, String name, @Nullable Object key) {
    super(graph, name, key);
    plain = false;
  }

  /** Finds out who is looking, and forgets an earlier run. */
  final void startWatching() {
    recorder = graph.engine.pool.recorder();
    progress = graph.watch.progress;
    id = 0;
    flags &= Recorder.MOVES;
    target = Recorder.NONE;
    started = false;
    endNanos = 0;
  }

  /** Returns the plain type, so that verifying the caller doesn't load this class. */
  static TaskNode make(OpenGraph graph, String name, @Nullable Object key) {
    WatchedTask task = new WatchedTask(graph, name, key);
    task.startWatching();
    return task;
  }

  @Override
  void noteCopy(long bytes) {
    flags |= Recorder.MOVES;
    movedBytes = bytes;
  }

  @Override
  void noteLinking(Runner runner) {
    if (progress != null && !chore) {
      progress.submitted.increment();
    }
    if (recorder != null) {
      id = recorder.nextId(runner.workerId);
      creator =
          runner.running != null || runner != graph.submitter.runner ? idOf(runner.running) : 0;
      origin = Recorder.origin(graph.watch.id);
      submittedNanos = System.nanoTime();
    }
  }

  private static int idOf(@Nullable TaskNode task) {
    return task instanceof WatchedTask watched && watched.id != 0 ? watched.id : Recorder.UNKNOWN;
  }

  @Override
  void note(int flag) {
    flags |= flag;
  }

  @Override
  void noteStart(int worker) {
    if (!chore) {
      flight = graph.engine.flight.task(name, key, device());
    }
    started = true;
    startedOn = worker;
    startNanos = System.nanoTime();
  }

  @Override
  void noteSend(int to, Notes.Note note, long bytes) {
    noteCopy(bytes);
    target = to;
    transfer = transferOf(note);
  }

  /** Returns a number that no other transfer to the same rank has. */
  long transferOf(Notes.Note note) {
    long ofGraph = Program.mix(0, note.graph());
    if (note instanceof Notes.Once once) {
      long hash = Program.mix(ofGraph, once.space());
      for (byte part : once.key()) {
        hash = Program.mix(hash, part);
      }
      return hash;
    }
    return Program.mix(ofGraph, ((Notes.Data) note).number());
  }

  /** The time that the data is away belongs to neither the send before it nor the receive after. */
  @Override
  void notePutOff() {
    if (target != Recorder.NONE) {
      endNanos = System.nanoTime();
    } else {
      started = false;
    }
  }

  @Override
  void noteDeviceTime(long workNanos) {
    endNanos = System.nanoTime();
    if (workNanos >= 0) {
      startNanos = Math.max(startNanos, endNanos - workNanos);
    }
  }

  private int device() {
    return offload != null && offload.isOnDevice() ? offload.device : Recorder.NONE;
  }

  @Override
  void noteEnd(Runner runner, @Nullable Failure failure, boolean skipped) {
    if (recorder != null) {
      record(
          recorder,
          runner.workerId,
          skipped ? Recorder.SKIPPED : failure != null ? Recorder.FAILED : 0);
    }
    if (flight != null) {
      flight.end(failure == null ? null : failure.cause());
      flight = null;
    }
    if (progress != null && !chore) {
      progress.finished.increment();
    }
  }

  private void record(Recorder trace, int worker, int outcome) {
    long end = endNanos != 0 ? endNanos : System.nanoTime();
    // The latest four uses, which move up through the two words.
    long uses = 0;
    long olderUses = 0;
    int held = 0;
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      int use = useOf(binding, trace, worker);
      if (binding instanceof Output.Take<?> take) {
        trace.uses(worker, id, end, Uses.write(take.from.traceId(trace, worker)), 0);
      }
      if (held++ == USES_PER_EVENT) {
        trace.uses(worker, id, end, uses, olderUses);
        uses = 0;
        olderUses = 0;
        held = 1;
      }
      olderUses = olderUses << 32 | uses >>> 32;
      uses = uses << 32 | Integer.toUnsignedLong(use);
    }
    int device = device();
    int all =
        flags
            | outcome
            | (chore ? Recorder.CHORE : 0)
            | (device != Recorder.NONE ? Recorder.ON_DEVICE : 0)
            | (lane() == Lane.INLINE ? Recorder.INLINE : 0);
    int lane = device != Recorder.NONE ? device : started ? startedOn : worker;
    long start = started ? startNanos : end;
    if (target != Recorder.NONE) {
      trace.transfer(worker, id, target, transfer, movedBytes);
    } else if (movedBytes > 0 && outcome == 0) {
      trace.copied(Recorder.NONE, Recorder.NONE, movedBytes, start);
    }
    trace.task(
        worker,
        id,
        lane,
        all,
        name,
        key,
        submittedNanos,
        start,
        end,
        origin,
        creator,
        uses,
        olderUses);
  }

  private int useOf(Binding<?> binding, Recorder trace, int worker) {
    Version awaited =
        binding instanceof Input<?> input
            ? input.version
            : binding instanceof Event event ? event.version : null;
    if (binding instanceof Receiving<?> receiving) {
      flags |= Recorder.MOVES;
      awaited = receiving.arrival;
    }
    // Only other ranks make arrivals, and a look at a version costs a cache miss.
    if (graph.exchange != null && awaited instanceof Arrival arrival && arrival.note != null) {
      trace.transfer(worker, id, Recorder.NONE, transferOf(arrival.note), 0);
    }
    Slot<?> slot = binding.slot();
    if (slot != null) {
      int parcel = slot.traceId(trace, worker);
      if (binding instanceof Reduction.Member<?>) {
        return Uses.contribution(parcel);
      }
      return binding.writes() ? Uses.write(parcel) : Uses.read(parcel);
    }
    if (binding instanceof Event.AfterStage) {
      flags |= Recorder.EXTERNAL;
    }
    return binding instanceof Event.AfterTask after ? Uses.after(idOf(after.earlier)) : 0;
  }
}
