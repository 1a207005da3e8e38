package dev.heddle.graph.internal;

import dev.heddle.cluster.internal.Ranks;
import dev.heddle.cluster.internal.Teams;
import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.Failure;
import dev.heddle.data.internal.HostMemory;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.SlotSpace;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphCancelledException;
import dev.heddle.loop.internal.Loops;
import dev.heddle.machine.Place;
import dev.heddle.memory.internal.Buffer;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.StackRoom;
import dev.heddle.trace.internal.Flight;
import dev.heddle.trace.internal.Recorder;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the graphs of one runtime share. */
public final class Engine {
  /**
   * Classes that the hot path names in signatures but may never instantiate. HotSpot does not
   * inline a method whose signature has a class that isn't loaded.
   */
  @SuppressWarnings("UnusedVariable")
  private static final List<Class<?>> LOADED_FOR_INLINING =
      List.of(Failure.class, SlotSpace.class, Buffer.class, Place.class, Offload.class);

  final WorkQueue queue;
  final Pool pool;
  final HostMemory memory;
  final Places places;

  /** Null unless the runtime is one of several ranks. */
  final @Nullable Cluster cluster;

  final boolean manyNodes;
  final int window;
  final ReplayOrder replayOrder;
  final long memoryLimit;

  final Watchdog watchdog;
  final Census census;
  final WrappedUses wrapped = new WrappedUses();
  final BlockingLanes blockingLanes;

  /** Null unless the runtime is in checking mode. */
  final @Nullable Checking checking;

  /** The tickets that graphs have in the pool's queue; see {@link Backlogs}. */
  final AtomicInteger tickets = new AtomicInteger();

  final MemoryArbiter arbiter = new MemoryArbiter(this);

  final LongAdder launchTasks = new LongAdder();
  final LongAdder residentTasks = new LongAdder();

  /** Set before the first graph opens. */
  volatile Flight flight = Flight.NONE;

  // Written under this monitor.
  private volatile @Nullable Placer placer;
  private final Set<OpenGraph> open = new HashSet<>();
  private volatile boolean severalGraphs;
  private long graphsOpened;
  private long tasksOfClosedGraphs;
  private @Nullable ScheduledThreadPoolExecutor timer;
  private boolean closed;

  /** Runs graphs on a queue's pool and its places. */
  public Engine(
      WorkQueue queue,
      BufferPool buffers,
      Places places,
      int window,
      ReplayOrder replayOrder,
      Duration watchdog,
      OptionalInt checkingSeed,
      @Nullable Ranks ranks) {
    EagerClasses.initialise();
    this.cluster = ranks == null ? null : new Cluster(ranks);
    this.queue = queue;
    this.pool = Pool.of(queue);
    this.blockingLanes = new BlockingLanes(pool);
    this.memory = new HostMemory(buffers, places, arbiter::retry);
    this.places = places;
    this.manyNodes = places.hasSeveralNodes();
    this.window = window;
    this.replayOrder = replayOrder;
    this.watchdog = new Watchdog(this, watchdog);
    this.census = new Census(this, ranks == null ? null : ranks.messenger());
    this.checking = checkingSeed.isEmpty() ? null : new Checking(checkingSeed.getAsInt(), ranks);
    this.memoryLimit = buffers.limitBytes();
    pool.onError(this::lostNews);
  }

  /** Returns what counts the votes of graphs that span ranks, if there can be any. */
  public Teams.@Nullable Ledger ledger() {
    return cluster;
  }

  public HostMemory memory() {
    return memory;
  }

  /** Returns whether the calling thread is in a task's body or definition, and so must not wait. */
  public static boolean callerMustNotWait() {
    Runner runner = ThreadState.runner();
    return Loops.isInBody() || (runner != null && !runner.inBlockingBody());
  }

  /** Returns what lets another thread do a part of the caller's task, if the caller is in one. */
  public static @Nullable Executor taskOfCaller() {
    Runner runner = ThreadState.runner();
    if (runner == null) {
      return null;
    }
    TaskNode task = runner.current();
    return part -> Runner.runAsPartOf(runner.graph, task, part);
  }

  /** Returns whether the calling thread is in one of this engine's tasks. */
  public boolean isCallerInside() {
    Runner caller = ThreadState.runner();
    return caller != null && caller.graph.engine == this;
  }

  /** Opens a graph that the calling thread submits to, on all ranks or on this one alone. */
  public Graph open(@Nullable Duration timeout, boolean local) {
    return open(() -> new OpenGraph(this, timeout, local ? null : cluster));
  }

  <G extends OpenGraph> G open(Supplier<G> maker) {
    StackRoom.checkToOpen();
    Runner.checkMayWait("open a graph");
    HeapReserve.renew();
    synchronized (this) {
      if (closed) {
        throw new IllegalStateException("The Heddle runtime is closed");
      }
      watchdog.wake();
      G graph = maker.get();
      try {
        register(graph);
      } catch (RuntimeException | Error halfOpen) {
        graph.broke(halfOpen);
        closed(graph);
        throw halfOpen;
      }
      return graph;
    }
  }

  private void register(OpenGraph graph) {
    open.add(graph);
    severalGraphs = open.size() > 1;
    if (graph.exchange != null) {
      graph.exchange.cluster.open(graph.exchange);
    }
    graph.deadline.setAlarm();
    graph.watch.refresh();
  }

  /**
   * Ends the graphs that wait for a device, a copy or another rank, after an error that may have
   * swallowed the news of it. It works with a full heap.
   */
  private void lostNews(VirtualMachineError error) {
    if (places.devicesAreOpen()) {
      places.deviceData().lostNews(error);
    }
    for (long start = System.nanoTime(); ; ) {
      try {
        for (OpenGraph graph : openGraphs()) {
          if (graph.exchange != null || !graph.away.isEmpty()) {
            graph.broke(error);
          }
        }
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  synchronized long nextGraphNumber() {
    return graphsOpened++;
  }

  synchronized void closed(OpenGraph graph) {
    if (open.remove(graph)) {
      tasksOfClosedGraphs += graph.activity.tasksRun();
    }
    severalGraphs = open.size() > 1;
  }

  /** Starts or ends the tracing of the pool and of the tasks that are made from now on. */
  public void trace(@Nullable Recorder recorder) {
    pool.setRecorder(recorder);
    refreshWatches();
  }

  /** Sends events to the Flight Recorder whenever that records, until this engine stops. */
  public void joinFlightRecorder(int rank, Supplier<Flight.Counters> counters) {
    flight = Flight.open(rank, counters, this::refreshWatches);
  }

  private void refreshWatches() {
    openGraphs().forEach(graph -> graph.watch.refresh());
  }

  boolean hasSeveralGraphs() {
    return severalGraphs;
  }

  synchronized boolean hasOpenGraphs() {
    return !open.isEmpty();
  }

  synchronized List<OpenGraph> openGraphs() {
    return List.copyOf(open);
  }

  boolean anotherGraphWorks(@Nullable OpenGraph asking) {
    return openGraphs().stream().anyMatch(graph -> graph != asking && graph.works());
  }

  Placer placer() {
    Placer known = placer;
    if (known == null) {
      DeviceData data = places.deviceData();
      synchronized (this) {
        known = placer != null ? placer : new Placer(data);
        placer = known;
      }
    }
    return known;
  }

  public OptionalInt checkingSeed() {
    return checking == null ? OptionalInt.empty() : OptionalInt.of(checking.seed);
  }

  /** Says what all ranks are doing, waiting for their answers for the usual time unless told. */
  public String snapshot(@Nullable Duration patience) {
    return census.take(Survey.NO_GRAPH, patience == null ? Census.PATIENCE : patience).text();
  }

  public long launchTasksRun() {
    return launchTasks.sum();
  }

  public long residentTasksRun() {
    return residentTasks.sum();
  }

  public long messagesSent() {
    return cluster == null ? 0 : cluster.messages.sum();
  }

  public long bytesSent() {
    return cluster == null ? 0 : cluster.sentBytes.sum();
  }

  long usedBytes() {
    return memory.buffers().usedBytes();
  }

  synchronized Future<?> schedule(Runnable action, Duration delay) {
    return closed
        ? CompletableFuture.completedFuture(null)
        : timer().schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
  }

  synchronized Future<?> repeat(Runnable action, Duration period) {
    long nanos = period.toNanos();
    return closed
        ? CompletableFuture.completedFuture(null)
        : timer().scheduleWithFixedDelay(action, nanos, nanos, TimeUnit.NANOSECONDS);
  }

  private ScheduledThreadPoolExecutor timer() {
    if (timer == null) {
      timer = new ScheduledThreadPoolExecutor(1, body -> pool.newThread("deadlines", body));
      timer.setRemoveOnCancelPolicy(true);
    }
    return timer;
  }

  /** Returns how many bodies have run; exact for graphs that have been waited for. */
  public synchronized long tasksRun() {
    return tasksOfClosedGraphs + open.stream().mapToLong(g -> g.activity.tasksRun()).sum();
  }

  /**
   * Refuses new graphs, cancels the open ones, and waits for their running bodies.
   *
   * @param losses hears of each graph whose tasks or failures are dropped by that
   * @return false if a body is making the JVM exit, so that memory may still be in use
   */
  public boolean stop(Consumer<RuntimeException> losses) {
    boolean first;
    synchronized (this) {
      first = !closed;
      closed = true;
      if (timer != null) {
        timer.shutdownNow();
      }
    }
    List<OpenGraph> graphs = openGraphs();
    List<OpenGraph> unheard =
        graphs.stream()
            .filter(graph -> first && !graph.isEndKnown() && !graph.ending.wasCancelled())
            .toList();
    for (OpenGraph graph : graphs) {
      graph.end(() -> new GraphCancelledException("The graph's runtime was closed"));
    }
    if (cluster != null) {
      cluster.leave();
    }
    for (OpenGraph graph : graphs) {
      if (!graph.awaitStillness() && pool.isExiting()) {
        return false;
      }
    }
    unheard.stream().map(Closing::lossOf).filter(Objects::nonNull).forEach(losses);
    graphs.forEach(graph -> graph.watch.endProgress());
    flight.close();
    watchdog.stop();
    census.close();
    return true;
  }
}
