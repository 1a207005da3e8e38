package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Slot;
import java.util.Arrays;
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

  /** Whether a run that finds its parcels on the host needs nothing from the engine. */
  private boolean plain;

  /** Whether it is plain and nobody is looking. Written between replays. */
  private boolean direct;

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
    plain = lane() == Lane.WORKER && offload == null && then == null;
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      plain &=
          binding instanceof Input<?> input
              ? !input.counted
              : binding.getClass() == Output.InOrder.class
                  || binding instanceof Handle<?>
                  || binding instanceof Event.AfterTask;
    }
    direct = plain;
  }

  /** Shows the coming replay's run to whoever is looking, as a task that is submitted now. */
  void show(Runner submitter, boolean watched) {
    direct = plain && !watched;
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
    if (!direct || graph.failures.isTainted() || !reopenAll()) {
      Execution.execute(runner, this);
      return;
    }
    runner.running = this;
    try {
      inBody = true;
      body.run();
      inBody = false;
      for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
        if (binding instanceof Output.InOrder<?> output) {
          output.commit(runner);
        }
      }
    } catch (Throwable thrown) {
      inBody = false;
      Execution.conclude(runner, this, thrown);
      return;
    }
    runner.ran += chore ? 0 : 1;
    releaseSuccessors(runner);
    runner.finished(this);
  }

  /** Opens a plain task's data, and returns false if some of it is not simply there. */
  private boolean reopenAll() {
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      if (!reopen(binding)) {
        return false;
      }
    }
    return true;
  }

  /** Writes the binding only if its value is new, so that every core can keep it in its cache. */
  @SuppressWarnings("ReferenceEquality")
  private static <T> boolean reopen(Binding<T> binding) {
    T opened;
    if (binding instanceof Input<T> input) {
      if (!input.opens) {
        return true;
      } else if (!isAtHand(input.source, true)) {
        return false;
      }
      opened = input.source.openRead(null);
    } else if (binding instanceof Output<T> output) {
      if (!isAtHand(output.target, output.keepsContents)) {
        return false;
      }
      opened = output.target.openWrite(null, output.keepsContents);
    } else {
      binding.open();
      return true;
    }
    if (binding.value != opened) {
      binding.value = opened;
    }
    return true;
  }

  private static boolean isAtHand(Slot<?> slot, boolean withContents) {
    return slot instanceof NativeSlot data
        ? data.bytesToRead() == Slot.NO_BUFFER && !data.hasBeenOnDevice()
        : !withContents || !slot.isBlank() || slot.isSignal();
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
    releaseSuccessors(runner);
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
