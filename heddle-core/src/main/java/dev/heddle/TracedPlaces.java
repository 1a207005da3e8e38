package dev.heddle;

import dev.heddle.data.internal.HostMemory;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.trace.internal.Recorder;
import java.util.List;

/** Shows a recorder a runtime's memory, without opening its devices. */
record TracedPlaces(HostMemory memory) implements Recorder.Places {
  private List<DeviceContext> open() {
    return memory.places().devicesAreOpen() ? memory.places().devices() : List.of();
  }

  @Override
  public List<String> devices() {
    return open().stream().map(context -> context.device().name()).toList();
  }

  @Override
  public long[] usedBytes() {
    List<DeviceContext> devices = open();
    long[] used = new long[1 + devices.size()];
    used[0] = memory.buffers().usedBytes();
    for (int device = 0; device < devices.size(); device++) {
      used[1 + device] = devices.get(device).usedBytes();
    }
    return used;
  }
}
