package dev.heddle;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Codec;
import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.Codecs;
import dev.heddle.data.Scope;
import dev.heddle.device.Device;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Recording;
import dev.heddle.graph.Task;
import dev.heddle.machine.Affinity;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.trace.Trace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A runtime: workers, memory for parcels, and a scope for data that outlives graphs. Start one for
 * the application and share it; any thread may call any method, and open graphs take turns on the
 * workers. It holds threads and native memory until it is closed, after which it opens no graph or
 * scope.
 *
 * {@snippet :
 * try (Heddle heddle = Heddle.start()) {
 *   heddle.parallelFor(0, prices.length, i -> prices[i] = price(trades[i]));
 * }
 * }
 */
public sealed interface Heddle extends Scope permits LocalRuntime {
  /** Starts a runtime with the default options and this process's {@link Settings}. */
  static Heddle start() {
    return builder().start();
  }

  /** Returns a builder of a runtime. */
  static Builder builder() {
    return new Builder();
  }

  /**
   * Opens a graph, which the calling thread submits to and must close. It spans all ranks, which
   * must open their graphs in the same order.
   *
   * @throws IllegalStateException if the runtime is closed, or the caller is a task that must not
   *     wait
   */
  Graph graph();

  /**
   * Opens a graph that is cancelled {@code timeout} from now, after which its waits throw {@link
   * dev.heddle.graph.GraphTimeoutException}. The waiting thread runs no tasks, so it wakes on time.
   * A timeout that isn't positive has already passed.
   */
  Graph graph(Duration timeout);

  /**
   * Like {@link #graph()}, for this rank alone, whichever ranks its places name. It can use a
   * shared parcel only if this rank has the contents, and what it writes no other rank sees.
   */
  Graph localGraph();

  /** Like {@link #graph(Duration)}, for this rank alone. */
  Graph localGraph(Duration timeout);

  /** Opens a graph, lets {@code builder} submit to it, waits for it and closes it. */
  default void run(Consumer<? super Graph> builder) {
    try (Graph graph = graph()) {
      builder.accept(graph);
      graph.await();
    }
  }

  /**
   * Records the ordered tasks that {@code builder} submits, with its calls of {@code copy}, {@code
   * set}, {@code free} and {@code dropReplicas}. The builder runs once, and no task runs until the
   * recording is replayed. Like a graph, the recording spans all ranks and belongs to the calling
   * thread.
   *
   * @throws IllegalStateException if the builder uses what cannot be repeated: {@code get}, {@code
   *     await}, {@code future}, {@code close}, a task space, a collective, a {@code once} parcel or
   *     a {@code CompletionStage}. That, like anything else that it throws, leaves all data as it
   *     was.
   */
  Recording record(Consumer<? super Graph> builder);

  /** Opens a scope, for data that several graphs use and that is to be freed before the runtime. */
  Scope scope();

  /**
   * Runs {@code body} for every index from {@code from} up to but excluding {@code to}, in parallel
   * on this rank, and waits. The calling thread starts on the indices at once, and idle workers
   * take over parts of the rest. Loops and {@link #join}s nest, in each other and in tasks. Their
   * bodies cannot open or wait for a graph.
   *
   * @throws dev.heddle.graph.TaskFailedException if the body threw. Its key is the index, as a
   *     {@code Long}; other indices may not have run
   * @throws dev.heddle.graph.GraphCancelledException if the calling thread is interrupted, which it
   *     then stays, or the runtime is closed meanwhile
   */
  void parallelFor(int from, int to, IndexBody body);

  /**
   * Like {@link #parallelFor(int, int, IndexBody)}, for consecutive ranges of {@code grain}
   * indices; the last may be shorter. A failure's key is the first index of its range.
   *
   * @throws IllegalArgumentException if {@code grain} isn't positive
   */
  void parallelFor(long from, long to, long grain, RangeBody body);

  /**
   * Merges a term for every index, in a loop like {@link #parallelFor(int, int, IndexBody)}. The
   * terms keep their order, and are grouped by their number alone, so the result has the same bits
   * on any number of workers.
   *
   * {@snippet :
   * double dot = heddle.parallelReduce(0, n, 0.0, i -> x[i] * y[i], Double::sum);
   * }
   *
   * @param identity what merges with any value to give that value. It is boxed so that a {@code
   *     long} selects the next method.
   * @param merge an associative function of an earlier and a later value
   */
  double parallelReduce(
      int from, int to, Double identity, IntToDoubleFunction term, DoubleBinaryOperator merge);

  /**
   * Like {@link #parallelReduce(int, int, Double, IntToDoubleFunction, DoubleBinaryOperator)}, for
   * longs.
   */
  long parallelReduce(
      int from, int to, long identity, IntToLongFunction term, LongBinaryOperator merge);

  /**
   * Like {@link #parallelReduce(int, int, Double, IntToDoubleFunction, DoubleBinaryOperator)}, for
   * objects. Up to 128 runs of consecutive indices are each added to an object of their own, and
   * those are then merged in order.
   *
   * @param empty makes the object that a run starts with
   * @param merge may change its first argument and return it
   */
  <T> T parallelReduce(
      int from, int to, Supplier<T> empty, Accumulator<T> add, BinaryOperator<T> merge);

  /**
   * Calls two functions, in parallel if a worker is idle, and returns both results. It is cheap
   * enough to use at every level of a recursion. Otherwise it is like a {@linkplain
   * #parallelFor(int, int, IndexBody) loop} of two indices, so neither function may wait for the
   * other.
   *
   * @throws dev.heddle.graph.TaskFailedException if either threw. That of an inner join passes
   *     through as it is.
   */
  <A extends @Nullable Object, B extends @Nullable Object> Joined<A, B> join(
      Callable<A> first, Callable<B> second);

  /** Like {@link #join(Callable, Callable)}, for work without a result. */
  default void join(Task.Body first, Task.Body second) {
    Objects.requireNonNull(first, "first");
    Objects.requireNonNull(second, "second");
    var _ =
        join(
            () -> {
              first.run();
              return true;
            },
            () -> {
              second.run();
              return true;
            });
  }

  /** Returns this runtime's rank, from 0. */
  int rank();

  /** Returns the number of ranks, which is 1 for a runtime on its own. */
  int ranks();

  /** Returns the team whose member {@code r} is rank {@code r}, with that rank's device. */
  Team world();

  /**
   * Makes a team, without waiting for other ranks. Those that have a member make their teams of the
   * same members in the same order.
   *
   * @param members in order. A host stands for its rank's device, where one is needed; a place that
   *     names no rank is on this one.
   * @throws IllegalArgumentException if there is no member or no such rank, or the members on one
   *     rank are several and not all different devices
   */
  Team team(List<Place> members);

  /** Returns the number of this rank's workers, the donating thread included. */
  int workers();

  /** Returns this rank's devices, which may be none. The first use of any opens them. */
  List<Device> devices();

  /** Returns the most bytes that parcels and tasks may hold of native memory, wrapped aside. */
  long memoryLimitBytes();

  /** Returns the counters as they are now. */
  Statistics statistics();

  /**
   * Says what the open graphs of all ranks are doing: which tasks run, with their stack traces,
   * what is on a device or in transit, and what waits for what, root causes first. The text is for
   * people; its size is bounded, and its form may change.
   *
   * <p>One rank alone calls this, at any time, and the graphs go on meanwhile. The others have five
   * seconds to answer, and those that don't are named. An interrupt ends that wait, and is kept.
   */
  String snapshot();

  /** Like {@link #snapshot()}, with this much time for the other ranks to answer. */
  String snapshot(Duration timeout);

  /**
   * Returns the seed of the order of tasks, if the runtime is in {@linkplain Builder#checking
   * checking mode}.
   */
  OptionalInt checkingSeed();

  /**
   * Starts tracing the tasks that are submitted from now on, in every graph. With several ranks,
   * each starts and stops the same traces.
   *
   * @throws IllegalStateException if the last trace has not been stopped, or the runtime is closed
   */
  void startTrace();

  /**
   * Ends the trace and returns it, however its graphs ended. On rank 0 it has all ranks, for which
   * this waits as long as the setting {@code rank-timeout} at most; on another, only that rank.
   *
   * @throws IllegalStateException if no trace has been started, or the runtime is closed
   */
  Trace stopTrace();

  /**
   * Cancels the open graphs, waits for their running bodies, frees the data of every scope and
   * stops the workers. With several ranks, it waits until all are closing. Closing again does
   * nothing.
   *
   * @throws ClusterException if the ranks have lost each other, or this one missed a collective;
   *     this runtime is closed all the same
   * @throws java.io.UncheckedIOException if, likewise, the trace or report could not be written
   * @throws dev.heddle.graph.TaskFailedException if, likewise, an open graph had a failure that no
   *     wait has thrown
   * @throws IllegalStateException if, likewise, an open graph had unfinished tasks and was not
   *     cancelled; or, closing nothing, if called from one of this runtime's tasks
   */
  @Override
  void close();

  /** The body of a parallel loop over indices. */
  @FunctionalInterface
  interface IndexBody {
    /** Does the work of one index. */
    void run(int index) throws Exception;
  }

  /** Adds one index to a partial result of a reduction. */
  @FunctionalInterface
  interface Accumulator<T> {
    /** Returns the result with the index added, which may be the same object, changed. */
    T add(T partial, int index) throws Exception;
  }

  /** The results of a {@link #join(Callable, Callable) join}. */
  final class Joined<A extends @Nullable Object, B extends @Nullable Object> {
    private final A first;
    private final B second;

    Joined(A first, B second) {
      this.first = first;
      this.second = second;
    }

    /** Returns the result of the first function. */
    public A first() {
      return first;
    }

    /** Returns the result of the second function. */
    public B second() {
      return second;
    }
  }

  /** The body of a parallel loop over ranges. */
  @FunctionalInterface
  interface RangeBody {
    /** Does the work of the indices from {@code from} up to but excluding {@code to}. */
    void run(long from, long to) throws Exception;
  }

  /**
   * What each rank of {@link Builder#runOnRanks} runs.
   *
   * @param <T> the type of a rank's result
   */
  @FunctionalInterface
  interface RankProgram<T extends @Nullable Object> {
    /** Runs one rank on its runtime, which is closed afterwards. */
    T run(Heddle heddle) throws Exception;
  }

  /**
   * Options for a runtime. Each overrides the setting of the same name. A negative number, or a
   * window or device memory of 0, gives an {@link IllegalArgumentException}. Reusable, by one
   * thread at a time.
   */
  final class Builder {
    private final Map<String, String> options = new LinkedHashMap<>();
    private Codecs codecs = Codecs.standard();
    private @Nullable Settings settings;

    private Builder() {}

    /**
     * Sets the number of workers, the donating thread included. The default, 0, fits the machine.
     */
    public Builder threads(int count) {
      return atLeast(0, "threads", count);
    }

    /**
     * Says whether the thread that calls {@link #start} runs a graph's tasks while it waits for
     * that graph without a deadline, and whether any thread works on the loops that it calls. By
     * default they do.
     */
    public Builder donate(boolean enabled) {
      options.put("donate", String.valueOf(enabled));
      return this;
    }

    /** Sets how tightly workers are tied to CPUs, by default {@link Affinity#NODE}. */
    public Builder affinity(Affinity affinity) {
      options.put("affinity", affinity.name().toLowerCase(Locale.ROOT));
      return this;
    }

    /**
     * Caps {@link Heddle#memoryLimitBytes}, by default at four fifths of the memory that the
     * largest heap leaves to the process.
     */
    public Builder memoryLimit(long bytes) {
      return atLeast(0, "memory-limit", bytes);
    }

    /**
     * Sets how many tasks of a graph may be unfinished before submission waits: by default 4,096,
     * or 512 for each worker if that is more.
     */
    public Builder window(int tasks) {
      return atLeast(1, "window", tasks);
    }

    /**
     * Chooses the devices: {@code none}; {@code auto}, the default, for whatever the back ends on
     * the class or module path find; or {@code cuda} or {@code opencl}, which {@link #start} then
     * insists on.
     */
    public Builder device(String choice) {
      options.put("device", Objects.requireNonNull(choice, "choice"));
      return this;
    }

    /** Caps the memory used on each device. Parcels beyond it are evicted to the host. */
    public Builder deviceMemory(long bytes) {
      return atLeast(1, "device-memory", bytes);
    }

    /**
     * Says whether the runtime is one rank of an MPI job: {@code none}; {@code mpi}, which {@link
     * #start} then insists on; or {@code auto}, the default, which insists on it if a launcher
     * started several processes. Joining needs {@code heddle-mpi} on the class or module path.
     * Every rank starts the runtimes that join in the same order.
     */
    public Builder cluster(String choice) {
      options.put("cluster", Objects.requireNonNull(choice, "choice"));
      return this;
    }

    /**
     * Turns checking mode on or off. It runs each graph's tasks one at a time in a random order,
     * and fails a task that uses a segment kept from an earlier one, touches wrapped memory that
     * overlaps, changes an input on a device, or leaves an output unwritten. It is slow, and off
     * unless a {@link #checkingSeed} is given.
     */
    public Builder checking(boolean enabled) {
      options.put("checking", String.valueOf(enabled));
      return this;
    }

    /** Turns checking mode on, unless it is turned off, with the order that this seed gives. */
    public Builder checkingSeed(int seed) {
      return atLeast(0, "checking-seed", seed);
    }

    /** Lets keys and objects of a type cross between ranks. Every rank registers the same types. */
    public <T> Builder codec(Class<T> type, Codec<T> codec) {
      codecs =
          codecs.with(Objects.requireNonNull(type, "type"), Objects.requireNonNull(codec, "codec"));
      return this;
    }

    /**
     * Traces the runtime's whole life, and has rank 0 {@linkplain Trace#writeJson write the trace}
     * when the runtime closes. {@link #start} refuses a file that it could not write.
     */
    public Builder trace(Path file) {
      options.put("trace", file.toString());
      return this;
    }

    /** Like {@link #trace}, for the {@linkplain Trace#writeReport report}. */
    public Builder report(Path file) {
      options.put("report", file.toString());
      return this;
    }

    /** Takes the remaining options from these settings, rather than from {@link Settings#load}. */
    public Builder settings(Settings settings) {
      this.settings = Objects.requireNonNull(settings, "settings");
      return this;
    }

    private Builder atLeast(long least, String option, long value) {
      if (value < least) {
        throw new IllegalArgumentException(
            option + " must be at least " + least + ", but is " + value);
      }
      options.put(option, String.valueOf(value));
      return this;
    }

    /**
     * Starts the runtime. Its threads are daemons.
     *
     * @throws IllegalArgumentException if a setting cannot be read
     * @throws dev.heddle.device.DeviceException if a back end was named and has no device
     * @throws ClusterException if there is a job to join, and that fails
     */
    public Heddle start() {
      return LocalRuntime.start(allSettings(), codecs);
    }

    /**
     * Runs a program on several ranks inside this process, with no MPI, and waits for them. Each
     * rank has a thread and a runtime of its own, with these options; by default they share the
     * machine's cores and memory. The settings {@code message-delay} and {@code message-seed} delay
     * and reorder their messages.
     *
     * <p>If a rank's program throws, the other ranks' waits fail, and those that still run a second
     * later are interrupted. This method then throws that exception, with the other ranks' as
     * suppressed ones; a checked exception comes as the cause of a {@link
     * java.util.concurrent.CompletionException}. An interrupt of the caller ends the ranks
     * likewise, and is kept.
     *
     * @return the results, by rank
     * @throws IllegalArgumentException if {@code ranks} isn't positive, or a setting cannot be read
     */
    public <T extends @Nullable Object> List<T> runOnRanks(int ranks, RankProgram<T> program) {
      if (ranks < 1) {
        throw new IllegalArgumentException("ranks must be at least 1, but is " + ranks);
      }
      Objects.requireNonNull(program, "program");
      return new InProcessJob<>(allSettings(), codecs, program).run(ranks);
    }

    private Settings allSettings() {
      Settings all = Objects.requireNonNullElseGet(settings, Settings::load);
      for (var option : options.entrySet()) {
        all = all.with(option.getKey(), option.getValue());
      }
      return all;
    }
  }
}
