package dev.heddle.device.internal;

import dev.heddle.copy.Layout;
import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.Function;
import dev.heddle.queue.AsyncValue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A collective launch on one device.
 *
 * <p>The device's attendant opens the {@link Window}, and later runs the kernel's whole life: it
 * forwards the kernel's requests, and stops it when a wait outlasts the patience. Other threads
 * touch the window only under this object's lock, which is never held across a call of the seat.
 * {@link #close} takes the window away once the attendant is done with it.
 */
final class MemberLaunch implements CollectiveLaunch {
  private static final long SPIN_NANOS = 20_000;
  private static final long SHORTEST_NAP_NANOS = 10_000;
  private static final long LONGEST_NAP_NANOS = 250_000;
  private static final long WATCH_NANOS = 10_000_000;

  private record Prepared(
      Function function, List<Object> arguments, Window window, Proxy proxy, Reports reports) {}

  private final Collectives collectives;
  private final Site site;
  private final KernelDefinition kernel;
  private final Grid grid;
  private final Object[] arguments;
  private final Seat seat;

  // Guarded by this.
  private @Nullable Prepared prepared;
  private AsyncValue<?> lastStep = AsyncValue.of(true);
  private boolean aborted;
  private boolean running;

  /** Why the host has stopped the kernel of its own accord. Guarded by this. */
  private @Nullable String trouble;

  MemberLaunch(
      Collectives collectives, KernelDefinition kernel, Grid grid, Object[] arguments, Seat seat) {
    this.collectives = collectives;
    this.site = collectives.device().site();
    this.kernel = kernel;
    this.grid = grid;
    this.arguments = arguments.clone();
    this.seat = seat;
  }

  @Override
  public String shape() {
    String buffers = "symmetric buffers of " + bufferBytes() + " bytes";
    return kernel.hasBlockCollectives()
        ? buffers + " and " + grid.blockCount() + " blocks"
        : buffers;
  }

  private List<Long> bufferBytes() {
    return Arrays.stream(arguments)
        .filter(Layout.class::isInstance)
        .map(layout -> ((Layout) layout).byteSize())
        .toList();
  }

  @Override
  public AsyncValue<?> prepare() {
    AsyncValue<Boolean> done = nextStep();
    collectives.launches().add(this);
    collectives
        .maxBlocks(kernel, grid.threadsPerBlock())
        .whenDone(
            (most, failure) -> {
              if (failure != null) {
                done.fail(failure);
              } else {
                collectives.attend(done, () -> open(Objects.requireNonNull(most)));
              }
            });
    return done;
  }

  private synchronized <T> AsyncValue<T> nextStep() {
    AsyncValue<T> step = AsyncValue.pending();
    lastStep = step;
    return step;
  }

  private boolean open(int mostBlocks) throws Exception {
    Object[] exact = collectives.device().accept(kernel, grid, arguments, true);
    if (grid.blockCount() > mostBlocks) {
      throw new DeviceException(
          "Kernel %s has %s, but at most %d such blocks run at once on %s"
              .formatted(kernel.name(), grid, mostBlocks, site));
    }
    var shape = new Window.Shape(seat.size(), grid.blockCount(), bufferBytes(), teams());
    // It is compiled already, unless a header has just been edited.
    Function function = collectives.function(kernel).await();
    Window window = collectives.open(shape);
    for (int i = 0, buffers = 0; i < exact.length; i++) {
      exact[i] =
          switch (exact[i]) {
            case DeviceBuffer buffer -> buffer.pointer();
            case Layout _ -> window.buffer(buffers++);
            default -> exact[i];
          };
    }
    var ready =
        new Prepared(
            function, List.of(exact), window, new Proxy(window, seat.size()), new Reports(window));
    synchronized (this) {
      prepared = ready;
    }
    return true;
  }

  private List<List<Integer>> teams() {
    List<List<Integer>> teams = new ArrayList<>();
    teams.add(IntStream.range(0, seat.size()).boxed().toList());
    if (!kernel.hasBlockCollectives()) {
      return teams;
    }
    List<List<Integer>> given = seat.blockTeams();
    if (given.size() < grid.blockCount()) {
      throw new DeviceException(
          ("The blocks of kernel %s call collectives on their own, so each needs its own team;"
                  + " the launch has %d blocks, and teams for %d")
              .formatted(kernel.name(), grid.blockCount(), given.size()));
    }
    for (List<Integer> team : given.subList(0, grid.blockCount())) {
      if (!team.contains(seat.member()) || !teams.getFirst().containsAll(team)) {
        throw new DeviceException(
            "Block %d of member %d of %d cannot be in a team of members %s"
                .formatted(teams.size() - 1, seat.member(), seat.size(), team));
      }
      teams.add(team);
    }
    return teams;
  }

  @Override
  public AsyncValue<Long> start() {
    AsyncValue<Long> done = nextStep();
    collectives.attend(done, () -> collectives.alone(this::run));
    return done;
  }

  private long run() throws Exception {
    Prepared ready;
    synchronized (this) {
      if (aborted || prepared == null) {
        throw failure("was stopped before it started");
      }
      ready = prepared;
    }
    List<Allocation> neighbours = new ArrayList<>();
    long[] peers = new long[seat.size()];
    for (int member = 0; member < peers.length; member++) {
      Allocation shared = directPathTo(member);
      if (shared != null) {
        neighbours.add(shared);
        peers[member] = shared.address();
      }
    }
    ready.window.plan(seat.member(), peers);
    AsyncValue<Long> done =
        collectives.enqueue(
            kernel, ready.function, grid, ready.window, ready.arguments.toArray(), neighbours);
    setRunning(true);
    attend(ready, done, neighbours.size() < peers.length);
    setRunning(false);
    long nanos = Collectives.resultOf(done);
    synchronized (this) {
      if (trouble == null && ready.reports.isClean()) {
        return nanos;
      }
      String explanation = ready.reports.explanation();
      throw failure(explanation.isEmpty() ? "was stopped" : explanation);
    }
  }

  private synchronized void setRunning(boolean now) {
    running = now;
  }

  private DeviceException failure(String predicate) {
    return new DeviceException(
        "Kernel %s of member %d, on %s, %s%s"
            .formatted(
                kernel.name(),
                seat.member(),
                site,
                predicate,
                trouble == null ? "" : ": " + trouble));
  }

  private @Nullable Allocation directPathTo(int member) {
    CollectiveLaunch other = member == seat.member() ? this : seat.neighbour(member);
    if (other instanceof MemberLaunch neighbour
        && (member == seat.member() || site.driver().reaches(neighbour.site.driver()))) {
      synchronized (neighbour) {
        return neighbour.prepared == null ? null : neighbour.prepared.window.backing().shared();
      }
    }
    return null;
  }

  /** Returns only when the kernel has ended, whatever goes wrong. */
  private void attend(Prepared ready, AsyncValue<Long> done, boolean forwards) {
    Thread self = Thread.currentThread();
    done.whenDone((_, _) -> LockSupport.unpark(self));
    Duration patience = seat.patience();
    long activeNanos = System.nanoTime() - SPIN_NANOS;
    long watchedNanos = activeNanos;
    for (boolean ended = false, broken = false; !ended; ) {
      ended = done.isDone();
      long now = System.nanoTime();
      try {
        if (!broken && (ended || seat.hasRoom()) && ready.proxy.forward(seat)) {
          activeNanos = now;
        }
      } catch (RuntimeException | Error e) {
        broken = true;
        stopFor("its requests could not be sent (" + e.getMessage() + ")");
      }
      if (now - watchedNanos >= WATCH_NANOS && !ended) {
        watchedNanos = now;
        Duration waited = Duration.ofNanos(ready.reports.longestWaitNanos(now));
        if (patience.isPositive() && waited.compareTo(patience) > 0) {
          stopFor("a wait lasted more than " + patience.toMillis() + " ms");
        }
      }
      long quietNanos = now - activeNanos;
      if (ended || (quietNanos < SPIN_NANOS && !site.driver().info().isCpu())) {
        Thread.onSpinWait();
      } else {
        long nap = Math.clamp(quietNanos / 4, SHORTEST_NAP_NANOS, LONGEST_NAP_NANOS);
        LockSupport.parkNanos(this, forwards ? nap : WATCH_NANOS);
      }
    }
  }

  private synchronized void stopFor(String reason) {
    if (!aborted) {
      trouble = reason;
    }
    abort();
  }

  @Override
  public void receive(int from, MemorySegment bytes) {
    MemorySegment answers = null;
    synchronized (this) {
      try {
        answers = prepared == null ? null : prepared.proxy.receive(from, bytes);
      } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
        stopFor("member %d sent a wrong message (%s)".formatted(from, e.getMessage()));
      }
    }
    if (answers != null) {
      seat.send(from, answers);
    }
  }

  @Override
  public void ended(int member) {
    Objects.checkIndex(member, seat.size());
    synchronized (this) {
      if (prepared != null) {
        prepared.window.noteGone(member);
      }
    }
  }

  @Override
  public synchronized void abort() {
    aborted = true;
    if (prepared != null) {
      prepared.window.stop();
    }
  }

  @Override
  public synchronized String waitingFor() {
    return prepared != null && running ? prepared.reports.waitingFor() : "";
  }

  @Override
  public AsyncValue<?> close() {
    AsyncValue<?> last;
    synchronized (this) {
      abort();
      last = lastStep;
    }
    AsyncValue<Boolean> closed = AsyncValue.pending();
    last.whenDone(
        (_, _) -> {
          release();
          closed.complete(true);
        });
    return closed;
  }

  /** Gives the window up. The kernel is not running. */
  void release() {
    Prepared old;
    synchronized (this) {
      old = prepared;
      prepared = null;
    }
    collectives.launches().remove(this);
    if (old != null) {
      collectives.recycle(old.window);
    }
  }
}
