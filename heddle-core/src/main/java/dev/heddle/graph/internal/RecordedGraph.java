package dev.heddle.graph.internal;

import dev.heddle.data.Parcel;
import dev.heddle.data.internal.ObjectSlot;
import dev.heddle.data.internal.Slot;
import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskSpace;
import dev.heddle.queue.internal.Worker;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The graph behind a recording. While the builder runs, its tasks are {@link RecordedTask}s, and it
 * refuses the calls that a replay could not repeat. Afterwards only its {@link Replayer} may call
 * it, and for that it is an ordinary graph, whose own tasks get, set and move parcels between
 * replays. The fields belong to the submitter.
 */
final class RecordedGraph extends OpenGraph {
  /** In the order of first use, which is alike on all ranks. */
  final Map<Slot<?>, Boundary<?>> boundaries = new LinkedHashMap<>();

  /** Whether the call that is being made is the replayer's. */
  boolean replayerCalls;

  // Written between replays, and read by their tasks.
  long replays;
  boolean replayIsWatched;
  boolean onTimetable;

  /** Above the sequence number of every recorded task. */
  long sequenceSpan;

  private final List<RecordedTask> tasks = new ArrayList<>();
  private final RecordedSets sets = new RecordedSets();
  private boolean recording = true;

  /** By worker; each belongs to that worker's holder. */
  private final @Nullable Runner[] runners;

  /** Keeps the next runner in memory, which another worker writes, off this one's cache lines. */
  @SuppressWarnings({"unused", "MultiVariableDeclaration"})
  static final class PaddedRunner extends Runner {
    private long a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7;

    PaddedRunner(OpenGraph graph, Worker worker) {
      super(graph, worker);
    }
  }

  RecordedGraph(Engine engine) {
    super(engine, null, engine.cluster);
    this.runners = new Runner[engine.pool.workers()];
  }

  static IllegalStateException cannotRecord(String what, String remedy) {
    return new IllegalStateException("Cannot record " + what + ": " + remedy);
  }

  /** Runs the builder. Whether or not that succeeds, it leaves every parcel as it found it. */
  Schedule record(Consumer<? super Graph> builder) {
    List<Arrivals.Expected> arrivals = new ArrayList<>();
    if (exchange != null) {
      exchange.arrivals.withheld = arrivals;
    }
    try {
      builder.accept(this);
      checkMaySubmit();
      submitter.checkAllSubmitted();
      parcels.closeGroups();
      sets.check();
      if (exchange != null) {
        exchange.router.awaitBegins();
      }
      sequenceSpan = submitter.nextSequence();
      return new Schedule(this, tasks, arrivals);
    } finally {
      recording = false;
      submitter.unawaited = false;
      boundaries.values().forEach(Boundary::endRecording);
      if (exchange != null) {
        exchange.arrivals.withheld = null;
        exchange.router.confirmMoves();
      }
      boundaries.values().forEach(Boundary::release);
    }
  }

  void recorded(RecordedTask task) {
    tasks.add(task);
    if (exchange == null) {
      sets.submitted(task);
    }
  }

  @Override
  boolean isRecording() {
    return recording;
  }

  @Override
  boolean isBetweenReplays() {
    return !recording;
  }

  @Override
  TaskNode newTask(String name, @Nullable Object key) {
    return recording ? new RecordedTask(this, name, key) : super.newTask(name, key);
  }

  @Override
  Runner runnerFor(Worker worker) {
    Runner kept = runners[worker.id()];
    if (kept == null) {
      kept = new PaddedRunner(this, worker);
      runners[worker.id()] = kept;
    }
    // A body that waits for the work queue lends its worker, but not its runner, to another thread.
    return kept.current() == null ? kept : super.runnerFor(worker);
  }

  @Override
  <T> Chain<T> firstUse(Chain<T> chain) {
    if (!chain.slot.isTwin()) {
      Boundary<T> boundary = new Boundary<>(this, chain);
      boundaries.put(chain.slot, boundary);
      if (recording && exchange != null) {
        boundary.assumeStart();
      }
    }
    return chain;
  }

  @Override
  void routed(TaskNode task, int rank) {
    if (recording) {
      sets.submitted(task);
    }
    for (Binding<?> use = task.bindings; recording && use != null; use = use.nextOfTask) {
      Boundary<?> boundary = boundaries.get(use.slot());
      if (boundary != null && (use.readsContents() || !use.writes())) {
        boundary.noteRead(rank);
      }
      if (boundary != null && use.writes()) {
        boundary.noteWrite();
      }
    }
  }

  @Override
  public void free(Parcel<?> parcel) {
    super.free(parcel);
    sets.freed(Slot.of(parcel));
    Boundary<?> boundary = boundaries.get(Slot.of(parcel));
    if (boundary != null && exchange != null) {
      boundary.noteWrite();
    }
  }

  @Override
  public <T> void set(Parcel<T> parcel, T value) {
    super.set(parcel, value);
    if (recording && parcel instanceof ObjectSlot) {
      sets.set(Slot.of(parcel), value);
    }
  }

  @Override
  public <T> void setFrom(Parcel<T> parcel, Supplier<? extends T> supplier) {
    checkMaySubmit();
    transfers.setEachTime(parcel, Objects.requireNonNull(supplier, "supplier"));
  }

  @Override
  public <K> TaskSpace<K> taskSpace(String name, Class<K> keyType) {
    checkMaySubmit();
    throw cannotRecord("the task space " + name, "submit ordered tasks");
  }

  @Override
  public CompletableFuture<Void> future() {
    checkMaySubmit();
    throw cannotRecord("future", "replay waits for the tasks");
  }

  @Override
  void checkUsable(boolean toWait) {
    super.checkUsable(toWait);
    if (!recording && !replayerCalls) {
      throw new IllegalStateException(
          "The recording is finished, so its graph takes no more calls");
    } else if (recording && toWait) {
      throw cannotRecord(
          "get or await", "no task runs while recording. Call get on the recording after a replay");
    }
  }

  @Override
  public void close() {
    if (!replayerCalls) {
      throw new IllegalStateException("A recording's graph is closed by closing the recording");
    }
    super.close();
  }
}
