package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.GraphStalledException;
import dev.heddle.graph.GraphTimeoutException;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.graph.Use;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Runs graphs on this machine's workers. {@link ClusterChecks} runs some of them across ranks. */
final class GraphChecks {
  private static final Layout ONE_LONG = Layout.longs(1);
  private static final int TASKS = 20_000;
  private static final int SIDE = 30;

  private record Cell(int row, int column) {}

  private GraphChecks() {}

  static List<Check> all() {
    return List.of(
        onGraph("graph.ordered", graph -> ordered(graph, 1, TASKS)),
        onGraph("graph.spaces", graph -> spaces(graph, 1, SIDE)),
        new Check("graph.reduce", GraphChecks::reproducibleSum),
        onGraph("graph.halo", graph -> halo(graph, 1)),
        onGraph("graph.failure", GraphChecks::failure),
        onGraph("graph.stall", GraphChecks::stall),
        new Check("graph.deadline", GraphChecks::deadline));
  }

  private static Check onGraph(String name, Consumer<Graph> work) {
    return new Check(
        name,
        () -> {
          try (Heddle heddle = Check.alone().start();
              Graph graph = heddle.graph()) {
            work.accept(graph);
          }
        });
  }

  /** Each task folds one cell into another, so any missed dependency changes the end. */
  static void ordered(Graph graph, int ranks, int tasks) {
    long[] expected = new long[16 * ranks];
    var cells = graph.dataSpace("cell", Integer.class, _ -> ONE_LONG).owner(Owners.cyclic(ranks));
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < tasks; i++) {
      int from = random.nextInt(expected.length);
      int to = (from + random.nextInt(1, expected.length)) % expected.length;
      expected[to] = 31 * expected[to] + expected[from] + 1;
      graph
          .task("fold", i)
          .run(
              read(cells.at(from)),
              update(cells.at(to)),
              (in, out) -> out.set(JAVA_LONG, 0, 31 * load(out) + load(in) + 1));
    }
    for (int i = 0; i < expected.length; i++) {
      require(load(graph.get(cells.at(i))) == expected[i], "cell " + i + " differs from a loop's");
    }
    graph.await();
  }

  /** Counts the monotone paths across a grid, by a wavefront. */
  static void spaces(Graph graph, int ranks, int side) {
    Function<Cell, Place> owner = Owners.cyclic(ranks, cell -> cell.row + 2L * cell.column);
    var paths =
        graph
            .dataSpace("paths", Cell.class, _ -> ONE_LONG)
            .owner(owner)
            .once(cell -> cell.row == side || cell.column == side ? 1 : 2);
    var count = graph.taskSpace("count", Cell.class).owner(owner);
    count.define(
        (cell, task) -> {
          List<Access<MemorySegment>> before = new ArrayList<>();
          if (cell.row > 0) {
            before.add(task.use(read(paths.at(new Cell(cell.row - 1, cell.column)))));
          }
          if (cell.column > 0) {
            before.add(task.use(read(paths.at(new Cell(cell.row, cell.column - 1)))));
          }
          if (cell.row < side) {
            task.then(() -> count.create(new Cell(cell.row + 1, cell.column)));
          }
          task.run(
              overwrite(paths.at(cell)),
              out -> {
                long sum = before.stream().mapToLong(in -> load(in.get())).sum();
                out.set(JAVA_LONG, 0, Math.max(1, sum));
              });
        });
    count.createAll(IntStream.rangeClosed(0, side).mapToObj(x -> new Cell(0, x)).toList());
    long binomial = 1;
    for (int i = 1; i <= side; i++) {
      binomial = binomial * (side + i) / i;
    }
    long counted = load(graph.get(paths.at(new Cell(side, side))));
    require(counted == binomial, "counted " + counted + " paths, not " + binomial);
    graph.await();
  }

  private static void reproducibleSum() {
    try (Heddle heddle = Check.alone().threads(4).start()) {
      sumsAsOneWorkerDoes(heddle, TASKS);
    }
  }

  static void sumsAsOneWorkerDoes(Heddle heddle, int terms) {
    double sum = harmonicSum(heddle, terms);
    require(Math.abs(sum - Math.log(terms) - 0.5772) < 1.0 / terms, "the sum is wrong: " + sum);
    try (Heddle single = Check.alone().threads(1).start()) {
      require(harmonicSum(single, terms) == sum, "the sum's bits differ from one worker's");
    }
  }

  private static double harmonicSum(Heddle heddle, int terms) {
    try (Graph graph = heddle.graph()) {
      Parcel<Double> sum = graph.value(0.0);
      Use<Double> add = reduce(sum, Double::sum);
      for (int i = 1; i <= terms; i++) {
        double term = 1.0 / i;
        Task task = graph.task("term", i).at(Place.rank(i % heddle.ranks()));
        Access<Double> share = task.use(add);
        task.run(() -> share.set(term));
      }
      return graph.get(sum);
    }
  }

  static void halo(Graph graph, int ranks) {
    TiledArray grid = graph.tiles("grid", Layout.longs(SIDE, SIDE), 7, 4);
    grid.owner(Owners.blockCyclic(ranks, 7, 4));
    graph.set(grid, MemorySegment.ofArray(LongStream.range(0, SIDE * SIDE).toArray()));
    for (Box tile : grid.boxes()) {
      Task task = graph.task("inspect", tile);
      Access<MemorySegment> in = task.use(read(grid, tile.grow(2)));
      Box box = in.layout().bounds();
      task.run(
          () -> {
            for (long i = 0; i < box.volume(); i++) {
              long row = box.lower(0) + i / box.extent(1);
              long column = box.lower(1) + i % box.extent(1);
              require(in.get().getAtIndex(JAVA_LONG, i) == row * SIDE + column, "a wrong halo");
            }
          });
    }
    graph.await();
  }

  private static void failure(Graph graph) {
    Parcel<MemorySegment> data = graph.parcel("data", ONE_LONG);
    AtomicBoolean dependantRan = new AtomicBoolean();
    graph.task("broken").run(write(data), out -> out.set(JAVA_LONG, Long.BYTES, 1));
    graph.task("dependant").run(read(data), _ -> dependantRan.set(true));
    TaskFailedException failed = thrownBy(graph, TaskFailedException.class);
    require(failed.taskName().equals("broken"), "the wrong task was blamed");
    require(!dependantRan.get(), "a failed task's dependant ran");
  }

  private static void stall(Graph graph) {
    graph.task("orphan").after(graph.signalSpace("go", Integer.class).once().at(1)).run(() -> {});
    String report = String.valueOf(thrownBy(graph, GraphStalledException.class).getMessage());
    require(report.contains("orphan waits for go[1]"), "the stall is not explained: " + report);
  }

  private static void deadline() {
    try (Heddle heddle = Check.alone().start();
        Graph graph = heddle.graph(Duration.ofMillis(200))) {
      graph.task("endless").after(new CompletableFuture<Void>()).run(() -> {});
      graph.await();
      require(false, "a graph that cannot finish did");
    } catch (GraphTimeoutException expected) {
      // On a slow machine the deadline may strike at submission already, which is as good.
    }
  }

  static <E extends GraphException> E thrownBy(Graph graph, Class<E> expected) {
    try {
      graph.await();
    } catch (GraphException thrown) {
      require(expected.isInstance(thrown), "the wait threw " + thrown);
      return expected.cast(thrown);
    }
    throw new AssertionError("the wait did not throw");
  }

  private static long load(MemorySegment segment) {
    return segment.get(JAVA_LONG, 0);
  }
}
