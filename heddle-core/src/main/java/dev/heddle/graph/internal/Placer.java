package dev.heddle.graph.internal;

import dev.heddle.data.internal.DeviceData;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.data.internal.Places;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.machine.Place;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/** Chooses between the host and the devices, for the tasks of one runtime that can use a device. */
final class Placer {
  /** Bounds what is remembered of programs that make new names or kernels without end. */
  private static final int MAX_KINDS = 10_000;

  /** Tasks count as alike if they run the same code on data and threads of about the same size. */
  private record Kind(Object code, boolean resident, int sizeClass, int gridClass) {}

  private final DeviceData data;
  private final List<DeviceContext> devices;
  private final Map<Kind, Estimates> estimates = new ConcurrentHashMap<>();

  /** For each device, the estimated time of the work that it was given and has not finished. */
  private final AtomicLongArray backlogNanos;

  Placer(DeviceData data) {
    this.data = data;
    this.devices = data.devices().all();
    this.backlogNanos = new AtomicLongArray(devices.size());
  }

  /**
   * Returns the device for a ready task, or {@link Places#ANY} for the host.
   *
   * @throws DeviceException if it can run nowhere
   */
  int choose(Offload offload) {
    int fixed = offload.fixedDevice;
    if (fixed != Places.ANY) {
      String obstacle = obstacle(offload, devices.get(fixed));
      if (obstacle != null && !offload.hasHostBody) {
        throw new DeviceException(obstacle);
      }
      return obstacle == null ? fixed : Places.ANY;
    }
    int host = devices.size();
    double[] delays = new double[host + 1];
    String obstacle = "The runtime has no device";
    boolean anywhere = offload.hasHostBody;
    for (int device = 0; device < host; device++) {
      if (offload.hasHostBody && !devices.get(device).standsInForHost(offload.kernel)) {
        delays[device] = Double.POSITIVE_INFINITY;
        continue;
      }
      String found = obstacle(offload, devices.get(device));
      obstacle = found == null ? obstacle : found;
      anywhere |= found == null;
      delays[device] =
          found == null
              ? backlogNanos.get(device) + fetchNanos(offload.task, device)
              : Double.POSITIVE_INFINITY;
    }
    if (!anywhere) {
      throw new DeviceException(obstacle);
    }
    // The caller is a worker that could start the task at once, so the host has no backlog.
    delays[host] =
        offload.hasHostBody ? fetchNanos(offload.task, Places.ANY) : Double.POSITIVE_INFINITY;
    Estimates known = estimatesOf(offload);
    int place = known.choose(delays);
    offload.estimates = known;
    if (place == host) {
      return Places.ANY;
    }
    offload.promisedNanos = (long) known.nanos(place);
    backlogNanos.addAndGet(place, offload.promisedNanos);
    return place;
  }

  /** Learns from a task that this placed; the time is negative if the task failed. */
  void finished(Offload offload, long nanos) {
    Estimates known = offload.estimates;
    if (known == null) {
      return;
    }
    if (offload.isOnDevice()) {
      backlogNanos.addAndGet(offload.device, -offload.promisedNanos);
    }
    if (nanos >= 0) {
      known.record(offload.isOnDevice() ? offload.device : devices.size(), nanos);
    }
  }

  private static @Nullable String obstacle(Offload offload, DeviceContext device) {
    Place place = device.device().place();
    if (offload.kernel != null && !device.supports(offload.kernel)) {
      return "Kernel %s is in a language that %s (%s) cannot run"
          .formatted(offload.kernel.name(), place, device.device().backend());
    }
    String fault = device.fault();
    if (fault != null) {
      return fault;
    }
    long needed = Staging.deviceBytes(offload.task, device::chargeFor);
    return needed <= device.capacityBytes()
        ? null
        : "The task's data needs %d bytes, but %s may hold only %d"
            .formatted(needed, place, device.capacityBytes());
  }

  private double fetchNanos(TaskNode task, int device) {
    double nanos = 0;
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (binding instanceof Temporary.Gather gather) {
        for (Input<MemorySegment> part : gather.parts) {
          NativeSlot slot = NativeSlot.of(part.source);
          nanos += slot.isBlank() ? 0 : data.fetchNanos(slot, gather.bytesFrom(slot), device);
        }
      } else if (binding.readsContents() && binding.slot() instanceof NativeSlot slot) {
        nanos += slot.isBlank() ? 0 : data.fetchNanos(slot, slot.layout().byteSize(), device);
      }
    }
    return nanos;
  }

  private Estimates estimatesOf(Offload offload) {
    Grid grid = offload.grid;
    Kind kind =
        new Kind(
            offload.kernel != null ? offload.kernel : offload.task.name,
            offload.resident,
            Long.numberOfLeadingZeros(Staging.deviceBytes(offload.task, bytes -> bytes)),
            grid == null
                ? 0
                : Long.numberOfLeadingZeros((long) grid.blockCount() * grid.threadsPerBlock()));
    if (estimates.size() > MAX_KINDS) {
      estimates.clear();
    }
    return estimates.computeIfAbsent(kind, _ -> new Estimates(devices.size() + 1));
  }
}
