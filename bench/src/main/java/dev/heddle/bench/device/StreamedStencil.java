package dev.heddle.bench.device;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import dev.heddle.machine.Place;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One sweep of a 7-point stencil, slab by slab, over a cube that starts and ends on the host. */
final class StreamedStencil {
  private static final int SLABS = 32;

  /** {@code in} starts at plane {@code base}, and {@code out} at plane {@code first}. */
  private static final Kernel SWEEP =
      Kernel.of(
          "sweep",
          """
          KERNEL void sweep(GLOBAL const double* in, int base, GLOBAL double* out, int first,
                            int side, double weight) {
            long x = GLOBAL_X, y = BLOCK_Y, z = first + BLOCK_Z, plane = (long) side * side;
            GLOBAL const double* p = in + (z - base) * plane + y * side + x;
            double sum = weight * *p;
            if (x > 0 && x < side - 1 && y > 0 && y < side - 1 && z > 0 && z < side - 1) {
              sum += p[-1] + p[1] + p[-side] + p[side] + p[-plane] + p[plane];
            }
            out[BLOCK_Z * plane + y * side + x] = sum;
          }
          """);

  private final Heddle heddle;
  private final int side;
  private final Layout layout;
  private final MemorySegment input;
  private final MemorySegment output;

  /** Changes with each sweep, so that an earlier one's output is wrong. */
  private double weight;

  /** Makes a cube whose side is a multiple of 32. */
  StreamedStencil(Heddle heddle, Arena arena, int side) {
    this.heddle = heddle;
    this.side = side;
    layout = Layout.doubles(side, side, side);
    input = layout.allocate(arena);
    output = layout.allocate(arena);
    long at = 0;
    for (int z = 0; z < side; z++) {
      for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
          input.setAtIndex(JAVA_DOUBLE, at++, value(x, y, z));
        }
      }
    }
  }

  /** Returns the cap on device memory that the cube is 4 times the size of. */
  static long capBytes(int side) {
    return Layout.doubles(side, side, side).byteSize() / 4;
  }

  /**
   * Returns the gigabytes of the cube that are swept in a second.
   *
   * @param overlapped whether a slab's copies may start before the slab before it has ended
   */
  double rate(boolean overlapped) {
    weight++;
    int depth = side / SLABS;
    int threads = side % 256 == 0 ? 256 : 32;
    Grid grid = Grid.blocks(side / threads, side, depth).threads(threads);
    long start = System.nanoTime();
    try (Graph graph = heddle.graph()) {
      TiledArray in = graph.tiles("in", input, layout, depth, side, side);
      TiledArray out = graph.tiles("out", output, layout, depth, side, side);
      Task previous = null;
      for (Box slab : out.boxes()) {
        Task task = graph.task("sweep", slab).at(Place.device(0));
        if (previous != null && !overlapped) {
          task.after(previous);
        }
        int first = (int) slab.lower(0);
        int base = Math.max(0, first - 1);
        previous =
            task.kernel(
                    SWEEP,
                    grid,
                    read(in, slab.grow(1)),
                    base,
                    overwrite(out.at(slab)),
                    first,
                    side,
                    weight)
                .run();
      }
      graph.await();
    }
    long nanos = System.nanoTime() - start;
    heddle.parallelFor(0, side, this::checkPlane);
    return (double) layout.byteSize() / nanos;
  }

  /** The six neighbours of a point sum to 6 times its value, plus 12. */
  private static double value(int x, int y, int z) {
    return x * x + 2 * y * y + 3 * z * z;
  }

  private void checkPlane(int z) {
    long at = (long) z * side * side;
    for (int y = 0; y < side; y++) {
      for (int x = 0; x < side; x++) {
        double neighbours = isInner(x) && isInner(y) && isInner(z) ? 6 * value(x, y, z) + 12 : 0;
        if (output.getAtIndex(JAVA_DOUBLE, at++) != weight * value(x, y, z) + neighbours) {
          throw new IllegalStateException(
              "the stencil is wrong at (%d, %d, %d)".formatted(z, y, x));
        }
      }
    }
  }

  private boolean isInner(int coordinate) {
    return coordinate > 0 && coordinate < side - 1;
  }
}
