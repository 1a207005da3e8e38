package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Group;
import dev.heddle.copy.Reduction;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Collectives among threads. The last rank to start an operation moves everybody's data, and each
 * learns of that after a random delay. Unlike MPI, it notices calls that do not match.
 */
final class InProcessGroup implements Group {
  /** Where the ranks of one network find each other. */
  static final class Meetings {
    private record Name(List<Integer> ranks, int key) {}

    private final long longestDelayNanos;

    // Guarded by this object's lock.
    private final SplittableRandom random;
    private final Map<Name, Meeting> forming = new HashMap<>();

    Meetings(long seed, long longestDelayNanos) {
      this.random = new SplittableRandom(seed);
      this.longestDelayNanos = longestDelayNanos;
    }

    synchronized Group join(List<Integer> ranks, int key, int rank) {
      Name name = new Name(ranks, key);
      Meeting meeting =
          forming.computeIfAbsent(
              name, _ -> new Meeting(ranks.size(), random.split(), longestDelayNanos));
      if (++meeting.joined == ranks.size()) {
        forming.remove(name);
      }
      return new InProcessGroup(meeting, ranks.indexOf(rank));
    }
  }

  private record Call(InProcessGroup caller, String what, MemorySegment from, MemorySegment to) {}

  private static final class Meeting {
    final int size;
    final long longestDelayNanos;

    // Guarded by the lock of the meetings.
    int joined;

    // Guarded by this object's lock.
    final SplittableRandom random;
    final SortedMap<Integer, Call> calls = new TreeMap<>();

    Meeting(int size, SplittableRandom random, long longestDelayNanos) {
      this.size = size;
      this.random = random;
      this.longestDelayNanos = longestDelayNanos;
    }
  }

  private final Meeting meeting;
  private final int position;

  // Guarded by the meeting's lock.
  private long dueNanos = System.nanoTime();

  private InProcessGroup(Meeting meeting, int position) {
    this.meeting = meeting;
    this.position = position;
  }

  /** Returns a group of one rank, for a team that needs no transport. */
  static Group alone() {
    return new Meetings(0, 0).join(List.of(0), 0, 0);
  }

  @Override
  public void barrier() {
    start("barrier", MemorySegment.NULL, MemorySegment.NULL, _ -> {});
  }

  @Override
  public void broadcast(int root, MemorySegment data) {
    start(
        "broadcast from " + root,
        data,
        data,
        calls -> calls.forEach(call -> call.to.copyFrom(calls.get(root).from)));
  }

  @Override
  public void allGather(MemorySegment block, MemorySegment blocks) {
    start("all-gather", block, blocks, calls -> deal(calls, block.byteSize(), 0));
  }

  @Override
  public void allToAll(MemorySegment sent, MemorySegment received) {
    long bytes = sent.byteSize() / meeting.size;
    start("all-to-all", sent, received, calls -> deal(calls, bytes, bytes));
  }

  private static void deal(List<Call> calls, long bytes, long stride) {
    for (int to = 0; to < calls.size(); to++) {
      for (int from = 0; from < calls.size(); from++) {
        MemorySegment.copy(
            calls.get(from).from, to * stride, calls.get(to).to, from * bytes, bytes);
      }
    }
  }

  @Override
  public void reduce(
      int root, MemorySegment own, MemorySegment total, Class<?> type, Reduction operator) {
    Fold fold = new Fold(type, operator);
    start(
        fold + " to " + root,
        own,
        total,
        calls -> {
          List<MemorySegment> parts = calls.stream().map(Call::from).toList();
          (root == EVERY_RANK ? calls : List.of(calls.get(root)))
              .forEach(call -> fold.into(call.to, parts));
        });
  }

  private void start(
      String name, MemorySegment from, MemorySegment to, Consumer<List<Call>> operation) {
    String what = name + " of " + from.byteSize() + " bytes";
    synchronized (meeting) {
      if (!poll()) {
        throw new IllegalStateException("A group runs one operation at a time");
      }
      for (Call other : meeting.calls.values()) {
        if (!other.what.equals(what)) {
          throw new ClusterException("A group's " + what + " meets its " + other.what);
        }
      }
      meeting.calls.put(position, new Call(this, what, from, to));
      if (meeting.calls.size() == meeting.size) {
        List<Call> calls = List.copyOf(meeting.calls.values());
        meeting.calls.clear();
        operation.accept(calls);
        for (Call call : calls) {
          long delay = meeting.random.nextLong(meeting.longestDelayNanos + 1);
          call.caller.dueNanos = System.nanoTime() + delay;
        }
      }
    }
  }

  @Override
  public boolean poll() {
    synchronized (meeting) {
      return !meeting.calls.containsKey(position) && System.nanoTime() - dueNanos >= 0;
    }
  }

  @Override
  public void close() {}
}
