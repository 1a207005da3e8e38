package dev.heddle.graph.internal;

import org.jspecify.annotations.Nullable;

/** An ordered read in a graph of several ranks, which the {@link Router} may point elsewhere. */
final class RoutedRead<T> extends Input.InOrder<T> {
  /** Whether the router has dealt with it. */
  boolean routed;

  private boolean redirected;

  RoutedRead(TaskNode task, Chain<T> chain) {
    super(task, chain);
  }

  void readFrom(Replica<T> replica) {
    replica.addHolds(1);
    source = replica.slot;
    version = replica;
    counted = true;
    redirected = true;
  }

  /** Waits for word from the holder instead, for a task that needs no contents. */
  void waitFor(Arrival word) {
    version = word;
    redirected = true;
  }

  @Override
  int link(Runner runner) {
    return redirected ? version.await(task) : super.link(runner);
  }

  @Override
  @Nullable String lack() {
    if (version instanceof Arrival word && !word.isProduced()) {
      return source + " to be written on rank " + word.source;
    }
    return version instanceof Replica<?> replica && !replica.isProduced()
        ? replica.describeLack()
        : super.lack();
  }
}
