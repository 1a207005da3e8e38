package dev.heddle.cluster.internal;

import dev.heddle.cluster.spi.Group;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * An in-process network whose links are slow, and can be cut. Its polls are as lazy as Open MPI's:
 * one that has a send's end to report does nothing else.
 */
final class Wires {
  private record Direction(int source, int target) {}

  private record Parked(long dueNanos, Runnable send) {}

  final List<Transport> ends;

  /** The messages that all ranks have sent. */
  final AtomicLong messages = new AtomicLong();

  private final Set<Direction> dead = ConcurrentHashMap.newKeySet();
  private final long nanosPerByte;

  Wires(int ranks, long nanosPerByte) {
    this.nanosPerByte = nanosPerByte;
    ends = Transports.inProcess(ranks, 0, Duration.ZERO).stream().<Transport>map(End::new).toList();
  }

  /** Loses what one rank sends to another from here on. */
  void cut(int source, int target) {
    dead.add(new Direction(source, target));
  }

  private final class End implements Transport {
    private final Transport inner;
    private final Queue<Parked> queue = new ArrayDeque<>();
    private final Queue<Runnable> ended = new ArrayDeque<>();
    private long freeNanos = System.nanoTime();

    End(Transport inner) {
      this.inner = inner;
    }

    @Override
    public void send(int target, int tag, MemorySegment data, Runnable sent) {
      messages.incrementAndGet();
      freeNanos = Math.max(freeNanos, System.nanoTime()) + data.byteSize() * nanosPerByte;
      MemorySegment copy = Arena.ofAuto().allocate(data.byteSize()).copyFrom(data);
      ended.add(sent);
      Runnable send =
          () -> {
            if (!dead.contains(new Direction(rank(), target))) {
              inner.send(target, tag, copy, () -> {});
            }
          };
      queue.add(new Parked(freeNanos, send));
      release();
    }

    private void release() {
      while (!queue.isEmpty() && queue.element().dueNanos <= System.nanoTime()) {
        queue.remove().send.run();
      }
    }

    @Override
    public boolean poll() {
      release();
      if (ended.isEmpty() || !queue.isEmpty()) {
        return inner.poll();
      }
      while (!ended.isEmpty()) {
        ended.remove().run();
      }
      return true;
    }

    @Override
    public void receive(int source, int tag, MemorySegment into, Receipt receipt) {
      inner.receive(source, tag, into, receipt);
    }

    @Override
    public int rank() {
      return inner.rank();
    }

    @Override
    public int size() {
      return inner.size();
    }

    @Override
    public List<Integer> hostRanks() {
      return inner.hostRanks();
    }

    @Override
    public Group everyone() {
      return inner.everyone();
    }

    @Override
    public Group group(List<Integer> ranks, int key) {
      return inner.group(ranks, key);
    }

    @Override
    public void close() {
      inner.close();
    }

    @Override
    public void abandon() {
      inner.abandon();
    }
  }
}
