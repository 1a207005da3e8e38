package dev.heddle.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Takes snapshots until it is closed, and then throws if one failed. */
final class Observer implements AutoCloseable {
  private final CompletableFuture<Void> done;
  private volatile boolean closing;
  private volatile boolean seenWaiting;

  Observer(Heddle heddle) {
    done = CompletableFuture.runAsync(() -> watch(heddle), Thread.ofPlatform().daemon()::start);
  }

  private void watch(Heddle heddle) {
    while (!closing) {
      String snapshot = heddle.snapshot(Duration.ofMinutes(1));
      assertThat(snapshot).doesNotContain("threw", "No answer");
      seenWaiting |= snapshot.contains("] waits for");
      LockSupport.parkNanos(200_000);
    }
  }

  boolean hasSeenTasksWait() {
    return seenWaiting || done.isDone();
  }

  @Override
  public void close() {
    closing = true;
    done.join();
  }
}
