package dev.heddle.device.internal;

import dev.heddle.copy.internal.Channel;
import dev.heddle.copy.internal.CopyEngine;
import dev.heddle.copy.internal.HostChannel;
import dev.heddle.copy.internal.HostRegion;
import dev.heddle.copy.internal.Loop;
import dev.heddle.copy.internal.Memory;
import dev.heddle.copy.internal.Region;
import dev.heddle.copy.internal.Route;
import dev.heddle.copy.internal.RunList;
import dev.heddle.copy.internal.Side;
import dev.heddle.copy.internal.StagingPool;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Resource;
import dev.heddle.machine.Topology;
import dev.heddle.memory.NumaArena;
import dev.heddle.memory.Placement;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.Pool;
import dev.heddle.trace.internal.Recorder;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the route of each copy that has a device at one end or both. Thread-safe.
 *
 * <p>Only a few plain or pitched commands cross a bus. So the longest route, between two devices
 * that do not reach each other, is
 *
 * <pre>
 *   source  -kernel-&gt;  its staging  -&gt;  pinned host staging  -&gt;  its staging  -kernel-&gt;  target
 * </pre>
 *
 * A device's staging is left out where the shape at that end is simple. The host's is left out
 * between peers, and for a simple shape if the host's end is pinned or the device reads pageable
 * memory. Memory whose arena may close is always staged: a driver gets a bare address, and Java has
 * no way to keep an arena open until a copy ends.
 */
final class DeviceCopies {
  private static final long DEVICE_STAGING_BYTES = 4 * Loop.STEP_BYTES;
  private static final long PAGE_BYTES = 64 * 1024;

  /** A device's channel, and the pinned memory on its node. */
  private record Port(OpenDevice device, Channel channel, Memory staging) {}

  /** The measurements of one direction, and the copies under way in it. */
  private record Way(CopyTimes times, AtomicInteger underWay) {}

  private final Pool pool;
  private final Channel host;
  private final List<Port> ports = new ArrayList<>();
  private final CopyEngine engine;

  /** The end of each range of host memory that its owner has pinned, by its start. */
  private final ConcurrentSkipListMap<Long, Long> pinnedEnds = new ConcurrentSkipListMap<>();

  private final Map<Integer, Way> ways = new ConcurrentHashMap<>();

  /**
   * Sets up staging.
   *
   * @param owner is given everything that must be closed, in the order of opening
   */
  DeviceCopies(
      List<OpenDevice> devices,
      Breakdown breakdown,
      Pool pool,
      Topology topology,
      long stagingBytes,
      Consumer<Resource> owner) {
    this.pool = pool;
    host = new GuardedChannel(new HostChannel(pool, topology), breakdown, breakdown.hostMoves);
    List<Region> areas = new ArrayList<>();
    Map<Integer, HostRegion> pinnedByNode = new HashMap<>();
    for (OpenDevice device : devices) {
      Site site = device.site();
      int node = topology.nearestMemoryNode(site.node().orElse(pool.nodeOf(site.worker())));
      HostRegion staging =
          pinnedByNode.computeIfAbsent(node, _ -> pinned(site.driver(), node, stagingBytes, owner));
      areas.add(onDevice(device, Math.min(stagingBytes, DEVICE_STAGING_BYTES), owner));
      var copier =
          new RunCopier(
              device,
              pinned(site.driver(), node, RunCopier.AREA_BYTES, owner),
              onDevice(device, RunCopier.AREA_BYTES, owner));
      List<Memory> peers =
          devices.stream()
              .filter(other -> other != device && site.driver().reaches(other.site().driver()))
              .map(OpenDevice::memory)
              .toList();
      var channel = new GuardedChannel(new DeviceChannel(device, peers, copier), breakdown, null);
      ports.add(new Port(device, channel, staging.memory()));
    }
    areas.addAll(pinnedByNode.values());
    List<Channel> channels = new ArrayList<>(List.of(host));
    ports.forEach(port -> channels.add(port.channel));
    engine = new CopyEngine(channels, new StagingPool(areas));
  }

  private static HostRegion pinned(Driver driver, int node, long bytes, Consumer<Resource> owner) {
    NumaArena arena = NumaArena.builder().placement(Placement.prefer(node)).openShared();
    owner.accept(arena::close);
    MemorySegment pages = arena.allocate(Math.ceilDiv(bytes, PAGE_BYTES) * PAGE_BYTES, PAGE_BYTES);
    owner.accept(driver.pin(pages));
    return new HostRegion(pages.asSlice(0, bytes), node);
  }

  private static DeviceBuffer onDevice(OpenDevice device, long bytes, Consumer<Resource> owner) {
    Allocation allocation = device.site().driver().allocate(bytes);
    owner.accept(allocation);
    return new DeviceBuffer(device.memory(), new Pointer(allocation, 0, bytes));
  }

  AsyncValue<@Nullable Void> start(Transfer transfer, Region source, Region target) {
    long startNanos = System.nanoTime();
    AsyncValue<@Nullable Void> done =
        engine.start(transfer, source, target, route(transfer, source, target));
    Way way = way(source.memory(), target.memory());
    // A copy that queued behind others says little about the link.
    boolean alone = way.underWay.getAndIncrement() == 0;
    long bytes = transfer.loop().bytes();
    done.whenDone(
        (_, failure) -> {
          way.underWay.decrementAndGet();
          Recorder recorder = pool.recorder();
          if (recorder != null) {
            recorder.copied(
                number(source.memory()) - 1, number(target.memory()) - 1, bytes, startNanos);
          }
          if (alone && failure == null && bytes > 0) {
            way.times.record(bytes, System.nanoTime() - startNanos);
          }
        });
    return done;
  }

  double nanos(Memory from, Memory to, long bytes) {
    return way(from, to).times.nanosFor(bytes);
  }

  private Way way(Memory from, Memory to) {
    int key = number(from) * (ports.size() + 1) + number(to);
    return ways.computeIfAbsent(key, _ -> new Way(new CopyTimes(), new AtomicInteger()));
  }

  private static int number(Memory memory) {
    return memory.isHost() ? 0 : 1 + memory.index();
  }

  private Route route(Transfer transfer, Region source, Region target) {
    Memory from = source.memory();
    Memory to = target.memory();
    List<Route.Hop> hops = new ArrayList<>();
    Memory here = from;
    for (Memory next : stops(transfer, source, target)) {
      hops.add(hop(here, next));
      here = next;
    }
    hops.add(hop(here, to));
    return new Route(hops, nanos(from, to, transfer.loop().bytes()));
  }

  private List<Memory> stops(Transfer transfer, Region source, Region target) {
    Memory from = source.memory();
    Memory to = target.memory();
    if ((from.isHost() && to.isHost()) || from.equals(to)) {
      return List.of();
    }
    Port port = ports.get(from.isHost() ? to.index() : from.index());
    boolean peers = !from.isHost() && !to.isHost() && port.channel.link(from, to).isPresent();
    boolean inReach =
        (from.isHost() ? source : target) instanceof HostRegion region
            && !region.mayClose()
            && region.segment().isNative()
            && (port.device.site().driver().info().readsPageableMemory()
                || isPinned(region.segment()));
    if ((peers || inReach) && isSimple(transfer.loop())) {
      return List.of();
    }
    List<Memory> stops = new ArrayList<>();
    if (!from.isHost() && !isSimple(transfer.packed(Side.TARGET))) {
      stops.add(from);
    }
    if (!peers) {
      stops.add(port.staging);
    }
    if (!to.isHost() && !isSimple(transfer.packed(Side.SOURCE))) {
      stops.add(to);
    }
    return stops;
  }

  /** Notes that a segment is pinned for good. */
  void notePinned(MemorySegment segment) {
    pinnedEnds.put(segment.address(), segment.address() + segment.byteSize());
  }

  private boolean isPinned(MemorySegment segment) {
    Map.Entry<Long, Long> range = pinnedEnds.floorEntry(segment.address());
    return range != null && segment.address() + segment.byteSize() <= range.getValue();
  }

  private static boolean isSimple(Loop loop) {
    return DeviceChannel.areSimple(RunList.of(loop));
  }

  private Route.Hop hop(Memory from, Memory to) {
    Channel channel =
        from.isHost() && to.isHost()
            ? host
            : ports.get(from.isHost() ? to.index() : from.index()).channel;
    return new Route.Hop(channel, channel.link(from, to).orElseThrow(), to);
  }
}
