package dev.heddle.machine;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Where data lives and tasks run: a rank as a whole, its host, one of its NUMA nodes, or one of its
 * devices. A place that names no rank leaves the rank open. Immutable.
 */
public final class Place {
  private static final int NONE = -1;
  private static final Place HOST = new Place(NONE, NONE, NONE, false);

  private final int rank;
  private final int node;
  private final int device;
  private final boolean wholeRank;

  private Place(int rank, int node, int device, boolean wholeRank) {
    this.rank = rank;
    this.node = node;
    this.device = device;
    this.wholeRank = wholeRank;
  }

  /** Returns the host: any of its workers, and any of its memory. */
  public static Place host() {
    return HOST;
  }

  /**
   * Returns the NUMA node that the operating system numbers {@code id}.
   *
   * @throws IllegalArgumentException if {@code id} is negative
   */
  public static Place node(int id) {
    if (id < 0) {
      throw new IllegalArgumentException("A NUMA node's id cannot be negative: " + id);
    }
    return new Place(NONE, id, NONE, false);
  }

  /**
   * Returns one of the runtime's devices, which are numbered from 0.
   *
   * @throws IllegalArgumentException if {@code index} is negative
   */
  public static Place device(int index) {
    if (index < 0) {
      throw new IllegalArgumentException("A device's index cannot be negative: " + index);
    }
    return new Place(NONE, NONE, index, false);
  }

  /**
   * Returns anywhere on a rank, its host or a device, as the scheduler likes. Ranks are numbered
   * from 0.
   *
   * @throws IllegalArgumentException if {@code rank} is negative
   */
  public static Place rank(int rank) {
    return new Place(NONE, NONE, NONE, true).onRank(rank);
  }

  /**
   * Returns the same host, node or device of a given rank.
   *
   * @throws IllegalArgumentException if {@code rank} is negative
   */
  public Place onRank(int rank) {
    if (rank < 0) {
      throw new IllegalArgumentException("A rank cannot be negative: " + rank);
    }
    return new Place(rank, node, device, wholeRank);
  }

  /** Returns the rank, or nothing if this place names none. */
  public OptionalInt rankId() {
    return rank == NONE ? OptionalInt.empty() : OptionalInt.of(rank);
  }

  /** Returns the NUMA node's id, or nothing for any other place. */
  public OptionalInt nodeId() {
    return node == NONE ? OptionalInt.empty() : OptionalInt.of(node);
  }

  /** Returns the device's index, or nothing for any other place. */
  public OptionalInt deviceIndex() {
    return device == NONE ? OptionalInt.empty() : OptionalInt.of(device);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Place place
        && place.rank == rank
        && place.node == node
        && place.device == device
        && place.wholeRank == wholeRank;
  }

  @Override
  public int hashCode() {
    return 1021 * (1021 * rank + device) + node;
  }

  @Override
  public String toString() {
    if (wholeRank) {
      return "rank " + rank;
    }
    String part = device != NONE ? "device " + device : node != NONE ? "node " + node : "host";
    return rank == NONE ? part : part + " of rank " + rank;
  }
}
