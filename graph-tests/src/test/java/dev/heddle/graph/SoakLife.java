package dev.heddle.graph;

import static dev.heddle.graph.SoakFault.CANCEL;
import static dev.heddle.graph.SoakFault.CLOSE;
import static dev.heddle.graph.SoakFault.DEADLINE;
import static dev.heddle.graph.SoakFault.DEVICE_MEMORY;
import static dev.heddle.graph.SoakFault.HOST_MEMORY;
import static dev.heddle.graph.SoakFault.INTERRUPT;
import static dev.heddle.graph.SoakFault.MEMORY_LIMIT;
import static dev.heddle.graph.SoakFault.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Scope;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.trace.Trace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What the soak does with one runtime: trials under faults, then one without to show that it still
 * works, and perhaps one during which it closes. Every rank draws the same numbers.
 */
final class SoakLife {
  /** The pool's first chunk, the only one that it does not map itself. */
  private static final int STARTER_BYTES = 256 << 10;

  private static final int PARCEL_BYTES = 64;

  /** Four times what a program needs when run one task at a time, and so promised to suffice. */
  private static final int ENOUGH_BYTES = 16 << 10;

  enum Memory {
    AMPLE,
    /** Ballast makes the pool map a chunk. */
    MAPPED,
    /** The limit is a few parcels. */
    LIMITED,
    /** Ballast leaves room for a few parcels, and the kernel refuses to map more. */
    EXHAUSTED
  }

  /** The choices for a runtime. Its programs have up to {@code steps} steps. */
  record Plan(long seed, int trials, int steps, Memory memory, boolean traced) {}

  private final Heddle heddle;
  private final Plan plan;
  private final @Nullable CudaStandIn cuda;
  private final SoakTally tally;
  private final HangWatch watch;
  private final SplittableRandom random;

  /** A device that could not be given its memory or its kernels is given no more tasks. */
  private volatile boolean hostOnly;

  SoakLife(Heddle heddle, Plan plan, @Nullable CudaStandIn cuda, SoakTally tally, HangWatch watch) {
    this.heddle = heddle;
    this.plan = plan;
    this.cuda = cuda;
    this.tally = tally;
    this.watch = watch;
    this.random = new SplittableRandom(plan.seed);
  }

  static long logUniform(SplittableRandom random, long least, long most) {
    return (long) Math.exp(random.nextDouble(Math.log((double) least), Math.log((double) most)));
  }

  void run() throws Exception {
    watch.add(heddle);
    if (plan.traced) {
      heddle.startTrace();
    }
    try (Scope ballast = heddle.scope()) {
      long ballastBytes = fill(ballast);
      for (int trial = 0; trial < plan.trials; trial++) {
        runTrials(randomFault(trial), plan.memory == Memory.EXHAUSTED);
        checkAccount(ballastBytes);
      }
    }
    runTrials(NONE, false);
    checkAccount(0);
    if (plan.traced && random.nextBoolean()) {
      Trace trace = heddle.stopTrace();
      assertThat(trace.verdict()).isNotNull();
      tally.add("traced-tasks", heddle.rank() == 0 ? trace.tasks() : 0);
    }
    if (random.nextBoolean()) {
      runTrials(CLOSE, false);
    }
    tally.add(SoakTally.RUNTIMES, heddle.rank() == 0 ? 1 : 0);
    tally.add(SoakTally.TASKS, heddle.statistics().tasks());
    tally.add("device-tasks", heddle.statistics().launchTasks());
    tally.add("device-tasks", heddle.statistics().residentTasks());
  }

  private long fill(Scope ballast) {
    long bytes =
        switch (plan.memory) {
          case AMPLE, LIMITED -> 0;
          case MAPPED -> STARTER_BYTES + PARCEL_BYTES;
          case EXHAUSTED -> STARTER_BYTES - PARCEL_BYTES * logUniform(random, 1, 200);
        };
    if (bytes > 0) {
      try (Graph graph = heddle.localGraph()) {
        graph
            .task("ballast")
            .run(
                Use.write(ballast.parcel("ballast", Layout.bytes(bytes))),
                all -> all.fill((byte) 0));
        graph.await();
      }
    }
    return bytes;
  }

  private SoakFault randomFault(int trial) {
    // Most of a device's allocations come with its first task.
    if (cuda != null && !hostOnly && random.nextInt(trial == 0 ? 2 : 4) == 0) {
      return DEVICE_MEMORY;
    }
    return random.nextBoolean()
        ? NONE
        : List.of(CANCEL, DEADLINE, INTERRUPT).get(random.nextInt(3));
  }

  private void checkAccount(long expectedBytes) throws InterruptedException {
    // An eviction that outlives its graph keeps its buffer for a moment.
    int looks = heddle.devices().isEmpty() ? 0 : 5000;
    while (looks-- > 0 && heddle.statistics().usedBytes() != expectedBytes) {
      Thread.sleep(1);
    }
    assertThat(heddle.statistics().usedBytes()).as("bytes in use").isEqualTo(expectedBytes);
  }

  /** Runs a trial under a fault, sometimes beside others, which only a wider fault may touch. */
  private void runTrials(SoakFault fault, boolean exhausted) throws Exception {
    int others = random.nextInt(4) == 0 ? random.nextInt(1, 4) : 0;
    Set<SoakFault> forAll = EnumSet.of(fault == CLOSE || fault == DEVICE_MEMORY ? fault : NONE);
    if (exhausted) {
      forAll.add(HOST_MEMORY);
    }
    boolean alone = others == 0 && heddle.ranks() == 1 && heddle.devices().isEmpty();
    if (plan.memory == Memory.LIMITED && !(alone && heddle.memoryLimitBytes() >= ENOUGH_BYTES)) {
      forAll.add(MEMORY_LIMIT);
    }
    forAll.remove(NONE);
    String call = SoakFault.CUDA_CALLS.get(random.nextInt(SoakFault.CUDA_CALLS.size()));
    Attempt main = new Attempt(fault, forAll, false, call);
    List<FutureTask<?>> beside = new ArrayList<>();
    for (int i = 0; i < others; i++) {
      var other = new Attempt(random.nextBoolean() ? NONE : CANCEL, forAll, true, call);
      beside.add(start(random.nextBoolean(), other));
    }
    boolean observed = fault != CLOSE && random.nextInt(32) == 0;
    try (var _ = observed ? new Observer(heddle) : null) {
      main.call();
    }
    for (FutureTask<?> other : beside) {
      other.get();
    }
    if (fault == DEVICE_MEMORY) {
      hostOnly = cuda.count(call) == 0;
      cuda.withdraw(call);
    }
    watch.progress();
  }

  private static FutureTask<?> start(boolean virtual, Callable<?> work) {
    FutureTask<?> outcome = new FutureTask<>(work);
    (virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon()).name("soak").start(outcome);
    return outcome;
  }

  /** A trial, and the thread that strikes it a random time after a random body has started. */
  private final class Attempt implements Callable<Object> {
    private final SplittableRandom own = random.split();
    private final SoakFault fault;
    private final String cudaCall;
    private final Set<SoakFault> possible;
    private final RandomTrial trial;
    private final CountDownLatch due = new CountDownLatch(1);
    private final AtomicReference<Runnable> cancel = new AtomicReference<>(() -> {});

    Attempt(SoakFault fault, Set<SoakFault> forAll, boolean beside, String cudaCall) {
      this.fault = fault;
      this.cudaCall = cudaCall;
      possible = EnumSet.of(fault);
      possible.addAll(forAll);
      possible.remove(NONE);
      // A task that fails creates none, which only programs with failures allow for.
      boolean withFailures =
          own.nextInt(3) == 0 || possible.contains(HOST_MEMORY) || possible.contains(DEVICE_MEMORY);
      trial = new RandomTrial(heddle, own.nextLong(), withFailures);
      trial.devices = hostOnly ? List.of() : trial.devices;
      trial.local = beside && heddle.ranks() > 1;
      trial.disturbed = !possible.isEmpty();
      trial.injected = cause -> possible.stream().anyMatch(one -> one.explainsFailure(cause));
      trial.dawdles = own.nextInt(4) == 0;
      trial.reportsProgress = own.nextInt(16) == 0;
      trial.onOpen = cancel::set;
      if (fault == DEADLINE) {
        trial.timeout = Duration.ofNanos(logUniform(own, 10_000, 30_000_000));
      }
    }

    @Override
    public Object call() throws Exception {
      int steps = own.nextInt(1, plan.steps + 1);
      boolean replays = own.nextInt(4) == 0 && !trial.local && plan.trials > 0;
      FutureTask<?> striker = arm(steps);
      try {
        if (replays) {
          trial.runReplays();
        } else {
          trial.runGraph(steps);
        }
      } catch (RuntimeException | OutOfMemoryError thrown) {
        SoakFault cause =
            possible.stream()
                .filter(one -> one.explainsEnd(thrown, heddle.ranks()))
                .findFirst()
                .orElseThrow(() -> new AssertionError("Not explained by " + possible, thrown));
        tally.add("ended-by-" + cause, 1);
      } finally {
        due.countDown();
        // The striker may interrupt this thread.
        while (striker != null && !striker.isDone()) {
          var _ = Thread.interrupted();
          LockSupport.parkNanos(50_000);
        }
        var _ = Thread.interrupted();
      }
      if (trial.wasStruck()) {
        tally.add(
            "failed-for-" + (possible.contains(DEVICE_MEMORY) ? DEVICE_MEMORY : HOST_MEMORY), 1);
      }
      tally.add(replays ? "recordings" : "graphs", heddle.rank() == 0 || trial.local ? 1 : 0);
      return striker == null ? this : striker.get();
    }

    /** The close says what it has dropped, of which the trial hears too. */
    private void closeRuntime() {
      try {
        heddle.close();
      } catch (TaskFailedException _) {
        tally.add("reported-by-close", 1);
      } catch (IllegalStateException dropped) {
        assertThat(dropped).hasMessageContaining("unfinished tasks");
        tally.add("reported-by-close", 1);
      }
    }

    private @Nullable FutureTask<?> arm(int steps) {
      var bodiesLeft = new AtomicInteger(own.nextInt(steps / heddle.ranks() + 1));
      long delayNanos = logUniform(own, 100, 2_000_000);
      boolean here = own.nextInt(heddle.ranks()) == heddle.rank() || trial.local;
      boolean atOnce = own.nextInt(fault == DEVICE_MEMORY ? 2 : 16) == 0;
      Thread waiter = Thread.currentThread();
      Runnable strike =
          switch (fault) {
            case CANCEL -> () -> cancel.get().run();
            case INTERRUPT -> waiter::interrupt;
            case CLOSE -> this::closeRuntime;
            case DEVICE_MEMORY -> () -> cuda.set(cudaCall, SoakFault.CUDA_OUT_OF_MEMORY);
            default -> null;
          };
      if (strike == null || !here) {
        return null;
      } else if (atOnce && fault == DEVICE_MEMORY) {
        strike.run();
        return null;
      } else if (atOnce) {
        due.countDown();
      }
      trial.onBody =
          () -> {
            if (bodiesLeft.getAndDecrement() == 0) {
              due.countDown();
            }
          };
      return start(
          false,
          () -> {
            due.await();
            LockSupport.parkNanos(delayNanos);
            strike.run();
            return this;
          });
    }
  }
}
