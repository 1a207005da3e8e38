package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Slot;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A task that keeps its description when it ends, and makes itself ready for the next replay. It is
 * linked like any other, but never started by that; a {@link Schedule} then turns its waits on
 * versions into a fixed count and fixed successors.
 */
final class RecordedTask extends WatchedTask {
  // Constant once the schedule is made.
  /** Newest first, as a version wakes its waiters. Null for a task that isn't in a schedule. */
  private RecordedTask @Nullable [] successors;

  private int waits;

  /** Whether it is {@link #plain} while nobody is looking. */
  boolean simple;

  /** Its place in the {@link Timetable}, if the recording has one. */
  @Nullable Track track;

  /** Carries a failure to the tasks that run {@code after} this one, if there are any. */
  @Nullable Version outcome;

  RecordedTask(RecordedGraph graph, String name, @Nullable Object key) {
    super(graph, name, key);
  }

  private RecordedGraph recording() {
    return (RecordedGraph) graph;
  }

  @Override
  <B extends Binding<?>> B add(B binding) {
    Slot<?> slot = binding.slot();
    if (slot != null && slot.isOnce()) {
      throw RecordedGraph.cannotRecord(
          this + " using the once parcel " + slot, "use an ordinary parcel, and free it");
    } else if (binding instanceof Event.AfterStage) {
      throw RecordedGraph.cannotRecord(
          this + " running after a CompletionStage", "wait in a blocking task, or between replays");
    }
    return super.add(binding);
  }

  @Override
  void linked(Runner runner, int versionWaits) {
    runner.finished(this);
    recording().recorded(this);
  }

  void schedule(int waitCount, RecordedTask[] following) {
    waits = waitCount;
    successors = following;
    presetWaits(waitCount);
    // A chore among ranks reads its inputs' values by itself.
    simple =
        lane() == Lane.WORKER
            && offload == null
            && graph.shuffle == null
            && (!chore || graph.exchange == null);
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      simple &= binding.isPlain() && !(binding instanceof Input<?> input && input.counted);
    }
    plain = simple;
  }

  /** Returns the tasks that wait for this one. */
  RecordedTask[] successors() {
    return Objects.requireNonNull(successors);
  }

  /** Shows the coming replay's run to whoever is looking, as a task that is submitted now. */
  void show(Runner submitter, boolean watched) {
    plain = simple && !watched;
    startWatching();
    noteLinking(submitter);
  }

  @Override
  void noteStart(int worker) {
    if (recording().replayIsWatched) {
      super.noteStart(worker);
    }
  }

  /** Every replay uses the same notes. */
  @Override
  long transferOf(Notes.Note note) {
    return Program.mix(super.transferOf(note), recording().replays);
  }

  @Override
  void execute(Runner runner) {
    if (recording().onTimetable) {
      Objects.requireNonNull(track).run(runner);
    } else {
      super.execute(runner);
    }
  }

  @Override
  void succeeded(Runner runner) {
    runner.ran += chore ? 0 : 1;
    if (extras != null) {
      // It may have been given the memory reserve, which was for this replay alone.
      extras.rearm();
    }
    releaseSuccessors(runner);
    runner.finished(this);
  }

  @Override
  void finished(Runner runner, @Nullable Failure failure) {
    if (successors == null) {
      // Another rank runs it.
      super.finished(runner, failure);
      return;
    }
    rearm();
    if (failure != null && outcome != null) {
      outcome.produce(runner, failure);
    }
    if (recording().onTimetable) {
      Objects.requireNonNull(track).resume(runner);
    } else {
      releaseSuccessors(runner);
    }
  }

  @SuppressWarnings("NullAway") // only a scheduled task runs
  private void releaseSuccessors(Runner runner) {
    presetWaits(waits);
    for (RecordedTask next : successors) {
      next.satisfy(runner);
    }
  }

  @Override
  void forEachFollower(Consumer<TaskNode> action) {
    super.forEachFollower(action);
    RecordedTask[] following = successors;
    if (following != null) {
      Arrays.stream(following).forEach(action);
    }
  }

  /** Counts as later than the failures of earlier replays, as a new submission would. */
  @Override
  Failure failure(Throwable cause) {
    return new Failure(name, key, sequence + recording().replays * recording().sequenceSpan, cause);
  }
}
