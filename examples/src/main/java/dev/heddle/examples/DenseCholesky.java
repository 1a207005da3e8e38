package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.take;
import static dev.heddle.graph.Use.update;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Priority;
import dev.heddle.linalg.Blas;
import dev.heddle.linalg.TileKernels;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Consumer;

/** Factors a dense matrix as L Lᵀ, tile by tile, in each of Heddle's two styles. */
public final class DenseCholesky {
  private static final TileKernels KERNELS = TileKernels.of(Blas.AUTO);

  private record Tile(int i, int j) {}

  /** Tile (i, j) once the first k columns of L have been subtracted from it. */
  private record Stage(int i, int j, int k) {}

  private final Graph graph;
  private final TiledArray matrix;
  private final int size;
  private final int tiles;

  private DenseCholesky(Graph graph, int order, int tileSize) {
    if (order % tileSize != 0) {
      throw new IllegalArgumentException("Tiles of " + tileSize + " do not divide " + order);
    }
    this.graph = graph;
    this.matrix = graph.tiles("A", Layout.doubles(order, order), tileSize, tileSize);
    this.size = tileSize;
    this.tiles = order / tileSize;
  }

  /** Overwrites the lower triangle of a column-major matrix with L, in the given style. */
  static void factor(
      Heddle heddle, double[] a, int order, int tileSize, Consumer<DenseCholesky> style) {
    try (Graph graph = heddle.graph()) {
      var cholesky = new DenseCholesky(graph, order, tileSize);
      graph.set(cholesky.matrix, MemorySegment.ofArray(a));
      style.accept(cholesky);
      graph.await();
      graph.get(cholesky.matrix, MemorySegment.ofArray(a));
    }
  }

  /** The sequential loop. The dependencies follow from what each task reads and updates. */
  void asOrderedTasks() {
    for (int k = 0; k < tiles; k++) {
      graph.task("factor", k).priority(Priority.HIGH).run(update(a(k, k)), this::potrf);
      for (int i = k + 1; i < tiles; i++) {
        graph.task("solve", new Tile(i, k)).run(read(a(k, k)), update(a(i, k)), this::trsm);
        for (int j = k + 1; j < i; j++) {
          graph
              .task("update", new Stage(i, j, k))
              .run(read(a(i, k)), read(a(j, k)), update(a(i, j)), this::gemm);
        }
        graph.task("update", new Stage(i, i, k)).run(read(a(i, k)), update(a(i, i)), this::syrk);
      }
    }
  }

  /** Each tile passes in place from task to task, and has only its next task in memory. */
  void asTaskSpaces() {
    Layout layout = Layout.doubles(size, size);
    var partial = graph.dataSpace("partial", Stage.class, _ -> layout).once(_ -> 1);
    var l = graph.dataSpace("L", Tile.class, _ -> layout).once();
    var factor = graph.taskSpace("factor", Stage.class);
    var solve = graph.taskSpace("solve", Stage.class);
    var update = graph.taskSpace("update", Stage.class);
    Consumer<Stage> advance = s -> (s.k < s.j ? update : s.i == s.j ? factor : solve).create(s);

    factor.define(
        (s, task) ->
            task.priority(Priority.HIGH)
                .run(take(partial.at(s), l.at(new Tile(s.k, s.k))), this::potrf));
    solve.define(
        (s, task) ->
            task.run(
                read(l.at(new Tile(s.k, s.k))),
                take(partial.at(s), l.at(new Tile(s.i, s.k))),
                this::trsm));
    update.define(
        (s, task) -> {
          var next = new Stage(s.i, s.j, s.k + 1);
          var left = read(l.at(new Tile(s.i, s.k)));
          var target = take(partial.at(s), partial.at(next));
          task.then(() -> advance.accept(next));
          if (s.i == s.j) {
            task.run(left, target, this::syrk);
          } else {
            task.run(left, read(l.at(new Tile(s.j, s.k))), target, this::gemm);
          }
        });

    for (int j = 0; j < tiles; j++) {
      for (int i = j; i < tiles; i++) {
        var first = new Stage(i, j, 0);
        graph.task("load", first).run(read(a(i, j)), overwrite(partial.at(first)), this::copy);
        advance.accept(first);
      }
    }
    graph.await();
    for (int j = 0; j < tiles; j++) {
      for (int i = j; i < tiles; i++) {
        var tile = new Tile(i, j);
        graph.task("store", tile).run(read(l.at(tile)), overwrite(a(i, j)), this::copy);
      }
    }
  }

  /** The kernels are column-major, so the column is the array's first axis. */
  private Parcel<MemorySegment> a(int i, int j) {
    return matrix.tile(j, i);
  }

  private void potrf(MemorySegment diagonal) {
    KERNELS.potrf(size, diagonal);
  }

  private void trsm(MemorySegment diagonal, MemorySegment below) {
    KERNELS.trsm(size, size, diagonal, below);
  }

  private void syrk(MemorySegment left, MemorySegment diagonal) {
    KERNELS.syrk(size, size, left, diagonal);
  }

  private void gemm(MemorySegment left, MemorySegment right, MemorySegment target) {
    KERNELS.gemm(size, size, size, left, right, target);
  }

  private void copy(MemorySegment from, MemorySegment to) {
    to.copyFrom(from);
  }

  /** Factors the matrix min(i, j) + 1, whose factor is all ones. */
  public static void main(String[] args) {
    int order = 512;
    double[] ordered = new double[order * order];
    Arrays.setAll(ordered, at -> Math.min(at / order, at % order) + 1);
    double[] spaces = ordered.clone();
    try (Heddle heddle = Heddle.start()) {
      factor(heddle, ordered, order, 64, DenseCholesky::asOrderedTasks);
      factor(heddle, spaces, order, 64, DenseCholesky::asTaskSpaces);
    }
    System.out.println("The last entry of L is " + ordered[ordered.length - 1]);
    System.out.println("Both styles give the same bits: " + Arrays.equals(ordered, spaces));
  }
}
