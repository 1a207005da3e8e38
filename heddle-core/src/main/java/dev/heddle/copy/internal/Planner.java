package dev.heddle.copy.internal;

import dev.heddle.copy.internal.Patch.Axis;
import dev.heddle.copy.internal.Series.Part;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Compiles lanes over patches to a loop. Three gates open the field-block path: the layouts give
 * fields something to share, the channel batches fields, and there are enough of them to pay.
 *
 * <p>On that path the fields are put in address order, neighbours are merged into one run, and
 * those of one size and stride form a block. Blocks that interleave with other fields share tiles
 * of points, so that a record is fetched from memory once and not once for each field.
 */
final class Planner {
  /** A tile's records should stay in the level-2 cache while every block visits them. */
  private static final long TILE_BYTES = 128 * 1024;

  private static final long MIN_TILE_POINTS = 256;

  /** An axis shorter than this is not worth a kernel call of its own. */
  private static final long SHORT_AXIS = 8;

  private static final int INDEX_BITS = 17;

  /** Lanes that differ only in their offsets. */
  @SuppressWarnings("ArrayRecordComponent") // Every block of the group shares these arrays.
  private record Group(Lane shape, long[] sourceOffsets, long[] targetOffsets) {
    Part over(List<Axis> axes) {
      Loop walk = walk(shape, axes);
      return new Part(
          0,
          0,
          new FieldBlock(
              sourceOffsets, shape.sourceStride(), targetOffsets, shape.targetStride(), walk));
    }
  }

  private final List<Lane> lanes;
  private final List<Patch> patches;
  private final boolean layoutsShare;
  private final boolean channelBatches;
  private final Loop loop;

  // What the field-block path made of the lanes; written only while constructing.
  private int runs;
  private int blocks;
  private long tilePoints;

  Planner(List<Lane> lanes, List<Patch> patches, boolean channelBatches) {
    this.lanes = lanes;
    this.patches = patches;
    this.layoutsShare = shareAWalk(lanes);
    this.channelBatches = channelBatches;
    this.loop = usesFieldBlocks() ? inBlocks() : fieldByField();
  }

  Loop loop() {
    return loop;
  }

  boolean usesFieldBlocks() {
    return layoutsShare && channelBatches && lanes.size() >= CostModel.BREAK_EVEN_FIELDS;
  }

  String explain() {
    String choice = "field by field";
    if (usesFieldBlocks()) {
      choice = String.format(Locale.ROOT, "%d run(s) in %d field block(s)", runs, blocks);
      choice += tilePoints == 0 ? "" : ", in tiles of " + tilePoints + " points";
    }
    return String.format(
        Locale.ROOT,
        """
        %d bytes of %d field(s) over %d rectangle(s): %s
          layout gate:  %s
          channel gate: %s
          count gate:   %s, the break-even is %d fields
          modelled set-up: %s""",
        loop.bytes,
        lanes.size(),
        patches.size(),
        choice,
        layoutsShare
            ? "open, fields share records or a size and stride"
            : "closed, no two fields share records or a size and stride",
        channelBatches ? "open, it batches fields" : "closed, it does not batch fields",
        lanes.size() >= CostModel.BREAK_EVEN_FIELDS ? "open" : "closed",
        CostModel.BREAK_EVEN_FIELDS,
        CostModel.describe(lanes.size()));
  }

  private static boolean shareAWalk(List<Lane> lanes) {
    if (lanes.size() < 2) {
      return false;
    }
    Set<Long> sizes = new HashSet<>();
    for (Lane lane : lanes) {
      if (lane.isInterleaved() || !sizes.add(lane.bytes())) {
        return true;
      }
    }
    return false;
  }

  private Loop fieldByField() {
    List<Part> parts = new ArrayList<>();
    for (Lane lane : lanes) {
      var alone =
          new Group(lane, new long[] {lane.sourceOffset()}, new long[] {lane.targetOffset()});
      for (Patch patch : patches) {
        parts.add(at(patch, alone.over(patch.axes()).loop()));
      }
    }
    return Series.of(parts);
  }

  private Loop inBlocks() {
    List<Lane> interleaved = new ArrayList<>();
    List<Lane> separate = new ArrayList<>();
    for (Lane lane : mergeNeighbours(inAddressOrder(lanes))) {
      (lane.isInterleaved() ? interleaved : separate).add(lane);
    }
    List<Part> parts = new ArrayList<>();
    if (interleaved.size() == 1) {
      separate.add(interleaved.removeLast());
    }
    if (patches.size() == 1 && canFlatten(separate, patches.getFirst())) {
      List<Axis> onePoint = List.of(new Axis(1, 1, 1));
      for (Group group : group(mergeNeighbours(flatten(separate, patches.getFirst())))) {
        parts.add(group.over(onePoint));
      }
    } else {
      for (Group group : group(separate)) {
        for (Patch patch : patches) {
          parts.add(at(patch, group.over(patch.axes()).loop()));
        }
      }
    }
    if (!interleaved.isEmpty()) {
      List<Group> groups = group(interleaved);
      tilePoints = tilePoints(interleaved);
      for (Patch patch : patches) {
        parts.add(at(patch, tiled(groups, patch.axes())));
      }
    }
    return Series.of(parts);
  }

  private static Part at(Patch patch, Loop loop) {
    return new Part(patch.sourceSlot(), patch.targetSlot(), loop);
  }

  /** Sorts by the side that has records, so that a cache line is finished before the next. */
  private static List<Lane> inAddressOrder(List<Lane> lanes) {
    Lane first = lanes.getFirst();
    Side side = first.sourceStride() > first.targetStride() ? Side.SOURCE : Side.TARGET;
    long[] keys = new long[lanes.size()];
    for (int i = 0; i < keys.length; i++) {
      Lane lane = lanes.get(i);
      // An offset too large for the key loses its high bits, which only costs locality.
      keys[i] = (side.of(lane.sourceOffset(), lane.targetOffset()) << INDEX_BITS) | i;
    }
    Arrays.sort(keys);
    List<Lane> sorted = new ArrayList<>(keys.length);
    for (long key : keys) {
      sorted.add(lanes.get((int) (key & ((1 << INDEX_BITS) - 1))));
    }
    return sorted;
  }

  private static List<Lane> mergeNeighbours(List<Lane> lanes) {
    List<Lane> merged = new ArrayList<>(lanes.size());
    for (Lane lane : lanes) {
      if (!merged.isEmpty() && merged.getLast().isFollowedBy(lane)) {
        merged.add(merged.removeLast().widen(lane.bytes()));
      } else {
        merged.add(lane);
      }
    }
    return merged;
  }

  private static boolean canFlatten(List<Lane> lanes, Patch patch) {
    for (Lane lane : lanes) {
      if (!lane.isContiguous()) {
        return false;
      }
    }
    return patch.axes().size() == 1 && patch.axes().getFirst().isConsecutive();
  }

  /** Treats each field's whole run as one value, so that neighbouring arrays can merge too. */
  private static List<Lane> flatten(List<Lane> lanes, Patch patch) {
    long points = patch.points();
    List<Lane> flat = new ArrayList<>(lanes.size());
    for (Lane lane : lanes) {
      long sourceStart = lane.sourceOffset() + patch.sourceSlot() * lane.sourceBytes();
      long targetStart = lane.targetOffset() + patch.targetSlot() * lane.bytes();
      flat.add(new Lane(sourceStart, 0, targetStart, 0, points * lane.bytes(), lane.kernel()));
    }
    return flat;
  }

  private List<Group> group(List<Lane> merged) {
    Map<Lane, List<Lane>> byShape = new LinkedHashMap<>();
    List<Lane> alike = List.of();
    for (Lane lane : merged) {
      if (alike.isEmpty() || !alike.getLast().hasShapeOf(lane)) {
        alike = byShape.computeIfAbsent(lane.shape(), shape -> new ArrayList<>());
      }
      alike.add(lane);
    }
    List<Group> groups = new ArrayList<>(byShape.size());
    byShape.forEach(
        (shape, members) -> {
          var group = new Group(shape, new long[members.size()], new long[members.size()]);
          for (int i = 0; i < members.size(); i++) {
            group.sourceOffsets[i] = members.get(i).sourceOffset();
            group.targetOffsets[i] = members.get(i).targetOffset();
          }
          groups.add(group);
        });
    runs += merged.size();
    blocks += groups.size();
    return groups;
  }

  /** Returns one field's walk over some axes, in bytes. */
  private static Loop walk(Lane shape, List<Axis> axes) {
    int remaining = axes.size();
    long runBytes = shape.bytes();
    if (shape.isContiguous() && axes.getLast().isConsecutive()) {
      runBytes *= axes.get(--remaining).count();
    }
    Axis inner = remaining == 0 ? new Axis(1, 0, 0) : axes.get(--remaining);
    Loop loop =
        new Runs(
            inner.count(),
            inner.sourcePitch() * shape.sourceStride(),
            inner.targetPitch() * shape.targetStride(),
            runBytes,
            shape.kernel());
    while (remaining > 0) {
      Axis axis = axes.get(--remaining);
      loop =
          new Repeat(
              axis.count(),
              axis.sourcePitch() * shape.sourceStride(),
              axis.targetPitch() * shape.targetStride(),
              loop);
    }
    return loop;
  }

  private static long tilePoints(List<Lane> interleaved) {
    Lane first = interleaved.getFirst();
    long recordBytes = Math.max(first.sourceStride(), first.targetStride());
    return Math.max(MIN_TILE_POINTS, Long.highestOneBit(TILE_BYTES / recordBytes));
  }

  /** Returns the loop that takes every group through one tile of points before the next tile. */
  private Loop tiled(List<Group> groups, List<Axis> axes) {
    List<Axis> outer = new ArrayList<>(axes);
    if (outer.getLast().count() < SHORT_AXIS) {
      outer.sort(Comparator.comparingLong(Axis::count));
    }
    Axis along = outer.removeLast();
    long wholeTiles = along.count() / tilePoints;
    long lastPoints = along.count() % tilePoints;
    long sourceStep = tilePoints * along.sourcePitch();
    long targetStep = tilePoints * along.targetPitch();
    List<Part> row = new ArrayList<>(2);
    if (wholeTiles > 0) {
      Loop tile = tile(groups, along, tilePoints);
      row.add(new Part(0, 0, new Repeat(wholeTiles, sourceStep, targetStep, tile)));
    }
    if (lastPoints > 0) {
      Loop tile = tile(groups, along, lastPoints);
      row.add(new Part(wholeTiles * sourceStep, wholeTiles * targetStep, tile));
    }
    Loop nest = Series.of(row);
    for (Axis axis : outer.reversed()) {
      nest = new Repeat(axis.count(), axis.sourcePitch(), axis.targetPitch(), nest);
    }
    return nest;
  }

  private static Loop tile(List<Group> groups, Axis along, long points) {
    List<Axis> axis = List.of(new Axis(points, along.sourcePitch(), along.targetPitch()));
    List<Part> parts = new ArrayList<>(groups.size());
    for (Group group : groups) {
      parts.add(group.over(axis));
    }
    return Series.of(parts);
  }
}
