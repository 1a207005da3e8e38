package dev.heddle.graph.internal;

import dev.heddle.data.internal.Places;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Worker;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A graph's ready tasks that are on no worker's deque, by priority and node.
 *
 * <p>The pool's shared queue holds one ticket for each backlog that isn't empty, never the tasks
 * themselves. A worker that draws the ticket takes some tasks and puts it back at the end. So open
 * graphs take turns, however many tasks each has, and a cancelled graph's are dropped at once.
 */
final class Backlogs {
  /** How many tasks a worker moves to its deque at a time, while no other graph is waiting. */
  private static final int BATCH = 32;

  /** The head of a backlog that has no ticket. */
  private static final Object IDLE = new Object();

  private final OpenGraph graph;
  private final Engine engine;
  private final Backlog[] anyNode = new Backlog[Pool.BANDS];
  private final Map<Integer, Backlog> byNodeAndBand = new ConcurrentHashMap<>();

  /** This graph's share of {@link Engine#tickets}. */
  private final AtomicInteger tickets = new AtomicInteger();

  Backlogs(OpenGraph graph, Engine engine) {
    this.graph = graph;
    this.engine = engine;
    for (int band = 0; band < anyNode.length; band++) {
      anyNode[band] = new Backlog(band, Places.ANY);
    }
  }

  void add(TaskNode task) {
    if (task.node() == Places.ANY || !engine.manyNodes) {
      anyNode[task.band].add(task);
    } else {
      byNodeAndBand
          .computeIfAbsent(
              task.node() * Pool.BANDS + task.band, _ -> new Backlog(task.band, task.node()))
          .add(task);
    }
  }

  /** Returns whether another graph has a ticket in the queue. */
  boolean othersWait() {
    int all = engine.tickets.get();
    return all != 0 && all > tickets.get();
  }

  /** Any thread pushes on a stack; the ticket's holder reverses it into a list that it owns. */
  private final class Backlog implements Job {
    private final int band;
    private final int node;

    /** The newest task, null if there is none but the ticket is out, or {@link #IDLE}. */
    private final AtomicReference<@Nullable Object> head = new AtomicReference<>(IDLE);

    // Belong to the holder of the ticket.
    private @Nullable TaskNode oldest;
    private boolean counted;

    Backlog(int band, int node) {
      this.band = band;
      this.node = node;
    }

    @Override
    public OpenGraph owner() {
      return graph;
    }

    void add(TaskNode task) {
      Object before;
      do {
        before = head.get();
        task.nextQueued = before instanceof TaskNode newest ? newest : null;
      } while (!head.compareAndSet(before, task));
      if (before == IDLE) {
        issueTicket();
      }
    }

    private void issueTicket() {
      // A lone graph has nobody to be fair to, and saves the shared counter.
      if (!counted && engine.hasSeveralGraphs()) {
        count(true);
      }
      try {
        if (node == Places.ANY) {
          engine.pool.submit(this, band);
        } else {
          engine.pool.submitToNode(this, band, node);
        }
      } catch (RejectedExecutionException refused) {
        // A runtime that closes ends its graphs, but does not wait for a submitter.
        if (!graph.hasEnded()) {
          throw refused;
        }
      } catch (OutOfMemoryError full) {
        if (counted) {
          count(false);
        }
        throw full;
      }
    }

    private void count(boolean out) {
      counted = out;
      tickets.addAndGet(out ? 1 : -1);
      engine.tickets.addAndGet(out ? 1 : -1);
    }

    @Override
    public void run(Worker worker) {
      if (graph.hasEnded()) {
        // The ticket is never reissued, so whatever else arrives is dropped with the graph.
        oldest = null;
        if (counted) {
          count(false);
        }
        return;
      }
      TaskNode first;
      try {
        first = deal(worker);
      } catch (OutOfMemoryError full) {
        graph.broke(full);
        return;
      }
      Runner.work(first, worker, true);
    }

    /** Moves some tasks to a worker's deque, and returns the one before them. */
    private TaskNode deal(Worker worker) {
      TaskNode first = take();
      TaskNode batch = null;
      int size = othersWait() ? 1 : BATCH;
      for (int i = 1; i < size && oldest != null; i++) {
        TaskNode task = take();
        task.nextQueued = batch;
        batch = task;
      }
      passTicketOn();
      // Newest first, so that this worker pops them in the order of their arrival.
      while (batch != null) {
        TaskNode task = batch;
        batch = task.nextQueued;
        task.nextQueued = null;
        worker.push(task, band);
      }
      return first;
    }

    private TaskNode take() {
      TaskNode task = oldest;
      if (task == null) {
        TaskNode newer = (TaskNode) head.getAndSet(null);
        while (newer != null) {
          TaskNode older = newer.nextQueued;
          newer.nextQueued = task;
          task = newer;
          newer = older;
        }
      }
      if (task == null) {
        throw new AssertionError("A ticket was out for an empty backlog");
      }
      oldest = task.nextQueued;
      task.nextQueued = null;
      return task;
    }

    private void passTicketOn() {
      if (oldest == null && head.get() == null) {
        if (counted) {
          count(false);
        }
        if (head.compareAndSet(null, IDLE)) {
          return;
        }
      }
      issueTicket();
    }
  }
}
