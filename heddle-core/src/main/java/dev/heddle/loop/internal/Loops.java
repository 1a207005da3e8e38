package dev.heddle.loop.internal;

import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.StackRoom;
import dev.heddle.queue.internal.Worker;
import dev.heddle.trace.internal.Recorder;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs one runtime's loops. */
public final class Loops {
  final Pool pool;
  private final Supplier<@Nullable Executor> taskOfCaller;

  /** Draws the order of leaves in checking mode, where they run one at a time. */
  private final @Nullable Random shuffle;

  /** Enough offers on one strand to halve its work among all workers, and two to spare. */
  private final int enoughOffers;

  private volatile boolean closed;

  /**
   * Runs loops on a pool.
   *
   * @param taskOfCaller gives what lets another thread act for the caller's task, if it is in one
   */
  public Loops(Pool pool, Supplier<@Nullable Executor> taskOfCaller, OptionalInt checkingSeed) {
    this.pool = pool;
    this.taskOfCaller = taskOfCaller;
    this.shuffle = checkingSeed.isPresent() ? new Random(checkingSeed.getAsInt()) : null;
    this.enoughOffers = 2 + (Integer.SIZE - Integer.numberOfLeadingZeros(pool.workers() - 1));
  }

  /** Returns whether the calling thread is in the body of a loop of any runtime. */
  public static boolean isInBody() {
    return Strand.CURRENT.get() != null;
  }

  /** Gives the calling thread back an interrupt that a body has taken from it and thrown. */
  public static void restoreInterrupt() {
    Strand strand = Strand.CURRENT.get();
    if (strand != null && strand == strand.region.caller) {
      Thread.currentThread().interrupt();
      strand.region.interrupt();
    }
  }

  public int workers() {
    return pool.workers();
  }

  /** Lets no further leaf start. */
  public void close() {
    closed = true;
  }

  public boolean isClosed() {
    return closed;
  }

  /** Returns whether the caller is in one of these loops' bodies. */
  public boolean isCallerInside() {
    Strand strand = Strand.CURRENT.get();
    return strand != null && strand.region.loops == this;
  }

  /** Returns the caller's strand if it offers so much that more would find no idle worker. */
  public @Nullable Strand saturatedStrand() {
    Strand strand = Strand.CURRENT.get();
    return strand != null && strand.region.loops == this && strand.offersAtLeast(enoughOffers)
        ? strand
        : null;
  }

  /** Runs a loop of at least one leaf, and returns false if an interrupt or the close ended it. */
  public boolean run(Loop loop) {
    StackRoom.check();
    Strand strand = Strand.CURRENT.get();
    if (strand != null && strand.region.loops == this) {
      runOn(strand, loop);
      return !strand.region.isCancelled();
    }
    Executor task = taskOfCaller.get();
    // A worker that only waited could be the one that the loop needs.
    boolean callerWorks =
        pool.options().donate() || task != null || shuffle != null || Worker.current() != null;
    Region region = new Region(this, task, pool.workers() - (callerWorks ? 1 : 0));
    pool.donorActive();
    Strand.CURRENT.set(region.caller);
    region.open();
    try {
      if (callerWorks) {
        runOn(region.caller, loop);
      } else {
        region.caller.leaveToWorkers(loop);
      }
    } finally {
      region.close();
      Strand.CURRENT.set(strand);
    }
    Recorder recorder = pool.recorder();
    if (recorder != null && callerWorks && task == null) {
      trace(recorder, loop, region.startNanos, region.startNanos);
    }
    return !region.isCancelled();
  }

  private void runOn(Strand strand, Loop loop) {
    if (shuffle == null) {
      strand.run(loop);
      return;
    }
    int leaf = shuffle.nextInt(loop.leaves);
    int step = shuffle.nextBoolean() ? 1 : loop.leaves - 1;
    for (int i = 0; i < loop.leaves && !loop.mustStop(); i++) {
      loop.runLeaf(leaf);
      leaf = (leaf + step) % loop.leaves;
    }
  }

  /** Records the calling thread's share of a loop, which ends now, as a task. */
  void trace(Recorder recorder, Loop loop, long offeredNanos, long startNanos) {
    Worker worker = pool.currentWorker();
    int log = worker == null ? Recorder.NONE : worker.id();
    recorder.task(
        log,
        recorder.nextId(log),
        worker == null && pool.isDonor() ? 0 : log,
        loop.hasFailed() ? Recorder.FAILED : 0,
        loop.name,
        null,
        offeredNanos,
        startNanos,
        System.nanoTime(),
        Recorder.origin(0),
        0,
        0,
        0);
  }
}
