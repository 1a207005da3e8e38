package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.machine.internal.Host;
import dev.heddle.queue.internal.HeapReserve;
import dev.heddle.queue.internal.Pool;
import dev.heddle.queue.internal.Progress;
import dev.heddle.queue.internal.ProgressSource;
import dev.heddle.trace.internal.Recorder;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One runtime's typed messages to and from all ranks. Any thread may call any method.
 *
 * <p>Every rank registers its handlers, starts, sends, and closes. A message is handled exactly
 * once, in no particular order. Handlers and the dependants of futures run on whichever thread
 * polls, several at once and outside the lock; they may send, but must not wait or close.
 *
 * <p><b>Memory.</b> A receiver holds at most a window of each sender's messages and pushed bytes
 * (see {@link Peer}). The rest stays with the sender, uncopied, and {@link #room} tells a producer
 * when to pause.
 *
 * <p><b>Progress.</b> The pool polls while something is under way or {@linkplain #expect expected},
 * with its own back-off. Otherwise a thread of the messenger looks at each tick of the {@link
 * Watch}, so heartbeats depend on no worker. A transport that rings a bell at news is polled only
 * then.
 *
 * <p><b>Failure.</b> A silent rank, a wrong frame, a transport's error, a full heap or a handler's
 * exception ends messaging for good: the rank that notices tells all others, and {@link #failure}
 * completes.
 */
public final class Messenger implements AutoCloseable {
  /** The most that a message may encode to. Anything larger goes in its payload. */
  public static final int MAX_MESSAGE_BYTES = 8 << 10;

  /** The {@link #backlog} at which there is no {@link #room}. */
  public static final int BACKLOG_LIMIT = 1024;

  private static final long LONGEST_NAP_NANOS = 1_000_000;

  /** Takes the messages of one type. */
  @FunctionalInterface
  public interface Handler<M> {
    /** Handles a message, briefly. */
    void handle(int source, M message, Payload payload);
  }

  /** A reason to keep polling. */
  public interface Expectation extends AutoCloseable {
    @Override
    void close();
  }

  private enum State {
    NEW,
    OPEN,
    CLOSING,
    CLOSED
  }

  private final Transport transport;
  private final Pool pool;
  private final Progress progress;
  private final ProgressSource source = new Source();
  private final Thread ticker;
  private final PollDemand demand;
  private final Inbox inbox;

  /** Whether another rank may be waiting for a CPU of this one. */
  final boolean sharesCpus;

  private final CompletableFuture<ClusterException> failed = new CompletableFuture<>();

  // Guarded by the lock, as is the transport.
  private final PolledLock lock = new PolledLock();
  private final Link link;
  private final Outbox outbox;
  private final Pulls pulls;
  private final Farewell farewell;
  private final Dispatcher dispatcher;
  final Watch watch;
  private boolean heardSinceTick;
  private boolean toldOfFailure;

  // Written under the lock.
  private volatile State state = State.NEW;
  private volatile @Nullable ClusterException failure;

  /**
   * Takes a transport over.
   *
   * @param patience how long a rank may be silent, from {@link #start} on
   */
  public Messenger(Transport transport, Pool pool, Duration patience) {
    this(transport, pool, patience, Transport.MAX_BYTES);
  }

  Messenger(Transport transport, Pool pool, Duration patience, int pieceBytes) {
    this.transport = transport;
    this.pool = pool;
    progress = pool.progress();
    link = new Link(transport);
    outbox = new Outbox(link);
    farewell = new Farewell(link);
    watch = new Watch(link, farewell, patience);
    pulls = new Pulls(link, watch, patience, pieceBytes);
    inbox = new Inbox(this, link, pulls);
    dispatcher = new Dispatcher(this, link, inbox);
    ticker = Thread.ofPlatform().name("heddle-heartbeat").daemon().unstarted(this::keepWatch);
    demand = new PollDemand(pool, transport);
    sharesCpus =
        (long) transport.hostRanks().size() * pool.workers() > Host.topology().allowedCpus().size();
  }

  /** Returns this rank. */
  public int rank() {
    return transport.rank();
  }

  /** Returns the number of ranks. */
  public int size() {
    return transport.size();
  }

  /** Sets a type's handler, before {@link #start}. */
  public <M> void on(MessageType<M> type, Handler<M> handler) {
    if (state != State.NEW) {
      throw new IllegalStateException("Handlers are set before the messenger starts");
    }
    inbox.route(type, handler);
  }

  /** Begins to receive and to beat. */
  public void start() {
    lock.lock();
    try {
      if (state != State.NEW) {
        throw new IllegalStateException("A messenger starts once");
      }
      link.listen(this::accept, this::announce);
      state = State.OPEN;
    } finally {
      lock.unlock();
    }
    ticker.start();
    progress.add(source);
  }

  /** Sends a message without a payload. Only {@link #failure} tells if it is lost. */
  public <M> void send(int target, MessageType<M> type, M message) {
    var _ = send(target, type, message, MemorySegment.NULL);
  }

  /**
   * Sends a message and a payload of any size, to any rank including this one, without waiting.
   *
   * @param payload heap or native memory that every thread may read, which is in use until the
   *     result completes, normally or not; after a failure, that may be never
   */
  public <M> CompletableFuture<Void> send(
      int target, MessageType<M> type, M message, MemorySegment payload) {
    Objects.checkIndex(target, size());
    checkShared(payload);
    byte[] encoded = type.encode(message);
    Recorder recorder = pool.recorder();
    if (recorder != null && !TraceExchange.owns(type)) {
      recorder.sent(type.name(), target, encoded.length + payload.byteSize());
    }
    if (payload.isNative() || payload.byteSize() <= Peer.MAX_PUSH_BYTES) {
      return begin(new Outbox.Outgoing(target, type.id(), encoded, payload));
    }
    Staging staging = new Staging(payload.byteSize());
    return begin(new Outbox.Outgoing(target, type.id(), encoded, staging.memory.copyFrom(payload)))
        .whenComplete((_, _) -> staging.free());
  }

  private CompletableFuture<Void> begin(Outbox.Outgoing outgoing) {
    begin(outgoing.done, () -> outbox.add(outgoing));
    return outgoing.done;
  }

  /** Returns the number of messages that wait for credit, or whose payload is still here. */
  public int backlog() {
    lock.lock();
    try {
      return outbox.backlog();
    } finally {
      lock.unlock();
    }
  }

  /** Returns what completes when a producer may go on: at once, or when a full backlog halves. */
  public CompletableFuture<Void> room() {
    lock.lock();
    try {
      return failure != null ? CompletableFuture.failedFuture(failure) : outbox.room();
    } finally {
      lock.unlock();
    }
  }

  /** Has the pool poll until the result is closed. Without that, a message may wait for a tick. */
  public Expectation expect() {
    return demand.expect();
  }

  /** Returns what completes with the first failure that this rank notices or is told of. */
  public CompletionStage<ClusterException> failure() {
    return failed.minimalCompletionStage();
  }

  /** Ends messaging on every rank. A second failure changes nothing. It outlasts a full heap. */
  public void fail(Throwable cause) {
    for (long start = System.nanoTime(); ; ) {
      try {
        locked(() -> announce(cause));
        return;
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  /**
   * Waits until every rank is closing and every message has been handled, then closes the
   * transport. Once all are closing, only handlers and the dependants of futures can send or take
   * payloads, and other attempts fail. A send whose payload nobody took fails. After a failure,
   * this waits for nobody.
   *
   * @throws ClusterException if messaging has failed, now or earlier
   */
  @Override
  public void close() {
    lock.lock();
    try {
      if (state == State.NEW) {
        transport.abandon();
        state = State.CLOSED;
      }
      if (state != State.OPEN) {
        return;
      }
      state = State.CLOSING;
      farewell.begin();
    } finally {
      lock.unlock();
    }
    drain();
    progress.remove(source);
    LockSupport.unpark(ticker);
    ClusterException cause = failure;
    if (cause != null) {
      throw new ClusterException(String.valueOf(cause.getMessage()), cause);
    }
  }

  private void drain() {
    boolean interrupted = false;
    long nap = 0;
    // After a failure, reports get some ticks to leave; one to a dead rank never does.
    long graceNanos = 5 * watch.tickNanos;
    while (state != State.CLOSED) {
      Runnable news;
      lock.lock();
      try {
        nap = pump() ? 0 : Math.min(2 * nap + 1000, LONGEST_NAP_NANOS);
        graceNanos -= failure != null ? nap : 0;
        if (graceNanos <= 0 || mayLeave()) {
          release();
        }
        news = dispatcher.takeNews();
      } finally {
        lock.unlock();
      }
      if (news != null) {
        news.run();
      } else if (state != State.CLOSED) {
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(this, nap);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean mayLeave() {
    // Whoever told this rank of a failure is telling all, some of which may have left already.
    return failure == null
        ? farewell.isQuiet() && !link.isSending()
        : toldOfFailure || !link.isReporting();
  }

  private void release() {
    state = State.CLOSED;
    if (failure != null) {
      transport.abandon();
      return;
    }
    outbox.refuseAll(new ClusterException("The ranks closed before the payload was taken"));
    try {
      transport.close();
    } catch (ClusterException e) {
      stop(e, new int[0]);
    }
  }

  void checkShared(MemorySegment segment) {
    if (!segment.scope().isAlive() || !segment.isAccessibleBy(ticker)) {
      throw new IllegalArgumentException(
          "A payload is live memory that every thread may use, not " + segment);
    }
  }

  /** Starts an operation, or fails its future, which nobody else has yet. */
  void begin(CompletableFuture<Void> done, Runnable operation) {
    boolean isNew;
    lock.lock();
    try {
      if (failure != null) {
        done.completeExceptionally(failure);
        return;
      }
      if (state == State.NEW) {
        throw new IllegalStateException("The messenger is not open");
      }
      if (isTooLate()) {
        done.completeExceptionally(new ClusterException("The ranks have closed"));
        return;
      }
      isNew = attempt(operation);
    } finally {
      lock.unlock();
    }
    demand.keepPolling(isNew);
  }

  /**
   * Tells whether a frame could no longer be counted on to arrive. {@link Farewell} relies on a
   * rank being silent unless a callback runs, but a thread that the runtime's close has overtaken
   * is not.
   */
  private boolean isTooLate() {
    return state == State.CLOSED || (farewell.isUnanimous() && dispatcher.isIdle());
  }

  /** Like {@link #locked}, for a step that only tells another rank what it may forget. */
  void unlessTooLate(Runnable step) {
    locked(
        () -> {
          if (!isTooLate()) {
            step.run();
          }
        });
  }

  void locked(Runnable step) {
    boolean isNew;
    lock.lock();
    try {
      isNew = state != State.CLOSED && attempt(step);
    } finally {
      lock.unlock();
    }
    demand.keepPolling(isNew);
  }

  /** Takes a step under the lock, and tells whether polling has become necessary. */
  private boolean attempt(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error e) {
      announce(e);
    }
    return noteActivity();
  }

  boolean noteActivity() {
    return demand.note(
        demand.hasBell
            ? link.hasCallbacks()
            : heardSinceTick || link.isBusy() || outbox.backlog() > 0 || pulls.isTransferring());
  }

  private void announce(Throwable cause) {
    for (long start = System.nanoTime(); failure == null; ) {
      try {
        String what = cause instanceof ClusterException ? cause.getMessage() : cause.toString();
        var reported = new ClusterException("Rank " + rank() + " reports: " + what, cause);
        stop(reported, IntStream.range(0, size()).toArray());
      } catch (OutOfMemoryError full) {
        HeapReserve.prepareRetry(full, start);
      }
    }
  }

  /** Every step may be repeated, and the last one says that all were taken. */
  private void stop(ClusterException cause, int[] toTell) {
    link.later(() -> failed.complete(cause));
    outbox.refuseAll(cause);
    pulls.refuseAll(cause);
    link.report(cause, toTell);
    failure = cause;
  }

  private void accept(int sender, Frame frame) {
    toldOfFailure |= frame instanceof Frame.Failed;
    if (failure != null) {
      return;
    }
    watch.heard(sender);
    heardSinceTick |= !(frame instanceof Frame.Heartbeat);
    switch (frame) {
      case Frame.Push push -> inbox.accept(sender, push);
      case Frame.Offer offer -> inbox.accept(sender, offer);
      case Frame.Pull pull -> outbox.serve(sender, pull);
      case Frame.Decline decline -> outbox.withdraw(sender, decline);
      case Frame.Credit _ -> {}
      case Frame.Heartbeat beat -> watch.accept(sender, beat);
      case Frame.Failed(String report) -> stop(new ClusterException(report), watch.ringBut(sender));
      case Frame.Tally tally -> farewell.accept(sender, tally);
      case Frame.Verdict verdict -> farewell.accept(sender, verdict);
    }
    outbox.resume(sender);
  }

  /** Polls the transport under the lock, and tells whether anything completed. */
  private boolean pump() {
    boolean any = false;
    try {
      demand.pollBegins();
      boolean moving = pulls.isTransferring() || outbox.isTransferring();
      any = link.poll() || (moving && demand.pollerNaps() && link.pollInBurst());
      if (failure == null) {
        farewell.advance();
      }
    } catch (RuntimeException | Error e) {
      announce(e);
    }
    return any;
  }

  private void keepWatch() {
    Runnable tick =
        () -> {
          heardSinceTick = false;
          link.catchUp();
          pump();
          if (failure == null) {
            watch.tick();
          }
        };
    while (state != State.CLOSED) {
      // A pending interrupt would make every tick instant, and the previous rank seem silent.
      Thread.interrupted();
      LockSupport.parkNanos(this, watch.tickNanos);
      locked(tick);
    }
  }

  private final class Source implements ProgressSource {
    @Override
    public boolean isBusy() {
      return demand.isBusy();
    }

    @Override
    public boolean mayNeedThisCpu() {
      return sharesCpus;
    }

    @Override
    public @Nullable Runnable poll() {
      if (!lock.tryLockToPoll()) {
        return null;
      }
      try {
        if (state == State.CLOSED) {
          return null;
        }
        pump();
        return dispatcher.takeNews();
      } finally {
        lock.unlock();
      }
    }
  }
}
