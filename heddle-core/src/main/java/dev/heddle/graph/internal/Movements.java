package dev.heddle.graph.internal;

import dev.heddle.cluster.Team;
import dev.heddle.cluster.internal.Movement;
import dev.heddle.cluster.internal.OpenTeam;
import dev.heddle.copy.Field;
import dev.heddle.copy.Layout;
import dev.heddle.copy.internal.FieldTypes;
import dev.heddle.data.Parcel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Describes the collectives that move one parcel of each member. For the submitter. */
public final class Movements {
  private final Collectives collectives;
  private final OpenTeam team;
  private final List<Parcel<MemorySegment>> parcels;
  private final long bytes;

  /** Takes the members' parcels, and throws unless they are laid out alike. */
  public Movements(Graph graph, Team given, IntFunction<Parcel<MemorySegment>> parcelOf) {
    collectives = Collectives.of(graph);
    team = collectives.check(given);
    parcels = IntStream.range(0, team.size()).mapToObj(parcelOf).toList();
    Layout first = parcels.getFirst().layout();
    bytes = first.byteSize();
    for (Parcel<MemorySegment> parcel : parcels) {
      Layout layout = parcel.layout();
      if (layout.byteSize() != bytes || !layout.fields().equals(first.fields())) {
        throw new IllegalArgumentException(
            "A collective's parcels have the same size and fields, but %s is %s and %s is %s"
                .formatted(parcels.getFirst(), first, parcel, layout));
      }
    }
  }

  public List<Task> broadcast(int root) {
    return inPlace("broadcast", Movement.broadcast(team.checkMember(root), bytes));
  }

  public List<Task> reduce(int root, dev.heddle.copy.Reduction operator) {
    return inPlace("reduce", Movement.reduce(team.checkMember(root), bytes, valueType(), operator));
  }

  public List<Task> allReduce(dev.heddle.copy.Reduction operator) {
    return inPlace("allReduce", Movement.allReduce(bytes, valueType(), operator));
  }

  private MemoryLayout valueType() {
    Parcel<MemorySegment> parcel = parcels.getFirst();
    MemoryLayout type = parcel.layout().fields().get(0).type();
    for (Field field : parcel.layout().fields()) {
      if (!field.type().equals(type)) {
        throw new IllegalArgumentException(
            "A team cannot reduce " + parcel + ", whose fields have different types");
      }
    }
    return type;
  }

  private List<Task> inPlace(String name, Movement movement) {
    return collectives.submit(
        name,
        team,
        (member, task) -> {
          Parcel<MemorySegment> parcel = parcels.get(member);
          Use<MemorySegment> change =
              movement.readsAt(member) ? Use.update(parcel) : Use.overwrite(parcel);
          Binding<MemorySegment> data =
              bind(task, movement.writesAt(member) ? change : Use.read(parcel));
          carry(task, new Member.Cargo(movement, data, data));
        });
  }

  public List<Task> allGather(IntFunction<Parcel<MemorySegment>> allOf) {
    Movement movement = Movement.allGather(bytes);
    return collectives.submit(
        "allGather",
        team,
        (member, task) -> {
          Parcel<MemorySegment> all = allOf.apply(member);
          team.checkGathered(bytes, all.layout().byteSize());
          Parcel<MemorySegment> part = parcels.get(member);
          FieldTypes.of(part.layout().fields()).checkAmong(all.layout().fields(), all, part);
          Binding<MemorySegment> own = bind(task, Use.read(part));
          carry(task, new Member.Cargo(movement, own, bind(task, Use.overwrite(all))));
        });
  }

  private static Binding<MemorySegment> bind(TaskNode task, Use<MemorySegment> use) {
    return (Binding<MemorySegment>) task.use(use);
  }

  private static void carry(TaskNode task, Member.Cargo cargo) {
    Member.of(task).cargo = cargo;
    task.run(() -> {});
  }
}
