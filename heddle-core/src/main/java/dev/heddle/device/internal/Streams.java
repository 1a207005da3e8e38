package dev.heddle.device.internal;

import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Queue;
import dev.heddle.queue.AsyncValue;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.ProgressSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A device's queues, and the batches under way on them. Each direction of copying has a queue of
 * its own, so that copies overlap each other and kernels. Only the oldest batch of a queue is
 * polled. Thread-safe.
 */
final class Streams implements ProgressSource {
  /** What a queue is for. */
  enum Kind {
    IN(1),
    OUT(1),
    WITHIN(1),
    KERNELS(4);

    private final int queues;

    Kind(int queues) {
      this.queues = queues;
    }
  }

  /** Fills a batch. */
  interface Commands {
    void enqueue(Queue queue) throws Exception;
  }

  private static final class Batch {
    final Kind kind;
    final Object work;
    final Commands commands;
    final AsyncValue<Long> done = AsyncValue.pending();

    // Written by the device's worker before the batch joins a lane; then the poller's.
    @Nullable Event event;
    @Nullable Throwable failure;
    long startNanos;
    long elapsedNanos;
    boolean reported;
    boolean started;

    Batch(Kind kind, Object work, Commands commands) {
      this.kind = kind;
      this.work = work;
      this.commands = commands;
    }
  }

  private static final class Lane {
    final Kind kind;
    final Queue queue;
    final ConcurrentLinkedQueue<Batch> batches = new ConcurrentLinkedQueue<>();
    final AtomicInteger load = new AtomicInteger();

    /**
     * Set while a batch is being filled. The device's worker's, which a launch body may lend out.
     */
    boolean taken;

    /** When the last batch was seen to end. The poller's. */
    long endNanos = System.nanoTime();

    Lane(Kind kind, Queue queue) {
      this.kind = kind;
      this.queue = queue;
    }
  }

  private final Site site;
  private final List<Lane> lanes = new CopyOnWriteArrayList<>();
  private final AtomicBoolean polling = new AtomicBoolean();

  /** Batches that are submitted and have not ended. */
  private final Turnstile accepted = new Turnstile();

  /** Those of them that the device has. */
  private final AtomicInteger enqueued = new AtomicInteger();

  /** Batches that found every queue of their kind taken. The device's worker's. */
  private final List<Batch> deferred = new ArrayList<>();

  Streams(Site site) {
    this.site = site;
  }

  /** Creates the queues now, since a driver may not do so quickly beside a persistent kernel. */
  void open() {
    for (Kind kind : Kind.values()) {
      for (int i = 0; i < kind.queues; i++) {
        lanes.add(new Lane(kind, site.driver().newQueue()));
      }
    }
  }

  /**
   * Has the device's worker fill a batch. The value is the time that the batch took.
   *
   * @param work its name for messages, by {@code toString}
   */
  AsyncValue<Long> submit(Kind kind, Object work, Commands commands) {
    Batch batch = new Batch(kind, work, commands);
    if (!accepted.enter()) {
      return AsyncValue.failed(site.closedFailure());
    }
    try {
      site.onWorker(() -> start(batch));
    } catch (RuntimeException | OutOfMemoryError refused) {
      if (batch.started) {
        throw refused;
      }
      abandon(batch, refused);
    }
    return batch.done;
  }

  private void start(Batch batch) {
    batch.started = true;
    Lane lane = leastLoaded(batch.kind);
    if (lane == null) {
      try {
        deferred.add(batch);
      } catch (OutOfMemoryError full) {
        abandon(batch, full);
      }
      return;
    }
    lane.taken = true;
    try {
      fill(lane, batch);
    } finally {
      lane.taken = false;
    }
    if (!deferred.isEmpty()) {
      List<Batch> waiting = List.copyOf(deferred);
      deferred.clear();
      waiting.forEach(this::start);
    }
  }

  private void fill(Lane lane, Batch batch) {
    try {
      lane.queue.begin(batch.kind == Kind.KERNELS);
      try {
        batch.commands.enqueue(lane.queue);
      } catch (Throwable thrown) {
        // What was enqueued before may still use the buffers, so the failure waits for the event.
        batch.failure = thrown;
      }
      batch.event = end(lane.queue);
    } catch (Throwable broken) {
      accepted.leave();
      site.noteError(broken);
      Throwable failure =
          broken instanceof VirtualMachineError ? broken : site.failure(batch.work, broken);
      batch.done.fail(batch.failure != null ? batch.failure : failure);
      return;
    }
    batch.startNanos = System.nanoTime();
    lane.load.incrementAndGet();
    enqueued.incrementAndGet();
    for (long start = batch.startNanos; ; ) {
      try {
        lane.batches.add(batch);
        break;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
    site.pool().progress().wake();
  }

  /** Outlasts a full heap for however long, since nothing else can tell when a batch has ended. */
  static Event end(Queue queue) {
    while (true) {
      try {
        return queue.end();
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, System.nanoTime());
      }
    }
  }

  private void abandon(Batch batch, Throwable failure) {
    accepted.leave();
    batch.done.fail(failure);
  }

  private @Nullable Lane leastLoaded(Kind kind) {
    Lane best = null;
    for (int i = 0; i < lanes.size(); i++) {
      Lane lane = lanes.get(i);
      if (lane.kind == kind && !lane.taken && (best == null || lane.load.get() < best.load.get())) {
        best = lane;
      }
    }
    return best;
  }

  @Override
  public boolean isBusy() {
    return enqueued.get() > 0;
  }

  /** Refuses all further batches if every one has ended, and tells whether it does. */
  boolean trySeal() {
    return accepted.tryClose();
  }

  @Override
  public @Nullable Runnable poll() {
    List<Batch> ended = new ArrayList<>();
    Runnable news = () -> ended.forEach(Streams::announce);
    if (!polling.compareAndSet(false, true)) {
      return null;
    }
    try {
      for (Lane lane : lanes) {
        for (Batch oldest; (oldest = lane.batches.peek()) != null && hasEnded(lane, oldest); ) {
          ended.add(oldest);
          lane.batches.remove();
          lane.load.decrementAndGet();
          enqueued.decrementAndGet();
          try {
            Site.closeQuietly(Objects.requireNonNull(oldest.event));
          } finally {
            accepted.leave();
          }
        }
      }
    } catch (OutOfMemoryError _) {
      // The next poll finds the other batches.
    } finally {
      polling.set(false);
    }
    return ended.isEmpty() ? null : news;
  }

  private boolean hasEnded(Lane lane, Batch batch) {
    Event event = Objects.requireNonNull(batch.event);
    long now = System.nanoTime();
    long ageNanos = Math.min(now - batch.startNanos, now - lane.endNanos);
    try {
      if (!event.isDone()) {
        batch.reported = batch.reported || site.reportIfOverdue(batch.work, ageNanos);
        return false;
      }
      long measured = lane.kind == Kind.KERNELS ? event.elapsedNanos() : -1;
      batch.elapsedNanos = measured >= 0 ? measured : ageNanos;
    } catch (RuntimeException failure) {
      site.noteError(failure);
      batch.failure = batch.failure != null ? batch.failure : site.failure(batch.work, failure);
    }
    lane.endNanos = now;
    return true;
  }

  private static void announce(Batch batch) {
    if (batch.failure == null) {
      batch.done.complete(batch.elapsedNanos);
    } else {
      batch.done.fail(batch.failure);
    }
  }

  void close() {
    lanes.forEach(lane -> Site.closeQuietly(lane.queue));
  }
}
