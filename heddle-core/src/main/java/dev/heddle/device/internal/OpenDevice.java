package dev.heddle.device.internal;

import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.Memory;
import dev.heddle.device.Device;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.Sequel.Call;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Language;
import dev.heddle.device.spi.Queue;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.ProgressSource;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** Joins the parts of one device: its memory, kernels, streams and resident workers. */
final class OpenDevice implements DeviceContext {
  private static final String PROCESS = UUID.randomUUID().toString();

  private final Site site;

  /** Whether the user named its back end. */
  private final boolean requested;

  private final Memory memory;
  private final DeviceHeap heap;
  private final Streams streams;
  private final Programs programs;
  private final @Nullable Residents residents;
  private final @Nullable ResidentProgram residentProgram;
  private final Collectives collectives;

  /** A collective kernel holds the write lock, and calls that might wait for it the read lock. */
  private final ReadWriteLock tenancy = new ReentrantReadWriteLock();

  private final List<ProgressSource> sources = new ArrayList<>();
  private final Set<String> explained = ConcurrentHashMap.newKeySet();
  private final LongAdder residentRuns = new LongAdder();
  private volatile boolean closed;

  OpenDevice(
      Site site, Settings settings, BinaryCache cache, boolean requested, Breakdown breakdown) {
    this.site = site;
    this.requested = requested;
    memory = site.heap().memory();
    heap = site.heap();
    streams = new Streams(site);
    sources.add(streams);
    try {
      streams.open();
      residents =
          site.hasResidentWorkers()
              ? new Residents(
                  site,
                  streams,
                  breakdown,
                  SettingValues.count(settings, "resident-workers"),
                  this::launchOutgrown)
              : null;
    } catch (RuntimeException e) {
      streams.close();
      throw e;
    }
    programs = new Programs(site, cache, this::quietly);
    collectives = new Collectives(this);
    residentProgram =
        residents == null ? null : new ResidentProgram(site, programs, residents, this::quietly);
    if (residents != null) {
      sources.add(residents);
    }
    sources.forEach(site.pool().progress()::add);
  }

  Site site() {
    return site;
  }

  Streams streams() {
    return streams;
  }

  Programs programs() {
    return programs;
  }

  @Override
  public Device device() {
    return site;
  }

  @Override
  public Memory memory() {
    return memory;
  }

  @Override
  public int worker() {
    return site.worker();
  }

  @Override
  public long residentRuns() {
    return residentRuns.sum();
  }

  @Override
  public @Nullable String fault() {
    if (site.fault().get() == null) {
      try {
        long _ = capacityBytes();
      } catch (DeviceException refused) {
        site.retire(refused);
      }
    }
    return site.fault().get();
  }

  @Override
  public long capacityBytes() {
    checkOpen();
    return heap.capacityBytes();
  }

  @Override
  public long usedBytes() {
    return heap.usedBytes();
  }

  @Override
  public long chargeFor(long bytes) {
    return heap.chargeFor(bytes);
  }

  @Override
  public @Nullable DeviceBuffer tryAllocate(long bytes) {
    checkOpen();
    return heap.tryAllocate(bytes);
  }

  @Override
  public void release(DeviceBuffer buffer) {
    heap.release(buffer);
  }

  @Override
  public AsyncValue<@Nullable Void> zero(List<DeviceBuffer> buffers) {
    if (buffers.isEmpty()) {
      return AsyncValue.<@Nullable Void>of(null);
    }
    Streams.Commands fill = queue -> clear(queue, buffers);
    return submit(Streams.Kind.WITHIN, "clearing of a buffer", fill).<@Nullable Void>map(_ -> null);
  }

  private static void clear(Queue queue, List<DeviceBuffer> buffers) {
    for (DeviceBuffer buffer : buffers) {
      if (buffer.byteSize() > 0) {
        queue.zero(buffer.pointer(), buffer.byteSize());
      }
    }
  }

  @Override
  public boolean supports(Kernel kernel) {
    Language written = ((KernelDefinition) kernel).language();
    boolean openCl = site.driver().info().language() == Language.OPENCL;
    return written == null || (written == Language.OPENCL) == openCl;
  }

  @Override
  public boolean standsInForHost(@Nullable Kernel kernel) {
    DeviceInfo info = site.driver().info();
    boolean floats = kernel instanceof KernelDefinition code && code.mayUseFloats();
    return (requested || !info.isCpu()) && (info.hasExactFloats() || !floats);
  }

  @Override
  public boolean willRunResident(Kernel kernel) {
    return residentProgram != null && residentProgram.obstacle((KernelDefinition) kernel) == null;
  }

  @Override
  public AsyncValue<Long> launch(
      Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared) {
    Object[] exact;
    try {
      exact = accept(kernel, grid, arguments);
    } catch (RuntimeException refused) {
      return AsyncValue.failed(refused);
    }
    AsyncValue<Function> function = programs.get((KernelDefinition) kernel);
    Streams.Commands commands =
        queue -> {
          clear(queue, cleared);
          enqueue(queue, kernel, function.resultNow(), grid, exact);
        };
    return function.isDone() && function.failure().isEmpty()
        ? submit(Streams.Kind.KERNELS, kernel, commands)
        : function.flatMap(_ -> submit(Streams.Kind.KERNELS, kernel, commands));
  }

  @Override
  public AsyncValue<Long> launch(StreamBody body, List<DeviceBuffer> cleared) {
    // Never inline: a body may wait for the compiler, which would hold up whatever the caller has
    // yet to do, such as announcing the pause that the compiled kernel's loading waits for.
    AsyncValue<Boolean> turn = AsyncValue.pending();
    AsyncValue<Long> done =
        turn.flatMap(
            _ ->
                submit(
                    Streams.Kind.KERNELS,
                    "work of a launch task",
                    queue -> {
                      clear(queue, cleared);
                      BodyStream.run(this, queue, body);
                    }));
    try {
      site.pool().submitToWorker(_ -> turn.complete(true), site.worker());
    } catch (RuntimeException refused) {
      turn.fail(refused);
    }
    return done;
  }

  AsyncValue<Long> submit(Streams.Kind kind, Object work, Streams.Commands commands) {
    return closed ? AsyncValue.failed(site.closedFailure()) : streams.submit(kind, work, commands);
  }

  /** Checks a call, and returns its arguments with their parameters' exact types. */
  Object[] accept(Kernel kernel, Grid grid, Object[] arguments) {
    return accept(kernel, grid, arguments, /* collective= */ false);
  }

  Object[] accept(Kernel kernel, Grid grid, Object[] arguments, boolean collective) {
    checkOpen();
    Object[] exact = KernelSignature.of(kernel).convert(arguments, collective);
    for (Object argument : exact) {
      if (!(argument instanceof Number || argument instanceof Layout)
          && !(argument instanceof DeviceBuffer buffer && buffer.memory().equals(memory))) {
        throw new IllegalArgumentException(
            "Kernel %s runs on %s, but was given %s".formatted(kernel.name(), site, argument));
      }
    }
    if (!supports(kernel)) {
      throw new DeviceException(
          "Kernel %s is written in %s, which %s does not run"
              .formatted(kernel.name(), ((KernelDefinition) kernel).language(), site));
    }
    int most = site.driver().info().maxThreadsPerBlock();
    if (grid.threadsPerBlock() > most) {
      throw new DeviceException(
          "Kernel %s has %s, but a block on %s has at most %s threads"
              .formatted(kernel.name(), grid, site, most));
    }
    return exact;
  }

  /** Adds a launch to a batch. The arguments come from {@link #accept}. */
  void enqueue(Queue queue, Kernel kernel, Function function, Grid grid, Object[] arguments) {
    Object[] raw = arguments.clone();
    for (int i = 0; i < raw.length; i++) {
      if (raw[i] instanceof DeviceBuffer buffer) {
        raw[i] = buffer.pointer();
      }
    }
    try {
      queue.launch(function, grid, raw, List.of());
    } catch (DeviceException refused) {
      throw site.failure(kernel, refused);
    }
  }

  @Override
  public AsyncValue<Long> runResident(
      Kernel kernel, Grid grid, Object[] arguments, List<DeviceBuffer> cleared, Sequel sequel) {
    ResidentTask task;
    try {
      task =
          new ResidentTask(
              new Call(kernel, grid, accept(kernel, grid, arguments), cleared), sequel);
    } catch (RuntimeException refused) {
      return AsyncValue.failed(refused);
    }
    if (residentProgram == null || residents == null) {
      launchInstead(task, "Resident tasks", "it has no fine-grained shared memory");
      return task.done;
    }
    prepare(sequel.calls, residentProgram, residents);
    AsyncValue<Integer> id = residentProgram.idOf(task.first.kernel);
    if (id.isDone()) {
      post(task, id, residents);
    } else {
      id.whenDone((_, _) -> post(task, id, residents));
    }
    return task.done;
  }

  /** Readies the calls of a sequel, and cuts it off at one that needs more than a free slot. */
  private void prepare(List<Call> calls, ResidentProgram program, Residents workers) {
    int ready = 0;
    try {
      for (; ready < calls.size(); ready++) {
        Call call = calls.get(ready);
        call.id = program.knownIdOf(call.kernel);
        if (call.id < 0 || !workers.canClearFor(call)) {
          break;
        }
        call.arguments = accept(call.kernel, call.grid, call.arguments);
      }
    } catch (RuntimeException _) {
      // It is refused again, and then reported, when it is made by itself.
    }
    if (ready < calls.size()) {
      calls.subList(ready, calls.size()).clear();
    }
  }

  private void post(ResidentTask task, AsyncValue<Integer> id, Residents to) {
    Throwable obstacle = id.failure().orElse(null);
    if (obstacle != null) {
      launchInstead(task, "Tasks of " + task.first.kernel, String.valueOf(obstacle.getMessage()));
    } else if (to.isTooWide(task)) {
      launchTooWide(task);
    } else if (!to.canClearFor(task.first)) {
      clearAndPost(task, id, to);
    } else {
      task.first.id = id.resultNow();
      residentRuns.increment();
      to.submit(task);
    }
  }

  private void clearAndPost(ResidentTask task, AsyncValue<Integer> id, Residents to) {
    List<DeviceBuffer> buffers = task.first.cleared;
    task.first.cleared = List.of();
    zero(buffers)
        .whenDone(
            (_, failure) -> {
              if (failure == null) {
                post(task, id, to);
              } else {
                task.done.fail(failure);
              }
            });
  }

  /** Launches a queued task that the persistent kernel, since replaced, has no room for. */
  private void launchOutgrown(ResidentTask task) {
    residentRuns.decrement();
    launchTooWide(task);
  }

  private void launchTooWide(ResidentTask task) {
    int most = Objects.requireNonNull(residents).maxThreads();
    launchInstead(
        task, "Tasks of " + task.first.kernel, "a resident block has at most " + most + " threads");
  }

  private void launchInstead(ResidentTask task, String subject, String reason) {
    launch(task.first.kernel, task.first.grid, task.first.arguments, task.first.cleared)
        .whenDone(
            (nanos, failure) -> {
              // A kernel that does not work at all has its own error, and needs no notice.
              if (failure == null && explained.add(subject)) {
                Site.LOG.log(Level.INFO, subject + " run as launches on " + site + ": " + reason);
              }
              task.elapsedNanos = nanos == null ? 0 : nanos;
              task.failure = failure;
              task.run();
            });
  }

  @Override
  public AsyncValue<Integer> maxThreads(Kernel kernel) {
    return collectives.maxThreads((KernelDefinition) kernel);
  }

  @Override
  public AsyncValue<Integer> maxBlocks(Kernel kernel, int threadsPerBlock) {
    return collectives.maxBlocks((KernelDefinition) kernel, threadsPerBlock);
  }

  @Override
  public String hardware() {
    return site.backend() + " " + site + " of process " + PROCESS;
  }

  @Override
  public CollectiveLaunch collective(Kernel kernel, Grid grid, Object[] arguments, Seat seat) {
    return new MemberLaunch(collectives, (KernelDefinition) kernel, grid, arguments, seat);
  }

  void checkOpen() {
    if (closed) {
      throw site.closedFailure();
    }
  }

  /**
   * Makes a driver call at a time when this device has no persistent or collective kernel. Blocks.
   */
  <T> T paused(Callable<T> call) throws Exception {
    checkOpen();
    return quietly(call);
  }

  /** Like {@link #paused}, also for a build that the device's closing waits for. */
  <T> T quietly(Callable<T> call) throws Exception {
    return withoutResidents(tenancy.readLock(), call);
  }

  /** Like {@link #paused}, and keeps all such calls out meanwhile. */
  <T> T exclusively(Callable<T> call) throws Exception {
    checkOpen();
    return withoutResidents(tenancy.writeLock(), call);
  }

  private <T> T withoutResidents(Lock lock, Callable<T> call) throws Exception {
    lock.lockInterruptibly();
    try {
      return residents == null ? call.call() : residents.paused(call);
    } finally {
      lock.unlock();
    }
  }

  /** Refuses new work, and lets the persistent kernel end. */
  void beginClosing() {
    closed = true;
    collectives.beginClosing();
    if (residents != null) {
      residents.beginClosing();
    }
  }

  /** Polls, since the pool may have stopped, and tells whether all work has ended. */
  boolean drain() {
    for (ProgressSource source : sources) {
      Runnable news = source.poll();
      if (news != null) {
        news.run();
      }
    }
    return trySeal();
  }

  /** Refuses all further work if none is under way, and tells whether it does. */
  boolean trySeal() {
    return programs.trySeal() && streams.trySeal() && (residents == null || residents.trySeal());
  }

  /** Releases all but the driver. All work has ended. */
  void close() {
    sources.forEach(site.pool().progress()::remove);
    if (residents != null) {
      residents.close();
    }
    collectives.close();
    programs.close();
    streams.close();
    Site.closeQuietly(heap::close);
  }
}
