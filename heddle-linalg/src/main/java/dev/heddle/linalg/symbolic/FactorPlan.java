package dev.heddle.linalg.symbolic;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The parcels of a factor and the tasks that compute them, in an order that works one by one.
 *
 * <p>The order is left-looking: a tile is loaded, takes its updates from the earliest source to the
 * latest, and is finished. That fixes every sum, whatever runs in parallel. A parcel is one tile of
 * a large panel, or a bundle of small panels that one task computes from start to end.
 */
public final class FactorPlan {
  /** Bundles aim at this many to a factorisation, so that large machines have enough. */
  static final int BUNDLES = 512;

  /** A device that was insisted on gets the products among about this many bundles at least. */
  private static final int FEWEST_BUNDLES = 16;

  /** An update task closes at this many parcels, or at a sixteenth of a full tile's product. */
  private static final int MOST_READS = 24;

  private final Tiling tiling;
  private final Assembly assembly;
  private final List<List<Tile>> parcels = new ArrayList<>();
  private final List<Step> steps = new ArrayList<>();
  private final int[] parcelOfTile;
  private final int[] originOfTile;
  private final long totalCost;
  private final Placement placement;
  private final int[] lastRemoteReader;

  /**
   * Plans the factorisation of a matrix in tiles of at most {@code tileSize} columns, on a number
   * of ranks.
   *
   * @param device null unless update tasks may run on a device
   */
  public FactorPlan(
      Pattern matrix,
      RowStructure structure,
      int tileSize,
      int ranks,
      @Nullable DeviceLimits device) {
    tiling = new Tiling(structure, tileSize);
    assembly = new Assembly(matrix, tiling);
    parcelOfTile = new int[tiling.tiles.size()];
    originOfTile = new int[tiling.tiles.size()];

    List<List<Update>> updates = tiling.updates();
    double[] costs = new double[tiling.panels.size()];
    long total = 0;
    for (Tile tile : tiling.tiles) {
      long cost = finishingCost(tile) + cost(updates.get(tile.number()));
      costs[tiling.panelNumber(tile.panel().firstColumn())] += cost;
      total += cost;
    }
    totalCost = total;
    double tileProduct = 2.0 * tileSize * tileSize * tileSize;
    double leastTask = tileProduct / 16;
    double bundleCost = Math.min(Math.max((double) total / BUNDLES, leastTask), 2 * tileProduct);
    boolean insist = device != null && device.insist();
    if (insist) {
      bundleCost = Math.min(bundleCost, (double) total / FEWEST_BUNDLES);
    }
    BitSet bundleStarts = Bundles.starts(tiling, costs, bundleCost, 2L * tileSize * tileSize);
    if (insist) {
      splitLastTree(bundleStarts, updates);
    }
    assignParcels(bundleStarts);
    placement = new Placement(this, updates, ranks);

    if (device == null) {
      planForHost(updates, leastTask);
    } else {
      var planner = new DeviceSteps(this, device, tileProduct);
      for (int parcel : placement.order()) {
        steps.addAll(planner.of(parcel, updates));
      }
    }
    lastRemoteReader = Pattern.nones(parcels.size());
    for (int number = 0; number < steps.size(); number++) {
      for (int parcel : steps.get(number).reads()) {
        if (steps.get(number).rank() != placement.ownerOf(parcel)) {
          lastRemoteReader[parcel] = number;
        }
      }
    }
  }

  /** Leaves an update task even in a forest whose every tree fits in a bundle. */
  private void splitLastTree(BitSet bundleStarts, List<List<Update>> updates) {
    for (int panel = tiling.panels.size() - 1; panel >= 0; panel--) {
      if (!updates.get(tiling.panels.get(panel).firstTile()).isEmpty()) {
        bundleStarts.set(panel);
        return;
      }
    }
  }

  private void planForHost(List<List<Update>> updates, double leastTask) {
    var reads = new ParcelSet(parcels.size());
    for (int parcel : placement.order()) {
      List<Tile> tiles = parcels.get(parcel);
      if (tiles.size() > 1) {
        planBundle(parcel, updates, reads);
      } else {
        planTile(tiles.getFirst(), updates.get(tiles.getFirst().number()), leastTask, reads);
      }
    }
  }

  private void assignParcels(BitSet bundleStarts) {
    int origin = 0;
    for (Tile tile : tiling.tiles) {
      if (!tile.isDiagonal() || bundleStarts.get(tiling.panelNumber(tile.panel().firstColumn()))) {
        parcels.add(new ArrayList<>());
        origin = 0;
      }
      parcels.getLast().add(tile);
      parcelOfTile[tile.number()] = parcels.size() - 1;
      originOfTile[tile.number()] = origin;
      origin += tile.height() * tile.width();
    }
  }

  private void planBundle(int parcel, List<List<Update>> updates, ParcelSet reads) {
    List<Update> all = new ArrayList<>();
    long cost = 0;
    for (Tile tile : parcels.get(parcel)) {
      all.addAll(updates.get(tile.number()));
      cost += finishingCost(tile);
    }
    for (Update update : all) {
      addReads(update, reads);
    }
    int owner = placement.ownerOf(parcel);
    steps.add(
        new Step(
            Step.Kind.FACTOR, parcel, owner, true, all, reads.drain(parcel), cost + cost(all)));
  }

  private void planTile(Tile tile, List<Update> updates, double leastTask, ParcelSet reads) {
    int parcel = parcelOf(tile);
    int start = 0;
    long cost = 0;
    for (int end = 1; end <= updates.size(); end++) {
      addReads(updates.get(end - 1), reads);
      cost += updates.get(end - 1).cost();
      int rank = placement.rankOf(updates.get(start));
      if (cost >= leastTask
          || reads.size() >= MOST_READS
          || end == updates.size()
          || placement.rankOf(updates.get(end)) != rank) {
        List<Update> batch = updates.subList(start, end);
        steps.add(
            new Step(Step.Kind.UPDATE, parcel, rank, start == 0, batch, reads.drain(parcel), cost));
        start = end;
        cost = 0;
      }
    }
    reads.add(diagonalParcel(tile.panel()));
    Step.Kind kind = tile.isDiagonal() ? Step.Kind.FACTOR : Step.Kind.SOLVE;
    steps.add(
        new Step(
            kind,
            parcel,
            placement.ownerOf(parcel),
            updates.isEmpty(),
            List.of(),
            reads.drain(parcel),
            finishingCost(tile)));
  }

  private void addReads(Update update, ParcelSet reads) {
    reads.add(parcelOf(update.left()));
    reads.add(parcelOf(update.right()));
  }

  static long cost(List<Update> updates) {
    long sum = 0;
    for (Update update : updates) {
      sum += update.cost();
    }
    return sum;
  }

  static long finishingCost(Tile tile) {
    return Update.OVERHEAD + (long) tile.height() * tile.width() * (tile.width() + 64);
  }

  /** Returns the panels and tiles. */
  public Tiling tiling() {
    return tiling;
  }

  /** Returns where the matrix's entries go. */
  public Assembly assembly() {
    return assembly;
  }

  /** Returns the ranks of the parcels. */
  public Placement placement() {
    return placement;
  }

  /** Returns the number of the last step that reads a parcel away from its owner, or -1. */
  public int lastRemoteReaderOf(int parcel) {
    return lastRemoteReader[parcel];
  }

  /** Returns the tasks in program order. */
  public List<Step> steps() {
    return steps;
  }

  /** Returns the sum of the steps' costs. */
  public long cost() {
    return totalCost;
  }

  /** Returns the number of parcels. */
  public int parcelCount() {
    return parcels.size();
  }

  /** Returns the tiles in a parcel: one, or the diagonal tiles of consecutive panels. */
  public List<Tile> tilesIn(int parcel) {
    return parcels.get(parcel);
  }

  /** Returns the number of doubles in a parcel. */
  public int entriesIn(int parcel) {
    Tile last = parcels.get(parcel).getLast();
    return originOf(last) + last.height() * last.width();
  }

  /** Returns the parcel that holds a tile. */
  public int parcelOf(Tile tile) {
    return parcelOfTile[tile.number()];
  }

  /** Returns the parcel that holds a panel's diagonal block. */
  public int diagonalParcel(Panel panel) {
    return parcelOfTile[panel.firstTile()];
  }

  /** Returns the number of doubles before a tile in its parcel. */
  public int originOf(Tile tile) {
    return originOfTile[tile.number()];
  }
}
