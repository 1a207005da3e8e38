package dev.heddle.device.internal;

import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.ProgressSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The life of a device's persistent kernel. {@link Mailboxes} has the protocol for one task.
 *
 * <p>The kernel is <em>down</em>, <em>open</em> or <em>draining</em>. A task starts it. While it is
 * open, tasks go from the backlog into free slots. It drains, running what is posted and then
 * ending, when
 *
 * <ul>
 *   <li>it has been idle for a while;
 *   <li>somebody asks for a pause, to make a driver call that might wait for it;
 *   <li>the next task needs blocks of another size;
 *   <li>it occupies the whole device and other work waits; or
 *   <li>a block has left by itself, which blocks do in the end so that no foreign driver call can
 *       wait for ever.
 * </ul>
 *
 * <p>Every start fills the slots first, so resident tasks and other work take turns.
 *
 * <p>All of this happens in {@link #step}, by whichever thread gets its turn. Others only add to a
 * queue, which keeps this source busy until a step has dealt with it; so nobody waits for a lock.
 */
final class Residents implements ProgressSource {
  private enum State {
    DOWN,
    OPEN,
    DRAINING
  }

  /** Some tens of restarts' worth, and too short to count as burning a core. */
  private static final long RETIRE_AFTER_NANOS = 2_000_000;

  /** How often the driver is asked whether a kernel that shows no sign of life has died. */
  private static final long CHECK_NANOS = 500_000;

  /** Empty polls after which a block leaves: tens of milliseconds, from cache or over PCIe. */
  private static final int CPU_PATIENCE = 1 << 26;

  private static final int GPU_PATIENCE = 1 << 16;

  /** Fits a multiprocessor whatever the registers, and leaves room there for launches. */
  private static final int GPU_THREADS = 256;

  private static final int UNITS_PER_SPARE = 16;

  /** Beyond this, the whole device clears faster than one block, despite the round trip. */
  private static final long MOST_CLEARED_BYTES = 1 << 20;

  private final Site site;
  private final Streams streams;
  private final Breakdown breakdown;
  private final int blocks;
  private final int workers;
  private final int usualThreads;
  private final boolean fillsDevice;
  private final Queue queue;
  private final Allocation.Shared shared;
  private final Mailboxes mailboxes;

  /** Takes the queued tasks that are too wide for a new persistent kernel. */
  private final Consumer<ResidentTask> outgrown;

  private final ConcurrentLinkedQueue<ResidentTask> backlog = new ConcurrentLinkedQueue<>();
  private final ConcurrentLinkedQueue<AsyncValue<Boolean>> pausing = new ConcurrentLinkedQueue<>();
  private final AtomicInteger pauses = new AtomicInteger();
  private final AtomicBoolean turn = new AtomicBoolean();
  private final Turnstile launches = new Turnstile();
  private volatile boolean closing;

  // Set by whoever takes the turn for good, who then reads the backlog; submit does the reverse.
  private volatile boolean sealed;

  // Replaced during a pause.
  private volatile @Nullable Function function;
  private volatile int maxThreads;

  // Set by the device's worker when it has tried to start the kernel; cleared in a step.
  private volatile @Nullable Event event;
  private volatile @Nullable Throwable startFailure;

  // Written in a step.
  private volatile boolean active;

  // Owned by whoever has the turn.
  private final ResidentQueues queues;
  private final List<Runnable> news = new ArrayList<>();
  private final Consumer<Runnable> addNews = news::add;
  private State state = State.DOWN;
  private int threads;
  private long activeNanos;
  private long checkedNanos;

  Residents(
      Site site,
      Streams streams,
      Breakdown breakdown,
      Optional<Integer> workerCount,
      Consumer<ResidentTask> outgrown) {
    this.outgrown = outgrown;
    this.site = site;
    this.streams = streams;
    this.breakdown = breakdown;
    DeviceInfo info = site.driver().info();
    // Copies and launches need a unit too: on a CPU a block takes a whole core, and a
    // multiprocessor that holds one cannot change how it divides its shared memory.
    blocks = Math.max(1, info.computeUnits() - Math.ceilDiv(info.computeUnits(), UNITS_PER_SPARE));
    fillsDevice = info.computeUnits() == 1;
    workers = Math.min(blocks, workerCount.filter(count -> count > 0).orElse(blocks));
    usualThreads = info.isCpu() ? 1 : Math.min(GPU_THREADS, info.maxThreadsPerBlock());
    shared = site.driver().allocateShared(Mailboxes.bytesFor(blocks, workers));
    try {
      queue = site.driver().newQueue();
    } catch (RuntimeException e) {
      Site.closeQuietly(shared);
      throw e;
    }
    mailboxes = new Mailboxes(shared.host(), blocks, workers);
    mailboxes.clear();
    queues = new ResidentQueues(site, mailboxes, workers);
  }

  /** Returns the size of the blocks that run kernels whose threads are independent. */
  int usualThreads() {
    return usualThreads;
  }

  /** Returns the largest block that the current persistent kernel can have. */
  int maxThreads() {
    return maxThreads;
  }

  boolean isTooWide(ResidentTask task) {
    return task.first.kernel.isCooperative() && task.first.grid.threadsPerBlock() > maxThreads;
  }

  /**
   * Tells whether the worker that makes a call can clear its buffers too. One of several blocks
   * cannot, since they don't wait for each other.
   */
  boolean canClearFor(Sequel.Call call) {
    if (call.cleared.isEmpty()) {
      return true;
    }
    long bytes = 0;
    for (DeviceBuffer buffer : call.cleared) {
      bytes += buffer.byteSize();
    }
    return workers == blocks && bytes <= MOST_CLEARED_BYTES && Mailboxes.fitsSlot(call);
  }

  /** Queues a task whose kernel is in the persistent kernel. */
  void submit(ResidentTask task) {
    backlog.add(task);
    if (sealed) {
      refuseBacklog();
      return;
    }
    Runnable next = step(false);
    site.pool().progress().wake();
    if (next != null) {
      next.run();
    }
  }

  /** Makes a driver call while the kernel is down. Blocks, and so is not for workers. */
  <T> T paused(Callable<T> call) throws Exception {
    AsyncValue<Boolean> down = AsyncValue.pending();
    pauses.incrementAndGet();
    try {
      pausing.add(down);
      site.pool().progress().wake();
      down.await();
      return call.call();
    } finally {
      pauses.decrementAndGet();
    }
  }

  /** Replaces the persistent kernel by one that numbers the same kernels alike. During a pause. */
  void install(Function next, int nextMaxThreads) {
    maxThreads = nextMaxThreads;
    Function old = function;
    function = next;
    if (old != null) {
      Site.closeQuietly(old);
    }
  }

  @Override
  public boolean isBusy() {
    // In this order, because a step sets the flag before it empties the backlog.
    return active || !backlog.isEmpty() || !pausing.isEmpty() || active;
  }

  @Override
  public @Nullable Runnable poll() {
    return step(true);
  }

  private @Nullable Runnable step(boolean harvest) {
    if (!turn.compareAndSet(false, true)) {
      return null;
    }
    try {
      if (breakdown.hasHappened()) {
        shutDown();
        return null;
      }
      long now = System.nanoTime();
      int open = state == State.OPEN ? threads : ResidentQueues.CLOSED;
      boolean stranded = harvest && queues.harvest(open, now, addNews);
      if (!news.isEmpty()) {
        activeNanos = now;
        checkedNanos = now;
      }
      if (harvest && (state == State.DRAINING || now - checkedNanos >= CHECK_NANOS)) {
        checkedNanos = now;
        noteEnd(now);
      }
      if (state == State.DOWN) {
        whileDown(now);
      } else if (state == State.OPEN) {
        feed(now);
        drainIf(stranded, now);
      }
      return takeNews();
    } catch (VirtualMachineError error) {
      breakdown.note(error);
      return null;
    } finally {
      turn.setRelease(false);
    }
  }

  /** Ends the kernel for good, without a look at the slots. The breakdown fails their tasks. */
  private void shutDown() {
    mailboxes.stop();
    backlog.clear();
    if (!launches.tryClose()) {
      return;
    }
    Event running = event;
    try {
      if (running != null && !running.isDone()) {
        return;
      }
    } catch (RuntimeException _) {
      // A kernel that has failed has ended too.
    }
    event = null;
    if (running != null) {
      Site.closeQuietly(running);
    }
    admitPauses();
    active = false;
  }

  private void admitPauses() {
    for (AsyncValue<Boolean> next; (next = pausing.poll()) != null; ) {
      // This only unparks a thread, and as news it could wait behind somebody's callback.
      next.complete(true);
    }
  }

  private void noteEnd(long now) {
    Event running = event;
    Throwable failure = startFailure;
    try {
      if (running == null ? failure == null : !running.isDone()) {
        return;
      }
    } catch (RuntimeException e) {
      failure = e;
    }
    if (running != null) {
      Site.closeQuietly(running);
    }
    event = null;
    startFailure = null;
    state = State.DOWN;
    boolean _ = queues.harvest(ResidentQueues.CLOSED, now, addNews);
    if (failure != null) {
      queues.failAll(failure, addNews);
    }
  }

  private void whileDown(long now) {
    if (queues.isEmpty()) {
      admitPauses();
      ResidentTask first = pauses.get() > 0 ? null : firstThatFits();
      if (first == null) {
        active = false;
        return;
      }
      Sequel.Call call = first.first;
      threads = call.kernel.isCooperative() ? call.grid.threadsPerBlock() : usualThreads;
    }
    active = true;
    state = State.OPEN;
    activeNanos = now;
    mailboxes.reopen();
    feed(now);
    drainIf(false, now);
    Grid grid = Grid.of(blocks, threads);
    news.addFirst(() -> start(grid));
  }

  /** Sends away the oldest tasks for as long as they are too wide, and returns the next. */
  private @Nullable ResidentTask firstThatFits() {
    ResidentTask first;
    while ((first = backlog.peek()) != null && isTooWide(first)) {
      ResidentTask wide = backlog.remove();
      news.add(() -> outgrown.accept(wide));
    }
    return first;
  }

  private void feed(long now) {
    for (ResidentTask next; queues.hasRoom() && (next = backlog.peek()) != null; ) {
      if (!next.first.fits(threads)) {
        return;
      }
      queues.post(backlog.remove(), threads, now);
      activeNanos = now;
    }
  }

  private void drainIf(boolean stranded, long now) {
    ResidentTask next = backlog.peek();
    if (stranded
        || closing
        || pauses.get() > 0
        || (next != null && !next.first.fits(threads))
        || (fillsDevice && streams.isBusy())
        || (queues.isEmpty() && now - activeNanos >= RETIRE_AFTER_NANOS)) {
      state = State.DRAINING;
      mailboxes.stop();
    }
  }

  private @Nullable Runnable takeNews() {
    if (news.size() <= 1) {
      return news.isEmpty() ? null : news.removeLast();
    }
    List<Runnable> all = List.copyOf(news);
    news.clear();
    return () -> all.forEach(Runnable::run);
  }

  private void start(Grid grid) {
    try {
      site.onWorker(() -> launch(grid));
    } catch (RuntimeException refused) {
      startFailure = refused;
    } catch (VirtualMachineError error) {
      breakdown.note(error);
    }
  }

  private void launch(Grid grid) {
    if (!launches.enter()) {
      return;
    }
    try {
      Object[] arguments = {
        new Pointer(shared, 0, shared.host().byteSize()),
        workers,
        site.driver().info().isCpu() ? CPU_PATIENCE : GPU_PATIENCE
      };
      List<Allocation> buffers = List.of(site.heap().allocation());
      queue.begin(false);
      try {
        queue.launch(Objects.requireNonNull(function), grid, arguments, buffers);
      } catch (RuntimeException refused) {
        Site.closeQuietly(Streams.end(queue));
        throw refused;
      } catch (VirtualMachineError error) {
        // The kernel may be running all the same.
        breakdown.note(error);
      }
      event = Streams.end(queue);
    } catch (Throwable failure) {
      breakdown.note(failure);
      startFailure = failure;
    } finally {
      launches.leave();
    }
  }

  /** Makes the kernel end as soon as it has no tasks. */
  void beginClosing() {
    closing = true;
  }

  /** Refuses all further tasks if the kernel is down and none waits, and tells whether it does. */
  boolean trySeal() {
    if (!sealed && turn.compareAndSet(false, true)) {
      if (isBusy()) {
        turn.set(false);
      } else {
        sealed = true;
        refuseBacklog();
      }
    }
    return sealed;
  }

  private void refuseBacklog() {
    for (ResidentTask task; (task = backlog.poll()) != null; ) {
      task.done.fail(site.closedFailure());
    }
  }

  /** Releases everything. The kernel is down. */
  void close() {
    Function last = function;
    if (last != null) {
      Site.closeQuietly(last);
    }
    Site.closeQuietly(queue);
    Site.closeQuietly(shared);
  }
}
