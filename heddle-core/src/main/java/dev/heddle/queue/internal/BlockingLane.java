package dev.heddle.queue.internal;

import java.util.ArrayList;
import java.util.LinkedList;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks that block, off the workers, up to a limit at once. Beyond it, the lane's clients take
 * turns. A client with no task running may go past the limit, up to twice that, so that one whose
 * tasks block for long holds up no other. All state is guarded by the lane's monitor.
 */
public final class BlockingLane {
  private final Pool pool;
  private final int limit;

  /** The clients with tasks that wait, next in turn first. */
  private final ArrayList<Client> waiting = new ArrayList<>();

  private int running;

  /** Makes a lane with a limit of its own, on threads of the pool. */
  public BlockingLane(Pool pool) {
    this.pool = pool;
    this.limit = pool.options.maxBlockingThreads();
  }

  /** Returns a new client, whose tasks start in order and which the pool's shutdown waits for. */
  public Executor newClient() {
    return new Client();
  }

  private final class Client implements Executor {
    @SuppressWarnings("JdkObsolete") // An ArrayDeque that runs out of heap loses all its elements.
    private final Queue<Runnable> tasks = new LinkedList<>();

    private int started;

    @Override
    public void execute(Runnable task) {
      Objects.requireNonNull(task, "task");
      pool.lifecycle.hold();
      boolean accepted = false;
      try {
        add(this, task);
        accepted = true;
      } finally {
        if (!accepted) {
          pool.lifecycle.release();
        }
      }
    }
  }

  private boolean mayStart(Client client) {
    return running < (client.started == 0 ? 2 * limit : limit);
  }

  private synchronized void add(Client client, Runnable task) {
    if (client.tasks.isEmpty() && mayStart(client)) {
      // The thread counts its task as over under this monitor, and so only after the lines below.
      pool.crew.runOffWorkers(() -> serve(client, task));
      client.started++;
      running++;
    } else {
      waiting.ensureCapacity(waiting.size() + 1);
      client.tasks.add(task);
      if (client.tasks.size() == 1) {
        waiting.add(client);
      }
    }
  }

  private void serve(Client first, Runnable firstTask) {
    Client client = first;
    Runnable task = firstTask;
    while (true) {
      try {
        task.run();
      } catch (Throwable failure) {
        pool.report(failure);
      }
      var _ = Thread.interrupted();
      pool.lifecycle.release();
      synchronized (this) {
        client.started--;
        running--;
        client = takeNext();
        if (client == null) {
          return;
        }
        task = client.tasks.remove();
        if (!client.tasks.isEmpty()) {
          waiting.add(client);
        }
        client.started++;
        running++;
      }
    }
  }

  /** Removes the first client with no task running, or else the first of all, if it may start. */
  private @Nullable Client takeNext() {
    for (int i = 0; i < waiting.size(); i++) {
      if (waiting.get(i).started == 0) {
        return waiting.remove(i);
      }
    }
    return running < limit && !waiting.isEmpty() ? waiting.removeFirst() : null;
  }
}
