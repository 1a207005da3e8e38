package dev.heddle.graph.internal;

/** Something that a task must pass after its dependencies are met and before it runs. */
interface Gate {
  /**
   * A task passes its gates in rising order, so that two tasks never hold each other's next one.
   */
  long order();

  /** Returns true to let the task pass now; otherwise queues it again when it has passed. */
  boolean enter();

  /**
   * Lets others pass while the task, which has passed, waits for memory. Returns whether the task
   * must enter again.
   */
  default boolean leave(Runner runner) {
    return true;
  }
}
