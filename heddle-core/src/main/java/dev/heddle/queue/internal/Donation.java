package dev.heddle.queue.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Shares worker 0 between the donating thread and a stand-in, so that as many threads are busy as
 * there are workers, and yet no job depends on the donor coming back.
 *
 * <p>Worker 0 is held by the donor, held by a stand-in from the {@link Crew}, vacant, or dormant.
 *
 * <ul>
 *   <li>The donor takes it for a wait without a deadline, and vacates it afterwards, or as soon as
 *       it draws a job that it may not run.
 *   <li>It stays vacant while the donor keeps submitting: that is the donor's share of the work.
 *   <li>A watcher thread, which ticks only while it is vacant, calls a stand-in once the donor has
 *       been away for a whole tick, or jobs that no other worker can run have waited too long.
 *   <li>If the pool has no work then, the watcher lets the worker lie dormant instead. It counts as
 *       asleep, and waking it wakes the watcher; but it is claimed like a vacant one, so a donor
 *       that comes back after a pause need not wait for a stand-in to wake up and leave.
 *   <li>A thread that is about to wait without helping summons a stand-in at once.
 *   <li>The stand-in leaves between two jobs if the donor asks for the worker, or if the donor is
 *       submitting again and nobody depends on the stand-in.
 * </ul>
 */
final class Donation {
  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** How many ticks the only worker stays vacant while the donor submits and never waits. */
  private static final int PATIENCE_TICKS = 25;

  /** The worker that a donating thread, which is no {@link PoolThread}, is acting as. */
  static final ThreadLocal<@Nullable Worker> DONATED = new ThreadLocal<>();

  final Thread donor = Thread.currentThread();
  private final Pool pool;
  private final Worker worker;
  private final Thread watcher;

  /** The holder of a dormant worker, which never runs. */
  private final Thread nobody = Thread.ofVirtual().unstarted(() -> {});

  // Set by the donor when it submits or stops helping; cleared by the watcher at each tick.
  private volatile boolean donorSeen = true;

  // Written by the donor: it is in a wait, and is not or is worker 0 yet.
  private volatile boolean donorAsking;
  private volatile boolean donorHelping;

  // Set by whoever depends on the stand-in; cleared when that runs out of jobs or is relieved.
  private volatile boolean standInNeeded;

  // Set by the watcher before it reads the holder; read by vacate after it writes the holder.
  private volatile boolean watcherParked;

  private final BooleanSupplier standInMayLeave = this::standInMayLeave;

  Donation(Pool pool, Worker worker) {
    this.pool = pool;
    this.worker = worker;
    this.watcher = pool.crew.newThread("watcher", this::watch);
  }

  void start() {
    watcher.start();
  }

  /** Notes that the calling thread is submitting, in case it is the donor. */
  void noteSubmission() {
    if (Thread.currentThread() == donor && !donorSeen && !donorHelping) {
      donorSeen = true;
    }
  }

  /** Runs jobs on the donor until the condition holds, or returns false at an unwanted one. */
  boolean help(BooleanSupplier condition, Predicate<Job> wanted) throws InterruptedException {
    BooleanSupplier leave = () -> condition.getAsBoolean() || donor.isInterrupted();
    while (!condition.getAsBoolean()) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if ((claim(donor) || relieveStandIn(leave)) && !serveAsDonor(leave, wanted, true)) {
        return false;
      }
    }
    return true;
  }

  /** See {@link Pool#helpWith}. It leaves the worker to a stand-in that has it or is needed. */
  void helpWith(Predicate<Job> wanted, BooleanSupplier done) {
    if (!standInNeeded && claim(donor)) {
      var _ = serveAsDonor(done, wanted, false);
    }
  }

  /** Takes the worker if it is vacant or dormant. */
  private boolean claim(Thread thread) {
    if (worker.claim(nobody, thread)) {
      pool.sleepers.withdraw(worker.id());
      return true;
    }
    return worker.claim(null, thread);
  }

  /** Wakes the thread that answers for worker 0, which {@link Sleepers} has marked as awake. */
  void unpark() {
    Thread holder = worker.holder;
    LockSupport.unpark(holder == nobody ? watcher : holder);
  }

  private boolean relieveStandIn(BooleanSupplier leave) {
    donorAsking = true;
    try {
      LockSupport.unpark(worker.holder);
      BooleanSupplier settled =
          () -> worker.holder == null || worker.holder == nobody || leave.getAsBoolean();
      if (!Waiting.spin(settled)) {
        while (!settled.getAsBoolean()) {
          LockSupport.park(this);
        }
      }
      return claim(donor);
    } finally {
      donorAsking = false;
    }
  }

  /** Serves the worker that the donor has claimed, and returns false if it met an unwanted job. */
  private boolean serveAsDonor(BooleanSupplier leave, Predicate<Job> wanted, boolean mayIdle) {
    donorHelping = true;
    donorSeen = false;
    standInNeeded = false;
    try {
      DONATED.set(worker);
      try {
        return mayIdle ? worker.serve(leave, wanted) : worker.serveReady(leave, wanted);
      } finally {
        DONATED.set(null);
      }
    } finally {
      donorSeen = true;
      donorHelping = false;
      vacateIfHeld();
    }
  }

  /** Runs jobs on a pool thread that holds worker 0, until it should step aside. */
  void standIn() {
    var _ = worker.serve(standInMayLeave, Pool.ANY_JOB);
    vacateIfHeld();
  }

  private boolean standInMayLeave() {
    return donorAsking
        || pool.lifecycle.isStopped()
        || (donorSeen && !standInNeeded && !worker.hasOwnWork());
  }

  /** Notes that worker 0 has run out of jobs and is going to sleep. */
  void noteIdle() {
    standInNeeded = false;
  }

  private void vacateIfHeld() {
    if (worker.holder != Thread.currentThread()) {
      return;
    }
    worker.holder = null;
    if (donorAsking) {
      LockSupport.unpark(donor);
    }
    if (watcherParked) {
      watcherParked = false;
      LockSupport.unpark(watcher);
    }
    pool.signalIfWork();
  }

  /** Has worker 0 served from now on, for a thread that is about to wait without helping. */
  void summon() {
    if (!standInNeeded) {
      standInNeeded = true;
    }
    callStandIn();
  }

  private void callStandIn() {
    // The watcher's name holds the worker for the moment it takes to find a thread.
    if (!donorAsking && !pool.lifecycle.isStopped() && claim(watcher)) {
      try {
        pool.crew.staff(worker);
      } catch (OutOfMemoryError noThread) {
        worker.holder = null;
        LockSupport.unpark(donor);
        LockSupport.unpark(watcher);
        pool.report(noThread);
      }
    }
  }

  private boolean isNeeded() {
    return pool.hasWork()
        || worker.hasOwnWork()
        || pool.progress().isBusy()
        || !pool.lifecycle.isRunning();
  }

  /** Takes steps (1) to (4) of {@link Sleepers} for a vacant worker, unless somebody claims it. */
  private void lieDormant() {
    if (!worker.claim(null, watcher)) {
      return;
    }
    worker.forgetStolen();
    pool.sleepers.announce(worker.id());
    worker.holder = nobody;
    // Pairs with relieveStandIn and summon, which set their flags and then read the holder.
    if (donorAsking) {
      LockSupport.unpark(donor);
    }
    while (worker.holder == nobody
        && pool.sleepers.isAsleep(worker.id())
        && !standInNeeded
        && !isNeeded()) {
      Thread.interrupted();
      watcherParked = true;
      if (worker.holder == nobody) {
        LockSupport.park(this);
      }
    }
    watcherParked = false;
    if (worker.claim(nobody, watcher)) {
      pool.sleepers.withdraw(worker.id());
      vacateIfHeld();
      if (!donorSeen || standInNeeded) {
        callStandIn();
      }
    }
  }

  /** Waits out a whole tick, despite an unpark left over from {@link #vacateIfHeld}. */
  private void tick() {
    long end = System.nanoTime() + TICK_NANOS;
    while (!Waiting.hasPassed(end) && !pool.lifecycle.isStopped()) {
      LockSupport.parkNanos(this, end - System.nanoTime());
    }
  }

  private void watch() {
    int vacantTicks = 0;
    long sittings = 0;
    while (!pool.lifecycle.isStopped()) {
      Thread.interrupted();
      watcherParked = true;
      if (worker.holder != null) {
        LockSupport.park(this);
        vacantTicks = 0;
        continue;
      }
      watcherParked = false;
      donorSeen = false;
      tick();
      vacantTicks = sittings == worker.sittings() ? vacantTicks + 1 : 0;
      sittings = worker.sittings();
      boolean starving =
          worker.hasOwnWork() || (pool.workers() == 1 && vacantTicks >= PATIENCE_TICKS);
      if (starving && worker.holder == null) {
        summon();
      } else if (!donorSeen && isNeeded()) {
        callStandIn();
      } else if (!donorSeen) {
        lieDormant();
      }
    }
  }
}
