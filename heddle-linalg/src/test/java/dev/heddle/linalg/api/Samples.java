package dev.heddle.linalg.api;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.FillPlan;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Use;
import dev.heddle.linalg.Blas;
import dev.heddle.linalg.DenseMatrix;
import dev.heddle.linalg.SparseCholesky;
import dev.heddle.linalg.SymmetricMatrix;
import dev.heddle.linalg.TileKernels;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.Placement;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.WorkQueue;
import dev.heddle.trace.Trace;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.reflect.Array;
import java.lang.reflect.Proxy;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Makes a valid receiver or argument of any type in the API, for one call. */
final class Samples implements AutoCloseable {
  private static final Layout LAYOUT = Layout.doubles(4);
  private static final SymmetricMatrix MATRIX = SymmetricMatrix.poisson2d(1);
  private static final Topology MACHINE = Topology.detect();

  private final Heddle heddle;
  private final Path folder;
  private final int number;
  private final Graph graph;
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  Samples(Heddle heddle, Path folder, int number) {
    this.number = number;
    this.heddle = heddle;
    this.folder = folder;
    this.graph = heddle.graph();
  }

  Object of(Class<?> type) {
    if (type.isEnum()) {
      return type.getEnumConstants()[0];
    } else if (type.isArray()) {
      return type == long[].class ? new long[] {1} : Array.newInstance(type.componentType(), 0);
    } else if (type.isPrimitive()) {
      return type == boolean.class ? false : (Object) number;
    }
    return named(type);
  }

  private Object named(Class<?> type) {
    return switch (type.getCanonicalName().substring(type.getPackageName().length() + 1)) {
      case "Object", "String" -> "x";
      case "Double" -> 0.0;
      case "Throwable" -> new Exception();
      case "Class" -> String.class;
      case "ByteOrder" -> ByteOrder.nativeOrder();
      case "Duration" -> Duration.ofSeconds(10);
      case "Path" -> folder.resolve("x");
      case "InputStream" -> InputStream.nullInputStream();
      case "OutputStream" -> OutputStream.nullOutputStream();
      case "List" -> List.of();
      case "MemorySegment" -> LAYOUT.allocate(Arena.ofAuto());
      case "ValueLayout", "MemoryLayout" -> JAVA_DOUBLE;
      case "CompletionStage" -> CompletableFuture.completedFuture(1);
      case "Heddle" -> heddle;
      case "Heddle.Builder" -> Heddle.builder();
      case "Graph", "Scope" -> graph;
      case "Task" -> graph.task("x");
      case "TaskSpace" -> graph.taskSpace("x", String.class);
      case "DataSpace" -> graph.dataSpace("x", String.class, _ -> LAYOUT).once(_ -> 0);
      case "Parcel" -> graph.parcel("x", LAYOUT);
      case "TiledArray" -> graph.tiles("x", LAYOUT, 2);
      case "Use" -> Use.read(graph.value(1));
      case "Recording" -> keep(heddle.record(_ -> {}));
      case "Team" -> heddle.world();
      case "Trace" -> trace();
      case "Verdict" -> trace().verdict();
      case "Kernel" -> Kernel.of("x", "KERNEL void x() {}");
      case "Grid" -> Grid.of(1, 1);
      case "Place" -> Place.host();
      case "Settings" -> Settings.empty();
      case "Topology" -> MACHINE;
      case "Placement" -> Placement.firstTouch();
      case "NumaArena.Builder" -> NumaArena.builder();
      case "WorkQueue" -> keep(WorkQueue.builder().threads(1).start());
      case "WorkQueue.Builder" -> WorkQueue.builder();
      case "AsyncValue" -> AsyncValue.pending();
      case "Box" -> LAYOUT.bounds();
      case "Fields" -> LAYOUT.fields();
      case "Layout" -> LAYOUT;
      case "Layout.Builder" -> Layout.builder(LAYOUT.fields(), LAYOUT.bounds());
      case "CopyPlan" -> CopyPlan.of(LAYOUT, LAYOUT);
      case "CopyPlan.Builder" -> CopyPlan.builder(LAYOUT, LAYOUT);
      case "FillPlan" -> FillPlan.builder(LAYOUT).zero(LAYOUT.fields()).build();
      case "FillPlan.Builder" -> FillPlan.builder(LAYOUT);
      case "DenseMatrix" -> DenseMatrix.ofColumn(1);
      case "SymmetricMatrix" -> MATRIX;
      case "SparseCholesky" -> analysis();
      case "SparseCholesky.Builder" -> SparseCholesky.builder();
      case "CholeskyFactor" -> keep(analysis().factor(MATRIX));
      case "TileKernels" -> TileKernels.of(Blas.JAVA);
      default -> callback(type);
    };
  }

  /** The only callbacks that are called before a null is seen give a member's parcel. */
  private Object callback(Class<?> type) {
    return Proxy.newProxyInstance(
        getClass().getClassLoader(), new Class<?>[] {type}, (_, _, _) -> graph.parcel("x", LAYOUT));
  }

  private SparseCholesky analysis() {
    return SparseCholesky.builder().blas(Blas.JAVA).analyze(heddle, MATRIX);
  }

  private Trace trace() {
    heddle.startTrace();
    return heddle.stopTrace();
  }

  private <T extends AutoCloseable> T keep(T resource) {
    opened.push(resource);
    return resource;
  }

  @Override
  public void close() {
    graph.cancel();
    graph.close();
    for (AutoCloseable resource : opened) {
      try {
        resource.close();
      } catch (Exception e) {
        throw new AssertionError(e);
      }
    }
  }
}
