package dev.heddle.data.internal;

import dev.heddle.device.internal.DeviceContext;
import dev.heddle.device.internal.Devices;
import dev.heddle.machine.Place;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The places of one runtime. Its devices are opened when something first asks for them. */
public final class Places {
  /** Stands for a node, a device or a worker where there is none in particular. */
  public static final int ANY = -1;

  private final int rank;
  private final int ranks;
  private final List<Integer> nodes;
  private final Supplier<Devices> opener;

  // Written under this monitor.
  private volatile @Nullable DeviceData deviceData;
  private boolean closed;

  /** Has, on this rank, the NUMA nodes with these ids and the devices that {@code opener} gives. */
  public Places(int rank, int ranks, List<Integer> nodes, Supplier<Devices> opener) {
    this.rank = rank;
    this.ranks = ranks;
    this.nodes = List.copyOf(nodes);
    this.opener = opener;
  }

  boolean hasSeveralRanks() {
    return ranks > 1;
  }

  public boolean hasSeveralNodes() {
    return nodes.size() > 1;
  }

  /**
   * Returns what a place asks of this rank, or null if it is on another or names only the rank.
   *
   * @throws IllegalArgumentException if the runtime has no such place
   */
  public @Nullable Place within(Place place) {
    int named = place.rankId().orElse(ANY);
    if (named >= ranks) {
      throw new IllegalArgumentException(
          "The runtime has no rank %d: it has %d rank(s)".formatted(named, ranks));
    }
    return named != ANY && (named != rank || place.equals(Place.rank(rank))) ? null : check(place);
  }

  private Place check(Place place) {
    int node = place.nodeId().orElse(ANY);
    if (node != ANY && !nodes.contains(node)) {
      throw new IllegalArgumentException(
          "This machine has no NUMA " + place + "; its nodes are " + nodes);
    }
    if (place.deviceIndex().isPresent() && place.deviceIndex().getAsInt() >= devices().size()) {
      throw new IllegalArgumentException(
          "The runtime has no %s: it has %d device(s). heddle doctor says what was found"
              .formatted(place, devices().size()));
    }
    return place;
  }

  public List<DeviceContext> devices() {
    return deviceData().devices().all();
  }

  public DeviceData deviceData() {
    DeviceData open = deviceData;
    return open != null ? open : open();
  }

  private synchronized DeviceData open() {
    DeviceData open = deviceData;
    if (open == null) {
      if (closed) {
        throw new IllegalStateException("The Heddle runtime is closed");
      }
      open = new DeviceData(opener.get());
      deviceData = open;
    }
    return open;
  }

  /** Returns whether any parcel could be on a device. */
  public boolean devicesAreOpen() {
    return deviceData != null;
  }

  /** Closes the devices. No task may be running. */
  public synchronized void close() {
    if (!closed && deviceData != null) {
      deviceData.close();
    }
    closed = true;
  }
}
