package dev.heddle.graph;

import static dev.heddle.graph.RandomProgram.FIRST_OBJECT;
import static dev.heddle.graph.RandomProgram.FIRST_TILE;
import static dev.heddle.graph.RandomProgram.PARCELS;
import static dev.heddle.graph.RandomProgram.isObject;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Device;
import dev.heddle.device.Grid;
import dev.heddle.graph.RandomProgram.Affine;
import dev.heddle.graph.RandomProgram.Usage;
import dev.heddle.graph.RandomProgram.Work;
import dev.heddle.machine.Place;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** Runs a random program as a graph. */
final class RandomProgramRun {
  private static final Layout PAIR = Layout.longs(2);
  private static final int TILES = PARCELS - FIRST_TILE;
  private static final List<Priority> PRIORITIES = List.of(Priority.values());
  static final int MOST_SUPPRESSED = 7;

  @SuppressWarnings("UnnecessaryLambda") // one object, so that contributions share a tree
  private static final BinaryOperator<Object> MERGE =
      (left, right) -> {
        Affine merged = decode(left).then(decode(right));
        return left instanceof MemorySegment segment ? encode(segment, merged) : merged;
      };

  /** The answer of a wait that reported an {@link #injected} failure. */
  static final String INJECTED = "injected";

  final long[] seen;
  final List<Object> answers = new ArrayList<>();

  /** How many bodies started while another was running. */
  final AtomicInteger overlaps = new AtomicInteger();

  final AtomicInteger bodies = new AtomicInteger();

  /** Whether the tasks that are planned to fail do. */
  volatile boolean plannedFailures = true;

  /** Tells the causes of the failures that may come besides. */
  Predicate<Throwable> injected = _ -> false;

  /** Whether a wait has reported one. */
  boolean struck;

  /** Whether a wait had more failures than it reports. */
  boolean mayHideFailures;

  /** Whether some bodies sleep, which finds more wrong orders and takes longer. */
  boolean dawdles;

  Runnable onBody = () -> {};

  Consumer<Runnable> aroundStep = Runnable::run;

  private final AtomicInteger running = new AtomicInteger();
  private Graph graph;
  private final int ranks;
  private final List<Device> devices;

  /** Where the tasks that may run on a device leave what they saw. */
  private final DataSpace<Integer, MemorySegment> hashes;

  private final List<Work> all = new ArrayList<>();
  private final DataSpace<Integer, MemorySegment> natives;
  private final DataSpace<Integer, MemorySegment> once;
  private final List<Parcel<Affine>> objects;
  private final TiledArray columns;
  private final Map<Integer, Task> submitted = new HashMap<>();

  /**
   * Makes the program's data, with its rewritable parcels in {@code scope}. On several ranks, most
   * tasks and parcels get a place.
   */
  RandomProgramRun(
      RandomProgram program, Graph graph, Scope scope, List<Device> devices, int ranks) {
    this.graph = graph;
    this.ranks = ranks;
    this.devices = devices;
    boolean recorded = program.steps.isEmpty();
    hashes = (recorded ? scope : graph).dataSpace("hash", Integer.class, _ -> Layout.longs(1));
    if (!recorded) {
      hashes.once();
    }
    seen = new long[program.tasks];
    natives = scope.dataSpace("native", Integer.class, _ -> PAIR);
    once = graph.dataSpace("once", Integer.class, _ -> PAIR).once(program.onceReaders::get);
    objects = List.of(scope.value(Affine.ZERO), scope.value(Affine.ZERO));
    Layout table = Layout.longs(2, TILES);
    columns = scope.tiles("columns", table.allocate(Arena.ofAuto()), table, 2, 1);
    if (ranks > 1) {
      natives.owner(key -> key == 0 ? Place.host() : rankOf(key));
      once.owner(key -> key % 7 == 0 ? Place.host() : rankOf(key));
    }
  }

  void submitAll(Graph target, List<RandomProgram.Step> steps) {
    graph = target;
    for (RandomProgram.Step step : steps) {
      aroundStep.accept(() -> take(step));
    }
  }

  private void take(RandomProgram.Step step) {
    switch (step) {
      case Work work -> submit(work);
      case RandomProgram.Space space -> submit(space.tasks());
      case RandomProgram.Get get -> get(graph::get, get.parcel());
      case RandomProgram.Put put -> set(graph::set, put);
      case RandomProgram.Free free -> graph.free(natives.at(free.parcel()));
      case RandomProgram.Await _ -> await(graph::await);
    }
  }

  /** Learns what the tasks that may have run on a device saw. */
  void fetchHashes(Function<Parcel<MemorySegment>, MemorySegment> getter) {
    for (int id : all.stream().filter(this::isOffered).map(Work::id).toList()) {
      try {
        seen[id] = getter.apply(hashes.at(id)).get(JAVA_LONG, 0);
      } catch (TaskFailedException skipped) {
        seen[id] = 0;
        var _ = failed(skipped, SequentialModel.FAILED);
      }
    }
  }

  private Place rankOf(int number) {
    return Place.rank(Math.floorMod(RandomProgram.mix(seen.length, number), ranks));
  }

  void get(Function<Parcel<Object>, Object> getter, int parcel) {
    try {
      answers.add(decode(getter.apply(parcel(parcel))));
    } catch (TaskFailedException e) {
      answers.add(failed(e, SequentialModel.FAILED));
    } catch (IllegalStateException e) {
      if (!isReadOfFreed(e)) {
        throw e;
      }
      answers.add(SequentialModel.FAILED);
    }
  }

  private static boolean isReadOfFreed(Throwable cause) {
    return cause.toString().endsWith("has been freed, and nothing has written it since");
  }

  void await(Runnable wait) {
    try {
      wait.run();
      answers.add("finished");
    } catch (TaskFailedException e) {
      answers.add(failed(e, "failed"));
    }
  }

  private Object failed(TaskFailedException failure, Object answer) {
    for (Throwable other : failure.getSuppressed()) {
      if (other instanceof TaskFailedException also) {
        var _ = failed(also, answer);
      }
    }
    mayHideFailures |= failure.getSuppressed().length >= MOST_SUPPRESSED;
    if (failure.getCause().toString().equals("java.lang.ArithmeticException: planned")
        || isReadOfFreed(failure.getCause())) {
      return answer;
    }
    if (injected.test(failure.getCause())) {
      struck = true;
      return INJECTED;
    }
    throw failure;
  }

  void set(BiConsumer<Parcel<Object>, Object> setter, RandomProgram.Put put) {
    MemorySegment pair = encode(MemorySegment.ofArray(new long[2]), put.value());
    try {
      setter.accept(parcel(put.parcel()), isObject(put.parcel()) ? put.value() : pair);
    } catch (TaskFailedException e) {
      // It fails on the rank that had no memory, and that rank must still make the others' calls.
      if (!injected.test(e.getCause())) {
        throw e;
      }
      struck = true;
    }
  }

  private void submit(Work work) {
    all.add(work);
    Task task = graph.task("ordered", work.id());
    if (work.link() >= 0) {
      task.after(submitted.get(work.link()));
    }
    submitted.put(work.id(), describe(work, task));
  }

  private void submit(List<Work> members) {
    all.addAll(members);
    TaskSpace<Work> space = graph.taskSpace("keyed", Work.class);
    if (ranks > 1 && members.size() % 2 == 0) {
      space.owner(work -> rankOf(-work.id()));
    }
    space.define(
        (work, task) -> {
          task.then(() -> space.createAll(createdBy(work.id(), members)));
          describe(work, task);
        });
    space.createAll(createdBy(-1, members).reversed());
  }

  private static List<Work> createdBy(int creator, List<Work> members) {
    return members.stream().filter(member -> member.link() == creator).toList();
  }

  private Task describe(Work work, Task task) {
    List<Access<Object>> accesses = work.uses().stream().map(use -> task.use(use(use))).toList();
    task.priority(PRIORITIES.get(work.flavour() % 4));
    if (ranks > 1 && work.id() % 3 > 0) {
      task.at(rankOf(work.id()));
    }
    if (isOffered(work)) {
      return offer(work, task, accesses);
    }
    if (work.flavour() == 0) {
      task.blocking();
    }
    return task.run(() -> body(work, accesses));
  }

  private boolean isOffered(Work work) {
    return !devices.isEmpty() && work.flavour() >= 16 && RandomKernel.canRun(work);
  }

  private Task offer(Work work, Task task, List<Access<Object>> accesses) {
    Access<MemorySegment> hash = task.use(Use.write(hashes.at(work.id())));
    Object[] arguments = RandomKernel.arguments(work, accesses, hash);
    Place place = devices.get(work.id() % devices.size()).place();
    Grid one = Grid.of(1, 1);
    return switch (work.flavour() / 8) {
      case 2 -> task.at(place).kernel(RandomKernel.STEP, one, arguments).run();
      case 3, 4 -> task.at(place).kernel(RandomKernel.STEP, one, arguments).resident().run();
      case 5 ->
          task.launch(stream -> stream.launch(RandomKernel.STEP, one, onDevice(arguments))).run();
      default ->
          task.kernel(RandomKernel.STEP, one, arguments)
              .run(
                  () -> {
                    body(work, accesses);
                    hash.get().set(JAVA_LONG, 0, seen[work.id()]);
                  });
    };
  }

  private static Object[] onDevice(Object[] arguments) {
    return Arrays.stream(arguments)
        .map(a -> a instanceof Access<?> in ? in.onDevice() : a)
        .toArray();
  }

  @SuppressWarnings("unchecked")
  private Use<Object> use(Usage use) {
    int index = use.parcel();
    Use<?> declared =
        switch (use.mode()) {
          case READ -> Use.read(parcel(index));
          case READ_BOX ->
              Use.read(columns, Box.range(-1, 9).by(index - FIRST_TILE, index - FIRST_TILE + 2));
          case WRITE -> Use.write(parcel(index));
          case UPDATE -> Use.update(parcel(index));
          case COMMUTE -> Use.commute(parcel(index));
          case REDUCE -> Use.reduce(parcel(index), MERGE);
          case SCRATCH -> Use.scratch(PAIR);
          case READ_ONCE -> Use.read(once.at(index));
          case WRITE_ONCE -> Use.write(once.at(index));
          case TAKE -> Use.take(once.at(index), once.at(use.other()));
        };
    return (Use<Object>) declared;
  }

  @SuppressWarnings("unchecked")
  private Parcel<Object> parcel(int index) {
    Parcel<?> parcel =
        index < FIRST_OBJECT
            ? natives.at(index)
            : isObject(index)
                ? objects.get(index - FIRST_OBJECT)
                : columns.tile(0, index - FIRST_TILE);
    return (Parcel<Object>) parcel;
  }

  private void body(Work work, List<Access<Object>> accesses) {
    if (running.getAndIncrement() > 0) {
      overlaps.incrementAndGet();
    }
    bodies.incrementAndGet();
    onBody.run();
    try {
      if (dawdles && work.flavour() % 16 == 1) {
        // Lets a task that should have waited for this one overtake it.
        LockSupport.parkNanos(20_000);
      }
      seen[work.id()] = readAll(work, accesses);
      if (work.fails() && plannedFailures) {
        throw new ArithmeticException("planned");
      }
      writeAll(work, accesses, Affine.of(seen[work.id()]));
    } finally {
      running.decrementAndGet();
    }
  }

  private static long readAll(Work work, List<Access<Object>> accesses) {
    long hash = work.id() + 1L;
    for (int i = 0; i < accesses.size(); i++) {
      switch (work.uses().get(i).mode()) {
        case READ, UPDATE, READ_ONCE, TAKE -> hash = decode(accesses.get(i).get()).mixInto(hash);
        case READ_BOX -> {
          long[] box = ((MemorySegment) accesses.get(i).get()).toArray(JAVA_LONG);
          hash = new Affine(box[1], box[3]).mixInto(new Affine(box[0], box[2]).mixInto(hash));
        }
        default -> {}
      }
    }
    return hash;
  }

  private void writeAll(Work work, List<Access<Object>> accesses, Affine result) {
    for (int i = 0; i < accesses.size(); i++) {
      Usage use = work.uses().get(i);
      Access<Object> access = accesses.get(i);
      switch (use.mode()) {
        case WRITE, UPDATE, REDUCE -> store(use.parcel(), access, result);
        case COMMUTE -> {
          Affine old = decode(access.get());
          LockSupport.parkNanos(dawdles && work.flavour() % 8 == 0 ? 1 : 0);
          store(use.parcel(), access, old.plus(result));
        }
        case WRITE_ONCE, TAKE, SCRATCH -> encode((MemorySegment) access.get(), result);
        default -> {}
      }
    }
  }

  private static void store(int parcel, Access<Object> access, Affine value) {
    if (isObject(parcel)) {
      access.set(value);
    } else {
      encode((MemorySegment) access.get(), value);
    }
  }

  private static Affine decode(Object contents) {
    return contents instanceof MemorySegment pair
        ? new Affine(pair.getAtIndex(JAVA_LONG, 0), pair.getAtIndex(JAVA_LONG, 1))
        : (Affine) contents;
  }

  private static MemorySegment encode(MemorySegment pair, Affine value) {
    pair.setAtIndex(JAVA_LONG, 0, value.scale());
    pair.setAtIndex(JAVA_LONG, 1, value.shift());
    return pair;
  }
}
