package dev.heddle.cuda;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Event;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A card's events, which are reused. Those that take no time stamps are cheaper to record. */
final class Events {
  private final Context context;

  /** Also those that a full heap has kept from becoming idle again. */
  private final Queue<Batch> all = new ConcurrentLinkedQueue<>();

  private final Queue<Batch> idleTimed = new ConcurrentLinkedQueue<>();
  private final Queue<Batch> idleUntimed = new ConcurrentLinkedQueue<>();

  Events(Context context) {
    this.context = context;
  }

  /** Starts a batch of work on a stream. */
  Batch begin(long stream, boolean timed) {
    Queue<Batch> idle = timed ? idleTimed : idleUntimed;
    Batch batch = idle.poll();
    if (batch == null) {
      batch = new Batch(idle, timed);
      all.add(batch);
    }
    batch.begin(stream);
    return batch;
  }

  void close() {
    all.forEach(Batch::destroy);
  }

  /**
   * The events around a batch. A failure to record them is kept until the stream has drained, so
   * that nobody frees memory that the batch still uses.
   */
  final class Batch implements Event {
    private final Queue<Batch> idle;
    private final boolean timed;

    // Owned by the one thread that uses the batch. A handle is 0 until it has been created.
    private long start;
    private long end;
    private long stream;
    private @Nullable DeviceException failure;

    private Batch(Queue<Batch> idle, boolean timed) {
      this.idle = idle;
      this.timed = timed;
    }

    private void begin(long stream) {
      this.stream = stream;
      failure = null;
      if (timed) {
        start = record(start);
      }
    }

    void end() {
      end = record(end);
    }

    private long record(long existing) {
      long event = existing;
      try {
        Cuda cuda = context.enter();
        if (event == 0) {
          event =
              cuda.getLong(
                  Call.EVENT_CREATE, timed ? Cu.CU_EVENT_DEFAULT : Cu.CU_EVENT_DISABLE_TIMING);
        }
        cuda.call(Call.EVENT_RECORD, event, stream);
      } catch (DeviceException e) {
        failure = e;
      }
      return event;
    }

    @Override
    public boolean isDone() {
      if (failure == null) {
        return context.hasEnded(Call.EVENT_QUERY, end);
      }
      if (context.hasEnded(Call.STREAM_QUERY, stream)) {
        throw failure;
      }
      return false;
    }

    @Override
    public long elapsedNanos() {
      if (!timed) {
        return -1;
      }
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment millis = arena.allocate(JAVA_FLOAT);
        context.enter().call(Call.EVENT_ELAPSED, millis.address(), start, end);
        return Math.round(millis.get(JAVA_FLOAT, 0) * 1e6);
      }
    }

    @Override
    public void close() {
      idle.add(this);
    }

    private void destroy() {
      for (long event : new long[] {start, end}) {
        if (event != 0) {
          context.dispose(Call.EVENT_DESTROY, event);
        }
      }
    }
  }
}
