package dev.heddle.graph.internal;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Shares a full memory among a runtime's graphs, oldest first.
 *
 * <p>Memory that comes free goes to the parked tasks of the oldest graphs. A graph in which nothing
 * else can run asks for the {@linkplain MemoryQueue reserve}. If all could have some, each might
 * end up with half of what it needs, so one at a time has the turn: until it closes or pauses,
 * until the reserve is too small for it, or for {@link #TURN_NANOS}. The others sleep until they
 * are signalled. While they pass an older graph that needs more, their turns get longer, until one
 * at a time holds memory and leaves it free. If the reserve is too small for all of them and
 * nothing runs for a while, the youngest that holds memory gives up, so that the older ones can
 * finish.
 *
 * <p>This monitor may be held while a graph's {@link Activity} is taken, but not the reverse.
 */
final class MemoryArbiter {
  private static final Duration TICK = Duration.ofMillis(5);
  private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** For how many ticks all graphs must be still before their memory counts as lost. */
  private static final int PATIENCE_TICKS = 60;

  /** The same while a graph with memory waits for its thread or a stage, which may never come. */
  private static final int LONG_PATIENCE_TICKS = 2000;

  /** How many graphs whose tasks don't fit may be passed over when memory comes free. */
  private static final int MOST_PASSED_OVER = 8;

  enum Answer {
    WAIT,
    USE_RESERVE,
    GIVE_UP
  }

  /** A quiet graph's wish for the reserve, which serves it while few enough bytes are in use. */
  private static final class Request {
    final OpenGraph graph;
    final long mostUsedBytes;
    boolean refused;

    Request(OpenGraph graph, long mostUsedBytes) {
      this.graph = graph;
      this.mostUsedBytes = mostUsedBytes;
    }
  }

  private final Engine engine;

  /** The graphs that have parked tasks. */
  final NavigableSet<OpenGraph> starving =
      new ConcurrentSkipListSet<>(Comparator.comparingLong(graph -> graph.number));

  /** The oldest request, while the reserve is too small for it. Written under this monitor. */
  private volatile @Nullable Request oldestUnserved;

  // Written under this monitor.
  private volatile @Nullable OpenGraph holder;
  private volatile long turnStartBytes;

  // Guarded by this monitor.
  private final TreeMap<Long, Request> requests = new TreeMap<>();
  private long turnStartNanos;

  /** How long a holder that works may keep the turn. */
  private long longTurnNanos = TURN_NANOS;

  private @Nullable OpenGraph victim;
  private @Nullable Future<?> ticks;
  private int stillTicks;
  private long stillBytes;
  private long stillTasks;

  MemoryArbiter(Engine engine) {
    this.engine = engine;
  }

  /** Queues the parked tasks that fit again, now that memory has come free. Any thread. */
  void retry() {
    if (starving.isEmpty()) {
      return;
    }
    long promised = 0;
    int passedOver = 0;
    try {
      for (OpenGraph graph : starving) {
        long bytes = graph.memoryQueue.retry(promised);
        promised += bytes;
        if (bytes == 0 && ++passedOver > MOST_PASSED_OVER) {
          return;
        }
      }
    } catch (OutOfMemoryError _) {
      // A graph that misses this asks when it is quiet.
    }
  }

  /** Returns how full a graph that holds nothing yet may make the memory, beside an older one. */
  long ceilingOfNewcomer(OpenGraph graph) {
    Request older = oldestUnserved;
    return older != null && older.graph.number < graph.number
        ? older.mostUsedBytes
        : Long.MAX_VALUE;
  }

  /**
   * Answers the resting submitter of a quiet graph with parked tasks. After {@link Answer#WAIT}, it
   * is signalled when it should ask again; it must {@link #withdraw} once it no longer waits.
   */
  synchronized Answer ask(OpenGraph graph) {
    // In this order: with no other graph or copy left, what this look finds free is final.
    boolean alone = !engine.hasSeveralGraphs() && !engine.memory.hasDeferredReleases();
    Request request = new Request(graph, graph.memoryQueue.mostUsedToAdmit());
    Request earlier = requests.put(graph.number, request);
    if (holder != null && holder != graph && holder.owner() == Thread.currentThread()) {
      // It cannot close while its thread waits here.
      holder = null;
    }
    passTurnOn();
    if (engine.usedBytes() <= request.mostUsedBytes) {
      if (holder == graph) {
        requests.remove(graph.number);
        stillTicks = 0;
        return Answer.USE_RESERVE;
      }
    } else if (alone || request.mostUsedBytes < 0 || (earlier != null && earlier.refused)) {
      return Answer.GIVE_UP;
    }
    if (ticks == null) {
      stillTicks = 0;
      ticks = engine.repeat(this::tick, TICK);
    }
    return Answer.WAIT;
  }

  synchronized void withdraw(OpenGraph graph) {
    requests.remove(graph.number);
    Request oldest = oldestUnserved;
    if (oldest != null && oldest.graph == graph) {
      oldestUnserved = null;
    }
  }

  /** Ends the turn of a graph whose call has returned, if memory is no fuller than it found it. */
  void paused(OpenGraph graph) {
    if (holder == graph && oldestUnserved == null && engine.usedBytes() <= turnStartBytes) {
      synchronized (this) {
        if (holder == graph) {
          holder = null;
          passTurnOn();
        }
      }
    }
  }

  /** Ends the turn of a graph that has asked, after it has freed its memory. */
  synchronized void closed(OpenGraph graph) {
    withdraw(graph);
    if (holder == graph) {
      holder = null;
    }
    if (victim == graph) {
      victim = null;
      // If this was not enough, the next need not wait as long.
      stillTicks = LONG_PATIENCE_TICKS - 1;
      stillBytes = engine.usedBytes();
    }
    passTurnOn();
  }

  /** Gives the turn to the oldest graph that can use it, unless its holder still can. */
  private boolean passTurnOn() {
    long used = engine.usedBytes();
    Map.Entry<Long, Request> first = requests.firstEntry();
    oldestUnserved =
        first == null || used <= first.getValue().mostUsedBytes ? null : first.getValue();
    Request own = holder == null ? null : requests.get(holder.number);
    boolean holderCanGoOn = own != null && used <= own.mostUsedBytes;
    if (own != null && holderCanGoOn) {
      own.graph.activity.signal();
    }
    if (oldestUnserved == null) {
      longTurnNanos = TURN_NANOS;
    }
    long heldNanos = System.nanoTime() - turnStartNanos;
    boolean overruns = holder != null && own == null && heldNanos >= TURN_NANOS && holder.works();
    if (holder != null
        && (own == null || holderCanGoOn)
        && heldNanos < (overruns ? longTurnNanos : TURN_NANOS)) {
      return true;
    }
    for (Request request : requests.values()) {
      if (request.graph != holder && used <= request.mostUsedBytes) {
        holder = request.graph;
        turnStartNanos = System.nanoTime();
        turnStartBytes = used;
        if (overruns && oldestUnserved != null) {
          longTurnNanos *= 2;
        }
        request.graph.activity.signal();
        return true;
      }
    }
    return holderCanGoOn;
  }

  private void tick() {
    try {
      retry();
      synchronized (this) {
        if (passTurnOn()) {
          stillTicks = 0;
        } else if (!requests.isEmpty() && hasBeenStill()) {
          refuse();
        }
        if (requests.isEmpty() && ticks != null) {
          ticks.cancel(false);
          ticks = null;
        }
      }
    } catch (OutOfMemoryError _) {
      // The next tick tries again, which it would not after a throw.
    }
  }

  private boolean hasBeenStill() {
    long used = engine.usedBytes();
    long tasks = engine.tasksRun();
    boolean still =
        used == stillBytes
            && tasks == stillTasks
            && !engine.memory.hasDeferredReleases()
            && !engine.anotherGraphWorks(null);
    stillTicks = still ? stillTicks + 1 : 0;
    stillBytes = used;
    stillTasks = tasks;
    return stillTicks >= LONG_PATIENCE_TICKS || (stillTicks >= PATIENCE_TICKS && !anyMayResume());
  }

  /** Returns whether a graph that has had memory can go on although all that ask keep waiting. */
  private boolean anyMayResume() {
    Set<@Nullable Thread> stuck = new HashSet<>();
    requests.values().forEach(request -> stuck.add(request.graph.owner()));
    return engine.openGraphs().stream()
        .filter(graph -> graph.memoryQueue.hasAllocated && !requests.containsKey(graph.number))
        .filter(graph -> graph.owner() == null || !stuck.contains(graph.owner()))
        .anyMatch(graph -> !graph.waits.isWaiting() || graph.outside.hasStages());
  }

  /** Has the youngest graph that holds memory give up, or all if none does. */
  private void refuse() {
    stillTicks = 0;
    victim =
        requests.sequencedValues().reversed().stream()
            .map(request -> request.graph)
            .filter(graph -> graph.memoryQueue.hasAllocated)
            .findFirst()
            .orElse(null);
    for (Request request : requests.values()) {
      if (victim == null || victim == request.graph) {
        request.refused = true;
        request.graph.activity.signal();
      }
    }
  }
}
