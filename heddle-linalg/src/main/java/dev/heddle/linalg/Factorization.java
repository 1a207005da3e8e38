package dev.heddle.linalg;

import dev.heddle.graph.Graph;
import dev.heddle.graph.Priority;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.linalg.kernel.Kernels;
import dev.heddle.linalg.kernel.View;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Step;
import dev.heddle.linalg.symbolic.Tile;
import dev.heddle.linalg.symbolic.Tiling;
import dev.heddle.linalg.symbolic.Update;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleConsumer;
import org.jspecify.annotations.Nullable;

/** One numeric factorisation: the plan's steps as a graph of Factor, Solve and Update tasks. */
final class Factorization {
  private static final double LOG_OF_2 = StrictMath.log(2);
  private static final int NONE = Integer.MAX_VALUE;

  /** What one rank's tasks have left outside the parcels, for all ranks to see. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Findings(int valuesHash, int firstBadPivot, double[] logarithms) {}

  private final Ranks ranks;
  private final FactorStorage storage;
  private final FactorPlan plan;
  private final Tiling tiling;
  private final Kernels kernels;
  private final double[] values;
  private final DoubleConsumer progress;
  private final @Nullable DeviceUpdates devices;
  private final long ownCost;

  /** By parcel, the logarithm of the product of L's diagonal; written by its Factor task. */
  private final double[] logarithms;

  /** The first column of L at which one of this rank's tasks met a bad pivot. */
  private final AtomicInteger firstBadPivot = new AtomicInteger(NONE);

  // Guarded by this.
  private long costDone;

  Factorization(
      FactorStorage storage,
      Kernels kernels,
      @Nullable DeviceUpdates devices,
      double[] values,
      DoubleConsumer progress) {
    this.ranks = storage.ranks();
    this.storage = storage;
    this.plan = storage.plan();
    this.tiling = plan.tiling();
    this.kernels = kernels;
    this.devices = devices;
    this.values = values;
    this.progress = progress;
    logarithms = new double[plan.parcelCount()];
    ownCost =
        plan.steps().stream()
            .filter(step -> step.rank() == ranks.own())
            .mapToLong(Step::cost)
            .sum();
  }

  /** Fills the storage, and returns the logarithm of the determinant. */
  double run() {
    TaskFailedException failure = null;
    List<Findings> all;
    try (Graph graph = storage.openGraph()) {
      submitAll(graph);
      int hash = ranks.count() == 1 ? 0 : Arrays.hashCode(values);
      try {
        graph.await();
      } catch (TaskFailedException failed) {
        failure = failed;
      }
      all =
          ranks.gather(graph, Findings.class, new Findings(hash, firstBadPivot.get(), logarithms));
    }
    Ranks.requireAlike(all, Findings::valuesHash, "matrix");
    // The task with the first bad pivot depends on no failed one, so it has run, wherever it was.
    int bad = all.stream().mapToInt(Findings::firstBadPivot).min().orElseThrow();
    if (bad != NONE) {
      throw new NotPositiveDefiniteException(tiling.order()[bad]);
    }
    if (failure != null) {
      throw failure;
    }
    if (ownCost == 0) {
      progress.accept(1);
    }
    double sum = 0;
    for (int parcel = 0; parcel < logarithms.length; parcel++) {
      sum += all.get(plan.placement().ownerOf(parcel)).logarithms[parcel];
    }
    return 2 * sum;
  }

  private void submitAll(Graph graph) {
    DeviceUpdates.Submitter onDevices = devices == null ? null : devices.in(graph, values);
    for (int number = 0; number < plan.steps().size(); number++) {
      Step step = plan.steps().get(number);
      Task task = describe(graph, step);
      var operands =
          Operands.withOutput(task, storage.parcels(), step.reads(), step.parcel(), step.first());
      if (onDevices != null && step.kind() == Step.Kind.UPDATE) {
        task.then(() -> report(step));
        onDevices.submit(task, number, operands, () -> execute(step, operands));
      } else {
        task.run(
            () -> {
              execute(step, operands);
              report(step);
            });
      }
      for (int parcel : step.reads()) {
        if (plan.lastRemoteReaderOf(parcel) == number) {
          graph.dropReplicas(storage.parcels().at(parcel));
        }
      }
    }
  }

  private Task describe(Graph graph, Step step) {
    String name =
        switch (step.kind()) {
          case FACTOR -> "Factor";
          case SOLVE -> "Solve";
          case UPDATE -> "Update";
        };
    Task task = ranks.task(graph, name, step.parcel(), step.rank());
    boolean shared = plan.placement().isShared(step.parcel());
    if (step.kind() != Step.Kind.UPDATE && !step.first()) {
      // Finishing a tile frees the updates of many others.
      task.priority(shared ? Priority.URGENT : Priority.HIGH);
    } else if (shared) {
      // Other ranks wait for these, while a rank's own subtrees can fill its idle time.
      task.priority(plan.placement().canWait(step) ? Priority.LOW : Priority.HIGH);
    }
    return task;
  }

  private void execute(Step step, Operands operands) {
    List<Update> updates = step.updates();
    int[] rows = new int[updates.isEmpty() ? 0 : tiling.maxHeight()];
    int[] columns = new int[rows.length];
    int next = 0;
    for (Tile tile : plan.tilesIn(step.parcel())) {
      View target = storage.rows(operands, tile, tile.rowStart(), tile.rowEnd());
      if (step.first()) {
        plan.assembly().load(tile, values, target.data(), target.origin());
      }
      while (next < updates.size() && updates.get(next).target().number() == tile.number()) {
        update(updates.get(next++), operands, target, rows, columns);
      }
      if (step.kind() != Step.Kind.UPDATE) {
        finish(tile, operands);
      }
    }
  }

  private void update(Update update, Operands operands, View target, int[] rows, int[] columns) {
    View a = storage.rows(operands, update.left(), update.leftStart(), update.leftEnd());
    View b = storage.rows(operands, update.right(), update.rightStart(), update.rightEnd());
    tiling.locateRows(update, rows);
    tiling.locateColumns(update, columns);
    if (isRun(rows, a.rows()) && isRun(columns, b.rows())) {
      kernels.update(target.part(rows[0], columns[0], a.rows(), b.rows()), a, b, update.isLower());
    } else {
      kernels.scatter(target, rows, columns, a, b, update.isLower());
    }
  }

  private static boolean isRun(int[] rising, int count) {
    return rising[count - 1] - rising[0] == count - 1;
  }

  private void finish(Tile tile, Operands operands) {
    View diagonal = storage.diagonalBlock(operands, tiling.diagonalOf(tile.panel()));
    if (tile.isDiagonal()) {
      int failed = kernels.factor(diagonal);
      if (failed >= 0) {
        int column = tile.panel().firstColumn() + failed;
        firstBadPivot.accumulateAndGet(column, Math::min);
        throw new NotPositiveDefiniteException(tiling.order()[column]);
      }
      logarithms[plan.parcelOf(tile)] += logOfDiagonal(diagonal);
    }
    kernels.solve(storage.below(operands, tile), diagonal);
  }

  /** Multiplies with the exponent kept apart, since a logarithm for each entry would be slow. */
  private static double logOfDiagonal(View l) {
    double fraction = 1;
    int exponent = 0;
    for (int i = 0; i < l.rows(); i++) {
      fraction *= l.get(i, i); // A square root, so within 2^±538.
      int shift = Math.getExponent(fraction);
      exponent += shift;
      fraction = Math.scalb(fraction, -shift);
    }
    return StrictMath.log(fraction) + exponent * LOG_OF_2;
  }

  private synchronized void report(Step step) {
    costDone += step.cost();
    progress.accept((double) costDone / ownCost);
  }
}
