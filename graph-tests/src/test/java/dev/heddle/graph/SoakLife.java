package dev.heddle.graph;

import static dev.heddle.graph.SoakFault.CANCEL;
import static dev.heddle.graph.SoakFault.CLOSE;
import static dev.heddle.graph.SoakFault.DEADLINE;
import static dev.heddle.graph.SoakFault.DEVICE_MEMORY;
import static dev.heddle.graph.SoakFault.FULL_HEAP;
import static dev.heddle.graph.SoakFault.HOST_MEMORY;
import static dev.heddle.graph.SoakFault.INTERRUPT;
import static dev.heddle.graph.SoakFault.MEMORY_LIMIT;
import static dev.heddle.graph.SoakFault.NONE;
import static dev.heddle.graph.SoakFault.STACK_END;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.copy.Layout;
import dev.heddle.data.Scope;
import dev.heddle.testkit.device.CudaStandIn;
import dev.heddle.trace.Trace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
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

  private static final Consumer<Runnable> IN_PLACE = Runnable::run;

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
  record Plan(
      long seed,
      int trials,
      int steps,
      Memory memory,
      boolean traced,
      @Nullable SoakFault fault,
      boolean warm) {}

  /** What the ranks in one process share. The full heaps are by the number of their trial. */
  record Shared(
      int ranks,
      @Nullable CudaStandIn cuda,
      SoakTally tally,
      HangWatch watch,
      Map<Integer, FullHeap> heaps) {
    Shared(int ranks, @Nullable CudaStandIn cuda, SoakTally tally, HangWatch watch) {
      this(ranks, cuda, tally, watch, new ConcurrentHashMap<>());
    }
  }

  private final Heddle heddle;
  private final Plan plan;
  private final Shared shared;
  private final @Nullable CudaStandIn cuda;
  private final SoakTally tally;
  private final HangWatch watch;
  private final SplittableRandom random;

  /** A device that could not be given its memory or its kernels is given no more tasks. */
  private volatile boolean hostOnly;

  private int fullHeaps;

  SoakLife(Heddle heddle, Plan plan, Shared shared) {
    this.heddle = heddle;
    this.plan = plan;
    this.shared = shared;
    this.cuda = shared.cuda;
    this.tally = shared.tally;
    this.watch = shared.watch;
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
        if (fullHeaps > 0 && heddle.ranks() > 1) {
          break;
        }
      }
    }
    if (fullHeaps > 0 && heddle.ranks() > 1) {
      recoverAlone();
      return;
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
    count();
  }

  /**
   * A full heap may cost the ranks their connection, so it ends their trials. Each must still run a
   * program alone, and together they must run one or hear why not.
   */
  private void recoverAlone() throws InterruptedException {
    var alone = new RandomTrial(heddle, random.nextLong(), false);
    alone.local = true;
    var together = new RandomTrial(heddle, random.nextLong(), false);
    for (RandomTrial trial : List.of(alone, together)) {
      try {
        trial.runGraph(plan.steps);
      } catch (GraphException thrown) {
        if (trial == together
            && thrown.getCause() instanceof ClusterException
            && FULL_HEAP.explainsFailure(thrown)) {
          tally.add("refused-after-full-heap", 1);
        } else if (plan.memory != Memory.LIMITED || !MEMORY_LIMIT.explainsEnd(thrown, 1)) {
          throw thrown;
        }
      }
    }
    checkAccount(0);
    count();
  }

  private void count() {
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
    SoakFault drawn =
        random.nextBoolean()
            ? NONE
            : List.of(CANCEL, DEADLINE, INTERRUPT, STACK_END).get(random.nextInt(4));
    // A full heap takes as long as a hundred trials.
    drawn = random.nextInt(64) == 0 ? FULL_HEAP : drawn;
    SoakFault fault = plan.fault == null ? drawn : plan.fault;
    // A full heap may retire the devices, and leave some of their native memory allocated.
    boolean spared = !plan.warm || (fault == FULL_HEAP && !heddle.devices().isEmpty());
    return fault.isExhaustion() && spared ? NONE : fault;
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
    Set<SoakFault> forAll =
        EnumSet.of(fault == CLOSE || fault == DEVICE_MEMORY || fault == FULL_HEAP ? fault : NONE);
    if (exhausted) {
      forAll.add(HOST_MEMORY);
    }
    boolean alone = others == 0 && heddle.ranks() == 1 && heddle.devices().isEmpty();
    if (plan.memory == Memory.LIMITED && !(alone && heddle.memoryLimitBytes() >= ENOUGH_BYTES)) {
      forAll.add(MEMORY_LIMIT);
    }
    forAll.remove(NONE);
    String call = SoakFault.CUDA_CALLS.get(random.nextInt(SoakFault.CUDA_CALLS.size()));
    FullHeap heap = fault == FULL_HEAP ? nextFullHeap(1 + others) : null;
    Attempt main = new Attempt(fault, forAll, false, call, heap);
    List<FutureTask<?>> beside = new ArrayList<>();
    for (int i = 0; i < others; i++) {
      // The JDK may never wake a virtual thread that meets a full heap.
      var other =
          new Attempt(
              random.nextBoolean() || heap != null ? NONE : CANCEL, forAll, true, call, heap);
      beside.add(start(random.nextBoolean() && heap == null, other));
    }
    boolean observed = fault != CLOSE && heap == null && random.nextInt(32) == 0;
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

  private FullHeap nextFullHeap(int trialsOfRank) {
    tally.add(SoakTally.FULL_HEAPS, 1);
    int spareBytes = (int) logUniform(random, 8, 32 << 10);
    long nanos = logUniform(random, 20_000_000, 500_000_000);
    return shared.heaps.computeIfAbsent(
        fullHeaps++, _ -> FullHeap.arm(shared.ranks * trialsOfRank, spareBytes, nanos));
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
    private final @Nullable FullHeap heap;
    private final Set<SoakFault> possible;
    private final RandomTrial trial;
    private final CountDownLatch due = new CountDownLatch(1);
    private final AtomicReference<Runnable> cancel = new AtomicReference<>(() -> {});

    Attempt(
        SoakFault fault,
        Set<SoakFault> forAll,
        boolean beside,
        String cudaCall,
        @Nullable FullHeap heap) {
      this.heap = heap;
      this.fault = fault;
      this.cudaCall = cudaCall;
      possible = EnumSet.of(fault);
      possible.addAll(forAll);
      possible.remove(NONE);
      // A task that fails creates none, which only programs with failures allow for.
      boolean withFailures =
          own.nextInt(3) == 0 || possible.stream().anyMatch(SoakFault::failsTasks);
      trial = new RandomTrial(heddle, own.nextLong(), withFailures);
      trial.devices = hostOnly ? List.of() : trial.devices;
      trial.local = beside && heddle.ranks() > 1;
      trial.disturbed = !possible.isEmpty();
      trial.injected = cause -> possible.stream().anyMatch(one -> one.explainsFailure(cause));
      trial.losesDefinitions = possible.stream().anyMatch(SoakFault::isExhaustion);
      trial.dawdles = own.nextInt(4) == 0;
      trial.reportsProgress = own.nextInt(16) == 0;
      trial.onOpen = heap == null ? cancel::set : _ -> heap.noteOpened();
      if (fault == DEADLINE) {
        trial.timeout = Duration.ofNanos(logUniform(own, 10_000, 30_000_000));
      }
    }

    @Override
    public Object call() throws Exception {
      int steps = own.nextInt(1, plan.steps + 1);
      boolean replays = own.nextInt(4) == 0 && !trial.local && plan.trials > 0;
      FutureTask<?> striker = arm(steps);
      if (heap != null) {
        exposeToFullHeap(steps);
      } else if (fault == STACK_END) {
        exposeToStackEnd(replays ? RandomTrial.REPLAYS : steps);
      }
      try {
        if (replays) {
          trial.runReplays();
        } else {
          trial.runGraph(steps);
        }
      } catch (RuntimeException | VirtualMachineError thrown) {
        SoakFault cause =
            possible.stream()
                .filter(
                    one ->
                        one.explainsEnd(thrown, heddle.ranks())
                            || (one.isExhaustion() && followsFailure(thrown)))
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
        var causes = possible.stream().filter(SoakFault::failsTasks).toList();
        tally.add("failed-for-" + causes.getLast(), 1);
      }
      tally.add(replays ? "recordings" : "graphs", heddle.rank() == 0 || trial.local ? 1 : 0);
      return striker == null ? this : striker.get();
    }

    /** A task whose definition failed never read or wrote what it was to. */
    private boolean followsFailure(Throwable thrown) {
      return trial.mayBeStruck(thrown)
          && (thrown instanceof GraphStalledException
              || thrown.toString().contains("ArithmeticException: planned")
              || thrown.toString().contains("too few readers"));
    }

    /** The heap fills up before a random step or body. */
    private void exposeToFullHeap(int steps) {
      var pointsLeft = new AtomicInteger(own.nextInt(steps + steps / heddle.ranks()));
      boolean here = own.nextInt(heddle.ranks()) == heddle.rank();
      Runnable point =
          () -> {
            if (here && fault == FULL_HEAP && pointsLeft.getAndDecrement() <= 0) {
              heap.strike();
            }
          };
      trial.around = heap::expose;
      trial.onBody = point;
      trial.aroundStep =
          step -> {
            point.run();
            step.run();
          };
    }

    private void exposeToStackEnd(int steps) {
      SplittableRandom depths = own.split();
      Consumer<Runnable> deep = work -> StackEnd.run(depths.nextInt(StackEnd.MOST_FRAMES), work);
      boolean here = own.nextInt(heddle.ranks()) == heddle.rank();
      // A rank that failed to open a graph would take its next one for the others' present one.
      if (own.nextBoolean() && heddle.ranks() == 1) {
        trial.around = deep;
      } else if (here) {
        trial.aroundStep = step -> (depths.nextInt(steps) < 3 ? deep : IN_PLACE).accept(step);
      }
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
