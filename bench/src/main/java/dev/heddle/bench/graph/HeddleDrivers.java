package dev.heddle.bench.graph;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskSpace;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Heddle's two styles. Opening the graph, making its parcels and closing it are all timed. */
final class HeddleDrivers {
  private static final Layout OUTPUT = Layout.bytes(16);

  private record Cell(int step, int column) {}

  private HeddleDrivers() {}

  /** Ordered tasks over two rows of parcels that take turns, as StarPU's do. */
  static Driver ordered(Heddle heddle) {
    return Driver.timing(
        trial -> heddle.run(graph -> submitInOrder(graph, trial.pattern(), () -> trial)));
  }

  /** A task space over {@code once} parcels, in which one of a task's inputs creates it. */
  static Driver spaces(Heddle heddle) {
    return Driver.timing(trial -> heddle.run(graph -> defineSpace(graph, trial)));
  }

  static void submitInOrder(Graph graph, TaskPattern pattern, Supplier<Trial> trial) {
    List<Parcel<MemorySegment>> even = newRow(graph, pattern.width());
    List<Parcel<MemorySegment>> odd = newRow(graph, pattern.width());
    for (int step = 0; step < pattern.steps(); step++) {
      var previous = step % 2 == 0 ? odd : even;
      var current = step % 2 == 0 ? even : odd;
      for (int column = 0; column < pattern.width(); column++) {
        submit(graph.task("step"), pattern, trial, step, column, previous, current.get(column));
      }
    }
  }

  private static List<Parcel<MemorySegment>> newRow(Graph graph, int width) {
    return IntStream.range(0, width).mapToObj(_ -> graph.parcel("output", OUTPUT)).toList();
  }

  private static void submit(
      Task task,
      TaskPattern pattern,
      Supplier<Trial> trial,
      int step,
      int column,
      List<Parcel<MemorySegment>> previous,
      Parcel<MemorySegment> output) {
    int[] columns = pattern.inputs(step, column);
    List<Access<MemorySegment>> inputs = new ArrayList<>(columns.length);
    for (int from : columns) {
      inputs.add(task.use(read(previous.get(from))));
    }
    Access<MemorySegment> out = task.use(overwrite(output));
    task.run(() -> body(trial.get(), step, column, inputs, out.get()));
  }

  private static void defineSpace(Graph graph, Trial trial) {
    TaskPattern pattern = trial.pattern();
    DataSpace<Cell, MemorySegment> outputs =
        graph
            .dataSpace("output", Cell.class, _ -> OUTPUT)
            .once(cell -> pattern.readers(cell.step(), cell.column()).length);
    TaskSpace<Cell> tasks = graph.taskSpace("step", Cell.class);
    tasks.define(
        (cell, task) -> {
          int[] columns = pattern.inputs(cell.step(), cell.column());
          List<Access<MemorySegment>> inputs = new ArrayList<>(columns.length);
          for (int from : columns) {
            inputs.add(task.use(read(outputs.at(new Cell(cell.step() - 1, from)))));
          }
          Access<MemorySegment> out = task.use(overwrite(outputs.at(cell)));
          task.then(() -> createReaders(tasks, pattern, cell))
              .run(() -> body(trial, cell.step(), cell.column(), inputs, out.get()));
        });
    for (int column = 0; column < pattern.width(); column++) {
      tasks.create(new Cell(0, column));
    }
  }

  /** A task is created by its only input, or else by the one in its own column. */
  private static void createReaders(TaskSpace<Cell> tasks, TaskPattern pattern, Cell cell) {
    int next = cell.step() + 1;
    for (int reader : pattern.readers(cell.step(), cell.column())) {
      if (reader == cell.column() || pattern.inputs(next, reader).length == 1) {
        tasks.create(new Cell(next, reader));
      }
    }
  }

  private static void body(
      Trial trial, int step, int column, List<Access<MemorySegment>> inputs, MemorySegment out) {
    int[] columns = trial.pattern().inputs(step, column);
    for (int i = 0; i < columns.length; i++) {
      MemorySegment in = inputs.get(i).get();
      trial.checkInput(step, columns[i], in.get(JAVA_LONG, 0), in.get(JAVA_DOUBLE, 8));
    }
    out.set(JAVA_DOUBLE, 8, trial.produce(step, column));
    out.set(JAVA_LONG, 0, trial.stamp(step, column));
  }
}
