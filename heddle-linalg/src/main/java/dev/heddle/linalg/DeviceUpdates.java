package dev.heddle.linalg;

import dev.heddle.copy.Layout;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Step;
import dev.heddle.linalg.symbolic.WorkList;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Submits the Update tasks of one plan so that they can run on devices. Immutable. */
final class DeviceUpdates {
  private final FactorPlan plan;
  private final Ranks ranks;
  private final Offload offload;
  private final boolean resident;
  private final List<WorkList> lists;

  DeviceUpdates(FactorPlan plan, Ranks ranks, Offload offload, boolean resident) {
    this.plan = plan;
    this.ranks = ranks;
    this.offload = offload;
    this.resident = resident;
    lists = WorkList.of(plan);
  }

  /** Starts on the graph that factors a matrix with these values. */
  Submitter in(Graph graph, double[] values) {
    return new Submitter(graph, values);
  }

  /** For the graph's own thread. */
  final class Submitter {
    private final Graph graph;
    private final double[] values;
    private final DataSpace<Integer, MemorySegment> parcels;

    private Submitter(Graph graph, double[] values) {
      this.graph = graph;
      this.values = values;
      parcels =
          graph.dataSpace("work list", Integer.class, key -> Layout.ints(lists.get(key).length()));
      if (ranks.count() > 1) {
        parcels.owner(key -> Place.rank(plan.steps().get(key).rank()));
      }
    }

    /**
     * Submits the task of the plan's step with this number. Its index maps and its share of the
     * matrix's values travel in a parcel of their own, which is freed behind it.
     */
    void submit(Task task, int number, Operands operands, Task.Body onHost) {
      Step step = plan.steps().get(number);
      WorkList list = lists.get(number);
      Parcel<MemorySegment> parcel = parcels.at(number);
      graph.set(parcel, step.rank() == ranks.own() ? list.with(values) : MemorySegment.NULL);
      UpdateKernel.offer(task, step, operands, list, Use.read(parcel));
      if (resident) {
        task.resident();
      }
      if (offload == Offload.ALL) {
        task.run();
      } else {
        task.run(onHost);
      }
      graph.free(parcel);
    }
  }
}
