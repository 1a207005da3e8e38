package dev.heddle.bench.device;

import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.Translator;
import dev.heddle.device.spi.Backend;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Resource;
import dev.heddle.device.spi.Rows;
import dev.heddle.machine.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.ServiceLoader;

/** A back end's first device with no runtime above it. Each call waits for its one command. */
final class BareDevice implements AutoCloseable {
  private static final long PAGE_BYTES = 64 * 1024;

  private final Deque<Resource> resources = new ArrayDeque<>();
  private final Driver driver;
  private final Queue queue;

  BareDevice(String backend, Settings settings) {
    List<Driver> drivers =
        ServiceLoader.load(Backend.class).stream()
            .map(ServiceLoader.Provider::get)
            .filter(found -> found.name().equals(backend))
            .findFirst()
            .orElseThrow()
            .open(settings);
    resources.addAll(drivers);
    driver = drivers.getFirst();
    queue = own(driver.newQueue());
  }

  DeviceInfo info() {
    return driver.info();
  }

  Function load(Kernel kernel) {

    String source = Translator.forLaunch(kernel, info().language(), info().warpSize());
    byte[] binary = driver.compile(info().language(), source);
    return own(driver.load(binary, Translator.entryName(kernel)));
  }

  Pointer allocate(long bytes) {
    return new Pointer(own(driver.allocate(bytes)), 0, bytes);
  }

  /** Returns zeroed host memory that the driver copies at its best rate. */
  @SuppressWarnings("MustBeClosedChecker") // It is closed with the other resources.
  MemorySegment allocatePinned(long bytes) {
    Arena arena = Arena.ofShared();
    resources.push(arena::close);
    MemorySegment pages = arena.allocate(Math.ceilDiv(bytes, PAGE_BYTES) * PAGE_BYTES, PAGE_BYTES);
    resources.push(driver.pin(pages));
    return pages.asSlice(0, bytes);
  }

  void launch(Function function, Grid grid, Object... arguments) {
    perform(() -> queue.launch(function, grid, arguments, List.of()));
  }

  void copyIn(MemorySegment source, Pointer target) {
    perform(() -> queue.copyIn(source, target, Rows.of(source.byteSize())));
  }

  void copyOut(Pointer source, MemorySegment target) {
    perform(() -> queue.copyOut(source, target, Rows.of(target.byteSize())));
  }

  @SuppressWarnings("ThreadPriorityCheck")
  private void perform(Runnable command) {
    queue.begin(false);
    try {
      command.run();
    } finally {
      try (Event end = queue.end()) {
        while (!end.isDone()) {
          Thread.yield(); // A CPU device's threads may need this core.
        }
      }
    }
  }

  private <T extends Resource> T own(T resource) {
    resources.push(resource);
    return resource;
  }

  @Override
  public void close() {
    resources.forEach(Resource::close);
  }
}
