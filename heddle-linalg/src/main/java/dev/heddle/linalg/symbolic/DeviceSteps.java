package dev.heddle.linalg.symbolic;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Plans the tasks of each parcel so that its updates may run on a device. Every product of other
 * parcels goes into an update task; only those within a bundle stay with its Factor task.
 */
final class DeviceSteps {
  /** A task on a device is dear to start, so it closes only at this many full tiles' products. */
  private static final int TILE_PRODUCTS = 4;

  private final FactorPlan plan;
  private final long taskBytes;
  private final double taskCost;
  private final ParcelSet reads;

  DeviceSteps(FactorPlan plan, DeviceLimits limits, double tileProduct) {
    this.plan = plan;
    taskBytes = limits.taskBytes();
    taskCost = TILE_PRODUCTS * tileProduct;
    reads = new ParcelSet(plan.parcelCount());
  }

  /** Returns a parcel's tasks, given the updates of every tile. */
  List<Step> of(int parcel, List<List<Update>> updates) {
    List<Update> outer = new ArrayList<>();
    List<Update> inner = new ArrayList<>();
    long cost = 0;
    for (Tile tile : plan.tilesIn(parcel)) {
      cost += FactorPlan.finishingCost(tile);
      for (Update update : updates.get(tile.number())) {
        (plan.parcelOf(update.left()) == parcel ? inner : outer).add(update);
      }
    }
    // A bundle's panels are consecutive, so each tile still takes its updates by rising source.
    outer.sort(Comparator.comparingInt(update -> update.right().number()));
    List<Step> steps = new ArrayList<>();
    int start = 0;
    while (start < outer.size()) {
      steps.add(nextUpdate(parcel, outer.subList(start, outer.size()), start == 0));
      start += steps.getLast().updates().size();
    }
    Tile first = plan.tilesIn(parcel).getFirst();
    reads.add(plan.diagonalParcel(first.panel()));
    Step.Kind kind = first.isDiagonal() ? Step.Kind.FACTOR : Step.Kind.SOLVE;
    cost += FactorPlan.cost(inner);
    steps.add(
        new Step(
            kind,
            parcel,
            plan.placement().ownerOf(parcel),
            outer.isEmpty(),
            inner,
            reads.drain(parcel),
            cost));
    return steps;
  }

  /** Returns a task of as many of the first updates as fit, and at least one. */
  private Step nextUpdate(int parcel, List<Update> waiting, boolean first) {
    List<Update> batch = new ArrayList<>();
    long bytes = bytesOf(parcel);
    long cost = 0;
    int rank = plan.placement().rankOf(waiting.getFirst());
    for (Update update : waiting) {
      int left = plan.parcelOf(update.left());
      int right = plan.parcelOf(update.right());
      long leftBytes = reads.contains(left) ? 0 : bytesOf(left);
      long rightBytes = right == left || reads.contains(right) ? 0 : bytesOf(right);
      int sources = reads.size() + Long.signum(leftBytes) + Long.signum(rightBytes);
      bytes += leftBytes + rightBytes + WorkList.mostBytesOf(update);
      if (!batch.isEmpty()
          && (cost >= taskCost
              || bytes > taskBytes
              || sources > WorkList.SOURCES
              || plan.placement().rankOf(update) != rank)) {
        break;
      }
      reads.add(left);
      reads.add(right);
      batch.add(update);
      cost += update.cost();
    }
    batch.sort(Comparator.comparingInt(update -> update.target().number()));
    return new Step(Step.Kind.UPDATE, parcel, rank, first, batch, reads.drain(parcel), cost);
  }

  private long bytesOf(int parcel) {
    return (long) plan.entriesIn(parcel) * Double.BYTES;
  }
}
