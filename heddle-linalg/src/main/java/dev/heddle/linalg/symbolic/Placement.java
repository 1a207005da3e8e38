package dev.heddle.linalg.symbolic;

import dev.heddle.linalg.symbolic.Shares.Stretch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Which rank holds each parcel of a factor, which computes each product, and in what order the
 * parcels are taken up. None of this changes a sum.
 *
 * <p>{@link Shares} gives each parcel a stretch of ranks. Low in the forest that is one rank, which
 * computes whole subtrees alone. Higher up, the parcels of a separator and their stretch form a
 * <em>crew</em>. A crew deals out the rows of tiles that it works on, heaviest first, each to its
 * least loaded rank. A large crew first deals the columns to slices of itself, which makes the
 * distribution two-dimensional: a tile is then read by one slice and one rank of each other.
 *
 * <p>A product is computed by the crew of its <em>source</em>. So a tile travels from subtree to
 * subtree, collecting its updates in their fixed order, and ends with its own crew. The subtrees,
 * which are most of the factor, are never sent. Only a bundle stays put and fetches its sources.
 */
public final class Placement {
  /** The parcels' sizes make up this much of all weight, and their work the rest. */
  private static final double SHARE_OF_BYTES = 0.2;

  /** A parcel stays with its parent's crew unless its stretch is narrower than this much of it. */
  private static final double SAME_CREW = 0.9;

  /** A row of tiles, or its part in one slice of a crew. */
  private static final class Lot {
    final int slice;
    double weight;
    int rank;

    Lot(int slice) {
      this.slice = slice;
    }
  }

  private final class Crew {
    final Stretch stretch;
    final boolean top;
    final double[] sliceWeights;
    final Map<Integer, Integer> sliceOfColumn = new HashMap<>();
    final Map<Long, Lot> lots = new LinkedHashMap<>();

    Crew(Stretch stretch, boolean top) {
      this.stretch = stretch;
      this.top = top;
      sliceWeights = new double[Math.max(1, (int) Math.sqrt(stretch.width() / 2))];
    }

    /** Takes on work for a parcel. The parcels must come in rising order. */
    void add(int parcel, double weight) {
      Lot lot = lotOf(parcel);
      lot.weight += weight;
      sliceWeights[lot.slice] += weight;
    }

    Lot lotOf(int parcel) {
      if (!stretch.isShared()) {
        return lots.computeIfAbsent(0L, _ -> new Lot(0));
      }
      Tile tile = plan.tilesIn(parcel).getFirst();
      int slice =
          sliceOfColumn.computeIfAbsent(
              tile.panel().firstColumn(), _ -> lightest(sliceWeights, 0, sliceWeights.length - 1));
      long row = plan.tiling().panelNumber(plan.tiling().rows()[tile.rowStart()]);
      return lots.computeIfAbsent(row * sliceWeights.length + slice, _ -> new Lot(slice));
    }

    /** Adds a multiple of each rank's fair share to its load. */
    void expect(double[] loads, int times) {
      double weight = Arrays.stream(sliceWeights).sum();
      for (int rank = stretch.firstRank(); rank <= stretch.lastRank(); rank++) {
        loads[rank] += times * weight * stretch.shareOf(rank);
      }
    }

    void deal(double[] loads) {
      List<Lot> heaviestFirst = new ArrayList<>(lots.values());
      heaviestFirst.sort(Comparator.comparingDouble(lot -> -lot.weight));
      for (Lot lot : heaviestFirst) {
        double slices = sliceWeights.length;
        Stretch slice = stretch.part(lot.slice / slices, (lot.slice + 1) / slices);
        lot.rank = lightest(loads, slice.firstRank(), slice.lastRank());
        loads[lot.rank] += lot.weight;
      }
    }
  }

  /** Takes one piece of work, which the crew of {@code source} does on {@code target}. */
  private interface Tally {
    void add(int source, int target, double weight);
  }

  private final FactorPlan plan;
  private final Crew[] crewOf;
  private final int[] owners;
  private final int[] order;
  private final long mostEntries;

  /** Places the parcels of a plan that has no steps yet, given the updates of every tile. */
  Placement(FactorPlan plan, List<List<Update>> updates, int ranks) {
    this.plan = plan;
    int count = plan.parcelCount();
    int[] parents = IntStream.range(0, count).map(this::parentOf).toArray();
    double[] weights = new double[count];
    double[] work = new double[count];
    weigh(
        updates,
        (source, target, weight) -> {
          weights[source] += weight;
          work[target] += weight;
        });
    var shares = new Shares(parents, weights, ranks);

    List<Crew> crews = new ArrayList<>(List.of(new Crew(shares.stretches[count], true)));
    crewOf = new Crew[count + 1];
    crewOf[count] = crews.getFirst();
    for (int parcel = count - 1; parcel >= 0; parcel--) {
      Stretch stretch = shares.stretches[parcel];
      Crew crew = crewOf[parents[parcel]];
      if (stretch.isShared() != crew.stretch.isShared()
          || stretch.width() < SAME_CREW * crew.stretch.width()) {
        crew = new Crew(stretch, parents[parcel] == count);
        crews.add(crew);
      }
      crewOf[parcel] = crew;
    }
    weigh(updates, (source, target, weight) -> crewOf[source].add(target, weight));

    // From the leaves up, each crew evens out what rounding has left uneven below it.
    double[] loads = new double[ranks];
    crews.forEach(crew -> crew.expect(loads, 1));
    for (Crew crew : crews.reversed()) {
      crew.expect(loads, -1);
      crew.deal(loads);
    }
    owners = IntStream.range(0, count).map(parcel -> crewOf[parcel].lotOf(parcel).rank).toArray();
    long[] entries = new long[ranks];
    for (int parcel = 0; parcel < count; parcel++) {
      entries[owners[parcel]] += plan.entriesIn(parcel);
    }
    mostEntries = Arrays.stream(entries).max().orElseThrow();
    order = ranks == 1 ? IntStream.range(0, count).toArray() : shares.order(work);
  }

  private static int lightest(double[] loads, int first, int last) {
    int best = first;
    for (int next = first + 1; next <= last; next++) {
      best = loads[next] < loads[best] ? next : best;
    }
    return best;
  }

  /** The tiles of a panel count as a chain. A root's parent is the number of parcels. */
  private int parentOf(int parcel) {
    int next = parcel + 1;
    if (next < plan.parcelCount() && !plan.tilesIn(next).getFirst().isDiagonal()) {
      return next;
    }
    int panel = plan.tilesIn(parcel).getLast().panel().parent();
    return panel < 0 ? plan.parcelCount() : plan.diagonalParcel(plan.tiling().panels.get(panel));
  }

  private void weigh(List<List<Update>> updates, Tally tally) {
    long entries = IntStream.range(0, plan.parcelCount()).mapToLong(plan::entriesIn).sum();
    double perEntry = SHARE_OF_BYTES / (1 - SHARE_OF_BYTES) * plan.cost() / entries;
    for (Tile tile : plan.tiling().tiles) {
      int parcel = plan.parcelOf(tile);
      tally.add(
          parcel, parcel, FactorPlan.finishingCost(tile) + perEntry * tile.height() * tile.width());
      for (Update update : updates.get(tile.number())) {
        tally.add(computedWith(update), parcel, (double) update.cost());
      }
    }
  }

  /** Returns the parcel whose crew computes a product. */
  private int computedWith(Update update) {
    int target = plan.parcelOf(update.target());
    return plan.tilesIn(target).size() > 1 ? target : plan.parcelOf(update.left());
  }

  int rankOf(Update update) {
    return crewOf[computedWith(update)].lotOf(plan.parcelOf(update.target())).rank;
  }

  /** Returns the rank that finishes a parcel and keeps it. */
  public int ownerOf(int parcel) {
    return owners[parcel];
  }

  /** Returns the most doubles that one rank keeps. */
  public long mostEntries() {
    return mostEntries;
  }

  /** Returns whether a parcel lies above the subtrees that single ranks compute. */
  public boolean isShared(int parcel) {
    return crewOf[parcel].stretch.isShared();
  }

  /**
   * Returns whether a step updates a tile at the top of the forest from further down. Such steps
   * are many, and ready long before anything needs them.
   */
  public boolean canWait(Step step) {
    Crew crew = crewOf[step.parcel()];
    return step.kind() == Step.Kind.UPDATE
        && crew.top
        && crew.stretch.isShared()
        && crewOf[step.reads()[0]] != crew;
  }

  /**
   * Returns the parcels, each after its sources. All ranks advance together through this order, so
   * that no rank's window fills with tasks that wait for others while it has work of its own. The
   * caller must not change the array.
   */
  public int[] order() {
    return order;
  }
}
