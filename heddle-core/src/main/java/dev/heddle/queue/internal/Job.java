package dev.heddle.queue.internal;

import org.jspecify.annotations.Nullable;

/** A unit of work. The pool runs it once for each time it is added, and never inside the adding. */
@FunctionalInterface
public interface Job {
  /** Does the work. Whatever it throws goes to the pool's handler of uncaught exceptions. */
  void run(Worker worker);

  /** Returns whose work this is, if a thread that waits for something else must leave it alone. */
  default @Nullable Object owner() {
    return null;
  }
}
