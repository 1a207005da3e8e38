package dev.heddle.queue;

import dev.heddle.queue.internal.Delegate;
import dev.heddle.queue.internal.Job;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.StackRoom;
import dev.heddle.queue.internal.Waiting;
import dev.heddle.queue.internal.Worker;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A pool as an {@code ExecutorService}.
 *
 * <p>Its tasks wait in a list of their own, so that {@link #shutdownNow} can take them back. For
 * each one the pool gets a job that runs the list's oldest task.
 */
final class ExecutorView extends AbstractExecutorService {
  /** A running task. Its lock keeps an interrupt from reaching the thread's next task. */
  private static final class Run {
    private final Thread thread = Thread.currentThread();
    private boolean over;
    private boolean interrupted;

    synchronized void interrupt() {
      if (!over) {
        interrupted = true;
        thread.interrupt();
      }
    }

    synchronized void end(Runnable task) {
      over = true;
      if (interrupted || (task instanceof Future<?> future && future.isCancelled())) {
        Thread.interrupted();
      }
    }
  }

  private final Pool pool;
  private final Deque<Runnable> unstarted = new ConcurrentLinkedDeque<>();
  private final Set<Run> running = ConcurrentHashMap.newKeySet();
  private final Job runOldest = _ -> runOldest();

  /** Set before shutdownNow reads {@code running}; read after a task has joined it. */
  private volatile boolean stopping;

  private final KeepAlive keepAlive;

  ExecutorView(Pool pool) {
    this.pool = pool;
    this.keepAlive = new KeepAlive(pool);
  }

  @Override
  public void execute(Runnable task) {
    Objects.requireNonNull(task, "task");
    StackRoom.check();
    if (pool.isShutdown()) {
      throw new RejectedExecutionException("The executor is shut down");
    }
    // The job may run the task of another thread, whose own job is then refused. So submitting is
    // one step as far as other submitters can tell, and a refused task is always the newest.
    synchronized (unstarted) {
      keepAlive.begin();
      unstarted.add(task);
      try {
        pool.submit(runOldest, Pool.NORMAL);
      } catch (RejectedExecutionException refused) {
        if (unstarted.removeLastOccurrence(task)) {
          keepAlive.end();
          throw refused;
        }
      }
    }
  }

  private void runOldest() {
    Runnable task = unstarted.poll();
    if (task != null) {
      run(task);
    }
  }

  private void run(Runnable task) {
    Run run = new Run();
    running.add(run);
    try {
      if (stopping) {
        run.interrupt();
      }
      task.run();
    } finally {
      running.remove(run);
      run.end(task);
      keepAlive.end();
    }
  }

  /** Runs a task inside its waiter, which keeps an interrupt that was meant for both. */
  private void runInsideWaiter(Runnable task) {
    try {
      run(task);
    } finally {
      if (stopping) {
        running.stream()
            .filter(run -> run.thread == Thread.currentThread())
            .forEach(Run::interrupt);
      }
    }
  }

  @Override
  protected <T extends @Nullable Object> RunnableFuture<T> newTaskFor(Runnable task, T result) {
    return new PoolFuture<>(Executors.callable(task, result));
  }

  @Override
  protected <T extends @Nullable Object> RunnableFuture<T> newTaskFor(Callable<T> task) {
    return new PoolFuture<>(task);
  }

  @Override
  public void shutdown() {
    keepAlive.untilStopped();
    pool.shutdown();
  }

  @Override
  public List<Runnable> shutdownNow() {
    pool.shutdown();
    stopping = true;
    List<Runnable> neverStarted = new ArrayList<>();
    for (Runnable task = unstarted.poll(); task != null; task = unstarted.poll()) {
      neverStarted.add(task);
      keepAlive.end();
    }
    running.forEach(Run::interrupt);
    return neverStarted;
  }

  @Override
  public boolean isShutdown() {
    return pool.isShutdown();
  }

  @Override
  public boolean isTerminated() {
    return pool.isStopped();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return pool.awaitStopped(Waiting.deadlineAfter(unit.toNanos(timeout)));
  }

  @Override
  public void close() {
    if (pool.isInside()) {
      throw AbstractWorkQueue.closedFromInside();
    }
    super.close();
  }

  /**
   * A task that waits for this future has a {@link Delegate} run it if it has not started, and runs
   * it itself only if there is no thread for that. Otherwise waits just block, as in the JDK's
   * pools: code written for those may block at will, so it must not be run by a waiting donor, nor
   * hold a worker that a suspended task needs back. The one exception is a wait on the very worker
   * that the awaited task has lent out, where blocking could never end.
   */
  private final class PoolFuture<T extends @Nullable Object> extends FutureTask<T> {
    /** Spares a waiter the search through the list. */
    private volatile boolean started;

    /** The worker that it runs as, or that is held while it runs. */
    private volatile @Nullable Worker runner;

    /** Set by a waiter before it asks isDone; read by done after that turns true. */
    private volatile @Nullable Delegate delegate;

    /** Made under this monitor before a waiter asks isDone; read by done after that turns true. */
    private volatile @Nullable AsyncValue<Boolean> ended;

    PoolFuture(Callable<T> task) {
      super(task);
    }

    @Override
    public void run() {
      runner = Delegate.workerOfCaller(pool);
      started = true;
      super.run();
    }

    @Override
    protected void done() {
      Delegate inPlace = delegate;
      if (inPlace != null) {
        inPlace.release();
      }
      AsyncValue<Boolean> awaited = ended;
      if (awaited != null) {
        awaited.complete(true);
      }
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
      Worker worker = Delegate.workerOfCaller(pool);
      boolean delegated =
          worker != null
              && !started
              && !isDone()
              && !Thread.currentThread().isInterrupted()
              && runFor(worker);
      if (delegated ? !isDone() : needsWorker(worker)) {
        lendWorker(Waiting.FOREVER);
      }
      prepareToBlock();
      return super.get();
    }

    /** Has the task run for a waiter on this worker, and returns false if somebody else took it. */
    private boolean runFor(Worker worker) throws InterruptedException {
      if (!unstarted.removeLastOccurrence(this)) {
        return false;
      }
      Delegate inPlace = Delegate.tryStart(worker, () -> ExecutorView.this.run(this));
      if (inPlace == null) {
        runInsideWaiter(this);
      } else {
        delegate = inPlace;
        if (!isDone()) {
          inPlace.await();
        }
      }
      return true;
    }

    @Override
    public T get(long timeout, TimeUnit unit)
        throws InterruptedException, ExecutionException, TimeoutException {
      if (needsWorker(Delegate.workerOfCaller(pool))) {
        if (!lendWorker(Waiting.deadlineAfter(unit.toNanos(timeout)))) {
          throw new TimeoutException();
        }
        return super.get();
      }
      prepareToBlock();
      return super.get(timeout, unit);
    }

    @SuppressWarnings("ReferenceEquality")
    private boolean needsWorker(@Nullable Worker worker) {
      return worker != null && worker == runner && !isDone();
    }

    /** Tells whether this future was done before the deadline. */
    private boolean lendWorker(long deadlineNanos) throws InterruptedException {
      AsyncValue<Boolean> awaited;
      synchronized (this) {
        awaited = Objects.requireNonNullElseGet(ended, AsyncValue::pending);
        ended = awaited;
      }
      return isDone() || awaited.watch(done -> pool.awaitUntil(done, deadlineNanos));
    }

    private void prepareToBlock() {
      if (!isDone()) {
        pool.summonStandIn();
      }
    }
  }
}
