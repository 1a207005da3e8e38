package dev.heddle.graph;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.reduce;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.data.DataSpace;
import dev.heddle.data.Parcel;
import dev.heddle.data.Scope;
import dev.heddle.data.TiledArray;
import dev.heddle.machine.Place;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Programs that are right until their last rank strays from the others, each in one way. */
enum Divergence {
  VALUES_USED_IN_ANOTHER_ORDER(rank -> rank.run(graph -> usedInOrder(rank, graph, graph))),
  SHARED_VALUES_USED_IN_ANOTHER_ORDER(
      rank -> rank.run(graph -> usedInOrder(rank, graph, rank.heddle))),
  SHARED_VALUES_SWAPPED_BETWEEN_GRAPHS(
      rank -> {
        List<Parcel<Long>> pair = List.of(rank.heddle.value(0L), rank.heddle.value(0L));
        rank.run(graph -> pair.forEach(value -> rank.store(graph, value, 7 + pair.indexOf(value))));
        rank.run(graph -> rank.expect(graph.get(pair.get(rank.pick(0, 1))), rank.pick(7, 8)));
      }),
  SPACES_OF_ONE_NAME(
      (rank, graph) -> {
        List<Parcel<Long>> pair =
            List.of(rank.cells(graph, "cell").at(0), rank.cells(graph, "cell").at(0));
        rank.store(graph, pair.get(rank.pick(0, 1)), 1);
        rank.store(graph, pair.get(rank.pick(1, 0)), 2);
        rank.expect(graph.get(pair.getFirst()), rank.pick(1, 2));
      }),
  KEYLESS_TASKS_IN_ANOTHER_ORDER(
      (rank, graph) -> {
        Map<String, Parcel<Long>> lengths = new HashMap<>();
        for (String word : rank.order("a", "bb", "ccc")) {
          lengths.put(word, graph.value(0L));
          rank.far(graph.task("measure"))
              .run(write(lengths.get(word)).access(), out -> out.set((long) word.length()));
        }
        rank.order("a", "ccc")
            .forEach(word -> rank.expect(graph.get(lengths.get(word)), word.length()));
      }),
  KEYLESS_TASKS_WITH_OTHER_BODIES(
      (rank, graph) -> {
        Parcel<Long> value = graph.value(3L);
        Task task = rank.far(graph.task("step"));
        if (rank.strays) {
          task.run(update(value).access(), x -> x.set(x.get() * 2));
        } else {
          task.run(update(value).access(), x -> x.set(x.get() + 1));
        }
        rank.expect(graph.get(value), rank.pick(4, 6));
      }),
  A_TASK_THAT_ONLY_ONE_RANK_SUBMITS(
      (rank, graph) -> {
        Parcel<Long> value = graph.value(0L);
        graph.task("first").run(write(value).access(), out -> out.set(1L));
        if (rank.strays) {
          graph.task("second").run(write(value).access(), out -> out.set(2L));
        }
        rank.expect(graph.get(value), 1);
        // Rank 0 has all it needs, and still must not be told a result.
        rank.passed = true;
      }),
  VALUE(
      (rank, graph) -> rank.expect(rank.readFar(graph, graph.value(rank.pick(5L, 6L)), x -> x), 5)),
  VALUE_THAT_IS_ONLY_GOT((rank, graph) -> rank.expect(graph.get(graph.value(rank.pick(5, 6))), 5)),
  VALUE_THAT_IS_UPDATED(
      (rank, graph) -> {
        Parcel<Long> value = graph.value(rank.pick(5L, 6L));
        rank.far(graph.task("add")).run(update(value).access(), x -> x.set(x.get() + 1));
        rank.expect(graph.get(value), 6);
      }),
  VALUE_WITH_A_CYCLE_AND_NO_CODEC(
      (rank, graph) -> {
        Link first = new Link();
        Link last = first;
        for (int i = 0; i < 20_000; i++) {
          last.next.add(new Link());
          last = last.next.getFirst();
        }
        last.next.add(first);
        last.weights[1] = rank.pick(5, 6);
        Link end = last;
        rank.expect(rank.readFar(graph, graph.value(first), _ -> end.weights[1]), 5);
      }),
  VALUE_OF_RECORDS_THAT_ALL_LEAD_TO_EACH_OTHER(
      (rank, graph) -> {
        List<Town> towns = new ArrayList<>();
        for (int number = 0; number < 20; number++) {
          towns.add(new Town(number, new ArrayList<>()));
        }
        towns.forEach(town -> town.roads.addAll(towns));
        Collections.swap(towns.get(rank.pick(5, 6)).roads, 0, 1);
        rank.expect(rank.readFar(graph, graph.value(towns), _ -> rank.pick(5L, 6L)), 5);
      }),
  VALUE_WHOSE_PARTS_ARE_SHARED_ON_SOME_RANKS(
      (rank, graph) -> {
        List<Object> leaf = List.of(Map.of(Thread.State.NEW, new long[] {rank.pick(5, 6)}));
        Object shared = leaf;
        for (int level = 0; level < 40; level++) {
          boolean copies = level == 0 && rank.heddle.rank() == 0;
          shared = List.of(shared, copies ? new ArrayList<>(leaf) : shared);
        }
        rank.expect(rank.readFar(graph, graph.value(shared), _ -> rank.pick(5L, 6L)), 5);
      }),
  SET_OF_AN_OBJECT(
      (rank, graph) -> {
        Parcel<Long> value = graph.value(0L);
        rank.expect(rank.readFar(graph, value, x -> x), 0);
        graph.set(value, rank.pick(5L, 6L));
        rank.expect(rank.readFar(graph, value, x -> x), 5);
      }),
  SET_OF_A_SEGMENT(
      (rank, graph) -> {
        Parcel<MemorySegment> table = graph.parcel("table", Layout.longs(300_000));
        graph.set(table, longs(300_000, rank.pick(5, 6)));
        rank.expect(rank.readFar(graph, table, Divergence::last), 5);
      }),
  SET_OF_TILES_READ_BY_A_BOX(
      (rank, graph) -> {
        TiledArray tiles = graph.tiles("tiles", Layout.longs(8), 4);
        graph.set(tiles, longs(8, rank.pick(5, 6)));
        rank.expect(rank.useFar(graph, read(tiles, Box.range(3, 8)), Divergence::last), 5);
      }),
  SET_IN_AN_EARLIER_GRAPH(
      rank -> {
        Parcel<MemorySegment> table = rank.heddle.parcel("table", Layout.longs(4));
        for (long last : List.of(4L, rank.pick(5L, 6L))) {
          rank.run(graph -> graph.set(table, longs(4, last)));
          rank.run(
              graph ->
                  rank.expect(rank.readFar(graph, table, Divergence::last), Math.min(last, 5)));
        }
      }),
  WRITE_BY_A_LOCAL_GRAPH(
      rank -> {
        Parcel<MemorySegment> table = rank.heddle.parcel("table", Layout.longs(4));
        if (!rank.strays) {
          try (Graph local = rank.heddle.localGraph()) {
            local.set(table, longs(4, 5));
            local.await();
          }
        }
        rank.run(graph -> rank.expect(rank.readFar(graph, table, Divergence::last), 5));
      }),
  WRAPPED_MEMORY_CHANGED_AFTER_AN_AWAIT(
      (rank, graph) -> {
        MemorySegment memory = longs(4, 4);
        Parcel<MemorySegment> wrapped = graph.wrap(memory, Layout.longs(4));
        rank.expect(rank.readFar(graph, wrapped, Divergence::last), 4);
        graph.await();
        memory.copyFrom(longs(4, rank.pick(5, 6)));
        rank.expect(rank.readFar(graph, wrapped, Divergence::last), 5);
      }),
  WRAPPED_VIEW_BESIDE_EACH_RANKS_OWN_BYTES(
      (rank, graph) -> {
        MemorySegment memory = longs(4, rank.pick(5, 6));
        memory.setAtIndex(JAVA_LONG, 2, rank.heddle.rank());
        Layout column = Layout.longs(2, 2).view(Box.range(0, 2).by(1, 2));
        rank.expect(rank.readFar(graph, graph.wrap(memory, column), Divergence::last), 5);
      }),
  WRAPPED_TILE_OF_ANOTHER_OWNER(
      (rank, graph) -> {
        TiledArray tiles =
            graph.tiles("tiles", longs(4, rank.pick(5, 6)), Layout.longs(2, 2), 2, 1);
        tiles.owner(_ -> Place.rank(0));
        rank.expect(rank.readFar(graph, tiles.tile(0, 1), Divergence::last), 5);
      }),
  VALUE_READ_BY_A_SPACE(
      (rank, graph) ->
          rank.expect(rank.readInSpace(graph, graph.value(rank.pick(5L, 6L)), x -> x), 5)),
  SHARED_SET_READ_BY_A_SPACE(
      (rank, graph) -> {
        var tables = rank.heddle.dataSpace("table", Thread.State.class, _ -> Layout.longs(4));
        graph.set(tables.at(Thread.State.NEW), longs(4, rank.pick(5, 6)));
        rank.expect(rank.readInSpace(graph, tables.at(Thread.State.NEW), Divergence::last), 5);
      }),
  WRAPPED_TILE_READ_BY_A_SPACE(
      (rank, graph) -> {
        TiledArray tiles = graph.tiles("tiles", longs(8, rank.pick(5, 6)), Layout.longs(8), 4);
        Parcel<Long> result = rank.cells(graph, "result").once().at(0);
        rank.farSpace(graph)
            .define(
                (_, task) ->
                    task.run(
                        read(tiles.tile(1)),
                        write(result).access(),
                        (in, out) -> out.set(last(in))))
            .create(0);
        rank.expect(graph.get(result), 5);
      }),
  ROOTS(
      (rank, graph) -> {
        rank.farSpace(graph)
            .define((_, task) -> task.run(() -> {}))
            .createAll(rank.pick(List.of(1, 2, 3), List.of(1, 2)));
      }),
  OWNERS_OF_ROOTS(
      (rank, graph) -> {
        graph
            .taskSpace("root", Integer.class)
            .owner(_ -> rank.pick(rank.last(), Place.rank(0)))
            .define((_, task) -> task.run(() -> {}))
            .create(0);
      }),
  OWNERS_OF_CREATED_TASKS(
      (rank, graph) -> {
        TaskSpace<Integer> space = graph.taskSpace("created", Integer.class);
        space.owner(_ -> rank.pick(rank.last(), Place.rank(0))).define((_, t) -> t.run(() -> {}));
        graph.task("create").run(() -> space.create(0));
      }),
  LAYOUTS(
      (rank, graph) -> {
        Layout layout = rank.pick(Layout.longs(2, 3), Layout.longs(3, 2));
        Parcel<MemorySegment> table = graph.parcel("table", layout);
        graph.task("fill").run(write(table), out -> out.copyFrom(longs(6, 5)));
        rank.expect(rank.readFar(graph, table, Divergence::last), 5);
      }),
  LAYOUTS_OF_ONCE_PARCELS(
      (rank, graph) -> {
        Layout layout = rank.pick(Layout.longs(1), Layout.doubles(1));
        var table = graph.dataSpace("table", Integer.class, _ -> layout).once().at(0);
        graph.task("fill").run(write(table), out -> out.set(JAVA_LONG, 0, 5));
        rank.expect(rank.readFar(graph, table, Divergence::last), 5);
      }),
  LAYOUTS_OF_FETCHED_PARCELS(
      (rank, graph) -> {
        var table = graph.parcel("table", rank.pick(Layout.longs(2, 3), Layout.longs(3, 2)));
        graph.task("fill").run(write(table), out -> out.copyFrom(longs(6, 5)));
        rank.expect(rank.readInSpace(graph, table, Divergence::last), 5);
      }),
  BOXES(
      (rank, graph) -> {
        TiledArray tiles = graph.tiles("tiles", Layout.longs(8), 8);
        graph.task("fill").run(write(tiles.tile(0)), out -> out.copyFrom(longs(8, 5)));
        Box box = rank.pick(Box.range(6, 8), Box.range(0, 2));
        rank.expect(rank.useFar(graph, read(tiles, box), Divergence::last), rank.pick(5, 0));
      }),
  FIELDS(
      (rank, graph) -> {
        Fields fields = Fields.uniform(4, JAVA_LONG);
        var table = graph.parcel("table", Layout.arrayOfStructs(fields, Box.of(1)));
        graph.task("fill").run(write(table), out -> out.copyFrom(longs(4, 5)));
        Use<MemorySegment> field = read(table, fields.select(rank.pick(3, 0).intValue()));
        rank.expect(rank.useFar(graph, field, in -> in.get(JAVA_LONG, 0)), rank.pick(5, 0));
      }),
  COPY_PLANS(
      (rank, graph) -> {
        Layout layout = Layout.longs(8);
        var tables = graph.dataSpace("table", Integer.class, _ -> layout).owner(Place::rank);
        graph.task("fill").run(write(tables.at(0)), out -> out.copyFrom(longs(8, 5)));
        Parcel<MemorySegment> copy = tables.at(rank.heddle.ranks() - 1);
        Box box = rank.pick(Box.range(6, 8), Box.range(0, 2));
        graph.copy(tables.at(0), copy, CopyPlan.of(layout, layout, box));
        rank.expect(last(graph.get(copy)), rank.pick(5, 0));
      }),
  REDUCTION_OPERATORS(
      (rank, graph) -> {
        var total = graph.parcel("total", Layout.longs(1));
        for (long term : List.of(2L, 3L)) {
          rank.far(graph.task("term", term))
              .run(
                  reduce(total, rank.pick(Reduction.SUM, Reduction.MAX)),
                  share -> share.set(JAVA_LONG, 0, term));
        }
        rank.expect(last(graph.get(total)), rank.pick(5, 3));
      }),
  WRITE_AND_UPDATE(
      (rank, graph) -> {
        var cell = graph.parcel("cell", Layout.longs(1));
        rank.far(graph.task("fill")).run(write(cell), out -> out.set(JAVA_LONG, 0, 4));
        rank.far(graph.task("add"))
            .run(rank.pick(update(cell), write(cell)), x -> x.set(JAVA_LONG, 0, last(x) + 1));
        rank.expect(last(graph.get(cell)), rank.pick(5, 1));
      }),
  EARLIER_TASKS(
      (rank, graph) -> {
        Task one = rank.far(graph.task("one")).run(() -> {});
        Task two = rank.far(graph.task("two")).run(() -> {});
        rank.far(graph.task("three")).after(rank.pick(one, two)).run(() -> {});
      }),
  SET_BETWEEN_REPLAYS(
      rank -> {
        Parcel<MemorySegment> input = rank.heddle.parcel("input", Layout.longs(4));
        replay(rank, input, (recording, last) -> recording.set(input, longs(4, last)));
      }),
  SET_BETWEEN_REPLAYS_OF_A_PARCEL_THAT_WAS_ON_ONE_RANK(
      rank -> {
        Parcel<MemorySegment> input = rank.heddle.parcel("input", Layout.longs(4));
        rank.run(graph -> rank.far(graph.task("fill")).run(write(input), _ -> {}));
        replay(rank, input, (recording, last) -> recording.set(input, longs(4, last)));
      }),
  WRAPPED_MEMORY_CHANGED_BETWEEN_REPLAYS(
      rank -> {
        MemorySegment memory = longs(4, 0);
        Parcel<MemorySegment> input = rank.heddle.wrap(memory, Layout.longs(4));
        replay(rank, input, (_, last) -> memory.copyFrom(longs(4, last)));
      });

  private record Town(int number, List<Town> roads) {}

  /** Has no {@code equals}, no codec and no end. */
  private static final class Link {
    final List<Link> next = new ArrayList<>();
    final long[] weights = new long[2];
  }

  /** One rank's part in a program. */
  static final class Rank {
    final Heddle heddle;
    final boolean strays;

    /** Whether it has come to a point that no rank may reach if one strays. */
    boolean passed;

    Rank(Heddle heddle, boolean lastStrays) {
      this.heddle = heddle;
      this.strays = lastStrays && heddle.rank() == heddle.ranks() - 1;
    }

    <T> T pick(T usual, T stray) {
      return strays ? stray : usual;
    }

    @SafeVarargs
    @SuppressWarnings("varargs") // the array is only read
    final <T> List<T> order(T... items) {
      return pick(List.of(items), List.of(items).reversed());
    }

    void run(Consumer<Graph> program) {
      heddle.run(program);
    }

    void expect(long got, long right) {
      if (got != right) {
        throw new AssertionError("rank " + heddle.rank() + " got " + got + ", not " + right);
      }
    }

    Place last() {
      return Place.rank(heddle.ranks() - 1);
    }

    Task far(Task task) {
      return task.at(last());
    }

    DataSpace<Integer, Long> cells(Scope scope, String name) {
      return scope.objectSpace(name, Integer.class, Long.class).owner(Owners.cyclic(1));
    }

    void store(Graph graph, Parcel<Long> parcel, long value) {
      far(graph.task("store", value)).run(write(parcel).access(), out -> out.set(value));
    }

    <T> long readFar(Graph graph, Parcel<T> parcel, Function<T, Long> look) {
      return useFar(graph, read(parcel), look);
    }

    /** Returns what a task on the last rank makes of some data. */
    <T> long useFar(Graph graph, Use<T> use, Function<T, Long> look) {
      Parcel<Long> seen = graph.value(0L);
      far(graph.task("look")).run(use, write(seen).access(), (in, out) -> out.set(look.apply(in)));
      return graph.get(seen);
    }

    TaskSpace<Integer> farSpace(Graph graph) {
      return graph.taskSpace("look", Integer.class).owner(_ -> last());
    }

    <T> long readInSpace(Graph graph, Parcel<T> parcel, Function<T, Long> look) {
      DataSpace<Integer, Long> seen = cells(graph, "seen").once();
      farSpace(graph)
          .define(
              (key, task) ->
                  task.run(
                      read(parcel),
                      write(seen.at(key)).access(),
                      (in, out) -> out.set(look.apply(in))))
          .createAll(order(0, 1, 2));
      return graph.get(seen.at(1));
    }
  }

  @SuppressWarnings("ImmutableEnumChecker") // the programs capture nothing
  private final Consumer<Rank> program;

  Divergence(Consumer<Rank> program) {
    this.program = program;
  }

  Divergence(BiConsumer<Rank, Graph> program) {
    this(rank -> rank.run(graph -> program.accept(rank, graph)));
  }

  void run(Rank rank) {
    program.accept(rank);
  }

  /** Returns zeros, but for the last. */
  static MemorySegment longs(long count, long last) {
    MemorySegment memory = Arena.ofAuto().allocate(JAVA_LONG, count);
    memory.setAtIndex(JAVA_LONG, count - 1, last);
    return memory;
  }

  static long last(MemorySegment longs) {
    return longs.get(JAVA_LONG, longs.byteSize() - Long.BYTES);
  }

  private static void usedInOrder(Rank rank, Graph graph, Scope scope) {
    List<Parcel<Long>> pair = rank.order(scope.value(0L), scope.value(0L));
    rank.store(graph, pair.getFirst(), 1);
    rank.store(graph, pair.getLast(), 2);
    rank.expect(graph.get(pair.getFirst()), 1);
  }

  private static void replay(
      Rank rank, Parcel<MemorySegment> input, BiConsumer<Recording, Long> change) {
    Parcel<Long> seen = rank.cells(rank.heddle, "seen").at(0);
    try (Recording recording =
        rank.heddle.record(
            graph ->
                rank.far(graph.task("look"))
                    .run(read(input), write(seen).access(), (in, out) -> out.set(last(in))))) {
      for (long last : List.of(3L, 4L, rank.pick(5L, 6L))) {
        change.accept(recording, last);
        recording.replay();
        rank.expect(recording.get(seen), Math.min(last, 5));
        recording.replay();
      }
    }
  }
}
