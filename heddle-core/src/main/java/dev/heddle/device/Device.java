package dev.heddle.device;

import dev.heddle.device.internal.Site;
import dev.heddle.machine.Place;
import java.util.OptionalInt;

/** One accelerator of a runtime. Any thread may ask about it, until the runtime closes. */
public sealed interface Device permits Site {
  /** Returns its number among the runtime's devices, from 0. */
  int index();

  /** Returns the place that puts data and tasks on it. */
  default Place place() {
    return Place.device(index());
  }

  /** Returns {@code cuda} or {@code opencl}. */
  String backend();

  /** Returns the name that its driver gives it. */
  String name();

  /** Returns the size of its memory, of which the runtime may use only a part. */
  long memoryBytes();

  /**
   * Returns the most bytes that the runtime keeps in parcels on it, which the {@code device-memory}
   * setting caps. They are reserved now unless they have been already.
   *
   * @throws DeviceException if the driver refuses them
   */
  long memoryLimitBytes();

  /** Returns the number of its multiprocessors or cores. */
  int computeUnits();

  /** Returns the NUMA node that it is attached to, or nothing if that is unknown. */
  OptionalInt node();

  /** Returns whether it can run resident tasks. If not, it runs them as launches. */
  boolean hasResidentWorkers();
}
