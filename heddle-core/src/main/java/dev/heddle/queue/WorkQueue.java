package dev.heddle.queue;

import dev.heddle.machine.Affinity;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.machine.WorkerPlan;
import dev.heddle.machine.internal.Host;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.queue.internal.Failures;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.PoolOptions;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks on a fixed number of workers, whose threads last until it is closed. Any thread may
 * use a pool; a {@linkplain #singleThreaded single-thread queue} belongs to its creator.
 *
 * <p>Adding a task never runs it inline. Once the queue is closing, only its own tasks may add
 * more; any other thread's task is either run or refused with {@link RejectedExecutionException}.
 *
 * <p>A task may wait for an {@link AsyncValue}. Any other blocking holds up a worker, and belongs
 * in {@link #submitBlocking}. A task that waits needs its own worker back, so it must hold no lock
 * that another task takes.
 */
public sealed interface WorkQueue extends Executor, AutoCloseable permits AbstractWorkQueue {
  /** Starts a thread pool with the default options. Any thread may use it. */
  static WorkQueue start() {
    return builder().start();
  }

  /** Returns a builder of a thread pool. */
  static Builder builder() {
    return new Builder();
  }

  /**
   * Returns a queue whose only worker is the calling thread. It does no synchronisation, and runs
   * tasks while that thread waits or closes it. Other threads that add tasks or close it get a
   * {@link WrongThreadException}.
   */
  static WorkQueue singleThreaded() {
    return new SingleThreadQueue();
  }

  /** Returns the number of workers, whose ids count from 0. */
  int workers();

  /** Returns the id of the worker that the caller is running on, if it is one of this queue's. */
  OptionalInt currentWorker();

  /** Tells whether the caller is on this worker, and so may run that worker's work inline. */
  boolean isCurrentWorker(int worker);

  /** Adds a task for any worker. What it throws goes to the handler of uncaught exceptions. */
  @Override
  void execute(Runnable task);

  /**
   * Adds a short task that the calling worker runs before all others, at no cost in
   * synchronisation. Off the workers, this is {@link #execute}.
   */
  void executeLocal(Runnable task);

  /**
   * Adds a task that only the given worker runs. One thread's tasks for a worker start in order.
   *
   * @throws IllegalArgumentException if there is no such worker
   */
  void executeOn(int worker, Runnable task);

  /** Like {@link #execute}, and returns what the task returns or throws. */
  <T extends @Nullable Object> AsyncValue<T> submit(Callable<T> task);

  /** Like {@link #executeOn}, and returns what the task returns or throws. */
  <T extends @Nullable Object> AsyncValue<T> submitOn(int worker, Callable<T> task);

  /**
   * Runs a task that blocks on a thread that is no worker. A single-thread queue has no such
   * thread, and treats it like any other task.
   */
  <T extends @Nullable Object> AsyncValue<T> submitBlocking(Callable<T> task);

  /**
   * Waits for any value. The donating thread runs this queue's tasks meanwhile. For a value that
   * this queue made, or one derived from it, {@link AsyncValue#await()} does the same.
   *
   * @throws CompletionException if the value failed, with the failure as its cause
   */
  <T extends @Nullable Object> T await(AsyncValue<T> value) throws InterruptedException;

  /** Like {@link #await(AsyncValue)} with a time limit. A pool's donating thread does not help. */
  <T extends @Nullable Object> T await(AsyncValue<T> value, Duration timeout)
      throws InterruptedException, TimeoutException;

  /**
   * Returns this pool as an {@link ExecutorService}. Shutting down either one shuts down both. The
   * JVM does not exit of itself while a task that the executor accepted is unfinished.
   *
   * @throws UnsupportedOperationException for a single-thread queue, which cannot keep that
   *     contract
   */
  ExecutorService asExecutorService();

  /**
   * Refuses other threads' tasks, finishes every accepted one, and ends the threads. A donating
   * thread helps. An interrupt does not end the wait, and is kept. Closing again does nothing.
   *
   * @throws IllegalStateException if called by one of the queue's own tasks
   */
  @Override
  void close();

  /**
   * The options of a thread pool. Not thread-safe. Where the code leaves them open, the {@link
   * Settings} {@code threads}, {@code max-threads}, {@code affinity}, {@code efficiency-cores} and
   * {@code busy-wait} apply. A value out of range gives an {@link IllegalArgumentException}.
   */
  final class Builder {
    /** Far above any machine, and low enough to catch a mistaken argument. */
    private static final int THREAD_LIMIT = 32_767;

    private static final Duration BUSY_WAIT = Duration.ofMillis(1);
    private static final Duration BUSY_WAIT_OVERSUBSCRIBED = Duration.ofNanos(20_000);

    /** The options set in code that are also settings. */
    private final Map<String, Object> overrides = new HashMap<>();

    private @Nullable Settings settings;
    private @Nullable Topology topology;
    private boolean donate;
    private @Nullable Duration busyWait;
    private String name = "heddle";
    private int maxSpareThreads = 512;
    private int maxBlockingThreads = 256;
    private Thread.UncaughtExceptionHandler handler = Failures::log;

    private Builder() {}

    /** Sets the number of workers, a donating thread included. The default, 0, fits the machine. */
    public Builder threads(int count) {
      overrides.put("threads", inRange("threads", count, 0));
      return this;
    }

    /** Caps the number of workers when {@link #threads} leaves it to the machine. */
    public Builder maxThreads(int count) {
      overrides.put("max-threads", inRange("maxThreads", count, 1));
      return this;
    }

    /**
     * Makes the thread that calls {@link #start} worker 0 whenever it waits without a time limit. A
     * virtual thread or another pool's thread never donates. Off by default.
     *
     * <p>That thread's wait ends only between two tasks, so no task may wait for something that the
     * thread does later. An interrupt of it reaches the task that it is running.
     */
    public Builder donate(boolean enabled) {
      donate = enabled;
      return this;
    }

    /**
     * Sets how tightly workers are tied to CPUs, by default {@link Affinity#NODE}. A thread that a
     * task starts inherits its worker's CPUs. A donating thread is never tied.
     */
    public Builder affinity(Affinity affinity) {
      overrides.put("affinity", Objects.requireNonNull(affinity, "affinity"));
      return this;
    }

    /** Counts a hybrid processor's efficiency cores in the default number of workers. */
    public Builder efficiencyCores(boolean enabled) {
      overrides.put("efficiency-cores", enabled);
      return this;
    }

    /** Plans the workers for this topology, rather than for the machine as it was first seen. */
    public Builder topology(Topology topology) {
      this.topology = Objects.requireNonNull(topology, "topology");
      return this;
    }

    /** Takes open options from these settings, rather than from {@link Settings#load}. */
    public Builder settings(Settings settings) {
      this.settings = Objects.requireNonNull(settings, "settings");
      return this;
    }

    /**
     * Sets how long an idle worker spins before it sleeps: by default 1 ms, or 20 µs if the workers
     * outnumber the CPUs or use up a CPU quota.
     */
    public Builder busyWait(Duration duration) {
      if (duration.isNegative()) {
        throw new IllegalArgumentException("busyWait must not be negative, but is " + duration);
      }
      busyWait = duration;
      return this;
    }

    /** Sets the prefix of the threads' names, by default {@code heddle}. */
    public Builder name(String prefix) {
      if (prefix.isBlank()) {
        throw new IllegalArgumentException("name must not be blank");
      }
      name = prefix;
      return this;
    }

    /**
     * Sets how many tasks may be waiting at once, each on a thread of its own; by default 512. One
     * more gets a {@link RejectedExecutionException} from its wait.
     */
    public Builder maxSpareThreads(int count) {
      maxSpareThreads = inRange("maxSpareThreads", count, 0);
      return this;
    }

    /** Sets how many blocking tasks run at once, by default 256. Further ones wait their turn. */
    public Builder maxBlockingThreads(int count) {
      maxBlockingThreads = inRange("maxBlockingThreads", count, 1);
      return this;
    }

    /** Sets who is told what a task without a value throws. By default it is logged as an error. */
    public Builder uncaughtExceptionHandler(Thread.UncaughtExceptionHandler handler) {
      this.handler = Objects.requireNonNull(handler, "handler");
      return this;
    }

    /**
     * Starts the pool. Its threads are daemons.
     *
     * @throws IllegalArgumentException if a setting cannot be read
     */
    public WorkQueue start() {
      Settings given = Objects.requireNonNullElseGet(settings, Settings::load);
      Topology machine = Objects.requireNonNullElseGet(topology, Host::topology);
      WorkerPlan plan = WorkerPlan.of(machine, overridden(given));
      inRange("threads", plan.workers(), 1);
      Duration spin =
          Optional.ofNullable(busyWait)
              .or(() -> SettingValues.duration(given, "busy-wait"))
              .orElse(plan.isOversubscribed() ? BUSY_WAIT_OVERSUBSCRIBED : BUSY_WAIT);
      long spinNanos = TimeUnit.NANOSECONDS.convert(spin);
      PoolOptions options =
          new PoolOptions(name, donate, spinNanos, maxSpareThreads, maxBlockingThreads, handler);
      return new PooledQueue(Pool.start(options, new MachinePlacement(machine, plan)));
    }

    private Settings overridden(Settings given) {
      Settings merged = given;
      for (Map.Entry<String, Object> option : overrides.entrySet()) {
        merged = merged.with(option.getKey(), option.getValue().toString());
      }
      return merged;
    }

    private static int inRange(String option, int count, int least) {
      if (count < least || count > THREAD_LIMIT) {
        throw new IllegalArgumentException(
            option + " must be from " + least + " to " + THREAD_LIMIT + ", but is " + count);
      }
      return count;
    }
  }
}
