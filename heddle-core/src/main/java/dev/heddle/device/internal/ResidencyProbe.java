package dev.heddle.device.internal;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.spi.Function;
import dev.heddle.queue.AsyncValue;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds how many blocks of a kernel run at once, on a device that promises nothing.
 *
 * <p>The kernel itself is launched, so that its registers and shared memory count, but with a plan
 * that makes each block report and stay until it is stopped. The reports before the stop therefore
 * come from blocks that all ran together: the count is never too high, and since the host always
 * stops them, the probe never hangs. Too many blocks are tried first, and then the count that was
 * seen, until a whole grid has come; a driver may deal out a larger grid differently.
 *
 * <p>The count could be too low if blocks were merely slow. So it waits long for as many as the
 * driver expects, and only briefly for more.
 */
final class ResidencyProbe {
  /** What the first try multiplies the driver's estimate by. */
  private static final int EXCESS = 8;

  /** The first launch may include a compilation, and other kernels may hold the device. */
  private static final Duration FOR_THE_FIRST = Duration.ofMinutes(2);

  private static final Duration FOR_AN_EXPECTED = Duration.ofSeconds(15);
  private static final Duration FOR_A_FURTHER = Duration.ofMillis(20);
  private static final long NAP_NANOS = 200_000;

  /** Runtimes of one process may share a device, where two probes would halve each other. */
  private static final Object ONE_AT_A_TIME = new Object();

  private final Collectives collectives;
  private final KernelDefinition kernel;
  private final Function function;
  private final int threads;

  ResidencyProbe(Collectives collectives, KernelDefinition kernel, Function function, int threads) {
    this.collectives = collectives;
    this.kernel = kernel;
    this.function = function;
    this.threads = threads;
  }

  /** Returns the count. Blocks, on the thread of the device's collectives. */
  int run(int expected) throws Exception {
    synchronized (ONE_AT_A_TIME) {
      for (int blocks = EXCESS * expected; ; ) {
        int together = launch(blocks, Math.min(blocks, expected));
        if (together == blocks) {
          return blocks;
        }
        blocks = together;
      }
    }
  }

  private int launch(int blocks, int expected) throws Exception {
    Window window = collectives.open(new Window.Shape(0, blocks, List.of(), List.of()));
    window.plan(0, new long[0]);
    // The body never runs, so any memory and any numbers will do.
    Object[] arguments =
        kernel.signature().parameters().stream()
            .map(each -> each.type().isPointer() ? window.unused() : each.convert((byte) 0))
            .toArray();
    return collectives.alone(
        () -> {
          AsyncValue<Long> done =
              collectives.enqueue(
                  kernel, function, Grid.of(blocks, threads), window, arguments, List.of());
          int together;
          try {
            together = count(new Reports(window), done, blocks, expected);
          } finally {
            window.stop();
            done.whenDone((_, _) -> collectives.recycle(window));
          }
          if (together == 0 && !done.isDone()) {
            throw new DeviceException(
                "No block of %s has started, so its largest grid is unknown".formatted(kernel));
          }
          long _ = Collectives.resultOf(done);
          return together;
        });
  }

  private int count(Reports reports, AsyncValue<Long> done, int blocks, int expected) {
    int count = 0;
    long newsNanos = System.nanoTime();
    while (count < blocks && !done.isDone()) {
      collectives.checkOpen();
      LockSupport.parkNanos(this, NAP_NANOS);
      // The clock is read first, so that a pause of this thread cannot pass for the device's.
      long now = System.nanoTime();
      int latest = reports.waitingBlocks();
      Duration limit =
          count == 0 ? FOR_THE_FIRST : count < expected ? FOR_AN_EXPECTED : FOR_A_FURTHER;
      if (latest > count) {
        count = latest;
        newsNanos = System.nanoTime();
      } else if (now - newsNanos > limit.toNanos()) {
        break;
      }
    }
    return count;
  }
}
