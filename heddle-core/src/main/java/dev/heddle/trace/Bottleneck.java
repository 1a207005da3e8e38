package dev.heddle.trace;

/** What keeps workers or devices from running tasks. A later version may add constants. */
public enum Bottleneck {
  /** No single cause takes a large share of the time. */
  NONE,

  /** Tasks depend on each other in a long chain, so too few can run at once. */
  CRITICAL_PATH,

  /** Tasks wait for data to move between host and device, or between ranks. */
  TRANSFERS,

  /** Some ranks, devices or single tasks have far more to do than the others. */
  IMBALANCE,

  /** Tasks are so short that submitting and scheduling them takes much of the time. */
  SMALL_TASKS,

  /** The program does work of its own between submissions, or waits for something outside. */
  PROGRAM,

  /** Ready tasks wait for room under the memory limit. */
  MEMORY
}
