package dev.heddle.graph.internal;

import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.Places;
import dev.heddle.graph.Priority;
import dev.heddle.machine.Place;
import dev.heddle.queue.internal.Handles;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Worker;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A task: its {@link Description}, and the count of what it waits for. One thread owns it at a
 * time: its author until it is linked, and then whoever ends its last wait or takes it from a
 * queue.
 */
public sealed class TaskNode extends Description implements Job permits WatchedTask {
  private static final VarHandle PENDING =
      Handles.field(MethodHandles.lookup(), "pending", int.class);
  private static final VarHandle COMPLETION =
      Handles.field(MethodHandles.lookup(), "completion", Version.class);

  /** Smaller buffers than this share of the memory limit are covered by the usual reserve. */
  private static final int LARGE_BUFFERS_PER_LIMIT = 1024;

  /** Where a task runs. */
  enum Lane {
    WORKER,
    BLOCKING,
    /** On the submitter, which is waiting for it. */
    INLINE,
    /** On whichever thread ends its last wait, so that other ranks never wait for a worker here. */
    ERRAND
  }

  /** Whether the engine made the task for itself. */
  boolean chore;

  /** Submission order; a task that another creates inherits its number. */
  long sequence;

  /**
   * The waits left. Each wait that ends subtracts one, and linking adds the total when it is over,
   * so the count reaches zero once, after both.
   */
  private volatile int pending;

  /** Null until the task finishes or another asks to run after it. */
  private volatile @Nullable Version completion;

  boolean inBody;

  /** Whether it is on the {@link ShortPath}, where a body's reads go straight to the parcels. */
  boolean readsInPlace;

  /** The worker whose cache is likely to have its data; see {@link Locality}. */
  short home = Places.ANY;

  /** The link of the backlog. */
  @Nullable TaskNode nextQueued;

  TaskNode(OpenGraph graph, String name, @Nullable Object key) {
    super(graph, name, key);
  }

  /** Starts a task of the engine's own, which is in no way to be kept waiting. */
  static TaskNode chore(OpenGraph graph, String name, Object key) {
    return chore(graph, name, key, graph.submitter.nextSequence());
  }

  /** Starts a chore on behalf of the task with this sequence number. Any thread. */
  static TaskNode chore(OpenGraph graph, String name, Object key, long sequence) {
    TaskNode task = graph.newTask(name, key);
    task.chore = true;
    task.plain = false;
    task.band = bandOf(Priority.HIGH);
    task.sequence = sequence;
    return task;
  }

  /** Starts a chore in the {@link Lane#ERRAND} lane. Any thread. */
  static TaskNode errand(OpenGraph graph, String name, Object key, long sequence) {
    TaskNode task = chore(graph, name, key, sequence);
    task.extras().lane = Lane.ERRAND;
    return task;
  }

  /** Links a chore without checks or waiting, which is safe in the middle of linking a task. */
  void submitChore() {
    link(graph.submitter.runner);
  }

  /** Throws if any binding refuses the task. */
  void check() {
    Place place = extras == null ? null : extras.place;
    if (offload != null) {
      offload.check(place);
    } else if (place != null && place.deviceIndex().isPresent()) {
      throw new IllegalArgumentException(this + " is placed at " + place + " but has no kernel");
    }
    int passed = 0;
    try {
      for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
        binding.check();
        passed++;
      }
    } catch (RuntimeException refused) {
      for (Binding<?> done = bindings; done != null && passed-- > 0; done = done.nextOfTask) {
        done.withdraw();
      }
      throw refused;
    }
  }

  /** Notes memory that the task may need, so that younger tasks leave room for it. */
  void mayNeed(long bytes) {
    if (bytes > graph.engine.memoryLimit / LARGE_BUFFERS_PER_LIMIT) {
      long sum = footprint() + bytes;
      extras().footprint = sum < 0 ? Long.MAX_VALUE : sum;
      graph.memoryQueue.keepRoomFor(footprint());
    }
  }

  /** Ties the task into the graph, after which it may run at any moment. */
  final void link(Runner runner) {
    try {
      linkBindings(runner);
    } catch (VirtualMachineError error) {
      throw graph.brokeInCall(error);
    }
  }

  private void linkBindings(Runner runner) {
    submitted = true;
    runner.created(this);
    noteLinking(runner);
    if (graph.engine.manyNodes) {
      Place where = extras != null && extras.place != null ? extras.place : ownersPlace();
      if (where != null) {
        extras().node = where.nodeId().orElse(Places.ANY);
      }
    }
    int waits = 0;
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      waits += binding.link(runner);
    }
    linked(runner, waits);
  }

  void linked(Runner runner, int waits) {
    if (waits == 0 || (int) PENDING.getAndAdd(this, waits) + waits == 0) {
      runner.ready(this);
    }
  }

  /** Sets the count of a recorded task whose waits have yet to begin. */
  final void presetWaits(int waits) {
    PENDING.set(this, waits);
  }

  /** Runs or skips the ready task, unless it has to be parked. */
  void execute(Runner runner) {
    if (!plain || !ShortPath.tryRun(runner, this)) {
      Execution.execute(runner, this);
    }
  }

  /** Ends a task that has succeeded on the {@link ShortPath}. */
  void succeeded(Runner runner) {
    runner.ran++;
    ShortPath.release(runner, this);
    finished(runner, null);
    runner.finished(this);
  }

  /** Undoes what a run did to the task, so that it can run again. */
  final void rearm() {
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      binding.value = null;
      binding.rearm();
    }
    if (extras != null) {
      extras.rearm();
    }
    if (offload != null) {
      offload.rearm();
    }
  }

  /** Returns the owner of the first owned output, else of the first owned input. */
  @Nullable Place ownersPlace() {
    Place firstInput = null;
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      Place owner = binding.owner();
      if (owner != null && binding.writes()) {
        return owner;
      } else if (firstInput == null) {
        firstInput = owner;
      }
    }
    return firstInput;
  }

  /** Returns the host memory to reserve for one of the bindings. */
  long bytesNeeded(Binding<?> binding) {
    return isOnDevice() ? Staging.hostBytes(binding) : binding.bytesNeeded();
  }

  /** See {@link Binding#warm}. */
  void warm() {
    var _ = pending;
  }

  /** Ends one of the task's waits. */
  void satisfy(Runner runner) {
    if ((int) PENDING.getAndAdd(this, -1) == 1) {
      runner.ready(this);
    }
  }

  /** Returns false if a gate has parked the task, which is then no longer the caller's. */
  boolean passGates() {
    return extras == null || extras.passGates();
  }

  /** Gives back the turns and pins that older tasks may need, before a wait for memory. */
  void stepBack(Runner runner) {
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      binding.unresolve(runner);
    }
    if (extras != null) {
      extras.leaveGates(runner);
    }
  }

  Lane lane() {
    return extras == null ? Lane.WORKER : extras.lane;
  }

  int node() {
    return extras == null ? Places.ANY : extras.node;
  }

  int rank() {
    return extras == null ? Places.ANY : extras.rank;
  }

  /** Returns the rank of a submitted ordered task, which may be finishing here at this moment. */
  int ranOn(int thisRank) {
    Extras known = extras;
    return known == null || known.rank < 0 ? thisRank : known.rank;
  }

  /** Ends this rank's part in an ordered task that another rank runs. */
  void leaveTo(int rank) {
    submitted = true;
    finished(graph.submitter.runner, null);
    extras().rank = rank;
  }

  /** Returns true if the end of a chore is put off, after which it is no longer the caller's. */
  boolean putOff() {
    Runnable instead = extras == null ? null : extras.putOff;
    if (instead != null) {
      notePutOff();
      extras().putOff = null;
      graph.away.add(this);
      instead.run();
    }
    return instead != null;
  }

  long footprint() {
    return extras == null ? 0 : extras.footprint;
  }

  boolean mayUseReserve() {
    return extras != null && extras.mayUseReserve;
  }

  /** Returns the event of this task's end. */
  Version completion() {
    Version fresh = new Version(0);
    Version earlier = (Version) COMPLETION.compareAndExchange(this, (Version) null, fresh);
    return earlier == null ? fresh : earlier;
  }

  /** See {@link Binding#forEachFollower}. */
  void forEachFollower(Consumer<TaskNode> action) {
    for (Binding<?> binding = bindings; binding != null; binding = binding.nextOfTask) {
      binding.forEachFollower(action);
    }
    Version end = completion;
    if (end != null) {
      end.forEachWaiter(action);
    }
  }

  /** Announces the end, and lets go of everything that a handle to the task would keep alive. */
  void finished(Runner runner, @Nullable Failure failure) {
    bindings = null;
    lastBinding = null;
    body = NOTHING;
    then = null;
    offload = null;
    extras = null;
    if (space == null) {
      if (failure != null) {
        graph.failures.taint();
      }
      Version outcome = failure == null ? Version.SUCCEEDED : Version.produced(failure);
      Version awaited = (Version) COMPLETION.getAndSet(this, outcome);
      if (awaited != null) {
        awaited.produce(runner, failure);
      }
    }
  }

  // What a WatchedTask wants to know, in the order in which it happens.

  /** Says that the body copies this many bytes. */
  void noteCopy(long bytes) {}

  void noteLinking(Runner runner) {}

  /** Takes one of the {@link dev.heddle.trace.internal.Recorder}'s flags. */
  void note(int flag) {}

  /** Comes before the body, or before the work goes to the device. */
  void noteStart(int worker) {}

  /** Says that the task sends a note with this many bytes to a rank. */
  void noteSend(int target, Notes.Note note, long bytes) {}

  void notePutOff() {}

  /** Comes when the device is done, with the time that it worked, or -1. */
  void noteDeviceTime(long workNanos) {}

  /** Comes before the outputs are produced, so whoever sees them finds the task in the trace. */
  void noteEnd(Runner runner, @Nullable Failure failure, boolean skipped) {}

  Failure failure(Throwable cause) {
    return new Failure(name, key, sequence, cause);
  }

  @Override
  public OpenGraph owner() {
    return graph;
  }

  @Override
  public void run(Worker worker) {
    Runner.work(this, worker, false);
  }
}
