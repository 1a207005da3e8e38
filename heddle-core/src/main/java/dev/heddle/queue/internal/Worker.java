package dev.heddle.queue.internal;

import dev.heddle.trace.internal.Recorder;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One of a pool's workers: an id and its queues. One thread at a time holds a worker, and only that
 * thread may call the methods marked "holder only". The volatile write that passes a worker on also
 * publishes whatever is kept under its id.
 *
 * <p>A worker takes its local jobs first, then its affinity jobs, and then, from the most urgent
 * band that has any: the job handed to it, its own newest job, its node's oldest, the pool's
 * oldest, or the oldest job of another worker, nearest node first. Every so often it starts from
 * the other end, so that a busy tier cannot starve the ones below it.
 */
@SuppressWarnings({"unused", "MultiVariableDeclaration"}) // Padding, as in StealingDeque.
public final class Worker {
  private static final AtomicReferenceFieldUpdater<Worker, @Nullable Thread> HOLDER =
      AtomicReferenceFieldUpdater.newUpdater(Worker.class, Thread.class, "holder");

  private static final int DEQUE_CAPACITY = 256;
  private static final int AFFINITY_CAPACITY = 64;

  /** A prime, so that the fair turn does not fall into step with a workload. */
  private static final int FAIR_TURN_PERIOD = 61;

  /** Taking its own oldest job costs a worker locality, so only one fair turn in a cycle does. */
  private static final int TURNS_PER_CYCLE = 16;

  /** How often a band must be found empty before a worker stops looking at it. */
  private static final int MISSES_TO_RETIRE_BAND = 256;

  /** How many awaited tasks may run inside one another before a fresh stack takes over. */
  private static final int MAX_NESTING = 128;

  /** How long a worker is idle before it takes jobs that prefer another node. */
  private static final long ROAM_AFTER_NANOS = 50_000;

  /** How long a worker spins before it also offers its CPU to other threads. */
  private static final long YIELD_AFTER_NANOS = 100_000;

  /** The same while outside work is awaited, whose driver's threads may need this very CPU. */
  private static final long YIELD_TO_DRIVER_NANOS = 5_000;

  private static final int MAX_PAUSES = 4;

  private final Pool pool;
  private final int id;
  private final Node home;
  private final StealingDeque[] deques = new StealingDeque[Pool.BANDS];
  private final StealingDeque normal;
  private final Sleepers sleepers;
  private final Progress progress;
  private final Mailbox mailbox = new Mailbox();
  private final AtomicLong sittings = new AtomicLong();
  final SpillQueue affinity = new SpillQueue(AFFINITY_CAPACITY);

  /** Written by the holder to pass the worker on; claimed by compare-and-set when null. */
  volatile @Nullable Thread holder;

  // The holder's alone.
  private final ArrayDeque<Job> local = new ArrayDeque<>();
  private long a0, a1, a2, a3, a4, a5, a6, a7;
  private long untilFairTurn;
  private long fairTurn;
  private long nesting;

  /** How often in a row each band was found empty, in 16 bits each. */
  private long misses;

  private long b0, b1, b2, b3, b4, b5, b6, b7;
  private boolean roaming;

  Worker(Pool pool, int id, Node home) {
    this.pool = pool;
    this.id = id;
    this.home = home;
    for (int band = 0; band < Pool.BANDS; band++) {
      deques[band] = new StealingDeque(DEQUE_CAPACITY);
    }
    this.normal = deques[Pool.NORMAL];
    this.sleepers = pool.sleepers;
    this.progress = pool.progress();
  }

  /** Returns the worker, of any pool, that the calling thread is acting as. */
  public static @Nullable Worker current() {
    return Thread.currentThread() instanceof PoolThread thread
        ? thread.worker
        : Donation.DONATED.get();
  }

  /** Returns this worker's pool. */
  public Pool pool() {
    return pool;
  }

  /** Returns this worker's number, from 0 up to the pool's {@link Pool#workers}. */
  public int id() {
    return id;
  }

  /** Returns the kernel's id of this worker's NUMA node. */
  public int node() {
    return home.id;
  }

  /** Adds a job that others may steal, and wakes one of them if need be. Holder only. */
  public void push(Job job, int band) {
    if (band == Pool.NORMAL) {
      normal.push(job);
      sleepers.signal();
    } else {
      deques[band].push(job);
      pool.announce(band);
    }
  }

  /**
   * Like {@link #push} in the normal band, for a job whose data is in another worker's cache. That
   * worker gets it, unless it has yet to collect the last such job. Holder only.
   */
  public void handTo(int other, Job job) {
    if (pool.worker(other).mailbox.offer(job)) {
      sleepers.signal();
    } else {
      push(job, Pool.NORMAL);
    }
  }

  /** Moves the job that was handed to this worker, if there is one, to its deque. Holder only. */
  public void collectMail() {
    Job job = mailbox.poll();
    if (job != null) {
      push(job, Pool.NORMAL);
    }
  }

  /** Removes the oldest job of a band, or else the one that was handed over. Any thread. */
  @Nullable Job steal(int band) {
    Job job = deques[band].steal();
    return job == null && band == Pool.NORMAL ? mailbox.poll() : job;
  }

  /** Tells whether {@link #steal} would find a job. Any thread. */
  public boolean hasJobs(int band) {
    return !deques[band].isEmpty() || (band == Pool.NORMAL && !mailbox.isEmpty());
  }

  /** Adds a job that this worker runs before any other, without synchronising. Holder only. */
  public void pushLocal(Job job) {
    local.add(job);
  }

  /** Returns the newest job pushed in a band, which may be stolen at any moment. Holder only. */
  public @Nullable Job peek(int band) {
    return deques[band].peek();
  }

  /** Removes the newest job pushed in a band. Holder only. */
  public @Nullable Job pop(int band) {
    return deques[band].pop();
  }

  /** Returns the oldest job of a band if it has no more than {@code few}. Holder only. */
  public @Nullable Job peekOldestOf(int band, int few) {
    return deques[band].peekOldestOf(few);
  }

  /** Removes a job if it is the oldest one in its band, and says whether it did. Holder only. */
  public boolean takeIfOldest(Job job, int band) {
    return deques[band].takeIfOldest(job);
  }

  /** Removes a job if it is the next affinity job, and says whether it did. Holder only. */
  public boolean takeIfNextAffine(Job job) {
    return affinity.takeIfOldest(job);
  }

  /** Removes a job if it is the newest one pushed in the normal band. Holder only. */
  public void dropIfNewest(Job job) {
    normal.dropIfNewest(job);
  }

  /**
   * Tells whether this worker should go back to the pool rather than run another job of a band
   * directly: a more urgent band has work, jobs wait for this very worker, or a poll is due. Holder
   * only.
   */
  public boolean hasPrecedingWork(int band) {
    int urgent = pool.activeBands() & ((1 << band) - 1);
    return hasOwnWork() || (urgent != 0 && hasWorkInAny(urgent)) || progress.isOverdue();
  }

  private boolean hasWorkInAny(int bands) {
    for (int rest = bands; rest != 0; rest &= rest - 1) {
      int band = Integer.numberOfTrailingZeros(rest);
      if (hasWorkIn(band)) {
        return true;
      }
      noteMiss(band);
    }
    return false;
  }

  private boolean hasWorkIn(int band) {
    return !deques[band].isEmpty() || home.queues[band].hasReady() || pool.hasWorkForAnyone(band);
  }

  /** Reserves stack for running an awaited task inside its waiter, if there is any. Holder only. */
  public boolean tryNest() {
    if (nesting >= MAX_NESTING) {
      return false;
    }
    nesting++;
    return true;
  }

  /** Undoes a successful {@link #tryNest}. Holder only. */
  public void unnest() {
    nesting--;
  }

  long exchangeNesting(long depth) {
    long previous = nesting;
    nesting = depth;
    return previous;
  }

  /** Tells whether jobs wait that only this worker can run. A mere hint for other threads. */
  boolean hasOwnWork() {
    return !local.isEmpty() || affinity.hasReady();
  }

  boolean claim(@Nullable Thread from, Thread to) {
    return holder == from && HOLDER.compareAndSet(this, from, to);
  }

  /** Returns how many times a thread has begun to serve as this worker. */
  long sittings() {
    return sittings.get();
  }

  /**
   * Runs jobs until told to leave, or until a job has passed this worker to another thread. Returns
   * false if it drew an unwanted job, which is then the first for the next holder.
   */
  boolean serve(BooleanSupplier leave, Predicate<Job> wanted) {
    sittings.incrementAndGet();
    Thread self = Thread.currentThread();
    boolean ownsInterrupts = self instanceof PoolThread;
    traceIdle(false);
    while (holder == self && !leave.getAsBoolean()) {
      Job job = next();
      if (job == null) {
        traceIdle(true);
        job = idle(leave);
        traceIdle(false);
      }
      if (job != null && !wanted.test(job)) {
        local.addFirst(job);
        traceIdle(true);
        return false;
      } else if (job != null) {
        run(job);
        if (ownsInterrupts) {
          Thread.interrupted();
        }
      }
    }
    if (holder == self) {
      traceIdle(true);
    }
    return true;
  }

  /** See {@link Pool#helpWith}. An unwanted job is left where any worker can steal it. */
  boolean serveReady(BooleanSupplier done, Predicate<Job> wanted) {
    sittings.incrementAndGet();
    Thread self = Thread.currentThread();
    while (holder == self && !done.getAsBoolean() && !hasPrecedingWork(Pool.NORMAL)) {
      Job job = findIn(Pool.NORMAL);
      if (job == null) {
        break;
      } else if (!wanted.test(job)) {
        push(job, Pool.NORMAL);
        return false;
      }
      run(job);
    }
    return true;
  }

  private void run(Job job) {
    try {
      job.run(this);
    } catch (Throwable failure) {
      pool.report(failure);
    }
  }

  private void traceIdle(boolean idle) {
    Recorder recorder = pool.recorder();
    if (recorder != null) {
      recorder.idle(id, idle);
    }
  }

  private @Nullable Job next() {
    Job job = --untilFairTurn < 0 ? takeFairTurn() : null;
    if (job == null) {
      job = local.poll();
    }
    if (job == null) {
      job = progress.poll(false);
    }
    return job != null ? job : find();
  }

  private @Nullable Job find() {
    Job job = affinity.poll();
    for (int rest = pool.activeBands(); job == null && rest != 0; rest &= rest - 1) {
      int band = Integer.numberOfTrailingZeros(rest);
      job = findIn(band);
      if (job == null) {
        noteMiss(band);
      } else {
        forgetMisses(band);
      }
    }
    return job;
  }

  private @Nullable Job findIn(int band) {
    Job job = band == Pool.NORMAL ? mailbox.poll() : null;
    if (job == null) {
      job = deques[band].pop();
    }
    if (job == null && home.isOneOfSeveral()) {
      job = home.queues[band].poll();
    }
    if (job == null) {
      job = pool.shared(band).poll();
    }
    return job != null ? job : home.steal(band, id, roaming);
  }

  /** Gives one of the lower tiers a turn, in the most urgent band that has work. */
  private @Nullable Job takeFairTurn() {
    untilFairTurn = FAIR_TURN_PERIOD;
    long turn = (fairTurn + 1) % TURNS_PER_CYCLE;
    fairTurn = turn;
    if (turn % 4 == 1) {
      return affinity.poll();
    }
    for (int rest = pool.activeBands(); rest != 0; rest &= rest - 1) {
      int band = Integer.numberOfTrailingZeros(rest);
      Job job =
          turn == 0
              ? deques[band].steal()
              : (turn % 4 == 3 ? home.queues[band] : pool.shared(band)).poll();
      if (job != null || hasWorkIn(band)) {
        return job;
      }
    }
    return null;
  }

  private void noteMiss(int band) {
    if (band != Pool.NORMAL) {
      misses += 1L << (16 * band);
      if ((char) (misses >>> (16 * band)) >= MISSES_TO_RETIRE_BAND) {
        forgetMisses(band);
        pool.retire(band);
      }
    }
  }

  private void forgetMisses(int band) {
    misses &= ~(0xFFFFL << (16 * band));
  }

  /** Spins, then sleeps, until it has a job or is told to leave. See {@link Sleepers}. */
  private @Nullable Job idle(BooleanSupplier leave) {
    Job job = spin(leave);
    while (job == null && !leave.getAsBoolean()) {
      sleep(leave);
      job = leave.getAsBoolean() ? null : find();
      if (job == null) {
        job = spin(leave);
      }
    }
    pool.signalIfWork();
    return job;
  }

  @SuppressWarnings("ThreadPriorityCheck") // Yielding is a courtesy; nothing depends on it.
  private @Nullable Job spin(BooleanSupplier leave) {
    long limit = pool.lifecycle.isRunning() ? pool.options.busyWaitNanos() : 0;
    long start = System.nanoTime();
    long spun = 0;
    boolean promised = false;
    Job job = null;
    for (int round = 1; !leave.getAsBoolean(); round++) {
      boolean last = spun >= limit;
      boolean roam = home.isOneOfSeveral() && (last || spun >= ROAM_AFTER_NANOS);
      if (roam != roaming) {
        roaming = roam;
      }
      job = find();
      if (job == null) {
        job = progress.poll(true);
      }
      if (job != null || last) {
        break;
      }
      // The shared count is only worth its cache misses when it can save waking somebody.
      if (!promised && sleepers.any()) {
        sleepers.startSpinning();
        promised = true;
      }
      for (int pause = Math.min(1 << Math.min(round >> 2, 8), MAX_PAUSES); pause > 0; pause--) {
        Thread.onSpinWait();
      }
      if (round % 8 == 0) {
        spun = System.nanoTime() - start;
        if ((spun >= YIELD_AFTER_NANOS && round % 64 == 0)
            || (spun >= YIELD_TO_DRIVER_NANOS && progress.mayNeedThisCpu())) {
          Thread.yield();
        }
      }
    }
    if (promised) {
      sleepers.stopSpinning();
    }
    return job;
  }

  /** Drops the references to stolen jobs, before a long rest. Holder only. */
  void forgetStolen() {
    for (StealingDeque deque : deques) {
      deque.forgetStolen();
    }
  }

  private void sleep(BooleanSupplier leave) {
    sleepers.announce(id);
    if (!affinity.hasReady() && !pool.hasWork()) {
      pool.noteIdle(this);
      progress.handOver();
      forgetStolen();
      boolean draining = !pool.lifecycle.isRunning();
      if (draining) {
        pool.lifecycle.workerIdle();
      }
      while (sleepers.isAsleep(id) && !leave.getAsBoolean()) {
        LockSupport.park(pool);
        if (Thread.currentThread() instanceof PoolThread) {
          Thread.interrupted();
        }
      }
      if (draining) {
        pool.lifecycle.workerBusy();
      }
    }
    sleepers.withdraw(id);
  }
}
