package dev.heddle.examples.imaging;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.Parcel;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Place;
import java.util.List;
import java.util.function.Function;

/**
 * Streams a stack through a Gaussian along each axis in turn, in slabs that are one tile deep.
 *
 * <p>The arrays span the whole stack, but a tile has memory only from its write until its {@code
 * free}, and the loop stays two slabs ahead of the output file at most. So memory does not grow
 * with the number of planes. Ranks take turns to decode planes, and rank 0 writes the file.
 */
final class StackFilter {
  private final Graph graph;
  private final Box stack;
  private final TiledArray planes;
  private final List<Convolution> passes;
  private final Parcel<Integer> savedPlanes;

  private StackFilter(
      Graph graph, int ranks, Box stack, double[] sigma, long[] tile, Function<Box, Place> owner) {
    Layout voxels = Layout.floats(stack.extent(0), stack.extent(1), stack.extent(2));
    this.graph = graph;
    this.stack = stack;
    this.savedPlanes = graph.value(0);
    this.planes =
        graph
            .tiles("planes", voxels, 1, stack.extent(1), stack.extent(2))
            .owner(Owners.cyclic(ranks, plane -> plane.lower(0)));
    TiledArray z = graph.tiles("z", voxels, tile).owner(owner);
    TiledArray zy = graph.tiles("zy", voxels, tile).owner(owner);
    TiledArray zyx = graph.tiles("zyx", voxels, tile).owner(owner);
    this.passes =
        List.of(
            Convolution.gaussian(graph, planes, z, 0, sigma[0]),
            Convolution.gaussian(graph, z, zy, 1, sigma[1]),
            Convolution.gaussian(graph, zy, zyx, 2, sigma[2]));
  }

  /** Blurs a stack. Sigmas and the tile's extents are in voxels, along z, y and x. */
  static void blur(
      Heddle heddle,
      StackReader in,
      StackWriter out,
      double[] sigma,
      long[] tile,
      Function<Box, Place> owner) {
    heddle.run(
        graph ->
            new StackFilter(graph, heddle.ranks(), in.format().bounds(), sigma, tile, owner)
                .stream(in, out, tile[0]));
  }

  private void stream(StackReader in, StackWriter out, long depth) {
    Convolution alongZ = passes.getFirst();
    TiledArray result = passes.getLast().to();
    int reach = alongZ.radius();
    for (long z = 0; z < stack.extent(0); z += depth) {
      Box slab = slab(z, z + depth);
      for (Box plane : planes.boxes(slab(z == 0 ? 0 : z + reach, z + depth + reach))) {
        int index = (int) plane.lower(0);
        graph
            .task("load", index)
            .blocking()
            .run(overwrite(planes.at(plane)), voxels -> in.read(index, voxels));
      }
      for (Convolution pass : passes) {
        pass.to().boxes(slab).forEach(tile -> pass.submit(graph, tile));
        // The next slab's halo still needs the last planes.
        free(pass.from(), pass.axis() == 0 ? slab.shift(-reach, 0, 0) : slab);
      }

      var _ = graph.get(savedPlanes); // waits for the slab before this one
      for (Box plane : planes.boxes(slab)) {
        graph
            .task("save", plane.lower(0))
            .at(Place.rank(0))
            .blocking()
            .run(
                read(result, plane),
                update(savedPlanes).access(),
                (voxels, count) -> count.set(out.append(voxels)));
      }
      free(result, slab);
    }
  }

  private Box slab(long fromPlane, long toPlane) {
    return Box.range(fromPlane, toPlane).by(0, stack.extent(1)).by(0, stack.extent(2));
  }

  private void free(TiledArray array, Box region) {
    array.boxes(region).forEach(tile -> graph.free(array.at(tile)));
  }
}
