package dev.heddle;

/** One rank's counters at one moment. They may lag while graphs are running. Immutable. */
public final class Statistics {
  private final long tasks;
  private final long launchTasks;
  private final long residentTasks;
  private final long evictions;
  private final long usedBytes;
  private final long peakBytes;
  private final long sentMessages;
  private final long sentBytes;

  Statistics(
      long tasks,
      long launchTasks,
      long residentTasks,
      long evictions,
      long usedBytes,
      long peakBytes,
      long sentMessages,
      long sentBytes) {
    this.sentMessages = sentMessages;
    this.sentBytes = sentBytes;
    this.launchTasks = launchTasks;
    this.residentTasks = residentTasks;
    this.evictions = evictions;
    this.tasks = tasks;
    this.usedBytes = usedBytes;
    this.peakBytes = peakBytes;
  }

  /** Returns how many tasks have run since the start, leaving out skipped and cancelled ones. */
  public long tasks() {
    return tasks;
  }

  /** Returns how many of the {@link #tasks} were launched on a device. */
  public long launchTasks() {
    return launchTasks;
  }

  /** Returns how many of the {@link #tasks} ran on resident workers. */
  public long residentTasks() {
    return residentTasks;
  }

  /** Returns how often a parcel was taken off a device to make room. */
  public long evictions() {
    return evictions;
  }

  /** Returns the native memory that parcels and running tasks hold, wrapped memory aside. */
  public long usedBytes() {
    return usedBytes;
  }

  /** Returns the highest {@link #usedBytes} so far, to within 128 KiB for each worker. */
  public long peakBytes() {
    return peakBytes;
  }

  /** Returns how many messages this rank's graphs have sent to ranks. */
  public long sentMessages() {
    return sentMessages;
  }

  /** Returns the bytes of parcels in the {@link #sentMessages}. */
  public long sentBytes() {
    return sentBytes;
  }

  @Override
  public String toString() {
    return tasks + " tasks run, " + usedBytes + " bytes in use, " + peakBytes + " at the peak";
  }
}
