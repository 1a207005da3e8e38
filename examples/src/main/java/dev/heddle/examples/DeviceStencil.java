package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.graph.Graph;
import dev.heddle.graph.TaskSpace;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * Lets heat spread through a periodic cube, by a 7-point stencil on all the devices of all the
 * ranks. A rank that has none uses its cores.
 *
 * <p>The cube is cut into slabs, and each device keeps a run of them. A step writes a slab and, as
 * parcels of their own, its two outer planes, which are its neighbours' halos: only those cross
 * between devices and ranks. No step waits for more than its neighbours, so some slabs may run
 * ahead.
 */
public final class DeviceStencil {
  private static final Kernel DIFFUSE =
      Kernel.of(
          "diffuse",
          """
          KERNEL void diffuse(GLOBAL const double* below, GLOBAL const double* u,
                              GLOBAL const double* above, GLOBAL double* bottom,
                              GLOBAL double* next, GLOBAL double* top, int side) {
            int area = side * side, i = GLOBAL_X, x = i % side, z = BLOCK_Y, last = BLOCKS_Y - 1;
            if (i >= area) return;
            GLOBAL const double* plane = u + (long) z * area;
            double sum = plane[i - x + (x + side - 1) % side] + plane[i - x + (x + 1) % side]
                + plane[(i + area - side) % area] + plane[(i + side) % area]
                + (z == 0 ? below[i] : plane[i - area]) + (z == last ? above[i] : plane[i + area]);
            double value = (2 * plane[i] + sum) / 8;
            next[(long) z * area + i] = value;
            if (z == 0) bottom[i] = value;
            if (z == last) top[i] = value;
          }
          """);

  /** A slab after some steps, and the task that computes it. */
  private record Key(int step, int slab) {}

  private DeviceStencil() {}

  /** Advances the cube by one step or more, in slabs whose {@code depth} divides the side. */
  static void diffuse(Heddle heddle, double[] cube, int side, int depth, int steps) {
    int slabs = side / depth;
    Function<Key, Place> owner = inRuns(slabs, heddle.ranks(), heddle.devices().size());
    Layout plane = Layout.doubles(side, side);
    Layout thick = Layout.doubles(depth, side, side);
    Grid grid = Grid.blocks(Math.ceilDiv(side * side, 128), depth).threads(128);

    try (Graph graph = heddle.graph()) {
      // Each parcel is freed after its one reader. Nobody reads the last halos.
      ToIntFunction<Key> haloReaders = key -> key.step < steps ? 1 : 0;
      var u = graph.dataSpace("u", Key.class, _ -> thick).owner(owner).once(_ -> 1);
      var bottom = graph.dataSpace("bottom", Key.class, _ -> plane).owner(owner).once(haloReaders);
      var top = graph.dataSpace("top", Key.class, _ -> plane).owner(owner).once(haloReaders);

      List<MemorySegment> parts = new ArrayList<>();
      for (int slab = 0; slab < slabs; slab++) {
        var part = MemorySegment.ofArray(cube).asSlice(slab * thick.byteSize(), thick.byteSize());
        parts.add(part);
        Key start = new Key(0, slab);
        graph.set(u.at(start), part);
        graph.set(bottom.at(start), part.asSlice(0, plane.byteSize()));
        graph.set(top.at(start), part.asSlice(thick.byteSize() - plane.byteSize()));
      }

      TaskSpace<Key> step = graph.taskSpace("step", Key.class).owner(owner);
      step.define(
          (key, task) -> {
            int before = key.step - 1;
            var below = task.use(read(top.at(new Key(before, (key.slab + slabs - 1) % slabs))));
            var old = task.use(read(u.at(new Key(before, key.slab))));
            var above = task.use(read(bottom.at(new Key(before, (key.slab + 1) % slabs))));
            var first = task.use(overwrite(bottom.at(key)));
            var next = task.use(overwrite(u.at(key)));
            var last = task.use(overwrite(top.at(key)));
            task.kernel(DIFFUSE, grid, below, old, above, first, next, last, side);
            if (key.step < steps) {
              task.then(() -> step.create(new Key(key.step + 1, key.slab)));
            }
            task.run(
                () -> {
                  diffuseOnHost(below.get(), old.get(), above.get(), next.get(), side);
                  first.get().copyFrom(next.get().asSlice(0, plane.byteSize()));
                  last.get().copyFrom(next.get().asSlice(thick.byteSize() - plane.byteSize()));
                });
          });
      for (int slab = 0; slab < slabs; slab++) {
        step.create(new Key(1, slab));
      }

      for (int slab = 0; slab < slabs; slab++) {
        graph.get(u.at(new Key(steps, slab)), parts.get(slab));
      }
      graph.await();
    }
  }

  /** Gives each rank a run of slabs, and each of its devices a part of that run. */
  private static Function<Key, Place> inRuns(int slabs, int ranks, int devices) {
    return key -> {
      Place place =
          devices == 0 ? Place.host() : Place.device(key.slab * ranks * devices / slabs % devices);
      return place.onRank(key.slab * ranks / slabs);
    };
  }

  /** Adds in the kernel's order, and so gives its bits. */
  private static void diffuseOnHost(
      MemorySegment below, MemorySegment u, MemorySegment above, MemorySegment next, int side) {
    long area = (long) side * side;
    long volume = u.byteSize() / Double.BYTES;
    for (long at = 0; at < volume; at++) {
      long i = at % area;
      long x = at % side;
      double sum = get(u, at - x + (x + side - 1) % side) + get(u, at - x + (x + 1) % side);
      sum += get(u, at - i + (i + area - side) % area);
      sum += get(u, at - i + (i + side) % area);
      sum += at < area ? get(below, i) : get(u, at - area);
      sum += at >= volume - area ? get(above, i) : get(u, at + area);
      next.setAtIndex(JAVA_DOUBLE, at, (2 * get(u, at) + sum) / 8);
    }
  }

  private static double get(MemorySegment values, long index) {
    return values.getAtIndex(JAVA_DOUBLE, index);
  }

  /** Starts with all the heat in one point. It spreads, and none is lost. */
  public static void main(String[] args) {
    int side = 32;
    double[] cube = new double[side * side * side];
    cube[0] = 1000;
    try (Heddle heddle = Heddle.start()) {
      diffuse(heddle, cube, side, 4, 50);
      if (heddle.rank() == 0) {
        System.out.printf(
            "Devices: %d. The hottest point has %s of the %.3f in the cube%n",
            heddle.devices().size(), cube[0], Arrays.stream(cube).sum());
      }
    }
  }
}
