package dev.heddle.cuda;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Allocation;
import java.lang.foreign.MemorySegment;

/** An allocation of a card's context. */
sealed interface Memory extends Allocation {
  Context context();

  /** The card's own memory. */
  record OnCard(Context context, long address) implements Memory {
    @Override
    public void close() {
      context.dispose(Call.FREE, address);
    }
  }

  /** Pinned host memory, which the kernels of every card reach over the bus. */
  record Mapped(Context context, long address, MemorySegment host)
      implements Memory, Allocation.Shared {
    static Mapped allocate(Context context, long bytes) {
      Cuda cuda = context.enter();
      long host =
          cuda.getLong(
              Call.HOST_ALLOCATE,
              bytes,
              Cu.CU_MEMHOSTALLOC_DEVICEMAP | Cu.CU_MEMHOSTALLOC_PORTABLE);
      try {
        long address = cuda.getLong(Call.HOST_DEVICE_POINTER, host, 0);
        return new Mapped(context, address, Library.view(host, bytes));
      } catch (DeviceException e) {
        context.dispose(Call.HOST_FREE, host);
        throw e;
      }
    }

    @Override
    public void close() {
      context.dispose(Call.HOST_FREE, host.address());
    }
  }
}
