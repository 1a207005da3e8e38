package dev.heddle.graph.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.TreeSet;

/**
 * A graph's ready tasks that did not fit in memory, oldest first. Guarded by the monitor of the
 * graph's {@link Activity}.
 *
 * <p>Tasks may ordinarily fill only part of the limit, so that running ahead cannot take the memory
 * which an older task needs before anything can be freed. The rest is a reserve, a quarter of the
 * limit or the largest need of any task so far, given to the oldest parked tasks when nothing else
 * runs.
 */
final class MemoryQueue {
  /**
   * A parked task.
   *
   * @param refusedAt the bytes in use when it was refused; it is retried only below that
   * @param hadReserve whether even the reserve was too small then
   */
  record Parked(TaskNode task, long bytes, long refusedAt, boolean hadReserve, long arrival) {}

  private final OpenGraph graph;
  private final Engine engine;
  private final Activity activity;
  private final TreeSet<Parked> parked =
      new TreeSet<>(
          Comparator.<Parked>comparingLong(entry -> entry.task.sequence)
              .thenComparingLong(Parked::arrival));
  private long arrivals;

  /** Whether a task of the graph has been given memory. Set without the monitor. */
  volatile boolean hasAllocated;

  /** The part of the limit that only the oldest parked tasks may use. It only grows. */
  private volatile long reserve;

  MemoryQueue(OpenGraph graph, Engine engine, Activity activity) {
    this.graph = graph;
    this.engine = engine;
    this.activity = activity;
    this.reserve = engine.memoryLimit / 4;
  }

  /** Returns how full memory may get for a task, without the reserve. */
  long ordinaryCeiling(TaskNode task) {
    long limit = engine.memoryLimit;
    long kept = reserve;
    // The largest tasks need leave no room for themselves, and may always have an empty memory.
    long ceiling = task.footprint() < kept ? limit - kept : Math.max(limit - limit / 4, kept);
    return hasAllocated ? ceiling : Math.min(ceiling, engine.arbiter.ceilingOfNewcomer(graph));
  }

  void keepRoomFor(long bytes) {
    if (bytes > reserve) {
      synchronized (activity) {
        reserve = Math.max(reserve, Math.min(bytes, engine.memoryLimit));
      }
    }
  }

  void park(TaskNode task, long bytes) {
    if (task.lane() == TaskNode.Lane.ERRAND) {
      // One that frees memory would otherwise run the next inside itself.
      task.extras().lane = TaskNode.Lane.WORKER;
    }
    synchronized (activity) {
      long arrival = arrivals++;
      engine.arbiter.starving.add(graph);
      // Read after registering: a release either shows in this figure or calls retry.
      long used = engine.usedBytes();
      long ceiling = task.extras().mayUseReserve ? engine.memoryLimit : ordinaryCeiling(task);
      // Another task may have held memory just at the refusal. The count rules out endless retries.
      boolean fitsNow = bytes <= ceiling - used && task.extras().oddRefusals < Byte.MAX_VALUE;
      if (fitsNow) {
        task.extras().oddRefusals++;
      }
      parked.add(
          new Parked(
              task, bytes, fitsNow ? Long.MAX_VALUE : used, task.extras().mayUseReserve, arrival));
      task.extras().mayUseReserve = false;
    }
    var _ = retry(0);
  }

  /**
   * Queues the oldest tasks again, as far as they fit under the ordinary ceiling beside what older
   * graphs have been promised, and returns the bytes that they need.
   */
  long retry(long promisedToOthers) {
    try {
      return requeue(promisedToOthers);
    } catch (OutOfMemoryError full) {
      // The caller may be another graph's, and this one has perhaps lost a task.
      graph.broke(full);
      return 0;
    }
  }

  private long requeue(long promisedToOthers) {
    List<TaskNode> due = new ArrayList<>();
    Runner runner;
    long promised = 0;
    synchronized (activity) {
      long used = engine.usedBytes();
      while (!parked.isEmpty()) {
        Parked oldest = parked.first();
        if (used >= oldest.refusedAt
            || oldest.bytes > ordinaryCeiling(oldest.task) - used - promisedToOthers - promised) {
          break;
        }
        promised += oldest.bytes;
        due.add(parked.removeFirst().task);
      }
      if (parked.isEmpty()) {
        engine.arbiter.starving.remove(graph);
      }
      if (due.isEmpty()) {
        return 0;
      }
      runner = new Runner(graph, null);
      activity.attach();
    }
    try {
      if (!graph.hasEnded()) {
        due.forEach(runner::ready);
      }
    } finally {
      activity.detach(runner);
    }
    return promised;
  }

  /** Returns the most bytes that may be in use for {@link #admitToReserve} to find a task. */
  long mostUsedToAdmit() {
    synchronized (activity) {
      // With none parked, memory has just come free for them.
      return parked.stream().mapToLong(this::mostUsedFor).max().orElse(Long.MAX_VALUE);
    }
  }

  private long mostUsedFor(Parked entry) {
    long fitting = engine.memoryLimit - entry.bytes;
    return entry.hadReserve ? Math.min(fitting, entry.refusedAt - 1) : fitting;
  }

  /**
   * Removes and returns the oldest task that fits in the whole limit, and with it as many as there
   * are workers while they leave half of the free memory.
   */
  List<TaskNode> admitToReserve() {
    List<TaskNode> due = new ArrayList<>();
    synchronized (activity) {
      long used = engine.usedBytes();
      long free = engine.memoryLimit - used;
      long taken = 0;
      Iterator<Parked> entries = parked.iterator();
      while (entries.hasNext() && due.size() < engine.pool.workers()) {
        Parked entry = entries.next();
        boolean hopeless = used > mostUsedFor(entry);
        if (!due.isEmpty() && (hopeless || taken + entry.bytes > free / 2)) {
          break;
        }
        if (!hopeless) {
          entries.remove();
          taken += entry.bytes;
          entry.task.extras().mayUseReserve = true;
          due.add(entry.task);
        }
      }
    }
    return due;
  }

  /** Gives out the reserve of an idle graph whose submitter is not there to do so. Any thread. */
  void useReserveUnasked() {
    Runner.react(
        graph,
        runner -> {
          List<TaskNode> due = graph.hasEnded() ? List.of() : admitToReserve();
          if (!due.isEmpty() && graph.exchange != null) {
            // Counted, so that a wave which has passed this rank cannot confirm that it is still.
            graph.exchange.begun.incrementAndGet();
            graph.exchange.ended.incrementAndGet();
          }
          due.forEach(runner::ready);
        });
  }

  /** Returns the parked tasks, oldest first. */
  List<Parked> parked() {
    synchronized (activity) {
      return List.copyOf(parked);
    }
  }

  boolean isEmpty() {
    synchronized (activity) {
      return parked.isEmpty();
    }
  }

  void clear() {
    synchronized (activity) {
      if (arrivals > 0) {
        parked.clear();
        engine.arbiter.starving.remove(graph);
      }
    }
  }
}
