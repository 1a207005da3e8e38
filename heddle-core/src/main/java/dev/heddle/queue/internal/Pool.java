package dev.heddle.queue.internal;

import dev.heddle.queue.WorkQueue;
import dev.heddle.trace.internal.Recorder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The thread pool behind a {@link WorkQueue}, as the rest of the runtime uses it.
 *
 * <p>{@link Worker} gives the order in which jobs run. The protocols are in {@link Sleepers},
 * {@link Donation}, {@link Suspensions} and {@link Lifecycle}.
 */
public final class Pool {
  /** The number of priority bands; 0 is the most urgent. */
  public static final int BANDS = 4;

  /** The band of ordinary jobs. */
  public static final int NORMAL = 2;

  static final Predicate<Job> ANY_JOB = _ -> true;

  private static final int SHARED_RING_CAPACITY = 4096;

  static {
    Linkage.link();
  }

  /** A work queue that runs on a pool. */
  public interface Owner {
    /** Returns that pool. */
    Pool pool();
  }

  final PoolOptions options;
  final Placement placement;

  /** That of the thread that started the pool, for all of the pool's threads. */
  final @Nullable ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();

  final Sleepers sleepers;
  final Lifecycle lifecycle = new Lifecycle(this);
  private final BooleanSupplier stopped = lifecycle::isStopped;
  final Crew crew = new Crew(this);
  private final Progress progress = new Progress(this);
  private final Worker[] workers;
  private final Node[] nodes;
  private final SpillQueue[] shared = new SpillQueue[BANDS];
  final Suspensions suspensions;
  private final Executor blocking;
  private final @Nullable Donation donation;

  /**
   * A bit for each band that may have jobs, so that unused bands cost nothing. A producer adds its
   * job and then reads the bit; {@link #retire} clears the bit and then looks for jobs. One of the
   * two sees the other and sets it.
   */
  private final AtomicInteger activeBands = new AtomicInteger(1 << NORMAL);

  private volatile @Nullable Recorder recorder;
  private volatile @Nullable Consumer<VirtualMachineError> errorListener;

  /** Every queue that outside threads can add to. */
  private final SpillQueue[] inlets;

  private Pool(PoolOptions options, Placement placement) {
    this.options = options;
    this.placement = placement;
    Arrays.setAll(shared, _ -> new SpillQueue(SHARED_RING_CAPACITY));
    Map<Integer, Node> nodesById = new TreeMap<>();
    Worker[] all = new Worker[placement.workers()];
    sleepers = new Sleepers(all.length, this::unpark);
    Arrays.setAll(
        all, id -> new Worker(this, id, nodesById.computeIfAbsent(placement.node(id), Node::new)));
    workers = all;
    nodes = nodesById.values().toArray(Node[]::new);
    inlets = findInlets();
    suspensions = new Suspensions(this);
    blocking = new BlockingLane(this).newClient();
    Thread creator = Thread.currentThread();
    boolean canDonate = !creator.isVirtual() && !(creator instanceof PoolThread);
    donation = options.donate() && canDonate ? new Donation(this, all[0]) : null;
  }

  /** Starts a pool. */
  public static Pool start(PoolOptions options, Placement placement) {
    Pool pool = new Pool(options, placement);
    for (Node node : pool.nodes) {
      node.connect(pool, List.of(pool.workers), List.of(pool.nodes));
    }
    try {
      for (Worker worker : pool.workers) {
        if (worker.id() == 0 && pool.donation != null) {
          pool.donation.start();
        } else {
          pool.crew.staff(worker);
        }
      }
    } catch (OutOfMemoryError noThread) {
      pool.lifecycle.stop();
      throw noThread;
    }
    return pool;
  }

  /**
   * Returns the pool behind a queue.
   *
   * @throws IllegalArgumentException for a single-thread queue, which has none
   */
  public static Pool of(WorkQueue queue) {
    if (queue instanceof Owner owner) {
      return owner.pool();
    }
    throw new IllegalArgumentException("A single-thread work queue has no thread pool");
  }

  /** Returns the options in force. */
  public PoolOptions options() {
    return options;
  }

  /** Returns the number of workers, the donating thread's included. */
  public int workers() {
    return workers.length;
  }

  /** Returns the kernel's ids of the NUMA nodes that have workers, in ascending order. */
  public List<Integer> nodes() {
    return Arrays.stream(nodes).map(node -> node.id).toList();
  }

  /** Returns the kernel's id of a worker's NUMA node. */
  public int nodeOf(int worker) {
    return workers[worker].node();
  }

  /** Returns the CPUs that a worker may run on, or none if that is unknown. */
  public List<Integer> cpusOf(int worker) {
    return placement.cpus(worker);
  }

  /** Returns what polls for the end of work outside the pool. */
  public Progress progress() {
    return progress;
  }

  /** Returns what traces the work on this pool, while anything does. */
  public @Nullable Recorder recorder() {
    return recorder;
  }

  /** Starts or ends tracing. */
  public void setRecorder(@Nullable Recorder recorder) {
    this.recorder = recorder;
  }

  /** Returns the worker of this pool that the calling thread is acting as. */
  public @Nullable Worker currentWorker() {
    Thread thread = Thread.currentThread();
    if (thread instanceof PoolThread own) {
      return own.pool == this ? own.worker : null;
    }
    return isDonor() && workers[0].holder == thread ? workers[0] : null;
  }

  /**
   * Adds a job to a band's shared tier, which is first in, first out. Any thread.
   *
   * @throws RejectedExecutionException if the pool is shut down; the job then never runs
   */
  public void submit(Job job, int band) {
    admit();
    shared[band].add(job);
    announce(band);
    lifecycle.confirm(job);
  }

  /** Like {@link #submit}, but other nodes' workers take the job only after idling for a while. */
  public void submitToNode(Job job, int band, int node) {
    for (Node candidate : nodes) {
      if (candidate.id == node && candidate.isOneOfSeveral()) {
        admit();
        candidate.queues[band].add(job);
        activate(band);
        if (!sleepers.wakeAmong(candidate.sleeperGroups())) {
          sleepers.signal();
        }
        lifecycle.confirm(job);
        return;
      }
    }
    submit(job, band);
  }

  /** Like {@link #submit}, but to one worker's affinity tier, from which nobody steals. */
  public void submitToWorker(Job job, int worker) {
    admit();
    addToWorker(workers[worker], job);
    lifecycle.confirm(job);
  }

  /**
   * Waits until a condition holds. Whoever makes it true must then unpark the waiting thread.
   *
   * <p>The donating thread runs jobs that have no {@linkplain Job#owner owner} meanwhile if there
   * is no deadline, and tests the condition between them. A job lends its worker to a spare thread.
   * Other threads spin briefly and park.
   *
   * @param deadlineNanos a {@link System#nanoTime}, or {@link Long#MAX_VALUE} for none
   * @return false if the deadline came first
   * @throws RejectedExecutionException if a job waits while every spare thread is in use
   */
  public boolean awaitUntil(BooleanSupplier condition, long deadlineNanos)
      throws InterruptedException {
    return awaitUntil(condition, deadlineNanos, job -> job.owner() == null);
  }

  /**
   * Like {@link #awaitUntil(BooleanSupplier, long)}, with the jobs that the donating thread may
   * run. At the first other one, it leaves its worker to a stand-in for the rest of the wait.
   */
  public boolean awaitUntil(BooleanSupplier condition, long deadlineNanos, Predicate<Job> wanted)
      throws InterruptedException {
    if (condition.getAsBoolean()) {
      return true;
    }
    Worker worker = Worker.current();
    if (donation != null
        && worker == null
        && isDonor()
        && deadlineNanos == Waiting.FOREVER
        && donation.help(condition, wanted)) {
      return true;
    }
    if (worker == null || worker.pool() != this) {
      summonStandIn();
    }
    if (worker != null) {
      return worker.pool().suspensions.await(worker, condition, deadlineNanos);
    }
    return Waiting.spin(condition) || Waiting.park(condition, deadlineNanos);
  }

  /**
   * Has the donating thread run jobs of the normal band until it is done, finds none, or finds one
   * that it does not want. It never waits, and does nothing on another thread or inside a job.
   */
  public void helpWith(Predicate<Job> wanted, BooleanSupplier done) {
    if (donation != null && isDonor() && Worker.current() == null) {
      donation.helpWith(wanted, done);
    }
  }

  /** Has every worker served at once, for a thread that is about to wait without helping. */
  public void summonStandIn() {
    if (donation != null) {
      donation.summon();
    }
  }

  /** Tells whether the calling thread is the donating one. */
  public boolean isDonor() {
    return donation != null && Thread.currentThread() == donation.donor;
  }

  /**
   * Notes that the calling thread is busy feeding the pool, even if it has queued nothing lately.
   * While the donating thread keeps doing so, no stand-in takes its core. A few loads; any thread.
   */
  public void donorActive() {
    if (donation != null) {
      donation.noteSubmission();
    }
  }

  /**
   * Returns an unstarted thread that may use all the process's CPUs. The caller sees to it that the
   * thread ends, since shutdown waits for it.
   */
  public Thread newThread(String role, Runnable body) {
    return crew.newThread(role, body);
  }

  /** Returns the executor for work that blocks, which shutdown also waits for. */
  public Executor blocking() {
    return blocking;
  }

  /** Refuses outside threads from now on, and stops once all accepted work is done. */
  public void shutdown() {
    lifecycle.beginDraining();
    sleepers.wakeAll();
    if (!isDonor()) {
      summonStandIn();
    }
  }

  /** Tells whether {@link #shutdown} has been called. */
  public boolean isShutdown() {
    return !lifecycle.isRunning();
  }

  /** Tells whether the pool has shut down and finished its work. */
  public boolean isStopped() {
    return lifecycle.isStopped();
  }

  /** Waits for {@link #isStopped} and for the threads to end; false if the deadline came first. */
  public boolean awaitStopped(long deadlineNanos) throws InterruptedException {
    if (!lifecycle.awaitStopped(deadlineNanos)) {
      return false;
    }
    crew.join();
    return true;
  }

  /** Tells whether one of the pool's tasks is making the JVM exit, and so will never end. */
  public boolean isExiting() {
    List<Thread> threads = crew.threads();
    Thread first = workers[0].holder;
    if (first != null) {
      threads.add(first);
    }
    return JvmExit.isCalledByAny(threads);
  }

  /** Tells whether the calling thread is running this pool's work, on a worker or blocking. */
  public boolean isInside() {
    return Thread.currentThread() instanceof PoolThread own
        ? own.pool == this
        : currentWorker() != null;
  }

  /** Hands a failure that nobody waits for to the pool's handler. */
  public void report(Throwable failure) {
    Consumer<VirtualMachineError> listener = errorListener;
    if (listener != null && failure instanceof VirtualMachineError error) {
      try {
        listener.accept(error);
      } catch (VirtualMachineError _) {
        // The thread must go on.
      }
    }
    Failures.report(options.handler(), failure);
  }

  /** Tells a listener too, whenever a job or a callback runs out of heap or stack. */
  public void onError(Consumer<VirtualMachineError> listener) {
    errorListener = listener;
  }

  /** Returns the pool whose work the calling thread is doing, if any. */
  public static @Nullable Pool ofCaller() {
    Worker worker = Worker.current();
    return Thread.currentThread() instanceof PoolThread own
        ? own.pool
        : worker == null ? null : worker.pool();
  }

  private void admit() {
    lifecycle.admit();
    donorActive();
  }

  void addToWorker(Worker worker, Job job) {
    worker.affinity.add(job);
    sleepers.wake(worker.id());
  }

  /** Follows the adding of a job that any worker may run. */
  void announce(int band) {
    if (band != NORMAL) {
      activate(band);
    }
    sleepers.signal();
  }

  private void activate(int band) {
    for (int bands = activeBands.get(); (bands & (1 << band)) == 0; bands = activeBands.get()) {
      activeBands.compareAndSet(bands, bands | (1 << band));
    }
  }

  void retire(int band) {
    int bands;
    do {
      bands = activeBands.get();
    } while (!activeBands.compareAndSet(bands, bands & ~(1 << band)));
    if (hasWork(band)) {
      announce(band);
    }
  }

  Worker worker(int id) {
    return workers[id];
  }

  int activeBands() {
    return activeBands.get();
  }

  SpillQueue shared(int band) {
    return shared[band];
  }

  /** Passes on the duty to wake somebody, for a worker that stops looking for jobs. */
  void signalIfWork() {
    if (sleepers.any() && hasWork()) {
      sleepers.signal();
    }
  }

  /** Tells whether a job waits that is not tied to one worker. */
  public boolean hasWork() {
    for (int band = 0; band < BANDS; band++) {
      if (hasWork(band)) {
        return true;
      }
    }
    return false;
  }

  private boolean hasWork(int band) {
    for (Node node : nodes) {
      if (node.queues[band].hasReady()) {
        return true;
      }
    }
    return hasWorkForAnyone(band);
  }

  boolean hasWorkForAnyone(int band) {
    for (Worker worker : workers) {
      if (worker.hasJobs(band)) {
        return true;
      }
    }
    return shared[band].hasReady();
  }

  boolean isDrained() {
    for (SpillQueue queue : inlets) {
      if (!queue.isEmpty()) {
        return false;
      }
    }
    return !hasWork();
  }

  private SpillQueue[] findInlets() {
    List<SpillQueue> queues = new ArrayList<>(List.of(shared));
    Arrays.stream(nodes).forEach(node -> queues.addAll(List.of(node.queues)));
    Arrays.stream(workers).forEach(worker -> queues.add(worker.affinity));
    return queues.toArray(SpillQueue[]::new);
  }

  void drainTo(List<Job> jobs) {
    for (SpillQueue queue : inlets) {
      while (!queue.isEmpty()) {
        Job job = queue.poll();
        if (job != null) {
          jobs.add(job);
        }
      }
    }
  }

  /** Acts as a worker on a pool thread. */
  void serve(Worker worker) {
    while (worker.holder == Thread.currentThread() && !lifecycle.isStopped()) {
      try {
        if (donation != null && worker.id() == 0) {
          donation.standIn();
        } else {
          var _ = worker.serve(stopped, ANY_JOB);
        }
      } catch (VirtualMachineError error) {
        report(error);
      }
    }
  }

  private void unpark(int worker) {
    if (donation != null && worker == 0) {
      donation.unpark();
    } else {
      LockSupport.unpark(workers[worker].holder);
    }
  }

  void noteIdle(Worker worker) {
    if (donation != null && worker.id() == 0) {
      donation.noteIdle();
    }
  }

  void stopThreads() {
    crew.stop();
  }
}
