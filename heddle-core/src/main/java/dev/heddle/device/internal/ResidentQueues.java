package dev.heddle.device.internal;

import dev.heddle.device.internal.Sequel.Call;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The host's record of what is in each resident worker's slots. One thread at a time uses it.
 *
 * <p>A worker of one block ends each call before it begins the next, so a task's {@link Sequel} can
 * follow it through the same slots. Whatever waits for the task then waits for those calls too.
 * Hence only calls that are known to be brief follow, and only for a short while.
 */
final class ResidentQueues {
  /** Stands for the size of the blocks when no further call may be posted. */
  static final int CLOSED = 0;

  /** Beside a longer call, a round trip to the host no longer counts. */
  private static final long BRIEF_NANOS = 50_000;

  private static final long SEQUEL_NANOS = 200_000;

  private static final class Worker {
    final int index;

    /** The task of each call in the slots, oldest first. */
    final ArrayDeque<ResidentTask> tasks = new ArrayDeque<>(Mailboxes.SLOTS);

    int lastTicket;
    long endNanos = System.nanoTime();

    Worker(int index) {
      this.index = index;
    }
  }

  private final Site site;
  private final Mailboxes mailboxes;
  private final List<Worker> workers;

  /** For each kernel of the persistent one, the most threads with which it has been brief. */
  private final long[] briefThreads = new long[ResidentProgram.MAX_KERNELS];

  private int posted;
  private int nextWorker;

  ResidentQueues(Site site, Mailboxes mailboxes, int workers) {
    this.site = site;
    this.mailboxes = mailboxes;
    this.workers = IntStream.range(0, workers).mapToObj(Worker::new).toList();
  }

  boolean isEmpty() {
    return posted == 0;
  }

  boolean hasRoom() {
    return posted < workers.size() * Mailboxes.SLOTS;
  }

  /** Gives a task to a worker with the fewest, in rotation. There is room. */
  void post(ResidentTask task, int threads, long now) {
    int best = nextWorker;
    for (int i = 1; i < workers.size() && !workers.get(best).tasks.isEmpty(); i++) {
      int other = (nextWorker + i) % workers.size();
      if (workers.get(other).tasks.size() < workers.get(best).tasks.size()) {
        best = other;
      }
    }
    nextWorker = best + 1 == workers.size() ? 0 : best + 1;
    Worker worker = workers.get(best);
    task.postedNanos = now;
    post(worker, task, task.first);
    postSequel(worker, task, threads);
  }

  private void post(Worker worker, ResidentTask task, Call call) {
    mailboxes.post(worker.index, ++worker.lastTicket, call);
    worker.tasks.add(task);
    posted++;
  }

  private void postSequel(Worker worker, ResidentTask task, int threads) {
    if (threads == CLOSED
        || task.elapsedNanos >= SEQUEL_NANOS
        || !mailboxes.hasOneBlock(worker.index)) {
      return;
    }
    for (Call next; worker.tasks.size() < Mailboxes.SLOTS && (next = task.upcoming()) != null; ) {
      if (next.threads() > briefThreads[next.id] || !next.fits(threads)) {
        return;
      }
      task.sequel.begun++;
      post(worker, task, next);
    }
  }

  /**
   * Takes out the calls that have ended, fills their slots from their sequels, and tells whether
   * others wait for a block that left.
   *
   * @param threads the size of the persistent kernel's blocks, or {@link #CLOSED}
   */
  boolean harvest(int threads, long now, Consumer<Runnable> ended) {
    boolean stranded = false;
    for (int w = 0; w < workers.size() && posted > 0; w++) {
      Worker worker = workers.get(w);
      int waiting = worker.tasks.size();
      int done = 0;
      while (done < waiting && mailboxes.isDone(w, worker.lastTicket - waiting + done + 1)) {
        done++;
      }
      ResidentTask oldest = worker.tasks.peek();
      if (oldest == null) {
        continue;
      }
      long ageNanos = Math.min(now - oldest.postedNanos, now - worker.endNanos);
      if (done == 0) {
        stranded |= mailboxes.hasLeft(w);
        oldest.reported =
            oldest.reported || site.reportIfOverdue(oldest.running().kernel, ageNanos);
        continue;
      }
      worker.endNanos = now;
      posted -= done;
      // Calls that are found ended together share the time.
      long nanos = ageNanos / done;
      for (int i = 0; i < done; i++) {
        ResidentTask task = worker.tasks.remove();
        noteTime(task.running(), nanos);
        task.ended++;
        task.elapsedNanos += nanos;
        postSequel(worker, task, threads);
        if (task.isOver()) {
          ended.accept(task);
        }
      }
    }
    return stranded;
  }

  private void noteTime(Call call, long nanos) {
    long known = briefThreads[call.id];
    briefThreads[call.id] =
        nanos < BRIEF_NANOS ? Math.max(known, call.threads()) : Math.min(known, call.threads() - 1);
  }

  /** Fails every task, after the persistent kernel has died. */
  void failAll(Throwable cause, Consumer<Runnable> ended) {
    for (Worker worker : workers) {
      for (ResidentTask task : worker.tasks) {
        if (task.failure == null) {
          task.failure = site.failure("resident " + task.running().kernel, cause);
          ended.accept(task);
        }
      }
      worker.tasks.clear();
      worker.lastTicket = 0;
    }
    posted = 0;
    mailboxes.clear();
  }
}
