package dev.heddle;

import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.Codecs;
import dev.heddle.cluster.internal.Messenger;
import dev.heddle.cluster.internal.Neighbours;
import dev.heddle.cluster.internal.Ranks;
import dev.heddle.cluster.internal.Teams;
import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.data.Scope;
import dev.heddle.data.internal.Places;
import dev.heddle.data.internal.Store;
import dev.heddle.device.Device;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.Devices;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Recording;
import dev.heddle.graph.internal.Engine;
import dev.heddle.graph.internal.ReplayOrder;
import dev.heddle.graph.internal.Replayer;
import dev.heddle.loop.internal.Loops;
import dev.heddle.machine.Affinity;
import dev.heddle.machine.NumaNode;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Host;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.memory.internal.BufferPool;
import dev.heddle.memory.internal.DefaultLimit;
import dev.heddle.queue.WorkQueue;
import dev.heddle.queue.internal.Pool;
import dev.heddle.trace.Trace;
import dev.heddle.trace.internal.Flight;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Wires the pool, the memory, the messenger and the engine of one rank. */
final class LocalRuntime extends Store implements Heddle {
  private static final int MOST_LOSSES = 8;
  private static final int MIN_WINDOW = 4096;
  private static final int WINDOW_PER_WORKER = 512;
  private static final Duration WATCHDOG = Duration.ofSeconds(30);
  private static final Duration RANK_TIMEOUT = Duration.ofSeconds(60);
  private static final Duration COLLECTIVE_TIMEOUT = Duration.ofMinutes(10);

  private enum ClusterChoice {
    AUTO,
    NONE,
    MPI
  }

  private final WorkQueue queue;
  private final Engine engine;
  private final Loops loops;
  private final @Nullable Ranks ranks;
  private final Teams teams;
  private final Tracing tracing;
  final TraceFiles traceFiles;

  /** The donating thread's alone. */
  private @Nullable ThreadBinding donorBinding;

  private LocalRuntime(
      WorkQueue queue,
      Engine engine,
      @Nullable Ranks ranks,
      Teams teams,
      Tracing tracing,
      TraceFiles traceFiles) {
    super(engine.memory(), true);
    this.queue = queue;
    this.engine = engine;
    this.loops = new Loops(Pool.of(queue), Engine::taskOfCaller, engine.checkingSeed());
    this.ranks = ranks;
    this.teams = teams;
    this.tracing = tracing;
    this.traceFiles = traceFiles;
  }

  /** Starts a runtime alone or in this process's job, as the setting {@code cluster} says. */
  static LocalRuntime start(Settings settings, Codecs codecs) {
    ClusterChoice choice =
        SettingValues.choice(settings, "cluster", ClusterChoice.class).orElse(ClusterChoice.AUTO);
    boolean joins =
        choice == ClusterChoice.AUTO
            ? Launch.current().isOneOfSeveral()
            : choice == ClusterChoice.MPI;
    if (!joins) {
      return start(settings, codecs, Host.topology(), null);
    }
    Duration patience = rankTimeout(settings);
    Transport transport = Transports.connect(patience);
    return start(
        settings, codecs, Neighbours.divide(Host.topology(), transport, patience), transport);
  }

  /** Starts a runtime on a share of this machine. It takes the transport over. */
  static LocalRuntime start(
      Settings settings, Codecs codecs, Topology share, @Nullable Transport transport) {
    if (transport != null && transport.size() == 1) {
      transport.close();
      return start(settings, codecs, share, null);
    }
    LocalRuntime runtime;
    try {
      runtime = assemble(settings, codecs, share, transport);
    } catch (RuntimeException | Error e) {
      if (transport != null) {
        transport.abandon();
      }
      throw e;
    }
    String device = deviceChoice(settings);
    try {
      if (runtime.ranks != null) {
        runtime.ranks.messenger().start();
      }
      if (!device.equals("auto") && !device.equals("none")) {
        var _ = runtime.devices();
      }
      runtime.keepDonorOn(share, settings);
      runtime.engine.joinFlightRecorder(runtime.rank(), runtime::counters);
      runtime.traceFiles.start(runtime.tracing);
    } catch (RuntimeException | Error e) {
      runtime.abort(e);
      try (runtime) {
        throw e;
      }
    }
    return runtime;
  }

  private static LocalRuntime assemble(
      Settings settings, Codecs codecs, Topology share, @Nullable Transport transport) {
    // Every setting is read before the first thread starts, so that a bad one leaves nothing
    // behind.
    Topology topology = Host.topology();
    int sharers = transport == null ? 1 : transport.hostRanks().size();
    long memoryLimit =
        SettingValues.bytes(settings, "memory-limit")
            .orElseGet(
                () -> DefaultLimit.bytes(topology, sharers, Runtime.getRuntime().maxMemory()));
    Optional<Integer> window = SettingValues.count(settings, "window").filter(tasks -> tasks > 0);
    Duration watchdog = SettingValues.duration(settings, "watchdog").orElse(WATCHDOG);
    ReplayOrder replayOrder =
        SettingValues.choice(settings, "replay-order", ReplayOrder.class).orElse(ReplayOrder.AUTO);
    OptionalInt checkingSeed = checkingSeed(settings);
    Duration rankTimeout = rankTimeout(settings);
    var teamLimits =
        new Teams.Limits(watchdog, timeout(settings, "collective-timeout", COLLECTIVE_TIMEOUT));
    long traceBytes = Tracing.limitBytes(settings);
    TraceFiles traceFiles = new TraceFiles(settings, transport == null ? 0 : transport.rank());
    boolean donate = SettingValues.flag(settings, "donate").orElse(true);
    String device = deviceChoice(settings);
    WorkQueue queue = WorkQueue.builder().settings(settings).topology(share).donate(donate).start();
    Pool pool = Pool.of(queue);
    BufferPool buffers = new BufferPool(pool.workers(), memoryLimit, topology);
    List<Integer> nodes = topology.nodes().stream().map(NumaNode::id).toList();
    int tasks = window.orElse(Math.max(MIN_WINDOW, WINDOW_PER_WORKER * pool.workers()));
    Places places =
        new Places(
            transport == null ? 0 : transport.rank(),
            transport == null ? 1 : transport.size(),
            nodes,
            () -> Devices.open(device, settings, pool, topology));
    Ranks ranks =
        transport == null ? null : new Ranks(new Messenger(transport, pool, rankTimeout), codecs);
    Engine engine =
        new Engine(queue, buffers, places, tasks, replayOrder, watchdog, checkingSeed, ranks);
    Teams teams =
        new Teams(
            ranks == null ? null : ranks.messenger(),
            transport,
            queue,
            places::devices,
            teamLimits,
            engine.ledger());
    TracedPlaces traced = new TracedPlaces(engine.memory());
    Tracing tracing =
        new Tracing(ranks, rankTimeout, pool.workers(), traceBytes, traced, engine::trace);
    return new LocalRuntime(queue, engine, ranks, teams, tracing, traceFiles);
  }

  /** The pool never binds its donating thread, which would then work on other ranks' cores. */
  private void keepDonorOn(Topology share, Settings settings) {
    if (Pool.of(queue).isDonor()
        && !share.allowedCpus().equals(Host.topology().allowedCpus())
        && !SettingValues.choice(settings, "affinity", Affinity.class)
            .equals(Optional.of(Affinity.NONE))) {
      donorBinding = ThreadBinding.toCpus(share.allowedCpus());
    }
  }

  private static OptionalInt checkingSeed(Settings settings) {
    Optional<Integer> seed = SettingValues.count(settings, "checking-seed");
    return SettingValues.flag(settings, "checking").orElse(seed.isPresent())
        ? OptionalInt.of(seed.orElseGet(() -> ThreadLocalRandom.current().nextInt(1 << 30)))
        : OptionalInt.empty();
  }

  @Override
  public OptionalInt checkingSeed() {
    return engine.checkingSeed();
  }

  @Override
  public String snapshot() {
    return engine.snapshot(null);
  }

  @Override
  public String snapshot(Duration timeout) {
    return engine.snapshot(Objects.requireNonNull(timeout, "timeout"));
  }

  private static String deviceChoice(Settings settings) {
    return settings.get("device").orElse("auto").toLowerCase(Locale.ROOT);
  }

  private static Duration rankTimeout(Settings settings) {
    return timeout(settings, "rank-timeout", RANK_TIMEOUT);
  }

  private static Duration timeout(Settings settings, String name, Duration usual) {
    Duration timeout = SettingValues.duration(settings, name).orElse(usual);
    if (timeout.toMillis() < 1) {
      throw new IllegalArgumentException(
          "The setting %s must be at least 1ms, but %s gives \"%s\"."
              .formatted(
                  name, settings.source(name).orElseThrow(), settings.get(name).orElseThrow()));
    }
    return timeout;
  }

  @Override
  public Graph graph() {
    return engine.open(null, false);
  }

  @Override
  public Graph localGraph() {
    return engine.open(null, true);
  }

  @Override
  public Graph localGraph(Duration timeout) {
    return engine.open(Objects.requireNonNull(timeout, "timeout"), true);
  }

  @Override
  public Graph graph(Duration timeout) {
    return engine.open(Objects.requireNonNull(timeout, "timeout"), false);
  }

  @Override
  public Recording record(Consumer<? super Graph> builder) {
    return Replayer.record(engine, builder);
  }

  @Override
  public Scope scope() {
    checkOpen("the runtime");
    return new Store(memory(), true);
  }

  @Override
  public void parallelFor(int from, int to, IndexBody body) {
    ForLoop.overIndices(loops, from, to, body);
  }

  @Override
  public void parallelFor(long from, long to, long grain, RangeBody body) {
    ForLoop.overRanges(loops, from, to, grain, body);
  }

  @Override
  public double parallelReduce(
      int from, int to, Double identity, IntToDoubleFunction term, DoubleBinaryOperator merge) {
    return ReduceLoop.ofDoubles(loops, from, to, identity, term, merge);
  }

  @Override
  public long parallelReduce(
      int from, int to, long identity, IntToLongFunction term, LongBinaryOperator merge) {
    return ReduceLoop.ofLongs(loops, from, to, identity, term, merge);
  }

  @Override
  public <T> T parallelReduce(
      int from, int to, Supplier<T> empty, Accumulator<T> add, BinaryOperator<T> merge) {
    return ReduceLoop.ofObjects(loops, from, to, empty, add, merge);
  }

  @Override
  public <A extends @Nullable Object, B extends @Nullable Object> Joined<A, B> join(
      Callable<A> first, Callable<B> second) {
    return Join.run(loops, first, second);
  }

  @Override
  public int rank() {
    return ranks == null ? 0 : ranks.rank();
  }

  @Override
  public int ranks() {
    return ranks == null ? 1 : ranks.size();
  }

  @Override
  public Team world() {
    return teams.world();
  }

  @Override
  public Team team(List<Place> members) {
    return teams.of(members);
  }

  @Override
  public int workers() {
    return Pool.of(queue).workers();
  }

  @Override
  public List<Device> devices() {
    return memory().places().devices().stream().map(DeviceContext::device).toList();
  }

  @Override
  public long memoryLimitBytes() {
    return memory().buffers().limitBytes();
  }

  @Override
  public Statistics statistics() {
    BufferPool buffers = memory().buffers();
    Places places = memory().places();
    return new Statistics(
        engine.tasksRun(),
        engine.launchTasksRun(),
        engine.residentTasksRun(),
        places.devicesAreOpen() ? places.deviceData().evictions() : 0,
        buffers.usedBytes(),
        buffers.peakBytes(),
        engine.messagesSent(),
        engine.bytesSent());
  }

  private Flight.Counters counters() {
    Statistics now = statistics();
    long onDevices = now.launchTasks() + now.residentTasks();
    return new Flight.Counters(
        now.tasks(), onDevices, now.evictions(), now.usedBytes(), now.peakBytes());
  }

  @Override
  public void startTrace() {
    checkOpen("the runtime");
    tracing.startForProgram();
  }

  @Override
  public Trace stopTrace() {
    checkOpen("the runtime");
    return tracing.stopForProgram();
  }

  /** Ends the work of all ranks, so that none waits for this one. Any thread. */
  void abort(Throwable cause) {
    if (ranks != null) {
      ranks.messenger().fail(cause);
    }
  }

  @Override
  public void close() {
    if (loops.isCallerInside() || engine.isCallerInside()) {
      throw new IllegalStateException("A task cannot close the runtime that runs it");
    }
    loops.close();
    List<RuntimeException> losses = new ArrayList<>();
    if (!engine.stop(losses::add)) {
      return;
    }
    if (losses.isEmpty()) {
      release();
      return;
    }
    RuntimeException first = losses.getFirst();
    losses.stream().skip(1).limit(MOST_LOSSES).forEach(first::addSuppressed);
    try {
      release();
    } catch (RuntimeException also) {
      first.addSuppressed(also);
    }
    throw first;
  }

  private void release() {
    teams.leave();
    try (queue;
        traceFiles) {
      try (teams) {
        traceFiles.stop();
        if (ranks != null) {
          ranks.messenger().close();
        }
      } finally {
        if (Pool.of(queue).isDonor() && donorBinding != null) {
          donorBinding.close();
        }
        memory().close();
        super.close();
      }
    }
  }
}
