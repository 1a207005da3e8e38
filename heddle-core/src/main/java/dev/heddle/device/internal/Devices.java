package dev.heddle.device.internal;

import dev.heddle.copy.internal.Memory;
import dev.heddle.copy.internal.Region;
import dev.heddle.copy.internal.Transfer;
import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Backend;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Resource;
import dev.heddle.machine.Settings;
import dev.heddle.machine.Topology;
import dev.heddle.machine.internal.Notices;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.Pool;
import dev.heddle.trace.internal.Recorder;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A runtime's devices, all of one back end. Thread-safe. Close it before its pool. */
public final class Devices implements AutoCloseable {
  private static final List<String> BACKENDS = List.of("cuda", "opencl");
  private static final Duration WATCHDOG = Duration.ofSeconds(30);
  private static final long STAGING_BYTES = 8L << 20;
  private static final long MIN_STAGING_BYTES = 64;
  private static final long CLOSE_POLL_NANOS = 50_000;

  private final List<OpenDevice> devices = new ArrayList<>();
  private final List<DeviceContext> all;
  private final List<String> notes = new ArrayList<>();
  private final Pool pool;
  private final Duration watchdog;
  private final DeviceCopies copies;
  private final Breakdown breakdown;

  /** What is open, the newest first. Guarded by this. */
  private final Deque<Resource> resources = new ArrayDeque<>();

  private Devices(
      String backend,
      boolean requested,
      List<Driver> drivers,
      Settings settings,
      Pool pool,
      Topology topology) {
    this.pool = pool;
    breakdown = new Breakdown(devices, pool);
    drivers.forEach(resources::push);
    try {
      watchdog = SettingValues.duration(settings, "watchdog").orElse(WATCHDOG);
      if (!drivers.isEmpty()) {
        Pinning pinning = pinning(settings, pool, topology);
        BinaryCache cache = new BinaryCache(settings);
        for (Driver driver : drivers) {
          OptionalInt node = nodeOf(driver, topology);
          var memory = new Memory("device", devices.size());
          var heap = new DeviceHeap(driver, memory, SettingValues.bytes(settings, "device-memory"));
          var site =
              new Site(
                  devices.size(),
                  backend,
                  driver,
                  heap,
                  node,
                  pool,
                  pinning.next(node),
                  watchdog,
                  new AtomicReference<>());
          var device = new OpenDevice(site, settings, cache, requested, breakdown);
          devices.add(device);
          resources.push(device::close);
        }
        notes.addAll(pinning.notes());
      }
      long stagingBytes =
          Math.max(
              SettingValues.bytes(settings, "device-staging").orElse(STAGING_BYTES),
              MIN_STAGING_BYTES);
      copies = new DeviceCopies(devices, breakdown, pool, topology, stagingBytes, resources::push);
    } catch (RuntimeException | Error e) {
      resources.forEach(Site::closeQuietly);
      throw e;
    }
    all = List.copyOf(devices);
    if (!all.isEmpty()) {
      pool.progress().add(breakdown);
      resources.push(() -> pool.progress().remove(breakdown));
    }
    // Only a choice that the user made, or that has alternatives, is worth more than a debug line.
    boolean matters = settings.get("device-task-cpu-ids").isPresent() || pool.nodes().size() > 1;
    notes.forEach(note -> Notices.once(note, matters ? Level.INFO : Level.DEBUG, note));
  }

  /**
   * Opens the devices of a back end.
   *
   * @param choice {@code none}, {@code cuda}, {@code opencl}, or {@code auto} for the first of the
   *     two that has any
   * @throws DeviceException if a back end that is named has no devices, with the reason
   * @throws IllegalArgumentException for another choice, or a bad setting
   */
  public static Devices open(String choice, Settings settings, Pool pool, Topology topology) {
    String name = choice.strip().toLowerCase(Locale.ROOT);
    if (BACKENDS.contains(name)) {
      return open(find(name), settings, pool, topology);
    }
    if (!name.equals("auto") && !name.equals("none")) {
      throw new IllegalArgumentException(
          "The device must be none, auto, cuda or opencl, not '" + choice + "'");
    }
    List<String> reasons = new ArrayList<>();
    for (String candidate : name.equals("auto") ? BACKENDS : List.<String>of()) {
      try {
        List<Driver> found = find(candidate).open(settings);
        return new Devices(candidate, /* requested= */ false, found, settings, pool, topology);
      } catch (DeviceException absent) {
        reasons.add("No " + candidate + " device is used: " + absent.getMessage());
        Notices.once(reasons.getLast(), Level.DEBUG, reasons.getLast());
      }
    }
    Devices none = new Devices("none", /* requested= */ false, List.of(), settings, pool, topology);
    none.notes.addAll(reasons);
    return none;
  }

  /** Opens the devices of a back end that the caller has. */
  public static Devices open(Backend backend, Settings settings, Pool pool, Topology topology) {
    return new Devices(
        backend.name(), /* requested= */ true, backend.open(settings), settings, pool, topology);
  }

  private static Backend find(String name) {
    try {
      for (Backend backend : ServiceLoader.load(Backend.class, Backend.class.getClassLoader())) {
        if (backend.name().equals(name)) {
          return backend;
        }
      }
    } catch (ServiceConfigurationError e) {
      throw new DeviceException("A device back end cannot be loaded: " + e.getMessage(), e);
    }
    throw new DeviceException("heddle-" + name + " is not on the module path or class path");
  }

  private static Pinning pinning(Settings settings, Pool pool, Topology topology) {
    List<Pinning.Seat> seats =
        IntStream.range(0, pool.workers())
            .mapToObj(id -> new Pinning.Seat(id, pool.nodeOf(id), pool.cpusOf(id)))
            .toList();
    List<Integer> cpus = SettingValues.ids(settings, "device-task-cpu-ids").orElse(List.of());
    return new Pinning(topology, seats, pool.options().donate(), cpus);
  }

  private static OptionalInt nodeOf(Driver driver, Topology topology) {
    String address = driver.info().pciAddress().orElse("");
    return topology.pciDevices().stream()
        .filter(device -> device.address().equalsIgnoreCase(address))
        .flatMapToInt(device -> device.node().stream())
        .filter(id -> topology.nodes().stream().anyMatch(node -> node.id() == id))
        .findFirst();
  }

  /** Returns the devices, by index. */
  public List<DeviceContext> all() {
    return all;
  }

  public Breakdown breakdown() {
    return breakdown;
  }

  /** Returns a sentence for each fallback that opening took. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /**
   * Starts a copy between host regions and device buffers, in any combination. The value ends, well
   * or not, only once neither is in use.
   *
   * @throws IllegalArgumentException if a region is too small, or the two overlap
   */
  public AsyncValue<@Nullable Void> copy(Transfer transfer, Region source, Region target) {
    return copies.start(transfer, source, target);
  }

  /** Tells the trace, if there is one, that a replica had to leave a device. */
  public void traceEviction(int device, long bytes) {
    Recorder recorder = pool.recorder();
    if (recorder != null) {
      recorder.evicted(device, bytes);
    }
  }

  /**
   * Pins page-aligned host memory until these devices close, so that copies from and to it skip the
   * staging. It blocks while the resident workers of every device pause.
   */
  public synchronized void pin(MemorySegment host) {
    try {
      if (!devices.isEmpty()) {
        resources.push(allPaused(0, () -> devices.getFirst().site().driver().pin(host)));
        copies.notePinned(host);
      }
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception interrupted) {
      Thread.currentThread().interrupt();
      throw new DeviceException("Interrupted while memory was being pinned", interrupted);
    }
  }

  private Resource allPaused(int first, Callable<Resource> call) throws Exception {
    return first == devices.size()
        ? call.call()
        : devices.get(first).paused(() -> allPaused(first + 1, call));
  }

  /** Returns how long a copy is expected to take, from those that have run. */
  public double copyNanos(Memory from, Memory to, long bytes) {
    return copies.nanos(from, to, bytes);
  }

  /**
   * Waits for work that is under way, stops the resident workers and releases everything. If a
   * kernel outlasts the watchdog's time, what it may be using is left allocated instead.
   */
  @Override
  public synchronized void close() {
    if (resources.isEmpty()) {
      return;
    }
    devices.forEach(OpenDevice::beginClosing);
    if (drain()) {
      resources.forEach(Site::closeQuietly);
    } else {
      Site.LOG.log(Level.WARNING, "Work on a device has not ended, so its memory stays allocated");
    }
    resources.clear();
  }

  private boolean drain() {
    Duration patience = watchdog.compareTo(WATCHDOG) > 0 ? watchdog : WATCHDOG;
    long start = System.nanoTime();
    boolean interrupted = false;
    try {
      while (devices.stream().filter(device -> !device.drain()).count() > 0
          || (breakdown.hasHappened() && !breakdown.hostMoves.tryClose())) {
        if (patience.compareTo(Duration.ofNanos(System.nanoTime() - start)) < 0) {
          return false;
        }
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(this, CLOSE_POLL_NANOS);
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
