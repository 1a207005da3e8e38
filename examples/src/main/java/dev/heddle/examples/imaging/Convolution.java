package dev.heddle.examples.imaging;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.Task;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Convolves a volume along one axis, with a task for each tile. Beyond the volume's edge, the
 * nearest voxel repeats.
 *
 * <p>The host and the kernel add in one order and by {@code fma}. So they give the same bits, and
 * Heddle may choose either for any tile.
 */
record Convolution(
    TiledArray from, TiledArray to, int axis, Parcel<MemorySegment> weights, int radius) {
  private static final Kernel CONVOLVE =
      Kernel.of(
          "convolve",
          """
          KERNEL void convolve(GLOBAL const float* in, GLOBAL const float* bell, GLOBAL float* out,
                               int radius, int blocks, int own, int held, int first, int width) {
            if (GLOBAL_X >= blocks * own * width) return;
            int i = GLOBAL_X, block = i / width / own, row = first + i / width % own;
            float sum = 0;
            for (int k = -radius; k <= radius; k++) {
              long nearest = (long) block * held + min(max(row + k, 0), held - 1);
              sum = fma(bell[radius + k], in[nearest * width + i % width], sum);
            }
            out[i] = sum;
          }
          """);

  /** Returns the convolution with a Gaussian, cut off at 4 sigmas. A sigma of 0 only copies. */
  static Convolution gaussian(Graph graph, TiledArray from, TiledArray to, int axis, double sigma) {
    int radius = (int) Math.round(4 * sigma);
    double[] bell = new double[2 * radius + 1];
    Arrays.setAll(
        bell, k -> k == radius ? 1 : StrictMath.exp(-0.5 * Math.pow((k - radius) / sigma, 2)));
    double total = Arrays.stream(bell).sum();
    float[] shares = new float[bell.length];
    for (int k = 0; k < bell.length; k++) {
      shares[k] = (float) (bell[k] / total);
    }
    var weights = graph.parcel("weights", Layout.floats(shares.length));
    graph.set(weights, MemorySegment.ofArray(shares));
    return new Convolution(from, to, axis, weights, radius);
  }

  /** Submits the task that computes one tile. */
  void submit(Graph graph, Box tile) {
    Task task = graph.task("blur along " + "zyx".charAt(axis), tile);
    var in = task.use(read(from, tile.growAlong(axis, radius)));
    var bell = task.use(read(weights));
    var out = task.use(overwrite(to.at(tile)));
    Rows r = Rows.along(axis, tile, in.layout().bounds());
    Grid grid = Grid.covering(tile.volume(), 256);
    task.kernel(CONVOLVE, grid, in, bell, out, radius, r.blocks, r.own, r.held, r.first, r.width)
        .run(() -> onHost(in.get(), bell.get(), out.get(), r));
  }

  /** Adds a whole shifted block at a time, in a loop that the JIT compiler turns into vectors. */
  private void onHost(MemorySegment in, MemorySegment bell, MemorySegment out, Rows rows) {
    float[] shifted = new float[rows.own * rows.width];
    float[] sums = new float[shifted.length];
    for (long block = 0; block < rows.blocks; block++) {
      Arrays.fill(sums, 0);
      for (int k = -radius; k <= radius; k++) {
        rows.copyShifted(in, block, k, shifted);
        float weight = bell.getAtIndex(JAVA_FLOAT, radius + k);
        for (int i = 0; i < sums.length; i++) {
          sums[i] = Math.fma(weight, shifted[i], sums[i]);
        }
      }
      MemorySegment.copy(sums, 0, out, JAVA_FLOAT, block * sums.length * Float.BYTES, sums.length);
    }
  }

  /**
   * A tile seen along any axis: {@code blocks} blocks of {@code own} rows of {@code width} voxels.
   * With the halo a block has {@code held} rows, and its own start at {@code first}.
   */
  private record Rows(int blocks, int own, int held, int first, int width) {
    static Rows along(int axis, Box tile, Box halo) {
      int own = (int) tile.extent(axis);
      int width = (int) ((axis < 1 ? tile.extent(1) : 1) * (axis < 2 ? tile.extent(2) : 1));
      int first = (int) (tile.lower(axis) - halo.lower(axis));
      return new Rows(
          (int) tile.volume() / own / width, own, (int) halo.extent(axis), first, width);
    }

    void copyShifted(MemorySegment halo, long block, int shift, float[] to) {
      for (int row = 0, run; row < own; row += run) {
        int nearest = Math.clamp(first + row + shift, 0, held - 1);
        run = nearest == first + row + shift ? Math.min(own - row, held - nearest) : 1;
        long offset = (block * held + nearest) * width * Float.BYTES;
        MemorySegment.copy(halo, JAVA_FLOAT, offset, to, row * width, run * width);
      }
    }
  }
}
