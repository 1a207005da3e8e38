package dev.heddle.graph.internal;

import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Knows when a graph is quiet, and wakes its submitter.
 *
 * <p>One word holds {@code runners * 2^40 + queued}, where the submitter counts as one queued task
 * except while it waits. A {@link Runner} adds itself when it starts, and on leaving subtracts
 * itself and adds its net change to {@code queued}. That part may be wrong, even negative, while a
 * runner or the submitter is at work, but then the word isn't zero. So zero means exactly that
 * nothing is queued or running and the submitter is waiting, and whoever makes it zero signals.
 *
 * <p>A second word counts unfinished tasks, the user's in its low half and the engine's in its high
 * half. It lags by a few tasks per runner, and is exact when the graph is quiet.
 *
 * <p>This object's monitor guards the work that is parked outside any queue ({@link Outside},
 * {@link MemoryQueue}). Whoever takes work from there attaches while holding it, so a submitter
 * that holds it and finds the graph quiet sees all such work.
 */
final class Activity {
  static final long NEVER = Long.MIN_VALUE;

  private static final long RUNNER = 1L << 40;
  private static final long CHORE = 1L << 32;

  // Indices into the middle of the array, which keeps these words' cache line to themselves.
  private static final int STATE = 8;
  private static final int UNFINISHED = 9;
  private static final int RAN = 10;
  private final AtomicLongArray words = new AtomicLongArray(19);

  /** Signal when no more than this many tasks are unfinished. */
  private volatile long resumeAt = NEVER;

  private volatile boolean signalled;
  private volatile @Nullable Thread waiter;
  private volatile boolean draining;

  Activity() {
    words.set(STATE, 1);
  }

  static long weight(TaskNode task) {
    return task.chore ? CHORE : 1;
  }

  private static long total(long unfinished) {
    int ofUser = (int) unfinished;
    return ofUser + ((unfinished - ofUser) >> 32);
  }

  void attach() {
    words.getAndAdd(STATE, RUNNER);
  }

  void detach(Runner runner) {
    runner.runErrands();
    report(runner);
    long state = words.addAndGet(STATE, runner.queued - RUNNER);
    runner.queued = 0;
    if (state == 0) {
      signal();
    }
    // Pairs with awaitRunners, which sets the flag and then reads the word.
    if (draining) {
      synchronized (this) {
        notifyAll();
      }
    }
  }

  /** Passes a runner's task counts on, and returns the number of unfinished tasks. */
  long report(Runner runner) {
    if (runner.ran != 0) {
      words.getAndAdd(RAN, runner.ran);
      runner.ran = 0;
    }
    long unfinished = total(words.addAndGet(UNFINISHED, runner.unfinished));
    runner.unfinished = 0;
    if (unfinished <= resumeAt) {
      signal();
    }
    return unfinished;
  }

  long unfinished() {
    return total(words.get(UNFINISHED));
  }

  int unfinishedOfUser() {
    return (int) words.get(UNFINISHED);
  }

  long tasksRun() {
    return words.get(RAN);
  }

  /** Starts a round of waiting. What the submitter checks after this call, it cannot miss. */
  void listen(long unfinishedAtMost) {
    waiter = Thread.currentThread();
    signalled = false;
    resumeAt = unfinishedAtMost;
  }

  void submitterRests(Runner submitter) {
    words.getAndAdd(STATE, submitter.queued - 1);
    submitter.queued = 0;
  }

  void submitterResumes() {
    resumeAt = NEVER;
    words.getAndAdd(STATE, 1);
  }

  boolean isQuiet() {
    return words.get(STATE) == 0;
  }

  /** Returns whether a task is queued or running; exact only for a submitter that just rested. */
  boolean hasWorkBesideSubmitter() {
    long state = words.get(STATE);
    return state != 0 && state != 1;
  }

  /** Returns the queued tasks that runners have reported, and one for a submitter at work. */
  long queued() {
    return Math.floorMod(words.get(STATE) + RUNNER / 2, RUNNER) - RUNNER / 2;
  }

  boolean hasRunners() {
    return words.get(STATE) + RUNNER / 2 >= RUNNER;
  }

  void signal() {
    if (!signalled) {
      signalled = true;
      LockSupport.unpark(waiter);
    }
  }

  boolean isSignalled() {
    return signalled;
  }

  /**
   * Waits a while, whatever interrupts come, and returns whether no body of a graph that has ended
   * is running.
   */
  synchronized boolean awaitRunners(Outside outside, long millis) {
    draining = true;
    boolean interrupted = false;
    long start = System.nanoTime();
    long left = millis;
    for (;
        (hasRunners() || outside.hasBodies()) && left > 0;
        left = millis - (System.nanoTime() - start) / 1_000_000) {
      try {
        wait(left);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return left > 0;
  }
}
