package dev.heddle.device.internal;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Language;
import dev.heddle.queue.AsyncValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * One device's collective kernels: their limits, their memory, and the thread that attends to them.
 * That thread makes the calls that block, and is the proxy of the kernel that is running, so a
 * device has one such kernel at a time and its progress depends on no worker. Thread-safe.
 */
final class Collectives {
  private record Probed(Function function, int threads) {}

  private final OpenDevice device;
  private final Site site;
  private final ThreadPoolExecutor attendant;
  private final Map<Probed, AsyncValue<Integer>> probes = new ConcurrentHashMap<>();
  private final Set<MemberLaunch> launches = ConcurrentHashMap.newKeySet();

  // Guarded by this. Memory is kept, since allocating and freeing it can wait for the whole device.
  private final List<Window.Backing> owned = new ArrayList<>();
  private final List<Window.Backing> spare = new ArrayList<>();

  Collectives(OpenDevice device) {
    this.device = device;
    this.site = device.site();
    attendant = Programs.onDemand(site, "collective", 1);
  }

  OpenDevice device() {
    return device;
  }

  /** Returns the kernel as it is compiled for collective launches, or why it cannot have one. */
  AsyncValue<Function> function(KernelDefinition kernel) {
    if (kernel.language() != null) {
      return AsyncValue.failed(
          new DeviceException(
              "A collective launch needs a portable kernel, but %s is written in %s"
                  .formatted(kernel, kernel.language())));
    }
    if (!site.driver().info().hasSharedMemory()) {
      return AsyncValue.failed(
          new DeviceException(
              "A collective launch needs memory that the host and a running kernel share, which %s lacks"
                  .formatted(site)));
    }
    return device.programs().getCollective(kernel);
  }

  AsyncValue<Integer> maxThreads(KernelDefinition kernel) {
    return function(kernel).map(this::widestBlock);
  }

  private int widestBlock(Function function) {
    int fits = 0;
    int fails = Math.min(Window.MOST_THREADS, site.driver().info().maxThreadsPerBlock()) + 1;
    while (fails - fits > 1) {
      int middle = (fits + fails) / 2;
      if (function.coResidentBlocks(middle) > 0) {
        fits = middle;
      } else {
        fails = middle;
      }
    }
    return fits;
  }

  AsyncValue<Integer> maxBlocks(KernelDefinition kernel, int threads) {
    return function(kernel).flatMap(function -> maxBlocks(kernel, function, threads));
  }

  private AsyncValue<Integer> maxBlocks(KernelDefinition kernel, Function function, int threads) {
    if (threads < 1) {
      throw new IllegalArgumentException("A block has at least one thread, not " + threads);
    }
    DeviceInfo info = site.driver().info();
    boolean tooWide = threads > Math.min(Window.MOST_THREADS, info.maxThreadsPerBlock());
    int expected = tooWide ? 0 : function.coResidentBlocks(threads);
    if (expected == 0 || info.language() != Language.OPENCL) {
      return AsyncValue.of(expected);
    }
    var key = new Probed(function, threads);
    AsyncValue<Integer> fresh = AsyncValue.pending();
    AsyncValue<Integer> known = probes.putIfAbsent(key, fresh);
    if (known != null) {
      return known;
    }
    fresh.whenDone(
        (_, failure) -> {
          if (failure != null) {
            probes.remove(key);
          }
        });
    attend(fresh, () -> new ResidencyProbe(this, kernel, function, threads).run(expected));
    return fresh;
  }

  /** Runs something that blocks, after all such before it, and ends a value with its outcome. */
  <T> void attend(AsyncValue<T> outcome, Callable<T> slow) {
    device.programs().inBackground(attendant, outcome, slow);
  }

  /** Runs a kernel's whole life, with no resident workers and no call that would wait for it. */
  <T> T alone(Callable<T> life) throws Exception {
    return device.exclusively(life);
  }

  void checkOpen() {
    device.checkOpen();
  }

  /** Returns a cleared window. Blocks. */
  Window open(Window.Shape shape) throws Exception {
    List<Window.Backing> tooSmall;
    synchronized (this) {
      for (Window.Backing backing : spare) {
        if (backing.holds(shape)) {
          spare.remove(backing);
          return new Window(backing, shape);
        }
      }
      tooSmall = List.copyOf(spare);
      spare.clear();
    }
    return new Window(device.paused(() -> replace(tooSmall, shape)), shape);
  }

  private Window.Backing replace(List<Window.Backing> old, Window.Shape shape) {
    synchronized (this) {
      owned.removeAll(old);
    }
    old.forEach(Window.Backing::close);
    Driver driver = site.driver();
    Allocation.Shared shared = driver.allocateShared(shape.bytes());
    try {
      var backing =
          new Window.Backing(shared, driver.allocate(shape.planBytes()), shape.planBytes());
      synchronized (this) {
        owned.add(backing);
      }
      return backing;
    } catch (RuntimeException e) {
      Site.closeQuietly(shared);
      throw e;
    }
  }

  /** Takes back a window that nothing uses any more. */
  synchronized void recycle(Window window) {
    spare.add(window.backing());
  }

  /** Launches all blocks together, with the window's plan. The arguments are the driver's kind. */
  AsyncValue<Long> enqueue(
      KernelDefinition kernel,
      Function function,
      Grid grid,
      Window window,
      Object[] arguments,
      List<Allocation> neighbours) {
    return device.submit(
        Streams.Kind.KERNELS,
        kernel,
        queue -> {
          try {
            queue.launchTogether(function, grid, window.enqueuePlan(queue, arguments), neighbours);
          } catch (DeviceException refused) {
            throw site.failure(kernel, refused);
          }
        });
  }

  /** Waits for a value, and throws its failure as it is. */
  static <T> T resultOf(AsyncValue<T> value) throws Exception {
    try {
      return value.await();
    } catch (CompletionException e) {
      throw value.failure().orElse(e) instanceof Exception cause ? cause : e;
    }
  }

  /** Returns the launches that are not closed. */
  Set<MemberLaunch> launches() {
    return launches;
  }

  /** Stops the kernel that is running. */
  void beginClosing() {
    launches.forEach(MemberLaunch::abort);
  }

  /** Releases everything. No kernel runs. */
  void close() {
    launches.forEach(MemberLaunch::release);
    attendant.shutdown();
    synchronized (this) {
      owned.forEach(Window.Backing::close);
    }
  }
}
