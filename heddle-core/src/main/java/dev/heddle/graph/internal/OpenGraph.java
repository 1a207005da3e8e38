package dev.heddle.graph.internal;

import dev.heddle.copy.CopyPlan;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Slot;
import dev.heddle.data.internal.SlotSpace;
import dev.heddle.data.internal.Store;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.Progress;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskSpace;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.JvmExit;
import dev.heddle.queue.internal.StackRoom;
import dev.heddle.queue.internal.Worker;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A graph from its opening to its close: who may call what, and how it ends. */
public sealed class OpenGraph extends Store implements Graph permits RecordedGraph {

  final Engine engine;

  /** Rises in the order in which the runtime's graphs are opened. */
  final long number;

  /** That of the thread that opened the graph, for its tasks. */
  final @Nullable ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();

  final Activity activity = new Activity();
  final Failures failures;
  final Parcels parcels;
  final Outside outside = new Outside(this, activity);
  final Collectives collectives = new Collectives(this);
  final Waits waits;
  final Submitter submitter;
  final Backlogs backlogs;
  final MemoryQueue memoryQueue;
  final Watch watch;

  /** Whether its new tasks are {@link WatchedTask}s. Written by the {@link #watch}. */
  volatile boolean watched;

  /** Null unless the graph spans several ranks. */
  final @Nullable Exchange exchange;

  /** Null unless the runtime is in checking mode. */
  final @Nullable Shuffle shuffle;

  final Watchdog.Stillness stillness = new Watchdog.Stillness();

  /** The tasks that have begun and wait for a device, a copy or the network, for a survey. */
  final Set<TaskNode> away = ConcurrentHashMap.newKeySet();

  /** The wrapped parcels that devices have used since the last wait for everything. */
  final Set<NativeSlot> wrappedOnDevices = ConcurrentHashMap.newKeySet();

  final Transfers transfers = new Transfers(this);

  final Deadline deadline = new Deadline(this);

  final EarlyEnd ending = new EarlyEnd(this);

  /** Set by {@link #ending}, and kept here because every task reads it. */
  volatile boolean ended;

  /** The submitter; null after {@link #future}, when whoever holds {@link #turn} stands in. */
  private volatile @Nullable Thread owner = Thread.currentThread();

  /** Set before {@link #owner} is cleared. */
  private @Nullable FutureWait futureWait;

  final ReentrantLock turn = new ReentrantLock();

  // Belong to the submitter.

  /** Whether the submitter is inside a wait or a definition, where it may run the user's code. */
  boolean reentered;

  /** Set when everything has finished; a recording clears it when it starts more. */
  boolean settled;

  /** Whether the last wait was a {@code get} that succeeded, which may have left tasks. */
  boolean finishesOnClose;

  boolean lastWaitThrew;
  boolean closed;

  /** Whether its close has freed everything, which a full heap may put off. */
  boolean released;

  /** Whether the ranks have had the wait that {@link #future} stands for. */
  volatile boolean finishedForGood;

  OpenGraph(Engine engine, @Nullable Duration timeout, @Nullable Cluster cluster) {
    super(engine.memory, false);
    this.engine = engine;
    this.number = engine.nextGraphNumber();
    this.failures = new Failures(cluster == null ? Places.ANY : cluster.rank, this::hasEnded);
    this.parcels = new Parcels(this);
    this.waits = new Waits(this, activity);
    this.shuffle = engine.checking == null ? null : new Shuffle(this, activity, engine.checking);
    this.submitter = new Submitter(this, engine.window);
    this.backlogs = new Backlogs(this, engine);
    this.memoryQueue = new MemoryQueue(this, engine, activity);
    this.watch = new Watch(this);
    deadline.start(timeout);
    this.exchange = cluster == null ? null : new Exchange(this, cluster);
  }

  /** Returns the exchange, for code that runs only in a graph of several ranks. */
  Exchange exchange() {
    return Objects.requireNonNull(exchange);
  }

  @Override
  protected boolean isElsewhere(Slot<?> once) {
    return exchange != null && OnceTraffic.homeOf(once) != exchange.rank;
  }

  // What a RecordedGraph changes.

  boolean isRecording() {
    return false;
  }

  boolean isBetweenReplays() {
    return false;
  }

  TaskNode newTask(String name, @Nullable Object key) {
    return watched ? WatchedTask.make(this, name, key) : new TaskNode(this, name, key);
  }

  Runner runnerFor(Worker worker) {
    return new Runner(this, worker);
  }

  <T> Chain<T> firstUse(Chain<T> chain) {
    return chain;
  }

  /** Hears on which rank an ordered task is to run, before its data is sent there. */
  void routed(TaskNode task, int rank) {}

  @Override
  public Task task(String name) {
    checkMayDescribe();
    return submitter.describe(Objects.requireNonNull(name, "name"), null);
  }

  @Override
  public Task task(String name, Object key) {
    checkMayDescribe();
    return submitter.describe(
        Objects.requireNonNull(name, "name"), Objects.requireNonNull(key, "key"));
  }

  @Override
  public <K> TaskSpace<K> taskSpace(String name, Class<K> keyType) {
    checkMaySubmit();
    Objects.requireNonNull(name, "name");
    return new KeyedTasks<>(this, name, SlotSpace.checkKeyType(name, keyType));
  }

  @Override
  public Task copy(Parcel<MemorySegment> from, Parcel<MemorySegment> to, CopyPlan plan) {
    return submitting(() -> transfers.copy(from, to, plan));
  }

  @Override
  public <T> T get(Parcel<T> parcel) {
    return waiting(() -> transfers.get(parcel));
  }

  @Override
  public long get(Parcel<MemorySegment> parcel, MemorySegment target) {
    return waiting(() -> transfers.get(parcel, target));
  }

  @Override
  public void get(TiledArray array, MemorySegment target) {
    waiting(() -> transfers.get(array, target));
  }

  @Override
  public <T> void set(Parcel<T> parcel, T value) {
    submitting(() -> transfers.set(parcel, value));
  }

  @Override
  public void set(TiledArray array, MemorySegment source) {
    submitting(() -> transfers.set(array, source));
  }

  @Override
  public void free(Parcel<?> parcel) {
    submitting(() -> parcels.frees.free(parcel));
  }

  @Override
  public void dropReplicas(Parcel<?> parcel) {
    submitting(() -> transfers.dropReplicas(parcel));
  }

  private void submitting(Runnable call) {
    var _ =
        submitting(
            () -> {
              call.run();
              return true;
            });
  }

  /** Makes a call that adds to the graph, which cannot go on if that stops half way. */
  final <T> T submitting(Supplier<T> call) {
    checkMaySubmit();
    try {
      return call.get();
    } catch (VirtualMachineError error) {
      throw brokeInCall(error);
    }
  }

  @Override
  public void await() {
    waiting(
        () -> {
          finishAll();
          // After future(), several threads may wait, and each must hear of a failure.
          failures.report(owner != null);
        });
    finishesOnClose = false;
  }

  void finishAll() {
    if (finishedForGood) {
      return;
    }
    submitter.checkAllSubmitted();
    parcels.closeGroups();
    if (exchange != null) {
      exchange.router.awaitBegins();
    }
    waits.awaitAll();
    transfers.handBackWrapped(failures);
    parcels.awaited();
    settled = true;
    if (exchange != null) {
      finishedForGood = owner == null;
      exchange.awaited();
    }
  }

  private void waiting(Runnable action) {
    var _ =
        waiting(
            () -> {
              action.run();
              return true;
            });
  }

  private <T> T waiting(Supplier<T> action) {
    StackRoom.check();
    Runner.checkMayWait("wait for a graph");
    checkCaller();
    if (futureWait != null) {
      futureWait.letGoFirst();
    }
    turn.lock();
    try {
      checkUsable(true);
      lastWaitThrew = true;
      finishesOnClose = false;
      T result = action.get();
      waits.callEnded();
      lastWaitThrew = false;
      finishesOnClose = owner != null;
      return result;
    } catch (VirtualMachineError error) {
      throw brokeInCall(error);
    } finally {
      submitter.unawaited = false;
      turn.unlock();
    }
  }

  @Override
  public CompletableFuture<Void> future() {
    StackRoom.check();
    checkOwner();
    submitter.checkAllSubmitted();
    FutureWait wait = new FutureWait(this);
    futureWait = wait;
    finishesOnClose = false;
    owner = null;
    wait.start();
    return wait.future;
  }

  /** Throws unless the caller may add to the graph now. */
  void checkMaySubmit() {
    StackRoom.check();
    checkMayDescribe();
  }

  private void checkMayDescribe() {
    if (!turn.isHeldByCurrentThread()) {
      checkOwner();
    }
    checkUsable(false);
  }

  private void checkOwner() {
    if (owner != Thread.currentThread()) {
      checkCaller();
      throw new IllegalStateException("Nothing can be added to a graph after its future()");
    }
  }

  final void checkCaller() {
    Thread submitting = owner;
    Runner runner = ThreadState.runner();
    if (runner != null && runner.graph == this) {
      throw reentry();
    }
    if (submitting != null && submitting != Thread.currentThread()) {
      throw new WrongThreadException(
          "Only the thread that opened this graph, " + submitting + ", may submit to it or wait");
    }
  }

  void checkUsable(boolean toWait) {
    if (closed) {
      throw new IllegalStateException("The graph is closed");
    }
    if (reentered) {
      throw reentry();
    }
    throwIfEnded();
  }

  private static IllegalStateException reentry() {
    return new IllegalStateException(
        "A task cannot submit to, wait for or close its own graph. To add tasks, use a task space");
  }

  @Nullable Thread owner() {
    return owner;
  }

  /**
   * Returns whether the submitter may run a job while it waits, which no code of another graph may.
   * A job without an owner, such as news from a device or a rank, could lead to any open graph's.
   */
  boolean mayRunOnSubmitter(Job job) {
    Object owner = job.owner();
    return owner == null
        ? !engine.hasSeveralGraphs()
        : owner instanceof OpenGraph other && (other == this || other.hasEnded());
  }

  /** Returns whether checking mode keeps ready tasks waiting. */
  boolean holdsTasks() {
    return shuffle != null && shuffle.held() > 0;
  }

  /** Returns whether tasks are running that will end by themselves. */
  boolean works() {
    return activity.hasRunners() || outside.hasWorkingBodies() || holdsTasks();
  }

  boolean hasEnded() {
    return ended;
  }

  /** Returns why the graph has ended, which it must have. */
  GraphException whyEnded() {
    return ending.plainException();
  }

  void throwIfEnded() {
    if (ended) {
      if (owner == Thread.currentThread()) {
        ending.noteThrown();
      }
      throw ending.exception();
    }
  }

  /** Returns whether the graph has ended, and a wait has said so or its future is to. */
  boolean isEndKnown() {
    return ended && (ending.wasThrown() || owner == null);
  }

  /** Ends the graph early on all its ranks, unless it has ended already. */
  void end(Supplier<GraphException> reason) {
    ending.end(reason, true);
  }

  /** Ends the graph on this rank, unless it has ended already. */
  void endHere(Supplier<GraphException> reason) {
    ending.end(reason, false);
  }

  /**
   * Waits until neither a body nor a transfer uses the memory of a graph that has ended. Returns
   * false if that may never be: a body is making the JVM exit, or a full heap has lost the news
   * that a copy or kernel has ended.
   */
  boolean awaitStillness() {
    collectives.awaitAbandoned();
    while (!activity.awaitRunners(outside, JvmExit.LOOK_MILLIS)) {
      if (engine.pool.isExiting()
          || (ending.hasLostWork()
              && ThreadState.runners().values().stream()
                  .noneMatch(runner -> runner.graph == this))) {
        return false;
      }
    }
    if (exchange != null) {
      exchange.awaitTransfers();
    }
    return true;
  }

  /** Fails the tasks of this ended graph that still wait for room on a device. */
  void withdrawReservations() {
    if (engine.places.devicesAreOpen()) {
      engine.places.deviceData().withdraw(this, this::whyEnded);
    }
  }

  /** Ends the graph because the engine itself threw, as it does when the heap is full. */
  void broke(Throwable cause) {
    ending.broke(cause);
  }

  /** Like {@link #broke}, for an error that goes on to the caller. */
  VirtualMachineError brokeInCall(VirtualMachineError error) {
    ending.broke(error);
    if (owner == Thread.currentThread()) {
      ending.noteThrown();
    }
    return error;
  }

  /** Cancels the graph for an interrupt that the calling thread has taken, and gives that back. */
  void interrupted() {
    Thread.currentThread().interrupt();
    end(() -> new GraphCancelledException("The thread that waited was interrupted"));
  }

  @Override
  public void onProgress(Duration period, Consumer<? super Progress> listener) {
    checkMaySubmit();
    watch.onProgress(period, listener);
  }

  @Override
  public void cancel() {
    StackRoom.check();
    ending.noteCancelled();
    try {
      String report = "The graph was cancelled" + collectives.describe();
      end(() -> new GraphCancelledException(report));
    } catch (OutOfMemoryError full) {
      broke(full);
    }
  }

  final void checkMayClose() {
    StackRoom.check();
    checkCaller();
    if (owner != null && reentered) {
      throw reentry();
    }
  }

  @Override
  public void close() {
    checkMayClose();
    Closing.close(this);
  }

  /** Frees the graph's own data and its timer, for {@link Closing}. */
  final void closeScope() {
    deadline.cancelAlarm();
    super.close();
  }
}
