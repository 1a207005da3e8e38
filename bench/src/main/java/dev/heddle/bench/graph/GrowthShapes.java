package dev.heddle.bench.graph;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskSpace;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The graphs of {@link GrowthSuite}. Each checks its result; most return their size. */
final class GrowthShapes {
  private static final Layout NUMBER = Layout.longs(1);

  private record Cell(int row, int column) {
    static Cell onGrid(int index) {
      return new Cell(index / 1000, index % 1000);
    }
  }

  private final Heddle heddle;

  GrowthShapes(Heddle heddle) {
    this.heddle = heddle;
  }

  /** Returns the nanoseconds for a task that increments the next of some existing parcels. */
  double orderedSweeps(int parcels, int tasks) {
    try (Graph graph = heddle.graph()) {
      var counters = numbers(graph, Cell.class);
      IntConsumer sweep =
          count -> {
            for (int i = 0; i < count; i++) {
              var counter = counters.at(Cell.onGrid(i % parcels));
              graph.task("count").run(update(counter), n -> put(n, get(n) + 1));
            }
            graph.await();
          };
      sweep.accept(parcels);
      long start = System.nanoTime();
      sweep.accept(tasks);
      double nanos = System.nanoTime() - start;
      check(graph, counters.at(Cell.onGrid(parcels - 1)), tasks / parcels + 1);
      return nanos / tasks;
    }
  }

  /** The same for tasks of a space that each read the next of some kept once parcels. */
  double keyedSweeps(int parcels, int tasks) {
    LongAdder seen = new LongAdder();
    try (Graph graph = heddle.graph()) {
      var kept = numbers(graph, Cell.class).once();
      TaskSpace<Integer> fill = graph.taskSpace("fill", Integer.class);
      fill.define((i, task) -> task.run(overwrite(kept.at(Cell.onGrid(i))), n -> put(n, 1)));
      fill.createAll(IntStream.range(0, parcels)::iterator);
      graph.await();
      long start = System.nanoTime();
      TaskSpace<Integer> look = graph.taskSpace("look", Integer.class);
      look.define(
          (i, task) -> task.run(read(kept.at(Cell.onGrid(i % parcels))), n -> seen.add(get(n))));
      look.createAll(IntStream.range(0, tasks)::iterator);
      graph.await();
      double nanos = System.nanoTime() - start;
      check(seen.sum(), tasks);
      return nanos / tasks;
    }
  }

  /** A writer, its readers, and a writer that has to wait for them all. */
  long orderedReaders(int readers) {
    LongAdder seen = new LongAdder();
    heddle.run(
        graph -> {
          var shared = graph.parcel("shared", NUMBER);
          graph.task("before").run(overwrite(shared), n -> put(n, 1));
          for (int i = 0; i < readers; i++) {
            graph.task("read").run(read(shared), n -> seen.add(get(n)));
          }
          graph.task("after").run(overwrite(shared), n -> put(n, 0));
        });
    check(seen.sum(), readers);
    return readers;
  }

  /** Readers that all exist before their parcel's writer does. */
  long keyedReaders(int readers) {
    LongAdder seen = new LongAdder();
    heddle.run(
        graph -> {
          var shared = numbers(graph, Integer.class).once(_ -> readers).at(0);
          TaskSpace<Integer> reading = graph.taskSpace("read", Integer.class);
          reading.define((_, task) -> task.run(read(shared), n -> seen.add(get(n))));
          graph
              .task("write")
              .then(() -> IntStream.range(0, readers).forEach(reading::create))
              .run(overwrite(shared), n -> put(n, 1));
        });
    check(seen.sum(), readers);
    return readers;
  }

  /** Writers of one parcel each, and a task that reads them all. */
  long orderedInputs(int inputs) {
    try (Graph graph = heddle.graph()) {
      var terms = numbers(graph, Integer.class);
      for (int i = 0; i < inputs; i++) {
        graph.task("term").run(overwrite(terms.at(i)), n -> put(n, 1));
      }
      var total = graph.parcel("total", NUMBER);
      sum(graph.task("sum"), terms, inputs, total);
      check(graph, total, inputs);
    }
    return inputs;
  }

  /** The same, with a reader that exists before the writers do. */
  long keyedInputs(int inputs) {
    try (Graph graph = heddle.graph()) {
      var terms = numbers(graph, Integer.class).once(_ -> 1);
      TaskSpace<Integer> term = graph.taskSpace("term", Integer.class);
      term.define((i, task) -> task.run(overwrite(terms.at(i)), n -> put(n, 1)));
      TaskSpace<Integer> sum = graph.taskSpace("sum", Integer.class);
      sum.define((_, task) -> sum(task, terms, inputs, terms.at(inputs)));
      sum.create(0);
      term.createAll(IntStream.range(0, inputs)::iterator);
      check(graph, terms.at(inputs), inputs);
      graph.await();
    }
    return inputs;
  }

  private static void sum(
      Task task, DataSpace<Integer, MemorySegment> terms, int count, Parcel<MemorySegment> total) {
    var inputs = IntStream.range(0, count).mapToObj(i -> task.use(read(terms.at(i)))).toList();
    task.run(overwrite(total), n -> put(n, inputs.stream().mapToLong(in -> get(in.get())).sum()));
  }

  private static <K> DataSpace<K, MemorySegment> numbers(Graph graph, Class<K> keyType) {
    return graph.dataSpace("number", keyType, _ -> NUMBER);
  }

  private static long get(MemorySegment number) {
    return number.get(JAVA_LONG, 0);
  }

  private static void put(MemorySegment number, long value) {
    number.set(JAVA_LONG, 0, value);
  }

  private static void check(Graph graph, Parcel<MemorySegment> number, long expected) {
    check(get(graph.get(number)), expected);
  }

  private static void check(long actual, long expected) {
    if (actual != expected) {
      throw new IllegalStateException("The graph gave " + actual + ", not " + expected);
    }
  }
}
