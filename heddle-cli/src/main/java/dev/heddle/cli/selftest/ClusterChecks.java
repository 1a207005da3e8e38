package dev.heddle.cli.selftest;

import static dev.heddle.cli.selftest.Check.require;
import static dev.heddle.cli.selftest.DeviceChecks.ADD;
import static dev.heddle.cli.selftest.DeviceChecks.GRID;
import static dev.heddle.cli.selftest.DeviceChecks.requireInts;
import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heddle.Heddle;
import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Field;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.graph.Access;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.Task;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/** The {@code cluster.} checks: graphs that span the ranks. Every rank checks the answers. */
final class ClusterChecks {
  private static final int TASKS = 500;

  /** Larger than any one message or staging buffer, and no multiple of either. */
  private static final int LARGE_INTS = 6_000_011;

  /** How many numbers of a large parcel each rank changes. */
  private static final int STAMPS = 500;

  private record Stop(int rank, String remark) {}

  private record Journey(List<Stop> stops) {}

  private ClusterChecks() {}

  static List<Check> all(RankChecks ranks) {
    return List.of(
        ranks.onHosts("cluster.ordered", ClusterChecks::ordered),
        ranks.onHosts(
            "cluster.spaces", inGraph((graph, all) -> GraphChecks.spaces(graph, all, 12))),
        ranks.onHosts("cluster.reduce", heddle -> GraphChecks.sumsAsOneWorkerDoes(heddle, TASKS)),
        ranks.onHosts("cluster.halo", inGraph(GraphChecks::halo)),
        ranks.onHosts("cluster.objects", ClusterChecks::objects),
        ranks.onHosts("cluster.fields", inGraph(ClusterChecks::fields)),
        ranks.onHosts("cluster.large", inGraph(ClusterChecks::large)),
        ranks.onHosts("cluster.failure", inGraph(ClusterChecks::failure)),
        ranks.onHosts("cluster.withheld", ClusterChecks::withheld),
        ranks.onDevices("cluster.devices", ClusterChecks::devices));
  }

  private static RankChecks.Work inGraph(ObjIntConsumer<Graph> work) {
    return heddle -> heddle.run(graph -> work.accept(graph, heddle.ranks()));
  }

  private static void ordered(Heddle heddle) {
    int tasks = Math.max(TASKS, 50 * heddle.ranks());
    heddle.run(graph -> GraphChecks.ordered(graph, heddle.ranks(), tasks));
    long own = heddle.statistics().tasks();
    require(0 < own && own < tasks, "this rank ran " + own + " of " + tasks + " tasks");
  }

  /** A record that needs no codec goes round the ranks, and each one signs it. */
  private static void objects(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      Parcel<Journey> journey = graph.value(new Journey(List.of()));
      List<Stop> expected = new ArrayList<>();
      for (int rank = heddle.ranks() - 1; rank >= 0; rank--) {
        String remark = "größe \"" + rank + "\"";
        expected.add(new Stop(rank, remark));
        Task task = graph.task("sign", rank).at(Place.rank(rank));
        Access<Journey> soFar = task.use(update(journey));
        task.run(
            () -> {
              List<Stop> stops = new ArrayList<>(soFar.get().stops);
              stops.add(new Stop(heddle.rank(), remark));
              soFar.set(new Journey(List.copyOf(stops)));
            });
      }
      List<Stop> stops = graph.get(journey).stops;
      require(stops.equals(expected), "the object came back as " + stops);
      graph.await();
    }
  }

  /** Each rank's table is copied to the next rank in another layout, and read there in part. */
  private static void fields(Graph graph, int ranks) {
    Fields fields = Fields.uniform(1_000, JAVA_INT);
    Fields some = fields.select(IntStream.range(0, 1_000).filter(i -> i * i % 11 < 4).toArray());
    Box box = Box.of(9);
    Layout byField = Layout.structOfArrays(fields, box);
    Layout byPoint = Layout.arrayOfStructs(fields, box);
    var tables = graph.dataSpace("table", Integer.class, _ -> byField).owner(Owners.cyclic(ranks));
    var copies = graph.dataSpace("copy", Integer.class, _ -> byPoint).owner(Owners.cyclic(ranks));
    CopyPlan plan = CopyPlan.of(byField, byPoint);
    for (int rank = 0; rank < ranks; rank++) {
      int origin = rank;
      graph
          .task("fill", rank)
          .run(
              write(tables.at(rank)),
              table -> {
                for (Field field : fields) {
                  for (int point = 0; point < box.volume(); point++) {
                    byField.field(field.id()).asInt().set(table, point, mark(origin, field, point));
                  }
                }
              });
      graph.copy(tables.at(rank), copies.at(rank + 1), plan);
      inspect(graph, rank + 1, ranks, copies.at(rank + 1), fields, origin);
      inspect(graph, rank + 1, ranks, tables.at(rank), some, origin);
    }
  }

  private static void inspect(
      Graph graph, int rank, int ranks, Parcel<MemorySegment> table, Fields fields, int origin) {
    Task task = graph.task("inspect", origin).at(Place.rank(rank % ranks));
    Access<MemorySegment> in = task.use(read(table, fields));
    task.run(
        () -> {
          for (Field field : fields) {
            for (int point = 0; point < in.layout().bounds().volume(); point++) {
              int found = in.layout().field(field.id()).asInt().get(in.get(), point);
              require(found == mark(origin, field, point), "field " + field.id() + " is wrong");
            }
          }
        });
  }

  private static int mark(int rank, Field field, int point) {
    return (rank * 1_000 + field.id()) * 10 + point;
  }

  /** The last rank writes a large parcel, rank 0 changes it, and all read it. */
  private static void large(Graph graph, int ranks) {
    Parcel<MemorySegment> numbers = graph.parcel("numbers", Layout.ints(LARGE_INTS));
    graph
        .task("count")
        .at(Place.rank(ranks - 1))
        .run(
            overwrite(numbers),
            out -> IntStream.range(0, LARGE_INTS).forEach(i -> out.setAtIndex(JAVA_INT, i, i)));
    graph.task("change").at(Place.rank(0)).run(update(numbers), all -> all.set(JAVA_INT, 0, -1));
    int[] expected = IntStream.range(0, LARGE_INTS).toArray();
    expected[0] = -1;
    requireInts("a large parcel", graph.get(numbers), expected);
  }

  private static void failure(Graph graph, int ranks) {
    Parcel<MemorySegment> data = graph.parcel("data", Layout.ints(1));
    AtomicBoolean dependantRan = new AtomicBoolean();
    graph
        .task("broken")
        .at(Place.rank(ranks - 1))
        .run(
            write(data),
            _ -> {
              throw new ArithmeticException("on purpose");
            });
    graph.task("dependant").at(Place.rank(0)).run(read(data), _ -> dependantRan.set(true));
    TaskFailedException failed = GraphChecks.thrownBy(graph, TaskFailedException.class);
    require(
        failed.taskName().equals("broken")
            && failed.rank() == ranks - 1
            && String.valueOf(failed.getCause()).contains("on purpose"),
        "the failure is reported as: " + failed.getMessage());
    require(!dependantRan.get(), "a failed task's dependant ran");

    graph.task("mend").at(Place.rank(ranks - 1)).run(write(data), out -> out.set(JAVA_INT, 0, 7));
    requireInts("a task after the failure", graph.get(data), 7);
  }

  /** The last rank leaves out a task whose output rank 0 waits for. */
  private static void withheld(Heddle heddle) {
    int culprit = heddle.ranks() - 1;
    try (Graph graph = heddle.graph()) {
      Parcel<MemorySegment> data = graph.parcel("data", Layout.ints(1));
      if (heddle.rank() != culprit) {
        graph.task("withheld").at(Place.rank(culprit)).run(write(data), out -> out.fill((byte) 1));
      }
      graph.task("waiting").at(Place.rank(0)).run(read(data), _ -> {});
      graph.await();
    } catch (GraphException | ClusterException thrown) {
      String report = String.valueOf(thrown.getMessage());
      require(
          report.contains("withheld") && report.matches("(?is).*rank " + culprit + "\\b.*"),
          "the report names not both the task and its rank: " + report);
      return;
    }
    throw new AssertionError("the wait did not throw");
  }

  /** A parcel goes from device to device round the ranks, twice. */
  private static void devices(Heddle heddle) {
    int count = LARGE_INTS / 2;
    int stride = count / STAMPS;
    int[] expected = IntStream.range(0, count).toArray();
    try (Graph graph = heddle.graph()) {
      Parcel<MemorySegment> numbers = graph.parcel("numbers", Layout.ints(count));
      graph.set(numbers, MemorySegment.ofArray(expected));
      for (int hop = 0; hop < 2 * heddle.ranks(); hop++) {
        graph
            .task("add", hop)
            .at(Place.device(0).onRank(hop % heddle.ranks()))
            .kernel(ADD, GRID, update(numbers), STAMPS, (long) stride, 1 + hop)
            .run();
        for (int i = 0; i < STAMPS; i++) {
          expected[i * stride] += 1 + hop;
        }
      }
      requireInts("a parcel that visited every rank's device", graph.get(numbers), expected);
      graph.await();
    }
    long launched = heddle.statistics().launchTasks();
    require(launched == 2, "this rank's device ran " + launched + " tasks, not 2");
  }
}
