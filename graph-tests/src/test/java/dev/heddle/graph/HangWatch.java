package dev.heddle.graph;

import dev.heddle.Heddle;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs work on a thread of its own, and says where it is if it stops making progress. */
final class HangWatch {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final Duration SNAPSHOT_LIMIT = Duration.ofSeconds(10);

  private final Duration patience;
  private final Set<Heddle> runtimes = ConcurrentHashMap.newKeySet();

  /** Counted, and not read from a clock, so that a process that was suspended has not hung. */
  private final AtomicInteger silentTicks = new AtomicInteger();

  HangWatch(Duration patience) {
    this.patience = patience;
  }

  /** Includes a runtime's snapshot in the report of a hang, until the next {@link #forget}. */
  void add(Heddle heddle) {
    runtimes.add(heddle);
  }

  void forget() {
    runtimes.clear();
  }

  void progress() {
    silentTicks.set(0);
  }

  /** Returns when the work has. If it hangs, its thread is left behind. */
  void run(Callable<?> work) throws Exception {
    progress();
    FutureTask<?> outcome = new FutureTask<>(work);
    Thread thread = Thread.ofPlatform().name("soak-round").daemon().start(outcome);
    long mostTicks = patience.dividedBy(TICK);
    long tickMillis = TICK.toMillis();
    // This loop allocates nothing, since the work may fill the heap.
    for (thread.join(tickMillis); thread.isAlive(); thread.join(tickMillis)) {
      if (silentTicks.incrementAndGet() > mostTicks) {
        throw new AssertionError(report());
      }
    }
    outcome.get();
  }

  private String report() throws Exception {
    StringBuilder text = new StringBuilder("A hang: no progress for " + patience + "\n");
    text.append(Leaks.stacks());
    for (Heddle heddle : runtimes) {
      // A snapshot takes locks, and the hang may hold one.
      FutureTask<String> snapshot = new FutureTask<>(heddle::snapshot);
      Thread.ofPlatform().daemon().start(snapshot);
      text.append("\nThe snapshot of rank ").append(heddle.rank()).append(":\n");
      try {
        text.append(snapshot.get(SNAPSHOT_LIMIT.toSeconds(), TimeUnit.SECONDS));
      } catch (TimeoutException | ExecutionException none) {
        text.append(none);
      }
    }
    return text.toString();
  }
}
