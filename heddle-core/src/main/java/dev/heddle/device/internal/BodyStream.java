package dev.heddle.device.internal;

import dev.heddle.device.Device;
import dev.heddle.device.DeviceException;
import dev.heddle.device.DeviceStream;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Queue;
import dev.heddle.queue.AsyncValue;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** A queue as a launch task's body sees it. */
public final class BodyStream implements DeviceStream {
  private final OpenDevice device;
  private final Queue queue;

  /** The body's thread, until the body returns. Others never see themselves here. */
  private @Nullable Thread owner = Thread.currentThread();

  private BodyStream(OpenDevice device, Queue queue) {
    this.device = device;
    this.queue = queue;
  }

  static void run(OpenDevice device, Queue queue, DeviceContext.StreamBody body) throws Exception {
    var stream = new BodyStream(device, queue);
    device.site().driver().makeCurrent();
    try {
      body.accept(stream);
    } finally {
      stream.owner = null;
    }
  }

  @Override
  public Device device() {
    return device.device();
  }

  @Override
  public long handle() {
    checkOwner();
    return queue.handle();
  }

  @Override
  public long contextHandle() {
    return device.site().driver().contextHandle();
  }

  @Override
  public void launch(Kernel kernel, Grid grid, Object... arguments) {
    checkOwner();
    Object[] exact = device.accept(kernel, grid, arguments);
    device.enqueue(queue, kernel, compiled((KernelDefinition) kernel), grid, exact);
  }

  /** The first use of a kernel waits for the compiler, and lends the worker out meanwhile. */
  private Function compiled(KernelDefinition kernel) {
    AsyncValue<Function> function = device.programs().get(kernel);
    try {
      return function.await();
    } catch (CompletionException e) {
      Throwable cause = function.failure().orElse(e);
      throw new DeviceException(String.valueOf(cause.getMessage()), cause);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new DeviceException("Interrupted while " + kernel + " was being compiled", e);
    }
  }

  private void checkOwner() {
    if (owner != Thread.currentThread()) {
      throw new IllegalStateException(
          "A stream is only for the thread of its launch task's body, until that body returns");
    }
  }
}
